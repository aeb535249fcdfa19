"""Chrome's times: microseconds with more digits than a float holds, and zeros that stand for no time."""

import struct
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from typing import NamedTuple

import msgspec
import numpy as np

from inspector.model.finding import Finding
from inspector.trace.readers.source import malformation
from inspector.trace.table import Column

EXACT = 1 << 43  # microseconds, about 100 days. Below it, a float tells nanoseconds apart
_KEPT_DIGITS = 11
_NUMBERS = msgspec.json.Decoder(list[float]).decode
_MINUTE = 60 * 10**9
_HOUR, _YEAR = 60 * _MINUTE, 525_960 * _MINUTE
_UNITS = {"years": _YEAR, "days": 24 * _HOUR, "hours": _HOUR, "minutes": _MINUTE}


class Stamps(NamedTuple):
    """Each time is the sum of its two parts."""

    coarse: Column  # NaN where there is none
    fine: Column

    def select(self, rows: Column) -> "Stamps":
        return Stamps(self.coarse[rows], self.fine[rows])

    def split(self, origin: float) -> tuple[Column, Column]:
        """The whole microseconds since `origin`, as nanoseconds, and the fraction of one that is left."""
        whole = np.floor(self.coarse)
        return (whole - origin).astype(np.int64) * 1000, self.coarse - whole + self.fine


def nanoseconds(whole: Column, microseconds: Column) -> Column:
    return np.asarray(whole + np.rint(microseconds * 1000).astype(np.int64))


def stamps_of_numbers(numbers: Sequence[float]) -> Stamps | None:
    """None if digits have been lost. `struct` turns a list into bytes faster than NumPy does."""
    for code, limit in (("q", 1 << 53), ("d", EXACT))[type(numbers[0]) is float :]:
        with suppress(struct.error, OverflowError):
            coarse = np.frombuffer(struct.pack(f"{len(numbers)}{code}", *numbers), code).astype(float)
            return None if (np.abs(coarse) >= limit).any() else Stamps(coarse, np.zeros(len(coarse)))
    return None


def stamps_of_texts(texts: Sequence[msgspec.Raw]) -> Stamps:
    """Times that are close share their leading digits, and a float holds the others.

    `-1` takes the place of the shared digits, so that the numbers which had them can be told from the rest.
    """
    stamps = Stamps(np.zeros(len(texts)), np.zeros(len(texts)))
    done, unit = np.zeros(len(texts), bool), 10**_KEPT_DIGITS
    with suppress(TypeError, ValueError, msgspec.DecodeError):
        joined = b",%b" % b",".join(texts).replace(b'"', b"")
        shared = int(bytes(texts[len(texts) // 2]).strip(b'"').partition(b".")[0]) // unit
        if 0 < shared < (1 << 53) // unit and not any(sign in joined for sign in (b"-", b"e", b"E")):
            numbers = _NUMBERS(b"[%b]" % joined.replace(b",%d" % shared, b",-1")[1:])
            rests = -np.frombuffer(struct.pack(f"{len(numbers)}d", *numbers)).reshape(len(texts)) - unit
            done, whole = (rests >= 0) & (rests < unit), np.floor(rests)
            stamps = Stamps(whole + shared * unit, rests - whole)
    for row in np.flatnonzero(~done).tolist():
        stamps.coarse[row], stamps.fine[row] = _parts(texts[row])
    return stamps


def _parts(text: msgspec.Raw) -> tuple[float, float]:
    try:
        exact = Decimal(bytes(text).strip(b'"').decode())
        return float(exact), float(exact - Decimal(float(exact)))
    except (TypeError, ValueError, ArithmeticError):  # it is missing, or no number
        return np.nan, 0


class Extent:
    """When the trace begins and ends. Some profilers write `ts` 0 for an event that they could not time."""

    def __init__(self) -> None:
        self._first, self._last = 1 << 62, -1 << 62  # of the events after 0
        self._zeros, self._zeros_first, self._zeros_last = 0, 1 << 62, -1 << 62
        self._have_no_length, self._begin_spans, self._are_negative = True, False, False

    def add(self, starts: Column, ends: Column, zero: int, complete: Column, begins: Column) -> None:
        """`zero` is the time of `ts` 0. The last two tell the X events, and those that a later one ends."""
        if starts.min() <= zero:
            early = starts <= zero
            self._zeros += int(np.count_nonzero(early))
            self._zeros_first = min(self._zeros_first, int(starts.min()))
            self._zeros_last = max(self._zeros_last, int(ends[early].max()))
            self._have_no_length &= bool((complete & (ends == starts))[early].all())
            self._begin_spans |= bool(begins[early].any())
            self._are_negative = self._zeros_first < zero
            starts, ends = starts[~early], ends[~early]
        self._first, self._last = int(starts.min(initial=self._first)), int(ends.max(initial=self._last))

    @property
    def _zeros_are_no_times(self) -> bool:
        """The likelier it is that an event really lies at 0, the wider the gap after it has to be."""
        gap, length = self._first - self._zeros_last, self._last - self._first
        least = _YEAR if self._begin_spans else _MINUTE if self._have_no_length else _HOUR
        return self._zeros > 0 and length >= 0 and gap > max(least, min(100 * length, _YEAR))

    @property
    def bounds(self) -> tuple[int, int]:
        if self._zeros_are_no_times:
            return self._first, self._last
        return min(self._first, self._zeros_first), max(self._last, self._zeros_last)

    def findings(self, events: int) -> list[Finding]:
        if not self._zeros_are_no_times:
            return []
        gap = self._first - self._zeros_last
        name, unit = next((each for each in _UNITS.items() if gap >= 2 * each[1]), ("seconds", 10**9))
        values = "ts 0" + " or less" * self._are_negative + " and dur 0" * self._have_no_length
        message = (
            f"{self._zeros:,} of {events:,} events have {values}, "
            f"{round(gap / unit)} {name} before the rest. They are taken to have no time, "
            "and are shown at the start."
        )
        return [malformation(message)]
