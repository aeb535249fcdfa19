"""IEEE binary128 operations that Unicorn lacks, on the numbers' bits."""

from math import isqrt

SIGN = 1 << 127
NEAREST, TOWARD_ZERO, UPWARD, DOWNWARD = range(4)  # as in the floating-point control register
INVALID, OVERFLOW, UNDERFLOW, INEXACT = 0x80, 0x20, 0x10, 0x08  # and its flags
_FRACTION_BITS, _BIAS = 112, 16383
_INFINITY = 0x7FFF << _FRACTION_BITS
_QUIET = 1 << _FRACTION_BITS - 1
_LEAST_POWER = 1 - _BIAS - _FRACTION_BITS


def _parts(bits: int) -> tuple[int, int]:
    """A finite number is the first times two to the second."""
    exponent, fraction = divmod(bits & ~SIGN, 1 << _FRACTION_BITS)
    significand = fraction | bool(exponent) << _FRACTION_BITS
    return -significand if bits & SIGN else significand, max(exponent, 1) - 1 + _LEAST_POWER


def _rounded(significand: int, power: int, mode: int) -> tuple[int, int]:
    sign, magnitude = SIGN * (significand < 0), abs(significand)
    excess = magnitude.bit_length() - _FRACTION_BITS - 1
    dropped = max(excess, _LEAST_POWER - power)
    kept, rest = divmod(magnitude, 1 << dropped) if dropped > 0 else (magnitude << -dropped, 0)
    is_away = mode == (DOWNWARD if sign else UPWARD)
    if rest:
        kept += 2 * rest + kept % 2 > 1 << dropped if mode == NEAREST else is_away
    bits = (power + dropped - _LEAST_POWER << _FRACTION_BITS) + kept
    if bits >= _INFINITY:
        return sign | _INFINITY - (mode != NEAREST and not is_away), OVERFLOW | INEXACT
    return sign | bits, (INEXACT | UNDERFLOW * (dropped > excess)) * bool(rest)


def _propagated(*operands: int) -> tuple[int, int] | None:
    nans = [each for each in operands if each & ~SIGN > _INFINITY]
    signalling = [each for each in nans if not each & _QUIET]
    return ((signalling or nans)[0] | _QUIET, INVALID * bool(signalling)) if nans else None


def square_root(bits: int, mode: int = NEAREST) -> tuple[int, int]:
    """The result, and the flags that it raises."""
    if nan := _propagated(bits):
        return nan
    if bits in (0, SIGN, _INFINITY):
        return bits, 0
    if bits & SIGN:
        return _INFINITY | _QUIET, INVALID
    significand, power = _parts(bits)
    shift = 2 * (_FRACTION_BITS + 2) + power % 2
    root = isqrt(significand << shift)
    return _rounded(2 * root + (root * root != significand << shift), (power - shift) // 2 - 1, mode)


def multiply_add(left: int, right: int, addend: int, mode: int = NEAREST) -> tuple[int, int]:
    """The result, and the flags that it raises."""
    factors, sign = (left & ~SIGN, right & ~SIGN), (left ^ right) & SIGN
    if _INFINITY in factors and 0 in factors:
        return _INFINITY | _QUIET, INVALID
    if nan := _propagated(left, right, addend):
        return nan
    if _INFINITY in factors:
        return (_INFINITY | _QUIET, INVALID) if addend == _INFINITY | sign ^ SIGN else (_INFINITY | sign, 0)
    if addend & ~SIGN == _INFINITY:
        return addend, 0
    (first, first_power), (second, second_power), (third, third_power) = map(_parts, (left, right, addend))
    power = min(first_power + second_power, third_power)
    total = (first * second << first_power + second_power - power) + (third << third_power - power)
    if total:
        return _rounded(total, power, mode)
    return (sign if sign == addend & SIGN else SIGN * (mode == DOWNWARD)), 0
