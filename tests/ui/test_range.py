"""The selected range filters call counts and comparisons, and says where it cannot."""

import json

import pytest
from PySide6.QtWidgets import QComboBox

from inspector.ui.tabs import Page
from tests.ui.support import cells
from tests.ui.user import shown_text

PHASES = """
#include <stdio.h>
volatile int sink;
__attribute__((noinline)) void early(void) { sink++; }
__attribute__((noinline)) void late(void) { sink--; }
static inline void inlined(void) { sink *= 2; }
static void say(const char *word) {
  puts(word);
#pragma omp barrier
}
int main(void) {
  for (int i = 0; i < 30; i++) early();
  say("half");
  for (int i = 0; i < LATE; i++) { late(); inlined(); }
  early();
  say("end");
}
"""


@pytest.fixture
def phases(user, tmp_path):
    """After a run with hooks, from the first line of output to the end."""
    source = tmp_path / "phases.c"
    source.write_text("#ifndef LATE\n#define LATE 7\n#endif" + PHASES)
    user.drop(source)
    user.window.findChild(QComboBox, "optimisation").setCurrentText("-O2")
    user.click("Hooks")
    user.click("Run")


def select_second_half(user):
    user.workspace.select_range((user.workspace.trace.output[0].time, user.workspace.end_time + 10_000))
    user.wait()


def calls(user):
    return {row[0]: row[2] for row in cells(user.window.bench.functions.table.view)}


def test_call_counts_keep_to_the_range_unless_they_have_no_times(user, phases):
    stack = user.page(Page.CALLS)
    user.pane("Functions")
    select_second_half(user)
    assert [calls(user)[name] for name in ("early", "late", "main")] == ["1", "7", "0"]
    arcs = [row[:3] for row in cells(stack.call_graph.view)]
    assert ["main", "early", "1"] in arcs and ["(unknown caller)", "inlined", "* 7"] in arcs
    assert "* Has no times" in shown_text(stack) and "selected range" in shown_text(
        user.window.bench.functions
    )

    user.press("Esc")
    assert calls(user)["early"] == "31" and ["(unknown caller)", "inlined", "7"] in [
        row[:3] for row in cells(stack.call_graph.view)
    ]
    assert "selected range" not in shown_text(user.window)


def test_differences_keep_to_the_range(user, phases):
    user.set_option("defines", "LATE=9")
    user.click("Run")
    compare = user.page(Page.COMPARE)
    compare.differences.unchanged.setChecked(True)
    select_second_half(user)
    rows = {(row[0], row[1]): row[2:] for row in cells(compare.differences.table.view)}
    assert rows["Calls", "early"] == ["1", "1", ""] and rows["Calls", "late"][:2] == ["7", "9"]
    assert " ticks (+" in rows["Run", "Duration"][2]
    assert rows["Calls", "inlined"][:2] == ["* 7", "* 9"] and rows["Frame", "main"][0].startswith("* ")


def test_a_range_selected_on_either_side_holds_on_both(user, phases):
    user.click("Run")
    compare = user.page(Page.COMPARE)
    compare.mode.setCurrentText("Output")
    last = user.workspace.trace.output[-1].time
    compare.left.workspace.select_range((last, last + 1))
    user.wait()
    assert [cells(side.view.table) for side in (compare.left, compare.right)] == [[["end"]], [["end"]]]
    user.press("Esc")
    assert cells(compare.left.view.table) == [["half"], ["end"]]


def test_a_range_in_ticks_is_not_applied_to_seconds(user, phases, tmp_path):
    spans = [{"name": "early", "ph": "X", "ts": 10 * n, "dur": 5, "pid": 1, "tid": 1} for n in range(4)]
    (tmp_path / "real.json").write_text(json.dumps(spans))
    compare = user.page(Page.COMPARE)
    select_second_half(user)
    user.will_answer(tmp_path / "real.json")
    user.click("Open…", compare)
    assert ["Calls", "early", "4", "31"] in [row[:4] for row in cells(compare.differences.table.view)]
    assert "range is not applied" in shown_text(compare) and user.workspace.selected_range
