"""The s390x guest's address space: one mapping of this process, which Unicorn and the runtime share."""

from collections import defaultdict

from inspector.machine.memory import Memory, address_space, map_pages, whole_pages
from inspector.model.errors import InputError

# Stacks lie there too, and the program itself far below.
HEAP = range(min(1 << 40, address_space() >> 24 << 20), min(1 << 43, address_space() >> 21 << 20))


class EmulatedMemory(Memory):
    def __init__(self) -> None:
        self._pages, origin = map_pages(HEAP.stop)
        super().__init__(memoryview(self._pages), ">", origin)
        self._unused = HEAP.start
        self._unmapped: defaultdict[int, list[int]] = defaultdict(list)

    def reserve(self, size: int) -> int:
        size = whole_pages(size)
        if self._unmapped[size]:
            return self._unmapped[size].pop()
        if self._unused + size > HEAP.stop:
            raise InputError(f"the s390x machine has only {len(HEAP) >> 30} GiB of address space")
        self._unused += size
        return self._unused - size

    def give_back(self, address: int, size: int) -> None:
        self.clear_pages(address, whole_pages(size))
        self._unmapped[whole_pages(size)].append(address)
