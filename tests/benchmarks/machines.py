"""The native machine beside a real CPU and uftrace."""

from pathlib import Path
from tempfile import TemporaryDirectory

from inspector.jobs.run import run
from inspector.model.options import BuildOptions, RunOptions
from tests.benchmarks.figures import INSPECTOR, Figure, best_seconds, command_seconds
from tests.oracles import SAMPLES, libomp_flags, run_tool, tool

SOURCE = Path(__file__).parent / "kernels" / "serial.c"
NATIVE_SIZES = {"stencil": 1000, "matrices": 200, "sines": 50, "sieve": 100, "fibonacci": 42}
TEN_MILLION_CALLS = 33  # fibonacci(33) makes 11.4 million; fibonacci(32), 7 million


def simulated(target, kernel, size):
    return run([SOURCE], BuildOptions(target=target), RunOptions(arguments=(kernel, str(size))))


def beside(peer, command, target, sizes, goal):
    for kernel, size in sizes.items():
        traces = [simulated(target, kernel, size) for _ in range(2)]
        assert traces[0].text_of(1) == run_tool(*command, kernel, size).stdout
        ours = min(trace.outcome.engine_seconds for trace in traces)
        theirs = command_seconds(*command, kernel, size, repeats=2)
        yield Figure(f"{target}: {kernel}, team of 8", ours, "s", goal, peer, theirs)


def measure():
    with TemporaryDirectory() as name:
        native, profiled = Path(name, "native"), Path(name, "profiled")
        run_tool("clang-22", "-O2", "-fopenmp", *libomp_flags(), SOURCE, "-lm", "-o", native)
        run_tool("clang-22", "-O2", "-pg", SOURCE, "-lm", "-o", profiled)
        yield from beside(
            "native, one thread", ["env", "OMP_NUM_THREADS=1", native], "host", NATIVE_SIZES, "at most 1.5x"
        )

        work = "fibonacci", NATIVE_SIZES["fibonacci"]
        whole, alone = command_seconds(*INSPECTOR, "run", SOURCE, "--", *work), command_seconds(native, *work)
        yield Figure("host: fibonacci, the whole command", whole, "s", "at most 1.5x", "native", alone)

        work = "fibonacci", TEN_MILLION_CALLS
        uftrace = command_seconds(
            tool("uftrace"), "record", "-d", Path(name, "data"), profiled, *work, cwd=name
        )
        assert len(simulated("host", *work).tracks[0].stack) > 22_000_000
        engine = min(simulated("host", *work).outcome.engine_seconds for _ in range(3))
        label = "Recording 11 million calls"
        yield Figure(f"{label}: the engine", engine, "s", "at most 0.5x", "uftrace", uftrace)
        whole = command_seconds(*INSPECTOR, "run", SOURCE, "-o", Path(name, "calls.irtrace"), "--", *work)
        yield Figure(f"{label}: the whole command, with `-o`", whole, "s", "", "uftrace", uftrace)

    small = SAMPLES / "programs" / "nested.c"
    yield Figure("A small program: `inspector run`", command_seconds(*INSPECTOR, "run", small), "s")
    yield Figure("A small program: `inspector.run`", best_seconds(lambda: run([small])), "s")
