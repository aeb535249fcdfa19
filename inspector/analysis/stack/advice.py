"""The smallest stack size with which the real program is safe."""

import numpy as np
from msgspec import Struct, convert

from inspector.algorithms.integers import round_up
from inspector.analysis.stack import libomp
from inspector.analysis.stack.first_calls import FirstCalls
from inspector.analysis.stack.nesting import Depth, WorkerDepth
from inspector.model.build import Build, Language
from inspector.model.outlined import is_outlined
from inspector.openmp.stack_sizes import SMALLEST_STACK
from inspector.toolchain.targets import is_s390x
from inspector.trace.events import Kind, ThreadType
from inspector.trace.records import Clock, Ending, ThreadInfo
from inspector.trace.trace import Trace
from inspector.wording import listed

_PAGE = 4096
_RED_ZONE = 128
_MARGIN = 50  # one part in this, for frames that a link as an executable changes
_START_UP_BYTES = 32 << 10  # the initial thread's stack also holds the environment, at a random offset
_SETTINGS = {
    ThreadType.WORKER: "OMP_STACKSIZE",
    ThreadType.OTHER: "pthread stack size",
    ThreadType.INITIAL: "ulimit -s",
}


class StackAdvice(Struct, frozen=True):
    setting: str  # what the size is for
    size: int  # whole pages
    parts: dict[str, int]  # bytes by cause; they add up to `size`
    team_sizes: tuple[int, ...] = ()  # for which it holds: depth may depend on them, as on the input
    initial_size: int | None = None  # the `ulimit -s` that is needed too, if the run's was less

    def __str__(self) -> str:
        """Never in MiB, since a rounded size may be too small."""
        text = f"Safe {self.setting}: {self.size >> 10} KiB"
        if self.team_sizes:
            sizes = listed([*map(str, self.team_sizes)])
            text += f" for teams of {sizes} thread{'s' * (sizes != '1')}, as in this run"
        if self.initial_size:
            text += f"; the initial thread also needs `ulimit -s {self.initial_size >> 10}`"
        return text


def stack_advice(trace: Trace) -> StackAdvice | None:
    """For OpenMP workers; without regions for pthreads, and without those for the initial thread.

    None unless the trace is a Run that did all its work. Check's probes change the frames, and another
    producer's depths may miss the deepest moment.
    """
    if trace.digest:
        return convert(trace.digest.stack_advice, StackAdvice | None)
    if not _has_done_its_work(trace):
        return None
    need = StackNeed()
    need.note(trace, range(len(trace.events)))
    return need.advice(trace)


