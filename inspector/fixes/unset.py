"""Clauses that give a private variable, or its original, the value that it lacked."""

from collections.abc import Iterator

from inspector.fixes.changes import Candidate, with_clause
from inspector.model.finding import Finding
from inspector.statements.sources import Sources


def unset_candidates(finding: Finding, sources: Sources) -> Iterator[Candidate]:
    """The fault spoils a run with one thread too."""
    return (each._replace(changes_result=True) for each in _clauses(finding, sources))


def _clauses(finding: Finding, sources: Sources) -> Iterator[Candidate]:
    if not finding.memory:
        return
    name, blamed, read = finding.memory.name, finding.memory.allocated_at, finding.locations[0]
    if not blamed:
        earlier = [each for each in sources.within(read.file, 1, read.line) if each.precedes(read)]
        tasks = [with_clause(each, "shared", name) for each in reversed(earlier) if each.name == "task"]
        yield from tasks or (with_clause(each, "lastprivate", name) for each in reversed(earlier))
        return
    for directive in sources.within(blamed.file, blamed.line, blamed.line):
        if directive.name == "declare reduction":
            yield with_clause(directive, "initializer", "omp_priv = omp_orig")
        elif directive in sources.nest(finding.evidence[0].stack):
            yield with_clause(directive, "firstprivate", name)
        else:
            yield with_clause(directive, "shared" if directive.name == "task" else "lastprivate", name)
