"""A project's folder in the window."""

import shutil
from pathlib import Path

import pytest
from PySide6.QtTest import QTest

from inspector.ui.tabs import TABS
from tests.support import write

MAKEFILE = "$(shell touch make-ran)\nsum: src/sum.c\n\tcd src && $(MAKE) -f ../inner.mk\n"
INNER = "../sum: sum.c\n\t$(CC) -fopenmp $< -o $@\n"
SUM = """int main(int count, char **words) {
  int sum = 0;
#pragma omp parallel for %s
  for (int i = 0; i < 64; i++) sum += %s;
}
"""


@pytest.fixture(autouse=True)
def wrappers_of_their_own(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))


@pytest.fixture
def folder(tmp_path):
    write(tmp_path, "project/inner.mk", INNER)
    write(tmp_path, "project/src/sum.c", SUM % ("", "j"))
    return write(tmp_path, "project/Makefile", MAKEFILE).parent


def visit_every_page(user):
    for page in (page for tab in TABS for page in tab.pages):
        user.page(page)


def test_opening_runs_nothing_and_the_commands_are_remembered(user, folder):
    user.drop(folder)
    bar = user.window.bench.project_bar
    assert bar.build_line.text() == "make"
    QTest.keyClicks(bar.build_line, " -k")
    QTest.keyClicks(bar.command, "./sum 1")
    user.set_option("environment", "A=b")
    visit_every_page(user)
    user.quit()
    user.start()
    user.drop(folder)
    bar = user.window.bench.project_bar
    assert (bar.build_line.text(), bar.command.currentText()) == ("make -k", "./sum 1")
    assert user.workspace.run_options.environment == {"A": "b"}
    assert not (folder / "make-ran").exists()


def test_an_error_is_at_its_line_and_an_edit_is_built_before_the_next_check(user, folder):
    source = user.window.bench.source
    user.drop(folder)
    user.click("Build")
    assert (source.file, source.pane.current_line) == (str(folder / "src/sum.c"), 4)
    assert "undeclared" in user.workspace.finding.message
    assert "undeclared" in user.window.bench.build_log.toPlainText()
    visit_every_page(user)
    write(folder, "src/sum.c", SUM % ("", "i"))
    user.click("Check")
    assert [(each.kind, each.locations[0].line) for each in user.workspace.findings] == [("data-race", 4)]
    visit_every_page(user)
    write(folder, "src/sum.c", SUM % ("reduction(+ : sum)", "i"))
    user.wait(lambda: user.session.run_is_stale)
    user.click("Check")
    assert user.workspace.assessment.verdict == "clean"


def test_a_cmake_project_offers_its_tests(user, tmp_path):
    user.drop(shutil.copytree(Path(__file__).parents[1] / "projects/programs/cmake", tmp_path / "cmake"))
    user.click("Build")
    box = user.window.bench.project_bar.command
    assert box.currentText() == "All tests"
    box.setCurrentIndex(box.findText("Test var1"))
    user.click("Check")
    assert [each.test for each in user.workspace.trace.processes] == ["var1"]
    assert Path(user.window.bench.source.file).name == "test_var.c"
