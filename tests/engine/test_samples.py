"""Whole programs print what they print on the real runtime."""

import json
import sys

import pytest

from inspector.jobs.run import run
from inspector.model.options import BuildOptions, RunOptions
from tests.engine.support import PROGRAMS
from tests.oracles import SAMPLES, libomp_flags, run_tool
from tests.support import marked_line, run_inspector

FINISHING = [
    *("calls", "dynamic_loop", "imbalance", "lock_order", "locks", "nested", "recursion", "sections"),
    *("small_stack", "task_deps"),
]
ARGUMENTS = {"small_stack": ("128", "exit")}


def source(name):
    return SAMPLES / "programs" / f"{name}.c"


def command(*arguments, **options):
    return run_inspector(*arguments, **{"input": "", **options})


@pytest.mark.parametrize("name", FINISHING)
def test_a_sample_prints_what_it_prints_on_libomp(name, tmp_path):
    flags, arguments = ["-O1", "-fopenmp", source(name)], ARGUMENTS.get(name, ())
    run_tool("clang-22", *flags, *libomp_flags(), "-o", tmp_path / name)
    run_tool("clang-22", *flags, "-S", "-emit-llvm", "-o", tmp_path / "text.ll")
    run_tool("clang-22", *flags, "-g", "-c", "-emit-llvm", "-o", tmp_path / "bits.bc")
    real = run_tool(tmp_path / name, *arguments, check=False)
    instrumented = BuildOptions(tsan=True, mcount=True)
    for path, options in [
        (source(name), instrumented),
        (tmp_path / "text.ll", BuildOptions()),
        (tmp_path / "bits.bc", instrumented),
    ]:
        trace = run([path], options, RunOptions(arguments=arguments))
        assert (trace.text_of(1), trace.text_of(2), trace.outcome.exit_code) == (
            real.stdout,
            real.stderr,
            real.returncode,
        )


def contents(trace):
    tables = [trace.events, *(track.stack for track in trace.tracks)]
    columns = [table[name].tobytes() for table in tables for name in table.row_type.names]
    return columns, trace.sites, trace.threads, trace.output, trace.findings


@pytest.mark.parametrize(
    "path", [source("locks"), source("task_deps"), PROGRAMS / "spins.c"], ids=lambda path: path.stem
)
def test_the_same_seed_gives_the_same_trace(path):
    first, second, other = (
        contents(run([path], run_options=RunOptions(seed=seed, arguments=("flush",)))) for seed in (7, 7, 8)
    )
    assert first == second
    assert first != other


def test_the_command_passes_arguments_input_folder_and_variables(tmp_path):
    (tmp_path / "note.txt").write_text("from the folder")
    result = command(
        "run", PROGRAMS / "surroundings.c", "--cwd", tmp_path, "--", "-x", "zwölf", input="typed\n"
    )
    assert (result.returncode, result.stdout) == (0, "-x zwölf typed from the folder 8\n")


def test_a_saved_run_reports_as_it_did_live(tmp_path):
    live = command("run", source("hang"), "--json", "-o", tmp_path / "run.irtrace")
    saved = command("report", tmp_path / "run.irtrace", "--json")
    assert (live.returncode, saved.returncode) == (1, 1)
    assert json.loads(live.stdout) == json.loads(saved.stdout)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", source("frames")], "no main function"),
        (["run", "absent.c"], "absent.c"),
        (["run", source("calls"), "--threads", "0"], "--threads"),
        (["run", PROGRAMS / "many_threads.c"], "more than 4,096 threads"),
        (["run", source("calls"), "--stack-size", "lots"], "is not a size"),
        (["run", source("calls"), "--target", "aarch64"], "cannot run here"),
        (["run", source("calls"), "--cwd", "/absent"], "cannot work in this folder"),
        (["run", source("calls"), "-o", source("calls")], "overwrite"),
        (["run", sys.executable], "inspector record"),
        (["rum", source("calls")], "did you mean `run`"),
    ],
)
def test_an_unusable_call_gets_one_line_and_status_2(arguments, cause):
    result = command(*arguments)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert cause in result.stderr


def test_the_report_begins_a_line_after_output_that_ends_none(tmp_path):
    path = tmp_path / "bare.c"
    path.write_text('#include <stdio.h>\nint main(void) { fputs("7", stderr); printf("42"); }\n')
    result = run_inspector("run", path)
    assert result.stdout == "42"
    assert result.stderr.startswith("7\nIR Inspector: ")


def test_a_deadlock_in_tail_calls_is_placed_at_its_region():
    path = PROGRAMS / "tail_deadlock.c"
    (finding,) = json.loads(run_inspector("run", path, "-O2", "--json").stdout)["findings"]
    assert finding["kind"] == "deadlock"
    assert [place["line"] for place in finding["locations"]] == [marked_line(path, "region")]
    assert f"took at tail_deadlock.c:{marked_line(path, 'taken')}" in finding["message"]


def test_a_lock_in_cpp_has_its_source_name(tmp_path):
    path = tmp_path / "bank.cpp"
    path.write_text("#include <omp.h>\nstatic omp_lock_t account;\nint main() { omp_init_lock(&account); }\n")
    assert "account" in run([path], BuildOptions(), RunOptions()).mutex_names.values()
