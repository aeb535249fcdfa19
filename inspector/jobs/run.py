"""Run and Check: executes a build in an engine process, and grows its trace."""

import re
import signal
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from threading import Lock

from msgspec.structs import replace

from inspector.analysis.keeping import Keeper
from inspector.building.program import with_assembly
from inspector.engine.messages import Activity, Command, Growth, Refusal, Request, for_engine
from inspector.engine.process import Engine, EngineProcess
from inspector.ir.names import demangle
from inspector.jobs.again import FirstRun
from inspector.jobs.build import Program, build, is_saved
from inspector.jobs.check_stacks import StackJudge
from inspector.jobs.tapes import make_tape
from inspector.known.files import with_known
from inspector.known.sorting import accept
from inspector.model.build import Build
from inspector.model.errors import Cancelled, InputError
from inspector.model.finding import Finding, FindingKind, Severity
from inspector.model.known import KnownFindings
from inspector.model.options import BuildOptions, RunOptions, for_a_run
from inspector.model.progress import Progress, no_progress
from inspector.model.verdict import Gap, Verdict
from inspector.passes.pipeline import RETARGET
from inspector.trace.records import Clock, Ending, Outcome
from inspector.trace.trace import Batch, Trace
from inspector.wording import sentence

RUNNING = "Running"  # the activity while the program has the time, and not its build or the user

_POLL_SECONDS = 0.02
_INTERRUPT_AFTER_SECONDS = 0.06  # of silence since Stop
_KILL_AFTER_SECONDS = 3.0
# By a user, a batch system, or the kernel for a limit.
_SENT_FROM_OUTSIDE = (
    signal.SIGKILL,
    signal.SIGTERM,
    signal.SIGHUP,
    signal.SIGQUIT,
    signal.SIGXCPU,
    signal.SIGXFSZ,
)


class Run:
    """`execute` blocks its thread. Any other thread may steer the run, and read `trace` as it grows."""

    def __init__(
        self, build: Build, options: RunOptions, interactive: bool = True, keeps_events: bool = True
    ) -> None:
        """Breakpoints pause only an `interactive` run. Without `keeps_events`, only a report is wanted."""
        options = with_known(options)
        self.trace = Trace(Clock.TICKS, "IR Inspector")
        self.trace.build, self.trace.run_options = build, options
        self._add = Keeper(self.trace, keeps_events).add
        self._keeps_events, self.paused = keeps_events, False
        self._build, self._options, self._interactive = build, options, interactive
        self.wants_detail: Callable[[Finding], bool] = lambda race: True
        self.most_journalled_calls: int | None = None
        self.reverses_locks = not options.delay
        self._first: FirstRun | None = None
        self._engine: Engine | None = None
        self._early_commands: list[Command] = []
        self._stop_time: float | None = None
        self._steering = Lock()

    def pause(self) -> None:
        self._command(Command.PAUSE)

    def resume(self) -> None:
        self._command(Command.RESUME)

    def step(self) -> None:
        """Goes on to the next runtime event, and pauses."""
        self._command(Command.STEP)

    def stop(self) -> None:
        self._stop_time = self._stop_time or time.monotonic()
        self._command(Command.STOP)

    def _command(self, command: Command) -> None:
        with self._steering:
            if self._engine is None:
                self._early_commands.append(command)
            else:
                self._engine.send(command)

    def execute(self, progress: Progress = no_progress, engine: Engine | None = None) -> Trace:
        """Cancelling through `progress`, or Ctrl-C, is Stop: the trace so far is returned."""
        with closing(engine or EngineProcess(self._options)) as engine, ExitStack() as journals:
            try:
                self.trace.build = finished = with_assembly(self._build, self._until_stopped(progress))
            except Cancelled:
                self._add(_stopped())
                return self.trace
            if finished.options.race_probes or (self._keeps_events and not self._options.profiled):
                self._first = journals.enter_context(
                    closing(FirstRun(finished, self._options, engine.settings))
                )
            files = (
                replace(self._first.journals, most_calls=self.most_journalled_calls) if self._first else None
            )
            with self._steering:
                self._engine = engine
                engine.send(
                    Request(for_engine(finished), self._options, self._interactive, files, self._keeps_events)
                )
                for command in self._early_commands:
                    engine.send(command)
            self._follow(engine, progress)
        return self.trace

    def _until_stopped(self, progress: Progress) -> Progress:
        """For work that no engine of this run does, and that only its `Progress` can end."""

        def watch(activity: str, fraction: float | None = None) -> None:
            if self._stop_time:
                raise Cancelled
            progress(activity, fraction)

        return watch

    def _follow(self, engine: Engine, progress: Progress) -> None:
        activity, running, heard, stacks = "Linking", False, 0.0, StackJudge(self.trace)
        while self.trace.outcome is None:
            try:
                report = engine.receive(_POLL_SECONDS)
                if isinstance(report, Refusal):
                    self._refuse(InputError(_with_left_out(report.message, self._build), report.location))
                elif isinstance(report, Activity):
                    activity = report.text
                elif isinstance(report, Growth):
                    batch = stacks.judged(report.batch, progress)
                    if self._first and (batch.findings or batch.revisions):
                        self._first.last_news = batch.time
                    if self._first and (report.doubts or any(map(self._wants_second_look, batch.findings))):
                        self._first.expect_replay()
                    if batch.outcome and self._first and self._keeps_events:
                        self._first.journal_ending = report.journal_ending
                        self.trace.tape = make_tape(self._first, self._options, report.file_reads)
                    if batch.outcome and self._first and self.trace.is_race_checked and not self._stop_time:
                        self._end_check(self._first, replace(report, batch=batch), engine, progress)
                    else:
                        self._add(batch)
                    self.paused, running, heard = report.paused, True, time.monotonic()
                    activity = "Paused" if self.paused else RUNNING
                if self._stop_time:
                    self._press_stop(engine, running, time.monotonic() - max(heard, self._stop_time))
                else:
                    progress(activity, None)
            except EOFError:
                self._add(_death(engine.close(), running))
            except (Cancelled, KeyboardInterrupt):
                self.stop()
        self.paused = False

    def _wants_second_look(self, finding: Finding) -> bool:
        return finding.kind is FindingKind.DATA_RACE and self.wants_detail(finding)

    def _end_check(self, first: FirstRun, report: Growth, engine: Engine, progress: Progress) -> None:
        """Runs again for what the first run left open. Its findings and outcome stand in any case."""
        last, watch = report.batch, self._until_stopped(progress)
        assert last.outcome
        first.seconds, first.journal_ending = last.outcome.engine_seconds or 0.0, report.journal_ending
        try:
            self._add(replace(last, outcome=None))
            if report.doubts:
                from inspector.jobs.doubts import settle_doubts

                engine.close()  # its memory is needed
                self._add(settle_doubts(first, report.doubts, self.trace, watch))
            races = [each for each in self.trace.reported if each.kind is FindingKind.DATA_RACE]
            races, _ = accept(races, self._options.known or KnownFindings(), self.trace.sources)
            races = [each for each in races if not each.accepted_by]  # the others are not worth a run
            if races := [*filter(self.wants_detail, races)]:
                from inspector.jobs.second_look import second_look

                engine.close()
                self._add(second_look(first, races, watch))
            if report.handovers and self.reverses_locks:
                from inspector.jobs.reversal import reverse_handovers

                engine.close()
                for batch in reverse_handovers(first, report.handovers, self.trace, watch):
                    self._add(batch)
        except (Cancelled, KeyboardInterrupt):
            self._add(Batch(gaps=[Gap("The check was stopped while it ran the program again.", (), True)]))
        finally:
            self._add(Batch(outcome=last.outcome))

    def _refuse(self, error: InputError) -> None:
        """An error that was found before the refusal is not given up for it."""
        from inspector.analysis.findings import assess

        places = (error.location,) if error.location else ()
        self._add(
            _stopped(Gap(sentence(f"the run could not go on: {error.message}"), places, incomplete=True))
        )
        if not self.trace.threads or assess(self.trace).verdict is not Verdict.ERRORS:
            raise error

    def _press_stop(self, engine: Engine, running: bool, silence: float) -> None:
        if self.trace.outcome is None and (not running or silence > _KILL_AFTER_SECONDS):
            self._add(_stopped())
            engine.send_signal(signal.SIGKILL)
        elif silence > _INTERRUPT_AFTER_SECONDS:
            engine.interrupt()


