/* The ways to close descriptors, which pass over the engine's. inspector/machine/descriptors.py reserves those. */
#include "stub.h"
#include <errno.h>
#include <limits.h>
#include <sys/syscall.h>

#define REPLACEMENT __attribute__((weak)) EXPORTED /* shared libraries get these too */

EXPORTED unsigned __inspector_reserved_descriptors[2]; /* the first, and one past the last */
#define reserved __inspector_reserved_descriptors

static int with_errno(long result) { return result < 0 ? errno = -result, -1 : result; }

REPLACEMENT int close(int descriptor) {
  int is_ours = descriptor >= reserved[0] && descriptor < reserved[1];
  return with_errno(is_ours ? -EBADF : raw_syscall(SYS_close, descriptor, 0, 0));
}

REPLACEMENT int close_range(unsigned first, unsigned last, int flags) {
  long result = first > last ? -EINVAL : 0;
  if (!result && first < reserved[0])
    result = raw_syscall(SYS_close_range, first, last < reserved[0] ? last : reserved[0] - 1, flags);
  if (!result && last >= reserved[1])
    result = raw_syscall(SYS_close_range, first > reserved[1] ? first : reserved[1], last, flags);
  return with_errno(result);
}

REPLACEMENT void closefrom(int first) {
  if (close_range(first, UINT_MAX, 0)) /* Linux before 5.9 */
    while (first < reserved[0])
      close(first++);
}
