"""Races between two constructs, or with a task: a barrier, a dependence or a wait is missing."""

from inspector.model.cause import Cause, CauseKind
from inspector.model.directive import Directive
from inspector.model.location import Location
from inspector.races.diagnosis.conflict import Conflict
from inspector.races.race import Access
from inspector.statements.sources import holds, makes_task, makes_threads, shares_work
from inspector.statements.statement import Form


def barrier_cause(conflict: Conflict) -> Cause | None:
    race, sources = conflict.first, conflict.sources
    if any(_task_of(conflict, access) for access in race.accesses):
        return None
    if conflict.within and (construct := conflict.construct_of(conflict.within[0])):
        if construct.name == "single" and sources.has_nowait(construct):
            text = f"The `nowait` at {construct.location} lets two executions of that construct overlap."
            return Cause(CauseKind.NOWAIT, text, conflict.variable, place=construct.location)
        if construct.name != "parallel" or conflict.has_rival_writes:
            return None
    teams = [next(filter(makes_threads, conflict.nest(access)), None) for access in race.accesses]
    places = conflict.parting
    if not (places and teams[0] and teams[0] == teams[1] and "parallel" in teams[0].name):
        return None
    (first, one), (second, other) = sorted(zip(places, race.accesses, strict=True), key=lambda p: p[0].line)
    between = [
        each for each in sources.within(first.file, first.line, second.line) if not holds(each, second)
    ]
    work = next(filter(shares_work, conflict.nest(one)), None)
    if any(map(sources.ends_in_barrier, [*between, *filter(None, [work])])):  # a loop leads back to the first
        one, other, between = other, one, []
        work = next(filter(shares_work, conflict.nest(one)), None)
    gap = f"the {one.verb} at {one.place} and the {other.verb} at {other.place}"
    for each in (work, *reversed(between)):
        if each and shares_work(each) and sources.has_nowait(each):
            text = (
                f"The {each.noun or 'construct'} at {each.location} has a `nowait` too many: it removes "
                f"the barrier between {gap}."
            )
            return Cause(CauseKind.NOWAIT, text, conflict.variable, place=each.location)
    text = f"A barrier is missing between {gap}"
    if any(each.name in ("master", "masked") for each in conflict.nest(one)):
        text += ", since `master` and `masked` end without one"
    elif not work and not any(map(shares_work, conflict.nest(other))):
        text = "They need a barrier between them, a common lock or critical section, or atomic accesses"
    return Cause(CauseKind.MISSING_BARRIER, f"{text}.", conflict.variable)


def task_cause(conflict: Conflict) -> Cause | None:
    race, sources, variable = conflict.first, conflict.sources, conflict.variable
    innermost = [_task_of(conflict, access) for access in race.accesses]
    if not any(innermost):
        return None
    places = conflict.parting
    if places and any(holds(each, places[0]) and holds(each, places[1]) for each in innermost if each):
        places = None if innermost[0] == innermost[1] else places
    on = f" on `{variable}`" if variable else ""
    if not places:
        text = (
            f"Two tasks from {_first(innermost).location} lack a dependence: a `depend` clause{on} or a "
            "`taskwait` is missing."
        )
        return Cause(CauseKind.MISSING_DEPEND, text, variable)
    tasks = [_task_at(conflict, place, other) for place, other in (places, places[::-1])]
    first, last = sorted(place.line for place in places)
    is_awaited = any(each.name == "taskwait" for each in sources.within(places[0].file, first, last))
    if tasks[0] and tasks[1] and not is_awaited:
        pair = " and ".join(str(each.location) for each in sorted(filter(None, tasks), key=lambda d: d.lines))
        if tasks == innermost:
            text = (
                f"The tasks at {pair} lack a dependence: `depend` clauses{on}, or a `taskwait` between them."
            )
            return Cause(CauseKind.MISSING_DEPEND, text, variable)
        text = (
            f"The tasks at {pair}, with those that they make, need a `taskwait` or a `taskgroup` "
            "between them."
        )
        return Cause(CauseKind.MISSING_TASKWAIT, text, variable)
    for task, (access, other) in zip(tasks, (race.accesses, race.accesses[::-1]), strict=True):
        if task and not access.writes and _moves_on(conflict, task, other):
            text = (
                f"The task at {task.location} reads `{variable}` when its creator may have moved on: "
                f"it needs `firstprivate({variable})`."
            )
            return Cause(CauseKind.LATE_READ, text, variable, place=task.location)
    if all(innermost):  # a recursion's stack does not tell which of the two came first
        lone = [each for each in tasks if each] if tasks.count(None) == 1 and not is_awaited else []
        if not (lone and places[tasks.index(None)] in (race.earlier.place, race.later.place)):
            text = (
                "A task is not awaited: a `taskwait` is missing, which waits only for its own task's "
                "children."
            )
            return Cause(CauseKind.MISSING_TASKWAIT, text, variable)
        innermost = tasks
    task, other = _first(innermost), race.accesses[innermost.index(None)]
    text = f"The task at {task.location} may still be running at {other.place}: a `taskwait` is missing."
    return Cause(CauseKind.MISSING_TASKWAIT, text, variable, place=task.location)


def _first(tasks: list[Directive | None]) -> Directive:
    return next(filter(None, tasks))


def _task_of(conflict: Conflict, access: Access) -> Directive | None:
    tasks = (each for each in conflict.nest(access) if makes_task(each) or each.clause("nogroup"))
    return next((each for each in tasks if access.task or each.name != "task"), None)


def _task_at(conflict: Conflict, place: Location, other: Location) -> Directive | None:
    around = reversed(conflict.sources.nest([place]))
    return next((each for each in around if makes_task(each) and not holds(each, other)), None)


def _moves_on(conflict: Conflict, task: Directive, write: Access) -> bool:
    """The write changes a scalar in a loop that makes the task."""
    code = conflict.sources.code(task.location.file)
    body = code.body(task)
    if not body or write.place.file != code.path or not conflict.variable.isidentifier():
        return False
    loops = [each for each in body[0].ancestors() if each.form is Form.LOOP]
    return any(
        use.reference == conflict.variable and any(loop.holds(use.statement) for loop in loops)
        for use in conflict.uses_at(write)
    )
