"""Random loops and task graphs, each with the races that comparing all pairs of its accesses gives."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations
from random import Random
from typing import NamedTuple

TEAM_SIZE = 4  # where the program does not fix it
ARRAYS = 3  # that a case uses freely
PAIRS = 3  # more arrays, each for two iterations alone
LENGTH = 2000
SCHEDULES = ("", "", "static", "static,1", "static,3", "dynamic", "dynamic,4", "guided")


class Subscript(NamedTuple):
    """`scale * (i / divisor % modulus) + offset + j`, or the thread's number."""

    scale: int = 0
    offset: int = 0
    divisor: int = 1
    modulus: int = 0
    is_indirect: bool = False  # it goes through a table that the compiler cannot see into
    is_thread: bool = False

    def at(self, i: int) -> int:
        i //= self.divisor
        return self.scale * (i % self.modulus if self.modulus else i) + self.offset


@dataclass(eq=False)
class Access:
    array: int
    writes: bool
    subscript: Subscript
    width: int = 1  # of an inner loop over `j`
    only_at: int | None = None  # the one value of `i` that makes it
    is_atomic: bool = False
    line: int = 0  # once it is written out


@dataclass(eq=False)
class Loop:
    values: range
    body: list[Access]
    is_shared_out: bool
    schedule: str
    safelen: int | None  # 0 for any; None if it is no simd loop
    nowait: bool

    @property
    def chunk(self) -> int:
        return int(self.schedule.partition(",")[2] or 0)

    @property
    def is_static(self) -> bool:
        return not self.schedule.startswith(("dynamic", "guided"))


@dataclass(eq=False)
class Task:
    body: list["Statement"]
    depends: list[tuple[str, int]]
    is_undeferred: bool


@dataclass(eq=False)
class Taskgroup:
    body: list["Statement"]


Statement = Access | Task | Taskgroup | str  # the last is "taskwait"


@dataclass
class Case:
    """The loops of one parallel region, one simd loop outside any, or the tasks of a `single`."""

    loops: list[Loop] = field(default_factory=list)
    statements: list[Statement] = field(default_factory=list)
    team_size: int | None = None


class Race(NamedTuple):
    array: int
    accesses: frozenset[Access]
    is_certain: bool  # else OpenMP allows it, but not on the threads that this execution has


def random_case(random: Random) -> Case:
    if (kind := random.random()) < 0.3:
        return Case(statements=_statements(random, 0))
    homes = [_subscript(random) for _ in range(ARRAYS)]
    values = _values(random)
    if kind < 0.45:
        return Case(_with_pairs(random, [_loop(random, values, homes, is_shared_out=False)]))
    count = random.choice((1, 1, 2, 3))
    loops = [_loop(random, random.choice((values, values, _values(random))), homes) for _ in range(count)]
    return Case(_with_pairs(random, loops), team_size=random.choice((None, None, None, 2, 3)))


def _with_pairs(random: Random, loops: list[Loop]) -> list[Loop]:
    """One thread or vector is likely to run both, and no other race on the array stands in for theirs."""
    for array in range(ARRAYS, ARRAYS + PAIRS):
        loop = random.choice(loops)
        number = random.randrange(len(loop.values))
        edges = (loop.safelen - 1, loop.safelen) if loop.safelen else (0, 1, 1, 2, 4, 8)
        other = loop.values[min(number + random.choice(edges), len(loop.values) - 1)]
        loop.body += [Access(array, i == other, Subscript(), only_at=i) for i in (loop.values[number], other)]
    return loops


def _values(random: Random) -> range:
    start, step = random.randrange(8), random.choice((1, 1, 1, 2, 3))
    values = range(start, start + step * random.choice((2, 5, 12, 24, 60)), step)
    return values[::-1] if random.random() < 0.2 else values


def _subscript(random: Random) -> Subscript:
    scale = random.choice((1, 1, 2, 4, -1, -3))
    return Subscript(scale, 600 + random.randrange(3), is_indirect=random.random() < 0.15)


def _loop(random: Random, values: range, homes: list[Subscript], is_shared_out: bool = True) -> Loop:
    """Most accesses to an array share a subscript, so that about half the arrays have no race."""
    is_simd = not is_shared_out or random.random() < 0.2
    body = []
    for array in random.choices(range(ARRAYS), k=random.randint(1, 3)):
        home = homes[array]
        near = home._replace(offset=home.offset + random.choice((-8, -4, -2, -1, 1, 3, 12)))
        rare = (
            home._replace(divisor=random.choice((2, 3, 4))),
            home._replace(modulus=random.choice((4, 8, 23))),
            home._replace(scale=0),
            home if is_simd else Subscript(is_thread=True),
        )
        subscript = random.choices((home, near, random.choice(rare)), (5, 2, 2))[0]
        access = Access(array, random.random() < 0.6, subscript)
        if (kind := random.random()) < 0.15 and not subscript.is_thread:
            access.width = random.choice((2, 4))
        elif kind < 0.3:
            access.only_at = random.choice(values)
        elif kind < 0.4 and not is_simd:
            access.is_atomic = access.writes = True
        body.append(access)
    safelen = random.choice((0, 0, 2, 4, 8)) if is_simd else None
    return Loop(values, body, is_shared_out, random.choice(SCHEDULES), safelen, random.random() < 0.5)


