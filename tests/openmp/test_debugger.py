"""The override table, breakpoints, and the trees of the barrier patterns."""

import pytest

from inspector.jobs.build import build
from inspector.jobs.run import Run
from inspector.model.errors import InputError
from inspector.model.location import Location
from inspector.model.options import BuildOptions, RunOptions
from inspector.model.progress import no_progress
from inspector.openmp.debugger import overriding_size, parse_breakpoint, parse_override
from inspector.openmp.patterns import Pattern, Tree
from inspector.trace.events import Kind
from tests.openmp.support import PROGRAMS, events_of, simulate
from tests.support import marked_line

FIRST, SECOND = (marked_line(PROGRAMS / "teams.c", name) for name in ("first", "second"))


@pytest.mark.parametrize(
    ("rows", "size"),
    [
        (["solve.c=2"], 2),
        (["src/*.c:12=2"], 2),
        (["lib/solve.c=2", "solve.c:13-=3", "solve.c:1-11=4", "*@other=5"], 0),
        (["*=2", "solve.c:10-20@relax=3"], 3),
        (["solve.c:10-20@relax=3", " * = 2 "], 2),
        (["*=2", "@grid::relax=0"], 0),
    ],
)
def test_the_last_matching_row_wins(rows, size):
    region = Location("/home/src/solve.c", 12, "_ZN4grid5relaxEi.omp_outlined")
    assert overriding_size([parse_override(row) for row in rows], region) == size


@pytest.mark.parametrize("row", ["solve.c", "solve.c=-1", "solve.c=many", "a.c:9-3=2", "a.c:x=2", "*=99999"])
def test_a_bad_row_is_refused(row):
    with pytest.raises(InputError):
        parse_override(row)


def test_rows_print_as_they_are_written():
    for row in ("*=0", "a.c:3=1", "a.c:3-=2", "src/a.c:3-9@f=64"):
        assert str(parse_override(row)) == row
    for row in ("region *", "barrier a.c:3", "call *@f"):
        assert str(parse_breakpoint(row)) == row


@pytest.mark.parametrize("compiler", [None, "gcc"])
@pytest.mark.parametrize(
    ("rows", "printed"),
    [((f"teams.c:{SECOND}=5",), "8 5 "), (("*=3", "*@second=0"), "3 2 ")],
)
def test_an_override_sets_the_size_of_the_team(compiler, rows, printed):
    assert simulate("teams.c", compiler, arguments=("sizes",), team_overrides=rows).text_of(1) == printed


@pytest.mark.parametrize(
    ("row", "stops"),
    [
        ("region", [Kind.PARALLEL_BEGIN] * 2),
        (f"region teams.c:{SECOND}", [Kind.PARALLEL_BEGIN]),
        (f"barrier teams.c:{marked_line(PROGRAMS / 'teams.c', 'barrier')}", [Kind.SYNC_BEGIN]),
        (f"barrier teams.c:{FIRST}", [Kind.SYNC_BEGIN]),
        (f"teams.c:{marked_line(PROGRAMS / 'teams.c', 'critical')}", [Kind.MUTEX_ACQUIRE] * 2),
        ("other.c:3", []),
    ],
)
def test_a_breakpoint_pauses_the_run_at_its_event(row, stops):
    built = build([PROGRAMS / "teams.c"], BuildOptions(optimisation=0), no_progress)
    job, seen = Run(built, RunOptions(arguments=("sizes",), breakpoints=(row,))), []
    rows_at_pause = set()

    def resume_when_paused(activity, fraction=None):
        if job.paused and len(job.trace.events) not in rows_at_pause:
            rows_at_pause.add(len(job.trace.events))
            events = events_of(job.trace)
            seen.append(set(events[events.time == events.time[-1]].kind.tolist()))
            job.resume()

    assert job.execute(resume_when_paused).text_of(1) == "8 2 "
    assert len(seen) == len(stops)
    assert all(kind in kinds for kind, kinds in zip(stops, seen, strict=True))


def test_the_hyper_and_tree_patterns():
    hyper, tree = Tree(Pattern.HYPER, 2), Tree(Pattern.TREE, 1)
    assert [hyper.children(number, 18) for number in (0, 1, 4, 16)] == [
        [1, 2, 3, 4, 8, 12, 16],
        [],
        [5, 6, 7],
        [17],
    ]
    assert [tree.children(number, 6) for number in range(4)] == [[1, 2], [3, 4], [5], []]


@pytest.mark.parametrize("pattern", Pattern)
def test_every_worker_has_one_parent(pattern):
    for bits in range(4):
        for size in range(1, 70):
            children = [
                child for number in range(size) for child in Tree(pattern, bits).children(number, size)
            ]
            assert sorted(children) == list(range(1, size))
