"""The guest's memory, in the guest's byte order."""

import ctypes
import mmap
import os
import resource
import struct
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from inspector.algorithms.integers import round_up
from inspector.compiled.functions import compiled, interpreted
from inspector.compiled.primitives import HALF_WORD, WORD, call_c, rows_at, swap_bytes
from inspector.compiled.structs import Struct, word
from inspector.model.errors import InputError

PAGE = 4096
LOWEST_ADDRESS = 1 << 16  # anything below is a null pointer and an offset
_MAP_NORESERVE = 0x4000
_SMALLEST_BLOCK = 64
_SLAB = 1 << 20

libc = ctypes.CDLL(None)

_layout = cache(struct.Struct)


class GuestError(Exception):
    """The guest handed the runtime an address that is not its memory."""

    def __init__(self, address: int) -> None:
        super().__init__(f"invalid address {address:#x}")


@interpreted
def refuse_address(address: int) -> int:
    raise GuestError(address % 2**64)


def address_space() -> int:
    """How many bytes `ulimit -v` lets this process map."""
    return resource.getrlimit(resource.RLIMIT_AS)[0] % 2**64


def whole_pages(size: int) -> int:
    return round_up(size, PAGE)


def map_pages(size: int) -> tuple[mmap.mmap, int]:
    """Zero pages that cost nothing until touched, and their address in this process."""
    try:
        pages = mmap.mmap(-1, size, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_NORESERVE)
    except (OSError, OverflowError) as error:
        raise InputError(
            f"the system refused {size >> 20} MiB of address space for the program's stacks ({error}); "
            "use fewer threads or smaller stacks, or lift `ulimit -v`"
        ) from None
    return pages, address_of(pages)


def address_of(pages: mmap.mmap) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(pages))


