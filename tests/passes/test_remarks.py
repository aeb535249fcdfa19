"""Each decision is explained, at the right line."""

from itertools import pairwise

import pytest

from inspector.model.errors import InputError
from inspector.model.finding import FindingKind, Severity
from inspector.model.options import BuildOptions, Fault
from inspector.model.remark import count_by_rule
from inspector.passes.history import explain, follow, is_inserted
from inspector.passes.pipeline import instrument
from tests.passes import generator
from tests.passes.reference import opt
from tests.passes.test_against_opt import ALL_FLAGS, PROGRAMS, front_end

SOURCE = (PROGRAMS / "corners.c").read_text().split("\n")
NAKED = """target triple = "{}"
define i32 @bare(i32) naked sanitize_thread {{
  call void asm "", ""()
  unreachable
}}"""


@pytest.fixture(scope="module")
def stages():
    return instrument(front_end("corners.c", "-O0", "-g", *ALL_FLAGS), BuildOptions())[0]


def line_of(text):
    return next(number for number, line in enumerate(SOURCE, 1) if text in line)


@pytest.mark.parametrize(
    ("function", "action", "reason"),
    [
        ("increment", "read not instrumented", f"the write on line {line_of('shared++')} covers it"),
        ("increment", "write instrumented", "__tsan_write4: other threads may reach the address"),
        ("look_up", "read not instrumented", "@table is constant"),
        ("packed", "read instrumented", "__tsan_unaligned_read8"),
        ("vectors", "write not instrumented", "no hook takes 32 bytes"),
        ("private_array", "write not instrumented", "never escapes"),
        ("private_array", "memset replaced", "__tsan_memset"),
        ("escaping", "write instrumented", f"escapes through the call on line {line_of('keep(&cell)')}"),
        ("copy", "call marked nobuiltin", "strlen"),
        ("atomics", "atomic not instrumented", "the runtime has no atomic max"),
        ("atomics", "atomic replaced", "__tsan_atomic_signal_fence"),
        ("forward", "exit hook inserted", "musttail"),
        ("stop", "no exit hook", "never returns"),
        ("unchecked", "write not instrumented", "lacks sanitize_thread"),
        ("opted_out", "function not instrumented", "disable_sanitizer_instrumentation"),
        ("unhooked", "no hooks", "ask for none"),
        ("bare", "function not instrumented", "naked"),
        ("bare", "no hooks", "naked"),
    ],
)
def test_the_reason_is_given(stages, function, action, reason):
    found = [
        r
        for s in stages
        for r in s.remarks
        if (r.function, r.action) == (function, action) and reason in r.reason
    ]
    assert found
    assert found[0].file.endswith("corners.c")
    assert 0 <= found[0].line - line_of(f" {function}(") <= 4


@pytest.mark.parametrize("seed", [200, 201, 203])
def test_every_access_has_exactly_one_remark_and_the_counts_match_the_hooks(seed):
    stages, _ = instrument(generator.module(seed), BuildOptions())
    before, after = next(pair for pair in pairwise(stages) if pair[1].name == "tsan")
    skipped = {r.function for r in after.remarks if r.action == "function not instrumented"}
    accesses, function = [], None
    for number, line in enumerate(before.ir.split("\n"), 1):
        if line.startswith("define"):
            function = line.partition("@")[2].partition("(")[0]
        words = (" load ", "  store ", " atomicrmw ", " cmpxchg ", "  fence ")
        if function not in skipped and any(word in line for word in words):
            accesses.append(follow([before, after], number, 0, 1))
    on_accesses = [
        r for r in after.remarks if r.action.split()[0] in ("read", "write", "atomic", "load", "store")
    ]
    assert [remark.ir_line for remark in on_accesses] == accesses
    hooked = sum(
        count
        for (_, action, _), count in count_by_rule(after.remarks)
        if action in ("read instrumented", "write instrumented")
    )
    assert hooked == sum(
        after.ir.count(f"call void @__tsan_{name}") for name in ("read", "write", "unaligned", "vptr")
    )


