"""Runs a real program on the real OpenMP runtime, and makes a trace of it."""

import os
import shlex
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from signal import SIGALRM, SIGCONT, SIGHUP, SIGINT, SIGKILL, SIGQUIT, SIGSTOP, SIGTERM

from inspector.jobs.paths import Paths, as_list
from inspector.model.errors import Cancelled, InputError
from inspector.model.finding import Finding, FindingKind, Severity
from inspector.model.progress import Progress, no_progress
from inspector.recording.attach import build_tool, find_program, scratch_for_loader
from inspector.recording.modules import Modules
from inspector.recording.process import Command
from inspector.toolchain.targets import runs_native_code
from inspector.trace import irtrace
from inspector.trace.files import Draft, draft_of
from inspector.trace.readers.recorded_crash import signal_name
from inspector.trace.readers.recording import PRODUCER, RecordingReader
from inspector.trace.readers.source import truncation
from inspector.trace.readers.spool import HEADER_BYTES, MAGIC, Spool
from inspector.trace.records import Clock, Ending, Outcome, Output
from inspector.trace.trace import Batch, Trace
from inspector.wording import as_text

RECORDING = "Recording"  # the activity while the program runs

_POLL_SECONDS = 0.02
_SETTLED_NANOSECONDS = 2_000_000  # by then, an event that was stamped is visible to other processors
_MOST_OUTPUT = 64 << 20
_LAST_READS = 64  # a process that the command left behind may never stop writing
_STOPPING_SIGNALS = (SIGKILL, SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGALRM)


