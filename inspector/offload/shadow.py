"""The engine's side of resources/guest/device.c: the state of each byte, and the tables of twins."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from inspector.machine.device_codes import (
    BYTE_ABSENT,
    DEVICE_THREADS,
    SHADOW_HEADER,
    SHADOW_PAGE_BITS,
    SHADOW_PAGES,
)
from inspector.machine.memory import Memory

PAGE = 1 << SHADOW_PAGE_BITS
_GRANULE = 8
_TWINS, _RESIDENTS, _IS_SWAPPED, _SHARES_MEMORY, _KERNELS = (
    0,
    16,
    32,
    40,
    48,
)  # offsets in `__inspector_device`
_PAGES = _KERNELS + 8 * DEVICE_THREADS
_TWIN_BYTES, _MOST_TWINS = 32, 1 << 25

Bytes = NDArray[np.uint8]


class Stretch(NamedTuple):
    """Bytes of one page. The arrays are the guest's own memory."""

    values: Bytes
    states: Bytes  # each is combined with `flip`
    seen: Bytes
    flip: int


class Shadow:
    def __init__(self, memory: Memory, table: int) -> None:
        self._memory, self._table = memory, table
        self.kernels = table + _KERNELS
        self._begins: list[int] = []  # of the twins
        self._twins = memory.reserve(_TWIN_BYTES * _MOST_TWINS)
        memory.write(table + _TWINS + 8, self._twins)

    @property
    def is_swapped(self) -> bool:
        return bool(self._memory.word(self._table + _IS_SWAPPED))

    def share_memory(self) -> None:
        self._memory.write(self._table + _SHARES_MEMORY, 1)

    def list_residents(self, rows: list[tuple[int, int, int]]) -> None:
        """The address, the device's copy and the size of each."""
        memory = self._memory
        address = memory.allocate(24 * len(rows) + 1)
        memory.array(address, "u8", 3 * len(rows))[:] = [word for row in rows for word in row]
        memory.store(memory.layout("QQ"), self._table + _RESIDENTS, len(rows), address)

    def give_to_device(self, span: range) -> None:
        """It must lie in pages that hold nothing of the host's."""
        for address in range(span.start & -PAGE, span.stop, PAGE):
            self._memory.write(self._page(address), BYTE_ABSENT * 0x0101010101010101)

    def stretches(self, size: int, *addresses: int) -> Iterator[tuple[Stretch, ...]]:
        """The same part of each of these ranges."""
        done = 0
        while done < size:
            count = min(size - done, *(PAGE - (address + done) % PAGE for address in addresses))
            yield tuple(self._stretch(address + done, count) for address in addresses)
            done += count

    def fill(self, address: int, size: int, state: int, value: int | None = None) -> None:
        for (part,) in self.stretches(size, address):
            part.states.fill(state ^ part.flip)
            if value is not None:
                part.values.fill(value)
                part.seen.fill(value)

    def keep_from_device(self, span: range) -> None:
        """An access by the device is then a fault, as one to the host's heap is."""
        address = span.start + -span.start % _GRANULE
        while (count := min(span.stop - address, PAGE - address % PAGE)) >= _GRANULE:
            self._granules(address, count // _GRANULE).fill(1)
            address += count

    def bytes_in_block(self, address: int, size: int) -> int:
        """How many of these lie in the heap block that holds the first. All, if none is known to."""
        done = -(address % _GRANULE)
        while done < size:
            count = min(size - done, PAGE - (address + done) % PAGE)
            granules = self._granules(address + done, -(-count // _GRANULE))
            if not granules.all():
                known = done + _GRANULE * int(granules.argmin())
                return known if known > 0 else size
            done += count
        return size

    def pair(self, one: int, other: int, size: int) -> None:
        memory = self._memory
        for begin, twin in ((one, other), (other, one)):
            for address in (begin, *range(begin + PAGE & -PAGE, begin + size, PAGE)):
                self._page_in_use(address, min(begin + size - address, PAGE - address % PAGE))
            index = bisect_left(self._begins, begin)
            row = self._twins + _TWIN_BYTES * index
            memory.copy(row + _TWIN_BYTES, row, _TWIN_BYTES * (len(self._begins) - index))
            memory.store(memory.layout("QQQQ"), row, begin, begin + size, twin, 0)
            self._begins.insert(index, begin)
        memory.write(self._table + _TWINS, len(self._begins))

    def unpair(self, one: int, other: int) -> None:
        for begin in (one, other):
            del self._begins[index := bisect_left(self._begins, begin)]
            row = self._twins + _TWIN_BYTES * index
            self._memory.copy(row, row + _TWIN_BYTES, _TWIN_BYTES * (len(self._begins) - index))
        self._memory.write(self._table + _TWINS, len(self._begins))

    def last_writer(self, begin: int) -> int:
        """The return address of the last probe that made the other twin stale, or 0."""
        return self._memory.word(self._twins + _TWIN_BYTES * bisect_left(self._begins, begin) + 24)

    def _page(self, address: int) -> int:
        memory = self._memory
        slot = self._table + _PAGES + 8 * (address // PAGE % SHADOW_PAGES)
        if not (page := memory.word(slot)):
            page = memory.reserve(size := SHADOW_HEADER + 2 * PAGE + PAGE // _GRANULE)
            memory.keep_pages_small(page, size)
            memory.write(slot, page)
        return page

    def _granules(self, address: int, count: int) -> Bytes:
        first = self._page(address) + SHADOW_HEADER + 2 * PAGE + address % PAGE // _GRANULE
        return np.frombuffer(self._memory.view(first, count), np.uint8)

    def _page_in_use(self, address: int, size: int) -> tuple[int, int]:
        """Has the guest mind the states of these bytes. Gives their page, and its `flip`."""
        memory, page = self._memory, self._page(address)
        header = memory.layout("QQQ")
        flip, low, high = memory.load(header, page)
        if not flip:
            memory.store(header, page, 0, min(low or address, address), max(high, address + size))
        return page, flip & 0xFF

    def _stretch(self, address: int, size: int) -> Stretch:
        memory, (page, flip) = self._memory, self._page_in_use(address, size)
        states = page + SHADOW_HEADER + address % PAGE
        values, own, seen = (
            np.frombuffer(memory.view(at, size), np.uint8) for at in (address, states, states + PAGE)
        )
        return Stretch(values, own, seen, flip)
