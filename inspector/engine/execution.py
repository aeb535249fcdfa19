"""One run, from linking to the last batch."""

import dataclasses
import os
import time
from collections.abc import Callable, Mapping, Set
from pathlib import Path
from signal import SIGABRT, SIGSEGV
from typing import TYPE_CHECKING, Any, BinaryIO, Protocol, cast

from msgspec.structs import replace

from inspector.analysis.coverage import OTHER_PROGRAMS, never_run
from inspector.compiled.library import load
from inspector.compiled.registry import COMPILED
from inspector.engine.failures import Overflows, child_hang, crash_finding, describe, stack_at_signal
from inspector.engine.host import GuestHost
from inspector.engine.joined import end_as
from inspector.engine.libc import CLOCK_READERS, PROCESS_CALLS, libc_entries, refusal
from inspector.engine.messages import Command, Growth, Journals, Report, Request
from inspector.engine.output import OUTPUT_LIMIT, Capture
from inspector.engine.plugins import Plugins
from inspector.engine.profile import call_counts
from inspector.engine.recorder import Recorder
from inspector.engine.scheduler import Scheduler
from inspector.engine.spins import Spins
from inspector.engine.symbolizer import Symbolizer
from inspector.engine.tool_host import Tools
from inspector.machine.base import Machine, SignalInfo
from inspector.machine.choice import machine_for
from inspector.machine.descriptors import set_aside
from inspector.machine.guest import Entry, GuestThread
from inspector.machine.journal import USES_MPI, Journal
from inspector.machine.layout import FORKED, MAY_BLOCK, MPI_STATE, OVERFLOWED, ROWS_FULL
from inspector.machine.linking import Additions, link_program, with_archives
from inspector.machine.memory import GuestError
from inspector.machine.reach import never_reached
from inspector.model.errors import InputError
from inspector.model.finding import Finding, FindingKind, Severity
from inspector.model.location import Location
from inspector.model.options import Delay
from inspector.model.verdict import Gap
from inspector.openmp.core.state import Thread
from inspector.openmp.posix import processes
from inspector.openmp.runtime import Runtime
from inspector.processes.children import STOP_SIGNAL
from inspector.toolchain.targets import HOST_TRIPLE
from inspector.trace.events import EVENT
from inspector.trace.records import Ending, Outcome
from inspector.wording import format_size

if TYPE_CHECKING:
    from inspector.engine.forks import Family
    from inspector.engine.sampler import Sampler
    from inspector.engine.unprobed import UnprobedCode
    from inspector.races.detector import Detector

_BATCH_SECONDS = 0.03
_CLOCK_LEAP, _LONGEST_LEAP = 61_234_567_891, 97  # ticks, and how many times that
_BATCH_BYTES = 1 << 20
_DENSE_ROWS_IN_A_CHECK = 100_000  # it needs only the deepest stacks, and findings bring their own
_EVENTS_OF_A_LONG_RUN = 1 << 19  # by then only a rolling analysis reads them
_DENSE_ROWS_FOR_A_REPORT = 1_000_000


class Parent(Protocol):
    def send(self, report: Report) -> None: ...

    def command(self, wait: bool) -> Command | None: ...

    def progress(self, activity: str, fraction: float | None = None) -> None: ...


