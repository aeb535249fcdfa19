"""A user's OMPT tool hears on the simulated runtime what it hears on libomp."""

import re
from functools import cache

import pytest

import inspector
from inspector.model.finding import FindingKind
from inspector.resource_files import resource_path
from inspector.trace.events import Kind
from tests.openmp.support import PROGRAMS, events_of, real_build, run_real
from tests.oracles import run_tool, tool

ASKER, TOOLED = PROGRAMS / "ompt_asker.c", PROGRAMS / "tooled.c"
EXAMPLE = resource_path("examples", "tool.c")
CASES = [
    *(("clang-22", case) for case in ("regions", "doacross", "locks", "deferred")),
    *(("gcc", case) for case in ("nested", "loops", "alone", "tasks")),
]
DECLINES = "void *ompt_start_tool(unsigned version, const char *runtime) { return 0; }"


@cache
def libomps_headers():
    return run_tool("clang-22", "-print-resource-dir").stdout.strip() + "/include"


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """Against libomp's own header, and with its `omp_*` calls left open."""
    path = tmp_path_factory.mktemp("tool") / "asker.so"
    run_tool("clang-22", "-shared", "-fPIC", "-O1", ASKER, "-o", path)
    return path


def by_task(text):
    return sorted(text.splitlines(), key=lambda line: line.partition(" ")[0])


def on_libomp(program, compiler, *arguments):
    executable = real_build(program, compiler, ASKER, "-idirafter", libomps_headers())
    return by_task(run_real(executable, *arguments, OMP_NUM_THREADS="3").stdout)


@pytest.mark.parametrize(("compiler", "case"), CASES)
def test_a_tool_in_the_program_is_told_what_libomp_tells_it(compiler, case):
    options = {"compiler": tool(compiler), "optimisation": 0, "threads": 3, "seed": len(case)}
    trace = inspector.run([PROGRAMS / "events.c", ASKER], arguments=[case], **options)
    assert by_task(trace.text_of(1)) == on_libomp("events.c", compiler, case)


@pytest.mark.parametrize("variable", ["OMP_TOOL_LIBRARIES", "LD_PRELOAD"])
def test_a_library_is_loaded_and_its_lock_may_be_held_while_others_run(library, variable):
    trace = inspector.run(TOOLED, threads=3, seed=5, environment={variable: str(library)})
    assert by_task(trace.text_of(1)) == on_libomp("tooled.c", "clang-22")
    assert trace.facts["ompt_tool"] == str(library)


def test_a_linked_library_is_a_tool_too(tmp_path):
    counter = tmp_path / "libcounter.so"
    run_tool("clang-22", "-shared", "-fPIC", EXAMPLE, "-o", counter)
    assert "regions: 1, loops: 1, with no address: 0" in inspector.run([TOOLED, counter]).text_of(1)


def test_s390x_hosts_a_tools_source_and_names_a_library_that_it_cannot_load(library):
    trace = inspector.run([TOOLED, ASKER], threads=3, target="s390x")
    assert by_task(trace.text_of(1)) == on_libomp("tooled.c", "clang-22")
    trace = inspector.run(TOOLED, target="s390x", environment={"OMP_TOOL_LIBRARIES": str(library)})
    assert trace.text_of(1) == "= 2 -2\n"
    assert [gap.locations[0].file for gap in trace.gaps if "OMPT tool did not run" in gap.message] == [
        str(library)
    ]


def test_the_search_goes_past_libraries_that_fail_and_is_logged_as_on_libomp(library, tmp_path):
    declining = tmp_path / "declining.so"
    run_tool("clang-22", "-shared", "-xc", "-", "-o", declining, input=DECLINES)
    names = f"{tmp_path}/missing.so:libm.so.6:{declining}:{library}"
    environment = {"OMP_TOOL_LIBRARIES": names, "OMP_TOOL_VERBOSE_INIT": "stderr"}
    trace = inspector.run(TOOLED, environment=environment)
    real = run_real(real_build("tooled.c", "clang-22"), **environment)
    ours, theirs = (re.sub(r"\S+/libm\.", "libm.", log).split() for log in (trace.text_of(2), real.stderr))
    assert ours == theirs
    assert sum("OMPT tool did not run" in gap.message for gap in trace.gaps) == 2


