import sys

import pytest

from inspector.elf.archives import undefined_symbols
from inspector.jobs.run import run
from inspector.model.errors import InputError
from inspector.model.options import BuildOptions, RunOptions
from tests.oracles import run_tool, tool
from tests.support import write
from tests.toolchain.support import PROGRAMS, native_output, s390x_output, shared_object

SHAPES = PROGRAMS / "shapes.cpp"
MAIN = '#include <stdio.h>\nint answer(void);\nint main(void) { printf("%d\\n", answer()); }\n'
CALL_FROM_TWO_THREADS = """
import ctypes, sys, threading
guest, words = ctypes.CDLL(sys.argv[1]), (ctypes.c_char_p * 3)(b"x", b"-a", b"-b")
call = lambda: print(guest.count_options(3, words))
call(), call(), (thread := threading.Thread(target=call)).start(), thread.join()
"""


@pytest.mark.parametrize("compiler", [None, "g++", "clang++-19"])
def test_cxx_with_exceptions_runs_natively(compiler):
    assert native_output(SHAPES, compiler=compiler and tool(compiler)) == "114\n"


@pytest.mark.parametrize("flags", [[], ["-fno-pie"], ["-fPIC"]], ids=str)
def test_ir_from_an_installed_clang_is_made_loadable(tmp_path, flags):
    text = "#include <iostream>\nthread_local int n = 4;\n"
    text += 'int main() { std::cout << n << fileno(stderr) << "\\n"; }'
    run_tool(
        "clang++-22",
        "-O1",
        "-S",
        "-emit-llvm",
        *flags,
        write(tmp_path, "a.cpp", text),
        "-o",
        tmp_path / "a.ll",
    )
    assert native_output(tmp_path / "a.ll") == "42\n"


@pytest.mark.parametrize(("compiler", "form"), [("gcc", "o"), ("gcc", "s"), ("gcc", "a"), ("clang-22", "o")])
def test_code_compiled_for_an_executable_shares_libc_variables_and_has_its_own_tls(tmp_path, compiler, form):
    files = [tmp_path / f"code.{form}"]
    output = tmp_path / "member.o" if form == "a" else files[0]
    run_tool(
        compiler, "-O2", "-g", "-S" if form == "s" else "-c", PROGRAMS / "executable_code.c", "-o", output
    )
    if form == "a":
        run_tool("ar", "rcs", files[0], output)
        files.append(write(tmp_path, "user.c", "int count_options(); void *keep = count_options;"))
    printed = run_tool(sys.executable, "-c", CALL_FROM_TWO_THREADS, shared_object(*files)).stdout
    assert printed.split() == ["3092", "3112", "3092"]


def test_code_for_a_fixed_address_is_refused_with_the_cure(tmp_path):
    run_tool(
        "gcc",
        "-fno-pie",
        "-c",
        write(tmp_path, "a.c", 'char *f(void) { return "x"; }'),
        "-o",
        tmp_path / "a.o",
    )
    with pytest.raises(InputError, match="compile it with -fPIE"):
        shared_object(tmp_path / "a.o")


def test_an_undefined_symbol_is_named_with_its_line(tmp_path):
    source = write(tmp_path, "main.cpp", "int answer(int);\n\nint main() { return answer(1) + 1; }\n")
    with pytest.raises(InputError, match=r"main.cpp:3: nothing defines answer\(int\)"):
        shared_object(source)


def test_a_symbol_defined_twice_names_both_files(tmp_path):
    files = [write(tmp_path, name, "int twice(void) { return 1; }") for name in ("a.c", "b.c")]
    with pytest.raises(InputError, match=r"twice is defined twice: a.c.* and b.c"):
        shared_object(*files)


@pytest.mark.parametrize("kind", ["a", "so"])
def test_a_library_is_found_through_its_folder(tmp_path, kind):
    source = write(tmp_path, "answer.c", "int answer(void) { return 42; }")
    if kind == "so":
        run_tool("gcc", "-shared", "-fPIC", source, "-o", tmp_path / "libanswer.so")
    else:
        run_tool("gcc", "-c", source, "-o", tmp_path / "a_member_with_a_long_name.o")
        run_tool("ar", "rcs", tmp_path / "libanswer.a", tmp_path / "a_member_with_a_long_name.o")
    main = write(tmp_path, "main.c", MAIN)
    assert native_output(main, libraries=("answer", "m", "gomp"), library_folders=(str(tmp_path),)) == "42\n"
    with pytest.raises(InputError, match=r"-lanswer: libanswer\.so or libanswer\.a was not found"):
        shared_object(main, libraries=("answer",))


