"""A forked child is a copy of the engine too, and goes on simulating.

Its events are dropped. Its findings and gaps go to a file, which the first process reads at its own end.
"""

import fcntl
import os
import select
import signal
from collections import defaultdict
from collections.abc import Iterator
from tempfile import TemporaryFile

import msgspec
from msgspec.structs import replace

from inspector.analysis.campaign import identity
from inspector.analysis.coverage import NEVER_RAN
from inspector.engine.messages import Command, Growth, Report
from inspector.machine.descriptors import set_aside
from inspector.model.finding import Evidence, Finding, FindingKind
from inspector.model.location import Location
from inspector.model.verdict import Gap
from inspector.trace.trace import Batch

_PATIENCE_SECONDS = 5  # for children that outlive the program
_News = tuple[int, Location, Batch]  # a child's process id and its fork


class Family:
    """Made before the first fork. In a child it is the `Parent` of the execution."""

    def __init__(self) -> None:
        with TemporaryFile("a+b") as file:
            self._news = set_aside(os.dup(file.fileno()))
        self._all_ended, self._alive = map(set_aside, os.pipe())  # every child holds the second
        self._lifeline, self._first_alive = map(set_aside, os.pipe())
        self.fork = Location()  # the latest
        self._born_at: Location | None = None

    @property
    def is_child(self) -> bool:
        return self._born_at is not None

    def enter_child(self) -> None:
        """Until it calls `exec`, Linux kills it when the first process ends."""
        if not self.is_child:
            os.close(self._first_alive)
        self._born_at = self.fork
        own = set_aside(os.open(f"/proc/self/fd/{self._lifeline}", os.O_RDONLY | os.O_NONBLOCK))
        os.close(self._lifeline)
        self._lifeline = own
        fcntl.fcntl(own, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(own, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(own, fcntl.F_SETFL, os.O_ASYNC)

    def send(self, report: Report) -> None:
        if isinstance(report, Growth) and (
            report.batch.has_findings or report.batch.gaps or report.batch.outcome
        ):
            whole = report.batch
            part = Batch(
                findings=whole.findings, withdrawn=whole.withdrawn, gaps=whole.gaps, outcome=whole.outcome
            )
            data = msgspec.msgpack.encode((os.getpid(), self._born_at, part))
            os.write(self._news, len(data).to_bytes(4, "little") + data)  # one write, so that none interleave

    def command(self, wait: bool) -> Command | None:
        return Command.RESUME if wait else None

    def progress(self, activity: str, fraction: float | None = None) -> None:
        pass

    def add_children(self, batch: Batch, own: list[Finding], waits: bool) -> None:
        """To the last batch of the first process, which has reported `own` so far."""
        os.close(self._alive)
        ended = select.poll()
        ended.register(self._all_ended, select.POLLIN)
        if not ended.poll(1000 * _PATIENCE_SECONDS * waits):
            batch.gaps.append(Gap("A forked child was still running, and was ended.", (self.fork,), True))
        found: dict[tuple[int, Location], list[Finding]] = defaultdict(list)
        for child, fork, news in self._read_news():
            found[child, fork] = news.applied_to(found[child, fork])
            batch.gaps += [gap for gap in news.gaps if gap.message != NEVER_RAN]
            if news.outcome:
                missed = {place for gap in news.gaps if gap.message == NEVER_RAN for place in gap.locations}
                batch.gaps = [*_never_run_at_all(batch.gaps, missed)]
        known = {*map(identity, batch.applied_to(own))}
        for (_, fork), findings in found.items():
            for finding in findings:
                if finding.kind is FindingKind.CRASH:  # a test may expect it, and its status tells
                    batch.gaps.append(Gap(f"In a forked child: {finding.message}.", finding.locations))
                elif identity(finding) not in known:
                    known.add(identity(finding))
                    batch.findings.append(_of_child(finding, fork))

    def _read_news(self) -> Iterator[_News]:
        data, start = os.pread(self._news, os.fstat(self._news).st_size, 0), 0
        while (end := start + 4 + int.from_bytes(data[start : start + 4], "little")) <= len(data):
            yield msgspec.msgpack.decode(data[start + 4 : end], type=_News)
            start = end


def _never_run_at_all(gaps: list[Gap], missed_by_child: set[Location]) -> Iterator[Gap]:
    for gap in gaps:
        if gap.message != NEVER_RAN:
            yield gap
        elif places := tuple(place for place in gap.locations if place in missed_by_child):
            yield replace(gap, locations=places)


def _of_child(finding: Finding, fork: Location) -> Finding:
    """Its threads and times are not those of the trace."""
    evidence = (*(replace(item, thread=None, time=None) for item in finding.evidence),)
    where = Evidence(f"This happened in the child process that was forked at {fork}")
    return replace(finding, threads=(), time=None, evidence=(*evidence, where))
