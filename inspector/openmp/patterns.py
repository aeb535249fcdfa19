"""The trees along which libomp gathers and releases the threads of a barrier."""

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from inspector.model.errors import InputError
from inspector.trace.events import BarrierType

_VARIABLES = {
    BarrierType.PLAIN: "KMP_PLAIN_BARRIER",
    BarrierType.FORK_JOIN: "KMP_FORKJOIN_BARRIER",
    BarrierType.REDUCTION: "KMP_REDUCTION_BARRIER",
}
_MOST_BRANCH_BITS = 31


class Pattern(StrEnum):
    LINEAR = "linear"
    TREE = "tree"
    HYPER = "hyper"


class Tree(NamedTuple):
    pattern: Pattern
    branch_bits: int

    def children(self, number: int, team_size: int) -> list[int]:
        """The threads that `number` gathers, in order. A hyper release takes them in reverse."""
        if self.pattern is Pattern.LINEAR or not self.branch_bits:
            return [] if number else list(range(1, team_size))
        fan = 1 << self.branch_bits
        if self.pattern is Pattern.TREE:
            return list(range(number * fan + 1, min(number * fan + fan + 1, team_size)))
        children: list[int] = []
        step = 1
        while step < team_size and number % (step * fan) == 0:
            children += range(number + step, min(number + step * fan, team_size), step)
            step *= fan
        return children


class Shape(NamedTuple):
    gather: Tree
    release: Tree


def barrier_shapes(variables: Mapping[str, str]) -> dict[BarrierType, Shape]:
    """From the environment, or from a trace's facts. What they don't give is libomp's default."""
    shapes = {}
    for barrier, name in _VARIABLES.items():
        default_bits = "1" if barrier is BarrierType.REDUCTION else "2"
        patterns = _pair(variables, f"{name}_PATTERN", Pattern.HYPER)
        bits = _pair(variables, name, default_bits)
        if not set(patterns) <= set(Pattern):
            raise InputError(f"{name}_PATTERN={variables[f'{name}_PATTERN']}: expected linear, tree or hyper")
        if not all(part.isdecimal() and int(part) <= _MOST_BRANCH_BITS for part in bits):
            raise InputError(f"{name}={variables[name]}: expected branch bits from 0 to {_MOST_BRANCH_BITS}")
        shapes[barrier] = Shape(*(Tree(Pattern(patterns[side]), int(bits[side])) for side in (0, 1)))
    return shapes


def shape_facts(shapes: Mapping[BarrierType, Shape]) -> dict[str, str]:
    """The variables from which `barrier_shapes` makes `shapes` again."""
    facts = {}
    for barrier, (gather, release) in shapes.items():
        facts[f"{_VARIABLES[barrier]}_PATTERN"] = f"{gather.pattern},{release.pattern}"
        facts[_VARIABLES[barrier]] = f"{gather.branch_bits},{release.branch_bits}"
    return facts


def _pair(variables: Mapping[str, str], name: str, default: str) -> tuple[str, str]:
    gather, _, release = variables.get(name, "").lower().partition(",")
    return gather.strip() or default, release.strip() or default
