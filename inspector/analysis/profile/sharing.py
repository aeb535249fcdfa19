"""Finds the cache lines that threads take from each other, from samples of their writes."""

from collections.abc import Iterator

import numpy as np

from inspector.machine.probe_codes import LINE_BITS
from inspector.trace.table import Column
from inspector.trace.trace import rows_by_key

WRITE = np.dtype(
    [
        *((name, "<i8") for name in ("time", "thread", "weight", "address", "size", "code", "stack")),
        ("count", "<f8"),
        ("is_atomic", "?"),
        ("is_call", "?"),  # of a library function that takes a lock
    ]
)
_LEAST_HANDOVERS = 8
_LONGEST_GAP = 64  # in sampling periods, between two writes that count as simultaneous
_MOST_LINES = 8  # a thread that spreads its writes over more only passes by the shared one
_LEAST_FOR_STRIDE = 12  # samples of one thread


def contended_writes(writes: Column) -> Iterator[Column]:
    """Each group is either atomic writes to one place, or plain writes of threads to different bytes."""
    writes = writes[np.argsort(writes["time"], kind="stable")]
    atomic, plain = writes[writes["is_atomic"]], writes[~writes["is_atomic"]]
    for group in _frequent(atomic, atomic["address"]):
        if _handovers(group) >= _LEAST_HANDOVERS:
            yield group
    lines = writes["address"] >> LINE_BITS
    writers = writes["code"] << 13 | writes["thread"] & 0x1FFF
    dwells = _occurrences(writers * 0x9E3779B1 + lines) * _MOST_LINES >= _occurrences(writers)
    taken = [np.empty(0, np.int64)]
    for group in _frequent(writes[dwells], lines[dwells]):
        if _handovers(own := _of_unshared_bytes(group)) >= _LEAST_HANDOVERS:
            taken.append(own["code"])
            own["is_atomic"] = False
            yield own
    rest = plain[~np.isin(plain["code"], np.concatenate(taken))]
    for group in _frequent(rest, rest["code"]):
        if stride := _interleaving(group):  # the first round stands for all
            first = group["address"].min()
            group["address"] = first + (group["address"] - first) % stride
            yield group


def _occurrences(keys: Column) -> Column:
    _, inverse, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return counts[inverse]


def _frequent(writes: Column, keys: Column) -> Iterator[Column]:
    chosen = _occurrences(keys) > _LEAST_HANDOVERS
    writes, numbers = writes[chosen], np.unique(keys[chosen], return_inverse=True)[1]
    return (writes[rows] for _, rows in rows_by_key(numbers))


def _handovers(writes: Column) -> int:
    is_close = np.diff(writes["time"]) < _LONGEST_GAP * writes["weight"][1:]
    return int(np.count_nonzero(is_close & (np.diff(writes["thread"]) != 0)))


def _of_unshared_bytes(writes: Column) -> Column:
    """The writes to addresses that one thread alone writes."""
    own = _occurrences(writes["address"] << 13 | writes["thread"] & 0x1FFF) == _occurrences(writes["address"])
    return np.asarray(writes[own])


def _interleaving(writes: Column) -> int:
    """The stride by which threads walk through one array together, each to its own part of the lines, or 0.

    `schedule(static, 1)` does that. No line is written often, but each thread keeps to one stride.
    """
    walks = [
        writes["address"][rows] for _, rows in rows_by_key(writes["thread"]) if len(rows) >= _LEAST_FOR_STRIDE
    ]
    if len(walks) < 2 or _handovers(writes) < _LEAST_HANDOVERS:
        return 0
    stride = int(np.gcd.reduce(np.concatenate([np.diff(walk) for walk in walks])))
    if not stride or max(walk.min() for walk in walks) >= min(walk.max() for walk in walks):
        return 0
    offsets = np.sort([walk[0] % stride for walk in walks])
    gaps = np.diff(offsets)
    return stride * bool(gaps.min() >= writes["size"][0] and 2 * np.median(gaps) <= 1 << LINE_BITS)
