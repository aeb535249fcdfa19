"""The debugger's view at chosen moments."""

import msgspec
import numpy as np
import pytest

from inspector.analysis.teams.activity import Sampler, late_joins
from inspector.analysis.teams.counters import Verdict, team_counters
from inspector.analysis.teams.debugger import debugger_view, describe
from inspector.analysis.teams.gather import gathered
from inspector.analysis.teams.moment import moment_at
from inspector.analysis.teams.search import GROUPS, EventFilter, matching_rows
from inspector.jobs.open import open_trace
from inspector.model.options import Fault
from inspector.trace.events import BarrierType, Kind, State
from inspector.trace.records import Clock
from inspector.trace.trace import Trace
from tests.oracles import SAMPLES
from tests.teams.runs import case, line, sample
from tests.teams.synthetic import ROUND, barrier_round_batches, barrier_rounds


def times_of(trace):
    return np.unique(trace.events["time"]).tolist()


def shape(moment):
    return sorted((team.level, len(team.members)) for team in moment.teams.values() if team.region)


def test_nested_teams_stand_under_the_thread_that_forked_them():
    trace = sample("nested.c")
    moments = [moment_at(trace, time) for time in times_of(trace)]
    moment = next(moment for moment in moments if shape(moment) == [(1, 2), (2, 3), (2, 3)])
    root, outer, *inner = moment.teams.values()
    assert (root.microtask, outer.parent, outer.microtask) == ("~0", 0, "main.omp_outlined")
    assert [team.parent for team in inner] == [outer.region] * 2
    assert {team.primary for team in inner} == {member.thread for member in outer.members}
    assert shape(moments[-1]) == []


