"""The list of passes is that of clang-22 and llc-22, and ends in the code that is shown elsewhere."""

import json
import re
from functools import cache
from pathlib import Path

import pytest
from msgspec.structs import replace

import inspector
from inspector.analysis.code_maps import compile_listing
from inspector.analysis.pipeline import history
from inspector.building.program import with_assembly
from inspector.ir.module import parse
from inspector.ir.slices import slice_for
from tests.oracles import run_tool
from tests.passes.reference import opt
from tests.support import run_inspector, write

PROGRAMS = Path(__file__).parent / "programs"
TOTAL, WORK = PROGRAMS / "total.c", PROGRAMS / "work.cpp"
CASES = [(TOTAL, "total", "s390x"), (WORK, "work", "host")]


@cache
def followed(path, function, target, **options):
    built = inspector.build(path, target=target, **options)
    (found,) = inspector.pipeline(built, function=function).functions
    assert not found.notes
    return built, found


def between(stages, form):
    return [stage for stage in stages if stage.form == form]


def changes(log):
    """From `-print-changed`. It also counts a new number of an attribute group or a metadata node as one."""
    last, names = None, []
    for name, text in re.findall(r"\*\*\* IR Dump After (.+?) on .*? \*\*\*\n((?:(?!\*\*\*).*\n)*)", log):
        text = re.sub(r"(?m)[#!]\d+|; preds.*|^ \(loop.*|^; predec.*", "", text).strip()
        if text and text != last:
            names.append(name)
        last = text or last
    return names


@pytest.mark.parametrize(("path", "function", "target"), CASES)
def test_the_optimisers_passes_are_those_that_clang_prints(path, function, target):
    built, found = followed(path, function, target)
    (unit,) = built.units
    printing = ["-print-changed=quiet", "-print-loop-func-scope", f"-filter-print-funcs={found.name}"]
    log = run_tool(
        *("clang-22", f"--target={unit.triple}", "-O2", "-fno-discard-value-names", "-S", "-emit-llvm"),
        *("-o", "/dev/null", "-x", "ir", "-", *(f"-mllvm={flag}" for flag in printing)),
        input=opt(unit.stages[0].ir, "verify", "-strip-debug"),
    ).stderr
    ours = [stage.pass_name for stage in between(found.stages[1:], "IR") if stage.pass_name.endswith("Pass")]
    # Clang prints nothing after a pass that deletes its loop.
    assert [name for name in ours if name != "LoopFullUnrollPass"] == changes(log)
    assert ("LoopFullUnrollPass" in ours) == (path == TOTAL)


def test_the_machine_passes_are_those_that_llc_prints():
    built, found = followed(TOTAL, "total", "s390x")
    ir = opt(built.units[0].stages[-1].ir, "verify", "-strip-debug")
    flags = ["-O2", "-relocation-model=pic", "-print-changed=quiet", "-o", "/dev/null"]
    theirs = changes(run_tool("llc-22", *flags, input=ir).stderr)
    ours = [stage.pass_name for stage in between(found.stages, "machine IR")]
    assert ours == theirs
    assert {"systemz-isel", "prologepilog", "systemz-elim-compare"} <= {s.short_name for s in found.stages}


@pytest.mark.parametrize(("path", "function", "target"), CASES)
def test_the_last_stage_is_the_assembly_and_the_frame_that_are_shown_elsewhere(path, function, target):
    built, found = followed(path, function, target, tsan=True, mcount=True)
    listing = compile_listing(built.units[0], built.options, None, False)
    assert f"\n{found.stages[-1].code}\n" in f"\n{listing.text}\n"
    (frame,) = inspector.stack(built, functions=function).functions
    laid_out = next(stage for stage in found.stages if stage.short_name == "prologepilog")
    assert laid_out.frame_bytes == found.stages[-1].frame_bytes == frame.frame_bytes
    names = [stage.pass_name for stage in found.stages]
    assert names[0] == "front end"
    assert names.index("InlinerPass") < names.index("tsan") < names.index("entry-exit (post-inline)")


