/* One function for each corner of the passes' rules. */
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

struct __attribute__((packed)) Packed { char tag; long value; short half; };
struct Bits { unsigned low : 3, wide : 21; };
struct Big { long cells[16]; };
typedef float Vector __attribute__((vector_size(16)));
typedef float Wide __attribute__((vector_size(32)));

int shared;
volatile int port;
static const int table[4] = {2, 3, 5, 7};
_Thread_local int mine;
_Atomic short small;
_Atomic float ratio;
void keep(void *);
int next(int);

void increment(void) { shared++; }
void increment_port(void) { port++; }
int look_up(int i) { return table[i] + table[1]; }
long packed(struct Packed *p) { return p->half = p->value; }
void bits(struct Bits *b) { b->wide = b->low; }
void vectors(Vector *v, Wide *w, long double *d, __int128 *q) { v[0] += v[1], w[0] = w[1], *d *= 2, *q = 1; }
int private_array(int i) { int cells[8] = {0}; cells[i] = 1; return cells[i / 2]; }
int escaping(int i) { int cell = i; keep(&cell); return cell + mine; }
int either(int i) { int a = 1, b = 2; return *(i ? &a : &b); }
int compared(int *other) { int cell = 0; return &cell == other ? cell : 1; }
int sized(int n) { int cells[n]; cells[0] = n; return cells[n / 2]; }
struct Big copy(struct Big *from, char *text) { memmove(text, text + 1, strlen(text)); return *from; }
void by_value(struct Big);
void pass_big(void) { struct Big big; big.cells[1] = 1; by_value(big); }
int sum(int n, ...) { va_list list; va_start(list, n); n += va_arg(list, int); va_end(list); return n; }
int atomics(short expected) {
  atomic_store_explicit(&ratio, atomic_load_explicit(&ratio, memory_order_acquire) + 1, memory_order_release);
  atomic_fetch_xor(&small, 1), __atomic_fetch_nand(&shared, 1, __ATOMIC_RELAXED), __atomic_fetch_max(&shared, 1, 0);
  atomic_signal_fence(memory_order_acq_rel);
  return atomic_compare_exchange_strong_explicit(&small, &expected, 3, memory_order_acq_rel, memory_order_acquire);
}
int forward(int i) { shared = i; __attribute__((musttail)) return next(i); }
int jump(int i) { static void *places[] = {&&one, &&two}; goto *places[i]; one: return shared; two: return 2; }
int choose(int i) { switch (i) { case 1: return next(1); case 7: return shared; default: return 0; } }
void stop(void) { shared = 1; abort(); }
void barrier(void) { __asm__ volatile("" ::: "memory"); }
extern inline __attribute__((gnu_inline)) int elsewhere(int i) { return next(i) * next(i + 1); }
int call_elsewhere(int i) { return elsewhere(i); }
__attribute__((no_sanitize("thread"))) void unchecked(void) { shared = small++; }
__attribute__((disable_sanitizer_instrumentation)) void opted_out(void) { shared = small++; }
__attribute__((no_instrument_function)) int unhooked(void) { return shared; }
__attribute__((naked)) void bare(void) { __asm__("nop"); }
void team(int *cells, int n) {
#pragma omp parallel for reduction(+ : shared)
  for (int i = 0; i < n; i++)
    shared += cells[i]++;
}
