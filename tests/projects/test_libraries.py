"""Libraries that are loaded late, by a program of the project and by one that we did not build."""

import sys
import sysconfig

import pytest

import inspector
from inspector import Verdict
from tests.oracles import run_tool
from tests.support import marked_line, write


@pytest.fixture(scope="module")
def plugins(built_copy):
    return built_copy("plugins", ["make", "-j2"])


def races(trace):
    return [each for each in inspector.findings(trace) if each.kind == "data-race"]


def load(folder, names):
    return inspector.check(command=["./loader"], folder=str(folder), stdin=str(write(folder, "names", names)))


def host(folder, *arguments):
    return inspector.check(command=[sys.executable, "host.py", *arguments], folder=str(folder))


def test_plugins_with_the_same_names_load_as_they_really_do(plugins):
    names = "lib2.so ./lib1.so"
    trace = load(plugins, names)
    real = run_tool(plugins / "loader", input=names, cwd=plugins).stdout
    assert sorted(trace.text_of(1).splitlines()[-2:]) == ["plugin 1 ends", "plugin 2 ends"]
    assert trace.text_of(1).splitlines()[:-2] == real.splitlines()[:-2]
    (race,) = races(trace)
    assert race.locations[0].line == marked_line(plugins / "plugin.c", "races")
    assert race.evidence[0].iteration


def test_a_plugin_that_is_not_loaded_does_nothing(plugins):
    trace = load(plugins, "./lib1.so")
    assert "plugin 2" not in trace.text_of(1)
    assert (inspector.verdict(trace), inspector.coverage(trace)) == (Verdict.CLEAN, [])


def test_a_plugin_from_elsewhere_is_incomplete_once_and_then_checked(plugins, tmp_path):
    inspector.build_project(
        ["cc", "-fopenmp", "-fPIC", "-shared", "-DNUMBER=3", "plugin.c", "base.c", "-o", tmp_path / "far.so"],
        plugins,
    )
    first = load(plugins, str(tmp_path / "far.so"))
    assert "3 6.5" in first.text_of(1)
    assert inspector.verdict(first) is Verdict.INCOMPLETE
    assert races(load(plugins, str(tmp_path / "far.so")))


def test_a_host_gets_its_results_and_keeps_its_status(plugins):
    trace = host(plugins, "7", "./lib1.so", "./lib2.so")
    assert "(1, 8.5) 3\n(2, 6.0)\n" in trace.text_of(1)
    assert "plugin 2 ends" in trace.text_of(1)
    assert (trace.outcome.exit_code, len(races(trace)), len(trace.threads)) == (7, 1, 3)


def test_a_host_s_threads_take_turns(plugins):
    trace = host(plugins, "threads", "./lib1.so")
    assert "{(1, 8.5)}" in trace.text_of(1)
    assert inspector.verdict(trace) is Verdict.CLEAN
    assert "took turns" in inspector.coverage(trace)[0].message


def test_a_race_in_a_host_s_child_is_found(plugins):
    trace = host(plugins, "fork", "./lib1.so", "./lib2.so")
    assert "(2, 6.0)\n0\n" in trace.text_of(1)
    assert races(trace)


def test_a_host_s_crash_is_its_own_and_loses_no_race(plugins):
    trace = host(plugins, "crash", "./lib1.so", "./lib2.so")
    assert trace.outcome.exit_code == 128 + 11
    assert [each.kind for each in inspector.findings(trace)] == ["data-race"]


def test_python_s_lock_orders_an_extension_s_threads_and_a_race_names_its_test(built_copy):
    include = f"-I{sysconfig.get_path('include')}"
    folder = built_copy(
        "extension", ["cc", "-O2", "-fopenmp", "-fPIC", "-shared", include, "counting.c", "-o", "counting.so"]
    )
    command = [sys.executable, "-m", "pytest", "-q"]
    trace = inspector.check(
        command=command, folder=str(folder), environment={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    )
    assert "2 passed" in trace.text_of(1)
    assert trace.outcome.exit_code == 0
    (race,) = races(trace)
    assert race.test == "test_counting.py::test_unlocked"
    assert race.locations[0].line == marked_line(folder / "counting.c", "races")


def test_a_host_that_ends_at_once_has_a_whole_verdict(plugins):
    assert inspector.verdict(host(plugins, "_exit", "./lib1.so")) is Verdict.CLEAN


def test_a_plainly_built_program_may_be_linked_with_our_library(plugins, tmp_path):
    text = """double total(double *, int, int, int, int, int, int, double);
    int main(void) { return total((double[64]){0}, 64, 0, 0, 0, 0, 10, 0.5); }"""
    run_tool("cc", write(tmp_path, "plain.c", text), plugins / "lib2.so", "-o", tmp_path / "plain")
    trace = inspector.check(command=[tmp_path / "plain"])
    assert (trace.outcome.exit_code, len(races(trace))) == (6, 1)


def test_a_plugin_that_cannot_be_built_again_stops_no_run(plugins, tmp_path):
    write(tmp_path, "gone.h", "")
    source = write(tmp_path, "odd.c", '#define NAME "gone.h"\n#include NAME\n')
    inspector.build_project(["cc", "-shared", source, "-o", tmp_path / "odd.so"])
    (tmp_path / "gone.h").unlink()
    trace = inspector.check(command=[plugins / "loader", tmp_path])
    assert inspector.verdict(trace) is Verdict.CLEAN
    assert "odd.so cannot be built" in inspector.findings(trace)[0].message


def test_a_plainly_built_plugin_is_found_along_the_program_s_own_path(plugins):
    run_tool("cc", "-shared", "-fPIC", "-DNUMBER=4", "plugin.c", "base.c", "-o", "libplain.so", cwd=plugins)
    trace = load(plugins, "libplain.so")
    assert "4 7\n" in trace.text_of(1)
    assert "libplain.so, which the program loaded, is not checked" in inspector.coverage(trace)[0].message