def test_omp_tool_disabled_leaves_the_tool_out():
    assert inspector.run([TOOLED, ASKER], environment={"OMP_TOOL": "disabled"}).text_of(1) == "= 2 -2\n"


def test_a_seed_repeats_the_order_of_callbacks_and_another_changes_it():
    first, again, other = (inspector.run([TOOLED, ASKER], seed=seed).text_of(1) for seed in (1, 1, 2))
    assert first == again != other and by_task(first) == by_task(other)


def test_a_thousand_threads_begin_and_end(library):
    trace = inspector.run(TOOLED, threads=1000, environment={"OMP_TOOL_LIBRARIES": str(library)})
    assert re.findall("^[~!].*", trace.text_of(1), re.MULTILINE) == [
        "~ 4002 lines, 1000 threads begun, 1000 ended"
    ]


def test_a_check_blames_no_access_of_the_tool_and_takes_no_order_from_its_locks():
    clean = inspector.check([TOOLED, ASKER], threads=3)
    assert not clean.findings and not len(events_of(clean, Kind.MUTEX_ACQUIRED))
    [race] = inspector.check([TOOLED, ASKER], threads=3, arguments=["race"]).findings
    assert race.kind is FindingKind.DATA_RACE and {place.line for place in race.locations} == {15, 21}


def test_a_librarys_tool_leaves_a_check_whole_and_a_run_replayable(library):
    options = {"threads": 2, "environment": {"OMP_TOOL_LIBRARIES": str(library)}}
    trace = inspector.check(TOOLED, arguments=["race"], **options)
    assert [each.kind for each in trace.findings] == [FindingKind.DATA_RACE] and not trace.gaps
    with inspector.replay(inspector.run(TOOLED, optimisation=0, **options)) as replay:
        visits = [*replay.visits("tooled.c:19")]
        assert sorted(replay.evaluate(each.moment, "i").text for each in visits) == ["0", "1"]


def test_a_callback_unwinds_through_the_runtime_to_main_and_its_crash_is_the_tools():
    trace = inspector.run(PROGRAMS / "ompt_unwinder.c", optimisation=0)
    assert trace.text_of(1) == "at the construct 1, in main 1\n"
    [crash] = trace.findings
    assert "crashed in the OMPT tool, in on_masked" in crash.message


def test_an_address_of_all_ones_depends_on_all_memory(tmp_path):
    (source := tmp_path / "all.c").write_text(
        """int x, *all = (int *)-1;
        int main(void) {
        #pragma omp parallel
        #pragma omp single
          {
        #pragma omp task depend(out : x)
            x++;
        #pragma omp task depend(inout : all[0])
            x++;
          }
        }"""
    )
    assert not inspector.check(source).findings


def test_our_header_has_the_values_and_sizes_of_libomps(tmp_path):
    theirs = run_tool("clang-22", "-E", "-P", "-xc", "-", input="#include <omp-tools.h>").stdout
    types = sorted({*re.findall(r"\bompt_\w+_t\b", theirs)} - {"ompt_device_t", "ompt_buffer_t"})
    values = sorted({*re.findall(r"\b(ompt_\w+)(?: __attribute__\(.*\))? *= *\d", theirs)})
    printed = [*values, *(f"sizeof({name})" for name in types)]
    body = "".join(f'printf("{each} %ld\\n", (long){each});' for each in printed)
    (source := tmp_path / "values.c").write_text(
        f"#include <omp-tools.h>\n#include <stdio.h>\nint main() {{{body}}}"
    )
    run_tool("clang-22", "-w", source, "-o", tmp_path / "values")
    assert len(printed) > 250 and inspector.run(source).text_of(1) == run_tool(tmp_path / "values").stdout


@pytest.mark.parametrize("where", ["program", "OMP_TOOL_LIBRARIES"])
def test_record_runs_the_users_tool_beside_its_own(where, library, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    own = (ASKER, "-idirafter", libomps_headers()) if where == "program" else ()
    if not own:
        monkeypatch.setenv(where, str(library))
    trace = inspector.record([real_build("tooled.c", "clang-22", *own)], tmp_path / "real.irtrace")
    monkeypatch.delenv(where, raising=False)
    assert by_task(trace.text_of(1)) == on_libomp("tooled.c", "clang-22")
    assert sorted(events_of(trace, Kind.IMPLICIT_TASK_BEGIN).subject) == [0, 1, 1, 1]
