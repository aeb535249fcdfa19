"""The smallest stack size with which the real program is safe."""

import numpy as np
from msgspec import Struct

from inspector.analysis.stack import libomp
from inspector.analysis.stack.nesting import Depth, worker_depth
from inspector.model.build import Build, Language
from inspector.model.integers import round_up
from inspector.model.outlined import is_outlined
from inspector.openmp.stack_sizes import SMALLEST_STACK
from inspector.toolchain.targets import is_s390x
from inspector.trace.events import Kind, ThreadType
from inspector.trace.records import Clock, Ending
from inspector.trace.trace import Trace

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

    def __str__(self) -> str:
        """Never in MiB, since a rounded size may be too small."""
        text = f"Safe {self.setting}: {self.size >> 10} KiB"
        if not self.team_sizes:
            return text
        *fewer, most = map(str, self.team_sizes)
        sizes = f"{', '.join(fewer)} and {most}" if fewer else most
        return f"{text} for teams of {sizes} thread{'s' * (sizes != '1')}, as in this run"


def stack_advice(trace: Trace) -> StackAdvice | None:
    """For OpenMP workers; without regions for pthreads, and without those for the initial thread.

    None unless the trace is a Run that did all its work. Check's probes change the frames, and another
    producer's depths may miss the deepest moment.
    """
    build, outcome = trace.build, trace.outcome
    if trace.clock is not Clock.TICKS or build is None or build.options.race_probes:
        return None
    if outcome is None or outcome.ending is not Ending.EXITED or outcome.exit_code or not trace.threads:
        return None
    team_sizes = _team_sizes(trace)
    kinds = {thread.type for thread in trace.threads} | ({ThreadType.WORKER} if team_sizes else set())
    kind = next(kind for kind in _SETTINGS if kind in kinds)
    if kind is ThreadType.WORKER:
        total, runtime, untied = _with_unrecorded(worker_depth(trace, _costs(trace, build)), trace, build)
    else:
        total, runtime, untied = Depth(max(each.stack_peak for each in trace.threads if each.type is kind), 0)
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
    size = max(round_up(need + frames // _MARGIN, _PAGE), SMALLEST_STACK)
    return StackAdvice(_SETTINGS[kind], size, parts | {"margin and rounding": size - need}, team_sizes)


def _team_sizes(trace: Trace) -> tuple[int, ...]:
    """Teams of one are named only if there are no others."""
    events = trace.events
    begins = np.flatnonzero(events["kind"] == np.uint8(Kind.IMPLICIT_TASK_BEGIN))
    sizes = np.unique(events["value"][begins[events["subject"][begins] > 0]] >> 16 & 0xFFFF).tolist()
    return tuple(size for size in sizes if size > 1) or tuple(sizes)


def _with_unrecorded(depth: Depth, trace: Trace, build: Build) -> Depth:
    """A thread's peak also counts what has no stack row: objects, most library calls, and dropped regions."""
    is_partial = bool(trace.facts.get("partial_recording"))
    has_objects = any(unit.language is Language.BINARY for unit in build.units)
    is_thinned = bool(trace.facts.get("thinned_stack_rows"))
    unseen, floor = [], 0
    for thread, track in zip(trace.threads, trace.tracks, strict=True):
        unseen.append(max(thread.stack_peak - int(track.stack["depth"].max(initial=0)), 0))
        if thread.type is ThreadType.WORKER or is_partial or has_objects:
            floor = max(floor, thread.stack_peak)
        elif (base := _depth_at_fork(trace, thread.id)) is None:
            unseen.pop()
        elif is_thinned or unseen[-1] > _RED_ZONE:  # deeper serial work may hide what it did in a region
            floor = max(floor, thread.stack_peak - base)
    more = max(unseen, default=0)
    if is_partial and depth.runtime:  # a longer chain of tasks may have been spread over the threads
        more = sum(unseen) * depth.total // max(depth.total - depth.runtime, 1)
    return depth._replace(total=max(depth.total + more, floor))


def _depth_at_fork(trace: Trace, thread: int) -> int | None:
    """The least depth at which the thread forked; None if it never did."""
    rows, stack = trace.tracks[thread].events["row"], trace.tracks[thread].stack
    times = trace.events["time"][rows[trace.events["kind"][rows] == Kind.PARALLEL_BEGIN]]
    depths = np.insert(stack["depth"], 0, 0)[stack["time"].searchsorted(times, "left")]
    return int(depths.min()) if len(depths) else None


def _costs(trace: Trace, build: Build) -> libomp.Costs:
    """The names of the regions that ran tell whose entry points the program calls. It may call both."""
    regions = filter(is_outlined, {site.location.function for site in trace.sites})
    tables = {libomp.GOMP if "._omp_fn." in name else libomp.KMPC for name in regions}
    costs = libomp.Costs(*map(max, zip(*tables or (libomp.GOMP, libomp.KMPC), strict=True)))
    return libomp.on_s390x(costs) if any(is_s390x(unit.triple) for unit in build.units) else costs
