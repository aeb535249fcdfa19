"""The schedules of a campaign, and what they showed when taken together."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import count, cycle, zip_longest

from msgspec import Struct
from msgspec.structs import replace

from inspector.analysis.coverage import NEVER_RAN
from inspector.analysis.divergence import Course, Divergence, find_divergence
from inspector.model.finding import Acceptance, Evidence, Finding, FindingKind, Severity, rank, tally
from inspector.model.options import RunOptions
from inspector.model.region_state import RegionState
from inspector.model.verdict import Assessment, Gap, Verdict
from inspector.races.race import source_lines
from inspector.trace.records import Ending
from inspector.wording import counted

# Small, odd, and larger than short loops. Most come twice in a round, so that outputs can be compared.
_OTHER_TEAM_SIZES = (2, 3, 2, 37, 3, 5, 4, 5, 2, 4, 200, 3, 7, 2, 13, 7)
THREAD_LIMIT = "OMP_THREAD_LIMIT"
_THREAD_LIMITS, _LIMITED_TURN = (3, 1, 2, 5), 6  # every sixth schedule has one
_ONLY_WHEN_LIMITED = (
    f"This appears only when teams are smaller than the program asks for, as under {THREAD_LIMIT}"
)
_LONGEST_QUOTE = 120


class Schedule(Struct, frozen=True, order=True):
    seed: int
    team_size: int
    thread_limit: int = 0

    def applied_to(self, options: RunOptions) -> RunOptions:
        limit = {THREAD_LIMIT: str(self.thread_limit)} if self.thread_limit else {}
        return replace(
            options, seed=self.seed, threads=self.team_size, environment=options.environment | limit
        )

    def __str__(self) -> str:
        limit = f" under {THREAD_LIMIT}={self.thread_limit}" * bool(self.thread_limit)
        return f"--seed {self.seed} --threads {self.team_size}{limit}"


class Trial(Struct, frozen=True):
    """One check of the program."""

    schedule: Schedule
    findings: list[Finding]  # the accepted ones too
    ending: Ending
    exit_code: int | None
    stdout: str
    events: int
    engine_seconds: float
    coverage: list[Gap] = []
    stale: list[Acceptance] = []
    sources: dict[str, str] = {}  # of a command's findings
    is_output_repeatable: bool = True  # a test runner prints times, and a launcher mixes its ranks' lines
    forbids_smaller_teams: bool = False
    regions: list[RegionState] = []  # if the run kept them

    def __repr__(self) -> str:
        return f"<Trial {self.schedule}: {self.verdict}, {tally(self.findings)}>"

    @property
    def verdict(self) -> Verdict:
        findings = [_softened(each, self.schedule) for each in self.findings]
        return Assessment.of(findings, self.coverage).verdict


class Sighting(Struct, frozen=True):
    finding: Finding  # as `schedule` shows it
    schedule: Schedule
    schedules: int  # how many showed it


def plan(first: Schedule, team_sizes: Sequence[int] = (), may_limit: bool = False) -> Iterator[Schedule]:
    """Each has a seed of its own. Unless sizes are given, every third has the first one's size."""
    others, given, limits = cycle(_OTHER_TEAM_SIZES), cycle(team_sizes), cycle(_THREAD_LIMITS)
    for turn, seed in enumerate(count(first.seed)):
        if team_sizes:
            yield Schedule(seed, next(given))
        elif may_limit and turn % _LIMITED_TURN == _LIMITED_TURN - 1:
            yield Schedule(seed, first.team_size, next(limits))
        else:
            yield Schedule(seed, next(others) if turn % 3 else first.team_size)


