"""How many faults `inspector fix` finds and cures, in right programs with one clause removed or weakened.

Each argument is a program, as its files and flags: "lulesh/*.cc -DUSE_MPI=0 -- -s 4 -i 3". Only its first
file is changed, in a copy. `--most N` takes that many mutants, evenly spaced.

A mutant is really wrong if on the real runtime Archer reports a race, or it ends or prints otherwise.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from argparse import ArgumentParser
from collections import Counter
from contextlib import suppress
from glob import glob
from pathlib import Path

import inspector
from inspector.fixes import outputs
from inspector.fixes.changes import AddClause, DropClause
from inspector.fixes.patch import Patch
from inspector.fixes.pragmas import Unfit, directive_span
from inspector.fixes.rewriting import Edit, edits_for
from inspector.statements.clauses import items
from inspector.statements.code import is_fortran
from inspector.statements.sources import Sources, exact_bytes, makes_task
from inspector.statements.statement import Form
from inspector.statements.uses import assignment
from tests.benchmarks.figures import Figure

THREADS = 4
SECONDS = 20  # for a real run, which takes less than one
# Archer does not see that libomp reuses these.
_IN_A_TASKS_DESCRIPTOR = re.compile(r"Location is heap block.*\n.*\n.*libomp")
_TIMED = re.compile(r"(?im)^.*(time|mop/s|fom|date|load avg|speedup).*$")


def mutants(directives, file):
    """Each as its name and its text."""
    sources = Sources(directives)
    for directive in directives:
        if directive.location.file == file and not directive.is_unreachable:
            with suppress(Unfit):
                for name, edits in _mutations(directive, sources):
                    yield f"{directive.location}: {name}", Patch(edits, sources).after[file]


def _mutations(directive, sources):
    code = sources.code(directive.location.file)
    loops = (assignment(each) for each in code.body(directive) if each.form is Form.LOOP)
    private_anyway = {each[0] for each in loops if each and code.is_fortran}
    removable = ("shared",) if makes_task(directive) else ("lastprivate", "reduction")
    for clause in directive.clauses:
        for item in (each for each in items(clause) if each not in private_anyway):
            if clause.name in ("private", "depend", *removable):
                yield (
                    f"no {clause.name}({item})",
                    edits_for([DropClause(directive, clause.name, item)], sources),
                )
            elif clause.name == "firstprivate":
                yield f"private({item})", edits_for([AddClause(directive, "private", item)], sources)
    first, last = directive.lines[1:]
    if directive.name in ("for", "do", "single", "sections") and not sources.has_nowait(directive):
        with suppress(Unfit):
            yield "nowait", edits_for([AddClause(directive, "nowait")], sources)
    if directive.name in ("barrier", "taskwait", "atomic", "critical"):
        lines = (first, last) if code.is_fortran and directive.name == "critical" else (first,)
        yield f"no {directive.name}", {code.path: [Edit(*directive_span(code, line), "") for line in lines]}


class _RealRuntime:
    def __init__(self, files, flags, arguments, folder):
        self._flags, self._arguments, self._folder = flags, arguments, folder
        self._libraries = subprocess.check_output(["llvm-config-22", "--libdir"], text=True).strip()
        self._objects = [self._compile(file, f"{number}.o") for number, file in enumerate(files[1:])]
        self._right = self._run(files[0])

    def _compile(self, file, output):
        compiler = "gfortran" if is_fortran(file) else "clang-22"
        command = [
            compiler,
            "-c",
            "-g",
            "-w",
            "-fopenmp",
            "-fsanitize=thread",
            *self._flags,
            file,
            "-o",
            output,
        ]
        subprocess.run(command, cwd=self._folder, check=True, capture_output=True)
        return output

    def _run(self, file):
        link = [
            "clang++-22",
            "-fopenmp",
            "-fsanitize=thread",
            f"-L{self._libraries}",
            "-fuse-ld=gold",
            "-o",
            "real",
        ]
        link += [self._compile(file, "first.o"), *self._objects, *["-l:libgfortran.so.5"] * is_fortran(file)]
        subprocess.run(link, cwd=self._folder, check=True)
        environment = os.environ | {
            "OMP_NUM_THREADS": str(THREADS),
            "OMP_WAIT_POLICY": "passive",
            "OMP_TOOL_LIBRARIES": f"{self._libraries}/libarcher.so",
            "TSAN_OPTIONS": "ignore_noninstrumented_modules=1 exitcode=0 symbolize=0",
        }
        command = ["timeout", str(SECONDS), "setarch", "-R", self._folder / "real", *self._arguments]
        result = subprocess.run(command, env=environment, capture_output=True, text=True, errors="replace")
        reports = result.stderr.split("WARNING: ThreadSanitizer")[1:]
        has_race = not all(map(_IN_A_TASKS_DESCRIPTOR.search, reports))
        return result.returncode, has_race, _TIMED.sub("", result.stdout)

    def objection(self, file):
        """Empty if it is as good as the original."""
        status, has_race, output = self._run(file)
        if has_race and not self._right[1]:
            return "race"
        if status != self._right[0]:
            return "ending"
        return "output" * any(outputs.differences(self._right[2], output, (), (), outputs.DOUBLE))


def _outcomes(program, folder):
    words, _, arguments = program.partition(" -- ")
    parser = ArgumentParser()
    parser.add_argument("--most", type=int, default=1000)
    own, words = parser.parse_known_args(shlex.split(words))
    names = (name for word in words if word[0] != "-" for name in sorted(glob(word)))  # noqa: PTH207
    first, *others = dict.fromkeys(str(Path(name).absolute()) for name in names)
    flags = [
        f"-I{Path(word[2:]).absolute()}" if word[:2] == "-I" else word for word in words if word[0] == "-"
    ]
    flags.append(f"-I{Path(first).parent}")
    copy = folder / Path(first).name
    copy.write_bytes(Path(first).read_bytes())
    files, arguments = [str(copy), *others], shlex.split(arguments)
    options = {"compiler_flags": flags, "arguments": arguments, "threads": THREADS, "optimisation": 0}
    real, original = _RealRuntime(files, flags, arguments, folder), inspector.check(files, **options)
    inspector.save_sarif(original, baseline := folder / "known.sarif")
    found = [*mutants(original.build.directives, str(copy))]
    count = min(own.most, len(found))
    for name, text in (found[number * len(found) // count] for number in range(count)):
        copy.write_bytes(exact_bytes(text))
        try:
            objection = real.objection(str(copy))
        except subprocess.CalledProcessError:
            continue
        outcome, steps = "harmless", []
        if objection:
            repair = inspector.fix(files, baseline=baseline, **options)
            errors = [each for each in repair.findings if each.severity == "error"]
            outcome = "missed" if not errors else "cured" if all(each.fixes for each in errors) else "found"
            steps = [
                *{each.cause.kind.value if each.cause else each.kind.value for each in errors},
                *repair.steps,
            ]
            steps += map(str, repair.rejected)
        print(f"{outcome} {name} [{objection}] {'; '.join(steps)}", file=sys.stderr, flush=True)
        yield outcome


def measure(*programs):
    total = Counter()
    for program in programs:
        with tempfile.TemporaryDirectory() as folder:
            counts = Counter(_outcomes(program, Path(folder)))
        total += counts
        yield from _figures(Path(program.split()[0]).name, counts)
    yield from _figures("All", total)


def _figures(name, counts):
    yield Figure(f"{name}: really wrong", counts.total() - counts["harmless"], "")
    yield Figure(f"{name}: found", counts["found"] + counts["cured"], "", "98%")
    yield Figure(f"{name}: cured", counts["cured"], "", "80%")
