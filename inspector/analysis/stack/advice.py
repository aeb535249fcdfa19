"""The smallest stack size with which the real program is safe."""

from msgspec import Struct

from inspector.analysis.stack import libomp
from inspector.analysis.stack.nesting import worker_depth
from inspector.model.integers import round_up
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
    size: int
    parts: dict[str, int]  # bytes by cause; they add up to `size`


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
    on_s390x = any(is_s390x(unit.triple) for unit in build.units)
    if kind is ThreadType.WORKER:
        costs = libomp.KMPC if all(unit.stages for unit in build.units) else libomp.GOMP
        depth = worker_depth(trace, libomp.on_s390x(costs) if on_s390x else costs)
        untied = depth.untied
        # Most library calls have no stack row, but they do count in the thread's peak.
        unseen = max(
            each.stack_peak - int(trace.tracks[each.id].stack["depth"].max(initial=0)) for each in threads
        )
        if depth.total + max(unseen, 0) > frames:
            frames, runtime = depth.total - depth.runtime + max(unseen, 0), depth.runtime
    is_initial = kind is ThreadType.INITIAL
    parts = {
        "the program's frames and its library calls": frames,
        "the runtime's frames under nested tasks and regions": runtime,
        "other threads' untied tasks, which a waiting thread may take": untied,
        "thread-local and threadprivate data": 0
        if is_initial
        else int(trace.facts.get("static_tls_bytes", 0)),
        "starting the thread, and the deepest runtime call": _START_UP_BYTES
        if is_initial
        else libomp.WORKER_BYTES,
    }
    need = sum(parts.values())
    size = max(round_up(need + frames // _MARGIN, _PAGE), _LEAST)
    return StackAdvice(_SETTINGS[kind], size, parts | {"margin and rounding": size - need})


def safe_stack_size(trace: Trace) -> int | None:
    advice = stack_advice(trace)
    return advice.size if advice else None
