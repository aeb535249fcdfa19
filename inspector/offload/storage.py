"""The device's memory, and copies between it and the host's."""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from inspector.machine.device_codes import BYTE_ABSENT, BYTE_OUTDATED, BYTE_SHARED, BYTE_STALE, BYTE_UNSET
from inspector.machine.memory import PAGE as SMALL_PAGE
from inspector.machine.memory import whole_pages
from inspector.offload.items import Use
from inspector.offload.shadow import PAGE, Shadow
from inspector.openmp.core.state import Process

_POISON = 0xA5  # no program is likely to write it
# An access outside a section should meet no other section. Margins cost only address space.
_LEAST_MARGIN, _WIDE_MARGIN, _MOST_MARGIN, _WIDE_BLOCKS = 1 << 15, 1 << 23, 1 << 30, 256
_ARENA = 1 << 30
_RESTING_BLOCKS, _RESTING_BYTES = 256, 1 << 28


@dataclass(eq=False)
class Mapping:
    """A block of the device's. It has no `host` if `omp_target_alloc` made it."""

    host: int
    size: int
    origin: Use
    device: int = 0
    span: range = range(0)  # with its margins; empty unless the block is its own
    count: float = 0  # OpenMP's reference count
    holds: int = 0  # that of `ompx_hold`
    is_resident: bool = False  # `declare target`: the device's code uses the host's address
    is_paired: bool = False
    pointers: set[int] = field(default_factory=set)  # the offsets of those that are attached
    latest: Use | None = None  # the last that found it present, and so did not copy to it
    kept: Use | None = None  # the last that left it present, and so did not copy from it
    ending: Use | None = None

    def holds_all(self, begin: int, size: int) -> bool:
        return self.host <= begin and begin + size <= self.host + self.size

    def for_code(self, address: int) -> int:
        """What the device's code calls the host's address."""
        return address if self.is_resident else (address + self.device - self.host) % 2**64


