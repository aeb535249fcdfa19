"""The candidates for each cause of a race: a clause before `atomic`, and `atomic` before `critical`.

A cause gets only the edits that would cure it. A lock silences any race, and a program may print too little
to show that the result is still wrong.
"""

from collections.abc import Callable, Iterable, Iterator

from inspector.fixes import exclusion, ordering, sharing
from inspector.fixes.changes import Candidate
from inspector.fixes.fault import Fault
from inspector.model.cause import CauseKind
from inspector.model.finding import Finding
from inspector.statements.sources import Sources

_CURES: dict[CauseKind, tuple[Callable[[Fault], Iterable[Candidate]], ...]] = {
    CauseKind.TEMPORARY: (sharing.private, sharing.threadprivate, exclusion.shared_loop, exclusion.single),
    CauseKind.LAST_VALUE: (sharing.private,),
    CauseKind.REDUCTION: (sharing.reduction, exclusion.atomic, exclusion.shared_loop, exclusion.critical),
    CauseKind.SCATTER: (exclusion.atomic, exclusion.shared_loop, exclusion.critical),
    CauseKind.BEST_SO_FAR: (exclusion.critical,),
    CauseKind.CARRIED_DEPENDENCE: (sharing.linear,),
    CauseKind.REPEATED_WRITE: (sharing.scratch, exclusion.shared_loop, exclusion.single, exclusion.critical),
    CauseKind.NOWAIT: (ordering.without_nowait, ordering.barrier),
    CauseKind.MISSING_BARRIER: (ordering.without_nowait, ordering.barrier),
    CauseKind.MISSING_DEPEND: (ordering.depend, ordering.taskwait),
    CauseKind.MISSING_TASKWAIT: (ordering.taskwait,),
    CauseKind.LATE_READ: (sharing.firstprivate, ordering.taskwait),
    CauseKind.HALF_GUARDED: (ordering.barrier, ordering.taskwait, exclusion.same_guard),
    CauseKind.STATIC_LOCAL: (exclusion.atomic, sharing.threadprivate),
    CauseKind.UNSETTLED: (ordering.without_nowait,),
}


def race_candidates(finding: Finding, sources: Sources) -> Iterator[Candidate]:
    if finding.cause:
        fault = Fault(finding, finding.cause, sources)
        for cure in _CURES.get(finding.cause.kind, ()):
            yield from cure(fault)
