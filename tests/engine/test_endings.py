"""However a program ends, the trace is kept and the caller lives."""

import os
import select
import signal
import subprocess
import sys

import pytest

from inspector.analysis.findings import assess
from inspector.jobs.build import build
from inspector.jobs.run import Run
from inspector.model.errors import InputError
from inspector.model.finding import FindingKind
from inspector.model.options import BuildOptions, RunOptions
from inspector.model.verdict import Verdict
from inspector.trace.events import Kind
from inspector.trace.records import Ending
from tests.engine.support import PROGRAMS, TARGETS, simulate
from tests.support import INSPECTOR, child_processes, marked_line

CRASHES = {
    "store": (signal.SIGSEGV, "null pointer"),
    "divide": (signal.SIGFPE, "division by zero"),
    "abort": (signal.SIGABRT, "aborted"),
    "assert": (signal.SIGABRT, "aborted"),
    "library": (signal.SIGSEGV, "null pointer"),
    "trap": (signal.SIGILL, "illegal instruction"),
    "call": (signal.SIGSEGV, "null pointer"),
    "constant": (signal.SIGSEGV, "segmentation fault"),
}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("how", CRASHES)
def test_a_crash_is_a_finding_at_its_line(how, target):
    trace = simulate("endings.c", how, target=target, optimisation=0)
    (finding,) = trace.findings
    number, cause = CRASHES[how]
    assert (finding.kind, finding.threads) == (FindingKind.CRASH, (1,))
    assert cause in finding.message
    assert finding.locations[0].line == marked_line(PROGRAMS / "endings.c", how)
    assert (trace.outcome.ending, trace.outcome.exit_code) == (Ending.CRASHED, 128 + number)
    assert trace.text_of(1) == "before\n"
    assert Kind.WAIT_END in trace.events["kind"]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("how", "status", "printed"), [("exit", 3, "handler\ndestructor\n"), ("_exit", 4, "")]
)
def test_a_worker_may_end_the_program(how, status, printed, target):
    trace = simulate("endings.c", how, target=target, optimisation=0)
    assert (trace.outcome.ending, trace.outcome.exit_code) == (Ending.EXITED, status)
    assert (trace.text_of(1), trace.findings) == (f"before\n{printed}", [])


def test_a_call_that_is_not_served_is_refused_by_name():
    with pytest.raises(InputError, match=r"endings.c:\d+.*calls __kmpc_not_invented_yet,"):
        simulate("endings.c", "unserved", optimisation=0)


@pytest.mark.parametrize("target", TARGETS)
def test_a_signal_of_the_programs_own_is_not_taken_for_stop(target):
    trace = simulate("endings.c", "raise", target=target, optimisation=0)
    assert (trace.outcome.ending, trace.outcome.exit_code) == (Ending.CRASHED, 128 + signal.SIGUSR1)


def test_s390x_refuses_a_signal_that_has_a_handler():
    with pytest.raises(InputError, match=r"endings.c:\d+.*does not serve signal handlers"):
        simulate("endings.c", "handled", target="s390x", optimisation=0)


def test_a_failed_assertion_names_the_program():
    assert simulate("endings.c", "assert", optimisation=0).text_of(2).startswith("endings: ")


def test_an_argument_that_is_not_utf8_is_refused():
    with pytest.raises(InputError, match="is not UTF-8"):
        simulate("endings.c", os.fsdecode(b"caf\xe9"), optimisation=0)


@pytest.mark.parametrize(
    ("name", "text", "place"),
    [
        ("bad.s", ".text\n.globl main\nmain:\n  bogus %r1\n  br %r14\n", "bad.s:4:3: "),
        ("bad.ll", "define i32 @main() {\n  %a = add i32 %a, 1\n  ret i32 %a\n}\n", "bad.ll: "),
    ],
)
def test_code_that_cannot_be_built_is_named(tmp_path, name, text, place):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=place):
        simulate(tmp_path / name, target="s390x")


