import json
import re
import subprocess
import threading

import pytest

from inspector.building.program import disarmed, with_assembly
from inspector.elf.file import Elf
from inspector.jobs.build import build
from inspector.jobs.stack import stack
from inspector.model.build import Language
from inspector.model.errors import Cancelled, InputError
from inspector.model.options import BuildOptions, Fault
from inspector.resource_files import resource_path
from inspector.toolchain import host
from inspector.toolchain.backend import assemble, without_gnu_extensions
from inspector.toolchain.process import first_error
from tests.oracles import SAMPLES, run_tool, tool
from tests.support import build_on_libomp, write
from tests.toolchain.support import PROGRAMS, native_output

FRAMES, RECURSION = (SAMPLES / "programs" / name for name in ("frames.c", "recursion.c"))


def built(*paths, **settings):
    return build(paths, BuildOptions(**settings))


def assembly_of(*paths, **settings):
    return with_assembly(built(*paths, **settings)).units[0].assembly


def instructions(assembly):
    lines = (re.sub(r"\s*(#|//) .*|(?<=\.L)(tmp|__unnamed_)?\d+", "", line) for line in assembly.splitlines())
    return [line for line in lines if re.match(r"\t[a-z]", line)]


@pytest.mark.parametrize("target", ["x86_64", "s390x", "aarch64"])
@pytest.mark.parametrize("level", [0, 1, 2])
@pytest.mark.parametrize("flag", ["", "-pg"])
def test_the_code_equals_clangs(target, level, flag):
    ours = assembly_of(FRAMES, target=target, optimisation=level, mcount=bool(flag))
    flags = [f"--target={target}-linux-gnu", f"-O{level}", "-g", "-S", "-o-", *flag.split()]
    assert instructions(ours) == instructions(run_tool("clang-22", *flags, FRAMES).stdout)


@pytest.mark.parametrize("source", [RECURSION, PROGRAMS / "shapes.cpp"], ids=lambda path: path.name)
def test_frames_of_openmp_and_cxx_equal_clangs(source):
    def frames(assembly):
        return re.findall(
            r"^[A-Za-z_]\S*:|\.cfi_def_cfa_offset \d+", assembly.partition(".debug_")[0], re.MULTILINE
        )

    theirs = run_tool("clang-22", "-O2", "-g", "-fopenmp", "-S", "-o-", source).stdout
    assert frames(assembly_of(source)) == frames(theirs)
    assert len(frames(theirs)) > 10


def test_assert_stays_and_nothing_is_added_at_any_level(tmp_path):
    source = write(tmp_path, "a.c", "#include <assert.h>\nint f(int x) { assert(x); return x + 1; }")
    for level in (0, 2):
        text = assembly_of(source, optimisation=level)
        assert "__assert_fail" in text
        assert "ubsan" not in text


def test_our_omp_h_has_libomps_sizes_and_values(tmp_path):
    header = resource_path("include", "omp.h").read_text()
    values = [
        name for name in re.findall(r"^  (omp_\w+) = ", header, re.MULTILINE) if "lock_hint" not in name
    ]
    types = re.findall(r"^(?:}|typedef.*[ *])\s?(omp_\w+_t);", header, re.MULTILINE)
    shown = [*(f"(int){name}" for name in values), *(f"(int)sizeof({name})" for name in types)]
    body = "".join(f'printf("{each} %d\\n", {each});\n' for each in shown if "primary" not in each)
    text = f"#include <stdio.h>\n#define size 1\n#include <omp.h>\nint main(void) {{ {body} }}"
    theirs = write(tmp_path, "theirs.c", text.replace("#define size 1", ""))
    build_on_libomp(theirs, tmp_path / "theirs")
    assert native_output(write(tmp_path, "ours.c", text)) == run_tool(tmp_path / "theirs").stdout
    assert len(shown) > 70


def test_cxx_uses_the_embedded_library_when_none_is_installed(monkeypatch):
    monkeypatch.setattr(host, "gnu_libraries", lambda: None)
    assert "St3__1" in built(PROGRAMS / "shapes.cpp", optimisation=0).units[0].stages[0].ir


