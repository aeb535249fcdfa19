"""`inspector prologue`, and the findings that come from s390x code alone."""

import json

import pytest

from inspector.cli.main import main
from inspector.jobs.build import build
from inspector.model.options import BuildOptions
from tests.oracles import SAMPLES, run_tool
from tests.systemz.compilers import GCC, PROGRAMS, compile_s390x

FRAMES, CALLS = SAMPLES / "programs" / "frames.c", SAMPLES / "programs" / "calls.c"
NAKED = PROGRAMS / "naked.c"
MCOUNT = ["stg %r14, 8(%r15)", "brasl %r14, mcount@PLT", "lg %r14, 8(%r15)"]
GOOD = "f: stg %r14,8(%r15)\n brasl %r14,mcount\n lg %r14,8(%r15)\n br %r14\n"


@pytest.fixture
def command(capfd):
    def command(*arguments, name="prologue"):
        status = main([name, *map(str, arguments), "--json"], None)
        output, errors = capfd.readouterr()
        return status, json.loads(output) if output else errors

    return command


def kinds(result):
    return [finding["kind"] for finding in result["findings"]]


def texts(function):
    return [line["text"] for line in function["prologue"]]


def host_ir(source, folder, *flags):
    run_tool(
        "clang-22",
        "--target=x86_64-linux-gnu",
        "-O1",
        "-S",
        "-emit-llvm",
        *flags,
        source,
        "-o",
        folder / "x.ll",
    )
    return folder / "x.ll"


def test_frames_equal_clangs_stack_usage(command, tmp_path):
    compile_s390x("clang-22", FRAMES, tmp_path / "frames.o", "-c", "-O1", "-pg", "-fstack-usage")
    rows = (row.split("\t") for row in (tmp_path / "frames.su").read_text().splitlines())
    status, result = command(FRAMES, "-O1", "--mcount")
    assert (status, kinds(result)) == (0, [])
    assert {each["name"]: each["frame_bytes"] for each in result["functions"]} == {
        place.split(":")[-1]: int(size) for place, size, _ in rows
    }
    assert all(texts(function)[:3] == MCOUNT for function in result["functions"])


@pytest.mark.parametrize("form", ["-S", "-c", "-static", "-pie", "-s", "--cc"])
@pytest.mark.parametrize(("compiler", "fails"), [("clang-19", True), ("clang-22", False), (GCC, False)])
def test_only_clang_19s_pg_breaks_the_contract(command, compiler, fails, form, tmp_path):
    if form == "--cc":
        run_tool(compiler, "--version")
        status, result = command(CALLS, "--cc", compiler, "--mcount", "--function", "main")
    else:
        output = compile_s390x(
            compiler, CALLS, tmp_path / ("a.s" if form == "-S" else "a"), "-O1", "-pg", form
        )
        status, result = command(output, *([] if form == "-s" else ["--function", "main"]))
    assert (status, kinds(result)) == ((1, ["mcount-contract"]) if fails else (0, []))
    assert any(line["role"] == "mcount-call" for each in result["functions"] for line in each["prologue"])
    if fails and form != "-s":
        assert len(result["findings"][0]["locations"]) >= 8


@pytest.mark.parametrize(
    ("assembly", "cause"),
    [
        (GOOD.replace(" lg %r14,8(%r15)\n", ""), "does not reload %r14"),
        (GOOD.replace("stg %r14,8", "stg %r14,16"), "without storing its return address"),
        (GOOD.replace("stg %r14", "stg %r13"), "without storing its return address"),
        (GOOD.replace("f: ", "f: aghi %r15,-160\n "), "after allocating its frame"),
        (GOOD.replace(" lg %r14,8", " lg %r14,16"), "does not reload %r14"),
        ("f: brasl %r14,__fentry__\n br %r14\n", "must use %r0"),
    ],
)
def test_each_broken_clause_is_named_with_its_line(command, assembly, cause, tmp_path):
    (tmp_path / "f.s").write_text(assembly)
    status, result = command(tmp_path / "f.s")
    (finding,) = result["findings"]
    assert (status, finding["kind"]) == (1, "mcount-contract")
    assert cause in finding["message"]
    assert "brasl" in assembly.split("\n")[finding["locations"][0]["line"] - 1]


@pytest.mark.parametrize(
    "saved", [GOOD.encode(), b"\xef\xbb\xbf# banner\n\n" + GOOD.replace("\n", "\r\n").encode()]
)
def test_a_correct_hand_written_sequence_passes(command, saved, tmp_path):
    (tmp_path / "f.s").write_bytes(saved)
    status, result = command(tmp_path / "f.s")
    assert (status, texts(result["functions"][0])) == (
        0,
        ["stg %r14,8(%r15)", "brasl %r14,mcount", "lg %r14,8(%r15)"],
    )


@pytest.mark.parametrize(
    ("compiler", "lost"), [([], True), (["--cc", "clang-22"], True), (["--cc", "clang-19"], False)]
)
def test_llvm_22_loses_the_bare_entry_hook(command, compiler, lost):
    if compiler:
        run_tool(compiler[1], "--version")
    _, result = command(FRAMES, "--cflags=-finstrument-function-entry-bare", *compiler)
    assert kinds(result) == ["mcount-contract"] * lost
    assert all("__cyg_profile_func_enter_bare" in finding["message"] for finding in result["findings"])


