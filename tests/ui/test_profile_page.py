"""The Profile page, as a user meets it."""

from pathlib import Path

from inspector.analysis.profile.result import line_shares
from inspector.ui.tabs import Page
from tests.ui.support import cells

EXAMPLE = Path(__file__).parents[2] / "resources" / "examples" / "imbalance.c"
CHAIN = """
volatile int sum;
int main(void) {
#pragma omp parallel
#pragma omp single
  for (int i = 0; i < 9; i++) {
#pragma omp task depend(inout : sum)
    for (int k = 0; k < 9000; k++) sum++;
  }
}
"""


def profiled(user, path):
    user.drop(path)
    view = user.page(Page.PROFILE)
    user.click("Profile", view)
    user.wait(lambda: view.profile and user.window.workspace.trace.measures)
    return view


def test_it_shows_the_cause_the_curve_the_stacks_and_a_range(user):
    view, workspace = profiled(user, EXAMPLE), user.window.workspace
    ((gain, cause),) = cells(view.causes.view)
    assert gain == "30%" and "imbalance.c:16" in cause
    assert [each.threads for each in view.plot.points][::7] == [1, 128]
    assert ("main", "loop at imbalance.c:16", "[barrier wait]") in [box.frames for box in view.flame.boxes]
    (place, share), *_ = line_shares(workspace.trace)
    assert place.line in (8, 9) and share > 0.9
    workspace.select_range((0, workspace.end_time // 3))
    user.wait(lambda: not any(cost.line == 21 for cost in view.constructs.rows))
    assert view.constructs.rows[0].name == "region at imbalance.c:16"


def test_the_critical_path_goes_to_the_timeline(user, tmp_path):
    (tmp_path / "chain.c").write_text(CHAIN)
    user.click("Critical path", profiled(user, tmp_path / "chain.c"))
    assert user.window.bench.page == Page.THREADS
    assert sum(end - start > 9000 for _, start, end in user.window.workspace.critical_path) == 9


def test_compare_shows_the_profiles_before_and_after_an_edit(user, tmp_path):
    source = tmp_path / "rows.c"
    source.write_text(EXAMPLE.read_text())
    view = profiled(user, source)
    user.session.keep_as_baseline()
    source.write_text(EXAMPLE.read_text().replace("schedule(static)", "schedule(guided)"))
    user.wait(lambda: "guided" in user.workspace.build.sources[str(source)])
    user.wait()
    user.click("Profile", user.page(Page.PROFILE))
    user.wait(lambda: view.profile and not view.profile.findings)
    compare = user.page(Page.COMPARE)
    compare.mode.setCurrentText(Page.PROFILE)
    user.wait(lambda: compare.left.view.profile and compare.right.view.profile)
    assert [len(side.view.causes.rows) for side in (compare.left, compare.right)] == [1, 0]
