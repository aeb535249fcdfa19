"""A correct program is not blamed for Clang's defect with variable-length arrays in untied tasks."""

import pytest

from inspector.jobs.build import build
from inspector.model.errors import InputError
from inspector.model.options import BuildOptions
from tests.oracles import tool
from tests.support import run_inspector, write

PROGRAM = """#include <stdio.h>
int global = 300;
long length(void) { return 300; }
int main(int count, char **words) {
  int captured = 300 * count, total = 0;
#pragma omp parallel
#pragma omp single
  for (int k = 0; k < 4; k++) {
#pragma omp task CLAUSES shared(total)
    {
      int local = captured, sum = 0, a[LENGTH];
      for (int i = 0; i < 300; i++) a[i] = i;
#pragma omp taskyield
      for (int i = 0; i < 300; i++) sum += a[i];
#pragma omp atomic
      total += sum;
    }
  }
  printf("%d", total);
}
"""


def program(folder, length, clauses="untied,"):
    return write(folder, "a.c", PROGRAM.replace("LENGTH", length).replace("CLAUSES", clauses))


@pytest.mark.parametrize("length", ["global", "captured", "local", "length()"])
def test_the_program_gives_its_right_output(tmp_path, length):
    result = run_inspector("run", program(tmp_path, length))
    assert (result.returncode, result.stdout) == (0, str(4 * sum(range(300))))
    assert "built as tied" in result.stderr


@pytest.mark.parametrize(("length", "clauses"), [("300", "untied"), ("local", "")])
def test_other_tasks_are_left_as_they_are(tmp_path, length, clauses):
    assert build([program(tmp_path, length, clauses)], BuildOptions(hooks=True)).findings == []


def test_a_tied_task_may_keep_a_pointer_to_such_an_array(tmp_path):
    text = "int n; void f(int (*rows)[n]) {\n#pragma omp task\n rows[1][1] = 1;\n}"
    assert build([write(tmp_path, "a.c", text)]).findings == []


def test_a_task_that_cannot_be_tied_is_refused_with_the_cause(tmp_path):
    with pytest.raises(InputError, match="Clang miscompiles an untied task"):
        build([program(tmp_path, "global", "untied mergeable")])


def test_the_users_own_clang_shows_its_defect(tmp_path):
    result = run_inspector("run", program(tmp_path, "global"), "--cc", tool("clang-22"))
    assert result.returncode == 1
    assert "[crash]" in result.stderr
