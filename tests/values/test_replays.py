"""What a replay repeats and what it does not, when it is refused, and its snapshots."""

import json
import os
import zlib

import pytest

import inspector
from inspector.engine.debugger.snapshots import MOST_SNAPSHOTS
from tests.oracles import SAMPLES, run_tool
from tests.support import child_processes, run_inspector, write
from tests.values.support import PROGRAMS, line, place, trace_of

LONG = """\
#include <pthread.h>
#include <stdlib.h>
long rounds, *blocks[40];
__thread long own;
static void *fill(void *block) {
  for (long i = 0; i < 4000000; i++)
    ((volatile long *)block)[i & 4095] = own += rounds;
  return 0;
}
int main(void) {
  for (rounds = 0; rounds < 40; rounds++) {
    pthread_t thread;
    blocks[rounds] = realloc(rounds ? blocks[rounds - 1] : 0, (40 << 20) + 4096 * rounds);
    pthread_create(&thread, 0, fill, blocks[rounds]);
    pthread_join(thread, 0);
  }
}
"""


@pytest.fixture
def folder(tmp_path):
    write(tmp_path, "files.c", (PROGRAMS / "files.c").read_text())
    write(tmp_path, "input.txt", "30 swordfish\n")
    return tmp_path


def _saved(folder, *flags):
    result = run_inspector("run", "files.c", "-O0", "-o", "run.irtrace", *flags, cwd=folder, input="12")
    assert result.stdout == "result 42\n"
    return folder / "run.irtrace"


def _watch(folder, *words, mark="print", **options):
    return run_inspector(
        "watch",
        *words[:1],
        "--at",
        place("files.c", mark),
        "--print",
        "reread",
        *words[1:],
        cwd=folder,
        **options,
    )


@pytest.mark.parametrize("flags", [(), ("--target", "s390x")], ids=str)
def test_output_and_file_writes_happen_once(folder, flags):
    result = _watch(folder, "files.c", "secret", *flags, input="12")
    shown = result.stdout.splitlines()
    assert (result.returncode, shown[0], len(shown)) == (0, "result 42", 2)
    assert shown[1].startswith(f"{place('files.c', 'print')}: thread 0, tick ")
    assert shown[1].endswith(': reread = 42, secret = "swordfish"')
    assert (folder / "log.txt").read_text() == "one run\n"


def test_the_command_and_python_give_the_same_samples():
    path, where = PROGRAMS / "team.c", place("team.c", "sum")
    for words, keywords in (
        (
            ["--at", where, "--print", "i", "--print", "cells[i]"],
            {"at": where, "expressions": ["i", "cells[i]"]},
        ),
        (["--writes", "calls", "--limit", "3"], {"writes": "calls", "limit": 3}),
    ):
        printed = json.loads(run_inspector("watch", path, "--json", *words, input="").stdout)
        samples = [
            (each.thread, each.time, each.location.line, each.expression, each.value)
            for each in inspector.watch(path, **keywords)
        ]
        assert [
            (e["thread"], e["time"], e["location"]["line"], e["expression"], e["value"])
            for e in printed["samples"]
        ] == samples
        assert len(samples) == (3 if "limit" in keywords else 16) and printed["verdict"] == "clean"


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({"at": "team.c", "expressions": "i"}, "write FILE:LINE"),
        ({"at": "team.c:26"}, "give either"),
        ({"at": "team.c:26", "expressions": "cells[i"}, "expected ']', but found its end"),
        ({"at": "team.c:26", "expressions": "nonesuch"}, "no variable nonesuch here"),
        ({"writes": "nonesuch"}, "the program has no variable nonesuch"),
    ],
)
def test_a_mistake_is_named(question, message):
    with pytest.raises(inspector.InputError, match=message):
        inspector.watch(trace_of("team.c"), **question)


def test_a_saved_trace_is_replayed_only_on_request_and_holds_no_input_file(folder):
    trace = inspector.open(_saved(folder))
    assert [each.path for each in trace.tape.inputs] == [str(folder / "input.txt")]
    assert b"swordfish" not in zlib.decompress(trace.tape.journal)
    assert [each.value for each in inspector.watch(trace, place("files.c", "print"), "secret")] == [
        "swordfish"
    ]
    assert _watch(folder, "run.irtrace").stdout.endswith("reread = 42\n")
    assert (folder / "log.txt").read_text() == "one run\n"


