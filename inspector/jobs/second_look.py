"""Runs a checked program again up to its races, for the iterations and the values of their accesses.

The first run cannot know those, as it merges a thread's reads and moves probes out of loops. The second is of
a build with samples, and follows the first one's turns. So its findings fit the first run's trace.
"""

import re
from collections.abc import Sequence
from operator import ge

from inspector.analysis.campaign import identity
from inspector.building.samples import unoptimised, with_samples
from inspector.jobs.again import FirstRun, Replay
from inspector.model.errors import InputError
from inspector.model.finding import Finding
from inspector.model.progress import LOOKING_AGAIN, Progress
from inspector.model.verdict import Gap
from inspector.trace.trace import Batch

_UNOPTIMISED_TICKS = 100_000_000  # a race that comes later is not worth a run that is ten times as slow


def second_look(first: FirstRun, races: Sequence[Finding], progress: Progress) -> Batch:
    """Gives the findings that say more now, and a gap for the others."""
    stacks = [item.stack for race in races for item in race.evidence if item.stack]
    watched = {(stack[0].file, stack[0].line) for stack in stacks if stack[0].line}
    callers = {(frame.file, frame.line) for stack in stacks for frame in stack if frame.line}

    def revisions(findings: Sequence[Finding]) -> dict[int, Finding]:
        whole = [each for each in findings if all((item.time or 0) >= 0 for item in each.evidence)]
        pairs = ((index, new) for new in whole for index, old in enumerate(races) if _is_same(old, new))
        return dict(pairs)

    def is_enough(replay: Replay) -> bool:
        """Its threads overlap differently between calls of the runtime, so it gets twice the ticks."""
        return replay.time > 2 * first.last_news or len(revisions(replay.findings)) == len(races)

    try:
        progress(LOOKING_AGAIN, None)
        first.require_repeatable()
        plain, waiting = first.build, lambda *_: progress(LOOKING_AGAIN, None)
        lacks_origin = any(not (race.memory and race.memory.allocated_at) for race in races)
        if lacks_origin and first.last_news < _UNOPTIMISED_TICKS:
            plain = unoptimised(plain, waiting)
        if (build := with_samples(plain, watched, callers, waiting)) is None:
            raise InputError("their lines have no IR with debug information")
        again = first.run_again(build, is_enough, LOOKING_AGAIN, progress)
        revised, reason = revisions(again.findings), again.obstacle or "running again did not meet them"
    except InputError as error:
        revised, reason = {}, error.message
    missed = [place for index, race in enumerate(races) if index not in revised for place in race.locations]
    gap = Gap(f"These races lack their iterations and values: {reason}.", tuple(dict.fromkeys(missed)))
    return Batch(revisions=[(races[index], new) for index, new in revised.items()], gaps=[gap] * bool(missed))


def _is_same(old: Finding, new: Finding) -> bool:
    """A run's finding improves as it goes on, and must have come as far as the old one."""
    return identity(old) == identity(new) and all(map(ge, _detail(new), _detail(old)))


def _detail(race: Finding) -> tuple[int, int]:
    return len(race.threads), len(re.findall(r"\w+", race.memory.expression)) if race.memory else 0