@pytest.mark.parametrize(
    ("name", "text", "compiler", "place"),
    [
        ("a.c", "int f(void) {\n  return missing;\n}\n", None, (2, 10)),
        ("a.c", "int f(void) {\n  return missing;\n}\n", "gcc", (2, 10)),
        ("missing.cpp", "#include <vector>\nstd::vector<struct missing> all(1);\n", None, (2, 29)),
        ("a b: é.cpp", '\n#include "missing.h"\n', None, (2, 10)),
        ("a.f90", "program p\n  implicit none\n  missing = 1\nend\n", "gfortran", (3, 9)),
        ("a.f90", "program p\n  implicit none\n  missing = 1\nend\n", "flang-22", (3, 3)),
    ],
)
def test_an_error_has_its_file_line_and_column(tmp_path, name, text, compiler, place):
    source = write(tmp_path, name, text)
    with pytest.raises(InputError, match="missing") as caught:
        built(source, compiler=compiler and tool(compiler))
    location = caught.value.location
    assert (location.file, location.line, location.column) == (str(source), *place)


def test_the_first_files_error_wins_among_many(tmp_path):
    files = [
        write(tmp_path, f"{number}.c", f"int x{number} = {'' if number in (2, 4) else 1};")
        for number in range(6)
    ]
    with pytest.raises(InputError, match=r"2\.c:1"):
        built(*files)


