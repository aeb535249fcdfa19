"""Hot teams and the pool, the debugger's counters, and what goes wrong in a team."""

import pytest

from inspector.model.finding import FindingKind
from inspector.model.options import Fault
from inspector.trace.events import BarrierType, Counter, Kind, Sync, counter_detail
from inspector.trace.records import Ending
from tests.openmp.support import PROGRAMS, events_of, real_build, run_real, simulate
from tests.support import marked_line


def case(name, build=(), **options):
    return simulate("teams.c", None, build, arguments=(name,), **options)


def entry_counts(trace, thread):
    """The thread's `b_worker_arrived` or `b_master_arrived` on entering each plain barrier."""
    waits = events_of(trace, Kind.WAIT_BEGIN)
    waits = waits[(waits.thread == thread) & (waits.detail == Sync.BARRIER_EXPLICIT)]
    return ((waits.value & 0xFFFFFFFF) >> 2).tolist()


def values_of(trace, counter, barrier=BarrierType.PLAIN):
    changes = events_of(trace, Kind.BARRIER_COUNTER)
    changes = changes[changes.detail == counter_detail(barrier, counter)]
    return list(zip(changes.thread.tolist(), changes.value.tolist(), strict=True))


def test_a_hot_team_keeps_its_threads_and_counters_and_synchronises_those_that_come_back():
    trace = case("regrow")
    assert len(trace.threads) == 4
    assert len(set(events_of(trace, Kind.TEAM).value[1:])) == 1
    assert entry_counts(trace, 0) == entry_counts(trace, 1) == [1, 2, 3, 4, 5, 6]
    assert entry_counts(trace, 2) == entry_counts(trace, 3) == [1, 2, 6]
    assert values_of(trace, Counter.B_WORKER_ARRIVED) == [(2, 5), (3, 5)]
    assert values_of(trace, Counter.B_ARRIVED) == [(2, 20), (3, 20)]
    assert [value for _, value in values_of(trace, Counter.TEAM_B_ARRIVED)] == [4, 8, 12, 16, 20, 24]


def test_the_join_steps_only_b_arrived():
    trace = case("regrow")
    assert [value for _, value in values_of(trace, Counter.TEAM_B_ARRIVED, BarrierType.FORK_JOIN)] == [
        4,
        8,
        12,
    ]
    for counter in (Counter.B_WORKER_ARRIVED, Counter.B_MASTER_ARRIVED, Counter.B_TEAM_ARRIVED):
        assert values_of(trace, counter, BarrierType.FORK_JOIN) == []


def test_under_the_fault_a_thread_that_comes_back_keeps_its_old_count():
    trace = case("regrow", {"faults": (Fault.STALE_BARRIER_COUNTERS,)})
    assert entry_counts(trace, 1) == [1, 2, 3, 4, 5, 6]
    assert entry_counts(trace, 3) == [1, 2, 3]


@pytest.mark.parametrize(("hot_levels", "counts"), [("1", [1, 2, 1]), ("2", [1, 2, 3])])
def test_a_nested_team_starts_from_zero_unless_it_is_hot(hot_levels, counts):
    trace = case("nested", environment={"KMP_HOT_TEAMS_MAX_LEVEL": hot_levels})
    assert len(trace.threads) == 4
    assert entry_counts(trace, 0) == entry_counts(trace, 2) == counts


def test_workers_left_idle_inside_teams_are_synchronised_at_the_join():
    assert values_of(case("narrowed"), Counter.B_WORKER_ARRIVED) == [(2, 3), (3, 3)]


@pytest.mark.parametrize(
    "variables", [{}, {"KMP_REDUCTION_BARRIER_PATTERN": "tree,tree"}, {"KMP_REDUCTION_BARRIER": "2,2"}]
)
def test_a_reduction_rounds_as_on_libomp_since_it_takes_the_same_tree(variables):
    variables = {"OMP_NUM_THREADS": "23"} | variables
    real = run_real(real_build("teams.c", "clang-22"), "rounding", **variables)
    assert case("rounding", {"optimisation": 0}, environment=variables).text_of(1) == real.stdout


def test_threads_at_different_barriers_pass_and_leave_different_sites():
    trace = case("crossed")
    begins = events_of(trace, Kind.SYNC_BEGIN)
    directives = begins[begins.detail == Sync.BARRIER_EXPLICIT].value
    assert trace.text_of(1) == "passed\n"
    assert len({trace.sites[site].location.line for site in directives}) == 2


def test_the_join_does_not_release_a_plain_barrier():
    trace = case("skipped")
    assert trace.outcome.ending is Ending.HUNG
    assert not len(events_of(trace, Kind.WAIT_END))


def test_a_wild_lock_is_a_crash_at_its_line():
    (finding,) = case("wild", {"optimisation": 0}).findings
    assert finding.kind == FindingKind.CRASH
    assert finding.locations[0].line == marked_line(PROGRAMS / "teams.c", "wild")


@pytest.mark.parametrize("compiler", [None, "gcc"])
def test_the_error_directive(compiler):
    trace = simulate("teams.c", compiler, arguments=("fatal",))
    assert "careful" in trace.text_of(2)
    assert "give up" in trace.findings[0].message
    assert trace.text_of(1) == ""


def test_a_thousand_threads():
    trace = simulate("load.c", threads=1024, arguments=("reductions", "2"))
    assert (trace.outcome.exit_code, len(trace.threads)) == (0, 1024)
    assert len(events_of(trace, Kind.REDUCTION_END)) == 2 * 1023


@pytest.mark.parametrize("compiler", [None, "gcc"])
def test_a_team_in_step_leaves_the_events_of_one_that_is_served_thread_by_thread(compiler):
    """Any fault turns the short cut off, and this one changes nothing else here."""
    quick, slow = (
        simulate("load.c", compiler, {"faults": faults}, threads=9, arguments=("barriers", "20"))
        for faults in ((), (Fault.GOMP_RETURN_ADDRESS,))
    )
    assert events_of(quick).tobytes() == events_of(slow).tobytes()
    assert len(events_of(quick, Kind.SYNC_END)) == 9 * 21


@pytest.mark.parametrize("name", ["target", "lock_owner"])
def test_where_libomp_is_no_guide_gccs_code_behaves_as_on_libgomp(name):
    real = run_real(real_build("teams.c", "gcc", on_libomp=False), name, OMP_NUM_THREADS="8")
    assert simulate("teams.c", "gcc", arguments=(name,)).text_of(1) == real.stdout


@pytest.mark.parametrize("construct", ["region", "loop", "taskgroup", "task"])
def test_a_call_out_of_place_is_a_crash_of_the_program_and_not_of_the_engine(construct):
    (finding,) = case(f"no_{construct}", {"optimisation": 0}).findings
    assert (finding.kind, finding.locations[0].function) == (FindingKind.CRASH, f"no_{construct}")


def test_only_a_seeded_schedule_lets_a_thread_overtake_those_that_wait_for_a_lock():
    def overtakes(seed):
        trace = simulate("load.c", threads=3, seed=seed, arguments=("criticals", "3000"))
        asked, got = (events_of(trace, kind).thread for kind in (Kind.MUTEX_ACQUIRE, Kind.MUTEX_ACQUIRED))
        return bool((asked != got).any())

    assert not overtakes(0)
    assert any(map(overtakes, range(1, 5)))
