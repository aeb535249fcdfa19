"""Candidates that give each thread or task a variable of its own."""

import re
from collections.abc import Iterator

from inspector.fixes import exclusion
from inspector.fixes.changes import AddLine, Candidate, Change, DropClause, with_clause
from inspector.fixes.fault import Fault
from inspector.model.cause import CauseKind
from inspector.model.directive import Directive
from inspector.model.finding import Finding
from inspector.statements.clauses import PRIVATISING, clause_naming, modifier
from inspector.statements.declarations import declaration_of
from inspector.statements.sources import Sources, holds, makes_threads, shares_work
from inspector.statements.uses import Role, Use, assignment, uses_of

_IN_FORTRAN = {"&": "iand", "|": "ior", "^": "ieor"}


def private(fault: Fault) -> Iterator[Candidate]:
    for directive in _homes(fault):
        is_loop, is_live = directive.noun in ("loop", "sections"), _is_read_after(fault, directive)
        if fault.cause.operator == "conditional" and is_live:
            yield with_clause(directive, "lastprivate", fault.root, "conditional")
            continue
        last = with_clause(directive, "lastprivate", fault.root)
        own = [with_clause(directive, "private", fault.root)]
        # Only a part of an array or a structure may be set anew.
        if any(use.reference != fault.root for use in _uses_in(fault, directive)) and _is_set_before(
            fault, directive
        ):
            own.insert(0, with_clause(directive, "firstprivate", fault.root))
        elif not all(use.reference == fault.root for use in _uses_in(fault, directive)):
            own.append(with_clause(directive, "firstprivate", fault.root))
        yield from ([last, *own] if is_live else [*own, last]) if is_loop else own


def scratch(fault: Fault) -> Iterator[Candidate]:
    """It is not known to be a temporary, so it must not begin with an update, nor be wanted afterwards."""
    homes = _homes(fault)
    if (
        homes
        and not _is_read_after(fault, homes[0])
        and _uses_in(fault, homes[0])[0].role in (Role.SET, Role.READ)
    ):
        yield from (with_clause(each, "private", fault.root) for each in homes)


def firstprivate(fault: Fault) -> Iterator[Candidate]:
    for task in (each for nest in fault.nests for each in nest if each.location == fault.cause.place):
        yield with_clause(task, "firstprivate", fault.root)


def threadprivate(fault: Fault) -> Iterator[Candidate]:
    origin, name = fault.origin, fault.root
    if not origin or (fault.cause.operator and fault.cause.kind is CauseKind.STATIC_LOCAL):
        return
    code = fault.sources.code(origin.file)
    is_local = code.function_at(origin.line) and fault.cause.kind is not CauseKind.STATIC_LOCAL
    if not is_local and (declaration := next(iter(code.on_line(origin.line)[-1:]), None)):
        line = code.line_at(declaration.end - 1) + 1
        change = AddLine(code.path, line, f"threadprivate({name})", origin.line)
        yield Candidate(f"Declare `{name}` threadprivate at {origin}", (change,))


def reduction(fault: Fault) -> Iterator[Candidate]:
    inner = (clause_naming(each, fault.root, ("reduction",)) for each in fault.constructs)
    existing = next(filter(None, inner), None)
    operator = fault.cause.operator or (existing and modifier(existing))
    for directive in _homes(fault) if operator and fault.cause.variable == fault.root else ():
        item = _reduced_item(fault, directive)
        code = fault.sources.code(directive.location.file)
        if item and directive.name not in ("task", "single", "distribute"):
            spelt = _IN_FORTRAN.get(operator or "", operator) if code.is_fortran else operator
            yield with_clause(directive, "reduction", item, spelt or "")


