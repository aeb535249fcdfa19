"""Candidates that let one thread at a time, or only one thread, run some statements."""

from collections.abc import Iterable, Iterator
from itertools import takewhile

from inspector.fixes.changes import AddClause, Candidate, Govern
from inspector.fixes.fault import Fault
from inspector.model.cause import CauseKind
from inspector.model.location import Location
from inspector.statements.code import Code
from inspector.statements.statement import Form, Statement
from inspector.statements.uses import Role, Use, assignment
from inspector.wording import listed


def atomic(fault: Fault) -> Iterator[Candidate]:
    uses = _unguarded(fault)
    if fault.cause.operator and uses and all(use.role is not Role.READ and not use.guard for _, use in uses):
        changes = atomics(uses)
        yield Candidate(f"Add `atomic` at {_lines(fault, changes)}", changes)


def atomics(uses: Iterable[tuple[Code, Use]]) -> tuple[Govern, ...]:
    kinds = {Role.READ: "atomic read", Role.SET: "atomic write"}
    # Of a statement's uses the last is its write.
    by_statement = {use.statement: (code, kinds.get(use.role, "atomic")) for code, use in uses}
    return tuple(Govern(code.path, each.start, each.end, text) for each, (code, text) in by_statement.items())


def critical(fault: Fault, name: str = "") -> Iterator[Candidate]:
    """Only around updates, whose order does not matter, and never around all that a loop does."""
    uses = _unguarded(fault)
    guards = {use.guard for _, use in uses}
    uses = [(code, use) for code, use in uses if use.statement not in guards]
    if fault.cause.kind is CauseKind.REPEATED_WRITE and (len(uses) != 1 or assignment(uses[0][1].statement)):
        return  # but for one call, such as `push_back`
    parts = {use.guard or use.statement: code for code, use in uses}
    if parts and not any(_is_whole_loop(fault, code, part) for part, code in parts.items()):
        text = f"critical ({name})" if name else "critical"
        changes = tuple(Govern(code.path, part.start, part.stop, text) for part, code in parts.items())
        yield Candidate(f"Add `{text}` at {_lines(fault, changes)}", changes, may_serialise=True)


def same_guard(fault: Fault) -> Iterator[Candidate]:
    """What guards one access should guard the other."""
    guards = [each for nest in fault.nests for each in nest[:1] if each.name in ("atomic", "critical")]
    names = [clause.arguments for each in guards for clause in each.clauses if not clause.name]
    uses = _unguarded(fault)
    if len(guards) == 1 and guards[0].name == "critical":
        yield from critical(fault, *names)
    elif len(guards) == 1 and uses and all(use.statement.form is Form.SIMPLE for _, use in uses):
        changes = atomics(uses)
        yield Candidate(f"Add `atomic` at {_lines(fault, changes)}", changes)
    elif len(guards) == 2 and {each.name for each in guards} == {"critical"} and len(names) == 1:
        for unnamed in (each for each in guards if not each.clauses):
            if not fault.sources.code(unnamed.location.file).is_fortran:  # its end would need the name too
                change = AddClause(unnamed, "", names[0])
                yield Candidate(f"Name the critical section at {unnamed.location} `{names[0]}`", (change,))


def single(fault: Fault) -> Iterator[Candidate]:
    """For what every thread of a region does, and one should."""
    for code, statements in _outside_worksharing(fault):
        for part in [each for each in statements if each.form is not Form.LOOP][:2]:
            change = Govern(code.path, part.start, part.stop, "single")
            yield Candidate(f"Add `single` at {_lines(fault, [change])}", (change,), may_serialise=True)


def shared_loop(fault: Fault) -> Iterator[Candidate]:
    """For a loop that every thread of a region runs in full."""
    for code, statements in _outside_worksharing(fault):
        for loop in [each for each in reversed(statements) if each.form is Form.LOOP and assignment(each)][
            :2
        ]:
            change = Govern(code.path, loop.start, loop.stop, "do" if code.is_fortran else "for")
            yield Candidate(f"Add `{change.text}` at {_lines(fault, [change])}", (change,))


def _outside_worksharing(fault: Fault) -> Iterator[tuple[Code, list[Statement]]]:
    """The first write's statement, and those of the region around it."""
    writes = [(code, use) for code, use in fault.uses() if use.role is not Role.READ]
    for region in (each for each in fault.constructs[:1] if each.name == "parallel"):
        for code, use in writes[:1]:
            body = code.body(region) if code.path == region.location.file else []
            around = takewhile(lambda each: each.form is not Form.SCOPE, use.statement.ancestors())
            inside = [each for each in around if each in body or use.statement not in body]
            yield code, [use.statement, *(each for each in inside if not _is_body(each, body))]


def _is_body(statement: Statement, region: list[Statement]) -> bool:
    """The braces of the region itself, or of a branch or a loop."""
    is_governed = statement.parent and statement.parent.form in (Form.LOOP, Form.IF, Form.ELSE)
    return statement.form is Form.BLOCK and bool(is_governed or statement in region[:1])


def _unguarded(fault: Fault) -> list[tuple[Code, Use]]:
    def is_guarded(code: Code, use: Use) -> bool:
        nest = fault.sources.nest([Location(code.path, code.line_at(use.statement.start))])
        return any(each.name in ("atomic", "critical") for each in nest)

    return [each for each in fault.uses() if not is_guarded(*each)]


def _is_whole_loop(fault: Fault, code: Code, part: Statement) -> bool:
    for loop in (each for each in fault.constructs[:1] if each.noun in ("loop", "task")):
        body = fault.sources.code(loop.location.file).body(loop)
        if loop.location.file == code.path and part in body:
            return all(part.holds(each) for each in body if each.form is Form.SIMPLE)
    return False


def _lines(fault: Fault, changes: Iterable[Govern]) -> str:
    places = (Location(each.file, fault.sources.code(each.file).line_at(each.start)) for each in changes)
    return listed([*dict.fromkeys(map(str, places))])
