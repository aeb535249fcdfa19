"""A compilation database gives the program that its own commands give."""

import json
import shlex

import pytest

from inspector.building.program import with_assembly
from inspector.jobs.build import build
from inspector.model.errors import InputError
from inspector.model.options import BuildOptions
from tests.oracles import run_tool, tool
from tests.support import write
from tests.toolchain.support import native_output

PROBE = r"""
#include <stdio.h>
#define TEXT_OF(...) #__VA_ARGS__
#define SHOW(name) printf("%s\n", TEXT_OF(name))
#if __has_include("found.h")
#include "found.h"
#endif
int main(void) {
  SHOW(A); SHOW(B); SHOW(FORCED); SHOW(FOUND);
  SHOW(__STRICT_ANSI__); SHOW(__OPTIMIZE__); SHOW(__OPTIMIZE_SIZE__); SHOW(__FAST_MATH__);
#ifdef __STRICT_ANSI__
  SHOW(__STDC_VERSION__);
#endif
  printf("%d %d %d\n", (int)sizeof 'c', (char)200, (int)sizeof(struct packed *) + (int)sizeof L'c');
}
"""
COMMANDS = [
    "gcc @flags.rsp",
    "clang-22 @flags.rsp -UB",
    "gcc -Wp,-DA=1,-DB=2 -UA -Wp,-MMD,out.d -Wp,-U,B",
    "clang-22 -Wp,-DA=1 -DA=2 -Wp,-I../inc,-include,forced.h",
    "clang-22 -Xclang -include -Xclang ../inc/forced.h -Xclang -DA=3 -DA=4",
    "gcc -Xpreprocessor -D -Xpreprocessor A=5 -Xpreprocessor -I../inc",
    "gcc -x c++",
    "clang-22 --language=c++ -Os",
    "g++ -Ofast",
    "gcc --std=c99 --define-macro A=6 --define-macro=B --undefine-macro B --optimize=2",
    "clang-22 --std iso9899:2011 --include-directory ../inc --include=forced.h",
    "gcc -I../inc -include forced.h -funsigned-char -fshort-wchar",
    "gcc --unsigned-char",
    "gcc -iquote ../inc -imacros forced.h",
    "gcc -I../inc -include local.h",
    "gcc -iprefix ../ -iwithprefixbefore inc",
    "gcc -Ilink/../inc",
]


def database(folder, *commands):
    """Each command ends with its file."""
    entries = [{"directory": str(folder), "command": each, "file": each.split()[-1]} for each in commands]
    return write(folder, "compile_commands.json", json.dumps(entries))


def messages(*paths, **settings):
    return [finding.message for finding in build(paths, BuildOptions(**settings)).findings]


@pytest.mark.parametrize("command", COMMANDS)
def test_the_program_is_the_one_that_the_real_compiler_makes(tmp_path, monkeypatch, command):
    folder = write(tmp_path, "build/flags.rsp", r"""'-DA="it\'s so"' @more.rsp -I "../inc" """).parent
    write(folder, "more.rsp", "-D\nB=a\\ b")
    write(folder, "local.h", "#define FORCED local")
    for name in ("inc", "deep/inc"):
        write(tmp_path, f"{name}/found.h", f"#define FOUND {name}")
    write(tmp_path, "inc/forced.h", "#define FORCED along the path")
    write(tmp_path, "inc/local.h", "#define FORCED hidden")
    (folder / "link").symlink_to(tmp_path / "deep" / "inc")
    monkeypatch.chdir(write(tmp_path, "elsewhere/forced.h", "#error not this one").parent)
    write(tmp_path, "a.c", PROBE)
    run_tool(*shlex.split(command), "../a.c", "-w", "-o", "real", cwd=folder)
    path = database(folder, f"{command} -c ../a.c")
    assert native_output(path) == run_tool(folder / "real").stdout
    assert messages(path) == []


@pytest.mark.parametrize("compiler", ["g++", "clang++-22"])
def test_cmake_with_precompiled_headers_and_response_files(tmp_path, compiler):
    project = """cmake_minimum_required(VERSION 3.16)
        project(example CXX)
        add_executable(real main.cpp kernel.c)
        set_source_files_properties(kernel.c PROPERTIES LANGUAGE CXX)
        target_precompile_headers(real PRIVATE common.h)
        target_include_directories(real PRIVATE "my include")
        target_compile_definitions(real PRIVATE "PRICE=\\"$5 $$ `x` it's\\"")
    """
    write(tmp_path, "CMakeLists.txt", project)
    write(tmp_path, "common.h", "#include <stdio.h>\n#define BASE 40\nint more();")
    write(tmp_path, "my include/more.h", "namespace sizes { const int more = 2; }")
    write(tmp_path, "kernel.c", '#include "more.h"\nint more() { return sizes::more; }')
    write(tmp_path, "main.cpp", 'int main() { printf("%d " PRICE, BASE + more()); }')
    settings = ["EXPORT_COMPILE_COMMANDS=1", "CXX_USE_RESPONSE_FILE_FOR_INCLUDES=1", "CXX_COMPILER_WORKS=1"]
    folder = tmp_path / "build"
    settings.append(f"CXX_COMPILER={tool(compiler)}")
    run_tool("cmake", "-S", tmp_path, "-B", folder, *(f"-DCMAKE_{each}" for each in settings))
    run_tool("cmake", "--build", folder)
    assert native_output(folder) == run_tool(folder / "real").stdout == "42 $5 $$ `x` it's"
    built = build([folder])
    assert [unit.path for unit in built.units] == [str(tmp_path / "main.cpp"), str(tmp_path / "kernel.c")]
    assert built.findings == []


