/* Gets the runtime to start the recorder, and looks for the tool that it would have started without us. */
#include "recorder.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE_BYTES = 4096 };

typedef __typeof__(ompt_start_tool) starter;

static const char START[] = "ompt_start_tool";

static ompt_start_tool_result_t *start(unsigned version, const char *runtime);
EXPORT ompt_start_tool_result_t *ompt_start_tool(unsigned, const char *) __attribute__((alias("start")));

/* Only the executable comes before a preloaded library. RTLD_DEFAULT would begin with this one, as it is symbolic. */
static starter *programs_own(void) {
  starter *first = dlsym(dlopen(NULL, RTLD_LAZY), START);
  return first == start ? NULL : first;
}

static ompt_start_tool_result_t *start_from_libraries(unsigned version, const char *runtime) {
  ompt_start_tool_result_t *tool = NULL;
  char *names = strdup(getenv("OMP_TOOL_LIBRARIES") ?: ""), *rest = names;
  for (char *name; !tool && (name = strsep(&rest, ":"));) {
    void *library = *name ? dlopen(name, RTLD_LAZY) : NULL;
    starter *found = library ? dlsym(library, START) : NULL;
    tool = found ? found(version, runtime) : NULL;
  }
  free(names);
  return tool;
}

static int initialize(ompt_function_lookup_t lookup, int device, ompt_data_t *unused) {
  ompt_set_callback_t set_callback = (ompt_set_callback_t)lookup("ompt_set_callback");
  begin_recording(set_callback, set_callback);
  return 1;
}

static void finalize(ompt_data_t *unused) {}

static ompt_start_tool_result_t *start(unsigned version, const char *runtime) {
  static ompt_start_tool_result_t recorder = {initialize, finalize};
  static bool is_asking;
  starter *next = (starter *)dlsym(RTLD_NEXT, START), *linked = programs_own() ?: next;
  if (is_asking) /* the program's own asks the next in turn, as that of a static libomp does */
    return next ? next(version, runtime) : NULL;
  is_asking = true;
  ompt_start_tool_result_t *other = linked ? linked(version, runtime) : NULL;
  is_asking = false;
  if (!claim_spool())
    return other; /* the runtime goes on with the search */
  other = other ?: start_from_libraries(version, runtime);
  return other ? beside_recorder(other) : &recorder;
}

static void redirect_slots(uintptr_t bias, const uintptr_t *tags, const ElfW(Rela) *relocations, size_t bytes) {
  for (size_t index = 0; index < bytes / sizeof *relocations; index++) {
    const ElfW(Sym) *symbol = (ElfW(Sym) *)tags[DT_SYMTAB] + ELF64_R_SYM(relocations[index].r_info);
    uintptr_t slot = bias + relocations[index].r_offset;
    if (!strcmp((char *)tags[DT_STRTAB] + symbol->st_name, START) &&
        !mprotect((void *)(slot & -PAGE_BYTES), PAGE_BYTES, PROT_READ | PROT_WRITE))
      *(starter **)slot = start;
  }
}

/* A runtime calls the function through its table of imports. */
static int redirect(struct dl_phdr_info *module, size_t size, void *unused) {
  uintptr_t tags[DT_NUM] = {0}, bias = module->dlpi_addr;
  for (const ElfW(Phdr) *part = module->dlpi_phdr; part < module->dlpi_phdr + module->dlpi_phnum; part++)
    if (part->p_type == PT_DYNAMIC)
      for (const ElfW(Dyn) *entry = (void *)(bias + part->p_vaddr); entry->d_tag; entry++)
        if (entry->d_tag < DT_NUM)
          tags[entry->d_tag] = entry->d_un.d_ptr;
  redirect_slots(bias, tags, (void *)tags[DT_JMPREL], tags[DT_PLTRELSZ]);
  redirect_slots(bias, tags, (void *)tags[DT_RELA], tags[DT_RELASZ]);
  return 0;
}

__attribute__((constructor)) static void come_before_the_programs_own(void) {
  if (programs_own())
    dl_iterate_phdr(redirect, NULL);
}