class Campaign:
    """It comes out the same in whatever order the trials end."""

    def __init__(self, planned: int = 0, sources: Mapping[str, str] | None = None) -> None:
        self.sources = dict(sources or {})
        self.planned = planned  # schedules
        self.was_cancelled = False
        self.engine_seconds = 0.0
        self.trials: list[Trial] = []
        self._sightings: dict[object, Sighting] = {}
        self.divergence: Divergence | None = None
        self._outputs: dict[str, str] = {}  # so that equal ones are held once

    def __repr__(self) -> str:
        result, size = self.assessment(), counted(len(self.trials), "schedule")
        return f"<Campaign of {size}: {result.verdict}, {tally(result.findings)}>"

    def add(self, trial: Trial) -> None:
        self.engine_seconds += trial.engine_seconds
        kept = []
        for key, finding in {identity(finding): finding for finding in reversed(trial.findings)}.items():
            earlier = self._sightings.get(key)
            if earlier is None or _preference(trial.schedule) < _preference(earlier.schedule):
                earlier = Sighting(finding, trial.schedule, earlier.schedules if earlier else 0)
            self._sightings[key] = replace(earlier, schedules=earlier.schedules + 1)
            kept.append(earlier.finding)
        stdout = self._outputs.setdefault(trial.stdout, trial.stdout)
        self.sources |= trial.sources
        self.trials.append(replace(trial, findings=kept[::-1], stdout=stdout, sources={}))

    def identities(self) -> set[object]:
        return set(self._sightings)

    def sightings(self, accepted: bool = False) -> list[Sighting]:
        """Of the new findings, or of the accepted ones. The gravest first."""
        wanted = [each for each in self._sightings.values() if bool(each.finding.accepted_by) == accepted]
        found = [
            replace(each, finding=_softened(each.finding, each.schedule))
            for each in _whole_races(wanted, len(self.trials))
        ]
        found += [] if accepted else [*self._varying_output(), *self._output_when_limited()]
        return sorted(found, key=lambda s: (rank(s.finding.severity), s.schedule, s.finding.message))

    def findings(self) -> list[Finding]:
        """Each also says how to replay it."""
        return [
            replace(s.finding, evidence=(*s.finding.evidence, Evidence(self._how_to_replay(s))))
            for s in self.sightings()
        ]

    def assessment(self) -> Assessment:
        coverage = sorted(self._coverage(), key=lambda gap: not gap.incomplete)
        accepted = [each.finding for each in self.sightings(accepted=True)]
        times = Counter(entry for trial in self.trials for entry in dict.fromkeys(trial.stale))
        stale = [entry for entry in times if times[entry] == len(self.trials)]
        return Assessment(self.findings(), coverage, accepted, stale)

    def _coverage(self) -> Iterator[Gap]:
        """What any schedule left out, except that a construct need only have run in one."""
        trials = sorted(self.trials, key=lambda trial: trial.schedule)
        if self.was_cancelled or len(trials) < self.planned:
            ended = sum(trial.ending is not Ending.STOPPED for trial in trials)
            how = "was stopped" if self.was_cancelled else "used up its time"
            yield Gap(
                f"The campaign {how} after {ended:,} of {self.planned:,} schedules.", (), self.was_cancelled
            )
        by_message: dict[str, list[tuple[Gap, Schedule]]] = defaultdict(list)
        for trial in trials:
            for gap in (
                each for each in trial.coverage if not (each.incomplete and trial.schedule.thread_limit)
            ):
                by_message[gap.message].append((gap, trial.schedule))
        for message, seen in by_message.items():
            places = Counter(place for gap, _ in seen for place in gap.locations)
            first, schedule = seen[0]
            if message != NEVER_RAN:
                some = f" This holds in {len(seen)} of {len(trials)} schedules, first with {schedule}."
                yield Gap(message + some * (len(seen) < len(trials)), tuple(places), first.incomplete)
            elif never := tuple(place for place, times in places.items() if times >= len(trials)):
                yield Gap(message, never)

    def _how_to_replay(self, sighting: Sighting) -> str:
        share = f"{sighting.schedules} of {len(self.trials)}"
        return f"Seen in {share} schedules. Replay it with `inspector check` and {sighting.schedule}"

    def to_compare(self) -> list[Schedule]:
        """Two whose results differ, and perhaps a third like the first. `compare` takes their runs."""
        if not (found := self._differing_trials()):
            return []
        first, other = found[:2]
        alike = (each for each in self._finished() if each is not first and _result(each) == _result(first))
        peers = [each for each in alike if each.schedule.team_size == first.schedule.team_size]
        return [each.schedule for each in (first, other, *peers[:1])]

    def compare(self, trials: Sequence[Trial]) -> None:
        if trials and all(each.ending is Ending.EXITED for each in trials):
            self.divergence = find_divergence(*(Course(_result(each)[0], each.regions) for each in trials))

    def _finished(self, limited: bool = False) -> list[Trial]:
        ended = (each for each in self.trials if each.ending is Ending.EXITED)
        wanted = (each for each in ended if bool(each.schedule.thread_limit) == limited)
        return sorted(wanted, key=lambda trial: trial.schedule)

    def _differing_trials(self) -> tuple[Trial, Trial, Severity, str] | None:
        """A program may well print its team's size, so only a difference at one size is a warning."""
        finished, by_size = self._finished(), defaultdict(list)
        for trial in finished:
            by_size[trial.schedule.team_size].append(trial)
        comparisons = [(trials, Severity.WARNING, "between schedules") for trials in by_size.values()]
        for trials, severity, cause in (*comparisons, (finished, Severity.NOTE, "with the team size")):
            if others := [trial for trial in trials if _result(trial) != _result(trials[0])]:
                return trials[0], others[0], severity, cause
        return None

    def _varying_output(self) -> Iterator[Sighting]:
        if found := self._differing_trials():
            first, other, severity, cause = found
            finished, divergence = self._finished(), self.divergence
            results = len({_result(trial) for trial in finished})
            message = (
                f"The program's result varies {cause}: {results} different ones in {len(finished)} runs."
            )
            message += f" {divergence.text}" if divergence else ""
            places = (divergence.region,) if divergence else ()
            evidence = tuple(map(Evidence, _first_difference(first, other)))
            differing = sum(_result(trial) != _result(finished[0]) for trial in finished)
            finding = Finding(FindingKind.VARYING_OUTPUT, severity, message, places, evidence=evidence)
            yield Sighting(finding, other.schedule, differing)

    def _output_when_limited(self) -> Iterator[Sighting]:
        """Only what all other runs agree on counts, whatever their team sizes."""
        usual, differing = self._finished(), list[tuple[Trial, list[str]]]()
        for trial in self._finished(limited=True) if len(usual) > 1 else ():
            rows = [_result(each)[0].splitlines() for each in (trial, *usual)]
            lines = enumerate(zip_longest(*rows)) if len({*map(len, rows[1:])}) == 1 else ()
            number = next(
                (n for n, (own, *others) in lines if len({*others}) == 1 and own != others[0]), None
            )
            if number is not None:
                differing.append((trial, _first_difference(usual[0], trial, since=number)))
            elif all(each.exit_code != trial.exit_code for each in usual):
                differing.append((trial, _first_difference(usual[0], trial, since=sum(map(len, rows)))))
        for trial, quotes in differing[:1]:
            message, evidence = "The program gives another result.", tuple(map(Evidence, quotes))
            finding = Finding(FindingKind.VARYING_OUTPUT, Severity.WARNING, message, evidence=evidence)
            yield Sighting(_softened(finding, trial.schedule), trial.schedule, len(differing))


