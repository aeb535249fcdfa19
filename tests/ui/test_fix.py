from PySide6.QtCore import QUrl

from inspector.ui.tabs import Page

RACY = b"""#include <stdio.h>\r
int main(void) {\r
  int sum = 0;\r
#pragma omp parallel for\r
  for (int i = 0; i < 20; i++) sum += i;\r
  printf("%d\\n", sum);\r
}\r
"""


def test_a_finding_leads_to_a_diff_that_is_applied_and_undone(user, tmp_path):
    (path := tmp_path / "sum.c").write_bytes(RACY)
    user.drop(path)
    user.press("F7")
    report = user.page(Page.SUMMARY).details
    report.anchorClicked.emit(QUrl(report.document().find("Find a fix").charFormat().anchorHref()))
    user.wait()
    page = user.page(Page.FIX)
    assert "parallel for\n#pragma omp parallel for reduction(+:sum)\n" in page.diff.document.text
    assert path.read_bytes() == RACY

    user.click("Apply", page)
    cured = RACY.replace(b"parallel for", b"parallel for reduction(+:sum)")
    assert path.read_bytes() == cured
    user.wait(lambda: "reduction" in page.workspace.build.sources[str(path)])

    path.write_bytes(cured + b"// newer work\r\n")
    user.click("Undo", page)
    assert "has changed since the fix was applied" in user.error
    assert path.read_bytes().endswith(b"// newer work\r\n")

    path.write_bytes(cured)
    user.click("Undo", page)
    assert path.read_bytes() == RACY
    assert page.apply.isEnabled()
