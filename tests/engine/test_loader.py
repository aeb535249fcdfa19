"""Programs that use the real loader, whose lock and pending error the engine shares with them."""

import pytest

import inspector
from inspector.trace.records import Ending
from tests.oracles import run_tool
from tests.support import write

LOADER = """#include <dlfcn.h>
#include <stdio.h>
int main(int count, char **words) {
  if (!dlopen(words[1], RTLD_NOW)) puts(dlerror());
}
"""


@pytest.mark.parametrize(
    ("statement", "ending", "status"),
    [("*(volatile int *)0 = 1", Ending.CRASHED, 139), ("__builtin_exit(3)", Ending.EXITED, 3)],
)
def test_a_library_may_end_the_program_while_it_is_loaded(tmp_path, statement, ending, status):
    source = write(tmp_path, "plugin.c", f"__attribute__((constructor)) void begin(void) {{ {statement}; }}")
    run_tool("gcc", "-shared", "-fPIC", source, "-o", plugin := tmp_path / "plugin.so")
    trace = inspector.run(write(tmp_path, "loader.c", LOADER), arguments=[str(plugin)])
    assert (trace.outcome.ending, trace.outcome.exit_code) == (ending, status)


def test_a_check_keeps_the_loaders_error(tmp_path):
    trace = inspector.check(write(tmp_path, "loader.c", LOADER), arguments=["absent.so"])
    assert trace.text_of(1).startswith("absent.so: cannot open shared object file")
    assert not trace.findings
