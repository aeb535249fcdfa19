"""Function by function, the passes write what opt-22 writes, on the IR of real compilers."""

from pathlib import Path

import pytest

from inspector.model.options import BuildOptions
from inspector.passes.entry_exit import HOOKS
from inspector.passes.pipeline import instrument
from inspector.passes.tsan.options import OPTION_NAMES, TsanOptions
from tests.oracles import SAMPLES, run_tool
from tests.passes.reference import ALL_PASSES, TSAN, assert_same_functions, bodies, opt

PROGRAMS = Path(__file__).parent / "programs"
ALL_FLAGS = ["-fsanitize=thread", "-pg", "-finstrument-functions"]


def front_end(program, *flags, compiler="clang-22"):
    """IR on which no pass has run."""
    common = ["-w", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "-o", "-"]
    return run_tool(compiler, *common, *flags, PROGRAMS / program).stdout


def instrumented(ir, **options):
    stages, findings = instrument(ir, BuildOptions(**options))
    assert not findings
    return stages[-1].ir


def test_two_thousand_unoptimised_cxx_functions_with_debug_information():
    ir = front_end("library.cpp", "-O0", "-g", "-fsanitize=thread", "-finstrument-functions")
    assert assert_same_functions(instrumented(ir), opt(ir, ALL_PASSES)) > 2000


def test_optimised_cxx():
    ir = opt(front_end("library.cpp", "-O2", "-gline-tables-only", "-fsanitize=thread", "-pg"), "default<O2>")
    assert assert_same_functions(instrumented(ir), opt(ir, ALL_PASSES)) > 150


@pytest.mark.parametrize("target", ["x86_64-linux-gnu", "s390x-linux-gnu"])
@pytest.mark.parametrize(
    ("level", "optimiser"), [("-O0", "verify"), ("-O2", "verify"), ("-O2", "default<O2>")]
)
def test_c(target, level, optimiser):
    ir = opt(front_end("corners.c", level, "-g", "-fopenmp", f"--target={target}", *ALL_FLAGS), optimiser)
    assert assert_same_functions(instrumented(ir), opt(ir, ALL_PASSES)) > 25


@pytest.mark.parametrize("name", OPTION_NAMES)
def test_each_tsan_option_changes_the_result_as_in_opt(name):
    ir = front_end("corners.c", "-O0", "-fexceptions", "-fsanitize=thread")
    setting = f"{name}={int(not getattr(TsanOptions(), OPTION_NAMES[name]))}"
    expected = opt(ir, TSAN, f"-tsan-{setting}")
    assert bodies(expected) != bodies(opt(ir, TSAN))
    assert_same_functions(instrumented(ir, tsan_options=(setting,)), expected)


@pytest.mark.parametrize(
    "triple",
    [
        "x86_64-linux",
        "s390x-linux",
        "aarch64-linux",
        "riscv32",
        "loongarch64",
        "powerpc-ibm-aix",
        "armv7-linux-gnueabi",
    ],
)
def test_every_hook_in_both_phases(triple):
    functions = [
        f'define void @f{number}{phase[:2]}() "instrument-function-entry{phase}"="{hook}" '
        f'"instrument-function-exit{phase}"="{hook}" {{ ret void }}'
        for number, hook in enumerate(name.replace("\x01", "\\01") for name in HOOKS)
        for phase in ("", "-inlined")
        if triple.startswith("arm") or not hook.startswith("llvm.arm")
    ]
    ir = "\n".join([f'target triple = "{triple}"', *functions])
    assert_same_functions(instrumented(ir), opt(ir, "ee-instrument,ee-instrument<post-inline>"))


@pytest.mark.parametrize(
    "target", ["x86_64-linux-gnu", "s390x-linux-gnu", "aarch64-linux-gnu", "riscv64-linux-gnu"]
)
@pytest.mark.parametrize("flags", [(), ("-mfentry", "-mnop-mcount", "-mbackchain")])
def test_flags_mark_ir_as_clangs_driver_marks_source(target, flags):
    flags = flags if target.startswith("s390x") else ()
    program = SAMPLES / "programs" / "frames.c"
    plain = front_end(program, "-O2", "-fasynchronous-unwind-tables", f"--target={target}")
    marked = front_end(program, "-O2", f"--target={target}", *ALL_FLAGS, *flags)
    ours = opt(instrumented(plain, tsan=True, mcount=True, hooks=True, compiler_flags=flags))

    def code(ir):
        assembly = run_tool("llc-22", "-O2", "-asm-verbose=0", input=ir).stdout
        return assembly.partition("tsan.module_ctor")[0]

    assert code(ours) == code(opt(marked, ALL_PASSES))


def test_functions_that_opted_out_in_the_source_stay_out():
    ir = front_end("corners.c", "-O0", *ALL_FLAGS)
    assert instrumented(ir, tsan=True, mcount=True, hooks=True) == instrumented(ir)


@pytest.mark.parametrize("compiler", ["clang-14", "clang-19"])
def test_older_clangs(compiler):
    ir = front_end("corners.c", "-O1", "-g", "-fsanitize=thread", "-pg", compiler=compiler)
    assert_same_functions(instrumented(ir), opt(ir, ALL_PASSES))


@pytest.mark.parametrize("sample", ["rustc.ll", "flang.ll"])
def test_other_languages(sample):
    stages, findings = instrument((SAMPLES / "ir" / sample).read_text(), BuildOptions(tsan=True))
    assert not findings
    assert "@__tsan_read" in stages[-1].ir
    assert_same_functions(stages[-1].ir, opt(stages[1].ir, TSAN))


def test_comments_decide_nothing():
    ir = """define void @f(ptr %p) sanitize_thread { store i8 0, ptr %p ret void }
            ; CHECK: !{i32 4, !"nosanitize_thread", i32 1}
            ; CHECK-NOT: !{i32 7, !"uwtable", i32 2}"""
    assert assert_same_functions(instrumented(ir), opt(ir, TSAN)) == 2


def test_a_target_whose_code_has_its_own_address_space():
    ir = 'target triple = "avr"\ndeclare void @g()\ndefine void @f() { call void @g() ret void }'
    result = opt(instrumented(ir, tsan=True, hooks=True))
    assert "invoke addrspace(1) void @g()" in result
    assert "ptr addrspace(1) @tsan.module_ctor, ptr null" in result
