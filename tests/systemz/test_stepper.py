import pytest

from inspector.systemz.bench import CALLER, CLOBBERED
from inspector.systemz.code import assembled
from inspector.systemz.stepper import walk
from tests.systemz.compilers import GCC, PROGRAMS, functions_of

SHAPES = PROGRAMS / "shapes.c"


def step_at(steps, text):
    return next(step for step in steps if step.text.startswith(text))


def test_each_instruction_changes_its_registers_and_slots(tmp_path):
    walked = walk(functions_of("clang-22", SHAPES, tmp_path, "-O2", "-pg")["small"], [7])
    entry, store, call, inside, reload, save, allocate = walked.steps[:7]
    assert walked.meanings[entry.stack[8]] == "never written"
    assert (store.written, store.stack[8]) == ((8,), CALLER)
    assert walked.meanings[call.registers["r14"]] == "this function + 12"
    assert (inside.read, inside.faulty) == (8, False)
    assert reload.registers["r14"] == CALLER
    assert save.written == (88, 96, 104, 112, 120)
    assert walked.meanings[save.stack[104]] == "caller's %r13"
    assert (save.stack_pointer, allocate.stack_pointer) == (0, -224)
    assert walked.steps[-1].registers["r2"] == 7


def test_after_clang_19s_prologue_mcount_reads_a_slot_that_nothing_wrote(tmp_path):
    walked = walk(functions_of("clang-19", SHAPES, tmp_path, "-O2", "-pg")["leaf"])
    inside = step_at(walked.steps, "(in mcount)")
    assert (inside.read, inside.faulty) == (-152, True)
    assert walked.meanings[inside.stack[-152]] == "never written"


@pytest.mark.parametrize("compiler", ["clang-22", GCC])
def test_every_compiled_function_gives_the_callers_state_back(compiler, tmp_path):
    flags = ("-O2", "-pg", "-mbackchain", "-fstack-clash-protection", "-fstack-protector-all", "-march=z13")
    for name, function in functions_of(compiler, SHAPES, tmp_path, *flags).items():
        steps = walk(function).steps
        assert not any(step.faulty for step in steps), name
        assert (steps[-1].text == "(exit)") == (name != "never_returns"), name
        if not function.annotation.is_dynamic:
            assert min(step.stack_pointer for step in steps) == -function.annotation.frame_bytes, name


def test_a_hook_in_a_naked_function_clobbers_the_argument_and_the_way_back():
    (function,) = assembled("identity: lgr %r2, %r14\n brasl %r14, __tsan_func_entry\n br %r14").functions()
    verdict = walk(function).steps[-1]
    assert verdict.faulty
    assert verdict.registers["r2"] == CLOBBERED
    assert "%r2 was 42" in verdict.note
    assert "not to its caller" in verdict.note


def test_a_wrong_epilogue_is_named():
    assembly = (
        "f: stmg %r13,%r15,104(%r15)\n aghi %r15,-160\n lghi %r13,1\n lmg %r14,%r15,272(%r15)\n br %r14"
    )
    assert walk(assembled(assembly).functions()[0]).steps[-1].note == "Wrong: %r13 not restored"


def test_a_body_that_cannot_run_is_skipped_to_the_epilogue(tmp_path):
    steps = walk(functions_of("clang-22", SHAPES, tmp_path, "-O2")["early_exit"], [1 << 50]).steps
    assert "skipped" in step_at(steps, "(the rest of the body)").note
    assert (steps[-1].text, steps[-1].faulty) == ("(exit)", False)


def test_instructions_that_unicorn_gets_wrong_give_the_right_values():
    assembly = "f: risbhg %r3, %r2, 0, 159, 32\n lzxr %f0\n sqxbr %f4, %f0\n br %r14"
    last = walk(assembled(assembly).functions()[0], [6, 1]).steps[-1]
    assert (last.text, last.registers["r3"]) == ("(exit)", 6 << 32 | 1)


def test_each_instruction_of_a_later_cpu_is_one_step():
    lines = [
        "msgrkc %r4, %r2, %r3",
        "cgr %r2, %r3",
        "selgrl %r5, %r4, %r2",
        "popcnt %r3, %r5, 8",
        "vlvgf %v17, %r2, 0",
        "wcefb %v17, %v17, 0, 0",
        "wfmaxsb %f2, %v17, %f0, 4",
        "stg %r14, 16(%r15)",
        "bi 16(%r15)",
    ]
    steps = walk(assembled("f: " + "\n".join(lines)).functions()[0], [6, 7]).steps
    assert [step.text for step in steps[1:]] == [*lines, "(exit)"]
    assert not steps[-1].faulty
    changed = {
        name: value for name, value in steps[-1].registers.items() if value != steps[0].registers[name]
    }
    assert changed == {"r3": 3, "r4": 42, "r5": 42, "f2": 0x40C0_0000 << 32}
