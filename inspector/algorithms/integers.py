"""Arithmetic on sizes and machine words."""


def round_up(size: int, alignment: int) -> int:
    return size + -size % alignment


def signed(value: int, bits: int = 64) -> int:
    """The low `bits` bits, read as two's complement."""
    value &= (1 << bits) - 1
    return value - (1 << bits) if value >> (bits - 1) else value
