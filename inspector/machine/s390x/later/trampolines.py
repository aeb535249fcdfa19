"""Runs the later instructions of code that came as a binary: each becomes a jump to its expansion."""

from bisect import bisect_right
from collections.abc import Sequence

from inspector.machine.s390x.later.expansion import expanded
from inspector.model.errors import InputError

AREA = range(1 << 20, 1 << 24)  # below the program
_JUMP = b"\xc0\xf4"
_JUMP_BYTES = 6
_STRIDE = 1 << 17  # between the places that jumps reach whose last two bytes are the same


class Trampolines:
    def __init__(self, space: memoryview, instructions: Sequence[tuple[int, bytes]]) -> None:
        self._space = space
        self._first_free = AREA.start
        bodies = expanded(code for _, code in instructions)
        self._taken = bytearray(AREA.stop if bodies else 0)
        # From the last to the first, since a jump may take in the start of the next instruction.
        places = [
            self._place(at, len(code), bodies[code])
            for at, code in sorted(set(instructions))[::-1]
            if code in bodies
        ]
        self._origins = sorted(places)
        self.are_used = bool(places)
        self._taken.clear()

    def _place(self, address: int, length: int, body: bytes) -> tuple[int, int]:
        space, size = self._space, len(body) + _JUMP_BYTES
        if length == _JUMP_BYTES:
            starts = range(self._first_free, AREA.stop - size, 2)
        else:  # too short for a jump, so the two bytes that follow have to serve as the end of its distance
            reached = address + 2 * int.from_bytes(space[address + 4 : address + 6])
            starts = range(AREA.start + reached % _STRIDE, AREA.stop - size, _STRIDE)[::-1]
        start = next((each for each in starts if self._taken.find(1, each, each + size) < 0), None)
        if start is None:
            raise InputError(
                "the program's binaries hold too many instructions of z14 and later; give their source"
            )
        if length == _JUMP_BYTES:
            self._first_free = start + size
        self._taken[start : start + size] = b"\1" * size
        space[start : start + size] = body + _jump(start + len(body), address + length)
        space[address : address + _JUMP_BYTES] = _jump(address, start)
        return start, address

    def origin(self, address: int) -> int:
        """For an address in a trampoline, that of its instruction; any other as it is."""
        index = bisect_right(self._origins, address, key=lambda place: place[0])
        return self._origins[index - 1][1] if index and address in AREA else address


def _jump(start: int, end: int) -> bytes:
    return _JUMP + ((end - start) // 2).to_bytes(4, signed=True)
