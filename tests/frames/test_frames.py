import multiprocessing
import random

import pytest

from inspector.analysis.frames import analyse
from inspector.analysis.frames.program import frame_sizes
from inspector.analysis.frames.report import PartKind
from inspector.model.errors import InputError
from inspector.trace.stack_usage import read_stack_usage
from tests.frames.support import PROGRAMS, TARGETS, functions_of, report_of, source
from tests.oracles import SAMPLES, run_tool, tool
from tests.toolchain.support import PROGRAMS as TOOLCHAIN_PROGRAMS

COMPILERS = [*(f"clang-22 --target={target}-linux-gnu" for target in TARGETS), "gcc", "s390x-linux-gnu-gcc"]
SAMPLE_TABLES = sorted((SAMPLES / "stack-usage").glob("*.su"))


def assert_agrees(report, table):
    functions, usages = functions_of(report), read_stack_usage(table)
    for usage in usages:
        function = functions[usage.function]
        assert function.is_dynamic == usage.is_dynamic, usage
        # GCC adds one round of an alloca whose size it knows.
        if not (usage.is_from_gcc and usage.function == "allocates_in_a_loop"):
            assert function.frame_bytes == usage.size, usage
    assert len(usages) > 3


@pytest.mark.parametrize(
    "flags", ["-O0", "-O2", "-O2 -fstack-clash-protection -fstack-protector-all", "-Os -fno-pie"]
)
@pytest.mark.parametrize("compiler", COMPILERS)
def test_frames_agree_with_fstack_usage(tmp_path, compiler, flags):
    text = (
        (PROGRAMS / "shapes_of_frames.c")
        .read_text()
        .replace("#include <stdlib.h>", "_Noreturn void abort(void), exit(int);")
    )
    run_tool(
        *compiler.split(),
        *flags.split(),
        "-fstack-usage",
        "-c",
        source(tmp_path, text),
        "-o",
        tmp_path / "a.o",
    )
    assert_agrees(report_of(tmp_path / "a.o"), tmp_path / "a.su")


@pytest.mark.parametrize("table", SAMPLE_TABLES, ids=lambda path: path.stem)
def test_frames_from_source_agree_with_the_sample_tables(table):
    program, producer, target = table.stem.split(".")
    compiler = {"clang": None, "gcc": "gcc" if target == "x86_64" else "s390x-linux-gnu-gcc"}[producer]
    path = SAMPLES / "programs" / f"{program}.c"
    assert_agrees(report_of(path, target=target, optimisation=1, compiler=compiler and tool(compiler)), table)


def test_cxx_with_landing_pads_agrees_in_an_executable(tmp_path):
    run_tool(
        "clang++-22", "-O1", "-fstack-usage", "-c", TOOLCHAIN_PROGRAMS / "shapes.cpp", "-o", tmp_path / "a.o"
    )
    run_tool("clang++-22", tmp_path / "a.o", "-o", tmp_path / "a")
    report = report_of(tmp_path / "a")
    assert_agrees(report, tmp_path / "a.su")
    assert "printf" in functions_of(report)["main"].calls
    assert frame_sizes(tmp_path / "a")["main"] == functions_of(report)["main"].frame_bytes + 8


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("level", [0, 2])
def test_a_frame_is_explained_to_the_byte(tmp_path, target, level):
    text = """void use(void *, void *); struct pair { double a[3], b; };
    static inline __attribute__((always_inline)) void helper(void *p) { short grid[10][7]; use(grid, p); }
    void f(void) { struct pair both; char text[100]; helper(&both); use(text, &both); }"""
    function = functions_of(report_of(source(tmp_path, text), target=target, optimisation=level))["f"]
    named = {
        part.name: (part.size, part.inlined_from) for part in function.parts if part.kind is PartKind.VARIABLE
    }
    assert named.items() >= {"both": (32, ""), "text": (100, ""), "grid": (140, "helper")}.items()
    assert sum(part.size for part in function.parts if not part.is_shared) == function.frame_bytes + 8 * (
        target == "x86_64"
    )
    assert sum(part.size for part in function.parts if part.kind is PartKind.PADDING) < 32
    assert (PartKind.SAVE_AREA, 160) in [
        (part.kind, part.size) for part in function.parts
    ] or target != "s390x"


@pytest.mark.parametrize("target", TARGETS)
def test_spills_and_outgoing_arguments_are_told_apart(tmp_path, target):
    names = [f"v{number}" for number in range(24)]
    text = f"""long get(void); void ten(long, long, long, long, long, long, long, long, long, long);
    long spills(void) {{ long {", ".join(f"{name} = get()" for name in names)};
      return {" ^ get() * ".join(names)}; }}
    int passes(void) {{ ten(1, 2, 3, 4, 5, 6, 7, 8, 9, 10); return 1; }}"""
    functions = functions_of(report_of(source(tmp_path, text), target=target))
    spills, passes = (
        {part.kind: part.size for part in functions[name].parts} for name in ("spills", "passes")
    )
    assert spills[PartKind.SPILLS] >= 80
    assert passes[PartKind.ARGUMENTS] == {"x86_64": 32, "s390x": 40, "aarch64": 16}[target]
    assert PartKind.SPILLS not in passes


