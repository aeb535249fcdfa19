/* Ordinary C for which compilers choose the instructions of z14 and z15. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>

enum { N = 67 };
#define EACH for (int i = 0; i < N; i++)
#define APART __attribute__((noinline)) static void

float f[N], g[N], h[N];
double d[N], e[N];
long double q[N], r[N];
int32_t w[N], x[N];
int64_t l[N], m[N];
uint16_t s[N];
__int128 big[N];

static void show(const char *name, const void *bytes, size_t size) {
  uint64_t hash = 0;
  for (size_t i = 0; i < size; i++) hash = hash * 1000003 + ((const unsigned char *)bytes)[i];
  printf("%s %lx\n", name, hash);
}
#define STEP(array, value) do { EACH array[i] = value; show(#value, array, sizeof array); } while (0)

APART floats(void) {
  STEP(h, f[i] * g[i] + 3);
  STEP(h, -(f[i] * g[i] - h[i]) / (g[i] + 1000));
  STEP(h, f[i] < g[i] ? fabsf(f[i]) : -g[i]);
  STEP(h, fmaxf(f[i], g[i]) - fminf(f[i], 3) + floorf(f[i]) + sqrtf(fabsf(g[i])));
  STEP(e, fmax(d[i], f[i]) + fmin(d[i], 2) - (d[i] >= g[i]));
  STEP(e, -fma(d[i], e[i], 0.3));
  STEP(x, (int)f[i] + (unsigned)fabsf(g[i]) + isnan(f[i]));
  STEP(h, (float)w[i] + (float)(unsigned)x[i]);
}

APART quads(void) {
  STEP(r, q[i] * q[i] - d[i]);
  STEP(r, sqrtl(fabsl(r[i])) / (q[i] + 1000) + rintl(q[i]));
  STEP(r, fmal(q[i], r[i], -(q[i] * r[i])));
  STEP(e, q[i] > r[i] ? fmaxl(q[i], 1) : -r[i]);
}

/* Of every size, and so that the addend often cancels the product, or nearly. */
APART fused_quads(uint64_t seed) {
  for (int round = 0; round < 60; round++) {
    EACH {
      union { long double value; uint64_t words[2]; } parts[3];
      for (int j = 0; j < 6; j++) {
        seed = seed * 6364136223846793005 + 1442695040888963407;
        uint64_t bits = (seed ^ seed >> 29) & -1ull << (round & 1 ? seed >> 58 : 0);
        uint64_t exponent = (16383 + ((int64_t)seed >> (49 + round % 15))) & 0x7ffe;
        parts[j / 2].words[j % 2] = j % 2 ? bits : (bits << 47 & 1ull << 63) | exponent << 48 | bits >> 16;
      }
      long double a = i % 9 ? parts[0].value : -0.0L, b = parts[1].value;
      long double c = i % 4 == 0 ? -(a * b) : i % 7 ? parts[2].value : 0;
      q[i] = isfinite(c) ? fmal(a, b, c) : 0;
    }
    show("fused", q, sizeof q);
  }
}

APART integers(void) {
  STEP(m, l[i] * m[i] + l[i] / 7 + (int16_t)s[i] * l[i]);
  STEP(m, (l[i] & ~m[i]) + ~(l[i] | w[i]) + (m[i] | ~l[i]) + ~(l[i] ^ x[i]));
  STEP(x, __builtin_popcountl(l[i]) + __builtin_popcount(w[i]));
  STEP(s, __builtin_bswap16(s[i]) + __builtin_popcount(s[i]));
  STEP(x, __builtin_bswap32(w[N - 1 - i]));
  STEP(m, __builtin_bswap64(l[i]) > 5 ? m[i] : l[i]);
  STEP(big, (__int128)l[i] * m[i]);
  STEP(big, (big[i] << 3 | (unsigned __int128)big[N - 1 - i] >> 125) + (big[i] >> (i & 127)) - (big[i] < l[i]));
  STEP(x, __builtin_mul_overflow(l[i], (int64_t)i, &m[i]) + 2 * __builtin_mul_overflow(w[i], i, &w[i]));
}

APART jumps(void) {
  static void *const steps[] = {&&add, &&twice, &&done};
  int at = 0;
add:
  l[0] += at;
  goto *steps[(unsigned)w[at++] % 2];
twice:
  l[0] *= 3;
  goto *steps[at > 40 ? 2 : (unsigned)w[at++] % 2];
done:
  show("jumps", l, 8);
}

int main(int count, char **arguments) {
  uint64_t seed = count;
  EACH {
    seed = seed * 6364136223846793005 + 1442695040888963407;
    l[i] = (int64_t)seed >> i % 50, m[i] = seed >> 7, w[i] = (int32_t)(seed >> 30) >> i % 9, s[i] = seed >> 40;
    f[i] = w[i] % 9000 / 13.0f, g[i] = s[i] / 70.0f - 300, d[i] = l[i] % 100000 / 7.0, q[i] = d[i] / 11.0L;
  }
  floats();
  quads();
  fused_quads(seed);
  integers();
  jumps();
}
