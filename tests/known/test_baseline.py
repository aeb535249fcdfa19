"""An old code base fails on new races only."""

import json

import pytest

import inspector
from tests.support import write
from tests.verdict.support import as_json, sarif_run

OLD = """\
int sum, x[8], y[8];
void total(void) {
#pragma omp parallel for
  for (int i = 0; i < 64; i++)
    sum += i;
}
void scatter(void) {
#pragma omp parallel for
  for (int i = 0; i < 64; i++) {
    x[i % 8] += i;
  }
}
int main(void) { total(); scatter(); }
"""
MOVED = "/* A\n licence */\n\n" + OLD.replace("    sum += i;", "\n\tsum+=i; // racy")
COPY = "  sum = 0;\n#pragma omp parallel for\n  for (int i = 1; i < 9; i++)\n    sum += i;\n"


@pytest.fixture(scope="module")
def baseline(tmp_path_factory):
    folder = tmp_path_factory.mktemp("old")
    inspector.save_sarif(inspector.check(write(folder, "code.c", OLD)), folder / "known.sarif")
    return folder / "known.sarif"


def lines(findings):
    return sorted({place.line for finding in findings for place in finding.locations})


def test_moved_lines_keep_their_fingerprints_in_another_folder_and_schedule(baseline, tmp_path):
    source, sarif = write(tmp_path, "src/code.c", MOVED), tmp_path / "new.sarif"
    status, report = as_json("check", source, "--baseline", baseline, "--threads=3", "--sarif", sarif)
    assert (status, report["findings"], len(report["accepted"])) == (0, [], 2)
    old, new = (sarif_run(path)["results"] for path in (baseline, sarif))
    assert [each["partialFingerprints"] for each in new] == [each["partialFingerprints"] for each in old]
    assert all(each["suppressions"] for each in new)


def test_a_copy_of_a_known_race_and_a_new_line_of_its_cause_are_new(baseline, tmp_path):
    text = OLD.replace("void total(void) {\n", "void total(void) {\n" + COPY)
    text = text.replace("+= i;\n  }", "+= i;\n    y[i % 8] += i;\n  }")
    trace = inspector.check(write(tmp_path, "code.c", text), baseline=baseline)
    inspector.save(trace, tmp_path / "run.irtrace")
    baseline.rename(moved := baseline.with_suffix(".away"))
    saved = inspector.open(tmp_path / "run.irtrace")
    moved.rename(baseline)
    assert {6, 15} <= {*lines(saved.findings)}
    assert 9 in lines(inspector.accepted(saved))
    assert not inspector.stale(saved)


def test_explore_lists_what_was_cured(baseline, tmp_path):
    source = write(tmp_path, "code.c", MOVED.replace("for\n", "for reduction(+ : sum)\n", 1))
    campaign = inspector.explore(source, schedules=2, baseline=baseline)
    (entry,), (race,) = inspector.stale(campaign), inspector.accepted(campaign)
    assert ("`sum`" in entry.text, race.memory.name, inspector.verdict(campaign)) == (True, "x", "clean")
    assert {trial.verdict for trial in campaign.trials} == {"clean"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"runs": [\n\n oops', "known.sarif:3: this baseline is not SARIF"),
        ("[]", "not SARIF"),
        (json.dumps({"runs": [{"results": [{"ruleId": "data-race"}]}]}), "result 1 has no fingerprint"),
        (None, "No such file"),
    ],
)
def test_an_unusable_baseline_is_an_error(tmp_path, text, message):
    path = write(tmp_path, "known.sarif", text) if text else tmp_path / "known.sarif"
    with pytest.raises(inspector.InputError, match=message):
        inspector.explore("code.c", baseline=path)
