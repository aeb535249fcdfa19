"""Says what would order the two accesses of a race."""

from inspector.races.race import Access
from inspector.races.records import ATOMIC, Role
from inspector.trace.events import Mutex

_LOOP_ROLES = {Role.CHUNK, Role.ITERATION}


def what_is_missing(earlier: Access, later: Access) -> str:
    if transfer := next((each for each in (earlier, later) if each.role is Role.TRANSFER), None):
        return (
            f"The buffer belongs to the MPI call at {transfer.place} until that completes: "
            "wait for it first, and order other threads after the wait."
        )
    advice = _about_guards(earlier, later) or _about_roles(earlier, later)
    if earlier.thread == later.thread and not earlier.role == later.role == Role.SIMD_LANE:
        return f"{advice} One thread happened to run both; another schedule or team size would part them."
    return advice


def _about_guards(earlier: Access, later: Access) -> str:
    guarded = [access for access in (earlier, later) if access.mutex]
    if earlier.role == later.role == Role.SIMD_LANE and earlier.thread == later.thread:
        return "Iterations of a simd loop run together: it needs a safelen, or a private or reduction clause."
    if len(guarded) == 2 and earlier.mutex != later.mutex:
        return "They hold different locks or critical sections, and need the same one."
    if len(guarded) == 2 and earlier.mutex_kind == Mutex.PTHREAD_READ:
        return "Both hold only a read lock, and a write needs the write lock."
    if len(guarded) == 2:
        return f"{earlier.guard.capitalize()} does not exclude other teams: use atomic or a reduction."
    if guarded:
        return f"Only the {guarded[0].verb} at {guarded[0].place} is under {guarded[0].guard}; both must be."
    if earlier.role == later.role == Role.REDUCTION:
        return "Two teams reduce into it at once: the construct around them needs a reduction clause too."
    if Role.REDUCTION in (earlier.role, later.role):
        return "Each thread combines a reduction as it finishes: a barrier must part that from other uses."
    if (earlier.kind | later.kind) & ATOMIC:
        return "Only one of them is atomic; both must be, or a barrier must part them."
    return ""


def _about_roles(earlier: Access, later: Access) -> str:
    roles = {earlier.role, later.role}
    if earlier.task and later.task:
        return "The tasks need a dependence between siblings, a taskwait, a taskgroup or a common lock."
    if earlier.task or later.task:
        return "The task must be awaited by a taskwait, a taskgroup or a barrier, or both need a common lock."
    if roles == {Role.SECTION}:
        return "Sections run together: they need a common lock, or must be one section."
    if roles <= _LOOP_ROLES | {Role.SIMD_LANE}:
        return (
            "Iterations run together: the variable needs a private or reduction clause, atomic or ordered, "
            "or a barrier must part the loops."
        )
    if Role.THREAD in roles:
        return "The threads need a join, a common mutex, or atomics that release and acquire."
    if roles == {Role.IMPLICIT_TASK}:
        return "They need a barrier between them, a common lock or critical section, or atomic accesses."
    return "A barrier must part them (nowait removes one, and masked has none), or both need a common lock."
