"""Runs a checked program again, to log the accesses that the filter left out and should not have."""

from contextlib import closing

from msgspec.structs import replace

from inspector.jobs.again import FirstRun, is_race, lines_of
from inspector.model.doubts import Doubts, Skipping
from inspector.model.progress import SETTLING, Progress
from inspector.model.verdict import Gap
from inspector.trace.trace import Batch, Trace

_SLOWDOWN = 100  # it is the same run, and only logs more


def settle_doubts(first: FirstRun, doubts: Doubts, trace: Trace, progress: Progress) -> Batch:
    """First without the guesses that were wrong, and if others then fail, without any."""
    known = [*filter(is_race, trace.reported)]
    for skipping in (replace(first.journals.skipping or Skipping(), distrusted=doubts.guesses), None):
        with closing(first.variant(None, skipping, doubts.intervals)) as same:
            replay = same.run_again(
                None, lambda now: now.time > doubts.until, SETTLING, progress, _SLOWDOWN, bool(known)
            )
        if not replay.doubts or replay.doubts.since > doubts.until:
            break
    lines = {line for race in known for line in lines_of(race)}
    new = [race for race in replay.findings if is_race(race) and not lines >= lines_of(race)]
    first.last_news = max(first.last_news, replay.time if new else 0)
    gaps = []
    if replay.obstacle and replay.time <= doubts.until:
        gaps.append(Gap(f"Some reads were not compared with later writes: {replay.obstacle}.", (), True))
    outdone = [race for race in known if any(lines_of(race) <= lines_of(other) for other in new)]
    return Batch(findings=new, withdrawn=outdone, gaps=gaps)