@pytest.mark.parametrize(
    ("name", "content", "language"),
    [
        ("RACE.C", b"int main(void) { int *new = 0; return !new; }", Language.C),
        ("old.C", b"#include <vector>\nint f(std::vector<int> all) { return all[0]; }", Language.CXX),
        ("reference.C", b"int f(int &x) { return x; }", Language.CXX),
        ("A.CPP", b"\xef\xbb\xbf\r\n// caf\xe9\r\nint f(int &x) {\r\n return x; }\r\n", Language.CXX),
        ("pasted.txt", b"#include <stdio.h>\nint main(void) {}", Language.C),
        ("no_suffix", b"define void @f() {\n ret void\n}\n", Language.IR),
        ("A.LL", b"\xef\xbb\xbfdefine void @f() {\r\n ret void\r\n}\r\n", Language.IR),
        ("macro.S", b"#define RESULT %eax\n.globl f\nf: movl $1, RESULT\n ret\n", Language.ASSEMBLY),
    ],
)
def test_files_as_people_save_them(tmp_path, name, content, language):
    (tmp_path / name).write_bytes(content)
    (unit,) = with_assembly(built(tmp_path / name)).units
    assert unit.language is language
    assert Elf.open(assemble(unit.assembly, unit.triple)).section(".text").size


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("photo.png", b"\x89PNG\r\n\x1a\n\0\0", "this is not C, C"),
        ("empty.o", b"", "not an ELF file"),
        ("cut.o", b"\x7fELF\x02\x01" + bytes(20), "cut short"),
        ("cut.a", b"!<arch>\nname/  ", "cut short"),
        ("small.o", b"\x7fELF\x01\x01" + bytes(60), "32-bit"),
        ("compile_commands.json", b'{"file": 1}', "not a compilation database"),
        ("wide.c", "int x;".encode("utf-16"), "UTF-16"),
        ("wide.s", "retq".encode("utf-16"), "UTF-16"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        built(tmp_path / name)


def test_requests_that_cannot_be_met_say_what_would_work(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        built(tmp_path / "absent.c")
    with pytest.raises(InputError, match="the compiler absent-cc was not found"):
        built(FRAMES, compiler="absent-cc")
    with pytest.raises(InputError, match="is not Clang, GCC, gfortran or flang"):
        built(FRAMES, compiler="true")
    with pytest.raises(InputError, match="try --cc s390x-linux-gnu-gcc"):
        built(FRAMES, compiler=tool("gcc"), target="s390x")
    with pytest.raises(InputError, match="GCC gives no IR"):
        built(FRAMES, compiler="gcc", counters=True)
    with pytest.raises(InputError, match="this is code for s390x, and the target is aarch64"):
        built(write(tmp_path, "a.s", assembly_of(FRAMES, target="s390x")), target="aarch64")


@pytest.mark.parametrize(
    ("setting", "hook"),
    [("mcount", "mcount"), ("tsan", "__tsan_func_entry"), ("hooks", "__cyg_profile_func_enter")],
)
@pytest.mark.parametrize("compiler", [None, "gcc", "clang-14"])
def test_every_compiler_instruments(compiler, setting, hook):
    compiler = compiler and tool(compiler)
    assert hook in assembly_of(FRAMES, compiler=compiler, **{setting: True})
    assert hook not in assembly_of(FRAMES, compiler=compiler)


def test_an_old_clangs_own_defect_shows():
    def kinds(compiler):
        return [
            each.kind for each in built(FRAMES, compiler=tool(compiler), target="s390x", mcount=True).findings
        ]

    assert set(kinds("clang-19")) == {"mcount-contract"}
    assert kinds("clang-22") == kinds("s390x-linux-gnu-gcc") == []


@pytest.mark.parametrize(
    ("compiler", "triple"), [("gcc", "x86_64-linux-gnu"), ("s390x-linux-gnu-gcc", "s390x-linux-gnu")]
)
def test_gccs_assembly_needs_no_binutils(tmp_path, monkeypatch, compiler, triple):
    text = run_tool(compiler, "-O2", "-g", "-fopenmp", "-S", "-o-", RECURSION).stdout
    expected = {
        symbol.name: symbol.size for symbol in Elf.open(assemble(text, triple)).symbols if symbol.size
    }
    monkeypatch.setenv("PATH", "")
    assert " view " not in without_gnu_extensions(text).partition(".section\t.debug")[0].replace("# view", "")
    assert {
        symbol.name for symbol in Elf.open(assemble(text, triple)).symbols if symbol.size
    } == expected.keys()


def database(folder, *entries):
    return write(
        folder, "build/compile_commands.json", json.dumps([{"directory": ".", **each} for each in entries])
    )


def test_a_compilation_database_gives_each_file_its_flags(tmp_path):
    write(tmp_path, "my include/base.h", "#define BASE 40")
    text = '#include <stdio.h>\n#include "base.h"\nint more(void);\n'
    text += "int main(void) { printf(FORMAT, BASE + more()); }"
    main, other = (
        write(tmp_path, "main.c", text),
        write(tmp_path, "more.c", "int more(void) { return MORE; }"),
    )
    path = database(
        tmp_path,
        {"file": "../main.c", "command": """cc -I '../my include' -DFORMAT='"%d!"' -O1 -c ../main.c"""},
        {"file": str(other), "arguments": ["cc", "-D", "MORE=2", "-o", "-Dignored", "-c", str(other)]},
    )
    assert native_output(path) == native_output(path.parent) == "42!"
    assert native_output(path, defines=("MORE=3",)) == "43!"
    assert [unit.path for unit in built(path, main).units] == [str(main)]
    assert [unit.codegen_flags for unit in built(path).units] == [("-O1",), ("-O0",)]


def test_a_compilation_database_cannot_run_or_write_anything(tmp_path):
    marker = tmp_path / "marker"
    script = write(tmp_path, "bin/as", f"#!/bin/sh\ntouch {marker}\n")
    script.chmod(0o755)
    responses = write(tmp_path, "responses", f"-wrapper {script}")
    words = f"""{script} -wrapper {script} -B{script.parent} -fplugin={script} @{responses} -D @{responses}
        -Xclang -load -Xclang {script} -Wp,-MD,{marker} -MF {marker} -specs={responses}""".split()
    source = write(tmp_path, "a.c", "int x = KEPT;")
    path = database(tmp_path, {"file": str(source), "arguments": [*words, "-DKEPT=1"]})
    for compiler in (None, tool("gcc")):
        with_assembly(built(path, compiler=compiler))
    assert not marker.exists()


def test_a_saved_build_loses_its_compiler_and_flags():
    saved = built(FRAMES, compiler=tool("clang-22"), compiler_flags=("-fno-common",), noinline=("leaf",))
    safe = disarmed(saved)
    assert (safe.options.compiler, safe.units[0].codegen_flags) == (None, ("-O2",))


def test_debug_information_brings_in_source_files_only(tmp_path):
    secret = write(tmp_path, "private.key", "secret")
    (tmp_path / "link.c").symlink_to(secret)
    write(tmp_path, "moved.c", "int moved;")
    text = f'.file 1 "{secret}"\n.file 2 "link.c"\n.file 3 "/another/machine/moved.c"\n.text\nretq\n'
    assert built(write(tmp_path, "a.s", text)).sources == {"/another/machine/moved.c": "int moved;"}


@pytest.mark.parametrize("count", [1, 3])
def test_cancelling_ends_the_compiler(tmp_path, count):
    endless = "constexpr long spin() { long n = 0; while (n >= 0) n |= 1; return n; } static_assert(spin());"
    files = [write(tmp_path, f"{number}.cpp", endless) for number in range(count)]
    calls, threads = iter(range(3)), threading.active_count()

    def cancel_soon(activity, fraction=None):
        if next(calls, None) is None:
            raise Cancelled

    with pytest.raises(Cancelled):
        build(files, BuildOptions(compiler_flags=("-fconstexpr-steps=2000000000",)), cancel_soon)
    assert threading.active_count() == threads


def test_a_crash_of_gcc_is_not_taken_for_the_programs():
    complaint = "t.cpp:41:12: internal compiler error: Segmentation fault\n"
    error = first_error(subprocess.CompletedProcess(["g++"], 1, "", complaint))
    assert error.message == "internal compiler error: Segmentation fault"


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        (Fault.MCOUNT_AFTER_PROLOGUE, "mcount-contract"),
        (Fault.INSTRUMENT_NAKED, "naked-instrumented"),
        (Fault.INLINE_DIAGNOSTICS, "frame-inflation"),
    ],
)
def test_a_fault_needs_no_other_flag(tmp_path, fault, kind):
    text = '__attribute__((naked)) void bare(void) { __asm__(""); } int call(int f(void)) { return f() + 1; }'
    source = write(tmp_path, "a.c", text)

    def kinds(*faults):
        return {finding.kind for finding in stack([source], BuildOptions(faults=faults)).findings}

    assert kinds(fault) - kinds() == {kind}


