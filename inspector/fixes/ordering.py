"""Candidates that put one access before the other: barriers, dependences and waits."""

from collections.abc import Iterator

from inspector.fixes.changes import AddClause, AddLine, Candidate, DropClause
from inspector.fixes.fault import Fault
from inspector.model.directive import Directive, Lines
from inspector.model.location import Location
from inspector.statements.clauses import clause_naming, items, modifier
from inspector.statements.code import Code
from inspector.statements.sources import Sources, makes_task, shares_work
from inspector.statements.statement import Form
from inspector.statements.uses import Role, assignment, names_in, uses_of, variable_of


def without_nowait(fault: Fault) -> Iterator[Candidate]:
    sources = fault.sources
    found = [each for each in sources.directives if each.location == fault.cause.place]
    found += (each for nest in fault.nests for each in nest)
    if places := _parted(fault):
        found += reversed(sources.within(places[0].file, places[0].line, places[1].line))
    for each in found:
        if shares_work(each) and sources.has_nowait(each):
            yield Candidate(
                f"Remove `nowait` from the construct at {each.location}", (DropClause(each, "nowait"),)
            )


def barrier(fault: Fault) -> Iterator[Candidate]:
    places = _parted(fault)
    if not places or (fault.constructs and fault.constructs[0].name != "parallel"):
        return
    first, second = (_apart(fault.sources, *pair) for pair in (places, places[::-1]))
    forwards = [_above(second, "barrier"), _below(first, "barrier")]
    backwards = [_below(second, "barrier"), _above(first, "barrier")]
    is_parted = any(
        map(fault.sources.ends_in_barrier, fault.sources.within(first.file, first.first, second.first - 1))
    )
    yield from [*backwards, *forwards] if is_parted else [*forwards, *backwards]


def depend(fault: Fault) -> Iterator[Candidate]:
    tasks = [*dict.fromkeys(next(filter(makes_task, nest), None) for nest in fault.nests)]
    for as_whole in (False, True)[: len(tasks)]:  # one item for all of a loop's tasks would make it serial
        wanted = [each for task in tasks if task for each in _dependences(fault, task, tasks, as_whole)]
        if wanted and (len(tasks) > 1 or all(each.item != fault.cause.variable for each in wanted)):
            parts = (f"`{each}` at {each.directive.location}" for each in wanted)
            yield Candidate(f"Add {', and '.join(parts)}", tuple(wanted), may_serialise=True)


def taskwait(fault: Fault) -> Iterator[Candidate]:
    """A wait that comes later leaves more tasks to run together."""
    sources = fault.sources
    tasks = [
        *dict.fromkeys(
            each for nest in fault.nests for each in nest if makes_task(each) or each.clause("nogroup")
        )
    ]
    before_use = []
    if tasks and (places := _parted(fault)):
        first, second = (_apart(sources, *pair) for pair in (places, places[::-1]))
        if not any(each.name == "taskwait" for each in sources.within(first.file, first.last, second.first)):
            before_use.append(_above(second, "taskwait"))
    unawaited = [each for each in tasks if not _is_awaited(sources, each)]
    yield from before_use
    for task in (*unawaited, *tasks):
        yield from (_below(lines, "taskwait") for lines in _runs_of_tasks(sources, task))


def _parted(fault: Fault) -> tuple[Location, Location] | None:
    """In the order of the text."""
    places = (
        fault.sources.parting(fault.stacks[0], fault.stacks[1], fault.origin)
        if len(fault.stacks) == 2
        else None
    )
    return places if places is None or places[0].line < places[1].line else (places[1], places[0])


def _above(lines: Lines, text: str) -> Candidate:
    change = AddLine(lines.file, lines.first, text)
    return Candidate(
        f"Add `{text}` before {Location(lines.file, lines.first)}", (change,), text == "taskwait"
    )


def _below(lines: Lines, text: str) -> Candidate:
    change = AddLine(lines.file, lines.last + 1, text, lines.first)
    return Candidate(f"Add `{text}` after {Location(lines.file, lines.last)}", (change,), text == "taskwait")


