"""What OpenMP orders and the compiler's code does not raises no alarm, and hides no race beside it."""

import subprocess

import pytest

from inspector.jobs.run import check
from inspector.model.options import S390X, BuildOptions, RunOptions
from tests.oracles import tool
from tests.races.support import PROGRAMS, findings_of, labelled, marked_races


@pytest.mark.parametrize(
    ("compiler", "target", "flags"),
    [(None, None, ()), (None, S390X, ("-fopenmp-version=50", "-include", "stdlib.h")), ("gcc", None, ())],
)
def test_moving_data_keeps_its_dependences(compiler, target, flags):
    program = PROGRAMS / "data_movement.c"
    options = BuildOptions(compiler=compiler and tool(compiler), target=target, compiler_flags=flags)
    trace = check([program], options, RunOptions())
    assert trace.text_of(1) == "2\ndone\n"
    assert labelled(program, trace.findings).keys() == marked_races(program).keys()


def test_a_reduction_excuses_only_its_copies_and_the_original():
    program = PROGRAMS / "reduction_copies.cpp"
    trace = check([program], BuildOptions(), RunOptions())
    assert trace.text_of(1) == "2016 22\ndone\n"
    assert labelled(program, trace.findings).keys() == marked_races(program).keys()


def test_an_object_may_read_the_original_too(tmp_path):
    program, compiled = PROGRAMS / "reduction_copies.cpp", tmp_path / "copies.o"
    flags = ["-O1", "-g", "-fPIC", "-fopenmp", "-fsanitize=thread", "-c"]
    subprocess.run([tool("clang++-22"), *flags, program, "-o", compiled], check=True)
    assert labelled(program, findings_of(compiled)).keys() == {"initialiser"}


def test_an_objects_wide_atomic_flag_gives_order(tmp_path):
    program, compiled = PROGRAMS / "wide_flag.c", tmp_path / "flag.o"
    flags = ["-O1", "-g", "-fPIC", "-fopenmp", "-fsanitize=thread", "-c"]
    subprocess.run([tool("clang-22"), *flags, program, "-o", compiled], check=True)
    assert labelled(program, findings_of(compiled)).keys() == {"late"}
