"""Binaries as they ship: rewritten by BOLT, stripped, or with their debug information elsewhere."""

import json
import lzma
import signal

import pytest

from inspector.analysis.frames import bolt
from inspector.analysis.frames.report import PartKind
from inspector.jobs.stack import stack
from inspector.model.errors import InputError
from tests.frames.support import PROGRAMS, functions_of, report_of, source
from tests.oracles import run_tool
from tests.support import run_inspector

CHAIN = """#define F __attribute__((noinline)) int
static F deep(int n) { volatile char pad[7000]; pad[n] = 1; return pad[1]; }
static F passes_on(int n) { return deep(n + 1); }
static F middle(int n) { volatile char pad[2000]; pad[n] = 1; return passes_on(n) + pad[1]; }
int main(int n, char **words) { return middle(n) + 1; }"""


@pytest.fixture(scope="module")
def bolted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bolt")
    before, after = folder / "before", folder / "after"
    run_tool("clang-22", "-O2", PROGRAMS / "bolt_thread.c", "-o", before, "-Wl,-q,-z,now")
    run_tool("llvm-bolt-22", before, "-instrument", "-o", after, f"--instrumentation-file={folder}/profile")
    return before, after


@pytest.mark.parametrize(("kibibytes", "status"), [(24, -signal.SIGSEGV), (25, 0)])
def test_an_instrumented_thread_overflows_where_the_real_one_does(bolted, kibibytes, status):
    assert run_tool(bolted[1], str(kibibytes), check=False).returncode == status
    kinds = [each.kind for each in stack([bolted[1]], stack_size=kibibytes << 10).findings]
    assert ("stack-overflow" in kinds) == bool(status)


def test_the_command_names_bolts_frames_and_compares_with_its_input(bolted):
    result = run_inspector("stack", bolted[1], "--function", "worker", "--before", bolted[0], "--json")
    printed = json.loads(result.stdout)
    (message,) = (each["message"] for each in printed["findings"] if each["kind"] == "frame-inflation")
    assert "getOrAllocEntry (10," in message and "allocate (10," in message
    (change,) = printed["changes"]
    assert change["stack_bound_before"] < 100 and 20_000 < change["stack_bound_after"] < 21_200


def test_counters_are_no_part_of_the_compilers_frame(bolted):
    before, after = (functions_of(report_of(path)) for path in bolted)
    for name in ("main", "worker", "twice", "apply"):
        assert before[name].frame_bytes == after[name].frame_bytes
    assert {each.kind: each.size for each in after["twice"].parts}[PartKind.PROFILING] == 128 + 16


def test_bolts_runtime_is_followed_without_its_archive(bolted, monkeypatch):
    named = functions_of(report_of(bolted[1]))["worker"]
    monkeypatch.setattr(bolt, "_archives", list)
    report = report_of(bolted[1])
    worker = functions_of(report)["worker"]
    assert worker.stack_bound == named.stack_bound
    assert [*report.path_of(worker)][-1].function.startswith("function_")


@pytest.mark.parametrize("compiler", ["gcc", "s390x-linux-gnu-gcc"])
def test_calls_are_followed_into_code_with_neither_symbols_nor_unwind_tables(tmp_path, compiler):
    path, bounds = source(tmp_path, CHAIN), []
    for flags in ([], ["-s"]):
        run_tool(
            compiler,
            "-O2",
            "-fno-asynchronous-unwind-tables",
            "-fno-unwind-tables",
            *flags,
            path,
            "-o",
            tmp_path / "program",
        )
        bounds += [
            each.stack_bound for each in report_of(tmp_path / "program").functions if each.role == "main"
        ]
    assert bounds[0] == bounds[1] > 9000


def test_a_stripped_cold_part_stays_with_its_function(tmp_path):
    text = """__attribute__((cold, noinline, noipa)) static void rare(volatile char *pad) { pad[1] = 2; }
    int work(int n) { volatile char pad[3000]; pad[n] = 1; if (n == 77) rare(pad); return pad[2] * n; }"""
    run_tool("gcc", "-O2", "-shared", "-fPIC", source(tmp_path, text), "-o", tmp_path / "named.so")
    assert "work.cold" in run_tool("nm", tmp_path / "named.so").stdout
    run_tool("strip", tmp_path / "named.so", "-o", tmp_path / "stripped.so")
    named, stripped = (
        functions_of(report_of(tmp_path / f"{name}.so"))["work"] for name in ("named", "stripped")
    )
    assert named.stack_bound == stripped.stack_bound > 3000


def test_stripped_files_say_what_they_lack(tmp_path):
    program = tmp_path / "program"
    run_tool("gcc", "-O2", "-g", source(tmp_path, CHAIN), "-o", program)
    run_tool("objcopy", "--only-keep-debug", program, tmp_path / "elsewhere")
    run_tool("strip", program)
    with pytest.raises(InputError, match="symbol may have been stripped"):
        stack([program], functions="deep")
    with pytest.raises(InputError, match="debug information and no code"):
        stack([tmp_path / "elsewhere"])


def test_names_come_from_a_packed_table_of_symbols(tmp_path):
    program, table = tmp_path / "program", tmp_path / "table"
    run_tool("gcc", "-O2", source(tmp_path, CHAIN), "-o", program)
    run_tool("objcopy", "--only-keep-debug", program, table)
    run_tool("objcopy", "--strip-all", "-R", ".comment", "-K", "deep", "-K", "middle", table)
    table.write_bytes(lzma.compress(table.read_bytes()))
    run_tool("objcopy", "--strip-all", f"--add-section=.gnu_debugdata={table}", program)
    assert functions_of(report_of(program))["middle"].stack_bound > 9000


def test_a_hooked_call_through_the_stack_keeps_its_target(tmp_path):
    text = """static int large(int n) { volatile char pad[40000]; return pad[n] = 1; }
    __attribute__((noipa)) int seventh(int a, int b, int c, int d, int e, int f, int (*g)(int)) {
      return g(a) + 1; }
    int main(int n, char **words) { return seventh(n, 0, 0, 0, 0, 0, large) + 1; }"""
    before, after = tmp_path / "before", tmp_path / "after"
    run_tool("gcc", "-O2", source(tmp_path, text), "-o", before, "-Wl,-q")
    assert "*0x10(%rsp)" in run_tool("objdump", "--disassemble=seventh", before).stdout
    run_tool("llvm-bolt-22", before, "-instrument", "-o", after)
    plain, hooked = (functions_of(report_of(path))["seventh"] for path in (before, after))
    assert hooked.frame_bytes == plain.frame_bytes and hooked.stack_bound >= plain.stack_bound > 39_000
