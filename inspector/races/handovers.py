"""The kernel's hand-overs of locks, as a further run needs them."""

from inspector.machine.guest import Host
from inspector.model.handover import HandOver
from inspector.races.arena import Arena
from inspector.races.records import ANCHOR, ROUTINE_HANDOVERS


class HandOvers:
    def __init__(self, host: Host, arena: Arena) -> None:
        self._host, self._rows, self._state = host, arena.handovers, arena.state
        self._seen: dict[int, int] = {}

    def note_time(self, now: int) -> None:
        """The kernel may be writing a row, but no further than the guest has come."""
        if self._state[0]["handovers"] > len(self._seen):
            self._seen = dict.fromkeys(self._rows["repeats"].nonzero()[0].tolist(), now) | self._seen

    def all(self, now: int) -> list[HandOver]:
        """Once the kernel has finished. The earliest comes first."""
        self.note_time(now)
        anchor, found = self._host.address_of(ANCHOR) or 0, []
        for index, seen in self._seen.items():
            row = self._rows[index]
            thread, since, until, repeats = (
                int(row[name]) for name in ("thread", "since", "until", "repeats")
            )
            frames = (self._host.frames_at(anchor + int(row[name]))[:1] for name in ("earlier", "later"))
            places = tuple(place for each in frames for place in each)
            found.append(
                HandOver(thread, since, until, seen, since >= 0 and repeats < ROUTINE_HANDOVERS, places)
            )
        return sorted(found, key=lambda each: (each.until, each.since, each.thread, str(each.locations)))
