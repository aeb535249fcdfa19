"""Writes call counts as gprof's gmon.out."""

import struct
from collections import Counter
from collections.abc import Callable, Mapping

from inspector.trace.readers import gmon
from inspector.trace.trace import Trace

_SAMPLES_A_SECOND = 100
_BIN_BYTES = 2
_MOST_SAMPLES, _MOST_CALLS = 0xFFFF, 0xFFFF_FFFF  # in one record; gprof adds records up
_MOST_RECORDS = 1 << 16  # for one count


def function_names(trace: Trace) -> list[str]:
    sites = dict.fromkeys(site for call in trace.call_counts for site in (call.callee, call.caller) if site)
    return list(dict.fromkeys(trace.function_name(site) for site in sites))


def with_own_addresses(trace: Trace) -> bytes:
    """For a trace that was read from a gmon.out."""
    order = ">" if trace.facts[gmon.BYTE_ORDER_FACT] == "big" else "<"
    size = 4 if trace.facts.get(gmon.ADDRESS_SIZE_FACT) == "4" else 8
    return _profile(trace, lambda site: trace.sites[site].address % (1 << 8 * size), order, size)


def with_addresses(trace: Trace, starts: Mapping[str, int], order: str) -> bytes:
    """A function that `starts` lacks gets address 0, like a caller outside the program."""
    return _profile(trace, lambda site: starts.get(trace.function_name(site), 0) if site else 0, order, 8)


def _profile(trace: Trace, address_of: Callable[[int], int], order: str, size: int) -> bytes:
    arcs, samples = Counter[tuple[int, int]](), Counter[int]()
    for call in trace.call_counts:
        arcs[address_of(call.caller), address_of(call.callee)] += call.count
    for site, seconds in trace.self_seconds.items():
        samples[address_of(site) // _BIN_BYTES * _BIN_BYTES] += round(seconds * _SAMPLES_A_SECOND)
    # gprof wants a histogram, even an empty one.
    samples = samples or Counter(
        {max((callee for _, callee in arcs), default=0) // _BIN_BYTES * _BIN_BYTES: 0}
    )
    histogram, arc = gmon.layout(order, gmon.HISTOGRAM + "H", size), gmon.layout(order, gmon.ARC, size)
    parts = [struct.pack(order + gmon.HEADER, gmon.MAGIC, gmon.VERSION)]
    for low, count in sorted(samples.items()):
        high = min(low + _BIN_BYTES, (1 << 8 * size) - 1)
        fields = (gmon.HISTOGRAM_TAG, low, high, 1, _SAMPLES_A_SECOND, b"seconds", b"s")
        parts += [histogram.pack(*fields, share) for share in _shares(count, _MOST_SAMPLES)]
    for ends, count in arcs.items():
        parts += [arc.pack(gmon.ARC_TAG, *ends, share) for share in _shares(count, _MOST_CALLS)]
    return b"".join(parts)


def _shares(count: int, most: int) -> list[int]:
    whole, rest = divmod(max(count, 0), most)
    return [most] * min(whole, _MOST_RECORDS) + [rest]
