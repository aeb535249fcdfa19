"""The IR and the assembly beside the source, by clicks and keys."""

import pytest
from msgspec.structs import replace
from pygments.token import Error, Keyword, Name
from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtGui import QGuiApplication, QHelpEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QToolTip

from inspector.analysis import code_maps
from inspector.analysis.code_maps import compile_listing, list_assembly
from inspector.building.program import with_assembly
from inspector.jobs.build import build
from inspector.jobs.run import run
from inspector.model.location import Location
from inspector.model.options import BuildOptions, RunOptions
from inspector.ui import theme
from inspector.ui.code import stage_pane
from inspector.ui.code.lexers import assembly_lexer, ir_lexer, lexer_for
from inspector.ui.code.pane import CodePane
from inspector.ui.code.view import CodeView
from inspector.ui.source.view import SourceView
from inspector.ui.widgets.view import stacked
from tests.oracles import SAMPLES, run_tool
from tests.passes import generator
from tests.passes.test_against_opt import PROGRAMS, front_end
from tests.ui.support import cells, click_row, settle

RACE = SAMPLES / "programs" / "race.c"
INSTRUMENTED = BuildOptions(tsan=True, mcount=True)
BUMP_LINE, LAST_LINE = 8, 19


def show_code(show, workspace):
    view = CodeView(workspace)
    view.source = SourceView(workspace)
    show(stacked(view.source, view, across=True), (1900, 800))
    return view


@pytest.fixture
def open_code(qtbot, workspace, show):
    def open_code(*paths, options=INSTRUMENTED):
        workspace.paths = tuple(map(str, paths))
        workspace.set_build(build(paths, options))
        view = show_code(show, workspace)
        settle(qtbot, workspace)
        return view

    return open_code


def line_with(pane, text, start=0):
    return next(
        number for number, line in enumerate(pane.document.lines, 1) if number > start and text in line
    )


def click(pane, line, modifier=Qt.KeyboardModifier.NoModifier):
    pane.scroll_to(line, 2)
    QTest.mouseClick(pane.viewport(), Qt.MouseButton.LeftButton, modifier, pane.point_of(line))
    QApplication.processEvents()


def hover(pane, line):
    pane.scroll_to(line, 2)
    point = pane.point_of(line)
    QApplication.sendEvent(pane.viewport(), QHelpEvent(QEvent.Type.ToolTip, point, pane.mapToGlobal(point)))
    return QToolTip.text()


def background(pane, line):
    pane.scroll_to(line, 2)
    return pane.viewport().grab().toImage().pixelColor(pane.point_of(line) - QPoint(3, 0))


def test_selecting_a_line_in_one_pane_selects_it_in_the_others(open_code, workspace):
    view = open_code(RACE)
    click(view.source.pane, LAST_LINE)
    assert (workspace.function, workspace.location.line) == ("main.omp_outlined", LAST_LINE)
    assert "@table" in view.ir.current_text
    assert "table" in view.assembly.pane.current_text
    assert view.ir.current_line in view.ir.visible_lines

    click(view.ir, line_with(view.ir, "store i32 %inc, ptr @counter"))
    assert (workspace.function, view.source.pane.current_line) == ("bump", BUMP_LINE)
    assert view.assembly.pane.selection_at(view.assembly.pane.current_line).function == "bump"

    click(view.assembly.pane, line_with(view.assembly.pane, "usleep"))
    assert "usleep(" in view.source.pane.current_text
    assert view.ir.selection_at(view.ir.current_line).place == (str(RACE), view.source.pane.current_line)


def test_it_follows_the_workspace(open_code, workspace, qtbot):
    view = open_code(RACE, SAMPLES / "programs" / "frames.c")
    workspace.select_function("leaf")
    settle(qtbot, workspace)
    assert "@leaf(" in view.ir.current_text
    assert view.assembly.pane.current_text.startswith("leaf:")
    workspace.select_location(Location("race.c", BUMP_LINE))
    settle(qtbot, workspace)
    assert (workspace.function, view.units.currentText()) == ("bump", "race.c")
    assert "counter++" in view.source.pane.current_text