def test_a_changed_program_or_input_is_refused(folder):
    _saved(folder)
    for name, text, message in (
        (
            "input.txt",
            "31 swordfish\n",
            "input.txt: the run cannot be replayed: this file of its input has changed",
        ),
        ("input.txt", "30 swordfish\nmore\n", "this file of its input has changed"),
        (
            "files.c",
            "int main(void) {}\n",
            "files.c: the run cannot be replayed: this file of its program has changed",
        ),
    ):
        before = (folder / name).read_text()
        write(folder, name, text)
        result = _watch(folder, "run.irtrace")
        assert (result.returncode, result.stdout) == (2, "") and message in result.stderr
        write(folder, name, before)
    assert (
        "variable FILES_SCALE" in _watch(folder, "run.irtrace", env={**os.environ, "FILES_SCALE": "2"}).stderr
    )


def test_what_cannot_be_replayed_says_why(folder):
    for sample, reason in (
        ("version1.irtrace", "does not hold what the program read"),
        ("ompt/llvm22/locks.clang.log", "not simulated"),
    ):
        with pytest.raises(inspector.InputError, match=reason):
            inspector.replay(inspector.open(SAMPLES / sample))
    trace = inspector.run(
        folder / "files.c", optimisation=0, folder=folder, stdin=write(folder, "in", "12"), arguments=["x"]
    )
    with inspector.replay(trace) as replay:
        assert replay.frames(replay.seek(0))[0].line < line("files.c", "print")
        with pytest.raises(inspector.InputError, match="past the point where it started another program"):
            replay.seek(trace.end_time)


def test_the_command_lists_the_values_before_an_obstacle(folder):
    result = _watch(folder, "files.c", "--json", "--", "x", input="12")
    printed = json.loads(result.stdout)
    assert (result.returncode, [each["value"] for each in printed["samples"]]) == (3, [42])
    assert any("it started another program" in each["message"] for each in printed["coverage"])


def test_mpi_is_refused(tmp_path):
    flags = run_tool("mpicc.openmpi", "--showme:compile").stdout.split()
    folders = run_tool("mpicc.openmpi", "--showme:libdirs").stdout.split()
    source = write(
        tmp_path, "ranks.c", "#include <mpi.h>\nint main(void) { int is; return MPI_Initialized(&is); }"
    )
    trace = inspector.run(source, compiler_flags=flags, libraries=["mpi"], library_folders=folders)
    with pytest.raises(inspector.InputError, match="cannot be replayed: an MPI program"):
        inspector.replay(trace)


def test_a_projects_program_is_replayed(tmp_path):
    run_inspector(
        "build", "--", "gcc", "-g", "-O0", "-fopenmp", PROGRAMS / "team.c", "-o", "team", cwd=tmp_path
    )
    trace = inspector.run(command=[str(tmp_path / "team")])
    assert [each.value for each in inspector.watch(trace, place("team.c", "print"), ["sum", "hits"])] == [
        28,
        4,
    ]


def test_every_snapshot_continues_the_same_run_at_the_same_addresses(tmp_path):
    trace, before = inspector.run(write(tmp_path, "long.c", LONG), optimisation=1), child_processes()
    times = [trace.end_time * share // 7 for share in (6, 1, 3)]

    def look(replay):
        return [
            [replay.evaluate(moment, each).value for each in ("rounds", "blocks[rounds]")]
            for moment in map(replay.seek, times)
        ]

    with inspector.replay(trace) as many, inspector.replay(trace, memory=1 << 20) as few:
        assert len(few.snapshots) <= 4 and len(many.snapshots) <= MOST_SNAPSHOTS + 1
        assert look(many) == look(few)
        assert [rounds for rounds, _ in look(many)] == [34, 5, 17]
        moment = many.seek(times[0])
        write_before = many.last_write(moment, "blocks[rounds - 20]")
        assert many.evaluate(write_before.moment, "rounds").value == 14
    assert child_processes() == before
