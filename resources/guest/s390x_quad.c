/* z14's fused multiply-add of 128-bit floats, which no short z13 code can stand for, and which compilers put in every
   loop over long double. This serves the usual case. The rest traps to inspector/machine/s390x/quad.py, a hundred times as slow. */
#include "stub.h"

typedef unsigned __int128 quad;
struct wide { quad high, low; };

enum { FRACTION_BITS = 112, BIAS = 16383, NOT_FINITE = 0x7fff, SUBTRACTS = 1, NEGATES = 2 };
enum { TRAPS_AND_ROUNDING = 0xf8000007, INEXACT = 0x80000 }; /* in the floating-point control register */
#define SIGN ((quad)1 << 127)
#define ONE ((quad)1 << FRACTION_BITS)

#pragma GCC visibility push(hidden)
quad __inspector_quads[3]; /* the factors and the addend; then the result, in the first */

INLINE long exponent_of(quad number) { return number >> FRACTION_BITS & NOT_FINITE; }
INLINE quad significand_of(quad number) { return number % ONE | ONE; }
INLINE int is_normal(quad number) { return (word)exponent_of(number) - 1 < NOT_FINITE - 1; }
INLINE int is_zero(quad number) { return !(number << 1); }

/* Shifts go by words. For a whole quad the compiler calls a function, which under emulation costs as much as all the rest. */
INLINE quad joined(word high, word low) { return (quad)high << 64 | low; }
INLINE word spliced(word high, word low, word bits) { return high << bits | low >> 1 >> (63 - bits); }

/* Both are below 2 ** 127, so the middle terms cannot overflow. */
INLINE struct wide product_of(quad left, quad right) {
  word a = left >> 64, b = left, c = right >> 64, d = right;
  quad low = (quad)b * d, middle = (quad)a * d + (quad)b * c + (word)(low >> 64);
  return (struct wide){(quad)a * c + (word)(middle >> 64), middle << 64 | (word)low};
}

/* Of a value other than 0. The lowest bit tells whether any was lost. */
INLINE struct wide shifted_right(struct wide value, word bits) {
  if (bits >= 256)
    return (struct wide){0, 1};
  word a = value.high >> 64, b = value.high, c = value.low >> 64, d = value.low;
  for (; bits >= 64; bits -= 64)
    d = c | !!d, c = b, b = a, a = 0;
  if (!bits)
    return (struct wide){joined(a, b), joined(c, d)};
  word up = 64 - bits;
  return (struct wide){joined(a >> bits, spliced(a, b, up)), joined(spliced(b, c, up), spliced(c, d, up) | !!(d << up))};
}

INLINE struct wide sum_of(struct wide left, struct wide right) {
  quad low = left.low + right.low;
  return (struct wide){left.high + right.high + (low < left.low), low};
}

INLINE struct wide negated(struct wide value) { return (struct wide){-value.high - !!value.low, -value.low}; }

/* Gives the result's address, or 0 if this is not the usual case. */
quad *__inspector_fuse_quads(word form) {
  quad *result = __inspector_quads, left = result[0], right = result[1], addend = result[2] ^ (form & SUBTRACTS ? SIGN : 0);
  quad sign = (left ^ right) & SIGN, negation = form & NEGATES ? SIGN : 0;
  uint32_t float_control;
  __asm__ volatile("efpc %0" : "=d"(float_control));
  if (float_control & TRAPS_AND_ROUNDING || !(is_normal(addend) || is_zero(addend)))
    return 0;
  if (!is_normal(left) || !is_normal(right)) {
    if (!(is_normal(left) || is_zero(left)) || !(is_normal(right) || is_zero(right)))
      return 0;
    *result = (is_zero(addend) ? sign & addend : addend) ^ negation;
    return result;
  }

  /* In both terms, bit 252 stands for 1. */
  struct wide total = product_of(significand_of(left) << 14, significand_of(right) << 14);
  long exponent = exponent_of(left) + exponent_of(right) - BIAS, lead = exponent - exponent_of(addend);
  if (!is_zero(addend)) {
    struct wide term = {significand_of(addend) << 12, 0};
    if (lead < 0)
      total = shifted_right(total, -lead), exponent -= lead;
    else
      term = shifted_right(term, lead);
    total = sum_of(total, (addend & SIGN) == sign ? term : negated(term));
    if (total.high & SIGN)
      total = negated(total), sign ^= SIGN;
  }
  for (; !(total.high >> 64); exponent -= 64) {
    if (!(total.high | total.low))
      return *result = negation, result;
    total = (struct wide){total.high << 64 | total.low >> 64, total.low << 64};
  }
  word zeros = __builtin_clzl(total.high >> 64);
  word third = total.low >> 64, is_longer = !!(third << zeros | (word)total.low);
  quad top = joined(spliced(total.high >> 64, total.high, zeros), spliced(total.high, third, zeros) | is_longer);
  exponent += 3 - zeros;
  if (exponent < 1 || exponent >= NOT_FINITE - 1)
    return 0;
  word rest = top & 0x7fff, rounds_up = rest + (top >> 15 & 1) > 0x4000;
  if (rest && !(float_control & INEXACT))
    __asm__ volatile("sfpc %0" : : "d"(float_control | INEXACT));
  *result = ((sign ^ negation) | (quad)(exponent - 1) << FRACTION_BITS) + (top >> 15) + rounds_up;
  return result;
}