def test_inserted_lines_are_marked_and_explained(open_code):
    view = open_code(RACE)
    hook, load = (
        line_with(view.ir, "@__tsan_write4(ptr @counter"),
        line_with(view.ir, "load i32, ptr @counter"),
    )
    assert (background(view.ir, hook), background(view.ir, load)) == (
        theme.colours().inserted,
        theme.colours().base,
    )
    assert background(view.assembly.pane, line_with(view.assembly.pane, "mcount")) == theme.colours().inserted
    assert "read not instrumented: the write on line 8 covers it" in hover(view.ir, load)
    assert "write instrumented: __tsan_write4" in hover(view.ir, hook)
    assert "covers it" in hover(view.source.pane, BUMP_LINE)


def test_hovering_demangles_and_keeps_names_as_text(open_code, tmp_path):
    path = tmp_path / "bold.cpp"
    path.write_text("struct b {}; template <class T> int size(); int twice() { return 2 * size<b>(); }")
    view = open_code(path, options=BuildOptions())
    assert "int size&lt;b&gt;()" in hover(view.ir, line_with(view.ir, "@_Z4sizeI1bEiv()"))
    assert "twice()" in hover(view.assembly.pane, line_with(view.assembly.pane, "_Z5twicev:"))


def test_remarks_filter_by_words_and_by_reason_and_lead_to_their_line(open_code):
    view = open_code(RACE)
    view.show_remarks.click()
    remarks, reasons = view.remarks.remarks, view.remarks.reasons
    counts = [int(count) for count, _ in cells(reasons.view)]
    assert counts[0] == sum(counts[1:]) == len(remarks.rows)
    click_row(reasons.view, 1)
    assert len(remarks.rows) == counts[1]
    click_row(reasons.view, 0)
    QTest.keyClicks(remarks.filter, "bump covers")
    assert cells(remarks.view) == [
        ["8", "tsan", "read not instrumented", "the write on line 8 covers it", "bump"]
    ]
    click_row(remarks.view, 0)
    assert "load i32, ptr @counter" in view.ir.current_text
    assert view.source.pane.current_line == BUMP_LINE
    view.show_remarks.click()
    assert not view.remarks.isVisible()


def test_stepping_through_the_passes_keeps_the_line(open_code):
    view = open_code(RACE)
    assert [view.passes.tabText(n).split()[0] for n in range(view.passes.count())] == [
        "input",
        "optimise",
        "tsan",
        "entry-exit",
    ]
    click(view.ir, line_with(view.ir, "store i32 %inc, ptr @counter"))
    QTest.keyClick(view.passes, Qt.Key.Key_Left)
    assert "@mcount" not in view.ir.document.text
    assert "store i32 %inc" in view.ir.current_text
    view.compare.click()
    assert "__tsan" in view.ir.document.text
    assert "__tsan" not in view.before.document.text
    assert view.before.current_text == view.ir.current_text
    click(view.before, line_with(view.before, "@usleep("))
    assert "@usleep(" in view.ir.current_text


def test_search_and_copy(open_code):
    view = open_code(RACE)
    QTest.keyClicks(view.search.box, "CALL void @__tsan_func_exit")
    first = view.ir.current_line
    assert first == line_with(view.ir, "call void @__tsan_func_exit")
    QTest.keyClick(view.search.box, Qt.Key.Key_Return)
    assert view.ir.current_line == line_with(view.ir, "call void @__tsan_func_exit", first)
    view.source.search.box.setText("#pragma omp for")
    assert "#pragma omp for" in view.source.pane.current_text
    view.search.box.setText("nowhere to be found")
    assert view.search.verdict.text() == "No match"

    click(view.source.pane, 2)
    QTest.keyClick(view.source.pane, Qt.Key.Key_Down, Qt.KeyboardModifier.ShiftModifier)
    QTest.keyClick(view.source.pane, Qt.Key.Key_Down, Qt.KeyboardModifier.ShiftModifier)
    view.source.pane.actions()[0].trigger()
    assert QGuiApplication.clipboard().text() == "#include <omp.h>\n#include <stdio.h>\n"