@pytest.mark.parametrize(
    ("source", "flags", "kind"),
    [
        (CALLS, ["--mcount", "--fault", "mcount-after-prologue"], "mcount-contract"),
        (NAKED, ["--tsan", "--fault", "instrument-naked"], "naked-instrumented"),
    ],
)
def test_a_fault_is_found_in_the_ir_and_in_the_code_made_from_it(command, source, flags, kind, tmp_path):
    assert kinds(command(source, flags[0])[1]) == []
    assert kinds(command(source, *flags)[1]) == [kind]
    status, result = command(source, "--target", "s390x", *flags, "-o", tmp_path / "a.ll", name="instrument")
    assert (status, kinds(result)) == (1, [kind])
    for form, name in (("-S", "a.s"), ("-c", "a.o")):
        compile_s390x(
            "clang-22", tmp_path / "a.ll", tmp_path / name, form, "-O2", "-Xclang", "-disable-llvm-passes"
        )
        assert kinds(command(tmp_path / name)[1]) == [kind]


@pytest.mark.parametrize("compiler", ["clang-22", GCC])
def test_ordinary_tsan_code_is_not_taken_for_naked(compiler, tmp_path):
    flags = ("-c", "-O2", "-fsanitize=thread", "-finstrument-functions")
    assert (
        build(
            [compile_s390x(compiler, PROGRAMS / "shapes.c", tmp_path / "a.o", *flags)], BuildOptions()
        ).findings
        == []
    )


def test_other_ir_is_labelled_and_what_cannot_move_is_named(command, tmp_path):
    ir = host_ir(PROGRAMS / "shapes.c", tmp_path)
    _, result = command(ir, "--mcount")
    assert {function["retargeted_from"] for function in result["functions"]} == {"x86_64"}
    assert all(texts(function)[:3] == MCOUNT for function in result["functions"])
    assert result["not_retargeted"] == [
        {"name": "variadic", "reason": "its va_list has the layout of x86_64"}
    ]
    status, message = command(ir, "--function", "variadic")
    assert status == 2
    assert "va_list" in message


@pytest.mark.parametrize("is_ir", [False, True])
def test_options_reach_the_back_end_and_the_cost_is_counted(command, is_ir, tmp_path):
    source = host_ir(FRAMES, tmp_path) if is_ir else FRAMES
    _, result = command(source, "--function", "leaf", "--compare", "--mcount", "-mfentry")
    (leaf,) = result["functions"]
    assert (texts(leaf), texts(leaf["plain"])) == (["brasl %r0, __fentry__@PLT"], [])
    assert leaf["code_bytes"] - leaf["plain"]["code_bytes"] == 6
    _, result = command(source, "--function", "caller", "-mbackchain")
    assert "stg %r1, 0(%r15)" in texts(result["functions"][0])


def test_a_function_is_found_by_its_readable_name(command):
    _, result = command(PROGRAMS / "unwinding.cpp", "--function", "catches")
    assert [function["name"] for function in result["functions"]] == ["_Z7catchesdi"]
    assert command(PROGRAMS / "unwinding.cpp", "--function", "catchs") == (
        2,
        "inspector: there is no function catchs; did you mean catches?\n",
    )


def test_unusable_input_gets_one_message(command, tmp_path):
    assert command(FRAMES, "--mcount", "-mnop-mcount") == (2, "inspector: -mnop-mcount needs -mfentry\n")
    (tmp_path / "bad.s").write_text("f: stmg %r14, %r15, 112(%r15)\n frobnicate %r2\n")
    status, message = command(tmp_path / "bad.s")
    assert status == 2
    assert "bad.s:2" in message
    run_tool("clang-22", "--target=x86_64-linux-gnu", "-c", FRAMES, "-o", tmp_path / "x86.o")
    status, message = command(tmp_path / "x86.o")
    assert status == 2
    assert "x86_64" in message


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("int only_data = 1;", []),
        ("__attribute__((no_instrument_function)) void quiet(void) {}", ["mcount-contract"]),
    ],
)
def test_mcount_is_missed_only_in_a_file_that_has_functions(command, tmp_path, source, expected):
    (tmp_path / "unit.c").write_text(source)
    assert kinds(command(tmp_path / "unit.c", "--mcount", "--cc", GCC)[1]) == expected


def test_gccs_packed_stack_saves_arguments_with_the_registers(command, tmp_path):
    (source := tmp_path / "sum.c").write_text(
        "int sum(int n, ...) { __builtin_va_list list; __builtin_va_start(list, n); int s = 0;"
        "while (n--) s += __builtin_va_arg(list, int); return s; }"
    )
    code = compile_s390x(GCC, source, tmp_path / "sum.s", "-S", "-O2", "-mpacked-stack")
    (function,) = command(code)[1]["functions"]
    assert any("%r3 to %r5 for va_arg" in line["explanation"] for line in function["prologue"])


def test_a_chosen_function_is_not_blamed_for_another(command, tmp_path):
    broken = GOOD.replace("f:", ".globl g\ng:").replace("stg %r14,8", "stg %r14,16")
    (tmp_path / "f.s").write_text(GOOD + broken)
    verdicts = [command(tmp_path / "f.s", "--function", name) for name in "fg"]
    assert [(status, kinds(result)) for status, result in verdicts] == [(0, []), (1, ["mcount-contract"])]


@pytest.mark.parametrize("flags", [(), ("--cc", GCC), ("--mcount", "--compare")])
def test_a_function_is_found_by_an_alias_of_an_alias(flags, command, tmp_path):
    source = tmp_path / "alias.c"
    source.write_text(
        "int g(int);\nint real(int x) { return g(x) + 1; }\nint unrelated(void) { return 0; }\n"
        'int other(int) __attribute__((alias("real"))), third(int) __attribute__((weak, alias("other")));\n'
    )
    (function,) = command(source, "--function", "third", *flags)[1]["functions"]
    assert (function["name"], function["alias"], function["frame_bytes"]) == ("real", "third", 160)
    assert ("plain" in function) == ("--compare" in flags)
