"""Wrong `map` clauses are found at their lines, and right ones compute what they do without a device."""

import json
import re
from pathlib import Path

import pytest

from inspector.analysis.findings import trace_findings
from inspector.jobs.fix import fix
from inspector.jobs.run import check
from inspector.model.finding import FindingKind
from tests.oracles import run_tool, tool
from tests.races.support import labelled, marked_races
from tests.support import run_inspector, write

PROGRAMS = Path(__file__).parent / "programs"
BUILDS = {
    "clang": {},
    "gcc": {"compiler": "gcc"},
    "s390x": {"target": "s390x"},
    "flang": {"compiler": "flang-22"},
}


def checked(path, build="clang"):
    if compiler := BUILDS[build].get("compiler"):
        tool(compiler)
    trace = check([path], threads=2, **BUILDS[build])
    assert trace.outcome.exit_code == 0, trace_findings(trace)
    return trace, trace_findings(trace)


@pytest.mark.parametrize(
    ("name", "build"),
    [
        ("wrong.c", "clang"),
        ("wrong.c", "gcc"),
        ("classes.cpp", "s390x"),
        ("arrays.f90", "gcc"),
        ("arrays.f90", "flang"),
    ],
)
def test_each_wrong_clause_gives_one_finding(name, build):
    lines = enumerate((PROGRAMS / name).read_text().splitlines(), 1)
    marked = {number: mark[1] for number, line in lines if (mark := re.search(r"(?://|!) bad: (.*)", line))}
    _, findings = checked(PROGRAMS / name, build)
    assert {each.kind for each in findings} == {FindingKind.BAD_MAPPING}
    assert sorted(each.locations[0].line for each in findings) == sorted(marked)
    for finding in findings:
        assert marked[finding.locations[0].line] in finding.message


@pytest.mark.parametrize("build", ["clang", "gcc"])
def test_right_clauses_compute_what_the_real_runtime_does(build, tmp_path):
    run_tool("gcc", "-fopenmp", "-foffload=disable", PROGRAMS / "right.c", "-o", tmp_path / "right")
    trace, findings = checked(PROGRAMS / "right.c", build)
    assert findings == []
    assert trace.text_of(1) == run_tool(tmp_path / "right").stdout


def test_unified_shared_memory_needs_no_maps(tmp_path):
    text = """#pragma omp requires unified_shared_memory
    int main(void) {
      int a[2] = {0}, b = 0, *p = a;
    #pragma omp target map(to: b)
      p[1] = b = 1;
      return a[1] + b - 2;
    }"""
    assert checked(write(tmp_path, "shared.c", text))[1] == []


def test_a_projects_file_without_constructs_is_checked_too(tmp_path):
    write(tmp_path, "total.c", "int total(int *a) {\n  return a[0] + a[1];\n}\n")
    text = """int total(int *);
    int a[2];
    int main(void) {
    #pragma omp target map(to: a)
      a[1] = 1;
      return total(a) > 1;
    }"""
    write(tmp_path, "main.c", text)
    command = "cc -c total.c && cc -fopenmp main.c total.o -o program"
    assert run_inspector("build", "--", "sh", "-c", command, cwd=tmp_path).returncode == 0
    (finding,) = json.loads(run_inspector("check", "--json", "--", "./program", cwd=tmp_path).stdout)[
        "findings"
    ]
    assert [(Path(each["file"]).name, each["line"]) for each in finding["locations"]] == [
        ("total.c", 2),
        ("main.c", 4),
    ]
    assert (finding["kind"], finding["memory"]["name"], finding["memory"]["index"]) == (
        "bad-mapping",
        "a",
        [1],
    )


def test_a_program_without_target_constructs_has_no_device(tmp_path):
    text = "int omp_get_num_devices(void);\nint main(void) { return omp_get_num_devices(); }\n"
    trace, _ = checked(write(tmp_path, "host.c", text))
    assert "__inspector_device" not in trace.build.units[0].stages[-1].ir


def test_regions_and_copies_race_on_the_hosts_names():
    _, findings = checked(PROGRAMS / "races.c")
    found = labelled(PROGRAMS / "races.c", findings)
    assert found.keys() == marked_races(PROGRAMS / "races.c").keys() and len(findings) == len(found)
    assert found["element"].memory.expression == "sums[3]"
    assert found["scalar"].memory.name == "twice"
    assert "copies it to or from the device" in found["update"].message


def test_fixes_change_a_type_add_an_update_and_widen_a_section():
    patch = bytes(fix([PROGRAMS / "curable.c"], threads=2).patch).decode()
    added = [line[1:].strip().replace(" ", "") for line in patch.splitlines() if line.startswith("+#")]
    assert added == [
        "#pragmaomptargetmap(tofrom:a)",
        "#pragmaomptargetupdateto(b)",
        "#pragmaomptargetmap(tofrom:c[0:8])",
    ]


def test_a_copy_that_races_with_the_host_is_not_called_a_reduction(tmp_path):
    text = (
        "int a[8];\nint main(void) {\n#pragma omp parallel num_threads(2)\n{\n"
        "#pragma omp target nowait map(to : a)\n(void)a[0];\n#pragma omp masked\na[1] = 1;\n}\n}\n"
    )
    (race,) = (
        each for each in check([write(tmp_path, "early.c", text)]).findings if each.kind == "data-race"
    )
    assert "copies it to or from the device" in race.message
    assert not any("reduction" in item.text for item in race.evidence)