class Recording:
    """`execute` blocks its thread. Any other thread may steer it, and read `trace` as it grows."""

    def __init__(
        self, command: Sequence[str], output_path: Path, folder: Path | None = None, live: bool = True
    ) -> None:
        """Unless it is `live`, the trace is made afterwards, which leaves the processors to the program."""
        self.trace = Trace(Clock.NANOSECONDS, PRODUCER)
        self.trace.facts = {"command": as_text(shlex.join(command))}
        self.paused = False
        self.echo = False  # the program shares our standard output and error
        self._words, self._output_path, self._folder, self._live = list(command), output_path, folder, live
        self._command: Command | None = None
        self._stopped = False
        self._output_bytes = 0

    def pause(self) -> None:
        self.paused = self._send(SIGSTOP)

    def resume(self) -> None:
        self._send(SIGCONT)
        self.paused = False

    def stop(self) -> None:
        """Ends the program. The trace so far is kept and saved."""
        self._stopped = True
        self._send(SIGKILL)

    def _send(self, number: int) -> bool:
        if command := self._command:
            command.signal(number)
        return command is not None

    def execute(self, progress: Progress = no_progress) -> Trace:
        """Cancelling through `progress` while the program runs is Stop."""
        if not self._words:
            raise InputError("there is no command to record")
        if not runs_native_code():
            raise InputError("recording needs Linux on x86-64; a trace that was recorded there opens here")
        program = find_program(self._words, self._folder)
        tool = build_tool(progress)
        with scratch_for_loader() as scratch, self._spool_file() as draft:
            descriptor = draft.fileno()
            # By descriptor, the spool is found whatever its name, and while it has none.
            environment = program.environment(tool, f"/proc/{os.getpid()}/fd/{descriptor}", Path(scratch))
            spool, modules = Spool(descriptor), Modules(self.trace)
            reader = RecordingReader(spool, self.trace, modules.locate)
            reader.origin = start = time.monotonic_ns()
            with closing(Command(self._words, self._folder, environment, self._live)) as command:
                self._follow(command, spool, reader, draft, progress)
            status, duration = command.process.returncode, time.monotonic_ns() - start
            ending = f"exited with status {status}" if status >= 0 else f"was ended by {signal_name(-status)}"
            if not spool.status().owner:
                last_words = [line[:300] for line in self.trace.text_of(2).splitlines()[-1:] if status]
                reason = ". It said: ".join([program.why_unattached(ending), *last_words])
                raise InputError(f"the recording tool never attached: {reason}")
            reader.finish(_uncancellable(progress))
            findings = []
            if program.uses_openmp and not spool.status().runtime_address:
                findings.append(truncation(f"Only calls were recorded: {program.why_unattached(ending)}."))
            launched = spool.status().owner != command.process.pid
            outcome = Outcome(
                _ending(reader.outcome().ending, status, launched),
                status if status >= 0 else 128 - status,
                duration / 1e9,
            )
        if outcome.ending is Ending.CRASHED and not reader.crashed:
            findings.append(Finding(FindingKind.CRASH, Severity.ERROR, f"The program {ending}."))
        self.trace.extend(Batch(time=duration, findings=findings, outcome=outcome))
        irtrace.save(self.trace, self._output_path, _uncancellable(progress))
        return self.trace

    @contextmanager
    def _spool_file(self) -> Iterator[Draft]:
        if self._output_path.exists() and not self._output_path.is_file():
            raise InputError(f"cannot save a recording as {self._output_path}: it is not a regular file")
        with draft_of(self._output_path) as file:
            file.write(MAGIC.ljust(HEADER_BYTES, b"\0"))
            file.flush()
            yield file

    def _follow(
        self, command: Command, spool: Spool, reader: RecordingReader, draft: Draft, progress: Progress
    ) -> None:
        self._command, busy, origin = command, False, reader.origin or 0
        try:
            while command.process.poll() is None:
                self._take_output(command, 0 if busy else _POLL_SECONDS, origin)
                if spool.status().owner:
                    # From here on, the output opens even if this process is killed.
                    draft.publish()
                now = time.monotonic_ns() - _SETTLED_NANOSECONDS
                busy = self._live and reader.catch_up(now)
                if self._live and not busy and not self.paused:
                    self.trace.extend(Batch(time=now - origin))
                self._check_in(progress)
            for _ in range(_LAST_READS):
                self._take_output(command, 0, origin)
        finally:
            command.signal(SIGKILL)
            self._command, self.paused = None, False

    def _check_in(self, progress: Progress) -> None:
        try:
            progress("Paused" if self.paused else RECORDING, None)
        except Cancelled:
            self._stopped = True
        if self._stopped:
            self.stop()

    def _take_output(self, command: Command, seconds: float, origin: int) -> None:
        for stream, data in command.output(seconds):
            if self.echo:
                with suppress(BrokenPipeError), open(stream, "wb", closefd=False) as file:
                    file.write(data)
            self._output_bytes += len(data)
            if self._output_bytes <= _MOST_OUTPUT:
                self.trace.extend(Batch(output=[Output(time.monotonic_ns() - origin, stream, data)]))
            elif self._output_bytes - len(data) <= _MOST_OUTPUT:
                message = f"Only the first {_MOST_OUTPUT >> 20} MiB of the program's output are kept."
                self.trace.extend(Batch(findings=[truncation(message, Severity.NOTE)]))


def _ending(seen: Ending, status: int, launched: bool) -> Ending:
    """The tool sees neither a kill nor `_exit`. If the program was `launched`, the status is another's."""
    if seen is not Ending.STOPPED or launched or -status in _STOPPING_SIGNALS:
        return seen
    return Ending.EXITED if status >= 0 else Ending.CRASHED


def record(command: Paths, output_path: Path | str, progress: Progress = no_progress) -> Trace:
    """Runs a program and its arguments to the end, and saves the trace."""
    return Recording([*map(str, as_list(command))], Path(output_path), live=False).execute(progress)


def read_unfinished(descriptor: int, progress: Progress) -> Trace:
    """Opens what is left when the recorder itself was killed."""
    trace = Trace(Clock.NANOSECONDS, PRODUCER)
    reader = RecordingReader(Spool(descriptor), trace, Modules(trace).locate)
    reader.finish(progress)
    trace.outcome = reader.outcome()
    message = "The recorder did not finish this file: the program's output and status are lost"
    trace.reported.append(truncation(f"{message}, and so are any events past its end.", Severity.NOTE))
    return trace


def _uncancellable(progress: Progress) -> Progress:
    """Stop has already been obeyed, and must not also lose the trace."""

    def report(activity: str, fraction: float | None = None) -> None:
        with suppress(Cancelled):
            progress(activity, fraction)

    return report
