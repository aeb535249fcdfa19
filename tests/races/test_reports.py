"""What a race's report says: the element, the stacks, and which races are one finding."""

import json
import re

import pytest

import inspector
from tests.oracles import run_tool, tool
from tests.races.support import PROGRAMS, findings_of, labelled, lines_of, marked_races, races_in


def marked_elements(path):
    """By line: the element, and the line of its declaration or allocation."""
    lines = [*enumerate(path.read_text().splitlines(), 1)]
    origins = {label[1]: number for number, line in lines if (label := re.search(r"(?://|!) (\w+)$", line))}
    marks = ((number, re.search(r"names: (\S+) (\w+)$", line)) for number, line in lines)
    return {number: (mark[1], origins[mark[2]]) for number, mark in marks if mark}


@pytest.mark.parametrize(
    ("name", "compiler", "target"),
    [
        ("elements.c", None, None),
        ("elements.c", None, "s390x"),
        ("elements.c", "gcc", None),
        ("elements.c", "s390x-linux-gnu-gcc", "s390x"),
        ("elements.cpp", None, None),
        ("elements.cpp", None, "s390x"),
        ("elements.cpp", "g++", None),
        ("elements.f90", "gfortran", None),
    ],
)
def test_a_race_names_its_element_as_the_owner_does(name, compiler, target):
    path = PROGRAMS / name
    races = races_in(findings_of(path, compiler=compiler and tool(compiler), target=target))
    found = {
        race.locations[0].line: (
            race.memory.expression,
            race.memory.allocated_at and race.memory.allocated_at.line,
        )
        for race in races
    }
    assert found == marked_elements(path)
    assert len(races) == len(found)


CAUSES = PROGRAMS / "causes.c"


def line_of(label):
    return next(
        n for n, line in enumerate(CAUSES.read_text().splitlines(), 1) if line.endswith(f"// {label}")
    )


def frames(evidence):
    return [(frame.function, frame.line) for frame in evidence.stack]


@pytest.fixture(scope="module", params=[(None, None), (None, "s390x"), ("gcc", None)], ids=str)
def causes(request):
    compiler, target = request.param
    return labelled(CAUSES, findings_of(CAUSES, compiler=compiler and tool(compiler), target=target))


def test_one_cause_is_one_finding_with_evidence_for_each_line(causes):
    assert causes.keys() == marked_races(CAUSES).keys()
    for label, lines in marked_races(CAUSES).items():
        assert {evidence.stack[0].line for evidence in causes[label].evidence} == lines


def test_the_evidence_is_from_two_threads_where_there_are_two(causes):
    assert len({evidence.thread for evidence in causes["neighbours"].evidence}) == 2


def test_a_tasks_stack_goes_through_its_creation_and_the_fork(causes):
    (racing,), spawn, team = marked_races(CAUSES)["leaves"], line_of("spawn"), line_of("team")
    for evidence in causes["leaves"].evidence:
        assert frames(evidence) == [
            ("descend", racing),
            (f"the task at causes.c:{spawn}", spawn + 1),
            ("descend", spawn),
            (f"the single construct at causes.c:{team + 1}", line_of("root")),
            ("main", team),
        ]


def test_a_threads_stack_goes_through_its_creation(causes):
    (racing,) = marked_races(CAUSES)["flag"]
    for evidence in causes["flag"].evidence:
        assert frames(evidence) == [("raise_flag", racing), ("main", line_of("create"))]


def test_fortran_frames_have_the_sources_names():
    race = races_in(findings_of(PROGRAMS / "elements.f90", compiler=tool("gfortran")))[0]
    assert (race.memory.name, race.memory.index, race.memory.size) == ("pressure", (1, 0), 160)
    assert frames(race.evidence[1]) == [
        ("the parallel region at elements.f90:13", 14),
        ("fields::relax", 13),
        ("elements", 35),
    ]


def test_a_librarys_frames_are_folded():
    names = {
        race.memory.name: [frame.function for frame in race.evidence[0].stack]
        for race in races_in(findings_of(PROGRAMS / "elements.cpp"))
    }
    assert names["roomy"] == ["std::vector::push_back", "the parallel region at elements.cpp:50", "main"]
    assert names["slots"][1:] == ["std::thread::thread", "main"]


def test_the_element_reaches_the_saved_trace_and_sarif(tmp_path):
    trace = inspector.check(PROGRAMS / "elements.c")
    inspector.save(trace, tmp_path / "saved.irtrace")
    assert inspector.findings(inspector.open(tmp_path / "saved.irtrace")) == inspector.findings(trace)
    inspector.save_sarif(trace, tmp_path / "out.sarif")
    result = json.loads((tmp_path / "out.sarif").read_text())["runs"][0]["results"][0]
    assert result["properties"]["memory"] == {"name": "cube", "index": [2, 1, 3], "size": 240}
    assert result["relatedLocations"][-1]["physicalLocation"]["region"]["startLine"] == 12


def test_without_debug_information_the_races_of_two_regions_stay_apart(tmp_path):
    region = "#pragma omp parallel num_threads(2)\n"
    source = f'int a, b, puts(const char *);\nint main(void) {{\n{region}a++;\n{region}b++;\nputs("done"); }}'
    run_tool(
        "clang-22", "-fopenmp", "-S", "-emit-llvm", "-xc", "-", "-o", tmp_path / "plain.ll", input=source
    )
    assert [race.memory.name for race in races_in(findings_of(tmp_path / "plain.ll"))] == ["a", "b"]


def test_a_campaign_reports_a_cause_once_though_some_schedules_show_fewer_lines(tmp_path):
    path = tmp_path / "crowd.c"
    path.write_text(
        "int x, omp_get_thread_num(void);\nint main(void) {\n#pragma omp parallel\n"
        "{ x = 1;\nif (omp_get_thread_num() == 2) x = 2; } }"
    )
    (sighting,) = inspector.explore(path, schedules=2, team_sizes=(2, 3)).sightings()
    assert (lines_of(sighting.finding), sighting.schedules) == ({4, 5}, 2)


def test_a_race_in_a_fortified_call_is_placed_in_the_users_code(tmp_path):
    path = tmp_path / "text.c"
    path.write_text(
        "#include <string.h>\nchar text[32]; int puts(const char *);\nint main(int count, char **words) {\n"
        '#pragma omp parallel\nmemset(text, 1, count + 8);\nputs("done"); }'
    )
    (race,) = races_in(findings_of(path, defines=("_FORTIFY_SOURCE=2",)))
    assert {str(place) for place in race.locations} == {"text.c:5"}


def test_a_variable_is_named_when_the_fork_pushes_many_arguments(tmp_path):
    path, names = tmp_path / "pushes.c", "abcdefghijkl"
    path.write_text(
        f"__attribute__((noinline)) void work(long n) {{\nlong last, {' = n, '.join(names)} = n;\n"
        f"#pragma omp parallel\nlast = {' + '.join(names)};\n}}\n"
        "int main(int count, char **words) { work(count); }\n"
    )
    (race,) = races_in(inspector.check(path).findings)
    assert race.memory.name == "last"
