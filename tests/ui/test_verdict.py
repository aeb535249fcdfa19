import json

import pytest
from PySide6.QtCore import QUrl

import inspector
from inspector.ui.tabs import Page
from tests.support import write
from tests.ui.support import cells
from tests.ui.user import shown_text
from tests.verdict.support import TROUBLES, sarif_run

OVERFLOWS_IF_ASKED = """
__attribute__((noinline)) void huge(int index) {
  volatile char buffer[100 << 20];
  buffer[index] = 0;
}
int main(int count, char **arguments) {
#pragma omp parallel
  if (count > 5)
    huge(count);
}
"""


@pytest.mark.parametrize(("words", "verdict"), [("say", "clean"), ("fail", "incomplete"), ("race", "errors")])
def test_the_window_and_its_sarif_give_the_commands_verdict(user, tmp_path, words, verdict):
    user.drop(TROUBLES)
    user.set_option("arguments", words)
    user.click("Check")
    assert f"Verdict: {verdict}" in shown_text(user.summary)
    assert verdict in user.status
    user.will_answer(tmp_path / "out.sarif")
    user.command("sarif")
    assert sarif_run(tmp_path / "out.sarif")["properties"]["verdict"] == verdict


def test_a_trace_that_was_not_checked_for_races_says_so(user, tmp_path):
    trace = tmp_path / "spans.json"
    trace.write_text(json.dumps([{"name": "f", "ph": "X", "ts": 0, "dur": 5, "pid": 1, "tid": 1}]))
    user.drop(trace)
    assert "not checked for races" in shown_text(user.page(Page.SUMMARY))


def test_a_visit_to_frames_leaves_a_runs_findings_and_verdict_alone(user, tmp_path):
    source = tmp_path / "huge.c"
    source.write_text(OVERFLOWS_IF_ASKED)
    user.drop(source)
    user.set_option("stack_size", "1M")
    user.click("Run")
    frames = user.page(Page.FRAMES)
    assert [row[0] for row in cells(frames.findings.view)] == ["stack-overflow"]
    assert user.findings == [] and "Verdict: clean" in shown_text(user.page(Page.SUMMARY))


def test_a_campaign_whose_program_fails_is_incomplete(user):
    user.drop(TROUBLES)
    user.set_option("arguments", "fail")
    explore = user.page(Page.EXPLORE)
    explore.count.setValue(2)
    user.click("Explore", explore)
    assert "Verdict: incomplete" in shown_text(explore)


def test_the_coverage_lists_a_construct_that_never_ran(user, tmp_path):
    source = tmp_path / "rare.c"
    source.write_text(
        OVERFLOWS_IF_ASKED.replace("    huge(count);", "#pragma omp critical\n    huge(count);")
    )
    user.drop(source)
    user.click("Check")
    assert "Verdict: clean" in shown_text(user.summary)
    assert "never ran. rare.c:9" in user.summary.details.toPlainText()


TWO_RACES = """
int old, new;
int main(void) {
#pragma omp parallel
  old++;
#pragma omp parallel
  new++;
}
"""


def test_one_click_accepts_a_finding_for_good_and_another_takes_it_back(user, tmp_path):
    user.drop(source := write(tmp_path, "two.c", TWO_RACES))
    user.click("Check")
    user.click("Accept")
    assert [place for _, place, _ in user.findings] == ["two.c:7"]
    assert "two.c:5  ·  by the baseline" in shown_text(user.summary)
    trace = inspector.check(source, baseline=str(tmp_path / "known.sarif"))
    assert [each.memory.name for each in inspector.findings(trace)] == ["new"]
    user.click("Check")
    user.click("Accept")
    assert "Verdict: clean" in shown_text(user.summary) and "clean" in user.status
    report = user.summary.details
    report.anchorClicked.emit(QUrl(report.document().find("Take back").charFormat().anchorHref()))
    user.wait()
    assert [place for _, place, _ in user.findings] == ["two.c:5"]
    assert len(sarif_run(tmp_path / "known.sarif")["results"]) == 1

    write(tmp_path, "known.sarif", "something else")
    user.click("Accept")
    assert "not SARIF" in user.error and (tmp_path / "known.sarif").read_text() == "something else"