def _statements(random: Random, depth: int) -> list[Statement]:
    statements: list[Statement] = []
    for _ in range(random.randint(1, 2) if depth else random.randint(4, 8)):
        kind = random.random() * (1, 0.55, 0.3)[min(depth, 2)]
        if kind < 0.3:
            subscript = Subscript(offset=random.randrange(2))
            statements.append(Access(random.randrange(ARRAYS), random.random() < 0.7, subscript))
        elif kind < 0.35 or kind > 0.9:
            statements.append("taskwait")
        elif kind < 0.4:
            statements.append(Taskgroup(_statements(random, depth + 1)))
        else:
            tokens = random.sample(range(2), random.randrange(3))
            depends = [(random.choice(("in", "out", "inout")), token) for token in tokens]
            statements.append(Task(_statements(random, depth + 1), depends, random.random() < 0.1))
    return statements


def races_of(case: Case) -> set[Race]:
    return set(_loop_races(case) if case.loops else _TaskGraph(case.statements).races())


def _conflict(first: Access, second: Access) -> bool:
    return (first.writes or second.writes) and not (first.is_atomic and second.is_atomic)


def _loop_races(case: Case) -> Iterator[Race]:
    touches, barriers = defaultdict(list), 0
    for loop in case.loops:
        for number, i in enumerate(loop.values):
            for access in loop.body:
                if access.only_at in (None, i) and not access.subscript.is_thread:  # no other reaches those
                    for j in range(access.width):
                        touches[barriers, access.array, access.subscript.at(i) + j].append(
                            (access, loop, number)
                        )
        barriers += not loop.nowait
    for (_, array, _), touching in touches.items():
        for (first, *one), (second, *other) in combinations(touching, 2):
            if _conflict(first, second) and (certain := _run_together(case, *one, *other)) is not None:
                yield Race(array, frozenset((first, second)), certain)


def _run_together(case: Case, loop: Loop, number: int, later_loop: Loop, later: int) -> bool | None:
    """True if a check must take two iterations as concurrent, False if it may, and None if it must not."""
    size = case.team_size or TEAM_SIZE
    if loop is not later_loop:
        if not (loop.is_static and later_loop.is_static):
            return False
        if _thread(loop, number, size) != _thread(later_loop, later, size):
            return loop.safelen is None and later_loop.safelen is None
        is_alike = (loop.chunk, len(loop.values)) == (later_loop.chunk, len(later_loop.values))
        is_promised = is_alike and number == later and loop.safelen is None and later_loop.safelen is None
        return None if is_promised else False
    if number == later:
        return None
    if loop.safelen is not None and later - number < (loop.safelen or LENGTH):
        return not loop.is_shared_out or not loop.schedule.startswith(("static,", "dynamic", "guided"))
    if not loop.is_shared_out:
        return None
    if loop.safelen is not None:
        return False
    if loop.chunk and number // loop.chunk == later // loop.chunk:
        return None
    if not loop.is_static or _thread(loop, number, size) != _thread(loop, later, size):
        return True
    return None if case.team_size else not loop.chunk


def _thread(loop: Loop, number: int, size: int) -> int:
    """Under a static schedule, as both libomp and libgomp divide it."""
    if loop.chunk:
        return number // loop.chunk % size
    share, extra = divmod(len(loop.values), size)
    return next(thread for thread in range(size) if number < (thread + 1) * share + min(thread + 1, extra))


class _TaskGraph:
    """A point in a task is the set of the accesses that precede it."""

    def __init__(self, statements: list[Statement]) -> None:
        self._before: dict[Access, frozenset[Access]] = {}
        self._ends: list[frozenset[Access]] = []  # of all tasks so far
        self._run(statements, frozenset(), [])

    def races(self) -> Iterator[Race]:
        for first, second in combinations(self._before, 2):
            is_same = (first.array, first.subscript) == (second.array, second.subscript)
            if is_same and _conflict(first, second) and first not in self._before[second]:
                yield Race(first.array, frozenset((first, second)), True)

    def _run(self, statements: list[Statement], past: frozenset[Access], children: list) -> frozenset[Access]:
        for statement in statements:
            if isinstance(statement, Access):
                self._before[statement] = past
                past |= {statement}
            elif isinstance(statement, Taskgroup):
                earlier = len(self._ends)
                past = self._run(statement.body, past, children).union(*self._ends[earlier:])
            elif isinstance(statement, Task):
                awaited = (end for sibling, end in children if _depends(statement, sibling))
                end = self._run(statement.body, past.union(*awaited), [])
                children.append((statement, end))
                self._ends.append(end)
                past = end if statement.is_undeferred else past
            else:
                past = past.union(*(end for _, end in children))
        return past


def _depends(task: Task, sibling: Task) -> bool:
    return any(
        token == other and (kind, other_kind) != ("in", "in")
        for kind, token in task.depends
        for other_kind, other in sibling.depends
    )
