"""A function's control flow: dominators and natural loops."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from inspector.algorithms.graphs import immediate_dominators, post_order, reachable
from inspector.ir.instructions import Instruction
from inspector.ir.module import Function

_END = ""  # follows every return


@dataclass(frozen=True)
class Loop:
    header: str
    blocks: frozenset[str]
    latches: list[str]
    entries: list[str]  # the header's predecessors outside the loop
    exits: list[tuple[str, str]]  # edges


class Flow:
    """Blocks are named by their labels. Those that cannot be reached are left out."""

    def __init__(self, function: Function) -> None:
        self.blocks = {block.label: block for block in function.blocks}
        self.successors = {label: block.successors for label, block in self.blocks.items()}
        self._entry = function.blocks[0].label

    def instructions(self, labels: Iterable[str]) -> Iterator[Instruction]:
        """In the order of the text."""
        blocks = sorted((self.blocks[label].instructions for label in labels), key=lambda body: body[0].first)
        return (instruction for body in blocks for instruction in body)

    @cached_property
    def _ranks(self) -> dict[str, int]:
        """Post-order."""
        order = post_order(self._entry, self.successors.__getitem__, set())
        return {label: rank for rank, label in enumerate(order)}

    @property
    def order(self) -> Iterable[str]:
        """Each block comes after those that dominate it."""
        return reversed(self._ranks)

    @cached_property
    def predecessors(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for label in self._ranks:
            for successor in self.successors[label]:
                found[successor].append(label)
        return found

    @cached_property
    def _dominators(self) -> dict[str, str]:
        return immediate_dominators(self._entry, self.successors, self.predecessors)

    @cached_property
    def _post_dominators(self) -> dict[str, str]:
        """Ways that end in no return, such as an abort's or an exception's, do not count."""
        returns = [label for label in self._ranks if self.blocks[label].instructions[-1].opcode == "ret"]
        onward = {label: [_END] if label in returns else self.successors[label] for label in self._ranks}
        return immediate_dominators(_END, defaultdict(list, {**self.predecessors, _END: returns}), onward)

    def controlled_by(self, label: str) -> set[str]:
        """The blocks whose running the branch at the end of this one decides."""
        return closure(self.successors[label], self.successors, {self._post_dominators.get(label, _END)})

    def dominates(self, first: str, second: str) -> bool:
        ranks = self._ranks
        while first in ranks and ranks[second] < ranks[first]:
            second = self._dominators[second]
        return first == second

    @cached_property
    def loops(self) -> list[Loop]:
        """Outer loops come before those inside them."""
        ranks, loops = self._ranks, []
        for header in self.order:
            sources = self.predecessors[header]
            if latches := [s for s in sources if ranks[s] <= ranks[header] and self.dominates(header, s)]:
                blocks = closure(latches, self.predecessors, {header}) | {header}
                entries = [source for source in sources if source not in blocks]
                exits = [(b, to) for b in sorted(blocks) for to in self.successors[b] if to not in blocks]
                loops.append(Loop(header, frozenset(blocks), latches, entries, exits))
        return loops


def closure(starts: Iterable[str], edges: dict[str, list[str]], barriers: set[str]) -> set[str]:
    """The blocks that can be reached from `starts` without entering one of `barriers`."""
    return reachable(starts, edges.__getitem__, barriers)