def linear(fault: Fault) -> Iterator[Candidate]:
    """A counter that goes up by one in every iteration carries nothing that the iteration's number lacks."""
    for loop in (each for each in _homes(fault)[:1] if each.noun == "loop"):
        writes = [use for use in _uses_in(fault, loop) if use.role is not Role.READ]
        if len(writes) == 1 and writes[0].reference == fault.root and fault.cause.distance == 1:
            text = writes[0].statement.text.replace(" ", "")
            name = fault.root
            if re.search(rf"\b{name}(?:\+\+|(?:\+=|={name}\+)1$)|\+\+{name}\b", text):
                yield with_clause(loop, "linear", name)


def without_reduction_copies(finding: Finding, sources: Sources) -> Iterator[Candidate]:
    """For a stack that they fill."""
    cause = finding.cause
    if not (cause and cause.kind is CauseKind.REDUCTION_COPIES):
        return
    for directive in (each for each in sources.directives if each.location == cause.place):
        code = sources.code(directive.location.file)
        uses = uses_of(cause.variable, code.body(directive))
        if uses and all(use.role is Role.UPDATE for use in uses):
            changes: tuple[Change, ...] = (
                DropClause(directive, "reduction", cause.variable),
                *exclusion.atomics((code, use) for use in uses),
            )
            yield Candidate(
                f"Replace the reduction of `{cause.variable}` at {cause.place} by `atomic`", changes
            )


def _homes(fault: Fault) -> list[Directive]:
    """The directives that could take a clause for the variable, the best first."""
    found = []
    for directive in fault.constructs if fault.root else ():
        is_inside = (
            fault.origin and holds(directive, fault.origin) and fault.origin.line > directive.lines.first
        )
        is_listed = clause_naming(directive, fault.root, PRIVATISING)
        if directive.noun and not (is_inside or is_listed) and _uses_in(fault, directive):
            found.append(directive)
    if fault.cause.kind is not CauseKind.REDUCTION and found[1:] and shares_work(found[0]):
        loop, region = found[:2]
        # A region's temporaries are listed once, where the others are.
        is_wider = len(_uses_in(fault, region)) > len(_uses_in(fault, loop))
        has_the_others = region.clause("private") and not loop.clause("private")
        if makes_threads(region) and (is_wider or has_the_others) and not _is_read_after(fault, region):
            found[:2] = region, loop
    return found


def _uses_in(fault: Fault, directive: Directive) -> list[Use]:
    return uses_of(fault.root, fault.sources.code(directive.location.file).body(directive))


def _is_read_after(fault: Fault, directive: Directive) -> bool:
    code = fault.sources.code(directive.location.file)
    function = code.function_at(directive.lines.first)
    after = code.between(code.offset(directive.lines.last + 1), function.stop if function else len(code.text))
    later = uses_of(fault.root, after)
    return bool(later) and later[0].role is not Role.SET


def _is_set_before(fault: Fault, directive: Directive) -> bool:
    code = fault.sources.code(directive.location.file)
    function = code.function_at(directive.lines.first)
    before = code.between(function.end if function else 0, code.offset(directive.lines.first))
    declaration = declaration_of(code, fault.root, directive.lines.first)
    is_initialised = bool(declaration and declaration.is_initialised)
    return is_initialised or any(use.role is not Role.READ for use in uses_of(fault.root, before))


def _reduced_item(fault: Fault, directive: Directive) -> str:
    """Empty if the array's extent is not known."""
    code, name = fault.sources.code(directive.location.file), fault.root
    uses = _uses_in(fault, directive)
    references = {use.reference for use in uses}
    declaration = declaration_of(code, name, directive.lines.first)
    if references == {name} or code.is_fortran or (declaration and declaration.extents):
        return name
    if len(references) > 1:
        return ""
    if uses[0].reference == f"*{name}":
        return f"{name}[:1]"
    counters = {each[0] for each in map(assignment, code.body(directive)) if each}
    if re.fullmatch(rf"{name}\[\w+\]", uses[0].reference) and uses[0].subscripts not in counters:
        return f"{name}[{uses[0].subscripts}:1]"
    return ""