def test_support_routines_need_no_flag(tmp_path):
    text = """#include <complex.h>\n#include <math.h>\n#include <stdio.h>\n#include <stdlib.h>
    volatile __int128 big = 84; volatile double complex z = 2 * I;
    void last(void) {}
    int main(void) {
      printf("%d %g\\n", (int)(big / (big / 42)), cbrt(2 * creal(z * z)));
      return atexit(last);
    }"""
    assert native_output(write(tmp_path, "a.c", text)) == "42 -2\n"


def test_fortran_modules_are_compiled_before_their_users(tmp_path):
    tool("gfortran")
    main = write(
        tmp_path, "MAIN.F90", "program p\n  use Answers\n  use omp_lib\n  print '(i0)', answer()\nend\n"
    )
    text = (
        "module answers\ncontains\n  integer function answer()\n    answer = 42\n  end function\nend module\n"
    )
    assert native_output(main, write(tmp_path, "answers.f90", text)) == "42\n"


@pytest.mark.parametrize("form", ["f90", "o"])
def test_a_threadprivate_common_block_is_allocated_once(tmp_path, form):
    block = "integer t\ncommon /c/ t\n!$omp threadprivate(/c/)\n"
    main = write(tmp_path, "main.f90", f"{block}call fill\nprint '(i0)', t\nend\n")
    fill = write(tmp_path, "fill.f90", f"subroutine fill\n{block}t = 42\nend\n")
    run_tool("gfortran", "-fopenmp", "-c", fill, "-o", tmp_path / "fill.o")
    assert native_output(main, fill.with_suffix(f".{form}")) == "42\n"


@pytest.mark.parametrize("compiler", [None, "clang-19", "s390x-linux-gnu-gcc"])
def test_s390x_executable_runs_under_qemu(tmp_path, compiler):
    text = """#include <assert.h>\n#include <ctype.h>\n#include <errno.h>
    #include <setjmp.h>\n#include <stdio.h>
    int answer(void) {
      int n = 0; jmp_buf back; volatile char letter = 'q';
      if (!setjmp(back)) longjmp(back, 1);
      sscanf("42", "%d", &n); assert(n && !errno);
      return isalpha(letter) && toupper(letter) == 'Q' ? n * ((char *)&(int){1})[3] : 0;
    }"""
    files = write(tmp_path, "main.c", MAIN), write(tmp_path, "answer.c", text)
    assert s390x_output(*files, target="s390x", compiler=compiler and tool(compiler)) == "42\n"


def test_s390x_object_made_against_fortified_glibc_links_with_musl(tmp_path):
    text = """#include <stdio.h>\n#include <string.h>
    int main(int count, char **words) {
      char text[16], copy[16];
      snprintf(text, sizeof text, "%d", 41 + count); strcpy(copy, text); memcpy(text, "7", count);
      printf("%s %s\\n", copy, text);
    }"""
    flags = ["-O2", "-D_FORTIFY_SOURCE=2", "-fstack-protector-all", "-c"]
    run_tool("s390x-linux-gnu-gcc", *flags, write(tmp_path, "a.c", text), "-o", tmp_path / "a.o")
    assert s390x_output(tmp_path / "a.o") == "42 72\n"


def test_undefined_symbols_leave_out_what_another_input_defines(tmp_path):
    for name, text in (("main", MAIN), ("answer", "int other(void); int answer(void) { return other(); }")):
        run_tool("gcc", "-c", write(tmp_path, f"{name}.c", text), "-o", tmp_path / f"{name}.o")
    run_tool("ar", "rcsT", "thin.a", "answer.o", cwd=tmp_path)
    assert undefined_symbols([tmp_path / "main.o", tmp_path / "thin.a"]) == {"printf", "other"}


def test_s390x_cxx_from_gcc_runs_on_musl(tmp_path):
    text = """#include <iostream>\n#include <sstream>
    extern "C" int total_area(int);
    int shown = [] {
      double read; std::istringstream(" 2.5") >> read;
      std::cout << read << " " << total_area(2) << std::endl;
      return 0;
    }();"""
    compiler = tool("s390x-linux-gnu-g++")
    assert s390x_output(SHAPES, write(tmp_path, "a.cpp", text), compiler=compiler) == "2.5 105\n114\n"


def test_s390x_library_parses_numbers_on_the_emulator(tmp_path):
    text = "#include <stdlib.h>\nint main(int count, char **words) { return strtol(words[1], 0, 10); }"
    trace = run([write(tmp_path, "a.c", text)], BuildOptions(target="s390x"), RunOptions(arguments=("46",)))
    assert trace.outcome.exit_code == 46


def test_another_sanitizer_is_named_as_the_cause(tmp_path):
    source = write(tmp_path, "a.c", "int main(int count, char **words) { return *words[count - 1]; }\n")
    with pytest.raises(InputError, match="a sanitizer other than ThreadSanitizer"):
        run([source], BuildOptions(compiler_flags=("-fsanitize=address",)), RunOptions())