def test_a_serialized_team_holds_the_sentinel():
    trace = case("serialized")
    assert "level 1, t_pkfn ~0 (serialized)" in describe(trace, debugger_view(trace, trace.end_time // 2))


def test_the_counters_say_who_waits_at_every_moment_backward_too():
    trace, seen = case("team_shrinks_and_grows"), set()
    for time in reversed(times_of(trace)):
        moment = moment_at(trace, time)
        for team in list(moment.teams.values())[1:]:
            for barrier in (BarrierType.PLAIN, BarrierType.REDUCTION):
                members = team_counters(trace, moment.row, team, barrier).members
                at_it = team.barrier and team.barrier.type == barrier and not team.barrier.released
                arrived = {arrival.thread for arrival in team.barrier.arrivals} if at_it else set()
                expected = [
                    Verdict.WAITING if each.thread in arrived else Verdict.NOT_WAITING for each in members
                ]
                assert [member.verdict for member in members] == expected
                seen |= {barrier} if arrived else set()
    assert seen == {BarrierType.PLAIN, BarrierType.REDUCTION}


def test_stale_counters_read_as_impossible():
    trace = case("team_shrinks_and_grows", faults=(Fault.STALE_BARRIER_COUNTERS,))
    plain = debugger_view(trace, trace.end_time * 8 // 10).counters[0]
    assert [member.verdict is Verdict.IMPOSSIBLE for member in plain.members] == [False] * 2 + [True] * 6


def test_b_arrived_moves_only_once_a_subtree_has_arrived():
    trace = case("team_shrinks_and_grows")  # threads arrive in order, and 4 gathers 5, 6 and 7
    views = (debugger_view(trace, time) for time in times_of(trace))
    view = next(
        v
        for v in views
        if len(v.moment.teams) > 1 and (b := v.moment.teams[1].barrier) and b.awaited == (6, 7)
    )
    assert [member.b_arrived for member in view.counters[0].members] == [0, 4, 4, 4, 0, 4, 0, 0]
    assert [member.entries for member in view.counters[0].members] == [1] * 6 + [0] * 2


@pytest.mark.parametrize(
    ("pattern", "expected"), [("linear", {1, 2, 3, 4, 5}), ("tree", {2, 3, 4, 5}), ("hyper", {1, 2, 3, 5})]
)
def test_the_gather_follows_the_pattern_of_the_run(pattern, expected):
    trace = case(
        "team_shrinks_and_grows", environment=(("KMP_PLAIN_BARRIER_PATTERN", f"{pattern},{pattern}"),)
    )
    teams = (moment_at(trace, time).teams.get(1) for time in times_of(trace))
    assert (
        gathered(trace, next(t for t in teams if t and t.barrier and t.barrier.awaited == (6, 7))) == expected
    )


def test_the_task_tree_shows_children_and_dependences():
    trace = case("task_family")
    tasks = debugger_view(trace, trace.end_time // 4).tasks.tasks
    by_line = {trace.sites[task.site].location.line: task for task in tasks if task.region is None}
    child, dependent = by_line[line("child")], by_line[line("dependent")]
    assert (child.state, dependent.state) == ("running", "awaits dependences")
    assert dependent.after == (child.parent,)
    assert [task.region for task in tasks if task.id == dependent.parent] == [1]


def test_locks_have_their_owners_and_waiters():
    trace = case("lock_cycle")
    locks = moment_at(trace, trace.end_time).locks.values()
    assert {lock.name: (lock.owners[0].thread, lock.waiters[0].thread) for lock in locks} == {
        "lock a": (0, 1),
        "lock b": (1, 0),
    }


def test_stacks_merge_until_threads_diverge():
    trace = case("two_imbalances")
    (root,) = debugger_view(trace, trace.end_time // 6).stacks
    assert (root.threads, root.frames[0].location.function) == ((0, 1, 2, 3), "main")
    tops = {branch.threads: branch.frames[-1].location for branch in root.branches}
    assert (tops[(1,)].function, tops[0, 2, 3].line) == ("work", line("cheaper"))


def test_the_view_encodes_as_json_with_its_sites():
    trace = sample("hang.c")
    view = msgspec.json.decode(msgspec.json.encode(debugger_view(trace, trace.end_time)))
    barrier = view["moment"]["teams"]["1"]["barrier"]
    assert (barrier["awaited"], view["sites"][str(barrier["site"])]["line"]) == ([1, 3], 8)


def test_a_worker_is_idle_once_its_region_ends_though_libomp_says_so_late():
    trace = open_trace(SAMPLES / "ompt/llvm22/imbalance.clang.log")
    ended = int(trace.events["time"][trace.events["kind"] == Kind.PARALLEL_END][0])
    sampler = Sampler(trace, np.array([ended - 1, ended]), late_joins(trace))
    assert sampler.states(2).tolist() == [State.BARRIER, State.IDLE]
    assert moment_at(trace, ended).threads[2].state is State.IDLE


@pytest.mark.parametrize("samples", [7, 5000])
def test_sampled_states_equal_the_moments(samples):
    trace = barrier_rounds(3, 20)
    times = np.linspace(0, trace.end_time - 1, samples).astype(np.int64)
    states = Sampler(trace, times, {}).states(1)
    for position in range(0, samples, samples // 7):
        assert states[position] == moment_at(trace, int(times[position])).threads[1].state


def test_a_growing_trace_answers_as_one_that_was_indexed_whole():
    live = Trace(Clock.TICKS, "synthetic")
    for batch in barrier_round_batches(5, 12, events_per_batch=50):
        live.extend(batch)
        time = max(live.end_time - ROUND // 5, 0)
        assert moment_at(live, time) == moment_at(live.snapshot(), time)
    barrier = moment_at(live, ROUND * 58 // 10).teams[1].barrier
    assert (barrier.ordinal, barrier.awaited) == (5, (4,))


@pytest.mark.parametrize(
    ("wanted", "count"),
    [
        (EventFilter(), 2 * 4 + 1 + 4 * 4 * 3),
        (EventFilter("SYNC_begin"), 12),
        (EventFilter("wait end thread 2"), 3),
        (EventFilter("solve.c:10"), 1),
        (EventFilter("0x2000", thread=1, span=(ROUND, 2 * ROUND - 1)), 4),
        (EventFilter(kinds=GROUPS["Threads and teams"]), 9),
        (EventFilter("region 2"), 0),
    ],
)
def test_event_filters(wanted, count):
    trace = barrier_rounds(4, 3)
    assert len(matching_rows(trace, wanted, 0, len(trace.events) - 1)) == count
