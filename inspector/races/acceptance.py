"""Which races the user has accepted: by ThreadSanitizer's suppressions, or by an annotation."""

from collections.abc import Iterator, Sequence

from inspector.ir.names import demangle
from inspector.known.suppressions import RACE, RACE_TOP, names_of, parse_suppressions
from inspector.machine.guest import Entry, GuestThread, Host
from inspector.model.errors import InputError
from inspector.model.finding import Acceptance
from inspector.model.known import Suppression
from inspector.model.location import Location
from inspector.races.arena import CAPACITY, Arena
from inspector.races.race import Race


class Acceptor:
    def __init__(self, host: Host, arena: Arena, suppressions: Sequence[Suppression]) -> None:
        self._host, self._arena = host, arena
        self._suppressions = [*suppressions]
        self._benign: dict[range, Acceptance] = {}
        self.entries = {
            "__inspector_benign_race": Entry("pippp", self._note_benign),
            "__inspector_suppress": Entry("p", self._add_defaults),
        }

    def of(self, race: Race) -> tuple[Acceptance, ...]:
        benign = (reason for span, reason in self._benign.items() if race.memory.address in span)
        return (*benign, *(each.acceptance for each in self._suppressions if self._hides(each, race)))

    def _hides(self, suppression: Suppression, race: Race) -> bool:
        if suppression.type == RACE_TOP:
            tops = (frame for access in race.accesses for frame in access.stack.compiled[:1])
            return suppression.matches(names_of(tops))
        return suppression.type == RACE and suppression.matches(self._all_names(race))

    def _all_names(self, race: Race) -> Iterator[str]:
        """As ThreadSanitizer prints them, and as we do."""
        for access in race.accesses:
            yield from names_of(access.stack.compiled)
            yield from (place.function for place in access.stack.places if " at " not in place.function)
        if symbol := self._host.symbol_at(race.memory.address):
            yield demangle(symbol[0])

    def _note_benign(
        self, thread: GuestThread, file: int, line: int, address: int, size: int, description: int
    ) -> None:
        span, count, text = range(address, address + size), len(self._benign), thread.memory.string
        if span in self._benign:
            return
        place = Location(text(file) if file else "", max(line, 0))
        if count == CAPACITY.benign:
            raise InputError(f"the program calls more than {count:,} places in memory benign", place)
        reason = f"a benign race: {text(description)}" if description else "a benign race"
        self._benign[span] = Acceptance(reason, place)
        self._arena.benign[count] = address, min(span.stop, 1 << 62)
        self._arena.state[0]["benign"] = count + 1

    def _add_defaults(self, thread: GuestThread, text: int) -> None:
        if text:
            self._suppressions += parse_suppressions(
                thread.memory.string(text), "__tsan_default_suppressions"
            )
