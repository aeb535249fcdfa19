"""Functions in assembly, and what the probes need to know of a target's instructions."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

INLINE_ASSEMBLY = "#APP"


class Instruction(NamedTuple):
    line: int
    mnemonic: str
    operands: str


class Placed(NamedTuple):
    line: int
    probe: str
    is_after: bool = False


@dataclass
class Function:
    name: str
    entry_line: int  # probes for its entry go after this line
    instructions: list[Instruction] = field(default_factory=list)
    inline_blocks: list[list[Instruction]] = field(default_factory=list)  # their lines, directives too
    jumps: dict[int, str] = field(default_factory=dict)  # each `jump_target`, by the instruction's index
    calls: dict[int, str] = field(default_factory=dict)  # and each `callee`
    locations: dict[int, str] = field(default_factory=dict)  # the operands of the last `.loc` before it
    labels: dict[str, tuple[int, int]] = field(default_factory=dict)  # line, and next instruction's index


class Dialect(ABC):
    """One target's instructions. Each probe comes as text; `tag` makes its labels unique."""

    @abstractmethod
    def jump_target(self, instruction: Instruction) -> str | None:
        """The label of a direct jump, "*" for an indirect one, and None for anything else."""

    @abstractmethod
    def callee(self, instruction: Instruction) -> str | None:
        """The symbol of a direct call, "*" for an indirect one, and None for anything else."""

    @abstractmethod
    def is_return(self, instruction: Instruction) -> bool: ...

    @abstractmethod
    def falls_through(self, instruction: Instruction) -> bool:
        """Whether the next instruction may follow it."""

    @abstractmethod
    def mark(self, cell: str) -> str:
        """Makes the word at that symbol other than 0."""

    @abstractmethod
    def fixed_growth(self, instruction: Instruction) -> int:
        """The constant number of bytes by which it deepens the stack."""

    @abstractmethod
    def may_grow(self, instruction: Instruction) -> bool:
        """Whether it may make room for a frame or for `alloca`."""

    @abstractmethod
    def tick(self, tag: str, cost: int, function: Function, before: int) -> str:
        """Counts work and preempts, ahead of the function's instruction number `before`."""

    @abstractmethod
    def enter(self, tag: str, cost: int, frame_bytes: int) -> str:
        """Pushes a shadow frame, and counts work. `{tag}_record` labels the function's record."""

    @abstractmethod
    def grow(self, tag: str, instruction: Instruction) -> str: ...

    @abstractmethod
    def leave(self, tag: str) -> str: ...

    @abstractmethod
    def around_library_call(self, tag: str) -> tuple[str, str]:
        """`{tag}_probe` labels its record."""

    def block_ticks(
        self, function: Function, tags: Iterator[str], is_library: Callable[[str], bool]
    ) -> list[Placed]:
        """Finer probes, if it has any, in place of one for each loop."""
        return []

    def with_gates(self, assembly: str) -> str:
        """Gives the race probes' gates their instructions, where the target has any."""
        return assembly

    def for_unit(self, assembly: str) -> "Dialect":
        """With probes that may use what this unit leaves unused."""
        return self

    def stand_ins(self, functions: Sequence[Function], lines: Sequence[str]) -> dict[int, str]:
        """By line, code for the instructions that the machine lacks."""
        return {}

    def lengthen_jump(
        self, tag: str, instruction: Instruction, probes: int, function: Function
    ) -> str | None:
        """A replacement that reaches further, if that many probes might push its target out of range."""
        return None


def out_of_line(code: str) -> str:
    """At the end of the present section, so that the linker keeps or drops it with its function."""
    return f".subsection 1\n{code}\n.subsection 0"
