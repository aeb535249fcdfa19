"""Processes, cancellation, C11's threads and libomp's atomics, against the real libraries."""

import pytest

import inspector
from tests.openmp.support import PROGRAMS, real_build
from tests.oracles import run_tool
from tests.support import write


@pytest.mark.parametrize(("program", "raced"), [("forks.c", "total"), ("kmpc_atomics.c", "sum")])
def test_they_print_the_same_and_only_the_seeded_race_is_found(program, raced):
    real = run_tool(real_build(program, "clang-22"), check=False)
    plain = inspector.run(PROGRAMS / program)
    assert (plain.text_of(1), plain.outcome.exit_code, plain.findings) == (real.stdout, real.returncode, [])
    checked = inspector.check(PROGRAMS / program, defines=["RACE"])
    assert checked.text_of(1) == real.stdout
    assert [race.memory.name for race in checked.findings] == [raced]
    assert not [gap for gap in inspector.coverage(checked) if "never ran" in gap.message]


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_cancelled_threads_unwind_and_c11_threads_are_ordered(seed):
    trace = inspector.check(PROGRAMS / "cancels.cpp", seed=seed, compiler="g++")
    assert (trace.text_of(1), trace.findings) == (run_tool(real_build("cancels.cpp", "gcc")).stdout, [])


def test_s390x_refuses_a_fork_by_name(tmp_path):
    with pytest.raises(inspector.InputError, match="calls fork"):
        inspector.run(write(tmp_path, "fork.c", "int fork(void); int main(void) { fork(); }"), target="s390x")


def test_a_child_that_hangs_is_a_deadlock(tmp_path):
    text = """#include <pthread.h>
    #include <sys/wait.h>
    #include <unistd.h>
    pthread_mutex_t mutex;
    int main(void) {
      pthread_mutex_lock(&mutex);
      if (!fork()) pthread_mutex_lock(&mutex);
      wait(0);
    }"""
    (finding,) = inspector.check(write(tmp_path, "hang.c", text)).findings
    assert (finding.kind, finding.locations[0].line) == ("deadlock", 7)
