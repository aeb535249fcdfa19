"""Why a finding came about, and the edit that was seen to cure it."""

from enum import StrEnum

from msgspec import Struct

from inspector.model.location import Location


class CauseKind(StrEnum):
    TEMPORARY = "temporary"
    LAST_VALUE = "last-value"
    REDUCTION = "reduction"
    SCATTER = "scatter"
    BEST_SO_FAR = "best-so-far"
    CARRIED_DEPENDENCE = "carried-dependence"
    REPEATED_WRITE = "repeated-write"
    NOWAIT = "nowait"
    MISSING_BARRIER = "missing-barrier"
    MISSING_DEPEND = "missing-depend"
    MISSING_TASKWAIT = "missing-taskwait"
    LATE_READ = "late-read"
    HALF_GUARDED = "half-guarded"
    PACKED_BITS = "packed-bits"
    STATIC_LOCAL = "static-local"
    HIDDEN_STATIC = "hidden-static"
    OTHER_RACE = "other-race"
    ESCAPED_EXCEPTION = "escaped-exception"
    SMALL_TEAM = "small-team"
    REDUCTION_COPIES = "reduction-copies"
    MAP_TYPE = "map-type"
    MISSING_MAP = "missing-map"
    MISSING_UPDATE = "missing-update"
    SHORT_SECTION = "short-section"
    OTHER_MAPPING = "other-mapping"
    UNSETTLED = "unsettled"


class Cause(Struct, frozen=True, omit_defaults=True):
    kind: CauseKind
    text: str  # a part of the finding's message
    variable: str = ""  # as the construct names it
    operator: str = ""  # as a reduction clause names it; or a map type
    distance: int | None = None  # between two iterations, in values of the loop's variable
    place: Location | None = None  # of the directive, declaration or throw to blame


class Replacement(Struct, frozen=True):
    """Of the text from `start` up to `end`."""

    start: Location
    end: Location
    text: str


class Fix(Struct, frozen=True):
    description: str
    patch: str  # a unified diff
    replacements: tuple[Replacement, ...] = ()
