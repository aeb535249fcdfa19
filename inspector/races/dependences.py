"""Which sibling tasks a task's `depend` clauses order it after."""

from collections.abc import Callable, Iterable, Sequence
from typing import Generic, NamedTuple, TypeVar

from inspector.trace.events import Dependence

_IN, _MUTEXINOUTSET, _INOUTSET = Dependence.IN, Dependence.MUTEXINOUTSET, Dependence.INOUTSET
_ALL_MEMORY = (Dependence.OUT_ALL_MEMORY, Dependence.INOUT_ALL_MEMORY)
_SHAREABLE = (_IN, _MUTEXINOUTSET, _INOUTSET)

Clock = TypeVar("Clock")


class _Group(NamedTuple, Generic[Clock]):
    """Successive tasks that name a variable in the same way, and so do not wait for each other."""

    type: int
    done: Clock  # each member leaves its order here
    previous: Clock | None  # the `done` of the group before


class Dependences(Generic[Clock]):
    """Of one task's children."""

    def __init__(self, new_clock: Callable[[], Clock]) -> None:
        self._new_clock = new_clock
        self._groups: dict[int, _Group[Clock]] = {}
        self._all_memory: Clock | None = None

    def awaited(self, clauses: Iterable[tuple[int, int]]) -> list[Clock]:
        clocks = [self._all_memory]
        for address, dependence_type in clauses:
            if dependence_type in _ALL_MEMORY:
                clocks += [group.done for group in self._groups.values()]
            elif group := self._groups.get(address):
                if dependence_type != group.type or dependence_type not in (_IN, _INOUTSET):
                    clocks.append(group.done)  # a mutexinoutset group's clock also serves as its lock
                clocks.append(group.previous)
        return [clock for clock in clocks if clock is not None]

    def add(self, clauses: Sequence[tuple[int, int]]) -> tuple[list[Clock], list[Clock]]:
        """The clocks that a new task acquires when it begins, and those that it releases when it is done."""
        awaited, released = self.awaited(clauses), []
        for address, dependence_type in clauses:
            if dependence_type in _ALL_MEMORY:
                self._groups.clear()
                self._all_memory = self._new_clock()
                return awaited, [self._all_memory]
            group = self._groups.get(address)
            if group is None or group.type != dependence_type or dependence_type not in _SHAREABLE:
                previous = group.done if group else None
                group = self._groups[address] = _Group(dependence_type, self._new_clock(), previous)
                if dependence_type == _MUTEXINOUTSET:
                    awaited.append(group.done)
            released.append(group.done)
        return awaited, released
