"""The smallest stack size with which the real program is safe."""

from msgspec import Struct

from inspector.analysis.stack import libomp
from inspector.analysis.stack.nesting import worker_depth
from inspector.model.build import Build
from inspector.model.integers import round_up
from inspector.model.outlined import is_outlined
from inspector.toolchain.targets import is_s390x
from inspector.trace.events import ThreadType
from inspector.trace.records import Clock, Ending
from inspector.trace.trace import Trace

_PAGE = 4096
_LEAST = 16 << 10  # PTHREAD_STACK_MIN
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

    def __str__(self) -> str:
        """Never in MiB, since a rounded size may be too small."""
        return f"Safe {self.setting}: {self.size >> 10} KiB"


def stack_advice(trace: Trace) -> StackAdvice | None:
    """For OpenMP workers; without them for pthreads, and without those for the initial thread.

    None unless the trace is a Run that reached its end. Check's probes change the frames, and another
    producer's depths may miss the deepest moment.
    """
    build, outcome = trace.build, trace.outcome
    if trace.clock is not Clock.TICKS or build is None or build.options.race_probes:
        return None
    if outcome is None or outcome.ending is not Ending.EXITED or not trace.threads:
        return None
    kind = next(kind for kind in _SETTINGS if any(thread.type is kind for thread in trace.threads))
    threads = [thread for thread in trace.threads if thread.type is kind]
    frames, runtime, untied = max(thread.stack_peak for thread in threads), 0, 0
    if kind is ThreadType.WORKER:
        depth = worker_depth(trace, _costs(trace, build))
        untied = depth.untied
        # Most library calls have no stack row, but they do count in the thread's peak.
        unseen = max(
            each.stack_peak - int(trace.tracks[each.id].stack["depth"].max(initial=0)) for each in threads
        )
        if depth.total + max(unseen, 0) > frames:
            frames, runtime = depth.total - depth.runtime + max(unseen, 0), depth.runtime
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
    size = max(round_up(need + frames // _MARGIN, _PAGE), _LEAST)
    return StackAdvice(_SETTINGS[kind], size, parts | {"margin and rounding": size - need})


def _costs(trace: Trace, build: Build) -> libomp.Costs:
    """The names of the regions that ran tell whose entry points the program calls. It may call both."""
    regions = filter(is_outlined, {site.location.function for site in trace.sites})
    tables = {libomp.GOMP if "._omp_fn." in name else libomp.KMPC for name in regions}
    costs = libomp.Costs(*map(max, zip(*tables or (libomp.GOMP, libomp.KMPC), strict=True)))
    return libomp.on_s390x(costs) if any(is_s390x(unit.triple) for unit in build.units) else costs