def test_a_large_module_compiles_one_function_at_a_time(open_code, workspace, qtbot, monkeypatch):
    monkeypatch.setattr(code_maps, "LARGEST_COMPILED_WHOLE", 0)
    monkeypatch.setattr(stage_pane, "LARGEST_MAPPED_AT_ONCE", 0)
    view = open_code(RACE)
    assert view.assembly.content.hint_text.startswith("Select a function")
    click(view.source.pane, BUMP_LINE)
    settle(qtbot, workspace)
    assert [span.name for span in view.assembly.pane.map.functions] == ["bump"]
    assert view.assembly.pane.selection_at(view.assembly.pane.current_line).place == (str(RACE), BUMP_LINE)


def test_a_saved_build_shows_without_its_files_and_never_compiles(qtbot, workspace, show, tmp_path):
    path = tmp_path / "gone.c"
    path.write_text(RACE.read_text())
    built = build([path], INSTRUMENTED)
    saved = with_assembly(built)
    path.unlink()
    workspace.set_build(saved)
    view = show_code(show, workspace)
    settle(qtbot, workspace)
    click(view.source.pane, LAST_LINE)
    assert "table" in view.assembly.pane.current_text
    assert not view.source.edit_button.isEnabled()

    workspace.set_build(replace(built, options=replace(INSTRUMENTED, compiler=str(tmp_path / "never-run"))))
    settle(qtbot, workspace)
    assert view.assembly.content.hint_text.startswith("No assembly")


def test_gccs_assembly_is_linked_to_its_source(open_code):
    run_tool("gcc", "--version")
    view = open_code(RACE, options=BuildOptions(compiler="gcc"))
    assert not view.ir.isVisible()
    click(view.assembly.pane, line_with(view.assembly.pane, "usleep"))
    assert "usleep(" in view.source.pane.current_text


def test_a_file_that_cannot_be_built_can_be_mended(qtbot, workspace, show, tmp_path):
    path = tmp_path / "broken.c"
    path.write_text("/* no\N{NO-BREAK SPACE}break */\nint main(void) {}\nreturn\n")
    workspace.paths = (str(path),)
    view = show_code(show, workspace)
    workspace.select_location(Location(str(path), 3))
    settle(qtbot, workspace)
    assert view.source.pane.current_text == "return"
    view.source.edit_button.click()
    QTest.keyClicks(view.source.editor, "// ")
    with qtbot.waitSignal(workspace.source_edited) as edited:
        view.source.save_button.click()
    assert edited.args == [str(path), path.read_text().replace("return", "// return")]
    assert view.source.edited_file == str(path)
    workspace.source_saved.emit()
    assert (view.source.edited_file, view.source.editor.isVisible()) == ("", False)


def test_counts_colour_the_source_and_the_ir(qtbot, workspace, show):
    trace = run([PROGRAMS / "counted.c"], BuildOptions(counters=True, optimisation=0), RunOptions())
    workspace.set_build(trace.build)
    workspace.set_trace(trace)
    view = show_code(show, workspace)
    settle(qtbot, workspace)
    source = view.source.pane
    hot, cold, never = (source.style_of(line_with(source, f"// Runs {count}")) for count in (177, 4, 0))
    assert (hot.note, cold.note, never.note, source.style_of(1).note) == ("177", "4", "0", "")
    assert hot.note_background.lightness() < cold.note_background.lightness()
    assert never.note_background is None
    assert view.ir.style_of(line_with(view.ir, "call void @longjmp")).note == "5"
    assert "edge counted: entry to %entry" in hover(view.ir, line_with(view.ir, "atomicrmw"))
    assert view.assembly.pane.style_of(line_with(view.assembly.pane, "__counters_table")).mark == "+"