def test_each_diff_leads_from_the_stage_before_to_its_own(tmp_path):
    def unnumbered(text):
        return re.sub(r"%\d+", "%", text) + "\n"

    _, found = followed(WORK, "work", "host")
    for before, after in zip(found.stages, found.stages[1:], strict=False):
        if before.form == after.form and after.pass_name.endswith(("SROAPass", "VectorizePass", "epilog)")):
            file = write(tmp_path, "code", unnumbered(before.code))
            run_tool("patch", "--fuzz=0", file, input=f"--- a\n+++ b\n{unnumbered(after.diff)}")
            assert file.read_text() == unnumbered(after.code)
    assert file.read_text().startswith("# Machine code")


def origin(found, form, text):
    lines = between(found.stages, form)[-1].lines
    return {found.brought_in_by(line).short_name for line in lines if re.search(text, line.text)}


def test_each_instruction_names_the_pass_that_brought_it_in():
    _, found = followed(TOTAL, "total", "s390x", tsan=True, mcount=True)
    assert origin(found, "IR", "ret i32") == {"front end"}
    assert origin(found, "IR", "call void @use") == {"InlinerPass"}
    assert origin(found, "IR", r"%add\.epil =") == {"LoopUnrollPass"}
    assert origin(found, "assembly", "__tsan_") == {"tsan"}
    assert origin(found, "assembly", "stmg|lmg|mcount") == {"prologepilog"}
    assert origin(found, "assembly", "brctg") == {"systemz-elim-compare"}


def test_an_instruction_that_is_moved_keeps_its_origin(tmp_path):
    source = "void f(int *restrict p, int a, int b) { for (int i = 0; i < a; i++) p[i] = a / 7 ^ b ^ i; }"
    (found,) = inspector.pipeline(write(tmp_path, "a.c", source), optimisation=1).functions
    assert any(
        re.search(r"(?m)^\+.* sdiv", stage.diff) for stage in found.stages if "LICM" in stage.pass_name
    )
    moved = next(stage for stage in found.stages if "LICM" in stage.pass_name)
    assert [found.brought_in_by(line).pass_name for line in moved.lines if "sdiv" in line.text] == [
        "front end"
    ]


@pytest.mark.parametrize("has_lines", [True, False])
def test_the_frames_growth_is_laid_to_the_calls_that_were_inlined(tmp_path, has_lines):
    built, found = followed(TOTAL, "total", "s390x")
    if not has_lines:
        path = write(tmp_path, "a.ll", opt(built.units[0].stages[0].ir, "verify", "-strip-debug"))
        (found,) = inspector.pipeline(path, function="total", optimisation=2).functions
    changed = [(stage.short_name, stage.frame_bytes) for stage in found.stages if stage.frame_change]
    assert changed == [
        ("SROAPass", 0),
        ("InlinerPass", 4196),
        ("stack-coloring", 4096),
        ("prologepilog", 4272),
    ]
    (inliner,) = (stage for stage in found.stages if stage.inlinings)
    assert [
        (each.callee, each.frame_bytes, each.variables, each.location.line) for each in inliner.inlinings
    ] == [
        ("report", 4096, ("buffer",), 9 * has_lines),
        ("mid", 100, ("b",), 10 * has_lines),
    ]


def test_llvms_remarks_are_those_that_clang_prints():
    _, found = followed(WORK, "work", "host")
    printed = run_tool(
        "clang-22", "-O2", "-Rpass=inline|loop-vectorize", "-S", "-o", "/dev/null", WORK
    ).stderr
    theirs = {
        (int(line), name) for line, name in re.findall(r":(\d+):\d+: remark: .*\[-Rpass=(.*)\]", printed)
    }
    done = [each for each in found.remarks if each.action in ("inlined", "vectorised")]
    assert {(each.line, each.pass_name) for each in done} == theirs
    assert {each.file for each in done} == {str(WORK)}
    assert any("'peek' not inlined into 'work'" in each.reason for each in found.remarks)


