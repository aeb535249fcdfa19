"""Says which of the detector's limits a Check passed. None causes a false alarm; each can hide a race."""

from collections.abc import Iterator

from inspector.machine.guest import Host
from inspector.model.verdict import Gap
from inspector.races.arena import USUAL_SLOTS, Arena
from inspector.races.records import Limit

_EFFECTS = {
    Limit.HISTORY: "One thread or task made so many unordered accesses to the same eight bytes "
    "that its oldest were forgotten.",
    Limit.SLOTS: f"More than {USUAL_SLOTS} tasks were unordered at once. A task that had ended may have been "
    "taken as awaited when only a later one was.",
    Limit.ACCESSES: "Too many accesses had to be remembered at once, and were forgotten.",
    Limit.MEMORY: "The program touched more than 64 GiB of memory, and the rest was not checked.",
    Limit.CHUNKS: "A dynamically scheduled loop touched so much memory "
    "that each thread's later chunks were not checked against each other.",
    Limit.ATOMICS: "Several atomic variables shared one clock, so an access may have been taken as ordered.",
}
_LONG_LOOPS = (
    "These loops ran many iterations in all. The later ones were checked only against other threads."
)


def passed_limits(host: Host, arena: Arena) -> Iterator[Gap]:
    passed = int(arena.state["passed_limits"][0])
    yield from (Gap(effect) for limit, effect in _EFFECTS.items() if passed & limit)
    if table := host.address_of("__inspector_long_loops"):
        count = host.memory.word(table)
        if addresses := host.memory.array(table + 8, "u8", count).tolist():
            yield Gap(_LONG_LOOPS, tuple(dict.fromkeys(map(host.locate, addresses))))