def test_only_the_lines_in_sight_are_lexed(show):
    lexed = []

    class Spy(type(ir_lexer())):
        def get_tokens_unprocessed(self, text):
            lexed.append(text)
            return super().get_tokens_unprocessed(text)

    pane = show(CodePane("IR"))
    pane.set_text("".join(f"  %{n} = add i32 1, {n}\n" for n in range(300_000)), Spy())
    QTest.keyClick(pane, Qt.Key.Key_End)
    pane.grab()
    assert "%299999 = " in lexed[-1]
    assert len(lexed) <= len(pane.visible_lines) + 1


def test_a_line_inside_a_block_comment_is_coloured_as_one(show):
    pane = show(CodePane("Source"))
    pane.set_text('char *s = "/*";\nint a; /* one\nint two\nthree */ int b;\n', lexer_for("a.c"))
    colours = [
        [run.format.foreground().color() for run in pane.document.layout(n).formats()] for n in (2, 3, 4)
    ]
    comment, keyword = theme.colours().comment, theme.colours().type
    assert colours == [[keyword, comment], [comment], [comment, keyword]]


def tokens(lexer, text):
    return [token for line in set(text.split("\n")) for token in lexer.get_tokens(line)]


def test_the_lexers_know_all_that_compilers_print():
    ir = front_end("corners.c", "-O2", "-g", "-fopenmp") + front_end(
        "old_constants.cpp", "-g", compiler="clang-14"
    )
    found = tokens(ir_lexer(), ir + generator.module(0) + (SAMPLES / "ir" / "rustc.ll").read_text())
    assert not [text for kind, text in found if kind is Error]
    assert {(Keyword, "captures"), (Keyword.Type, "ptr"), (Name.Decorator, "#dbg_declare")} <= set(found)
    for compiler, triple in (("s390x-linux-gnu-gcc", "s390x"), ("gcc", "x86_64")):
        assembly = run_tool(
            compiler, "-w", "-O2", "-g", "-pg", "-S", "-o", "-", SAMPLES / "programs" / "frames.c"
        ).stdout
        assert not [text for kind, text in tokens(assembly_lexer(triple), assembly) if kind is Error]
    found = tokens(assembly_lexer("s390x"), "\tbrasl\t%r14, mcount@PLT")
    assert {(Keyword, "brasl"), (Name.Variable, "%r14"), (Name.Function, "mcount")} <= set(found)


@pytest.mark.parametrize("by_function", [False, True])
def test_ir_without_debug_information_links_to_assembly_by_line(
    open_code, workspace, qtbot, tmp_path, monkeypatch, by_function
):
    monkeypatch.setattr(code_maps, "LARGEST_COMPILED_WHOLE", 0 if by_function else 10**9)
    path = tmp_path / "race.ll"
    run_tool("clang-22", "-fopenmp", "-S", "-emit-llvm", RACE, "-o", path)
    view = open_code(path)
    assembly = view.assembly.pane
    call = line_with(view.ir, "call i32 @usleep")
    click(view.ir, call)
    settle(qtbot, workspace)
    linked = [n for n in assembly.visible_lines if background(assembly, n) == theme.colours().linked]
    assert any("usleep" in assembly.document.lines[n - 1] for n in (assembly.current_line, *linked))
    assert workspace.location is None

    click(view.ir, call - 1)
    click(assembly, line_with(assembly, "usleep"))
    assert view.ir.current_line == call
    view.passes.setCurrentIndex(0)
    click(view.ir, view.ir.current_line - 1)
    click(assembly, line_with(assembly, "usleep"))
    assert "call i32 @usleep" in view.ir.current_text


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("target", ["x86_64-linux-gnu", "s390x-linux-gnu"])
def test_linking_by_line_changes_no_code(tmp_path, target, level):
    path = tmp_path / "race.ll"
    run_tool("clang-22", f"--target={target}", level, "-S", "-emit-llvm", RACE, "-o", path)
    built = build([path], INSTRUMENTED)
    plain = list_assembly(with_assembly(built).units[0].assembly, directives=False)
    assert compile_listing(built.units[0], built.options, None, directives=False).text == plain.text
    assert ".loc " not in compile_listing(built.units[0], built.options, None, directives=True).text
