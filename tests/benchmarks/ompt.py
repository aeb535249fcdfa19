"""How many of LLVM's OMPT tests pass on the simulated runtime, of those that pass on a real libomp.

The arguments are `openmp/runtime/test/ompt` of LLVM's source, and a prefix with libomp's `lib` and `include`.
`gcc` may follow, and then a pattern for the tests' names. FileCheck must be on the PATH.

Each test's own RUN lines are followed, as lit would. On our side "compiling" only writes a script that calls
`inspector run`.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from inspector.resource_files import resource_path
from tests.benchmarks.figures import Figure

SECONDS = 60
COMPILERS = {"clang": ("clang-22", "clang++-22"), "gcc": ("gcc", "g++")}
WITH_GCC = f"--cc gcc --cflags=-isystem{resource_path('include')}"  # its own omp.h lacks omp_control_tool
# The tests ask for DEBUG where there is debug information, and we always compile with that.
SIMULATED = """
flags="-O0 -DDEBUG --cflags=-fno-omit-frame-pointer {more}"
remember() {{ echo "exec {inspector} run $flags $*" > {program}; }}
compile() {{ remember {includes} {test} "${{@/-lomp}}"; chmod +x {program}; }}
"""
REAL = """
compile() {{ {compiler} -fopenmp {flags} {test} -o {program} "$@" -lomp -lm -pthread; }}
"""


def commands(test):
    lines = re.findall(r"^// RUN:(.*)$", test.read_text(), re.MULTILINE)
    return "\n".join(line.strip() for line in lines).replace("\\\n", " ").splitlines()


def passes(test, suite, libomp, family, is_simulated):
    c, cxx = COMPILERS[family]
    includes = f"-I{suite} -I{suite.parent}"
    flags = f"{includes} -I{libomp}/include -fno-omit-frame-pointer -w"
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "test")
        prelude = (SIMULATED if is_simulated else REAL).format(
            inspector=Path(sys.executable).with_name("inspector"),
            more=WITH_GCC if family == "gcc" else "",
            compiler=cxx if test.suffix == ".cpp" else c,
            flags=f"{flags} -L{libomp}/lib -Wl,-rpath,{libomp}/lib",
            includes=includes,
            test=test,
            program=program,
        )
        script = "\n".join(f"{{ {command}; }} || exit 1" for command in commands(test))
        for pattern, text in (
            (r"%libomp(-cxx|-c99)?-compile-and-run", "compile && %t"),
            ("%libomp-compile", "compile"),
            ("%libomp-run", "%t"),
            ("%sort-threads", "sort -n -s"),
            ("%preload-tool", "env LD_PRELOAD=%t.tool_dir/tool.so"),
            ("%no-as-needed-flag", "" if is_simulated else "-Wl,--no-as-needed"),
            ("%clang", c),
            ("%flags", flags),
            ("%t", str(program)),
            ("%s", str(test)),
            ("%S", str(test.parent)),
        ):
            script = re.sub(pattern, text, script)
        result = subprocess.run(
            ["timeout", str(SECONDS), "bash", "-o", "pipefail", "-c", prelude + script],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            env=os.environ | {"KMP_TEAMS_THREAD_LIMIT": "16"},  # or it is the number of cores
        )
    return not result.returncode, result.stderr


def measure(suite=None, libomp=None, family="clang", only=""):
    if not libomp:
        return
    suite, libomp = Path(suite).absolute(), Path(libomp).absolute()
    tests = [test for test in sorted(suite.rglob("*.c*")) if re.search(only, str(test)) and commands(test)]
    counted = passed = 0
    for test in tests:
        if not passes(test, suite, libomp, family, False)[0]:
            print(f"fails on libomp: {test.relative_to(suite)}", file=sys.stderr, flush=True)
            continue
        is_passed, errors = passes(test, suite, libomp, family, True)
        counted, passed = counted + 1, passed + is_passed
        if not is_passed:
            print(f"fails here: {test.relative_to(suite)}\n{errors}", file=sys.stderr, flush=True)
    yield Figure(f"OMPT tests that pass, with {family}", passed, "", "90% of the peer's", "libomp", counted)
