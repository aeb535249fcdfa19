import shutil

import pytest
from msgspec.structs import replace
from PySide6.QtCore import Qt

from inspector.jobs.build import build
from inspector.model.options import BuildOptions, Fault
from inspector.ui.prologue.view import SIDE_BY_SIDE, STEP, PrologueView
from tests.oracles import SAMPLES
from tests.systemz.compilers import PROGRAMS
from tests.ui.support import cells, settle

FRAMES = SAMPLES / "programs" / "frames.c"
MCOUNT = ["mcount sequence", "stg %r14, 8(%r15)", "brasl %r14, mcount@PLT", "lg %r14, 8(%r15)"]


@pytest.fixture
def view(show, workspace):
    return show(PrologueView(workspace))


@pytest.fixture
def opened(qtbot, workspace, view):
    def opened(path, function, **options):
        workspace.paths = (str(path),)
        workspace.set_build(build(workspace.paths, BuildOptions(**options)))
        workspace.select_function(function)
        settle(qtbot, workspace)

    return opened


def instructions(listing):
    return [row[0] for row in cells(listing.view)]


def test_a_host_build_shows_the_real_systemz_prologue_beside_its_frame(qtbot, workspace, view, opened):
    assert "Open C" in view.hint_text
    opened(FRAMES, "caller", mcount=True)
    assert instructions(view.annotated.listing)[:7] == [
        *MCOUNT,
        "Prologue",
        "stmg %r11, %r15, 88(%r15)",
        "aghi %r15, -168",
    ]
    assert cells(view.annotated.listing.view)[6][1] == "Lowers the stack pointer by 168 bytes"
    assert "+8: return address for mcount" in view.annotated.diagram.accessibleDescription()
    assert view.summary.text().startswith("s390x: frame of 168 bytes")
    workspace.select_function("big_frame")
    settle(qtbot, workspace)
    assert view.annotated.diagram.stack_pointer == -8368


def test_plain_and_instrumented_stand_side_by_side_with_the_cost(view, opened):
    opened(FRAMES, "leaf")
    assert not view.pages.isTabEnabled(SIDE_BY_SIDE)
    opened(FRAMES, "leaf", mcount=True)
    view.pages.setCurrentIndex(SIDE_BY_SIDE)
    assert instructions(view.plain.listing) == ["No prologue", "Epilogue", "br %r14"]
    assert instructions(view.instrumented.listing)[:4] == MCOUNT
    assert "+6 instructions (+5 in the prologue), +34 bytes of code" in view.cost.text()


def test_options_change_the_prologue_and_bring_what_they_need(qtbot, workspace, view, opened):
    opened(FRAMES, "caller", mcount=True)
    for flag in ("-mbackchain", "-mpacked-stack", "-mnop-mcount"):
        view.options.actions_by_flag[flag].trigger()
    settle(qtbot, workspace)
    shown = instructions(view.annotated.listing)
    assert "stg %r1, 152(%r15)" in shown
    assert shown[1].startswith(("brcl 0", "jgnop"))


def test_stepping_forward_and_back(qtbot, workspace, view, opened):
    def changed():
        return {register.name: register.meaning for register in stepper.registers.rows if register.changed}

    opened(FRAMES, "caller", mcount=True)
    view.pages.setCurrentIndex(STEP)
    settle(qtbot, workspace)
    stepper = view.stepper
    for _ in range(3):
        qtbot.mouseClick(stepper.forward, Qt.MouseButton.LeftButton)
    assert stepper.diagram.values[8] == "mcount reads: return address in the caller"
    qtbot.keyClick(stepper.listing.view, Qt.Key.Key_Down)
    assert changed() == {"r14": "return address in the caller"}
    for _ in range(4):
        qtbot.mouseClick(stepper.back, Qt.MouseButton.LeftButton)
    assert (stepper.diagram.values[8], changed()) == ("never written", {})


def test_the_faults_show_their_damage(qtbot, workspace, view, opened):
    opened(FRAMES, "caller", mcount=True, faults=(Fault.MCOUNT_AFTER_PROLOGUE,))
    assert view.verdict.text().startswith("mcount-contract: caller calls mcount after allocating its frame")
    assert "-160: read by mcount, never written" in view.annotated.diagram.accessibleDescription()
    view.pages.setCurrentIndex(STEP)
    opened(PROGRAMS / "naked.c", "identity", target="s390x", tsan=True, faults=(Fault.INSTRUMENT_NAKED,))
    assert view.verdict.text().startswith("naked-instrumented: identity")
    assert "%r2 was 42 and is now garbage" in view.stepper.listing.rows[-1].purpose


def test_a_saved_build_needs_no_source_and_runs_nothing_that_it_names(qtbot, workspace, view, tmp_path):
    source = shutil.copy(PROGRAMS / "shapes.c", tmp_path / "gone.c")
    built = build([source], BuildOptions(mcount=True))
    source.unlink()
    compiler = tmp_path / "cc"
    compiler.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    compiler.chmod(0o755)
    units = [
        replace(unit, codegen_flags=(*unit.codegen_flags, "-fpass-plugin=missing.so")) for unit in built.units
    ]
    workspace.select_function("early_exit")
    options = replace(built.options, compiler=str(compiler))
    workspace.set_build(replace(built, units=units, options=options, paths=()))
    settle(qtbot, workspace)
    assert instructions(view.annotated.listing)[:4] == MCOUNT
    assert view.summary.text().startswith("retargeted from")
    assert view.comparison.prologue.plain.prologue[0].text == "stmg %r13, %r15, 104(%r15)"
    assert not (tmp_path / "ran").exists()
    workspace.select_function("variadic")
    settle(qtbot, workspace)
    assert "variadic cannot be viewed as SystemZ: its va_list" in view.hint_text


def test_z_os_code_is_refused_and_not_shown_as_linux_code(view, opened, tmp_path):
    opened(FRAMES, "caller")
    path = tmp_path / "a.ll"
    path.write_text('target triple = "s390x-ibm-zos"\ndefine void @wrap() {\n  ret void\n}\n')
    opened(path, "wrap")
    assert "s390x-ibm-zos has another ABI" in view.hint_text
