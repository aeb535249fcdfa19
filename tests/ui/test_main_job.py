"""Open a program, instrument it, run it, and watch: by clicks and keys."""

import re
import shutil
from pathlib import Path

import pytest
from PySide6.QtCore import QPoint, Qt, QUrl
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit, QMessageBox, QSpinBox

from inspector.jobs.build import build
from inspector.jobs.compare import measure_build
from inspector.late import imported
from inspector.model.options import BuildOptions
from inspector.resource_files import resource_path
from inspector.ui.session.session import DEFAULTS
from inspector.ui.tabs import Page
from inspector.ui.widgets.time_axis import TimeRuler
from tests.oracles import run_tool
from tests.support import child_processes
from tests.ui.support import cells, click_row
from tests.ui.user import LEFT, shown_text

PROGRAMS = Path(__file__).parent / "programs"
Answer = QMessageBox.StandardButton


def copy_of(example, folder):
    return Path(shutil.copy(resource_path("examples", example), folder))


def choose_function(user, name):
    user.pane("Functions")
    table = user.window.bench.functions.table.view
    click_row(table, [row[0] for row in cells(table)].index(name))
    user.wait()


def click_late_in_the_last_step(user):
    ruler = user.page(Page.THREADS).findChild(TimeRuler)
    QTest.mouseClick(ruler, LEFT, pos=QPoint(round(ruler.navigation.x_of(user.workspace.end_time * 0.97)), 5))
    user.wait()
    return user.workspace.time


def test_instrument_run_save_and_reopen_without_the_source(user, tmp_path):
    source, saved = copy_of("heat.c", tmp_path), tmp_path / "heat.irtrace"
    user.will_answer(source)
    user.press("Ctrl+O")
    user.click("mcount")
    user.click("TSan")
    choose_function(user, "relax")

    code = user.page(Page.CODE)
    assert "double relax(" in user.window.bench.source.pane.current_text
    inserted = [text for line, text in enumerate(code.ir.document.lines, 1) if code.ir.is_inserted(line)]
    assert any("@mcount()" in text for text in inserted) and any(
        "@__tsan_write8" in text for text in inserted
    )
    prologue = shown_text(user.page(Page.PROLOGUE))
    assert "stg %r14, 8(%r15)" in prologue and "brasl %r14, mcount@PLT" in prologue

    user.click("Run")
    assert user.window.bench.page == Page.SUMMARY
    assert user.status.startswith("Exited with status 0") and "8 threads" in user.status
    assert [line.partition(":")[0] for line in user.output] == ["step 1", "step 2", "step 3", "step 4"]
    click_row(user.window.bench.output.table, 1)
    assert user.workspace.time == pytest.approx(user.workspace.end_time / 2, rel=0.2)
    moment = click_late_in_the_last_step(user)
    seen = {title: shown_text(user.page(title)) for title in (Page.THREADS, Page.STACK)}
    assert "0 | arrived" in seen[Page.THREADS] and "3 | awaited; working" in seen[Page.THREADS]
    assert re.search(r"heat.c:40\n[246] of 8 arrived", seen[Page.THREADS])
    assert "main" in seen[Page.STACK]

    user.will_answer(saved)
    user.press("Ctrl+S")
    output = user.output
    user.press("Ctrl+W")
    source.unlink()
    user.click("heat.irtrace")
    assert (user.output, click_late_in_the_last_step(user)) == (output, moment)
    assert {title: shown_text(user.page(title)) for title in seen} == seen
    choose_function(user, "relax")
    assert "double relax(" in user.window.bench.source.pane.current_text
    assert "stg %r14, 8(%r15)" in shown_text(user.page(Page.PROLOGUE))
    assert user.button("mcount").isChecked() and not user.button("Run").isEnabled()


def test_bitcode_from_clang_runs(user, tmp_path):
    bitcode = tmp_path / "nested.bc"
    run_tool(
        "clang-22",
        "-fopenmp",
        "-g",
        "-O1",
        "-c",
        "-emit-llvm",
        resource_path("examples", "nested.c"),
        "-o",
        bitcode,
    )
    user.drop(bitcode)
    user.press("F5")
    assert sorted(user.output) == [f"block {block}: {block + 2} threads at level 2" for block in range(3)]


def test_several_files_make_one_program(user, tmp_path):
    (tmp_path / "a.c").write_text(
        '#include <stdio.h>\nint b(void);\nint main(void) { printf("%d\\n", b()); }\n'
    )
    (tmp_path / "b.c").write_text("int b(void) { return 7; }\n")
    user.drop(tmp_path / "a.c")
    user.click("Run")
    assert "a.c:3" in user.error and not user.window.isWindowModified()
    user.will_answer(tmp_path / "b.c")
    user.command("Add Files")
    user.click("Run")
    assert (user.output, user.error) == (["7"], "")


