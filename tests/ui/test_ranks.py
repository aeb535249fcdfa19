from inspector.ui.tabs import Page
from inspector.ui.threads.timeline import Timeline
from tests.mpi.test_mpi import FAULTY, built
from tests.support import run_inspector
from tests.ui.user import shown_text


def test_ranks_are_groups_of_threads_and_a_deadlock_marks_each(user, tmp_path):
    command, saved = built(tmp_path, "mpich", FAULTY), tmp_path / "ranks.irtrace"
    run_inspector("check", "-o", saved, "--", *command, 3, "hang", input="", timeout=120)
    user.drop(saved)
    user.workspace.select_finding(next(each for each in user.workspace.findings if each.kind == "deadlock"))
    page = user.page(Page.THREADS)
    timeline = page.findChild(Timeline)
    threads = ["Thread 0", "Thread 1"]
    assert [row.label for row in timeline.rows] == ["Rank 0", *threads, "Rank 1", *threads]
    assert [evidence.thread for _, evidence in timeline.evidence_marks()] == [0, 2]
    assert "Thread 0 of rank 1" in shown_text(page)