def _with_left_out(message: str, build: Build) -> str:
    """The linker misses a function that retargeting left out, and cannot know why."""
    for remark in (each for each in build.remarks if each.pass_name == RETARGET):
        if re.search(rf"(?<!\w){re.escape(name := demangle(remark.function))}(?!\w)", message):
            return f"{name} cannot be retargeted: {remark.reason}; build it from its source"
    return message


def _stopped(*gaps: Gap) -> Batch:
    return Batch(gaps=[*gaps], outcome=Outcome(Ending.STOPPED))


def _death(status: int | None, running: bool) -> Batch:
    """It is the program's crash only if it may have raised the signal, or damaged the engine's memory."""
    if status is None:
        return _stopped(Gap("A signal or a time limit ended the program's process.", incomplete=True))
    cause = signal.strsignal(-status) if status < 0 else f"status {status}"
    message = f"The process that ran the program died ({cause}). The trace ends a moment before that."
    if not running or status >= 0 or -status in _SENT_FROM_OUTSIDE:
        return _stopped(Gap(message, incomplete=True))
    finding = Finding(FindingKind.CRASH, Severity.ERROR, message)
    return Batch(findings=[finding], outcome=Outcome(Ending.CRASHED, 128 - status))


def run(
    paths: Program,
    build_options: BuildOptions | None = None,
    run_options: RunOptions | None = None,
    progress: Progress = no_progress,
    **keywords: object,
) -> Trace:
    """Builds the files and runs them to the end."""
    run_options, keywords = for_a_run(run_options, keywords)
    if run_options.profiled and not is_saved(paths):
        keywords["announces_loops"] = True
    with closing(EngineProcess(run_options)) as engine:  # it starts while we build
        built = build(paths, build_options, progress, **keywords)
        return Run(built, run_options, interactive=False).execute(progress, engine)


def check(
    paths: Program,
    build_options: BuildOptions | None = None,
    run_options: RunOptions | None = None,
    progress: Progress = no_progress,
    **keywords: object,
) -> Trace:
    """As `run`, with the race detector."""
    return run(paths, build_options, run_options, progress, **keywords, race_probes=True)
