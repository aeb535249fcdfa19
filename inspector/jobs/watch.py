"""Watch: runs a program, and lists values at each visit of a line or at each write."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice
from typing import NamedTuple

from inspector.engine.process import EngineProcess
from inspector.jobs.build import Program, build, options_of
from inspector.jobs.replay import JournalEnded, Replay, parse_place
from inspector.jobs.run import Run
from inspector.model.build import Build, Language
from inspector.model.errors import Cancelled, InputError
from inspector.model.location import Location
from inspector.model.options import BuildOptions, RunOptions, for_a_run
from inspector.model.progress import Progress, no_progress
from inspector.model.values import Sample, Visit
from inspector.trace.trace import Trace
from inspector.values.code import match_file
from inspector.values.syntax import parse

_VISITS_TO_JUDGE_BY = 1000
_MOST_SYSTEM_CALLS = 5_000_000


class Answer(NamedTuple):
    samples: list[Sample]
    obstacle: Cancelled | JournalEnded | None  # to the rest of them

    def whole(self) -> list[Sample]:
        """Or what there was when the caller cancelled."""
        if isinstance(self.obstacle, JournalEnded):
            raise self.obstacle
        return self.samples


class Question:
    """What is to be listed. A mistake in it is refused before the program runs, where that can be."""

    def __init__(
        self,
        at: Location | str | None,
        expressions: Sequence[str] | str,
        writes: str | None,
        limit: int | None,
    ) -> None:
        self._place = None if at is None else parse_place(at)
        self._expressions = [expressions] if isinstance(expressions, str) else [*expressions]
        self._writes, self._limit = writes, limit
        if (writes is not None and self._expressions) or (writes is None and not (at and self._expressions)):
            raise InputError(
                "give either a line and the expressions to print there, or one whose writes to list"
            )
        if limit is not None and limit < 1:
            raise InputError(f"the limit must be at least 1, and is {limit}")

    def first_run(
        self,
        paths: Program,
        options: BuildOptions | None,
        run_options: RunOptions,
        progress: Progress,
        **keywords: object,
    ) -> Run:
        """Without optimisation, unless a level is given: the optimiser drops variables and merges lines."""
        if not isinstance(paths, Build) and options_of(paths, options, keywords).optimisation is None:
            keywords["optimisation"] = 0
        self._check(program := build(paths, options, progress, **keywords))
        run = Run(program, run_options, interactive=False)
        run.most_journalled_calls = _MOST_SYSTEM_CALLS
        return run

    def _check(self, program: Build) -> None:
        languages = {unit.language is Language.FORTRAN for unit in program.units}
        has_all_sources = all(
            unit.path in program.sources and unit.language is not Language.IR for unit in program.units
        )
        if self._place and has_all_sources and not self._place.file.endswith((".h", ".hpp", ".inc")):
            match_file(self._place.file, [*program.sources])
        for text in (
            self._expressions or [self._writes or ""] if len(languages) == 1 and has_all_sources else ()
        ):
            parse(text, *languages)

    def answer(self, trace: Trace, progress: Progress, engine: EngineProcess | None = None) -> Answer:
        """Visits come in order of time, and writes in their own order."""
        visits: list[Visit] = []
        obstacle = None
        with Replay(trace, progress, seeks=False, engine=engine) as replay:
            found = self._visits(replay) if self._writes is None else replay.follow(self._writes, self._place)
            try:
                for visit in islice(found, self._limit):
                    visits.append(visit)
                    if len(visits) == _VISITS_TO_JUDGE_BY:
                        _require_known_names(visits)
            except (Cancelled, JournalEnded) as error:
                obstacle = error
        _require_known_names(visits)
        if self._writes is None:
            visits.sort(key=lambda visit: visit.moment.time)
        return Answer([sample for visit in visits for sample in visit.samples()], obstacle)

    def _visits(self, replay: Replay) -> Iterator[Visit]:
        assert self._place
        return replay.visits(self._place, self._expressions)


def _require_known_names(visits: Sequence[Visit]) -> None:
    for values in zip(*(visit.values for visit in visits[:_VISITS_TO_JUDGE_BY]), strict=True):
        if all(each.is_mistaken for each in values):
            raise InputError(f"{values[0].expression}: {values[0].error}", visits[0].location)


def watch(
    paths: Program | Trace,
    at: Location | str | None = None,
    expressions: Sequence[str] | str = (),
    writes: str | None = None,
    limit: int | None = None,
    build_options: BuildOptions | None = None,
    run_options: RunOptions | None = None,
    progress: Progress = no_progress,
    **keywords: object,
) -> list[Sample]:
    """The `expressions` at each visit of the line `at`, or each write to `writes`. A trace is replayed."""
    question = Question(at, expressions, writes, limit)
    if isinstance(paths, Trace):
        if build_options or run_options or keywords:
            raise InputError("a trace is replayed as it ran, and takes no options")
        return question.answer(paths, progress).whole()
    run_options, keywords = for_a_run(run_options, keywords)
    with closing(EngineProcess(run_options)) as first, closing(EngineProcess(RunOptions())) as second:
        run = question.first_run(paths, build_options, run_options, progress, **keywords)
        trace = run.execute(progress, first)
        return question.answer(trace, progress, second).whole()