def test_each_option_reaches_the_program_and_is_remembered_for_its_file(user, tmp_path):
    (tmp_path / "input.txt").write_text("hello")
    user.drop(PROGRAMS / "echo.c")
    threads = user.window.findChild(QSpinBox, "threads")
    QTest.keyClick(threads, Qt.Key.Key_Down)
    for field, text in {
        "defines": "GREETING=5",
        "arguments": "one 'two words'",
        "environment": "COLOUR=red",
        "folder": str(tmp_path),
        "stdin": str(tmp_path / "input.txt"),
    }.items():
        user.set_option(field, text)
    user.quit()
    user.start()
    user.click("echo.c")
    user.click("Run")
    assert user.output == [
        "greeting 5",
        "threads 7",
        "last argument two words",
        "colour red",
        f"folder {tmp_path}",
        "input hello",
    ]
    assert user.status.startswith("Exited with status 3")


def test_an_unusable_option_is_refused_by_name(user):
    user.drop(PROGRAMS / "echo.c")
    user.set_option("stack_size", "lots")
    assert "Stack size" in user.error and "'lots' is not a size" in user.error
    assert user.workspace.run_options.stack_size is None


def test_pause_step_resume_and_stop_an_endless_program(user):
    user.drop(PROGRAMS / "endless.c")
    user.click("Run", wait=False)
    user.wait(lambda: "of 8 arrived" in shown_text(user.window.bench.view()) and user.output == ["started"])
    user.wait(user.window.status.cancel.isVisible)

    user.click("Pause", wait=False)
    user.wait(lambda: user.status.startswith("Paused"))
    events = user.workspace.trace.events
    paused_at = len(events)
    user.click("Step", wait=False)
    user.wait(lambda: len(events) > paused_at and user.workspace.time == user.workspace.end_time)
    assert len(events) < paused_at + 30 and user.button("Pause").isChecked()

    user.click("Run", wait=False)  # resumes
    user.wait(lambda: len(events) > paused_at + 100)
    user.click("Stop")
    assert user.status.startswith("Stopped") and len(events) > paused_at + 100
    assert user.output == ["started"] and not user.button("Stop").isEnabled()


def test_step_starts_a_run_paused_and_cancel_ends_it(user):
    user.drop(PROGRAMS / "endless.c")
    user.press("F10", wait=False)
    user.wait(lambda: user.status.startswith("Paused") and user.window.status.cancel.isVisible())
    user.click("Cancel")
    assert user.status.startswith("Stopped") and len(user.workspace.trace.events) < 30


@pytest.fixture
def jobs(user, monkeypatch):
    """Those that are sent to child processes."""
    pool, sent = user.workspace.jobs.pool, []
    call = pool.call
    monkeypatch.setattr(pool, "call", lambda job, *rest: sent.append(job) or call(job, *rest))
    return sent


def test_compare_compiles_nothing_until_there_are_two_builds(user, jobs):
    user.drop(PROGRAMS / "echo.c")
    assert user.page(Page.COMPARE).hint_text and measure_build not in jobs
    user.click("mcount")
    assert jobs.count(measure_build) == 2 and "brasl %r14, mcount" in shown_text(user.page(Page.COMPARE))


def test_run_takes_the_build_that_is_under_way(user, jobs):
    user.session.open_program((str(PROGRAMS / "echo.c"),), DEFAULTS)
    user.session.run()
    assert user.button("Stop").isEnabled()
    user.wait()
    assert [*map(imported, jobs)].count(build) == 1 and user.status.startswith("Exited")


@pytest.mark.parametrize("text", ["int main(void) {}", "nonsense"])
def test_stop_or_an_error_ends_a_run_that_waits_for_its_build(user, tmp_path, text):
    source = tmp_path / "program.c"
    source.write_text(text)
    user.session.open_program((str(source),), DEFAULTS)
    user.session.run()
    if "main" in text:
        user.session.stop()
    user.wait()
    assert user.workspace.trace is None and not user.button("Stop").isEnabled()


def test_closing_during_a_run_asks_first_and_leaves_no_process(user):
    before = child_processes()
    user.drop(PROGRAMS / "endless.c")
    user.click("Run", wait=False)
    user.wait(lambda: user.output)
    user.will_answer(Answer.Cancel)
    assert not user.window.close() and user.session.running
    user.will_answer(Answer.Discard)
    assert user.window.close() and child_processes() == before


