"""The events of a run, from when they happen until they are sent."""

from collections.abc import Callable, Mapping

from inspector.compiled.functions import compiled, interpreted
from inspector.compiled.memo import Memo
from inspector.compiled.primitives import rows_at
from inspector.compiled.structs import Struct, held, word
from inspector.machine.memory import map_pages
from inspector.trace.events import EVENT

_CAPACITY = 1 << 16


class EventLog(Struct):
    count: int = word()  # of the whole run
    is_brief: bool = word()  # events of tasks are then only counted, unless a thread's state changes
    is_observed: bool = word()  # an OMPT tool must hear of every event
    omitted: int = word()  # since the last batch
    rows: int = word()
    used: int = word()
    sites: Memo = held()

    observer: Callable[..., bool]  # takes what `log_for` does, but for the state. False drops the event

    def __init__(self, site_ids: Mapping[int, int]) -> None:
        """`site_ids` numbers any guest address."""
        self._pages, self.rows = map_pages(_CAPACITY * EVENT.itemsize)
        self._earlier: list[bytes] = []
        self._site_ids, self.sites = site_ids, Memo()

    @compiled
    def add(
        self, time: int, thread: int, kind: int, detail: int, subject: int, value: int, site: int, state: int
    ) -> None:
        if self.used == _CAPACITY:
            self._make_room()
        row = rows_at(EVENT, self.rows)[self.used]
        row.time, row.thread, row.kind, row.detail = time, thread, kind, detail
        row.subject, row.value, row.site, row.state = subject, value, site, state
        self.used += 1
        self.count += 1

    @compiled
    def omits_tasks(self, events: int) -> bool:
        """Counts that many, if it does."""
        if self.is_brief:
            self.omitted += events
        return self.is_brief

    @compiled
    def site_at(self, address: int) -> int:
        """For the `site` column. 0 gives 0."""
        return address and (self.sites.find(address) or self.sites.keep(address, self._site_id(address)))

    def take(self) -> bytes:
        self._make_room()
        parts, self._earlier = self._earlier, []
        return b"".join(parts)

    @interpreted
    def _make_room(self) -> None:
        self._earlier.append(self._pages[: self.used * EVENT.itemsize])
        self.used = 0

    @interpreted
    def _site_id(self, address: int) -> int:
        return self._site_ids[address]
