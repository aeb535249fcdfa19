"""Loops whose iterations wait for each other: `ordered depend(sink)` and `depend(source)`."""

from collections.abc import Sequence

from inspector.machine.guest import BLOCK, Routine
from inspector.openmp.core.iterations import IterationSpace
from inspector.openmp.core.loop_state import Doacross
from inspector.openmp.core.misuse import Construct, unmatched
from inspector.openmp.core.state import Thread
from inspector.trace.events import Dependence, Kind, State, Sync


def begin(thread: Thread, spaces: Sequence[IterationSpace]) -> None:
    thread.member.doacross = thread.member.share(lambda: Doacross(spaces))


def nest_of(thread: Thread) -> Doacross:
    return thread.member.doacross or unmatched(Construct.DOACROSS_LOOP)


def read_iteration(thread: Thread, address: int) -> tuple[int, ...]:
    return thread.process.read_words(address, len(nest_of(thread).spaces), "q")


def wait(thread: Thread, values: Sequence[int]) -> Routine:
    region, nest = thread.member.region, nest_of(thread)
    number = nest.number(values)
    if number is None or region.size == 1:
        return None
    if not nest.posted[number >> 6] >> (number & 63) & 1:
        site = thread.site()
        thread.log(Kind.WAIT_BEGIN, Sync.DOACROSS, region.id, 0, site, State.BLOCKED)
        nest.waiters[number].append(thread)
        yield BLOCK
        thread.log(Kind.WAIT_END, Sync.DOACROSS, region.id, 0, site)
    _log(thread, Dependence.SINK, values)
    if thread.ordering:
        thread.ordering.acquire(thread, nest.syncs[number])
    return None


def post(thread: Thread, vector: int) -> None:
    nest, values = nest_of(thread), read_iteration(thread, vector)
    number = nest.number(values)
    if number is None or thread.member.region.size == 1:
        return
    _log(thread, Dependence.SOURCE, values)
    if thread.ordering:
        thread.ordering.release(thread, nest.syncs.setdefault(number, thread.ordering.new_sync()))
    nest.posted[number >> 6] |= 1 << (number & 63)
    for waiter in nest.waiters.pop(number, ()):
        waiter.wake()


def _log(thread: Thread, kind: Dependence, values: Sequence[int]) -> None:
    pairs = zip(nest_of(thread).spaces, values, strict=True)
    indices = [(value - space.first) // space.step for space, value in pairs]
    for index in indices:
        thread.log(Kind.DEPENDENCE, kind, thread.task.id, index)
    if thread.process.tool:
        thread.process.tool.dependences(thread, 0, [(index, kind) for index in indices])
