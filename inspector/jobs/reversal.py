"""Runs a checked program again with a lock's hand-over reversed, and reports the races that then occur.

Holding a thread back is always a legal schedule, and the detector judges it like any other. So a hand-over
that carries data raises no false alarm: the other thread waits, or takes another branch.
"""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing

from msgspec.structs import replace

from inspector.jobs.again import FirstRun, is_race, lines_of
from inspector.jobs.second_look import second_look
from inspector.model.errors import InputError
from inspector.model.finding import Evidence, Finding
from inspector.model.handover import HandOver
from inspector.model.options import Delay
from inspector.model.progress import REVERSING, Progress
from inspector.model.verdict import Gap
from inspector.trace.trace import Batch, Trace

MOST_RUNS = 3
_SPARE_TICKS = 100_000_000  # the further runs together may be this much longer than the first
_MARGIN = 200_000  # ticks, for the other threads' new course


def reverse_handovers(
    first: FirstRun, handovers: Sequence[HandOver], trace: Trace, progress: Progress
) -> Iterator[Batch]:
    """What each run adds to the trace. Last comes a gap for the hand-overs that were not tried."""
    tried: dict[tuple[int, int], str] = {}  # with what stood in the way
    untried: dict[str, list[HandOver]] = {}
    ticks = trace.end_time + _SPARE_TICKS
    for handover in handovers:
        moment = handover.thread, handover.since
        if not handover.can_be_luck:
            reason = "the program passes much data that way"
        elif moment in tried:
            reason = tried[moment]
        elif len(tried) == MOST_RUNS or handover.until > ticks:
            reason = "that would take too many runs, and `explore` tries more"
        else:
            together = [
                each for each in handovers if (each.thread, each.since) == moment and each.can_be_luck
            ]
            ticks -= handover.until
            try:
                tried[moment] = yield from _reverse(first, together, trace, progress)
            except InputError as error:
                tried[moment] = error.message
            reason = tried[moment]
        if reason:
            untried.setdefault(reason, []).append(handover)
    yield Batch(
        gaps=[
            Gap(
                f"Only a lock orders these accesses, and its other order was not tried: {reason}.",
                tuple(dict.fromkeys(place for handover in group for place in handover.locations)),
            )
            for reason, group in untried.items()
        ]
    )


def _reverse(
    first: FirstRun, handovers: Sequence[HandOver], trace: Trace, progress: Progress
) -> Generator[Batch, None, str]:
    """They are of one thread at one moment. Gives what ended the run too soon, if anything did."""
    thread, since = handovers[0].thread, handovers[0].since
    until = max(each.until for each in handovers)
    delay = Delay(thread, since, until + (until - since) + _MARGIN)
    end = delay.until + max(each.seen for each in handovers) - since
    with closing(first.variant(delay)) as other:
        replay = other.run_again(None, lambda replay: replay.time > end, REVERSING, progress)
        known = {place for each in trace.reported if is_race(each) for place in lines_of(each)}
        races = [each for each in replay.findings if is_race(each) and not known.issuperset(lines_of(each))]
        if races:
            yield Batch(findings=[_of_another_run(race, delay) for race in races])
            other.last_news = replay.time
            detail = second_look(other, races, progress)
            revisions = [
                (_of_another_run(old, delay), _of_another_run(new, delay)) for old, new in detail.revisions
            ]
            yield replace(detail, revisions=revisions)
    return "" if races else replay.obstacle


def _of_another_run(race: Finding, delay: Delay) -> Finding:
    """Its times are not those of the trace."""
    how = (
        f"A lock happened to order them in this run. They race when thread {delay.thread} comes to it later. "
        f"Replay that with `inspector check` and --delay {delay}"
    )
    evidence = (*(replace(item, time=None) for item in race.evidence), Evidence(how))
    return replace(race, time=None, evidence=evidence)
