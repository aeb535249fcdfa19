"""Threads that can never go on: where they wait, for whom, and where the absent ones went."""

from collections import defaultdict

from msgspec.structs import replace

from inspector.analysis.teams.evidence import evidence_at
from inspector.analysis.teams.moment import Moment, Wait, describe_wait, moment_at
from inspector.analysis.teams.small_team import small_team_cause
from inspector.analysis.teams.words import at_site, locations_of
from inspector.model.finding import Evidence, Finding, FindingKind, Severity, with_cause
from inspector.trace.events import State
from inspector.trace.records import Clock, Ending
from inspector.trace.trace import Trace
from inspector.wording import name_threads, sentence, threads_do

_MOST_CLAUSES = 6


def wait_groups(moment: Moment) -> dict[Wait, list[int]]:
    """Threads that wait at the same place for the same thing. Those at the end of a region come last."""
    waits = defaultdict(list)
    for thread in moment.threads.values():
        if thread.wait:
            waits[thread.wait].append(thread.id)
    return dict(sorted(waits.items(), key=lambda group: (group[0].at_join, group[0].mutex is None)))


def stuck_threads(trace: Trace, moment: Moment) -> set[int]:
    """The waiting threads that nothing can release."""
    groups = wait_groups(moment)
    stuck = {thread for threads in groups.values() for thread in threads}
    if _ends_hung(trace, moment):
        return stuck
    ended = {thread.id for thread in moment.threads.values() if thread.state is State.ABSENT}
    while free := [
        wait
        for wait in groups
        if stuck.isdisjoint(wait.awaited or ())
        and (wait.mutex is None or ended.isdisjoint(wait.awaited or ()))
    ]:
        for wait in free:
            stuck.difference_update(groups.pop(wait))
    return stuck


def with_deadlock(trace: Trace, findings: list[Finding]) -> list[Finding]:
    """Adds the deadlock at the end of the trace, if any. The producer's finding of a spin is extended."""
    ending = trace.outcome and trace.outcome.ending
    if ending in (Ending.EXITED, Ending.CRASHED) or not len(trace.events):
        return findings
    if any(finding.kind is FindingKind.DEADLOCK and finding.ranks for finding in findings):
        return findings  # between ranks, which this trace alone cannot explain
    moment = moment_at(trace, trace.end_time)
    stuck = stuck_threads(trace, moment)
    spin = next((finding for finding in findings if finding.kind is FindingKind.DEADLOCK), None)
    if not stuck and not spin and ending is not Ending.HUNG:
        return findings
    groups = {wait: threads for wait, threads in wait_groups(moment).items() if threads[0] in stuck}
    hang = _finding(trace, moment, groups, spin) if stuck or not spin else spin
    # OpenMP's own barriers know the size of the team, and a lock does not count threads.
    counting = [
        *(spin.threads if spin else ()),
        *(each for each in stuck if moment.threads[each].state is State.BLOCKED),
    ]
    if cause := small_team_cause(trace, moment, counting):
        hang = with_cause(hang, cause)
    return [hang, *(finding for finding in findings if finding is not spin)]


def _ends_hung(trace: Trace, moment: Moment) -> bool:
    """A real run that was killed is taken as hung if all its threads were waiting for something."""
    if trace.outcome is None or moment.row < len(trace.events) - 1:
        return False
    if trace.outcome.ending is Ending.STOPPED and trace.clock is not Clock.TICKS:
        alive = [
            thread for thread in moment.threads.values() if thread.state not in (State.ABSENT, State.IDLE)
        ]
        if any(thread.state is State.BLOCKED for thread in alive):
            return False  # a deadline, or a thread that was not recorded, may end such a wait
        return all(thread.wait and thread.wait.awaited != frozenset() for thread in alive)
    return trace.outcome.ending is Ending.HUNG


def _finding(trace: Trace, moment: Moment, groups: dict[Wait, list[int]], spin: Finding | None) -> Finding:
    clauses = [_clause(trace, moment, wait, threads) for wait, threads in groups.items()]
    evidence: list[Evidence] = []
    for clause, (wait, threads) in list(zip(clauses, groups.items(), strict=True))[:_MOST_CLAUSES]:
        since = moment.threads[threads[0]].since
        evidence.append(evidence_at(trace, clause, threads[0], since, 0 if wait.at_join else wait.site))
        if wait.mutex is not None:
            lock = moment.locks[wait.mutex]
            evidence += [
                evidence_at(
                    trace, f"thread {hold.thread} took {lock.name}", hold.thread, hold.since, hold.site
                )
                for hold in lock.owners
            ]
    if len(clauses) > _MOST_CLAUSES:
        rest = sum(map(len, list(groups.values())[_MOST_CLAUSES:]))
        clauses[_MOST_CLAUSES:] = [f"{rest:,} more wait elsewhere"]
    story = "; ".join(clauses + _whereabouts(moment, groups))
    locations = locations_of(trace, (wait.site for wait in groups))
    threads = sorted(thread for threads in groups.values() for thread in threads)
    if spin:
        return replace(
            spin,
            message=f"{spin.message.rstrip('.')}. {sentence(f'meanwhile {story}')}",
            locations=tuple(dict.fromkeys(spin.locations + locations)),
            threads=(*spin.threads, *threads),
            evidence=(*spin.evidence, *evidence),
        )
    message = f"Deadlock: {story or 'no thread can go on'}."
    return Finding(
        FindingKind.DEADLOCK, Severity.ERROR, message, locations, tuple(threads), moment.time, tuple(evidence)
    )


def _clause(trace: Trace, moment: Moment, wait: Wait, threads: list[int]) -> str:
    if wait.at_join:
        return f"{threads_do(threads, 'is', 'are')} {describe_wait(trace, wait)}"
    clause = f"{threads_do(threads, 'waits', 'wait')} {describe_wait(trace, wait)}"
    if wait.mutex is not None and wait.awaited:
        owners = "it" if list(wait.awaited) == threads else name_threads(wait.awaited)
        return f"{clause}, which {owners} took{at_site(trace, moment.locks[wait.mutex].owners[0].site)}"
    return f"{clause} for {name_threads(wait.awaited)}" if wait.awaited else clause


def _whereabouts(moment: Moment, groups: dict[Wait, list[int]]) -> list[str]:
    """Of awaited threads that do not wait themselves."""
    awaited = {thread for wait in groups for thread in wait.awaited or ()}
    clauses = []
    for state, verbs in (
        (State.ABSENT, ("has ended", "have ended")),
        (State.IDLE, ("has left the region and is idle", "have left the region and are idle")),
    ):
        if threads := [
            each.id for each in moment.threads.values() if each.id in awaited and each.state is state
        ]:
            clauses.append(threads_do(threads, *verbs))
    return clauses
