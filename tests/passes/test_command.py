"""`inspector instrument`, on IR as people have it."""

import json

import pytest

from tests.oracles import SAMPLES, run_tool
from tests.passes.reference import TSAN, assert_same_functions, opt
from tests.passes.test_against_opt import PROGRAMS
from tests.support import run_inspector

FILECHECK_TEST = """\
; RUN: opt < %s -passes=tsan -S | FileCheck %s
@"zähler; 1" = global i32 0  ; a trailing comment

; CHECK-LABEL: @"größe (a, b)"
define i32 @"größe (a, b)"() sanitize_thread
{
entry:
    ; CHECK: call void @__tsan_read4
    %x=load i32,
       i32* @"zähler; 1"   ; no alignment, and a typed pointer
    ret i32 %x ; CHECK: ret
}
; CHECK: declare
"""
NAKED_WITH_ARGUMENT = """define i32 @old(i32 %x) naked {
  call void asm sideeffect "", "r"(i32 %x)
  unreachable
}
define void @fine(ptr %p) sanitize_thread {
  store i32 0, ptr %p
  ret void
}"""


def command(*arguments, status=0):
    result = run_inspector("instrument", *arguments)
    assert result.returncode == status, result.stderr
    assert "Traceback" not in result.stderr
    return result


@pytest.fixture
def written(tmp_path):
    def write(content, name="input.ll"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


def test_source_to_ir_and_json(tmp_path):
    output = tmp_path / "out.ll"
    result = json.loads(
        command(SAMPLES / "programs" / "race.c", "--tsan", "--mcount", "--json", "-o", output).stdout
    )
    assert result["findings"] == []
    decisions = {(r["pass"], r["function"], r["line"], r["action"], r["reason"]) for r in result["remarks"]}
    assert ("tsan", "bump", 8, "read not instrumented", "the write on line 8 covers it") in decisions
    assert "mcount" in opt(output.read_text())


@pytest.mark.parametrize("encode", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")])
def test_a_filecheck_test_keeps_its_comments_in_place(written, encode):
    result = command(written(encode(FILECHECK_TEST)), "--remarks")
    assert_same_functions(result.stdout, opt(FILECHECK_TEST, TSAN))
    assert "größe (a, b): read instrumented" in result.stderr
    assert "target triple" not in result.stdout
    landmarks = ["; RUN:", "; a trailing", '@"z', "; CHECK-LABEL", "define i32", "; CHECK: call"]
    landmarks += ["%x = load", "; no alignment", "; CHECK: ret", "ret i32", "; CHECK: declare"]
    assert sorted(landmarks, key=result.stdout.index) == landmarks


def test_ir_that_asks_for_nothing_comes_back_unchanged():
    sample = SAMPLES / "ir" / "rustc.ll"
    assert command(sample).stdout == sample.read_text()


def test_bitcode_of_an_old_clang_whatever_its_suffix(tmp_path):
    path = tmp_path / "bitcode.ll"
    run_tool("clang-14", "-w", "-c", "-emit-llvm", PROGRAMS / "corners.c", "-o", path)
    assert "call void @__tsan_write4(ptr @shared)" in opt(command(path, "--tsan").stdout)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_constant_expressions_that_llvm_has_dropped_keep_their_meaning(tmp_path, level):
    old, new, program = tmp_path / "old.ll", tmp_path / "new.ll", tmp_path / "program"
    run_tool("clang++-14", level, "-S", "-emit-llvm", PROGRAMS / "old_constants.cpp", "-o", old)
    assert opt(old.read_text(), check=False) is None
    command(old, "-o", new)
    run_tool("clang++-22", new, "-o", program)
    assert run_tool(program).stdout == "1 2 0 1 1\n"


def test_ir_that_the_verifier_rejects_is_instrumented_and_reported(written):
    result = json.loads(command(written(NAKED_WITH_ARGUMENT), "--json", status=1).stdout)
    (finding,) = result["findings"]
    assert (finding["kind"], finding["locations"][0]["function"]) == ("invalid-ir", "old")
    assert "cannot use argument of naked function" in finding["message"]
    assert "call void @__tsan_write4(ptr %p)" in result["ir"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "; ModuleID = 'x'\ndefine void @f() sanitize_thread {\n  %x = load i32 ptr %p\n}\n",
            "input.ll:3:17: expected comma",
        ),
        ("define void @f() {\n  ret void\n", "input.ll:3:1: "),
        (b"BC\xc0\xde" + bytes(range(40)), "input.ll: LLVM cannot read this IR"),
        (b"\xff\x01 not text", "input.ll:1:1: "),
        ("declare void @f()".encode("utf-16"), "input.ll: this is not plain text; if it is UTF-16"),
        (
            'define void @f() "instrument-function-entry"="g" { ret void }',
            "input.ll: f asks for the hook 'g'",
        ),
    ],
)
def test_unusable_input_gets_one_message_with_its_place(written, content, message):
    result = command(written(content), status=2)
    assert message in result.stderr
    assert result.stderr.count("\n") == 1


def test_the_input_is_never_overwritten(written):
    path = written(FILECHECK_TEST)
    assert "overwrite" in command(path, "-o", path, status=2).stderr
    assert path.read_text() == FILECHECK_TEST


def test_counters_on_a_program_with_indirect_calls():
    ir = opt(command(SAMPLES / "programs" / "small_stack.c", "--counters").stdout)
    assert "call void @__counters_indirect_call(" in ir


@pytest.mark.parametrize("name", ["instrument", "prologue", "stack"])
def test_a_file_whose_name_starts_with_a_dash_follows_two_dashes(tmp_path, name):
    (tmp_path / "-x.c").write_text("int dashed(void) { return 1; }")
    result = run_inspector(name, "-O1", "--", "-x.c", cwd=tmp_path)
    assert (result.returncode, "dashed" in result.stdout) == (0, True), result.stderr