def test_openmps_remarks_are_given(tmp_path):
    source = "void f(void) {\n#pragma omp parallel\n{ }\n}\n"
    remarks = inspector.pipeline(write(tmp_path, "a.c", source), function="f").remarks
    assert [(each.line, each.pass_name, each.rule) for each in remarks] == [(2, "openmp-opt", "OMP160")]


def test_a_function_that_is_inlined_everywhere_is_followed_until_it_goes():
    (found,) = inspector.pipeline(WORK, function="twice").functions
    assert (found.stages[-1].pass_name, found.stages[-1].lines) == ("removed as unused", [])
    assert found.notes == ["It has no code of its own: it was inlined into work."]


def test_the_optimiser_gets_only_what_bears_on_the_function_and_is_checked(tmp_path, monkeypatch):
    source = "static int h(int x) { return x * x; }\nint f(int x) { return h(x); }\n"
    built = inspector.build(write(tmp_path, "a.c", source + "int g(void) { return h(2); } void far(void) {}"))
    module = parse(built.units[0].stages[0].ir)
    assert [each.name for each in parse(slice_for(module, "f")).functions] == ["f", "h", "g"]
    monkeypatch.setattr(history, "slice_for", lambda module, _: slice_for(module, "far"))
    (found,) = inspector.pipeline(built, function="f").functions
    assert not found.notes and "InlinerPass" in [stage.pass_name for stage in found.stages]


def test_the_users_own_clang_is_followed_from_the_source():
    run_tool("clang-22", "--version")
    _, found = followed(TOTAL, "total", "host", compiler="clang-22", tsan=True)
    assert origin(found, "assembly", "__tsan_read") == {"ThreadSanitizerPass"}


def test_a_saved_runs_compiler_and_flags_are_never_used(tmp_path):
    built = with_assembly(followed(TOTAL, "total", "s390x")[0])
    saved = replace(built, paths=(), options=replace(built.options, compiler=str(tmp_path / "never-run")))
    (found,) = inspector.pipeline(saved, function="total").functions
    assert "open its source" in found.notes[0]
    assert not between(found.stages, "machine IR") and "stmg" in found.stages[-1].code


def test_the_command():
    arguments = ["passes", TOTAL, "--target", "s390x", "--function", "total"]
    result = json.loads(run_inspector(*arguments, "--json").stdout)
    _, found = followed(TOTAL, "total", "s390x")
    assert [(s["pass"], s["function"]) for s in result["stages"]] == [
        (s.pass_name, "total") for s in found.stages
    ]
    assert "-  call fastcc void @report(" in next(s["diff"] for s in result["stages"] if s["inlinings"])
    assert "(prologepilog)" in result["functions"][0]["assembly"][1]["pass"]
    text = run_inspector(*arguments, "--origins").stdout
    assert re.search(r"4,196 \(\+4,196\)  InlinerPass\n +\+4,096 bytes \(buffer\): 'report' inlined", text)
    assert re.search(r"prologepilog +stmg", text)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--function", "totl"], "did you mean total?"), (["--cc", "gcc"], "there is no IR to follow")],
)
def test_what_cannot_be_followed_is_an_error(arguments, message):
    result = run_inspector("passes", TOTAL, *arguments)
    assert (result.returncode, message in result.stderr) == (2, True)


def test_the_list_ends_in_assembly_where_that_is_not_elfs():
    _, found = followed(TOTAL, "total", "s390x-ibm-zos")
    assert origin(found, "assembly", "stmg") == {"prologepilog"}


def test_llvms_own_flags_for_this_point_to_the_command():
    (warning,) = inspector.build(TOTAL, compiler_flags=["-mllvm", "-print-changed"]).findings
    assert "-print-changed has no effect: `inspector passes`" in warning.message
