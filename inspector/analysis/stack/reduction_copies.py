"""A stack that is filled by the private copy of an array in a reduction."""

import math
import re
from collections.abc import Sequence

from inspector.model.build import Build
from inspector.model.cause import Cause, CauseKind
from inspector.model.directive import Directive
from inspector.model.finding import Finding, FindingKind, with_cause
from inspector.model.outlined import is_generated
from inspector.statements.clauses import items
from inspector.statements.code import Code
from inspector.statements.declarations import declaration_of, declared_by
from inspector.statements.sources import Sources, shares_work
from inspector.statements.uses import subscripts, variable_of
from inspector.wording import listed

_FEW_ELEMENTS = 1024


def with_reduction_copies(findings: Sequence[Finding], build: Build) -> list[Finding]:
    sources = Sources(build.directives, lambda path: build.sources.get(path, ""))
    causes = (_cause(each, sources) if each.kind is FindingKind.STACK_OVERFLOW else None for each in findings)
    return [with_cause(each, cause) if cause else each for each, cause in zip(findings, causes, strict=True)]


def _cause(overflow: Finding, sources: Sources) -> Cause | None:
    """Only if the frame that passes the limit is the one that holds the copy."""
    frames = overflow.evidence[0].stack[:1] if overflow.evidence and not overflow.cause else ()
    for frame in frames:
        code = sources.code(frame.file)
        if is_generated(frame.function) and (around := sources.nest(frames)):
            regions = [each for each in around if not shares_work(each)]
            directives = sources.within(*(regions or around)[0].lines)
        else:  # a construct in a function that a region calls
            function = code.function_at(frame.line)
            lines = (code.line_at(function.start), code.line_at(function.stop)) if function else (0, 0)
            inside = sources.within(code.path, *lines)
            directives = [each for each in inside if all(map(shares_work, sources.nest([each.location])))]
        for directive in directives:
            if names := _large_arrays(code, directive, ("reduction",)):
                text = (
                    f"The reduction at {directive.location} puts a private copy of {_quoted(names)} on each "
                    "thread's stack"
                )
                others = _other_arrays(code, directives)
                text += f", beside {_quoted(others)}." if others else "."
                return Cause(CauseKind.REDUCTION_COPIES, text, names[0], place=directive.location)
    return None


def _other_arrays(code: Code, directives: Sequence[Directive]) -> list[str]:
    private = ("private", "firstprivate", "lastprivate")
    names = [name for each in directives for name in _large_arrays(code, each, private)]
    for statement in code.body(directives[0]):
        declared = declared_by(statement, code.is_fortran)
        names += (name for name, each in declared.items() if _may_be_large(each.extents))
    return [*dict.fromkeys(names)]


def _large_arrays(code: Code, directive: Directive, clauses: Sequence[str]) -> list[str]:
    found = []
    for item in (item for each in directive.clauses if each.name in clauses for item in items(each)):
        declaration = declaration_of(code, name := variable_of(item), directive.lines.first)
        extents = [each.rpartition(":")[2] for each in subscripts(item)]
        # A Fortran array may come from a module in another file.
        is_subscripted = re.search(rf"\b{name} ?\(", " ".join(each.text for each in code.body(directive)))
        if _may_be_large(extents or (declaration.extents if declaration else [""] * bool(is_subscripted))):
            found.append(name)
    return found


def _may_be_large(extents: Sequence[str]) -> bool:
    sizes = [int(each) if each.strip().isdecimal() else math.inf for each in extents]
    return math.prod(sizes) > _FEW_ELEMENTS


def _quoted(names: Sequence[str]) -> str:
    return listed([f"`{name}`" for name in names])
