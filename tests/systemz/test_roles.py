"""Roles and frames, against what the compilers themselves say."""

import random

import pytest

from inspector.systemz.code import assembled
from inspector.systemz.prologue import describe
from tests.systemz.compilers import GCC, PROGRAMS, disagreements, functions_of

SHAPES = PROGRAMS / "shapes.c"
OPTION_SETS = [
    "-O0",
    "-O2",
    "-O1 -pg -mbackchain -fstack-clash-protection -fstack-protector-all",
    "-O3 -mpacked-stack -march=z13 -fstack-protector-strong -fPIC",
    "-O2 -mpacked-stack -mbackchain -msoft-float -fno-omit-frame-pointer",
    "-O2 -pg -mfentry -mnop-mcount -mrecord-mcount -fno-pic -finstrument-functions -march=z15",
    "-O1 -fsanitize=thread -fstack-clash-protection",
]
MCOUNT = ["mcount-save-return-address", "mcount-call", "mcount-reload-return-address"]


def roles(lines):
    return [line.role for line in lines]


@pytest.mark.parametrize("flags", OPTION_SETS)
@pytest.mark.parametrize("compiler", ["clang-22", GCC])
@pytest.mark.parametrize("program", ["shapes.c", "unwinding.cpp"])
def test_frames_and_saves_equal_stack_usage_and_cfi(program, compiler, flags, tmp_path):
    faults, functions = disagreements(compiler, PROGRAMS / program, tmp_path, *flags.split())
    assert functions >= 3
    assert faults == []


@pytest.mark.parametrize(
    ("flags", "name", "prologue", "epilogue"),
    [
        ("", "leaf", [], ["return"]),
        ("", "tail", [], ["tail-call", "return"]),
        ("", "indirect_tail", [], ["tail-call"]),
        ("-pg", "leaf", [*MCOUNT, "save-registers", "frame-pointer"], ["restore-registers", "return"]),
        ("-pg -mfentry", "leaf", ["mcount-fentry-call"], ["return"]),
        ("-pg -mfentry -mnop-mcount", "leaf", ["mcount-nop"], ["return"]),
        ("", "never_returns", ["save-registers", "allocate-frame"], []),
        ("", "huge", ["save-registers", "allocate-frame"], ["release-frame", "restore-registers", "return"]),
        (
            "-mbackchain",
            "small",
            ["save-registers", "backchain", "allocate-frame", "backchain"],
            ["restore-registers", "return"],
        ),
        (
            "",
            "floats",
            ["save-registers", "allocate-frame", *["save-float-register"] * 3],
            [*["restore-float-register"] * 3, "restore-registers", "return"],
        ),
        (
            "",
            "variadic",
            ["save-registers", "allocate-frame", *["save-varargs"] * 4],
            ["restore-registers", "return"],
        ),
        (
            "-fstack-clash-protection",
            "medium",
            ["save-registers", *["allocate-frame", "stack-probe"] * 3],
            ["restore-registers", "return"],
        ),
        (
            "-fstack-protector-all",
            "small",
            ["save-registers", "allocate-frame", *["stack-protector-set"] * 5],
            [*["stack-protector-check"] * 6, "restore-registers", "return", "stack-protector-check"],
        ),
    ],
)
def test_clangs_sequences(flags, name, prologue, epilogue, tmp_path):
    function = describe(functions_of("clang-22", SHAPES, tmp_path, "-O2", *flags.split())[name])
    assert (roles(function.prologue), roles(function.epilogue)) == (prologue, epilogue)


def test_gccs_own_devices(tmp_path):
    assert describe(functions_of(GCC, SHAPES, tmp_path, "-O2", "-fstack-check")["small"]).frame_bytes == 224
    patchable = functions_of(GCC, SHAPES, tmp_path, "-O2", "-fpatchable-function-entry=2")["leaf"]
    assert roles(describe(patchable).prologue) == ["patch-space"] * 2
    functions = functions_of(GCC, SHAPES, tmp_path, "-O2", "-mstack-size=65536", "-mstack-guard=4096")
    assert roles(describe(functions["small"]).prologue).count("stack-limit-check") == 2
    in_registers = describe(functions["many_registers"])
    assert {(line.text.split()[0], line.role) for line in in_registers.prologue} == {
        ("ldgr", "save-registers")
    }


@pytest.mark.parametrize(
    ("flags", "backchain", "r15"), [("", 0, 120), ("-mpacked-stack -msoft-float", 152, 144)]
)
def test_slots_tile_the_frame_and_the_callers_save_area(flags, backchain, r15, tmp_path):
    functions = functions_of("clang-22", SHAPES, tmp_path, "-O2", "-mbackchain", *flags.split())
    function = describe(functions["small"])
    offsets = {slot.content: slot.offset for slot in function.slots}
    assert (offsets["backchain"], offsets["saved %r15"]) == (backchain - function.frame_bytes, r15)
    assert sum(slot.size for slot in function.slots) == function.frame_bytes + 160


@pytest.mark.parametrize("compiler", ["clang-22", GCC])
def test_a_recorded_site_says_so(compiler, tmp_path):
    for flags, listed in (([], False), (["-mrecord-mcount"], True)):
        leaf = describe(functions_of(compiler, SHAPES, tmp_path, "-O2", "-pg", "-mfentry", *flags)["leaf"])
        assert ("__mcount_loc" in leaf.prologue[0].explanation) == listed


def test_hand_written_assembly_with_macros_and_bare_numbers():
    assembly = """
        .equ FRAME, 160 + 16
        .macro enter size
        stmg 14,15,112(15)
        aghi 15,-\\size
        .endm
        .globl one, two
one:    enter FRAME
again:  brasl %r14, elsewhere  # a comment
        LMG %r14, %r15, 112 + FRAME(%r15); br %r14
two:    enter 200
        j two_end
two_end: lmg %r14, %r15, 312(%r15)
        br %r14
"""
    one, two = map(describe, assembled(assembly).functions())
    assert [(one.name, one.frame_bytes), (two.name, two.frame_bytes)] == [("one", 176), ("two", 200)]
    assert [line.text for line in one.prologue] == ["stmg %r14, %r15, 112(%r15)", "aghi %r15, -176"]
    assert roles(one.epilogue) == roles(two.epilogue) == ["restore-registers", "return"]


def test_any_bytes_can_be_described():
    generator = random.Random(3)
    bodies = (",".join(str(byte) for byte in generator.randbytes(120)) for _ in range(300))
    assembly = "".join(f".globl f{number}\nf{number}: .byte {body}\n" for number, body in enumerate(bodies))
    functions = assembled(assembly).functions()
    assert [describe(function).code_bytes for function in functions] == [120] * 300
