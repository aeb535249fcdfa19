"""What static stack analysis finds, as plain data."""

from collections.abc import Iterator
from enum import StrEnum

from msgspec import Struct

from inspector.model.finding import Finding, tally
from inspector.model.location import Location
from inspector.wording import counted


class PartKind(StrEnum):
    VARIABLE = "variable"
    PRIVATE_COPY = "private copy"
    REDUCTION_COPY = "private copy for a reduction"
    UNNAMED = "unnamed object"
    SPILLS = "spills"
    SAVED_REGISTERS = "saved registers"
    RETURN_ADDRESS = "return address"
    SAVE_AREA = "save area for callees"
    ARGUMENTS = "outgoing arguments"
    PROFILING = "BOLT's counters and hooks"
    PADDING = "padding or unused"


class Part(Struct, frozen=True, gc=False, omit_defaults=True):
    kind: PartKind
    size: int
    name: str = ""
    inlined_from: str = ""
    is_shared: bool = False  # its bytes lie in a larger part, which is never live at the same time


class CauseKind(StrEnum):
    RECURSION = "recursion"
    DYNAMIC = "dynamic allocation"
    INDIRECT = "indirect call"
    UNPROVEN = "unproven target"
    UNKNOWN_CALLEE = "unknown callee"
    UNREADABLE = "unreadable code"
    UNTIED = "untied task"
    NO_CALLS = "no call graph"


class Cause(Struct, frozen=True, gc=False):
    """Why a bound is only "at least"."""

    kind: CauseKind
    function: str
    callee: str = ""


class AssumptionKind(StrEnum):
    LIBRARY = "library allowance"
    SHORT_FORMATS = "short formats"
    NO_ABORT = "no abort"
    OWN_POINTERS = "own pointers"
    SIGNATURES = "signatures"
    TABLES = "table extents"


class Assumption(Struct, frozen=True, gc=False):
    """What a bound rests on, beyond the code that was read."""

    kind: AssumptionKind
    function: str  # that gets the allowance, or makes the indirect call


class Role(StrEnum):
    """How a function comes to be at the bottom of a stack, or on top of the runtime's frames."""

    MAIN = "main"
    REGION = "parallel region"
    TASK = "task"
    THREAD = "thread"


class Link(Struct, frozen=True, gc=False):
    """A function on a worst-case path."""

    function: str
    size: int  # what it adds, up to its call of the next
    is_indirect: bool = False  # it is one of the functions that the call before it may reach


class Path(Struct, frozen=True, gc=False):
    """Paths share their tails, so that a long chain of calls takes linear space."""

    total: int
    link: Link
    rest: int = -1  # an index into `StackReport.paths`


class FunctionStack(Struct, frozen=True, kw_only=True, gc=False):
    name: str
    location: Location
    frame_bytes: int  # as the function's compiler counts it for -fstack-usage
    is_dynamic: bool
    at_least: int  # the worst case, as far as it can be known
    causes: tuple[Cause, ...]
    path: int  # an index into `StackReport.paths`
    calls: tuple[str, ...] = ()
    parts: tuple[Part, ...] = ()
    role: Role | None = None
    is_called: bool = False
    aliases: tuple[str, ...] = ()  # its other symbols, such as `f@@VERSION` or a second constructor's
    assumptions: tuple[Assumption, ...] = ()  # one of each kind

    def __repr__(self) -> str:
        bound = f"{'at least' if self.causes else 'at most'} {self.at_least:,}"
        return f"<FunctionStack {self.name}: a frame of {self.frame_bytes:,} bytes, {bound} with its callees>"

    @property
    def stack_bound(self) -> int | None:
        return None if self.causes else self.at_least


class Inflation(Struct, frozen=True):
    """A buffer that makes a frame large, though only a cold path uses it."""

    function: str
    callee: str  # that it was inlined from; empty if nothing tells
    variable: str
    size: int
    reason: str  # why the path counts as cold
    location: Location


class Change(Struct, frozen=True):
    """A function in two builds. It is missing where it was inlined everywhere."""

    name: str
    before: FunctionStack | None
    after: FunctionStack | None

    @property
    def growth(self) -> int:
        """Of the worst case."""
        return (self.after.at_least if self.after else 0) - (self.before.at_least if self.before else 0)


class StackReport(Struct, frozen=True):
    functions: list[FunctionStack]
    paths: list[Path]
    inflations: list[Inflation] = []
    findings: list[Finding] = []
    causes: list[Cause] = []  # each where it arises, and not in the callers that inherit it
    cycles: list[list[str]] = []  # of calls
    thread_local_bytes: int = 0  # which every thread but the initial one has on its stack
    changes: list[Change] = []  # since the build that it was compared with, the largest growth first

    def __repr__(self) -> str:
        return f"<StackReport of {counted(len(self.functions), 'function')}: {tally(self.findings)}>"

    @property
    def assumptions(self) -> list[Assumption]:
        """One of each kind that some function's figure rests on."""
        made = {each.kind: each for function in reversed(self.functions) for each in function.assumptions}
        return [made[kind] for kind in AssumptionKind if kind in made]

    @property
    def inflating_callees(self) -> list[str]:
        return list(dict.fromkeys(inflation.callee for inflation in self.inflations if inflation.callee))

    def path_of(self, function: FunctionStack) -> Iterator[Link]:
        index = function.path
        while index >= 0:
            yield self.paths[index].link
            index = self.paths[index].rest
