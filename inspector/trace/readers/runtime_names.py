"""What the names of spans say about OpenMP."""

import re
from enum import IntEnum

import numpy as np

from inspector.model.location import Location
from inspector.model.outlined import Outlined, outlined_kind
from inspector.trace.table import Column


class Role(IntEnum):
    """Each kind of lock is followed by its release."""

    NONE = 0
    FORK = 1
    BODY = 2  # of a parallel region
    TASK = 3
    BARRIER = 4
    IMPLICIT_BARRIER = 5  # a join, if it is the last thing in a body
    TASKWAIT = 6
    LOCK = 7
    UNLOCK = 8
    CRITICAL = 9
    END_CRITICAL = 10
    PTHREAD_LOCK = 11
    PTHREAD_UNLOCK = 12
    BODY_OR_TASK = 13
    WORKSHARE_BARRIER = 14
    JOIN = 15


BODIES = (Role.BODY, Role.BODY_OR_TASK)
_PATTERNS = {
    Role.FORK: r"__kmpc_fork_call|GOMP_parallel(?!\w*_(?:start|end)\b)\w*|OpenMP parallel",
    Role.BODY: r"OpenMP implicit task|!\$omp parallel",
    Role.TASK: r"OpenMP task|!\$omp task",
    Role.BARRIER: r"__kmpc_(?:cancel_)?barrier|GOMP_barrier(?:_cancel)?|(?:OpenMP|!\$omp) barrier",
    Role.IMPLICIT_BARRIER: r"(?:OpenMP|!\$omp) implicit barrier",
    Role.WORKSHARE_BARRIER: r"GOMP_(?:loop|sections)_end(?:_cancel)?|OpenMP workshare barrier",
    Role.JOIN: r"OpenMP join barrier",
    Role.TASKWAIT: r"__kmpc_omp_taskwait|GOMP_taskwait|(?:OpenMP|!\$omp) taskwait",
    Role.LOCK: r"omp_set_(?:nest_)?lock_?|OpenMP acquire mutex",
    Role.UNLOCK: r"omp_unset_(?:nest_)?lock_?|OpenMP release mutex",
    Role.CRITICAL: r"__kmpc_critical(?:_with_hint)?|GOMP_critical(?:_name)?_start",
    Role.END_CRITICAL: r"__kmpc_end_critical|GOMP_critical(?:_name)?_end",
    Role.PTHREAD_LOCK: r"pthread_mutex_lock",
    Role.PTHREAD_UNLOCK: r"pthread_mutex_unlock",
}
_ROLE = re.compile(
    f"(?:{'|'.join(f'(?P<{role.name}>{text})' for role, text in _PATTERNS.items())})(?: ?@.*)?"
)
_OUTLINED = {Outlined.REGION: Role.BODY, Outlined.TASK: Role.TASK, Outlined.REGION_OR_TASK: Role.BODY_OR_TASK}
_HINT = re.compile("omp|OMP|OpenMP|__kmpc_|pthread_")
_PLACE = re.compile(r" @([^@]+):(\d{1,9})\Z")
_LONGEST_NAME = 4096


def roles_of(names: list[str]) -> Column:
    """Where the producer marks the constructs themselves, the functions behind them would repeat it."""
    marked = "OpenMP implicit task" in names
    return np.array(
        [Role.NONE if marked and "OpenMP" not in name else _role_of(name) for name in names], np.uint8
    )


def _role_of(name: str) -> Role:
    if len(name) >= _LONGEST_NAME or not _HINT.search(name):
        return Role.NONE
    if outlined := outlined_kind(name):
        return _OUTLINED[outlined]
    match = _ROLE.fullmatch(name)
    return Role[match.lastgroup] if match and match.lastgroup else Role.NONE


def place_in(name: str) -> Location | None:
    """Score-P ends the name of a construct with its source line."""
    match = _PLACE.search(name)
    return Location(match[1], int(match[2])) if match else None
