"""Builds the z13 code that stands for one later instruction."""

from collections.abc import Callable, Iterable
from functools import cached_property

from inspector.machine.s390x.borrowing import put_away, taken_back
from inspector.machine.s390x.decoding import Fields

# Compiled code uses no access register beyond %a1, and the probes keep only %a3 and %a4 for long.
_SPARE_ACCESS_REGISTERS = (2, *range(5, 16))
# Not %r0, which is no base, nor the three that a debugger needs should the sequence fault.
_LENDABLE = (*range(1, 11), 12, 13)


class Sequence:
    """Registers are borrowed, and given back at its end. Meanwhile spare vector registers hold their
    contents, or else access registers, which is slower."""

    def __init__(
        self, fields: Fields, tag: str, condition_is_read: bool, spare_vectors: Iterable[int]
    ) -> None:
        self.condition_is_read = condition_is_read  # by the code that follows
        self.tag = tag  # makes labels unique
        self._saves: list[str] = []
        self._body: list[str] = []
        self._restores: list[str] = []
        self._spare = (f"%a{number}" for number in _SPARE_ACCESS_REGISTERS)
        self._spare_vectors = [*spare_vectors]
        self._spare_halves: list[tuple[int, int]] = []
        digits = (4, 6, 7) if len(fields.code) == 4 else (2, 3, 4, 8)
        self._general = {fields[digit] for digit in digits} | {fields[6 if len(fields.code) == 4 else 2] | 1}
        self._vectors = {fields.vector(digit) for digit in digits} if len(fields.code) == 6 else set()

    def emit(self, *lines: str) -> None:
        self._body += lines

    def text(self) -> str:
        return "\n".join([*self._saves, *self._body, *self._restores])

    def _borrow(self, save: list[str], restore: list[str]) -> None:
        self._saves += save
        self._restores[:0] = restore

    def general(self) -> str:
        return self._lend(next(number for number in _LENDABLE if number not in self._general))

    def pair(self) -> tuple[str, str]:
        free = set(_LENDABLE) - self._general
        even = next(number for number in range(2, 14, 2) if {number, number + 1} <= free)
        return self._lend(even), self._lend(even + 1)

    def _lend(self, number: int) -> str:
        self._general.add(number)
        name = f"%r{number}"
        if self._spare_vectors and not self._spare_halves:
            self._spare_halves = [(self._spare_vectors[-1], 0), (self._spare_vectors.pop(), 1)]
        if self._spare_halves:
            vector, half = self._spare_halves.pop()
            self._borrow([put_away(number, vector, half)], [taken_back(number, vector, half)])
            return name
        low, high = next(self._spare), next(self._spare)
        self._borrow(
            [f"sar {low}, {name}", f"srlg {name}, {name}, 32", f"sar {high}, {name}"],
            [f"ear {name}, {high}", f"sllg {name}, {name}, 32", f"ear {name}, {low}"],
        )
        return name

    @cached_property
    def scratch(self) -> str:
        """The general register through which the others are saved."""
        return self.general()

    def vector(self, words: int = 4) -> int:
        """One of the first sixteen, of which only so many words may be changed."""
        number = next(number for number in range(16) if number not in self._vectors)
        self._lend_vector(number, words)
        return number

    def float_pair(self) -> int:
        """A 128-bit float lies in a register and the next but one."""
        number = next(each for each in range(14) if not each & 2 and not {each, each + 2} & self._vectors)
        self._lend_vector(number, 2)
        self._lend_vector(number + 2, 2)
        return number

    def _lend_vector(self, number: int, words: int) -> None:
        self._vectors.add(number)
        scratch = self.scratch
        if self._spare_vectors:
            spare = self._spare_vectors.pop()
            self._borrow([f"vlr %v{spare}, %v{number}"], [f"vlr %v{number}, %v{spare}"])
            return
        for word in range(words):
            keeper = next(self._spare)
            self._borrow(
                [f"vlgvf {scratch}, %v{number}, {word}", f"sar {keeper}, {scratch}"],
                [f"ear {scratch}, {keeper}", f"vlvgf %v{number}, {scratch}, {word}"],
            )

    def keep_condition(self) -> None:
        """For an instruction that leaves the condition code alone, where its stand-ins do not."""
        if self.condition_is_read:
            scratch, keeper = self.scratch, next(self._spare)
            self._borrow(
                [f"ipm {scratch}", f"sar {keeper}, {scratch}"], [f"ear {scratch}, {keeper}", f"spm {scratch}"]
            )


# Emits nothing for a form that Unicorn has, or that no CPU has.
Expander = Callable[[Sequence, Fields], None]
