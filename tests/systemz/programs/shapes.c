/* One function for each thing that a prologue or an epilogue can have to do. */
#include <stdarg.h>
void use(void *);
double scale(double);

int leaf(int a) { return a + 1; }
int small(int a) { char b[64]; use(b); return a; }
int medium(int a) { char b[10000]; use(b); return a; }
int large(int a) { char b[40000]; use(b); return a; }
int huge(int a) { char b[1000000]; use(b); return a; }
int variable(int a) { char b[a]; use(b); return a; }
int aligned(int a) { _Alignas(64) char b[64]; use(b); return a; }
double floats(double a, double b) { return scale(a) + scale(b) * a; }
double floats_huge(double a, double b) { char c[600000]; use(c); return scale(a) + scale(b) * a; }
int variadic(int a, ...) { va_list list; va_start(list, a); use(&list); va_end(list); return a; }
int early_exit(int *p) { if (!p) return 0; use(p); return *p; }
void tail(void *p) { if (p) use(p); }
void indirect_tail(void (*f)(void)) { f(); }
long fifth_argument(long a, long b, long c, long d, long e) { return a + b + c + d + e; }
long leaf_with_locals(long i) { volatile long a[4] = {1, 2, 3, 4}; return a[i & 3]; }
void never_returns(void) { for (;;) use(0); }

int cases(int a, int *p) {
  switch (a) {
  case 0: return p[3];
  case 1: use(p); return 7;
  case 2: return p[1] * p[2];
  case 3: use(p + 1); return *p;
  case 4: return -1;
  case 5: return p[9] + a;
  }
  return 0;
}

long many_registers(long *p, long n) {
  long a = 0, b = 1, c = 2, d = 3, e = 4, f = 5, g = 6;
  for (long i = 0; i < n; i++) {
    a += p[i]; b ^= a; c *= b; d += c; e -= d; f |= e; g += f * a;
  }
  return a + b + c + d + e + f + g;
}