def test_a_run_says_why_retargeting_left_a_function_out(tmp_path):
    (path := tmp_path / "x86.ll").write_text(
        'target triple = "x86_64-linux-gnu"\ndefine i32 @main() {\n call void asm "pause", ""()\n ret i32 0 }'
    )
    with pytest.raises(InputError, match="main cannot be retargeted: it holds inline assembly for x86_64"):
        simulate(path, target="s390x")


def start(how, target="host", stdin=None):
    options = BuildOptions(target=target, optimisation=0)
    return Run(build([PROGRAMS / "endings.c"], options), RunOptions(arguments=(how,), stdin=stdin))


@pytest.mark.parametrize("target", TARGETS)
def test_stop_ends_a_loop_and_keeps_the_trace(target):
    run, others = start("loop", target), child_processes()
    trace = run.execute(lambda *_: run.trace.end_time > 10_000_000 and run.stop())
    assert (trace.outcome.ending, trace.text_of(1), trace.findings) == (Ending.STOPPED, "before\n", [])
    assert child_processes() == others


@pytest.mark.parametrize("target", TARGETS)
def test_stop_breaks_into_a_wait_for_input(target, tmp_path):
    os.mkfifo(pipe := tmp_path / "input")
    with os.fdopen(os.open(pipe, os.O_RDWR)):
        run = start("read", target, str(pipe))
        trace = run.execute(lambda *_: run.trace.threads and run.stop())
    assert trace.outcome.ending is Ending.STOPPED


def test_each_step_adds_events_and_stepping_changes_nothing():
    run, counts = start("exit"), []

    def step_on(*_):
        if run.paused and len(run.trace.events) not in counts:
            counts.append(len(run.trace.events))
            run.step()

    run.pause()
    stepped, straight = run.execute(step_on), start("exit").execute()
    assert len(counts) > 5
    assert stepped.events["time"].tolist() == straight.events["time"].tolist()
    assert stepped.events["kind"].tolist() == straight.events["kind"].tolist()


def test_an_engine_that_is_killed_is_no_crash_of_the_program():
    run, others = start("loop"), child_processes()

    def kill_engine(*_):
        if run.trace.output:
            for child in child_processes() - others:
                os.kill(child, signal.SIGKILL)

    trace = run.execute(kill_engine)
    result = assess(trace)
    assert (result.verdict, result.findings) == (Verdict.INCOMPLETE, [])
    assert any("died (Killed)" in gap.message for gap in result.coverage)
    assert trace.text_of(1) == "before\n"


def test_the_engine_dies_with_its_parent():
    command = [*INSPECTOR, "run", "-O0", PROGRAMS / "endings.c", "--", "loop"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stdin=subprocess.DEVNULL) as parent:
        assert parent.stdout.readline() == b"before\n"
        (engine,) = child_processes(parent.pid)
        handle = os.pidfd_open(engine)
        parent.kill()
    assert select.select([handle], [], [], 60)[0]
    os.close(handle)


def test_what_a_compiler_started_dies_with_our_process(tmp_path):
    os.mkfifo(pipe := tmp_path / "started")
    tool = ["sh", "-c", 'sleep 600 & echo $! > "$0"; wait', str(pipe)]
    script = f"from inspector.toolchain.process import run; run({tool}, '', lambda *_: print(flush=True))"
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        handle = os.pidfd_open(int(pipe.read_text()))
        parent.stdout.readline(), parent.stdout.readline()  # the second report comes once the tool is tied
        parent.kill()
    assert select.select([handle], [], [], 60)[0]
    os.close(handle)


def test_calls_past_the_limit_of_pairs_are_reported_as_lost(tmp_path):
    count = 520
    source = tmp_path / "pairs.c"
    source.write_text(
        "".join(f"void f{n}(void) {{}}\n" for n in range(count))
        + f"void (*all[])(void) = {{{', '.join(f'f{n}' for n in range(count))}}};\n"
        + f"int main(void) {{ for (int i = 0; i < {count}; i++) {{ {'all[i](); ' * count} }} }}\n"
    )
    trace = simulate(source, mcount=True, optimisation=0)
    (finding,) = trace.findings
    counted = sum(call.count for call in trace.call_counts)
    assert finding.message.startswith(f"{count * count + 1 - counted:,} calls were not counted")
