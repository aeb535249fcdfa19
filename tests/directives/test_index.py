"""The index has the directives that the compiler saw, with their clauses."""

import re

import pytest

import inspector
from inspector.directives import index
from inspector.model.directive import Clause
from tests.directives.support import PROGRAMS, marked, options, places
from tests.oracles import run_tool
from tests.support import write


def constructs(path, compiler=None, **others):
    return [
        each for each in inspector.build([path], options(compiler, **others)).directives if each.is_executable
    ]


@pytest.mark.parametrize(
    ("program", "compiler"),
    [
        ("constructs.c", None),
        ("constructs.c", "gcc"),
        ("constructs.cpp", None),
        ("constructs.F90", "gfortran"),
        ("constructs.f", "gfortran"),
    ],
)
def test_it_has_each_construct_that_is_compiled(program, compiler):
    found = constructs(PROGRAMS / program, compiler)
    assert places(each.location for each in found) == marked(program, "ran", "never")


def test_it_names_the_constructs_as_clangs_syntax_tree_does():
    source = PROGRAMS / "constructs.c"
    tree = run_tool("clang-22", "-fopenmp", "-fsyntax-only", "-Xclang", "-ast-dump", source).stdout
    # The tree repeats a region's body, with the same addresses.
    nodes = set(re.findall(r"OMP(\w+)Directive (0x\w+)", tree))
    assert sorted(each.name.title().replace(" ", "") for each in constructs(source)) == sorted(
        name for name, _ in nodes
    )


def test_clauses_span_lines_and_have_their_macros_expanded():
    for program, compiler in (
        ("constructs.c", None),
        ("constructs.c", "gcc"),
        ("constructs.F90", "gfortran"),
    ):
        region = next(each for each in constructs(PROGRAMS / program, compiler) if each.clause("num_threads"))
        assert region.clauses == (Clause("num_threads", "2"), Clause("default", "shared"))


def test_it_is_found_once_and_again_when_a_header_changes(tmp_path, monkeypatch):
    source = write(tmp_path, "main.c", '#include "body.h"\nint main(void) { body(); }\n')
    write(tmp_path, "body.h", "void body(void) {\n#pragma omp barrier\n}\n")
    assert [each.name for each in constructs(source)] == ["barrier"]
    with monkeypatch.context() as patch:
        patch.delattr(index, "_find")
        assert [each.name for each in constructs(source)] == ["barrier"]
    write(tmp_path, "body.h", "void body(void) {\n#pragma omp taskwait\n}\n")
    assert [each.name for each in constructs(source)] == ["taskwait"]
