"""The allowances for library code, against what the real libraries take."""

import pytest

from inspector.analysis.frames.library import CALLING_BACK, THREAD_BYTES, allowance
from inspector.analysis.frames.report import AssumptionKind
from tests.frames.depths import held_against, measured_depths
from tests.frames.support import PROGRAMS, functions_of, report_of, source
from tests.oracles import run_tool

COPIES = """#include <stdlib.h>
#include <string.h>
__attribute__((noinline)) int order(const void *a, const void *b) {
  volatile char pad[30000]; return pad[0] = 0; }
__attribute__((noinline)) int copies(char *text) { return strlen(text) + 1; }
__attribute__((noinline)) int sorts(char *text) { qsort(text, 2, 1, order); return 1; }
int main(int n, char **words) { return copies(words[0]) + sorts(words[0]) == 0; }"""


def test_no_library_call_takes_more_than_its_allowance(tmp_path):
    program = tmp_path / "calls"
    run_tool("g++", "-fno-builtin", "-w", "-Wl,-z,now", PROGRAMS / "library_calls.cpp", "-o", program)
    measured = [line.split() for line in run_tool(program).stdout.splitlines()]
    assert len(measured) == 56
    for name, depth in measured:
        assert int(depth) <= (CALLING_BACK[name][1] if name in CALLING_BACK else allowance(name).size), name


@pytest.mark.parametrize("binding", ["lazy", "now"])
def test_a_bound_counts_the_loader_and_what_the_library_calls_back(tmp_path, binding):
    program = tmp_path / "program"
    run_tool("gcc", "-O1", "-pie", f"-Wl,-z,{binding}", source(tmp_path, COPIES), "-o", program)
    pairs = {
        each.name: (each, depth)
        for each, depth in held_against(program, measured_depths(tmp_path, program)[program])
    }
    assert all(depth <= function.stack_bound for function, depth in pairs.values())
    assert (pairs["copies"][0].stack_bound > 1000, pairs["sorts"][1] > 29000) == (binding == "lazy", True)
    assert [each.kind for each in pairs["copies"][0].assumptions] == [AssumptionKind.LIBRARY]


def test_code_that_is_not_linked_yet_gets_no_allowance_of_glibcs(tmp_path):
    assert functions_of(report_of(source(tmp_path, COPIES)))["copies"].stack_bound is None


def test_glibc_keeps_no_more_of_a_threads_stack_than_is_reckoned(tmp_path):
    text = """#include <pthread.h>
    #include <stdio.h>
    _Alignas(4096) char room[1 << 16];
    void *run(void *none) {
      printf("%td", room + sizeof room - (char *)__builtin_frame_address(0) - 16); return 0; }
    int main(void) { pthread_attr_t a; pthread_t t; pthread_attr_init(&a);
      pthread_attr_setstack(&a, room, sizeof room); pthread_create(&t, &a, run, 0); pthread_join(t, 0); }"""
    run_tool("gcc", source(tmp_path, text), "-o", tmp_path / "program")
    assert THREAD_BYTES - 512 < int(run_tool(tmp_path / "program").stdout) <= THREAD_BYTES
