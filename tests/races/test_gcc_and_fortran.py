"""Fortran, and C from GCC, get the verdicts and the reports that C from Clang gets."""

import pytest

from inspector.jobs.run import check
from inspector.model.options import BuildOptions, RunOptions
from tests.oracles import tool
from tests.races.support import PROGRAMS, findings_of, labelled, lines_of, marked_races, races_in

FORTRAN_COMPILERS = ("gfortran", "flang-22")


@pytest.mark.parametrize("compiler", FORTRAN_COMPILERS)
def test_iterations_lanes_and_singles_of_one_thread_race(compiler):
    path = PROGRAMS / "constructs.f90"
    found = labelled(path, findings_of(path, compiler=tool(compiler)))
    assert found.keys() == marked_races(path).keys()
    collapsed = found["collapsed"]
    assert collapsed.memory.expression == "grid%u(2,5)"
    assert [(each.iteration, each.value) for each in collapsed.evidence] == [
        ({"j": 5, "i": 2}, 7.0),
        ({"j": 5, "i": 3}, 7.0),
    ]
    assert [each.iteration for each in found["simd_local"].evidence] == [{"i": 1}, {"i": 2}]
    assert found["beside_the_thread_number"].evidence[0].stack[0].function == "work::tally"


@pytest.mark.parametrize("compiler", FORTRAN_COMPILERS)
def test_the_fortran_runtime_and_blas_access_their_arguments(compiler):
    path = PROGRAMS / "fortran_calls.f90"
    found = labelled(path, findings_of(path, compiler=tool(compiler), libraries=("openblas",)))
    assert found.keys() == marked_races(path).keys()
    assert found["triangle"].memory.expression == "tiles(3,2)"


def test_cblas_knows_rows_from_columns():
    path = PROGRAMS / "cblas.c"
    found = labelled(path, findings_of(path, libraries=("openblas",)))
    assert found.keys() == marked_races(path).keys()


def test_gcc_follows_the_thread_across_functions():
    path = PROGRAMS / "across_functions.c"
    found = labelled(path, findings_of(path, compiler=tool("gcc"))).keys()
    assert {"argument", "member", "carried_double", "condition", "threadprivate", "heap", "chunks"} <= found
    assert found <= marked_races(path).keys()


def test_fixed_form_is_marked_beside_its_includes(tmp_path):
    (tmp_path / "sizes.inc").write_bytes(b"      PARAMETER (N = 64)\r\n")
    (tmp_path / "old.f").write_bytes(
        b"      INCLUDE 'sizes.inc'\r\n"
        b"      INTEGER A(N), B(N), UNUSED\r\n"
        b"C$OMP PARALLEL DO\r\n"
        b"C$OMP& PRIVATE(UNUSED)\r\n"
        b"      DO 10 I = 1,\r\n"
        b"     &   N\r\n"
        b"        IF (I .EQ. 1) A(2) = 1\r\n"
        b"        UNUSED = A(I)\r\n"
        b"   10 CONTINUE\r\n"
        b"C$OMP SIMD\r\n"
        b"      DO 20 I = 2, N\r\n"
        b"   20 IF (I > 1) B(I) = B(I - 1)\r\n"
        b"      PRINT '(A)', 'done'\r\n"
        b"      END\r\n"
    )
    races = races_in(findings_of(tmp_path / "old.f", compiler=tool("gfortran")))
    assert [lines_of(race) for race in races] == [{7, 8}, {12}]


def test_a_loop_that_cannot_be_marked_is_in_the_coverage(tmp_path):
    path = tmp_path / "line.f90"
    path.write_text("integer :: a(9)\n!$omp parallel do\ndo i = 1, 9; a(i) = i\nend do\nend\n")
    trace = check([path], BuildOptions(compiler=tool("gfortran")), RunOptions())
    assert [place.line for gap in trace.gaps if "GCC's code" in gap.message for place in gap.locations] == [2]


@pytest.mark.parametrize(
    "statement", ["write(7, '(i3)') 'text'", "open(8, file='absent', status='old')", "read(text, *) number"]
)
def test_an_io_error_ends_the_program_and_keeps_its_files(statement, tmp_path):
    path = tmp_path / "error.f90"
    path.write_text(
        f"character(4) :: text = 'text'\nopen(7, file='kept')\nwrite(7, '(a)') text\n{statement}\nend\n"
    )
    trace = check([path], BuildOptions(compiler=tool("gfortran")), RunOptions(folder=str(tmp_path)))
    assert trace.outcome.exit_code == 2
    assert (tmp_path / "kept").read_text().startswith("text\n")


def test_directives_that_are_turned_off_mean_nothing(tmp_path):
    path = tmp_path / "off.f90"
    path.write_text(
        "integer :: a(9) = 1\n!$omp simd\ndo i = 2, 9\na(i) = a(i - 1)\nend do\nprint '(a)', 'done'\nend"
    )
    assert races_in(findings_of(path, compiler=tool("gfortran"), compiler_flags=("-fno-openmp",))) == []


def test_a_crash_in_gfortrans_code_has_its_line(tmp_path):
    path = tmp_path / "divides.f90"
    path.write_text("program p\n  n = command_argument_count()\n  print *, 8 / n\nend\n")
    (crash,) = check(path, BuildOptions(compiler=tool("gfortran"))).findings
    assert (crash.kind, crash.locations[0].line) == ("crash", 3)


def test_gccs_combining_of_a_floating_point_reduction_is_a_write(tmp_path):
    path = tmp_path / "early.c"
    path.write_text(
        "double sum, seen;\nint main(void) {\n#pragma omp parallel\n{\n"
        "#pragma omp for reduction(+ : sum) nowait\nfor (int i = 0; i < 40; i++) sum += i;\n"
        "if (sum < 0) seen = 1;\n}\n}\n"
    )
    (race,) = races_in(check(path, BuildOptions(compiler=tool("gcc"))).findings)
    assert lines_of(race) == {5, 7}