@pytest.mark.parametrize(
    ("fault", "attribute", "hook"),
    [
        (Fault.MCOUNT_AFTER_PROLOGUE, '"instrument-function-entry-inlined"="mcount"', "call void @mcount"),
        (Fault.INSTRUMENT_NAKED, "sanitize_thread", "call void @__tsan_write1"),
    ],
)
def test_a_fault_marks_all_of_ir_unless_it_has_marks_of_its_own(tmp_path, fault, attribute, hook):
    def hooked(marks):
        text = "".join(
            f"define void @{name}(ptr %p) {mark} {{ store i8 0, ptr %p ret void }}\n"
            for name, mark in zip("fg", marks, strict=True)
        )
        return built(write(tmp_path, "a.ll", text), faults=(fault,)).units[0].stages[-1].ir.count(hook)

    assert (hooked(["", ""]), hooked([attribute, ""])) == (2, 1)


@pytest.mark.parametrize("name", ["a.f77", "a.For", "a.f", "a.F90"])
def test_fortran_with_any_of_its_suffixes(tmp_path, name):
    tool("gfortran")
    statement = "print '(i0)', 42" if "90" in name else "      print '(i0)',\n     &42"
    assert native_output(write(tmp_path, name, f"{statement}\n      end\n")) == "42\n"


def test_preprocessed_assembly_takes_macros_from_flags_and_keeps_its_lines(tmp_path):
    sized = write(tmp_path, "sized.S", "f: sub $(A + B), %rsp\n add $(A + B), %rsp\n ret\n")
    report = stack([sized], BuildOptions(defines=("A=64",), compiler_flags=("-DB=16",)))
    assert report.functions[0].frame_bytes == 80

    opening = "#define HOOK mcount\n/* one\ntwo */\n#if 0\n#endif\nf: lgr %r1, %r2\n"
    (finding,) = built(write(tmp_path, "a.S", f"{opening} brasl %r14, HOOK\n br %r14\n")).findings
    assert str(finding.locations[0]) == "a.S:7"
    with pytest.raises(InputError, match=r"b\.S:4:\d+: invalid instruction"):
        stack([write(tmp_path, "b.S", "#define A 1\n\nf: retq\n frobnicate\n")])


@pytest.mark.parametrize("flag", ["-flto", "-fsanitize=address"])
def test_flags_that_act_after_the_front_end_give_clangs_code(flag):
    theirs = run_tool("clang-22", "-O2", "-g", "-S", "-o-", flag, "-fno-lto", FRAMES).stdout
    frames = re.compile(r"\.cfi_def_cfa_offset \d+|callq\t\S+")
    assert frames.findall(assembly_of(FRAMES, compiler_flags=(flag,))) == frames.findall(theirs)


def test_code_for_windows_is_shown_but_has_no_frames():
    options = BuildOptions(target="x86_64-pc-windows-msvc")
    assert ".seh_proc" in with_assembly(build([FRAMES], options)).units[0].assembly
    with pytest.raises(InputError, match=r"frames\.c: stack analysis reads ELF code"):
        stack([FRAMES], options)
