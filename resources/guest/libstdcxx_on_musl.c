/* What a cross GCC's libstdc++ and unwinder expect of glibc. Only the "C" locale exists. */
#include <elf.h>
#include <stdlib.h>

#define FALLBACK __attribute__((weak))

const unsigned short **__ctype_b_loc(void);
const int **__ctype_tolower_loc(void), **__ctype_toupper_loc(void);

FALLBACK char __libc_single_threaded;
FALLBACK unsigned arc4random(void) { return (unsigned)mrand48(); }

/* libstdc++ reads the character tables straight out of glibc's locale_t. */
static struct {
  void *categories[13];
  const void *classes, *lower, *upper;
} c_locale;

FALLBACK void *__newlocale(int mask, const char *name, void *base) {
  c_locale.classes = *__ctype_b_loc();
  c_locale.lower = *__ctype_tolower_loc();
  c_locale.upper = *__ctype_toupper_loc();
  return &c_locale;
}
FALLBACK void *__duplocale(void *locale) { return locale; }
FALLBACK void *__uselocale(void *locale) { return locale; }
FALLBACK void __freelocale(void *locale) {}

struct destructor {
  void (*destroy)(void *);
  void *object;
  struct destructor *next;
};
static __thread struct destructor *destructors;

void __call_tls_dtors(void) {
  for (struct destructor *last; (last = destructors); free(last)) {
    destructors = last->next;
    last->destroy(last->object);
  }
}

FALLBACK int __cxa_thread_atexit_impl(void (*destroy)(void *), void *object, void *module) {
  struct destructor *added = malloc(sizeof *added);
  *added = (struct destructor){destroy, object, destructors};
  destructors = added;
  return 0;
}

struct found_object {
  unsigned long flags;
  void *start, *end, *link_map, *unwind_index;
};

/* The executable is the only module. */
FALLBACK int _dl_find_object(void *address, struct found_object *found) {
  extern const Elf64_Ehdr __ehdr_start;
  const Elf64_Phdr *segments = (const void *)((const char *)&__ehdr_start + __ehdr_start.e_phoff);
  for (int i = 0; i < __ehdr_start.e_phnum; i++)
    if (segments[i].p_type == PT_GNU_EH_FRAME) {
      *found = (struct found_object){.unwind_index = (void *)segments[i].p_vaddr};
      return 0;
    }
  return -1;
}
