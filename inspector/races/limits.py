"""Says which of the detector's limits a Check passed. None causes a false alarm; each can hide a race."""

from collections.abc import Iterator

from inspector.machine.guest import Host
from inspector.model.verdict import Gap
from inspector.races.arena import Arena
from inspector.races.records import Limit

_EFFECTS = {
    Limit.MEMORY: "The race detector ran out of memory, and the rest of the run was not checked. "
    "Use a smaller input, or raise `ulimit -v`.",
}
_REPEATED_LOOPS = (
    "These loops ran again and again. After their first execution, iterations were mostly checked only "
    "against other threads."
)
_IDENTITY = (
    "Some code could tell which thread ran it, in a way that was not followed. The iterations, chunks and "
    "tasks that its thread ran after that, in the same region, were checked only against other threads."
)


def passed_limits(host: Host, arena: Arena) -> Iterator[Gap]:
    passed = int(arena.state["passed_limits"][0])
    yield from (
        Gap(effect, (), limit is Limit.MEMORY) for limit, effect in _EFFECTS.items() if passed & limit
    )
    if passed & Limit.IDENTITY:
        table = host.address_of("__inspector_exits")
        exits = host.memory.array(table + 8, "u8", host.memory.word(table)).tolist() if table else []
        yield Gap(_IDENTITY, tuple(dict.fromkeys(map(host.locate, exits))))
    if (table := host.address_of("__inspector_repeated_loops")) and (count := host.memory.word(table)):
        loops = host.memory.array(table + 8, "u8", count).tolist()
        yield Gap(_REPEATED_LOOPS, tuple(dict.fromkeys(map(host.locate, loops))))
