/* Code that makes compilers lay out frames in unusual ways. */
#include <stdarg.h>
#include <stdlib.h>

void use(void *);
long many(long, long, long, long, long, long, long, long, long, long, long);
struct large { long words[20]; };
long by_value(struct large);

long red_zone(int i) { volatile long few[6] = {0}; return few[i]; }
long past_the_red_zone(int i) { volatile long some[40]; some[i] = 1; return some[2]; }
long shrink_wrapped(long x) { if (x < 3) return x; char bytes[300]; use(bytes); return bytes[1]; }
long odd_arguments(long a) { long kept = many(a, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10); use(&kept); return kept + a; }
long copies_a_struct(struct large *from) { return by_value(*from) + 1; }
long ends_in_abort(long x) { if (x == 1) { use(&x); abort(); } if (x == 2) exit(many(x, x, x, x, x, x, x, x, x, x, x)); return x; }
void three_pages(void) { char bytes[3 * 4096]; use(bytes); }
void many_pages(void) { char bytes[70000]; use(bytes); }
void sixteen_megabytes(void) { char bytes[17 << 20]; use(bytes); }
void allocates_in_a_loop(int count) { while (count--) use(__builtin_alloca(48)); }
void tail_calls(void *x) { use(x); }

long variadic(int count, ...) {
  va_list rest;
  va_start(rest, count);
  long sum = 0;
  while (count--) sum += va_arg(rest, long) + va_arg(rest, double);
  return sum;
}

long cases_with_frames(int which, long x) {
  switch (which) {
  case 0: return x * 3;
  case 1: use(&x); return x;
  case 2: return x >> 4;
  case 3: { char bytes[64]; use(bytes); return 2; }
  case 4: use(0); return 7;
  case 5: return x / 9;
  case 6: return x ^ 77;
  default: return 0;
  }
}