def _enclosures(sources: Sources, place: Location) -> list[Lines]:
    """The statements and constructs around a line that a directive could stand beside, the smallest first."""
    code, line = sources.code(place.file), place.line
    constructs = [each.lines for each in sources.nest([place])]
    found = {*constructs} or {Lines(code.path, line, line)}
    inner = code.on_line(line) or code.between(code.offset(line), len(code.text))[:1]
    for each in (*inner[:1], *(inner[0].ancestors() if inner else ())):
        if each.form is Form.SCOPE:
            break
        first, last = code.line_at(each.start), code.line_at(_end_of_chain(code, each.stop) - 1)
        is_free = code.is_fortran or not each.parent or each.parent.form in (Form.BLOCK, Form.SCOPE)
        is_governed = not code.is_fortran and any(
            lines.last == last and code.between(code.offset(lines.first), each.end)[:1] == [each]
            for lines in constructs
        )
        if first <= line <= last and is_free and not is_governed and each.form is not Form.ELSE:
            found.add(Lines(code.path, first, last))
        elif each.form is Form.ELSE:
            heads = [s for s in code.between(0, each.start) if s.form is Form.IF and s.parent is each.parent]
            found |= {Lines(code.path, code.line_at(head.start), last) for head in heads[-1:]}
    return sorted(found, key=lambda lines: lines.last - lines.first)


def _end_of_chain(code: Code, stop: int) -> int:
    """Past the `else` branches that follow."""
    for each in code.between(stop, len(code.text))[:1]:
        if each.form is Form.ELSE and not code.masked[stop : each.start].strip():
            return _end_of_chain(code, each.stop)
    return stop


def _apart(sources: Sources, place: Location, other: Location) -> Lines:
    """The largest enclosure of one place that leaves the other out."""
    found = [each for each in _enclosures(sources, place) if not each.first <= other.line <= each.last]
    return found[-1] if found else Lines(place.file, place.line, place.line)


def _is_awaited(sources: Sources, task: Directive) -> bool:
    end = task.function_lines.last if task.function_lines else task.lines.last
    return any(each.name == "taskwait" for each in sources.within(task.location.file, task.lines.last, end))


def _runs_of_tasks(sources: Sources, task: Directive) -> list[Lines]:
    """The loops and branches that make the task, the largest first, each with the tasks that follow it."""
    code, runs = sources.code(task.location.file), []
    constructs = {each.lines for each in sources.nest([task.location]) if each != task}
    for lines in _enclosures(sources, task.location):
        if lines in constructs:
            break
        if lines.first <= task.lines.first and lines.last >= task.lines.last:
            runs.append(_with_next_tasks(sources, lines))
    # A wait for the only task of each iteration makes the loop serial.
    body = code.body(task)
    loops = [each for each in body[0].ancestors() if each.form is Form.LOOP] if body else []
    if loops:
        first, last = code.line_at(loops[0].start), code.line_at(loops[0].stop - 1)
        if sum(map(makes_task, sources.within(code.path, first, last))) == 1:
            runs = [each for each in runs if each.first <= first]
    return runs[::-1]


def _with_next_tasks(sources: Sources, lines: Lines) -> Lines:
    code = sources.code(lines.file)
    later = sources.within(lines.file, lines.last + 1, code.line_at(len(code.text)))
    for each in later:
        if each.lines.first <= lines.last:
            continue
        gap = code.masked[code.offset(lines.last + 1) : code.offset(each.lines.first)]
        if gap.strip() or not makes_task(each):
            break
        lines = lines._replace(last=each.lines.last)
    return lines


def _dependences(
    fault: Fault, task: Directive, tasks: list[Directive | None], as_whole: bool
) -> list[AddClause]:
    """The clauses that the task lacks for its uses of the variable."""
    variable, body = fault.cause.variable, fault.sources.code(task.location.file).body(task)
    own = {variable_of(each[0]).rpartition(" ")[2] for each in map(assignment, body) if each}
    stated = (clause_naming(each, variable, ("depend",)) for each in tasks if each)
    models = [item for clause in stated if clause for item in items(clause) if variable_of(item) == variable]
    is_written: dict[str, set[bool]] = {}
    for use in uses_of(variable, body):
        is_plain = (
            not as_whole and own.isdisjoint(names_in(use.subscripts)) and (use.subscripts or not models)
        )
        item = use.reference if is_plain else models[0] if models else variable
        writes = use.role is not Role.READ or (not use.subscripts and _is_written_in(fault, task))
        is_written.setdefault(item, set()).update({writes, use.role is Role.SET})
    wanted = []
    for item, kinds in is_written.items():
        kind = "inout" if len(kinds) > 1 else "out" if True in kinds else "in"
        given = [
            modifier(each)
            for each in task.clauses
            if each.name == "depend" and item.replace(" ", "") in (i.replace(" ", "") for i in items(each))
        ]
        if not given or (kind != "in" and set(given) == {"in"}):
            wanted.append(AddClause(task, "depend", item, kind))
    return wanted


def _is_written_in(fault: Fault, task: Directive) -> bool:
    """As when the task hands the variable to a function."""
    pairs = zip(fault.finding.evidence, fault.nests, strict=False)
    return any(task in nest[:1] and item.text.startswith("Write") for item, nest in pairs)
