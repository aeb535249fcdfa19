"""How variables are spelled, and what stacks threads get, against the real libomp and libgomp."""

import resource
from contextlib import contextmanager

import pytest

from inspector.jobs.run import run
from inspector.model.options import BuildOptions, RunOptions
from inspector.openmp.settings import read_settings
from inspector.openmp.stack_sizes import RealRuntime, pthread_stack_size, worker_stack_size
from tests.openmp.support import real_build, run_real
from tests.oracles import tool
from tests.support import write

LIBOMP, LIBGOMP = RealRuntime
TRUTHS = [
    ".TRUE.",
    ".t.",
    ".T",
    "T",
    "y",
    "On",
    "enabled",
    "1",
    "true ",
    ".FALSE.",
    "f",
    "N",
    "off",
    "disabled",
]
SPELLINGS = [
    *(
        (LIBOMP, name, value)
        for name in ("OMP_DYNAMIC", "OMP_CANCELLATION", "OMP_NESTED")
        for value in TRUTHS
    ),
    *((LIBOMP, "OMP_NUM_THREADS", value) for value in ("4,", "4,,2", " 4 , 2 ", "04")),
    *((LIBOMP, "OMP_SCHEDULE", value) for value in (" Guided", "static_steal,4", "nonmonotonic:guided,2")),
    *((LIBOMP, "OMP_PROC_BIND", value) for value in ("disabled", "3", "Primary", " close , spread ")),
    (LIBOMP, "OMP_THREAD_LIMIT", "99999999999"),
    (LIBGOMP, "OMP_DYNAMIC", " true"),
    (LIBGOMP, "OMP_NUM_THREADS", "+4"),
    (LIBGOMP, "OMP_MAX_ACTIVE_LEVELS", " +3 "),
    *((LIBGOMP, "OMP_SCHEDULE", value) for value in ("DYNAMIC , 4", "monotonic : dynamic,+3")),
]


def on_real(runtime, *arguments, **variables):
    compiler = "clang-22" if runtime is LIBOMP else "gcc"
    return run_real(real_build("variables.c", compiler, on_libomp=runtime is LIBOMP), *arguments, **variables)


def assert_stacks_are_the_real_ones(runtime, variables):
    """libomp adds a little, so that stacks do not share cache sets."""
    worker, pthread = map(int, on_real(runtime, "stacks", **variables).stdout.split())
    assert 0 <= worker - worker_stack_size(runtime, variables) < 4096
    assert pthread_stack_size() == pthread


@contextmanager
def stack_limit(size):
    before = resource.getrlimit(resource.RLIMIT_STACK)
    if before[1] != resource.RLIM_INFINITY:
        pytest.skip("the stack's hard limit is finite")
    resource.setrlimit(resource.RLIMIT_STACK, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_STACK, before)


@pytest.mark.parametrize(("runtime", "name", "value"), SPELLINGS)
def test_a_spelling_means_what_it_does_on_the_runtime_that_takes_it(runtime, name, value):
    settings = read_settings(RunOptions(), {name: value})
    icvs = settings.icvs
    ours = {
        "OMP_DYNAMIC": icvs.dynamic,
        "OMP_CANCELLATION": settings.cancellation,
        "OMP_NESTED": icvs.max_active_levels > 1,
        "OMP_MAX_ACTIVE_LEVELS": icvs.max_active_levels,
        "OMP_NUM_THREADS": icvs.threads[0],
        "OMP_THREAD_LIMIT": icvs.thread_limit,
        "OMP_SCHEDULE": icvs.schedule * 100 + icvs.chunk,
        "OMP_PROC_BIND": settings.bindings[0],
    }
    assert f"{name} {ours[name]:d}" in on_real(runtime, **{name: value}).stdout.splitlines()


@pytest.mark.parametrize("value", ["VERBOSE", "v", ".true.", "yes", "no", ".F."])
def test_the_settings_are_displayed_when_libomp_displays_them(value):
    is_displayed = "DISPLAY ENVIRONMENT" in on_real(LIBOMP, OMP_DISPLAY_ENV=value).stderr
    assert read_settings(RunOptions(), {"OMP_DISPLAY_ENV": value}).display == is_displayed


@pytest.mark.parametrize("runtime", RealRuntime)
@pytest.mark.parametrize("limit", [2 << 20, 8 << 20, 256 << 20, resource.RLIM_INFINITY])
def test_default_stacks_follow_ulimit_as_the_real_ones_do(runtime, limit):
    with stack_limit(limit):
        assert_stacks_are_the_real_ones(runtime, {})


@pytest.mark.parametrize("runtime", RealRuntime)
@pytest.mark.parametrize(
    "variables",
    [
        *({"OMP_STACKSIZE": value} for value in ("300", " 1 M ", "1MB", "+1m", "102400B", "1k", "0", "")),
        {"KMP_STACKSIZE": "102400"},
        {"GOMP_STACKSIZE": "300"},
        {"OMP_STACKSIZE": "1M", "GOMP_STACKSIZE": "2M"},
        {"OMP_STACKSIZE": "1MB", "GOMP_STACKSIZE": "2M"},
        {"OMP_STACKSIZE": "1M", "KMP_STACKSIZE": ""},
        {"GOMP_STACKSIZE": "2M", "KMP_STACKSIZE": "3M"},
    ],
    ids=str,
)
def test_each_runtime_reads_its_own_stack_variables(runtime, variables):
    assert_stacks_are_the_real_ones(runtime, variables)


@pytest.mark.parametrize(("compiler", "size"), [(None, 64 << 20), ("gcc", 2 << 20)])
def test_a_runs_workers_get_the_stack_of_the_programs_own_runtime(compiler, size, tmp_path):
    program = write(tmp_path, "a.c", "int main(void) {\n#pragma omp parallel\n{ volatile int a = 0; }\n}")
    with stack_limit(resource.RLIM_INFINITY):
        trace = run([program], BuildOptions(compiler=compiler and tool(compiler)), RunOptions(threads=2))
    assert trace.threads[1].stack_limit == size