def test_saving_at_the_prompt_stops_the_run_and_keeps_it(user, tmp_path):
    user.drop(PROGRAMS / "endless.c")
    user.click("Run", wait=False)
    user.wait(lambda: user.output)
    user.will_answer(Answer.Save, tmp_path / "kept")
    user.press("Ctrl+W")
    user.drop(tmp_path / "kept.irtrace")
    assert user.status.startswith("Stopped") and user.output == ["started"]


def test_a_save_that_fails_keeps_the_run_open(user, tmp_path):
    user.drop(PROGRAMS / "endless.c")
    user.click("Run", wait=False)
    user.wait(lambda: user.output)
    (tmp_path / "full.irtrace").symlink_to("/dev/full")

    def choose_without_confirming(dialog):
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(tmp_path / "full.irtrace"))
        dialog.done(1)

    user.will_answer(Answer.Save, choose_without_confirming)
    user.press("Ctrl+W")
    assert "cannot write" in user.error and user.window.isWindowModified() and user.output


def test_a_crash_is_a_finding_that_leads_to_its_line(user, tmp_path):
    source = tmp_path / "crash.c"
    source.write_text("int *volatile nowhere;\nint main(void) {\n  *nowhere = 1;\n}\n")
    user.drop(source)
    user.click("Run")
    assert [row[:2] for row in user.findings] == [["crash", "crash.c:3"]]
    assert user.window.bench.page == Page.SUMMARY
    assert user.window.bench.source.pane.current_text == "  *nowhere = 1;"


def test_a_race_shows_both_accesses_and_its_links_lead_to_source_and_time(user):
    user.click("A Data Race")
    assert ["data-race", "race.c:9"] in [row[:2] for row in user.findings]
    details, finding = user.summary.details, user.workspace.finding
    assert "letters" in details.toPlainText() and details.toPlainText().count("count  race.c:9") == 2

    cursor = details.document().find("ticks")
    details.anchorClicked.emit(QUrl(cursor.charFormat().anchorHref()))
    assert (user.window.bench.page, user.workspace.time) == (Page.THREADS, finding.evidence[0].time)
    user.page(Page.SUMMARY)
    user.workspace.select_location(None)
    QTest.mouseClick(details.viewport(), LEFT, pos=_middle_of(details, "race.c:9"))
    user.wait()
    assert user.window.bench.source.pane.current_line == 9


def _middle_of(browser, text):
    browser.verticalScrollBar().setValue(0)
    return browser.cursorRect(browser.document().find(text)).center() - QPoint(10, 0)


def test_bad_source_names_its_place_and_is_rebuilt_once_mended_on_disk(user, tmp_path):
    source = tmp_path / "<b>bad.c"
    source.write_text("int main(void) {\n  return nothing;\n}\n")
    user.drop(source)
    assert user.error.startswith(f"{source}:2:10: ") and "nothing" in user.error
    assert user.window.bench.source.pane.current_text == "  return nothing;"
    mended = tmp_path / "draft"
    mended.write_text("int main(void) {\n  return 0;\n}\n")
    mended.replace(source)
    user.wait(lambda: user.workspace.build)
    assert user.error == ""


def test_an_error_in_a_header_is_shown_there_and_goes_once_a_rebuild_begins(user, tmp_path):
    (tmp_path / "config.h").write_text("#ifndef SIZE\n#error Define SIZE\n#endif\n")
    (tmp_path / "main.c").write_text('#include "config.h"\nint main(void) {}\n')
    user.drop(tmp_path / "main.c")
    assert user.window.bench.source.pane.current_text == "#error Define SIZE"
    user.workspace.set_options(build=BuildOptions(defines=("SIZE",)))
    assert user.error == ""


def test_bad_ir_names_its_place(user, tmp_path):
    source = tmp_path / "bad.ll"
    source.write_text("define i32 @f() {\n  ret i32 %nothing\n}\n")
    user.drop(source)
    assert user.error.startswith(f"{source}:2:11: ")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("damaged.irtrace", b"\x89IRTRACE" + bytes(100)),
        ("photo.png", b"\x89PNG\0"),
        ("list.json", b'{"a": 1}'),
    ],
)
def test_an_unusable_file_is_refused_and_what_was_open_stays(user, tmp_path, name, content):
    damaged = tmp_path / name
    damaged.write_bytes(content)
    user.drop(PROGRAMS / "echo.c")
    user.drop(damaged)
    assert name in user.error and user.window.windowTitle().startswith("echo.c")


def test_an_ompt_tool_that_is_opened_with_a_program_runs_and_is_named(user):
    user.drop(resource_path("examples", "gomp.c"), resource_path("examples", "tool.c"))
    user.click("Run")
    assert user.output[-1] == "regions: 1, loops: 1, with no address: 0"
    assert "OMPT tool: the program's own" in user.window.statusBar().state.text()
