"""`--passes` runs a pass on IR as it is, as opt does; and the levels that optimise for size."""

import pytest

import inspector
from inspector.toolchain.compiler import TO_IR
from tests.oracles import run_tool
from tests.passes.reference import assert_same_functions, bodies, opt
from tests.passes.test_against_opt import ALL_FLAGS, PROGRAMS, front_end
from tests.support import run_inspector, write

UNMARKED = """declare void @ext() nounwind
define i32 @peek(ptr %p) {
  call void @ext()
  %v = load i32, ptr %p
  ret i32 %v
}
"""


def test_tsan_alone_gives_an_unmarked_function_its_entry_and_exit_only(tmp_path):
    result = run_inspector("instrument", write(tmp_path, "a.ll", UNMARKED), "--passes=tsan")
    assert assert_same_functions(result.stdout, opt(UNMARKED, "tsan")) == 1
    assert "call void @__tsan_func_entry" in result.stdout
    assert "call void @__tsan_read4" not in result.stdout


@pytest.mark.parametrize(
    ("ours", "opts"),
    [
        ("tsan", "tsan"),
        ("tsan-module", "tsan-module"),
        ("ee-instrument<post-inline>", "ee-instrument<post-inline>"),
        ("ee-instrument,tsan-module,tsan", "function(ee-instrument),tsan-module,function(tsan)"),
    ],
)
def test_only_the_named_passes_run_whatever_else_the_attributes_ask_for(tmp_path, ours, opts):
    ir = front_end("corners.c", "-O2", *ALL_FLAGS)
    built = inspector.build(write(tmp_path, "a.ll", ir), passes=[ours])
    assert assert_same_functions(built.units[0].stages[-1].ir, opt(ir, opts)) > 20


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--passes=asan"], "'asan' is none of our passes, which are tsan, "),
        (["--passes=counters,counters"], "names counters twice"),
        (["--passes=tsan", "--counters"], "add counters to them"),
        (["-Ox"], "invalid choice"),
    ],
)
def test_what_cannot_be_done_is_refused(tmp_path, flags, message):
    result = run_inspector("instrument", write(tmp_path, "a.ll", UNMARKED), *flags)
    assert (result.returncode, message in result.stderr) == (2, True)


@pytest.mark.parametrize("level", ["s", "z"])
def test_the_levels_for_size_give_clangs_code(level):
    def opcodes(ir):
        return {name: [line.split()[:3] for line in lines[1:]] for name, lines in bodies(ir).items()}

    source = PROGRAMS / "counted.c"
    ours = run_inspector("instrument", source, f"-O{level}").stdout
    theirs = run_tool("clang-22", f"-O{level}", "-g", "-fopenmp", *TO_IR, "-o", "-", source).stdout
    assert opcodes(ours) == opcodes(theirs)
    assert (" optsize " in ours, " minsize " in ours) == (True, level == "z")
