import json
import subprocess
import sys

import pytest

import inspector
from tests.support import write

SEVERAL = """#include <omp.h>
#include <stdio.h>
#include "kernel.h"
int main(void) {
  double t, start = omp_get_wtime();
  int bins[2] = {0}, last;
#pragma omp parallel for
  for (int i = 0; i < 20; i++) {
    t = i / 3.0;
    last = t * 3;
    bins[i % 2]++;
  }
  printf("%d threads: %d %d %.17g in %.9f s\\n", omp_get_max_threads(), last, bins[1], sum(),
         omp_get_wtime() - start);
  fclose(fopen("result.txt", "w"));
}
"""
KERNEL = """static double sum(void) {
  double total = 0;
  #pragma omp parallel for
  for (int i = 1; i < 20; i++) total += 1.0 / i;
  return total;
}
"""


def command(folder, *words):
    return subprocess.run(
        [sys.executable, "-m", "inspector", *words], cwd=folder, capture_output=True, input=b""
    )


def test_the_patch_makes_a_program_clean_and_no_file_is_changed(tmp_path):
    write(tmp_path, "main.c", SEVERAL)
    write(tmp_path, "kernel.h", KERNEL)
    result = command(tmp_path, "fix", "main.c", "--threads", "3", "--sarif", "out.sarif")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["kernel.h", "main.c", "out.sarif"]
    assert (tmp_path / "main.c").read_text() == SEVERAL
    added = [line[1:].strip() for line in result.stdout.decode().split("\n") if line[:2] in ("+ ", "+#")]
    assert added == [
        "#pragma omp parallel for reduction(+:total)",
        "#pragma omp parallel for private(t) lastprivate(last)",
        "#pragma omp atomic",
    ]
    for each in json.loads((tmp_path / "out.sarif").read_text())["runs"][0]["results"]:
        (fix,) = each["fixes"]
        assert [change["artifactLocation"]["uri"] for change in fix["artifactChanges"]] == [
            "kernel.h",
            "main.c",
        ]
    subprocess.run(["patch", "-p1"], input=result.stdout, cwd=tmp_path, check=True)
    assert command(tmp_path, "check", "main.c").returncode == 0


def test_an_edit_that_silences_the_race_but_changes_the_result_is_refused(tmp_path):
    source = """#include <stdio.h>
void twice(int *x) { int old = *x; *x = 2 * old + 1; }
int main(void) {
  int x = 0, out[8];
#pragma omp parallel for
  for (int i = 0; i < 8; i++) { twice(&x); out[i] = x; }
  printf("%d\\n", out[7]);
}"""
    result = json.loads(command(tmp_path, "fix", write(tmp_path, "a.c", source), "--json").stdout)
    assert (result["patch"], [each["fixes"] for each in result["findings"]]) == ("", [[]])
    assert any("where one thread prints '255'" in each["reason"] for each in result["rejected"])


@pytest.mark.parametrize(
    "body",
    [
        "for (int i = 0; i < 9; i++) a[i] = a[i + 1];",
        'for (int i = 0; i < 9; i++) sprintf(text + a[0]++, "x");',
    ],
)
def test_no_loop_is_made_serial(body, tmp_path):
    source = (
        f"#include <stdio.h>\nint a[10]; char text[20];\nint main() {{\n#pragma omp parallel for\n{body}\n}}"
    )
    repair = inspector.fix(write(tmp_path, "a.c", source), threads=2)
    assert inspector.verdict(repair) == "errors"
    assert not repair.patch


def test_a_recursion_gets_its_taskwait_after_both_tasks(tmp_path):
    source = """#include <stdio.h>
int fib(int n) {
  int x = 0, y = 0;
  if (n < 2) return n;
  #pragma omp task shared(x)
  x = fib(n - 1);
  #pragma omp task shared(y)
  y = fib(n - 2);
  return x + y;
}
int main(void) {
  #pragma omp parallel
  #pragma omp single
  printf("%d\\n", fib(5));
}
"""
    repair = inspector.fix(path := write(tmp_path, "fib.c", source), threads=2)
    assert {each.cause.kind for each in repair.findings if each.kind == "data-race"} == {"missing-taskwait"}
    assert repair.patch.after[str(path)] == source.replace("  return x", "  #pragma omp taskwait\n  return x")