def _preference(schedule: Schedule) -> tuple[bool, Schedule]:
    return bool(schedule.thread_limit), schedule


def _softened(finding: Finding, schedule: Schedule) -> Finding:
    """OpenMP allows a smaller team, but by default no runtime grants one."""
    if not schedule.thread_limit or finding.severity is Severity.NOTE:
        return finding
    message = f"{finding.message} {_ONLY_WHEN_LIMITED}={schedule.thread_limit}."
    return replace(finding, severity=Severity.WARNING, message=message)


def identity(finding: Finding) -> object:
    """Thread numbers and times differ from one schedule to the next, and places do not."""
    places = source_lines(finding.locations)
    subject = places or (finding.severity is Severity.NOTE and finding.message)
    return finding.kind, finding.severity, subject, bool(finding.accepted_by)


def _whole_races(sightings: list[Sighting], trials: int) -> Iterator[Sighting]:
    """A schedule may show only some of the lines of one cause."""
    races = [each for each in sightings if each.finding.kind is FindingKind.DATA_RACE]
    yield from (each for each in sightings if each.finding.kind is not FindingKind.DATA_RACE)
    causes: list[tuple[Sighting, frozenset[object]]] = []
    for race in sorted(
        races,
        key=lambda each: (
            bool(each.schedule.thread_limit),
            -len(source_lines(each.finding.locations)),
            each.schedule,
        ),
    ):
        lines = source_lines(race.finding.locations)
        for number, (whole, its_lines) in enumerate(causes):
            if lines <= its_lines and _origin(race) == _origin(whole):
                causes[number] = (
                    replace(whole, schedules=min(whole.schedules + race.schedules, trials)),
                    its_lines,
                )
                break
        else:
            causes.append((race, lines))
    yield from (whole for whole, _ in causes)


def _origin(race: Sighting) -> object:
    return race.finding.memory and race.finding.memory.allocated_at


def _result(trial: Trial) -> tuple[str, int | None]:
    return trial.stdout if trial.is_output_repeatable else "", trial.exit_code


def _first_difference(*trials: Trial, since: int = 0) -> list[str]:
    for number, lines in enumerate(
        zip_longest(*(_result(t)[0].splitlines(keepends=True) for t in trials)), 1
    ):
        if number > since and lines[0] != lines[1]:
            quotes = [
                "missing" if line is None else repr(line.rstrip("\n")[:_LONGEST_QUOTE]) for line in lines
            ]
            return [
                f"With {t.schedule}, line {number} is {quote}"
                for t, quote in zip(trials, quotes, strict=True)
            ]
    return [f"With {trial.schedule}, it exits with status {trial.exit_code}" for trial in trials]
