"""The parts of a call graph."""

from dataclasses import dataclass, field
from typing import NamedTuple

from inspector.analysis.frames.report import Assumption, Cause, Role

INDIRECT = "an indirect call"


class Edge(NamedTuple):
    callee: "Node"
    depth: int  # the caller's bytes under the callee's
    starts: Role | None = None  # the callee is a region or a task, and does not run as a plain call


@dataclass(eq=False, slots=True)
class Node:
    """A function, or whatever stands for code that is not here."""

    name: str
    size: int = 0  # that it takes without its callees
    edges: list[Edge] = field(default_factory=list)
    causes: list[Cause] = field(default_factory=list)
    assumptions: list[Assumption] = field(default_factory=list)
    runs_tasks: bool = False  # pending tasks may run on top of it
    role: Role | None = None
    is_called: bool = False
