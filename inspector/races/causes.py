"""Groups the races that have one cause, and so one cure."""

from collections.abc import Hashable, Iterator, Sequence

from inspector.races.race import Race, source_lines

_LARGEST_SCALAR = 16


def by_cause(races: Sequence[Race]) -> list[list[Race]]:
    """Groups and their races keep the order in which they were found."""
    leaders = list(range(len(races)))

    def leader(number: int) -> int:
        while leaders[number] != number:
            leaders[number] = leaders[leaders[number]]
            number = leaders[number]
        return number

    first_with: dict[Hashable, int] = {}
    for number, race in enumerate(races):
        for sign in _signs(race):
            first, second = sorted((leader(first_with.setdefault(sign, number)), leader(number)))
            leaders[second] = first
    groups: dict[int, list[Race]] = {}
    for number, race in enumerate(races):
        groups.setdefault(leader(number), []).append(race)
    return [*groups.values()]


def _signs(race: Race) -> Iterator[Hashable]:
    """Races that share any of these have one cause."""
    memory = race.memory
    constructs = frozenset(access.stack.construct for access in race.accesses)
    yield source_lines(access.place for access in race.accesses)
    # A variable that should be private, or under a lock, races at every line of the construct that uses it.
    yield constructs, memory.whole.start or memory.address, memory.origin
    if memory.origin and race.element.name:  # the rows of one matrix are many blocks
        yield constructs, race.element.name, memory.origin
    if len(memory.whole) <= _LARGEST_SCALAR or not memory.is_array:
        return
    # Arrays that are used side by side, as in `x[k] += dx; y[k] += dy`, race at one index.
    functions = frozenset(access.place.function for access in race.accesses)
    yield constructs, functions, len(memory.whole), memory.address - memory.whole.start