def test_marked_lines_are_the_new_ones_and_every_hook_explains_itself(stages):
    lines, original = stages[-1].ir.split("\n"), set(stages[0].ir.split("\n"))
    start = 0
    for number, line in enumerate(lines, 1):
        start = number if line.startswith("define") else start
        if not is_inserted(stages[-1], number):
            assert line in original or line.startswith("; Function Attrs") or " phi " in line
            assert "call void @__tsan" not in line
        elif line.startswith("  call void @") and "module_ctor" not in lines[start - 1]:
            hook = line.partition("@")[2].partition("(")[0]
            assert any(hook in remark.reason for remark in explain(stages, lines, number, start)), line


def test_a_line_can_be_followed_through_the_stages_and_back(stages):
    first, last = stages[0].ir.split("\n"), stages[-1].ir.split("\n")
    for number, line in enumerate(first, 1):
        if " = alloca " in line or line.startswith("  ret "):
            there = follow(stages, number, 0, len(stages) - 1)
            assert last[there - 1] == line
            assert follow(stages, there, len(stages) - 1, 0) == number


def test_systemz_leaves_mcount_to_the_prologue_unless_the_fault_is_on():
    ir = 'target triple = "s390x-linux-gnu"\ndefine void @f() { ret void }'
    cured = instrument(ir, BuildOptions(mcount=True))[0][-1]
    assert '"systemz-instrument-function-entry"="mcount"' in cured.ir
    assert "@mcount" not in cured.ir
    assert "instrument-function-entry-inlined" not in cured.ir
    assert [remark.action for remark in cured.remarks] == ["hook left to the prologue"]
    faulty = instrument(ir, BuildOptions(mcount=True, faults=(Fault.MCOUNT_AFTER_PROLOGUE,)))[0][-1]
    assert "call void @mcount()" in opt(faulty.ir)
    assert "systemz-instrument" not in faulty.ir


@pytest.mark.parametrize("triple", ["x86_64-linux-gnu", "s390x-linux-gnu", "aarch64-linux-gnu"])
def test_a_hook_in_a_naked_function_is_found_from_the_ir_alone(triple):
    assert not instrument(
        NAKED.format(triple), BuildOptions(tsan=True, mcount=True, hooks=True, counters=True)
    )[1]
    stages, findings = instrument(NAKED.format(triple), BuildOptions(faults=(Fault.INSTRUMENT_NAKED,)))
    assert [(f.kind, f.severity, f.locations[0].function) for f in findings] == [
        (FindingKind.NAKED_INSTRUMENTED, Severity.ERROR, "bare")
    ]
    assert instrument(stages[-1].ir, BuildOptions())[1] == findings


def test_instrumented_ir_is_not_instrumented_again():
    once = instrument(front_end("corners.c", "-O0", *ALL_FLAGS), BuildOptions())[0][-1].ir
    twice = instrument(once, BuildOptions(tsan=True))[0][-1].ir
    assert twice.count("@__tsan_") == once.count("@__tsan_")


def test_an_unknown_hook_or_option_is_refused_by_name():
    with pytest.raises(InputError, match="'my_hook'"):
        instrument('define void @f() "instrument-function-entry"="my_hook" { ret void }', BuildOptions())
    with pytest.raises(InputError, match=r"no option 'volatile'.*distinguish-volatile"):
        instrument("", BuildOptions(tsan_options=("volatile=1",)))


def test_funclets_get_no_clean_up_where_opt_would_abort():
    ir = """declare i32 @__CxxFrameHandler3(...)
            declare void @g()
            define void @f() sanitize_thread personality ptr @__CxxFrameHandler3 {
              call void @g()
              ret void
            }"""
    stage = instrument(ir, BuildOptions())[0][-1]
    assert "invoke" not in opt(stage.ir)
    assert any("funclet" in remark.reason for remark in stage.remarks)
