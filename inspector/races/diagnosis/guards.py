"""Races in which a lock, an atomic or a reduction falls short, and what can be said of any race."""

from inspector.model.cause import Cause, CauseKind
from inspector.races.race import Access
from inspector.races.records import ATOMIC, Role
from inspector.trace.events import Mutex


def guard_cause(earlier: Access, later: Access, variable: str) -> Cause | None:
    guarded = [access for access in (earlier, later) if access.mutex]
    kind = CauseKind.HALF_GUARDED
    if earlier.role == later.role == Role.SIMD_LANE and earlier.thread == later.thread:
        return None  # they share whatever their thread holds
    if len(guarded) == 2 and earlier.mutex != later.mutex:
        text = "They hold different locks or critical sections, and need the same one."
    elif len(guarded) == 2 and earlier.mutex_kind == Mutex.PTHREAD_READ:
        text = "Both hold only a read lock, and a write needs the write lock."
    elif len(guarded) == 2:
        text = f"{earlier.guard.capitalize()} does not exclude other teams: use atomic or a reduction."
    elif earlier.role == later.role == Role.REDUCTION:
        kind = CauseKind.REDUCTION
        text = "Two teams reduce into it at once: the construct around them needs a reduction clause too."
    elif Role.REDUCTION in (earlier.role, later.role):
        kind = CauseKind.MISSING_BARRIER
        text = "Each thread combines a reduction as it finishes: a barrier must part that from other uses."
    elif guarded:
        only = f"Only the {guarded[0].verb} at {guarded[0].place} is under {guarded[0].guard}"
        text = f"{only}; both must be, or a barrier must part them."
    elif (earlier.kind | later.kind) & ATOMIC:
        text = "Only one of them is atomic; both must be, or a barrier must part them."
    else:
        return None
    return Cause(kind, text, variable)


def by_roles(earlier: Access, later: Access) -> str:
    roles = {earlier.role, later.role}
    if earlier.task and later.task:
        return "The tasks need a dependence between siblings, a taskwait, a taskgroup or a common lock."
    if earlier.task or later.task:
        return "The task must be awaited by a taskwait, a taskgroup or a barrier, or both need a common lock."
    if roles == {Role.SECTION}:
        return "Sections run together: they need a common lock, or must be one section."
    if roles == {Role.SIMD_LANE} and earlier.thread == later.thread:
        return "Iterations of a simd loop run together, and these two use the same memory."
    if roles <= {Role.CHUNK, Role.ITERATION, Role.SIMD_LANE}:
        return "Iterations run together, and these two use the same memory."
    if Role.THREAD in roles:
        return "The threads need a join, a common mutex, or atomics that release and acquire."
    return "They need a barrier between them, a common lock or critical section, or atomic accesses."
