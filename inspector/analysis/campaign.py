"""The schedules of a campaign, and what they showed when taken together."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import count, cycle, zip_longest

from msgspec import Struct
from msgspec.structs import replace

from inspector.analysis.coverage import NEVER_RAN
from inspector.model.finding import Acceptance, Evidence, Finding, FindingKind, Severity, rank, tally
from inspector.model.options import RunOptions
from inspector.model.verdict import Assessment, Gap, Verdict
from inspector.races.race import source_lines
from inspector.trace.records import Ending
from inspector.wording import counted

# Small, odd, and larger than short loops. Most come twice in a round, so that outputs can be compared.
_OTHER_TEAM_SIZES = (2, 3, 2, 37, 3, 5, 4, 5, 2, 4, 200, 3, 7, 2, 13, 7)
_LONGEST_QUOTE = 120


class Schedule(Struct, frozen=True, order=True):
    seed: int
    team_size: int

    def applied_to(self, options: RunOptions) -> RunOptions:
        return replace(options, seed=self.seed, threads=self.team_size)

    def __str__(self) -> str:
        return f"--seed {self.seed} --threads {self.team_size}"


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

    def __repr__(self) -> str:
        return f"<Trial {self.schedule}: {self.verdict}, {tally(self.findings)}>"

    @property
    def verdict(self) -> Verdict:
        return Assessment.of(self.findings, self.coverage).verdict


class Sighting(Struct, frozen=True):
    finding: Finding  # as `schedule` shows it
    schedule: Schedule
    schedules: int  # how many showed it


def plan(first: Schedule, team_sizes: Sequence[int] = ()) -> Iterator[Schedule]:
    """Each has a seed of its own. Unless sizes are given, every third has the first one's size."""
    others = cycle(_OTHER_TEAM_SIZES)
    sizes = (
        cycle(team_sizes)
        if team_sizes
        else (next(others) if turn % 3 else first.team_size for turn in count())
    )
    return map(Schedule, count(first.seed), sizes)


class Campaign:
    """It comes out the same in whatever order the trials end."""

    def __init__(self, planned: int = 0, sources: Mapping[str, str] | None = None) -> None:
        self.sources = dict(sources or {})
        self.planned = planned  # schedules
        self.was_cancelled = False
        self.engine_seconds = 0.0
        self.trials: list[Trial] = []
        self._sightings: dict[object, Sighting] = {}
        self._outputs: dict[str, str] = {}  # so that equal ones are held once

    def __repr__(self) -> str:
        result, size = self.assessment(), counted(len(self.trials), "schedule")
        return f"<Campaign of {size}: {result.verdict}, {tally(result.findings)}>"

    def add(self, trial: Trial) -> None:
        self.engine_seconds += trial.engine_seconds
        kept = []
        for key, finding in {identity(finding): finding for finding in reversed(trial.findings)}.items():
            earlier = self._sightings.get(key)
            if earlier is None or trial.schedule < earlier.schedule:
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
        found = [*_whole_races(wanted, len(self.trials)), *(() if accepted else self._varying_output())]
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
            for gap in trial.coverage:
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

    def _varying_output(self) -> Iterator[Sighting]:
        """A program may well print its team's size, so only a difference at one size is a warning."""
        finished = sorted(
            (t for t in self.trials if t.ending is Ending.EXITED), key=lambda trial: trial.schedule
        )
        by_size = defaultdict(list)
        for trial in finished:
            by_size[trial.schedule.team_size].append(trial)
        comparisons = [(trials, Severity.WARNING, "between schedules") for trials in by_size.values()]
        for trials, severity, cause in (*comparisons, (finished, Severity.NOTE, "with the team size")):
            if others := [trial for trial in trials if _result(trial) != _result(trials[0])]:
                results = len({_result(trial) for trial in finished})
                message = (
                    f"The program's result varies {cause}: {results} different ones in {len(finished)} runs."
                )
                evidence = tuple(map(Evidence, _first_difference(trials[0], others[0])))
                differing = sum(_result(trial) != _result(finished[0]) for trial in finished)
                finding = Finding(FindingKind.VARYING_OUTPUT, severity, message, evidence=evidence)
                yield Sighting(finding, others[0].schedule, differing)
                return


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
    for race in sorted(races, key=lambda each: (-len(source_lines(each.finding.locations)), each.schedule)):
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


def _first_difference(*trials: Trial) -> list[str]:
    for number, lines in enumerate(
        zip_longest(*(_result(t)[0].splitlines(keepends=True) for t in trials)), 1
    ):
        if lines[0] != lines[1]:
            quotes = [
                "missing" if line is None else repr(line.rstrip("\n")[:_LONGEST_QUOTE]) for line in lines
            ]
            return [
                f"With {t.schedule}, line {number} is {quote}"
                for t, quote in zip(trials, quotes, strict=True)
            ]
    return [f"With {trial.schedule}, it exits with status {trial.exit_code}" for trial in trials]
