"""XRay's sleds, split-stack checks and expolines, which must leave the rest of a frame's reading as it is."""

import pytest

from inspector.jobs.prologue import prologues
from inspector.systemz.code import Code
from inspector.systemz.prologue import describe
from inspector.systemz.stepper import walk
from tests.oracles import run_tool
from tests.systemz.compilers import GCC, PROGRAMS, compile_s390x, functions_of

SHAPES = PROGRAMS / "shapes.c"
XRAY = ("-fxray-instrument", "-fxray-instruction-threshold=1")
EXPOLINES = ("-mfunction-return=thunk", "-mindirect-branch=thunk")
FRAME = ["save-registers", "allocate-frame", "restore-registers"]


def roles(function):
    described = describe(function)
    return [line.role for line in described.prologue + described.epilogue]


@pytest.mark.parametrize(
    ("compiler", "cpu", "flags", "of_small"),
    [
        ("clang-22", "z15", XRAY, [*["xray-entry-sled"] * 4, *FRAME, "return", *["xray-exit-sled"] * 3]),
        (GCC, "z14", ["-fsplit-stack"], [*["split-stack-check"] * 6, *FRAME, "return"]),
        (GCC, "z14", EXPOLINES, [*FRAME, "expoline-return"]),
        (GCC, "z14", ["-mfunction-return=thunk-extern"], [*FRAME, "expoline-return"]),
        (GCC, "z900", EXPOLINES, [*FRAME[:2], "expoline-return", FRAME[2], "expoline-return"]),
    ],
)
def test_roles_frames_and_steps(compiler, cpu, flags, of_small, tmp_path):
    plain = functions_of(compiler, SHAPES, tmp_path, "-O2", f"-march={cpu}")
    functions = functions_of(compiler, SHAPES, tmp_path, "-O2", f"-march={cpu}", *flags)
    assert roles(functions["small"]) == of_small
    for name in plain.keys() - {"tail", "indirect_tail", "never_returns"}:
        assert functions[name].annotation.frame_bytes == plain[name].annotation.frame_bytes, name
        assert "tail-call" not in roles(functions[name]), name
        verdict = walk(functions[name]).steps[-1]
        assert (verdict.text, verdict.faulty) == ("(exit)", False), name


def test_an_indirect_tail_call_through_an_expoline_is_still_one(tmp_path):
    assert roles(functions_of(GCC, SHAPES, tmp_path, "-O2", *EXPOLINES)["indirect_tail"]) == ["tail-call"]


def test_they_are_known_by_their_code_in_a_stripped_library(tmp_path):
    library = compile_s390x(
        GCC, SHAPES, tmp_path / "a.so", "-O2", "-shared", "-fPIC", "-fsplit-stack", *EXPOLINES
    )
    run_tool("s390x-linux-gnu-strip", library)
    (small,) = (function for function in Code(library).functions() if function.name == "small")
    assert roles(small) == [*["split-stack-check"] * 6, *FRAME, "expoline-return"]


def test_the_cost_of_xray_is_its_sleds():
    (leaf,) = prologues([SHAPES], function="leaf", compare=True, compiler_flags=XRAY).functions
    assert leaf.code_bytes - leaf.plain.code_bytes == 18 + 14
