/* In a plain run. The s390x C library would take a block back twice, where glibc aborts. */
#include <stdlib.h>
#include <unistd.h>

#include "stub.h"

/* In place of a block's header, which the next allocation there writes anew. Unmapped memory stays zero too. */
enum { FREED = 0 };

extern const char __inspector_text_begin[], __inspector_text_end[];
void __real_free(void *block), *__real_realloc(void *block, size_t size);

static word *checked_header(void *block) {
  int is_own_allocator = (char *)__real_free >= __inspector_text_begin && (char *)__real_free <= __inspector_text_end;
  if (!block || is_own_allocator) return NULL;
  word *header = (word *)block - 1;
  if (*header == FREED) {
    static const char message[] = "free(): double free detected\n";
    write(STDERR_FILENO, message, sizeof message - 1);
    abort();
  }
  return header;
}

void __wrap_free(void *block) {
  word *header = checked_header(block);
  __real_free(block);
  if (header) *header = FREED;
}

void *__wrap_realloc(void *block, size_t size) {
  word *header = checked_header(block);
  void *moved = __real_realloc(block, size);
  if (header && moved != block && (moved || !size)) *header = FREED;
  return moved;
}