class Execution:
    """It is the scheduler's `Supervisor`."""

    def __init__(
        self,
        request: Request,
        parent: Parent,
        joined_command: list[str] | None = None,
        machine: Machine | None = None,
    ) -> None:
        """With a `joined_command`, this process is the program's own: see engine/joined.py and hosted.py."""
        self._is_joined = joined_command is not None
        self._request, self._parent = replace(request, build=with_archives(request.build)), parent
        self._checking = request.build.options.race_probes
        self._machine = machine = machine or machine_for(request.build)
        if not (request.keeps_events or self._checking):
            machine.spare_rows = max(machine.dense_rows - _DENSE_ROWS_FOR_A_REPORT, 0)
            machine.dense_rows -= machine.spare_rows
        self._symbolizer = symbolizer = Symbolizer(machine)
        self._sampler: Sampler | None = None
        if request.options.profiled and not self._checking and machine.target.triple == HOST_TRIPLE:
            self._prepare_profile()
        self._recorder = Recorder(machine, symbolizer)
        self._scheduler = Scheduler(machine, self, self._recorder.events, request.options.seed)
        if request.options.delay:
            scheduler, delay = self._scheduler, Delay.parse(request.options.delay)
            scheduler.delayed_thread, scheduler.delayed_since, scheduler.delayed_until = delay
        name = request.options.name or Path(request.build.units[0].path).stem
        command = joined_command or [name, *request.options.arguments]
        self._tools = tools = Tools(request.build, machine, self._scheduler, self._recorder.events)
        # Race probes change frames, so a Check's stacks are judged after it: jobs/check_stacks.py.
        self._host = GuestHost(
            machine, self._scheduler, symbolizer, self._recorder, tools, command, not self._checking
        )
        self._plugins = Plugins(request.build, machine, self._host)
        self._overflows = Overflows(machine, symbolizer)
        self._spins = Spins(machine, self._scheduler, symbolizer)
        self._detector: Detector | None = None
        self._unprobed: UnprobedCode | None = None
        self._journal: Journal | None = None
        self._family: Family | None = None
        self._reported: list[Finding] = []
        self._stepping = False
        self._last_batch = 0.0
        self._paused_seconds = 0.0

    def run(self) -> Outcome:
        build, options, host = self._request.build, self._request.options, self._host
        os.environ.update(options.environment, GFORTRAN_UNBUFFERED_PRECONNECTED="y")
        load("runtime", COMPILED, self._parent.progress)
        additions = self._additions()
        detector = self._detector
        runtime = Runtime(host, options, build, detector.ordering if detector else None)
        entries = libc_entries(host) | runtime.entries | (detector.entries if detector else {})
        if self._machine.target.triple != HOST_TRIPLE:
            entries |= {name: refusal(host, name) for name in PROCESS_CALLS}
        entries["__inspector_starts_process"] = Entry("pi", self._before_process)
        entries["__inspector_replaced"] = Entry("i", self._end_as_replaced)
        if unprobed := self._unprobed:
            entries["__inspector_loaded_library"] = Entry(
                "", lambda thread: None if thread.is_deputy else unprobed.watch_libraries()
            )

        if detector and build.has_device:
            from inspector.offload.entries import device_entries

            entries |= device_entries(build.directives, detector)
            additions = dataclasses.replace(additions, sources=(*additions.sources, "device.c"))
        if build.modules:
            entries |= self._plugins.entries
            additions = dataclasses.replace(additions, sources=(*additions.sources, "plugins.c"))

        def serve_mpi(undefined: Set[str]) -> list[str]:
            from inspector.mpi.entries import mpi_entries

            entries.update(more := mpi_entries(undefined))
            return [*more]

        additions = dataclasses.replace(additions, for_mpi=serve_mpi)
        program = link_program(build, self._machine.target, entries, additions, self._parent.progress)
        entries = {name: self._entry(name, entries.get(name)) for name in program.entries}
        self._enter_folder()
        self._capture = Capture(not self._is_joined)
        self._machine.load(program)
        self._plugins.hold_back()
        host.note_fact("static_tls_bytes", str(program.tls_bytes))
        host.note_fact("target", self._machine.target.triple)

        started = time.perf_counter()
        if detector and unprobed:
            detector.start(options.seed)
            unprobed.watch_libraries()
        runtime.start()
        if self._request.journals and not build.is_hosted:
            self._open_journals(self._request.journals)
        self._send_batch()
        self._run_commands(wait=False)
        try:
            self._schedule(entries)
        except InputError as error:
            if not (self._family and self._family.is_child):
                self._catch_up(self._scheduler.run_queue.now)
                self._send_batch()  # the trace so far shows how the program came there
                raise
            self._recorder.batch.gaps.append(
                Gap(f"A forked child could not go on: {error}.", incomplete=True)
            )
            host.stop()
        if detector and unprobed:
            self._recorder.batch.gaps += [*detector.finish(), *unprobed.gaps(self._tools.adopted)]
        return self._finish(time.perf_counter() - started - self._paused_seconds)

    def _schedule(self, entries: Mapping[str, Entry]) -> None:
        try:
            self._scheduler.run(entries, self._capture.marks)
        except GuestError as error:
            self._host.crash(self._scheduler.current, f"it passed the runtime an {error}")

    def _prepare_profile(self) -> None:
        from inspector.engine.sampler import Sampler, weighing

        machine = self._machine
        machine.target, self._sampler = weighing(machine.target), Sampler(machine, self._symbolizer)
        if not self._request.keeps_events:
            machine.dense_rows = machine.spare_rows = 0

    def _additions(self) -> Additions:
        if self._sampler:
            return self._sampler.additions
        return self._prepare_check() if self._checking else self._prepare_run()

    def _prepare_run(self) -> Additions:
        if self._machine.target.triple == HOST_TRIPLE:
            return Additions(("tsan_unchecked.c",))
        return Additions(("tsan_unchecked.c", "s390x_heap.c"), ("free", "realloc"))

    def _prepare_check(self) -> Additions:
        from inspector.engine.unprobed import UnprobedCode
        from inspector.races import coverage, detector, guest

        self._detector = detector.Detector(
            self._host, self._request.build.directives, self._request.options.known, self._parent.progress
        )
        if self._request.options.keeps_region_states:
            self._detector.keep_region_states()
        self._machine.dense_rows = min(self._machine.dense_rows, _DENSE_ROWS_IN_A_CHECK)
        self._recorder.batch.findings += coverage.unchecked_inputs(self._request.build)
        self._recorder.batch.gaps += coverage.coarse_inputs(self._request.build)
        self._unprobed = UnprobedCode(self._request.build, self._machine, self._symbolizer)
        has_samples = self._request.journals and self._request.journals.follows_turns
        sources = (*guest.GUEST_SOURCES, "samples.c") if has_samples else guest.GUEST_SOURCES
        return Additions(sources, guest.WRAPPED_SYMBOLS, guest.library_wrappers)

    def _open_journals(self, journals: Journals) -> None:
        is_replay = journals.replays_system_calls
        self._journal = Journal(_open(journals.system_calls, is_replay), self._machine.memory, is_replay)
        if self._machine.program.symbols.get(MPI_STATE):
            self._journal.end(USES_MPI)
            return
        self._journal.most_calls = journals.most_calls or self._journal.most_calls
        self._scheduler.turns.open(_open(journals.turns, journals.follows_turns), journals.follows_turns)
        if detector := self._detector:
            detector.filter.allow(journals.skipping)
            if journals.intervals is not None:
                detector.filter.confine(journals.intervals)
            self._journal.on_end = lambda: detector.filter.allow(None)
        self._machine.attach_journal(self._journal)
        if is_replay and self._journal.ending:  # nothing would keep it from repeating its effects
            self._host.stop()

    def _enter_folder(self) -> None:
        if folder := self._request.options.folder:
            try:
                os.chdir(folder)
            except OSError as error:
                raise InputError(f"cannot work in this folder: {error.strerror}", Location(folder)) from None

    def _entry(self, name: str, entry: Entry | None) -> Entry:
        if entry is None:
            return refusal(self._host, name)
        if name not in CLOCK_READERS and "wtime" not in name:
            return entry
        handler: Callable[..., Any] = entry.handler

        def read_clock(*arguments: Any) -> Any:
            if self._request.options.slow_clock:  # the first reading stays, as it often is a seed
                arguments[0].clock += _CLOCK_LEAP * min(self._spins.clock_readings, _LONGEST_LEAP)
            self._spins.clock_readings += 1
            return handler(*arguments)

        return Entry(entry.signature, read_clock)

    def housekeeping(self, thread: GuestThread) -> None:
        recorder = self._recorder
        self._spins.watch(thread)
        if self._checking and not (self._request.keeps_events or recorder.events.is_observed):
            recorder.events.is_brief = recorder.events.count > _EVENTS_OF_A_LONG_RUN
        self.on_output(self._scheduler.run_queue.now)
        if (
            recorder.waiting_events * EVENT.itemsize > _BATCH_BYTES
            or time.monotonic() > self._last_batch + _BATCH_SECONDS
        ):
            if self._detector:
                self._detector.poll()
                self._detector.handovers.note_time(thread.clock)
            self._send_batch()
            self._run_commands(wait=False)

    def on_attention(self) -> bool:
        host = self._host
        stopped_here = self._stepping and self._recorder.waiting_events
        if host.outcome is None and (stopped_here or (host.at_breakpoint and self._request.interactive)):
            self._run_commands(wait=True)
        host.at_breakpoint = False
        self._scheduler.needs_attention = self._stepping
        return host.outcome is None

    def _run_commands(self, wait: bool) -> None:
        """Carries out the parent's commands. To `wait` is to be paused."""
        while self._host.outcome is None:
            began = time.perf_counter()
            if wait:
                self._catch_up(self._scheduler.run_queue.now)
                self._send_batch(paused=True)
            command = self._parent.command(wait)
            self._paused_seconds += time.perf_counter() - began
            if command is None:
                return
            wait = command is Command.PAUSE
            self._scheduler.needs_attention = self._stepping = command is Command.STEP
            if command is Command.STOP:
                self._host.stop()
            elif self._stepping:
                return  # a second Step must wait its turn

    def on_trap(self, thread: GuestThread, trap: int) -> bool:
        if trap == ROWS_FULL:
            if self._detector:
                self._detector.poll()
            if self._sampler:
                self._sampler.drain()
            self._recorder.read_stack(thread)
            if self._recorder.stack_bytes > _BATCH_BYTES // 2:
                self._send_batch()
            return True
        if trap == MAY_BLOCK:
            self._catch_up(thread.clock)
            if (batch := self._recorder.batch).findings or batch.output or batch.gaps:
                self._send_batch()
        elif trap == FORKED:
            self._enter_child(thread)
        elif trap != OVERFLOWED:
            self._on_signal(thread, self._machine.signal_info())
        elif not self._overflows.note(thread, self._symbolizer.call_stack(thread, thread.return_address)):
            self._host.die(SIGSEGV)
        return self._host.outcome is None

    def _before_process(self, thread: Thread, caller: int, is_fork: int) -> bool:
        from inspector.engine.forks import Family

        self._capture.is_shared = True
        if is_fork:
            processes.before_fork(thread)
            self._family = self._family or Family()
            self._family.fork = self._host.locate(caller)
        elif self._checking and not self._is_joined:  # a command's programs are all followed
            self._recorder.batch.gaps.append(OTHER_PROGRAMS)
            self._send_batch()  # an exec leaves no other chance
        return bool(self._family and self._family.is_child)

    def _end_as_replaced(self, thread: GuestThread, status: int) -> None:
        code = os.waitstatus_to_exitcode(status)
        self._host.exit(128 - code if code < 0 else code)

    def _enter_child(self, thread: GuestThread) -> None:
        assert self._family
        self._family.enter_child()
        self._parent, self._journal, self._scheduler.turns.is_written = self._family, None, False
        self._host.note_relatives(share_memory=True)
        self._capture.leave_to_parent()
        self._machine.enter_child(thread.context)
        if self._detector:
            self._detector.enter_child()
        others = self._scheduler.keep_only(thread)
        for other in others:
            self._spins.release(other)
        processes.enter_child(cast(Thread, thread), cast(list[Thread], others))

    def _on_signal(self, thread: GuestThread, info: SignalInfo) -> None:
        machine = self._machine
        if info.signal == STOP_SIGNAL:
            self._host.stop()
            return
        stack = stack_at_signal(machine, self._symbolizer, thread)
        if info.unsupported:
            raise InputError(info.description, next((frame for frame in stack if frame.line), None))
        if machine.stack_pointer(thread.context) <= machine.reserve_floor(thread.context):
            self._overflows.note(thread, stack, can_go_on=False)
        else:
            crash = crash_finding(thread, describe(info), stack)
            if info.signal == SIGABRT:
                from inspector.engine.exceptions import with_escaped_exception

                directives = self._request.build.directives
                crash = with_escaped_exception(crash, machine, self._symbolizer, thread, directives)
            self._host.report(crash)
        self._host.die(info.signal)

    def on_output(self, time: int) -> None:
        self._recorder.batch.output += self._capture.read(time)

    def _catch_up(self, time: int) -> None:
        """Puts all races and all output so far into the batch."""
        if self._detector:
            self._detector.catch_up()
        self.on_output(time)

    def on_watched_preemption(self, thread: GuestThread) -> None:
        host = self._host
        if self._spins.sample(thread) and not (host.shares_memory() or host.claims_spin(self._spins.since())):
            host.report(self._spins.finding())
            host.hang()

    def on_thread_end(self, thread: GuestThread) -> None:
        self._recorder.read_stack(thread, thorough=True)
        self._spins.release(thread)
        self._machine.retire(thread.context)

    def on_divergence(self, has_ended: bool) -> None:
        assert self._journal
        self._journal.end("the journal of its schedule ends" if has_ended else "it took another course")
        self._host.stop()

    def _note_loss(self, message: str) -> None:
        self._host.report(Finding(FindingKind.TRUNCATED_TRACE, Severity.WARNING, message))

    def _send_batch(self, paused: bool = False) -> None:
        for thread in self._scheduler.living.values():
            if thread.has_run:
                thread.has_run = False
                self._recorder.read_stack(thread)
        if self._sampler:
            self._recorder.batch.samples = self._sampler.take(bool(self._recorder.batch.outcome))
        batch = self._recorder.take_batch(self._scheduler.run_queue.now)
        self._reported = batch.applied_to(self._reported)
        report = Growth(batch, paused, self._journal.ending if self._journal else "")
        if self._detector and batch.outcome:
            report.handovers = self._detector.handovers.all(batch.time)
        if self._detector:
            report.doubts = self._detector.filter.doubts(batch.time)
        if self._journal and batch.outcome:
            report.file_reads = self._journal.file_reads
        self._parent.send(report)
        self._last_batch = time.monotonic()

    def _finish(self, seconds: float) -> Outcome:
        recorder, host = self._recorder, self._host
        living = self._scheduler.living.values()
        for thread in living:
            recorder.read_stack(thread, thorough=True)
        self.on_output(self._scheduler.run_queue.now)
        if (lost := self._capture.total_bytes - OUTPUT_LIMIT) > 0:
            self._note_loss(f"Output past the first {format_size(OUTPUT_LIMIT)} was dropped: {lost:,} bytes.")
        batch = recorder.batch
        unmarked = never_reached(
            self._plugins.directives(), self._machine.program.symbols, self._machine.word_at
        )
        batch.gaps += self._plugins.gaps(self._checking)
        batch.gaps += never_run(unmarked, map(self._symbolizer.site, range(self._machine.site_count())))
        batch.findings += self._overflows.findings(recorder.threads, host.tls_on_stack, not self._checking)
        if self._request.build.options.has_counters and not self._checking:
            from inspector.engine.counters import add_counts

            add_counts(batch, self._request.build, self._machine, self._symbolizer)
        else:
            batch.call_counts += call_counts(self._machine, self._symbolizer)
            if lost := self._machine.word_at("__inspector_lost_calls"):
                self._note_loss(f"{lost:,} calls were not counted: too many pairs of call site and callee.")
        outcome = host.outcome or (Outcome(Ending.HUNG) if living else Outcome(Ending.EXITED, 0))
        batch.outcome = replace(outcome, engine_seconds=seconds)
        if self._journal:
            self._journal.close()
            self._scheduler.turns.flush()
        if self._family and self._family.is_child:
            if outcome.ending is Ending.HUNG and not host.outcome:
                batch.findings.append(child_hang(host, living))
            self._send_batch()
            end_as(outcome)  # so that the program's `waitpid` learns what it would have
        if self._family:
            self._family.add_children(batch, self._reported, outcome.ending is not Ending.STOPPED)
            self.on_output(self._scheduler.run_queue.now)
        self._send_batch()
        return outcome


def _open(path: str, to_read: bool) -> BinaryIO:
    descriptor = set_aside(os.open(path, os.O_RDONLY if to_read else os.O_WRONLY))
    return os.fdopen(descriptor, "rb") if to_read else os.fdopen(descriptor, "wb")