class Memory(Struct):
    """Reads and writes raise `GuestError` on a bad address, which the scheduler reports as a crash."""

    origin: int = word()
    size: int = word()
    is_swapped: bool = word()  # its byte order is not this process's

    def __init__(self, space: memoryview, byte_order: Literal["<", ">"], origin: int) -> None:
        """`space` is indexed by guest address, and lies at `origin` in this process."""
        self.space = space
        self.byte_order = byte_order
        self.origin, self.size, self.is_swapped = origin, len(space), not np.dtype(byte_order + "i8").isnative
        self._spare: defaultdict[int, list[int]] = defaultdict(list)
        self._sizes: dict[int, int] = {}

    def reserve(self, size: int) -> int:
        """Zero pages for the rest of the run."""
        raise NotImplementedError

    def layout(self, fields: str) -> struct.Struct:
        """A `struct` format without padding, such as "iiQ", to make once and pass to `load` and `store`."""
        return _layout(self.byte_order + fields)

    def load(self, layout: struct.Struct, address: int) -> tuple[Any, ...]:
        try:
            if address >= LOWEST_ADDRESS:
                return layout.unpack_from(self.space, address)
        except (struct.error, OverflowError):
            pass
        raise GuestError(address)

    def store(self, layout: struct.Struct, address: int, *values: int | float | bytes) -> None:
        if not LOWEST_ADDRESS <= address <= len(self.space) - layout.size:
            raise GuestError(address)
        layout.pack_into(self.space, address, *values)

    def word(self, address: int) -> int:
        return self.read(address) % 2**64

    @compiled
    def read(self, address: int, size: int = 8) -> int:
        """A signed integer of 8 or 4 bytes."""
        place = self.place_of(address, size)
        value = rows_at(WORD, place)[0] if size == 8 else rows_at(HALF_WORD, place)[0]
        return swap_bytes(value) >> 64 - 8 * size if self.is_swapped else int(value)

    @compiled
    def write(self, address: int, value: int, size: int = 8) -> None:
        place = self.place_of(address, size)
        if self.is_swapped:
            value = swap_bytes(value) >> 64 - 8 * size
        if size == 8:
            rows_at(WORD, place)[0] = value
        else:
            rows_at(HALF_WORD, place)[0] = value

    @compiled
    def copy(self, target: int, source: int, size: int) -> None:
        if size:
            call_c("memmove", self.place_of(target, size), self.place_of(source, size), size)

    @compiled
    def place_of(self, address: int, size: int) -> int:
        """Where the bytes lie in this process."""
        return (
            self.origin + address
            if size >= 0 and LOWEST_ADDRESS <= address <= self.size - size
            else refuse_address(address)
        )

    def view(self, address: int, size: int) -> memoryview:
        """The bytes themselves, writable."""
        if size and not LOWEST_ADDRESS <= address <= len(self.space) - size:
            raise GuestError(address)
        return self.space[address : address + size]

    def peek(self, address: int, size: int) -> bytes:
        """For a number that may be no address at all: gives nothing then."""
        return bytes(self.space[address : address + size])

    def array(self, address: int, dtype: str, count: int) -> NDArray[Any]:
        """A NumPy view of guest memory; `dtype` has no byte order, as in "u8"."""
        element = np.dtype(dtype).newbyteorder(self.byte_order)
        return np.frombuffer(self.view(address, count * element.itemsize), element)

    def string(self, address: int) -> str:
        self.view(address, 1)
        return ctypes.string_at(self.origin + address).decode(errors="replace")

    def new_string(self, text: str) -> int:
        encoded = os.fsencode(text)
        self.view(address := self.allocate(len(encoded) + 1), len(encoded))[:] = encoded
        return address

    def strings(self, texts: Sequence[str]) -> int:
        """Makes a table like `argv`, and gives its address."""
        addresses = [*map(self.new_string, texts)]
        table = self.allocate(8 * len(texts) + 8)
        self.store(self.layout(f"{len(texts)}Q"), table, *addresses)
        return table

    def allocate(self, size: int) -> int:
        """Zeroed guest memory for the runtime's own use, aligned to 64 bytes."""
        block = max(_SMALLEST_BLOCK, 1 << (size - 1).bit_length())
        spare = self._spare[block]
        if not spare:
            slab = self.reserve(max(block, _SLAB))
            spare += reversed(range(slab, slab + max(block, _SLAB), block))
        address = spare.pop()
        self._sizes[address] = block
        return address

    def free(self, address: int) -> None:
        """Returns a block from `allocate`."""
        block = self._sizes.pop(address, 0)
        if not block:
            raise GuestError(address)
        if block < _SLAB:
            self.space[address : address + block] = bytes(block)
        else:
            self.clear_pages(address, block)
        self._spare[block].append(address)

    def clear_pages(self, address: int, size: int) -> None:
        self._advise(address, size, mmap.MADV_DONTNEED)

    def keep_pages_small(self, address: int, size: int) -> None:
        """A huge page would make 2 MiB resident for each stack, and hide which part was touched."""
        self._advise(address, size, mmap.MADV_NOHUGEPAGE)

    def prefer_huge_pages(self, address: int, size: int) -> None:
        self._advise(address & -PAGE, size, mmap.MADV_HUGEPAGE)

    def _advise(self, address: int, size: int, advice: int) -> None:
        libc.madvise(ctypes.c_void_p(self.origin + address), ctypes.c_size_t(size), advice)

    def lowest_written(self, start: int, end: int) -> int:
        """The first word that is not zero from the page at `start`, or `end`. Skips untouched pages."""
        resident = ctypes.create_string_buffer((end - start + PAGE - 1) // PAGE)
        libc.mincore(ctypes.c_void_p(self.origin + start), ctypes.c_size_t(end - start), resident)
        flags, page = resident.raw, -1
        while (page := flags.find(1, page + 1)) >= 0:
            page_end = start + (page + 1) * PAGE
            if written := bytes(self.space[page_end - PAGE : page_end]).lstrip(b"\0"):
                return min(end, (page_end - len(written)) // 8 * 8)
        return end