def test_a_file_named_through_a_link_gets_its_flags(tmp_path):
    real = write(tmp_path, "real/a.c", '#include <stdio.h>\nint main(void) { printf("%d", A); }').parent
    write(real, "other.c", "#error not asked for")
    (tmp_path / "link").symlink_to(real)
    for listed, named in [("real", "link"), ("link", "real")]:
        path = database(tmp_path, f"cc -DA=7 {listed}/a.c", f"cc {listed}/other.c")
        assert native_output(path, tmp_path / named / "a.c") == "7"


def test_variants_that_define_different_symbols_are_all_built(tmp_path):
    write(tmp_path, "kernel.c", "int NAME(void) { return VALUE; }")
    text = '#include <stdio.h>\nint one(void), two(void);\nint main(void) { printf("%d%d", one(), two()); }'
    write(tmp_path, "main.c", text)
    variants = [
        f"cc -DNAME={each} kernel.c" for each in ("one -DVALUE=1", "two -DVALUE=2", "one -DVALUE=1 -DX")
    ]
    path = database(tmp_path, "cc main.c", *variants)
    assert native_output(path) == native_output(path, compiler=tool("gcc")) == "12"
    assert messages(path) == []


def test_a_rival_variant_is_reported_and_can_be_chosen(tmp_path):
    write(tmp_path, "a.c", '#include <stdio.h>\nint main(void) { printf("%d", A); }')
    path = database(tmp_path, "cc -DA=1 a.c", "cc -DA=2 a.c")
    (message,) = messages(path)
    assert "entry with -DA=1 was built, and not the one with -DA=2" in message
    assert (native_output(path), native_output(path, defines=("A=2",))) == ("1", "2")
    assert messages(path, defines=("A=2",)) == []


def test_fortran_uses_the_module_of_the_variant_that_is_built(tmp_path):
    tool("gfortran")
    write(tmp_path, "m.f90", "module m\ninteger, parameter :: n = A\ninteger :: v\nend module\n")
    write(tmp_path, "user.f90", "module user\nuse m\ninteger :: w = n\nend module\n")
    variants = (f"gfortran -x f95-cpp-input -DA={value} m.f90" for value in (111, 222))
    user, _ = build([database(tmp_path, "gfortran user.f90", *variants)]).units
    assert ".long\t111" in user.assembly


def test_fortran_finds_the_modules_that_the_real_build_made(tmp_path):
    (tmp_path / "mod").mkdir()
    write(tmp_path, "m.f90", "module m\ninteger, parameter :: n = 111\nend module\n")
    user = write(tmp_path, "user.f90", "module user\nuse m\ninteger :: w = n\nend module\n")
    run_tool("gfortran", "-Jmod", "-c", "m.f90", cwd=tmp_path)
    path = database(tmp_path, "gfortran -Jmod m.f90", "gfortran -Jmod user.f90")
    assert ".long\t111" in build([path, user]).units[0].assembly
    assert [file.name for file in (tmp_path / "mod").iterdir()] == ["m.mod"]


@pytest.mark.parametrize(
    "flag",
    ["-m32", "-fsanitize=address", "--sysroot /x", "-fplugin=x.so", "-include-pch x.pch", "-I-", "$CFLAGS"],
)
def test_a_flag_that_is_not_taken_is_reported(tmp_path, flag):
    write(tmp_path, "a.c", "int x;")
    (message,) = messages(database(tmp_path, f"cc -Wall -g -fPIC -MD -MF a.d {flag} -o a.o -c a.c"))
    assert f"builds a.c with {flag}, which was not taken" in message


def test_a_cross_compiler_gives_its_target_and_its_flags(tmp_path):
    write(tmp_path, "a.c", "int x;")
    path = database(tmp_path, "ccache s390x-linux-gnu-gcc-12 -mbackchain -c a.c")
    for target in (None, "s390x"):
        (unit,) = build([path], BuildOptions(target=target)).units
        assert unit.triple.startswith("s390x")
        assert "-mbackchain" in unit.codegen_flags
    assert "-mbackchain, which was not taken" in messages(path, target="host")[0]


@pytest.mark.parametrize(
    ("name", "cause"), [("absent", "cannot read"), ("loop", "without end"), (".", "cannot read")]
)
def test_a_bad_response_file_is_an_error(tmp_path, name, cause):
    write(tmp_path, "a.c", "int x;")
    write(tmp_path, "loop", "@loop")
    with pytest.raises(InputError, match=cause):
        build([database(tmp_path, f"cc @{name} a.c")])


@pytest.mark.parametrize("compiler", [None, "gcc", "clang-22"])
def test_no_spelling_gets_a_plugin_or_an_output_file_through(tmp_path, compiler):
    marker = tmp_path / "marker"
    on_load = f'__attribute__((constructor)) void f(void) {{ fopen("{marker}", "w"); }}'
    plugin = write(tmp_path, "plugin.c", f"#include <stdio.h>\n{on_load}")
    run_tool("gcc", "-shared", "-fPIC", plugin, "-o", tmp_path / "p.so")
    load = f"-fplugin={tmp_path}/p.so"
    write(tmp_path, "load.rsp", load)
    write(tmp_path, "a.c", "int x;")
    spellings = f"""-Wp,{load} -Wp,@load.rsp -Xpreprocessor {load} -Xclang {load} --plugin={tmp_path}/p.so
        @load.rsp -Xclang=-load -Xclang={tmp_path}/p.so -Wp,-D,@load.rsp --define-macro=@load.rsp
        -x @load.rsp -x none
        --machine=llvm --std=@load.rsp -Xclang -dependency-file -Xclang {marker} --output={marker}"""
    with_assembly(
        build([database(tmp_path, f"cc {spellings} a.c")], BuildOptions(compiler=compiler and tool(compiler)))
    )
    assert not marker.exists()
