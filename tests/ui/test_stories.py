"""Four people get their answer within three clicks, and five faults show before and after."""

import json

import pytest

from inspector.model.options import Fault
from inspector.ui.session.examples import load_examples
from inspector.ui.tabs import Page
from tests.oracles import SAMPLES, run_tool
from tests.ui.support import cells, click_row
from tests.ui.user import shown_text

DEEP_WORKERS = """
#include <omp.h>
__attribute__((noinline)) double solve(int n) {
  volatile double scratch[1200000];
  scratch[n] = n;
  return scratch[n];
}
int main(void) {
  double sum = 0;
#pragma omp parallel reduction(+ : sum)
  if (omp_get_thread_num() == 5)
    sum += solve(1);
  return sum < 0;
}
"""


def test_someone_whose_program_hangs_learns_who_waits_for_whom(user):
    user.drop(SAMPLES / "programs" / "hang.c")
    user.click("Run")
    assert user.window.bench.page == Page.SUMMARY
    answer = user.summary.details.toPlainText().lower()
    assert "threads 0 and 2 wait" in answer and "hang.c:8" in answer and "1 and 3" in answer
    assert "hang.c:8" in shown_text(user.page(Page.THREADS))


def test_someone_whose_program_crashes_with_more_threads_gets_a_stack_size_that_works(user, tmp_path):
    source = tmp_path / "deep.c"
    source.write_text(DEEP_WORKERS)
    user.drop(source)
    user.click("Run")
    assert user.window.bench.page == Page.SUMMARY and user.findings[0][0] == "stack-overflow"
    answer = user.summary.details.toPlainText()
    assert "Thread 5" in answer and "solve" in answer and "OMP_STACKSIZE" in answer

    assert user.workspace.function == "solve"
    user.click("Apply")
    assert not user.button("Applied").isEnabled()
    user.click("Run")
    assert user.status.startswith("Exited with status 0")
    assert "stack-overflow" not in [row[0] for row in user.findings]


def test_an_llvm_developer_sees_which_compilers_prologue_breaks_the_mcount_contract(user, tmp_path):
    old, new = tmp_path / "clang19.s", tmp_path / "clang22.s"
    source = tmp_path / "f.c"
    source.write_text("int g(int);\nint f(int x) { return g(x) + 1; }\n")
    for compiler, output in (("clang-19", old), ("clang-22", new)):
        run_tool(compiler, "--target=s390x-linux-gnu", "-O2", "-pg", "-S", source, "-o", output)
    user.drop(old)
    assert user.findings[0][0] == "mcount-contract"
    assert "mcount-contract" in shown_text(user.page(Page.PROLOGUE))

    compare = user.page(Page.COMPARE)
    user.will_answer(new)
    user.click("Open…", compare)
    rows = {row[0]: row for row in cells(compare.differences.table.view)}
    assert rows["Finding"][1].startswith("mcount-contract") and rows["Finding"][4] == "only second"
    assert rows["Prologue"][2].startswith("stg %r14, 8(%r15); brasl") and rows["Prologue"][3].startswith(
        "stmg"
    )
    click_row(compare.differences.table.view, 1, double=True)
    user.wait()
    assert "mcount sequence" in shown_text(compare.left) and "mcount-contract" in shown_text(compare.right)


def test_someone_handed_a_large_trace_finds_its_one_deep_moment(user, tmp_path):
    def span(name, start, length, thread):
        return {"name": name, "ph": "X", "ts": start, "dur": length, "pid": 1, "tid": thread}

    events = [span("step", 100 * number, 90, number % 4) for number in range(20_000)]
    events += [span(f"deep{level}", 1_234_500 + level, 80 - 2 * level, 1) for level in range(1, 30)]
    trace = tmp_path / "handed over"
    trace.write_text(json.dumps({"traceEvents": events}))
    user.drop(trace)
    assert "20,029 events" in user.status and "4 threads" in user.status
    user.page(Page.STACK)
    user.click("Go to peak")
    assert "deep29" in shown_text(user.window.bench.view())
    assert 1_234_500_000 < user.workspace.time < 1_234_590_000


FAULTS = {
    "mcount After the Prologue": ("mcount-contract", None, "stg %r14, 8(%r15)"),
    "TSan in a Naked Function": ("naked-instrumented", "__tsan_func_entry", None),
    "Inlined Diagnostics": ("stack-overflow", "32.1 KiB", None),
    "Lost Return Addresses": ("bad-codeptr", "| null |", None),
    "Stale Barrier Counters": ("barrier-counters", "impossible", None),
}


@pytest.mark.parametrize("title", FAULTS)
def test_a_fault_shows_before_and_after_side_by_side(user, title):
    kind, only_before, only_after = FAULTS[title]
    user.click(title)
    compare = user.window.bench.view()
    assert user.error == "" and user.window.bench.explanation.isVisible()
    assert compare.left.chooser.currentText().startswith("Before the fix")
    assert compare.right.chooser.currentText().startswith("After the fix")
    before, after = shown_text(compare.left), shown_text(compare.right)
    assert only_before is None or (only_before in before and only_before not in after)
    assert only_after is None or (only_after in after and only_after not in before)
    assert kind in [row[0] for row in user.findings] and compare.right.workspace.findings == []
    assert compare.right.workspace.trace.outcome.exit_code == 0

    compare.mode.setCurrentText("Differences")
    user.wait()
    assert any(
        row[1].startswith(kind) and row[4] == "only first" for row in cells(compare.differences.table.view)
    )


def test_every_fault_has_an_example():
    faulty = {example.title: example.build.faults for example in load_examples() if example.build.faults}
    assert list(faulty) == list(FAULTS) and [fault for (fault,) in faulty.values()] == list(Fault)


@pytest.mark.parametrize(
    ("title", "kinds", "shown"),
    [
        ("Heat Flow", [], "after entry-exit"),
        ("SystemZ Prologue", [], "brasl %r14, mcount"),
        ("Barriers and Teams", [], "of 8 arrived"),
        ("Stack Depth", ["load-imbalance"], "What fills the stack of Thread 3"),
        ("A Hang", ["deadlock"], "savings_lock"),
        ("Load Imbalance", ["load-imbalance"], "imbalance.c:16"),
        ("Nested Teams", [], "arrived"),
        ("A Stack Overflow", ["stack-overflow", "load-imbalance"], "Safe OMP_STACKSIZE"),
    ],
)
def test_an_example_shows_what_it_promises(user, title, kinds, shown):
    user.click(title)
    assert user.error == "" and user.window.bench.explanation.isVisible()
    assert [row[0] for row in user.findings] == kinds
    assert shown in shown_text(user.window.bench.view())
