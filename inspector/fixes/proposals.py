"""Which edits to try for a finding."""

from collections.abc import Callable, Iterable

from inspector.fixes.changes import Candidate
from inspector.fixes.mappings import mapping_candidates
from inspector.fixes.races import race_candidates
from inspector.fixes.sharing import without_reduction_copies
from inspector.fixes.unset import unset_candidates
from inspector.model.finding import Finding, FindingKind
from inspector.statements.sources import Sources

# Each gives its candidates in the order in which they are preferred. They need not compile, or be right.
PROPOSERS: dict[FindingKind, Callable[[Finding, Sources], Iterable[Candidate]]] = {
    FindingKind.DATA_RACE: race_candidates,
    FindingKind.BAD_MAPPING: mapping_candidates,
    FindingKind.UNINITIALISED: unset_candidates,
    FindingKind.STACK_OVERFLOW: without_reduction_copies,
}


def candidates_for(finding: Finding, sources: Sources) -> list[Candidate]:
    found = PROPOSERS[finding.kind](finding, sources) if finding.kind in PROPOSERS else ()
    unique: dict[object, Candidate] = {}
    for candidate in found:
        unique.setdefault(candidate.changes, candidate)
    return [*unique.values()]
