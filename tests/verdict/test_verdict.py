"""One verdict in every form, and what makes it incomplete."""

import pytest

import inspector
from tests.oracles import SAMPLES, libomp_flags, run_tool
from tests.support import run_inspector, write
from tests.verdict.support import PROGRAMS, TROUBLES, as_json, kinds, sarif_run

CALLER, KERNEL = PROGRAMS / "caller.c", PROGRAMS / "kernel.c"


@pytest.mark.parametrize(
    ("words", "verdict", "status"),
    [([], "clean", 0), (["fail"], "incomplete", 3), (["race", "fail"], "errors", 1)],
)
def test_the_verdict_is_the_same_in_every_form(words, verdict, status, tmp_path):
    sarif, saved = tmp_path / "out.sarif", tmp_path / "out.irtrace"
    result = run_inspector("check", TROUBLES, "--sarif", sarif, "-o", saved, "--", *words, input="")
    assert (result.returncode, result.stderr.splitlines()[-1]) == (status, f"Verdict: {verdict}")
    run = sarif_run(sarif)
    assert run["properties"]["verdict"] == verdict
    assert run["invocations"][0]["executionSuccessful"] == (verdict != "incomplete")
    for command in (["report", saved], ["explore", TROUBLES, "--schedules", "2", "--", *words]):
        other_status, report = as_json(*command)
        assert (other_status, report["verdict"]) == (status, verdict)
        assert any("status 1" in gap["message"] for gap in report["coverage"]) == ("fail" in words)
    assert inspector.verdict(inspector.open(saved)) == verdict


def test_a_trace_says_whether_it_was_checked_for_races():
    def says_unchecked(trace):
        return any("not checked for races" in gap.message for gap in inspector.report(trace).coverage)

    assert says_unchecked(inspector.run([TROUBLES]))
    assert says_unchecked(inspector.open(next((SAMPLES / "time-trace").glob("*.json"))))
    assert not says_unchecked(inspector.check([TROUBLES]))
    assert not says_unchecked(inspector.open(next((SAMPLES / "tsan").glob("*.txt"))))


def checked(paths, *words, **build):
    options = inspector.RunOptions(arguments=tuple(map(str, words)))
    return inspector.report(inspector.check(paths, inspector.BuildOptions(**build), options))


def kernel_as(form, compiler, folder):
    path = folder / {"-c": "kernel.o", "-S": "kernel.s", "-shared": "libkernel.so"}[form]
    runtime = libomp_flags() if (form, compiler) == ("-shared", "clang-22") else []
    run_tool(compiler, "-fopenmp", "-O2", "-fPIC", form, KERNEL, *runtime, "-o", path)
    return path


@pytest.mark.parametrize("compiler", ["gcc", "clang-22"])
@pytest.mark.parametrize("form", ["-c", "-S", "-shared"])
def test_openmp_code_without_probes_leaves_a_check_incomplete_only_if_it_ran(form, compiler, tmp_path):
    kernel = kernel_as(form, compiler, tmp_path)
    for function, verdict in (("serial", "clean"), ("region", "incomplete"), ("orphaned", "incomplete")):
        result = checked([CALLER, kernel], function)
        assert result.verdict == verdict
        assert kernel.name in result.coverage[0].message


@pytest.mark.parametrize(("function", "verdict"), [("serial", "clean"), ("region", "incomplete")])
def test_an_archive_that_is_linked_by_name_counts_like_its_objects(function, verdict, tmp_path):
    run_tool("ar", "rc", tmp_path / "libkernel.a", kernel_as("-c", "gcc", tmp_path))
    result = checked([CALLER], function, libraries=("kernel",), library_folders=(str(tmp_path),))
    assert result.verdict == verdict and "libkernel.a" in result.coverage[0].message


@pytest.mark.parametrize(("function", "verdict"), [("serial", "clean"), ("region", "incomplete")])
def test_a_library_that_the_program_loads_is_in_the_coverage(function, verdict, tmp_path):
    result = checked([TROUBLES], "load", kernel_as("-shared", "gcc", tmp_path), function)
    assert (result.verdict, result.program.exit_code) == (verdict, 0)
    assert "libkernel.so" in result.coverage[0].message


def test_an_object_with_threadsanitizers_calls_is_checked_less(tmp_path):
    run_tool("gcc", "-fopenmp", "-g", "-fsanitize=thread", "-c", KERNEL, "-o", tmp_path / "kernel.o")
    result = checked([CALLER, tmp_path / "kernel.o"], "region")
    assert result.verdict == "errors" and not any(gap.incomplete for gap in result.coverage)
    assert any("iterations" in gap.message for gap in result.coverage)


LIMITS = {
    "again and again": 'for (int k = 0; k < 9; k++) _Pragma("omp parallel for")\n'
    "for (int i = 0; i < 1000; i++) a[i] = i;",
    "other programs": 'system("true");',
}


@pytest.mark.parametrize("limit", LIMITS)
def test_a_limit_that_was_passed_is_in_the_coverage(limit, tmp_path):
    opening = "#include <omp.h>\n#include <stdlib.h>\nlong a[1 << 20];\nint main(void) {\n"
    result = checked([write(tmp_path, "limit.c", f"{opening}{LIMITS[limit]}\n}}\n")])
    assert result.verdict == "clean"
    (gap,) = (gap for gap in result.coverage if limit in gap.message)
    assert {place.line for place in gap.locations} <= {5, 6}


def test_a_short_loop_passes_no_limit():
    result = checked([TROUBLES], "regions", 3)
    assert [gap for gap in result.coverage if "never ran" not in gap.message] == []


def test_sarif_paths_stay_relative_in_a_linked_checkout(tmp_path):
    write(tmp_path, "real/src/a.c", TROUBLES.read_text())
    (link := tmp_path / "link").symlink_to(tmp_path / "real")
    status, report = as_json("check", link / "src/a.c", "--sarif", "out.sarif", "--", "race", cwd=link)
    assert (status, kinds(report)) == (1, ["data-race"])
    (place,) = sarif_run(link / "out.sarif")["results"][0]["locations"]
    assert place["physicalLocation"]["artifactLocation"] == {"uri": "src/a.c", "uriBaseId": "SRCROOT"}


def test_a_newline_in_a_name_cannot_forge_a_line(tmp_path):
    event = '[{"ph": "X", "name": "a\\nVerdict: errors", "pid": 1, "tid": 1, "ts": 0, "dur": 5}]'
    lines = run_inspector("report", write(tmp_path, "trace.json", event)).stdout.splitlines()
    assert any(line.endswith("a\\nVerdict: errors") for line in lines) and "Verdict: errors" not in lines
