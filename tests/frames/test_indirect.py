"""Indirect calls: narrowed where that is certain, and never below what a run takes."""

import pytest

from inspector.analysis.frames.report import AssumptionKind, CauseKind
from tests.frames.depths import held_against, measured_depths
from tests.frames.support import PROGRAMS, functions_of, report_of, source
from tests.oracles import run_tool

POINTERS = PROGRAMS / "pointers.c"
TYPED = """struct ops { int (*one)(int); };
static int fits(int n) { volatile char pad[1000]; return pad[n] = 1; }
static int differs(double *a, double *b) { volatile char pad[9000]; return pad[a < b] = 1; }
struct ops ops = {fits}; void *volatile elsewhere = differs;
__attribute__((noipa)) int calls(struct ops *given) { return given->one(1) + 1; }
int main(void) { return calls(&ops); }"""
NUMBERS = """__attribute__((section(".far")))
static int never(int n) { volatile char pad[9000]; return pad[n] = 1; }
static int small(int n) { return n; }
int direct(int n) { return never(n) + never(2); }
long size = 0x80000; long limit(void) { return 0x80000; }
struct state { long gap[9]; int (*step)(int); };
void start(struct state *state) { state->step = small; }
int run(struct state *state) { return state->step(1) + 1; }"""


@pytest.mark.parametrize("compiler", ["gcc -O0", "clang-22 -O2 -g", "gcc -O2 -DRECURSIVE"])
def test_no_kind_of_pointer_leads_deeper_than_the_bound(tmp_path, compiler):
    program = tmp_path / "program"
    run_tool(*compiler.split(), "-pie", "-fPIE", "-Wl,-z,now", POINTERS, "-o", program)
    pairs = held_against(program, measured_depths(tmp_path, program)[program])
    assert [function.name for function, depth in pairs if depth > function.stack_bound] == []
    slack = {each.name: each.stack_bound - depth for each, depth in pairs if each.name.startswith("through_")}
    assert all(slack[f"through_{name}"] < 300 for name in ("table", "variable", "argument"))
    assert len(slack) == (3 if "RECURSIVE" in compiler else 18)


def test_likely_targets_give_a_path_but_no_bound(tmp_path):
    run_tool("gcc", "-O2", "-DRECURSIVE", POINTERS, "-o", tmp_path / "program")
    function = functions_of(report_of(tmp_path / "program"))["through_list"]
    assert [each.kind for each in function.causes] == [CauseKind.UNPROVEN]
    assert 23_000 < function.at_least < 24_000


@pytest.mark.parametrize("case", range(10))
def test_a_library_that_may_run_its_users_code_has_no_bound(tmp_path, case):
    library = tmp_path / "library.so"
    run_tool("g++", "-O2", "-shared", "-fPIC", f"-DCASE={case}", PROGRAMS / "callbacks.cpp", "-o", library)
    assert CauseKind.INDIRECT in [each.kind for each in functions_of(report_of(library))["run"].causes]


def test_debug_information_narrows_by_signature(tmp_path):
    bounds = []
    for flag in ("-g0", "-g"):
        run_tool("gcc", "-O2", flag, source(tmp_path, TYPED), "-o", tmp_path / "program")
        calls = functions_of(report_of(tmp_path / "program"))["calls"]
        bounds.append(calls.stack_bound // 1000)
    assert bounds == [9, 1]
    assert AssumptionKind.SIGNATURES in [each.kind for each in calls.assumptions]


@pytest.mark.parametrize("packing", ["nopack", "pack"])
def test_a_number_without_a_relocation_is_no_functions_address(tmp_path, packing):
    flags = f"-Wl,--section-start=.far=0x80000,-z,{packing}-relative-relocs"
    run_tool(
        "gcc", "-O0", "-shared", "-fPIC", flags, source(tmp_path, NUMBERS), "-o", tmp_path / "library.so"
    )
    assert functions_of(report_of(tmp_path / "library.so"))["run"].stack_bound < 100


def test_packed_relocations_hold_the_same_pointers(tmp_path):
    bounds = []
    for packing in ("nopack", "pack"):
        run_tool(
            "gcc", "-O2", "-pie", f"-Wl,-z,{packing}-relative-relocs", POINTERS, "-o", tmp_path / packing
        )
        bounds.append({each.name: each.stack_bound for each in report_of(tmp_path / packing).functions})
    assert ".relr.dyn" in run_tool("readelf", "-S", tmp_path / "pack").stdout
    assert bounds[0] == bounds[1]


def test_glibcs_own_pointers_are_no_targets_of_a_static_program(tmp_path):
    run_tool("gcc", "-O2", "-static", POINTERS, "-o", tmp_path / "program")
    assert 28_000 < functions_of(report_of(tmp_path / "program"))["through_field"].stack_bound < 28_200