@pytest.mark.parametrize("compiler", [None, "gcc"])
@pytest.mark.parametrize("clause", ["bins", "bins[:5000]"])
def test_the_private_copy_of_a_reduction_is_named(tmp_path, compiler, clause):
    text = f"""int pick(int); double bins[5000];
    void count(void) {{
    #pragma omp parallel for reduction(+ : {clause})
      for (int i = 0; i < 99; i++) bins[pick(i)]++;
    }}"""
    report = report_of(source(tmp_path, text), compiler=compiler and tool(compiler))
    largest = max(report.functions, key=lambda function: function.frame_bytes).parts[0]
    assert largest.kind is PartKind.REDUCTION_COPY
    assert abs(largest.size - 40000) <= 32


def test_su_files_open_as_people_save_them(tmp_path):
    table = SAMPLES / "stack-usage" / "frames.gcc.x86_64.su"
    saved = tmp_path / "FRAMES.SU"
    saved.write_bytes(
        b"\xef\xbb\xbfStack usage\r\n\r\n" + table.read_bytes().replace(b"\n", b" \r\n").replace(b"\t", b"  ")
    )
    for path in (table, saved):
        functions = functions_of(report_of(path))
        assert (functions["huge_frame"].frame_bytes, functions["huge_frame"].location.line) == (600016, 8)
        assert [name for name, each in functions.items() if each.is_dynamic] == ["variable_frame"]
        assert all(function.stack_bound is None for function in functions.values())


def test_su_names_keep_their_colons_and_blanks(tmp_path):
    text = "C:/a b.cpp:3:5:int ns::f(char*, int)\t48\tstatic\nb.c:plain\t8\tstatic\n"
    usages = read_stack_usage(source(tmp_path, text, "a.su"))
    assert [usage[:4] for usage in usages] == [
        ("int ns::f(char*, int)", "C:/a b.cpp", 3, 48),
        ("plain", "b.c", 0, 8),
    ]
    with pytest.raises(InputError, match=r"cut.su:3: expected"):
        report_of(source(tmp_path, text + "c.c:1:g\t12", "cut.su"))


def test_a_stripped_executable_still_has_frames(tmp_path):
    text = "int main(int count, char **words) { volatile char big[70000]; big[count] = 1; return big[2]; }"
    run_tool("gcc", "-O1", "-s", source(tmp_path, text), "-o", tmp_path / "a")
    assert 69800 < max(function.frame_bytes for function in report_of(tmp_path / "a").functions) < 70100


def test_several_processes_give_the_same_report(monkeypatch):
    alone = report_of(PROGRAMS / "inflation.c")
    monkeypatch.setattr(analyse, "_CODE_BYTES_PER_PROCESS", 1)
    monkeypatch.setattr("os.cpu_count", lambda: 3)
    assert report_of(PROGRAMS / "inflation.c") == alone
    with multiprocessing.get_context("fork").Pool(1) as scripts_own:
        assert scripts_own.apply(report_of, [PROGRAMS / "inflation.c"]) == alone


@pytest.mark.parametrize("compiler", COMPILERS[:3])
def test_a_damaged_object_gives_a_report_or_a_message(tmp_path, compiler):
    text = (
        (PROGRAMS / "shapes_of_frames.c")
        .read_text()
        .replace("#include <stdlib.h>", "void abort(void), exit(int);")
    )
    run_tool(*compiler.split(), "-O2", "-g", "-c", source(tmp_path, text), "-o", tmp_path / "a.o")
    whole, chance, refused = (tmp_path / "a.o").read_bytes(), random.Random(2), 0
    for _ in range(100):
        data = bytearray(whole)
        for _ in range(20):
            data[chance.randrange(4, len(data))] = chance.randrange(256)
        (tmp_path / "b.o").write_bytes(data)
        try:
            report_of(tmp_path / "b.o")
        except InputError:
            refused += 1
    assert 0 < refused < 100


def test_code_for_two_machines_or_another_one_is_refused(tmp_path):
    path = source(tmp_path, "int f(void) { return 1; }")
    run_tool("s390x-linux-gnu-gcc", "-c", path, "-o", tmp_path / "a.o")
    with pytest.raises(InputError, match=r"a\.o: this is not x86_64 code, as .*program\.c is"):
        report_of(path, tmp_path / "a.o")
    with pytest.raises(InputError, match=r"program\.c: stack analysis reads .* and this is riscv64"):
        report_of(path, target="riscv64")
