"""Run and Check on a command: every program of the project that it starts runs in an engine of its own."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing
from functools import cache
from pathlib import Path
from threading import Lock, Thread

from msgspec.structs import replace

from inspector.analysis.merging import Part, merge
from inspector.engine.meeting import Caller, JoinedEngine, Meeting, Process
from inspector.engine.messages import Refusal
from inspector.engine.output import OUTPUT_LIMIT
from inspector.engine.plugins import UNFORESEEN
from inspector.engine.process import input_descriptor
from inspector.jobs.run import RUNNING, Run
from inspector.known.files import known_to_process, with_known
from inspector.model.build import Build
from inspector.model.errors import Cancelled, InputError
from inspector.model.finding import Finding
from inspector.model.location import Location
from inspector.model.options import BuildOptions, RunOptions
from inspector.model.progress import Progress, no_progress
from inspector.model.verdict import Gap
from inspector.projects.command import RunningCommand
from inspector.projects.environment import SESSION, project_environment
from inspector.projects.nearby import remember
from inspector.projects.program import build_modules, modules_of
from inspector.projects.stand_in import stand_in
from inspector.projects.tests import (
    PYTEST_VARIABLE,
    build_folder_of,
    declared_tests,
    pytest_name,
    running_test,
)
from inspector.trace.records import Clock, Ending, Outcome, Output, ProcessInfo
from inspector.trace.trace import Batch, Trace
from inspector.wording import as_text, first_few, sentence

_POLL_SECONDS = 0.02
_RANK_VARIABLES = ("OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PALS_RANKID")
_SIZE_VARIABLES = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS")
_NOTHING_RAN = Gap(
    "The command ran no program or library that `inspector build` made, so nothing was simulated. Clean the "
    "project, and put `inspector build --` before its build command, as in `inspector build -- make`.",
    incomplete=True,
)


class CommandRun:
    """As `Run`. Its trace has the command's output as it comes, and the processes once all have ended."""

    def __init__(
        self,
        command: Sequence[str],
        build_options: BuildOptions,
        options: RunOptions,
        keeps_events: bool = True,
    ) -> None:
        if replace(build_options, race_probes=False, announces_loops=False, faults=()) != BuildOptions():
            raise InputError("a project is compiled as its own build says, so give the flags to that build")
        self._command, self._build_options, self._keeps_events = command, build_options, keeps_events
        self._options = with_known(options)
        self.trace = Trace(Clock.TICKS, "IR Inspector")
        self.trace.build = Build(options=build_options, units=[])
        self.trace.run_options = replace(self._options, arguments=tuple(map(as_text, command)))
        self.paused = False
        self.wants_detail: Callable[[Finding], bool] = lambda race: True
        self.reverses_locks = not options.delay
        self.is_program = False  # the command's own process was simulated
        self._parts: list[Part] = []
        self._followers: list[Thread] = []
        self._failures: list[BaseException] = []
        self._builds: dict[object, Future[Build]] = {}
        self._activities: dict[int, str] = {}
        self._tests = cache(declared_tests)
        self._latest_libraries: dict[int, str] = {}  # that each process has asked for
        self._gaps: list[Gap] = []
        self._output_bytes = self._most_ranks = 0
        self._is_stopped = False
        self._lock = Lock()

    def stop(self) -> None:
        self._is_stopped = True

    def execute(self, progress: Progress = no_progress) -> Trace:
        """Cancelling through `progress`, or Ctrl-C, is Stop: the trace so far is returned."""
        options = self._options
        with ExitStack() as stack:
            meeting = stack.enter_context(closing(Meeting()))
            environment = project_environment({**options.environment, SESSION: meeting.name}, progress)
            environment.pop(PYTEST_VARIABLE, None)  # it names the test that runs this job
            stdin = input_descriptor(options.stdin, stack)
            command = RunningCommand(self._command, environment, options.folder, stdin, self._note_output)
            stack.enter_context(closing(command))
            stack.callback(self.stop)
            command.watch(meeting.socket.fileno(), lambda: self._meet(meeting.accept(), command))
            is_over = False
            while not is_over:
                try:
                    is_ending = command.status is not None and not self._is_following()
                    is_over = not command.wait(0 if is_ending else _POLL_SECONDS / 4) and is_ending
                    if not self._is_stopped:
                        progress(self._activity(), None)
                    elif is_ending:
                        break
                    elif not self._is_following():
                        command.stop()
                except (Cancelled, KeyboardInterrupt):
                    self.stop()
            if self._failures:
                raise self._failures[0]
            self._finish(
                Outcome(Ending.STOPPED) if self._is_stopped else Outcome(Ending.EXITED, command.status)
            )
        return self.trace

    def _is_following(self) -> bool:
        self._followers = [each for each in self._followers if each.is_alive()]
        return bool(self._followers)

    def _activity(self) -> str:
        activities = [*self._activities.values()]
        return RUNNING if RUNNING in activities or not activities else activities[0]

    def _note_output(self, stream: int, data: bytes) -> None:
        self._output_bytes += len(data)
        if self._output_bytes <= OUTPUT_LIMIT or not self.trace.output:  # or a reader has taken it away
            self.trace.extend(Batch(output=[Output(0, stream, data)]))

    def _meet(self, caller: Caller | None, command: RunningCommand) -> None:
        if caller is None:
            return
        self.is_program |= caller.process.id == command.id and not (caller.is_host or caller.library)
        self._followers.append(follower := Thread(target=self._serve, args=(caller,), daemon=True))
        follower.start()

    def _serve(self, caller: Caller) -> None:
        try:
            self._answer(caller) if caller.library else self._follow(caller)
        except (ProcessLookupError, ConnectionError):
            pass  # it was killed before it began
        except BaseException as error:
            self._failures.append(error)
            self.stop()
        finally:
            self._activities.pop(caller.process.id, None)

    def _answer(self, caller: Caller) -> None:
        process, answer = caller.process, ""
        path = os.path.normpath(Path(process.folder, caller.library))
        try:
            answer = str(stand_in(path, process.program))
            self._latest_libraries[process.id] = path
        except InputError as error:
            message = f"{Path(path).name} ran outside the simulator: {error.message}."
            self._gaps.append(Gap(message, (error.location or Location(path),), incomplete=True))
        finally:
            caller.answer(answer)

    def _follow(self, caller: Caller) -> None:
        process = caller.process

        def watch(activity: str, fraction: float | None = None) -> None:
            self._activities[process.id] = activity
            if self._is_stopped:
                raise Cancelled

        description = self._describe(process)
        first = self._latest_libraries[process.id] if caller.is_host else process.program
        with closing(caller.join()) as engine:
            trace = self._simulate(caller, first, engine, watch)
        if missed := [
            place.file for gap in trace.gaps if gap.message == UNFORESEEN for place in gap.locations
        ]:
            remember(first, missed)
        self._parts.append(Part(description, trace, self._keeps_events))

    def _simulate(self, caller: Caller, first: str, engine: JoinedEngine, progress: Progress) -> Trace:
        process, trace = caller.process, Trace(Clock.TICKS, "IR Inspector")
        environment = {name: value for name, value in process.environment.items() if _is_text(name + value)}
        name, *arguments = map(as_text, process.command or [process.program])
        options = replace(
            self._options,
            name=name,
            arguments=tuple(arguments),
            environment={} if caller.is_host else environment,  # a host may have changed its own
            folder=None,
        )
        try:
            options = replace(options, known=known_to_process(self._options, environment, process.folder))
            run = Run(self._build(caller, first, progress), options, False, self._keeps_events)
            run.wants_detail, run.reverses_locks, trace = self.wants_detail, self.reverses_locks, run.trace
            run.execute(progress, engine)
        except InputError as error:
            if trace.outcome is None:
                engine.send(Refusal(error.message, error.location))
                places = (error.location,) if error.location else ()
                gap = Gap(sentence(f"the run could not begin: {error.message}"), places, incomplete=True)
                trace.extend(Batch(gaps=[gap], outcome=Outcome(Ending.STOPPED)))
        except Cancelled:
            trace.extend(Batch(outcome=Outcome(Ending.STOPPED)))
        return trace

    def _build(self, caller: Caller, first: str, progress: Progress) -> Build:
        """Ranks and tests of one program wait for the first to build it."""
        process = caller.process
        modules = modules_of(first, caller.is_host, process.command, process.environment, process.folder)
        with self._lock:
            result = self._builds.setdefault(tuple(modules), own := Future[Build]())
        if result is own:
            try:
                result.set_result(build_modules(modules, self._build_options, progress))
            except BaseException as error:
                result.set_exception(error)
        return result.result()

    def _describe(self, process: Process) -> ProcessInfo:
        environment = process.environment
        names = (*_RANK_VARIABLES, *["SLURM_PROCID"] * ("SLURM_STEP_ID" in environment))
        ranks = (environment[name] for name in names if environment.get(name, "").isdecimal())
        rank = next(map(int, ranks), None)
        for name in _SIZE_VARIABLES:  # under a launcher ourselves, we are to see only one rank
            if environment.get(name, "").isdecimal() and name not in os.environ:
                self._most_ranks = max(self._most_ranks, int(environment[name]))
        return ProcessInfo(tuple(map(as_text, process.command)), as_text(self._test_of(process)), rank)

    def _test_of(self, process: Process) -> str:
        if test := process.environment.get(PYTEST_VARIABLE):
            return pytest_name(test)
        lineage = [process, *process.ancestors()]
        places = dict.fromkeys([Path(process.program).parent, *(Path(each.folder) for each in lineage)])
        tests = [
            test
            for folder in dict.fromkeys(map(build_folder_of, places))
            if folder
            for test in self._tests(folder)
        ]
        for each in lineage:
            if "--test-name" in each.command[:-1]:  # Automake's driver
                return each.command[each.command.index("--test-name") + 1]
            if test := running_test(tests, each.command, each.folder, each.environment):
                return test
        return ""

    def _finish(self, outcome: Outcome) -> None:
        merge(self.trace, self._parts, outcome.exit_code == 0)
        seconds = sum(each.outcome.engine_seconds or 0.0 for each in self.trace.processes if each.outcome)
        gaps = self._gaps if self._parts or self._gaps else [_NOTHING_RAN]
        if unseen := sorted({*range(self._most_ranks)} - {each.rank for each in self.trace.processes}):
            cause = "They ran on another machine, or are not programs that `inspector build` made."
            ranks = first_few([*map(str, unseen)], 8, str)
            gaps.append(Gap(f"These ranks were not simulated: {ranks}. {cause}", incomplete=True))
        self.trace.extend(Batch(gaps=gaps, outcome=replace(outcome, engine_seconds=seconds)))


def _is_text(text: str) -> bool:
    return as_text(text) == text
