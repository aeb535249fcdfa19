"""Whether a run printed what the one-thread run did, but for rounding and for what may rightly differ."""

import re
from collections.abc import Collection, Iterator
from decimal import Decimal
from itertools import zip_longest
from typing import NamedTuple

_TOKEN = re.compile(r"[-+]?(?:\d+\.\d*|\.\d+|\d+)(?:[eEdD][-+]?\d{1,4})?|[A-Za-z]+|\S")
_NUMBER = re.compile(r"[-+]?\.?\d")
# The system decides these. A checksum in hexadecimal has no such length and beginning.
_ADDRESS_OR_LOAD = re.compile(r"0x(?:7[0-9a-f]|5[5-9])[0-9a-f]{10}\b|(?i:\bload av(?:g|erage)\b.*)")
_IN_FULL = 4  # significant digits, from which on the last one may be rounded the other way


class Tolerance(NamedTuple):
    relative: Decimal
    zero: Decimal  # a residual below this is all rounding


DOUBLE = Tolerance(Decimal("1e-8"), Decimal("1e-9"))
SINGLE = Tolerance(Decimal("1e-3"), Decimal("1e-5"))


def timed_tokens(output: str, with_other_clock: str) -> set[tuple[int, int]]:
    """The lines and positions of what a clock decides. A position of -1 stands for the whole line."""
    timed = set()
    for number, (one, other) in enumerate(zip(_tokens(output), _tokens(with_other_clock), strict=False)):
        if len(one) != len(other):
            timed.add((number, -1))
        timed |= {(number, at) for at, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1]}
    return timed if output.count("\n") == with_other_clock.count("\n") else set()


def differences(
    expected: str,
    output: str,
    team_sizes: Collection[int],
    timed: Collection[tuple[int, int]],
    within: Tolerance,
) -> Iterator[tuple[str, str]]:
    """Pairs of lines."""
    sizes = {*map(str, team_sizes)}
    for number, lines in enumerate(zip_longest(expected.split("\n"), output.split("\n"))):
        if lines[0] == lines[1] or (number, -1) in timed:
            continue
        one, other = (_tokens(line or "")[0] for line in lines)
        if (
            None in lines
            or len(one) != len(other)
            or not all(
                (number, at) in timed or (old == "1" and new in sizes) or _is_close(old, new, within)
                for at, (old, new) in enumerate(zip(one, other, strict=True))
            )
        ):
            yield lines[0] or "", lines[1] or ""


def _tokens(output: str) -> list[list[str]]:
    return [*map(_TOKEN.findall, _ADDRESS_OR_LOAD.sub("", output).split("\n"))]


def _is_close(one: str, other: str, within: Tolerance) -> bool:
    if one == other or not (
        _NUMBER.match(one) and _NUMBER.match(other) and re.search("[.eEdD]", one + other)
    ):
        return one == other
    values = [Decimal(re.sub("[dD]", "e", each)) for each in (one, other)]
    size, (_, digits, exponent) = max(map(abs, values)), values[0].as_tuple()
    is_rounded = len(digits) >= _IN_FULL and values[0].same_quantum(values[1])
    last_place = Decimal(10) ** int(exponent) if is_rounded else 0
    return size <= within.zero or abs(values[0] - values[1]) <= max(size * within.relative, last_place)
