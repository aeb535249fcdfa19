"""Something wrong with the user's program, build or trace."""

from collections.abc import Sequence
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from inspector.model.cause import Cause, Fix
from inspector.model.location import Location
from inspector.wording import counted


class FindingKind(StrEnum):
    DATA_RACE = "data-race"
    DEADLOCK = "deadlock"
    BARRIER_MISMATCH = "barrier-mismatch"
    LOCK_ORDER = "lock-order"
    LOAD_IMBALANCE = "load-imbalance"
    FALSE_SHARING = "false-sharing"
    LOCK_CONTENTION = "lock-contention"
    SERIAL_SECTION = "serial-section"
    TINY_REGIONS = "tiny-regions"
    STACK_OVERFLOW = "stack-overflow"
    UNBOUNDED_STACK = "unbounded-stack"
    FRAME_INFLATION = "frame-inflation"
    MCOUNT_CONTRACT = "mcount-contract"
    NAKED_INSTRUMENTED = "naked-instrumented"
    BAD_CODEPTR = "bad-codeptr"
    BARRIER_COUNTERS = "barrier-counters"
    BUILD_ERROR = "build-error"
    INVALID_IR = "invalid-ir"
    TRUNCATED_TRACE = "truncated-trace"
    CRASH = "crash"
    UNCHECKED_CODE = "unchecked-code"
    VARYING_OUTPUT = "varying-output"
    LOCK_MISUSE = "lock-misuse"
    BAD_MAPPING = "bad-mapping"
    MPI_MISUSE = "mpi-misuse"
    UNINITIALISED = "uninitialised"
    OUT_OF_BOUNDS = "out-of-bounds"
    INVALID_FREE = "invalid-free"
    SHARED_GENERATOR = "shared-generator"
    USE_AFTER_FREE = "use-after-free"
    THREAD_LEAK = "thread-leak"
    SIGNAL_UNSAFE = "signal-unsafe"
    SANITIZER_REPORT = "sanitizer-report"
    MALFORMED_TRACE = "malformed-trace"
    MISSING_DEBUG_INFO = "missing-debug-info"


class Severity(StrEnum):
    """The gravest first."""

    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"


def rank(severity: Severity) -> int:
    """A sort key."""
    return list(Severity).index(severity)


Value = int | float | str  # text for what JSON has no number for, such as a pointer or a NaN


class Element(Struct, frozen=True):
    """The memory that a finding is about: `cells[3].mass` has the name `cells` and the index (3,)."""

    name: str = ""  # empty if nothing names it
    index: tuple[int, ...] = ()  # as the source would write it; empty for a scalar, or if it is not known
    allocated_at: Location | None = None  # or declared
    expression: str = ""
    size: int | None = None  # of the whole variable or block, in bytes


class Evidence(Struct, frozen=True):
    """One fact behind a finding, such as one of two racing accesses. Views mark its moment."""

    text: str
    stack: tuple[Location, ...] = ()  # innermost frame first
    thread: int | None = None
    time: int | None = None
    iteration: dict[str, Value] = {}  # by loop variable, outermost first
    value: Value | None = None  # that was read or written

    def __hash__(self) -> int:
        return hash((self.text, self.stack, self.thread, self.time))

    @property
    def details(self) -> str:
        """The iteration and the value, where they are known."""
        iteration = ", ".join(f"{name} = {value}" for name, value in self.iteration.items())
        return "; ".join(filter(None, (iteration, "" if self.value is None else f"value {self.value}")))

    def __str__(self) -> str:
        return f"{self.text} ({self.details})" if self.details else self.text


class Acceptance(Struct, frozen=True):
    """A suppression, an annotation or an entry of a baseline."""

    text: str
    location: Location

    def __str__(self) -> str:
        return f"{self.text} ({self.location})"


class Finding(Struct, frozen=True):
    kind: FindingKind
    severity: Severity
    message: str
    locations: tuple[Location, ...] = ()
    threads: tuple[int, ...] = ()
    time: int | None = None
    evidence: tuple[Evidence, ...] = ()
    memory: Element | None = None
    accepted_by: tuple[Acceptance, ...] = ()
    # Under a command: the process that it tells of, and all that showed it.
    test: str | None = None
    rank: int | None = None
    tests: tuple[str, ...] = ()
    ranks: tuple[int, ...] = ()
    cause: Cause | None = None
    fixes: tuple[Fix, ...] = ()  # only `fix` tries any
    gain: float | None = None  # in a profile: the share of the time that its cure would save

    def __repr__(self) -> str:
        return f"<Finding {self.kind}, {self.severity}: {self.message}>"


def with_cause(finding: Finding, cause: Cause) -> Finding:
    return replace(finding, message=f"{finding.message.rstrip('.')}. {cause.text}", cause=cause)


def tally(findings: Sequence[Finding]) -> str:
    """`3 findings (data-race, deadlock)`."""
    kinds = ", ".join(dict.fromkeys(finding.kind for finding in findings))
    return counted(len(findings), "finding") + (f" ({kinds})" if kinds else "")