class StackNeed:
    """Takes a whole run, or its windows in turn."""

    def __init__(self) -> None:
        self._workers = WorkerDepth()
        self.first_calls = FirstCalls()
        self._team_sizes: set[int] = set()
        # By thread:
        self._deepest_rows: dict[int, int] = {}
        self._forks_at: dict[int, tuple[int, int]] = {}  # the least and greatest depth of an outermost fork

    def note(self, trace: Trace, rows: range) -> None:
        """`rows` are this window's events."""
        if not (build := _measured_build(trace)):
            return
        self._workers.note(trace, _costs(trace, build), rows)
        self.first_calls.note(trace)
        events = trace.events
        begins = np.flatnonzero(events["kind"] == np.uint8(Kind.IMPLICIT_TASK_BEGIN))
        sizes = events["value"][begins[events["subject"][begins] > 0]] >> 16 & 0xFFFF
        self._team_sizes.update(np.unique(sizes).tolist())
        for thread, track in enumerate(trace.tracks):
            self._deepest_rows[thread] = int(
                track.stack["depth"].max(initial=self._deepest_rows.get(thread, 0))
            )
            if depths := [*_depths_at_forks(trace, thread, rows), *self._forks_at.get(thread, ())]:
                self._forks_at[thread] = min(depths), max(depths)

    def advice(self, trace: Trace) -> StackAdvice | None:
        """`trace` is the last window."""
        if not _has_done_its_work(trace) or not (build := _measured_build(trace)):
            return None
        # Teams of one are named only if there are no others.
        team_sizes = tuple(sorted(self._team_sizes - {1} or self._team_sizes))
        kinds = {thread.type for thread in trace.threads} | ({ThreadType.WORKER} if team_sizes else set())
        kind = next(kind for kind in _SETTINGS if kind in kinds)
        if kind is ThreadType.WORKER:
            depth = self._workers.depth(len(trace.threads))
            depth = depth._replace(total=max(depth.total, self.first_calls.depth() + depth.runtime))
            total, runtime, untied = self._with_unrecorded(depth, trace, build)
        else:
            total, runtime, untied = Depth(
                max(each.stack_peak for each in trace.threads if each.type is kind), 0
            )
        frames = total - runtime
        thread_local, starting = int(trace.facts.get("static_tls_bytes", 0)), libomp.WORKER_BYTES
        if kind is ThreadType.INITIAL:
            thread_local, starting = 0, _START_UP_BYTES
        parts = {
            "the program's frames and its library calls": frames,
            "the runtime's frames under nested tasks and regions": runtime,
            "other threads' untied tasks, which a waiting thread may take": untied,
            "thread-local and threadprivate data": thread_local,
            "starting the thread, and the deepest runtime call": starting,
        }
        need = sum(parts.values())
        size = _with_margin(need, frames)
        parts["margin and rounding"] = size - need
        initial = None if kind is ThreadType.INITIAL else self._initial_size(trace.threads[0], total + untied)
        return StackAdvice(_SETTINGS[kind], size, parts, team_sizes, initial)

    def _initial_size(self, thread: ThreadInfo, in_regions: int) -> int | None:
        """A worker's work may fall to the initial thread too, on top of its own frames."""
        depth = thread.stack_peak
        if thread.id in self._forks_at:
            depth = max(depth, self._forks_at[thread.id][1] + in_regions)
        size = _with_margin(depth + _START_UP_BYTES, depth)
        return size if size > thread.stack_limit else None

    def _with_unrecorded(self, depth: Depth, trace: Trace, build: Build) -> Depth:
        """A thread's peak also counts what has no stack row: objects, and most library calls."""
        has_objects = any(unit.language is Language.BINARY for unit in build.units)
        is_thinned = bool(trace.facts.get("thinned_stack_rows"))
        more = floor = 0
        for thread in trace.threads:
            unseen = thread.stack_peak - self._deepest_rows[thread.id]
            if thread.type is ThreadType.WORKER or has_objects:
                floor = max(floor, thread.stack_peak)
            elif thread.id not in self._forks_at:
                continue
            elif is_thinned or unseen > _RED_ZONE:  # deeper serial work may hide what it did in a region
                floor = max(floor, thread.stack_peak - self._forks_at[thread.id][0])
            # A chain of tasks in an object may have been spread over the threads.
            more = more + unseen if has_objects and depth.runtime else max(more, unseen)
        return depth._replace(total=max(depth.total + more, floor))


def _measured_build(trace: Trace) -> Build | None:
    return trace.build if trace.clock is Clock.TICKS and not trace.is_race_checked else None


def _has_done_its_work(trace: Trace) -> bool:
    outcome = trace.outcome
    return bool(trace.threads and outcome and outcome.ending is Ending.EXITED and not outcome.exit_code)


def _with_margin(need: int, frames: int) -> int:
    return max(round_up(need + frames // _MARGIN, _PAGE), SMALLEST_STACK)


def _depths_at_forks(trace: Trace, thread: int, window: range) -> list[int]:
    """The distinct ones, of the forks that the thread made outside any region."""
    rows, stack = trace.tracks[thread].events["row"], trace.tracks[thread].stack
    kinds = trace.events["kind"][rows]
    is_fork = kinds == Kind.PARALLEL_BEGIN.value
    levels = np.cumsum(is_fork.astype(np.int32) - (kinds == Kind.PARALLEL_END.value))
    times = trace.events["time"][rows[is_fork & (levels == 1) & (rows >= window.start)]]
    return list(
        np.unique(np.insert(stack["depth"], 0, 0)[stack["time"].searchsorted(times, "left")]).tolist()
    )


def _costs(trace: Trace, build: Build) -> libomp.Costs:
    """For the entry points that the program calls, maybe both kinds. In objects, its regions' names tell."""
    regions = filter(is_outlined, {site.location.function for site in trace.sites})
    tables = {libomp.GOMP if "._omp_fn." in name else libomp.KMPC for name in regions}
    for prefix, table in (("GOMP_", libomp.GOMP), ("__kmpc_", libomp.KMPC)):
        if table not in tables and any(prefix in (unit.assembly or "") for unit in build.units):
            tables.add(table)
    costs = libomp.Costs(*map(max, zip(*tables or (libomp.GOMP, libomp.KMPC), strict=True)))
    return libomp.on_s390x(costs) if any(is_s390x(unit.triple) for unit in build.units) else costs
