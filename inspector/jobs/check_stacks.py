"""Judges the stacks of a Check, whose probes change the frames, by the frames of the build without them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from msgspec.structs import replace

from inspector.analysis.stack.deepest import DeepestStacks
from inspector.analysis.stack.overflow import Crossing, Overflow, describe_chain, overflow_findings
from inspector.model.build import Build
from inspector.model.errors import Cancelled, InputError
from inspector.model.finding import FindingKind
from inspector.model.progress import Progress
from inspector.model.verdict import Gap
from inspector.trace.events import ThreadType
from inspector.trace.records import Ending, Outcome, Site, ThreadInfo
from inspector.trace.table import Column
from inspector.trace.trace import Batch, Trace
from inspector.wording import format_size

if TYPE_CHECKING:
    from inspector.analysis.frames.recount import Recounter

# The other build is made only for a stack that might pass its limit if its frames grew by this much.
_GROWTH = 4
_SMALL_FRAME = 1000
# How x86-64 and s390x prologues make a larger one, with or without stack clash protection.
_LARGE_FRAMES = (r"subq\s+\$(\d{4,}), *%r(?:sp|11)", r"leaq\s+-(\d{4,})\(%rsp\)", r"%r15, *-(\d{4,})")
_PROBES_OWN_BYTES = 16 << 10
_FRAMES_REPORTED = 64


class StackJudge:
    """Sees a Check's batches before its trace does, since that may not keep their stack rows."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._deepest: defaultdict[int, DeepestStacks] = defaultdict(DeepestStacks)

    def judged(self, batch: Batch, progress: Progress) -> Batch:
        """The last batch gains the overflows, and loses those that only the probes caused."""
        trace, build = self._trace, self._trace.build
        if build is None or not build.options.race_probes:
            return batch
        for thread_id, rows in batch.stacks.items():
            self._deepest[thread_id].add(rows)
        if batch.outcome is None or batch.outcome.ending is Ending.STOPPED:
            return batch
        threads = {thread.id: thread for thread in (*trace.threads, *batch.threads)}.values()
        largest = _largest_frame(build)
        suspects = [thread for thread in threads if self._is_near_limit(thread, largest)]
        if not suspects:
            return batch
        sites = [*trace.sites, *batch.sites]
        try:
            return self._with_overflows(batch, suspects, sites, _recounter(build, sites, progress))
        except (InputError, Cancelled, KeyboardInterrupt) as error:
            cause = f": {error.message}" if isinstance(error, InputError) else ""
            message = f"Stacks were not judged, for want of a build without race probes{cause}"
            is_over = any(self._is_over(thread, thread.stack_peak) for thread in suspects)
            return replace(batch, gaps=[*batch.gaps, Gap(message, incomplete=is_over)])

    def _thread_local(self, thread: ThreadInfo) -> int:
        return 0 if thread.type is ThreadType.INITIAL else int(self._trace.facts["static_tls_bytes"])

    def _is_over(self, thread: ThreadInfo, depth: int) -> bool:
        return depth + self._thread_local(thread) > thread.stack_limit

    def _is_near_limit(self, thread: ThreadInfo, largest_frame: int) -> bool:
        """The other build may inline the largest frame, also into every round of a recursion."""
        stacks = self._deepest[thread.id].stacks()
        rounds = max((int(np.bincount(stack["site"]).max()) for stack in stacks), default=0)
        return self._is_over(thread, thread.stack_peak * _GROWTH + rounds * largest_frame)

    def _with_overflows(
        self, batch: Batch, suspects: list[ThreadInfo], sites: list[Site], recounter: "Recounter"
    ) -> Batch:
        over = {thread.id for thread in suspects if self._is_over(thread, thread.stack_peak)}
        # The engine reports a thread that used up all the stack that it could be lent, probes and all.
        ran_out = [
            finding
            for finding in batch.findings
            if finding.kind is FindingKind.STACK_OVERFLOW and over.issuperset(finding.threads)
        ]
        exhausted = {thread for finding in ran_out for thread in finding.threads}
        overflows, doubts, outcome = [], [], batch.outcome
        for thread in suspects:
            found = list(self._judge(thread, sites, recounter, thread.id in exhausted))
            certain = [each for each in found if isinstance(each, Overflow)]
            overflows += [max(certain, key=lambda each: each.need)] if certain else []
            doubts += [] if certain else [each for each in found if isinstance(each, Gap)]
        if exhausted and exhausted.isdisjoint(each.thread.id for each in overflows):
            message = "The check ended early: with race probes, a thread outgrew all its stack."
            doubts.append(Gap(message, ran_out[0].locations, incomplete=True))
            outcome = Outcome(Ending.STOPPED, engine_seconds=outcome.engine_seconds if outcome else None)
        findings = [*(each for each in batch.findings if each not in ran_out), *overflow_findings(overflows)]
        return replace(batch, findings=findings, gaps=[*batch.gaps, *dict.fromkeys(doubts)], outcome=outcome)

    def _judge(
        self, thread: ThreadInfo, sites: list[Site], recounter: "Recounter", is_exhausted: bool
    ) -> Iterator[Overflow | Gap]:
        thread_local, stacks = self._thread_local(thread), self._deepest[thread.id].stacks()
        # Objects and libraries leave no rows, and take the same in both builds.
        unseen = thread.stack_peak - (int(stacks[0]["depth"][-1]) if stacks else 0)
        more = thread_local + max(unseen - _PROBES_OWN_BYTES, 0)
        if more > thread.stack_limit:
            yield Overflow(thread, more, thread_local, Crossing(), is_exhausted)
        for stack in stacks:
            certain, with_leaves, with_doubtful = recounter.recount(stack)
            room = thread.stack_limit - more
            if certain[-1] > room:
                crossing = _crossing(stack[: int(certain.searchsorted(room, "right")) + 1], sites)
                yield Overflow(thread, int(certain[-1]) + more, thread_local, crossing, is_exhausted)
            elif max(with_leaves, with_doubtful) > room:
                message = (
                    f"A stack may pass its limit of {format_size(thread.stack_limit)}, but race probes "
                    "changed its calls too much to tell. `inspector run` measures it."
                )
                yield Gap(message, (sites[stack["site"][-1]].location,), incomplete=with_leaves > room)
            more = thread_local


def _largest_frame(build: Build) -> int:
    found = (re.findall(pattern, unit.assembly or "") for unit in build.units for pattern in _LARGE_FRAMES)
    return max((int(size) for sizes in found for size in sizes), default=_SMALL_FRAME)


def _crossing(stack: Column, sites: list[Site]) -> Crossing:
    callers = [sites[site].location for site in stack["caller"][:-_FRAMES_REPORTED:-1] if site]
    chain = describe_chain(stack["site"], lambda site: sites[site].location.function)
    return Crossing(int(stack["time"][-1]), (sites[stack["site"][-1]].location, *callers), chain)


def _recounter(probed: Build, sites: list[Site], progress: Progress) -> "Recounter":
    from inspector.analysis.frames.program import Program
    from inspector.analysis.frames.recount import Recounter
    from inspector.jobs.build import build
    from inspector.jobs.stack import machine_code

    plain = build(probed, progress=progress, race_probes=False)
    return Recounter(Program(machine_code(probed, progress)), Program(machine_code(plain, progress)), sites)