class Storage:
    def __init__(self, process: Process, shadow: Shadow) -> None:
        self._process, self._memory, self._shadow = process, process.memory, shadow
        self._arenas: list[range] = []
        self._unused = range(0)
        self._spare = defaultdict[int, list[range]](list)
        self._resting: dict[tuple[int, int], Mapping] = {}  # unmapped, the oldest first
        self._resting_bytes = 0
        self._starts: list[int] = []
        self._owners: dict[int, Mapping] = {}  # by the start of the span; the latest, if it is spare

    def allocate(self, mapping: Mapping, is_copied: bool = False, is_private: bool = False) -> None:
        """A section that is mapped again, with no write by the host between, gets the same block.

        So the race detector sees two regions meet there, though the schedule ran one after the other.
        """
        host, size, shadow = mapping.host, mapping.size, self._shadow
        if earlier := self._resting.pop((host, size), None):
            self._resting_bytes -= size
            mapping.span, mapping.device = earlier.span, earlier.device
        else:
            least = _WIDE_MARGIN if len(self._starts) < _WIDE_BLOCKS else _LEAST_MARGIN
            margin = min(max(least, 4 * size, 2 * abs(host - mapping.origin.item.base)), _MOST_MARGIN)
            mapping.span = self._span(1 << (2 * margin + size + 2 * SMALL_PAGE).bit_length())
            mapping.device = (
                mapping.span.start + whole_pages((len(mapping.span) - size) // 2) + host % SMALL_PAGE
            )
        self._owners[mapping.span.start] = mapping
        is_same = earlier and host and not is_private
        is_same = is_same and all(part.states.all() for (part,) in shadow.stretches(size, host))
        if not is_same and self._process.ordering:
            self._process.ordering.forget(mapping.device, size)
        if not is_copied:
            self.unset(mapping)

    def unset(self, mapping: Mapping) -> None:
        self._shadow.fill(self.sides(mapping)[1], mapping.size, BYTE_UNSET, _POISON)

    def release(self, mapping: Mapping) -> None:
        self._shadow.fill(self.sides(mapping)[1], mapping.size, BYTE_ABSENT)
        if not mapping.span:
            return
        if twin := self._resting.pop((mapping.host, mapping.size), None):
            self._recycle(twin)
        self._resting[mapping.host, mapping.size] = mapping
        self._resting_bytes += mapping.size
        while len(self._resting) > _RESTING_BLOCKS or (
            self._resting_bytes > _RESTING_BYTES and self._resting
        ):
            self._recycle(self._resting.pop(next(iter(self._resting))))

    def owner_of(self, address: int) -> Mapping | None:
        """Of an address in the device's memory, or in a margin."""
        index = bisect_right(self._starts, address) - 1
        owner = self._owners[self._starts[index]] if index >= 0 else None
        return owner if owner and address in owner.span else None

    def sides(self, mapping: Mapping) -> tuple[int, int]:
        """Where the host's and the device's bytes lie just now."""
        is_swapped = mapping.is_resident and self._shadow.is_swapped
        return (mapping.device, mapping.host) if is_swapped else (mapping.host, mapping.device)

    def transfer(self, mapping: Mapping, begin: int, size: int, to_device: bool) -> int:
        """Leaves attached pointers as they are. Gives the faulty states that it brought about."""
        host, device = self.sides(mapping)
        source, target = (host, device) if to_device else (device, host)
        first, end, faults = begin - mapping.host, begin - mapping.host + size, 0
        for stop in (*sorted(each for each in mapping.pointers if first <= each < end), end):
            faults |= self._copy(source + first, target + first, stop - first, mapping.is_paired)
            first = stop + 8
        return faults

    def excuse_pointers(self, mapping: Mapping) -> None:
        """A program may attach a pointer by hand. Its two copies then differ, and neither is stale."""
        first, word = -mapping.host % 8, np.dtype(f"{self._memory.byte_order}u8")
        host_side, device_side = (side + first for side in self.sides(mapping))
        for host, device in self._shadow.stretches(max(mapping.size - first, 0) & -8, host_side, device_side):
            if len(device.values) % 8 == 0 and ((host.states | device.states) & BYTE_STALE).any():
                values = device.values.view(word)
                inside = np.any(
                    [(arena.start <= values) & (values < arena.stop) for arena in self._arenas], 0
                )
                if inside.any():
                    host.states[inside.repeat(8)], device.states[inside.repeat(8)] = 0, device.flip

    def part(self, mapping: Mapping) -> bool:
        """The twins part. Says whether the host is left with stale bytes."""
        if not mapping.is_paired:
            return False
        self.excuse_pointers(mapping)
        self._shadow.unpair(mapping.host, mapping.device)
        mapping.is_paired, is_lost = False, False
        for host, device in self._shadow.stretches(mapping.size, *self.sides(mapping)):
            if (stale := (host.states & BYTE_STALE).astype(bool)).any():
                lost = stale & (host.values != device.values)
                host.states[stale], host.states[lost] = BYTE_SHARED, BYTE_OUTDATED
                is_lost |= bool(lost.any())
        return is_lost

    def _copy(self, source_address: int, target_address: int, size: int, is_paired: bool) -> int:
        faults = 0
        for source, target in self._shadow.stretches(size, source_address, target_address):
            states: np.ndarray | int = 0
            if int(np.bitwise_or.reduce(source.states)) & (BYTE_STALE | BYTE_OUTDATED | BYTE_UNSET):
                own = source.states * (source.values == source.seen)
                overwrites = (own & BYTE_STALE).astype(bool) & (source.values != target.values)
                states = own & (BYTE_OUTDATED | BYTE_UNSET) | overwrites * np.uint8(BYTE_OUTDATED)
                faults |= BYTE_STALE * bool(overwrites.any()) | BYTE_UNSET * bool((own & BYTE_UNSET).any())
                target.seen[:] = source.values
            if not np.array_equal(source.values, target.values):  # a constant may be mapped `tofrom`
                target.values[:] = source.values
            target.states[:] = (states | BYTE_SHARED * is_paired) ^ target.flip
            if is_paired:
                source.states[:] = (states | BYTE_SHARED) ^ source.flip
        return faults

    def _recycle(self, mapping: Mapping) -> None:
        self._resting_bytes -= mapping.size
        first = mapping.device & -SMALL_PAGE
        self._memory.clear_pages(first, whole_pages(mapping.device + mapping.size - first))
        self._spare[len(mapping.span)].append(mapping.span)

    def _span(self, size: int) -> range:
        if self._spare[size]:
            return self._spare[size].pop()
        if len(self._unused) < size:
            length = max(size, _ARENA)
            start = self._memory.reserve(length + 2 * PAGE)
            self._memory.keep_pages_small(start, length + 2 * PAGE)
            start += -start % PAGE
            self._unused = range(start, start + length)
            self._arenas.append(self._unused)
        span, self._unused = self._unused[:size], self._unused[size:]
        self._shadow.give_to_device(span)
        self._starts.insert(bisect_right(self._starts, span.start), span.start)
        return span
