"""A textbook detector: a vector clock for each logical thread, and every access to every byte kept."""

from collections import defaultdict
from itertools import count


def merge(target, source):
    for thread, time in source.items():
        target[thread] = max(target.get(thread, 0), time)


class LogicalThread:
    _ids = count()

    def __init__(self, *after):
        self.id = next(self._ids)
        self.clock = {self.id: 1}
        self.acquire(*after)
        self.fenced = {}  # what its last release fence published
        self.seen = {}  # what its relaxed loads found, for its next acquire fence

    def acquire(self, *clocks):
        for clock in clocks:
            merge(self.clock, clock)

    def release(self):
        published = dict(self.clock)
        self.clock[self.id] += 1
        return published


class PlainDetector:
    def __init__(self):
        self.races = set()  # pairs of labels, the earlier first
        self._accesses = defaultdict(list)
        self._atomics = defaultdict(dict)

    def access(self, thread, label, addresses, writes, atomic=False):
        for address in addresses:
            for other_label, other, time, other_writes, other_atomic in self._accesses[address]:
                conflicts = (writes or other_writes) and not (atomic and other_atomic)
                if conflicts and time > thread.clock.get(other, 0):
                    self.races.add((other_label, label))
            self._accesses[address].append((label, thread.id, thread.clock[thread.id], writes, atomic))

    def forget(self, addresses):
        for address in addresses:
            self._accesses.pop(address, None)

    def atomic(self, thread, label, addresses, reads, writes, acquires, releases):
        published = self._atomics[addresses[0]]
        if reads:
            merge(thread.clock if acquires else thread.seen, published)
        self.access(thread, label, addresses, writes, atomic=True)
        if writes and releases and not reads:
            published.clear()
        if writes:
            merge(published, thread.release() if releases else thread.fenced)

    def fence(self, thread):
        thread.acquire(thread.seen)
        thread.fenced = thread.release()
