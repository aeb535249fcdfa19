"""What the user asks of a build is done, refused or reported."""

import pytest

import inspector
from inspector.building.program import with_assembly
from inspector.jobs.build import build
from inspector.model.errors import InputError
from inspector.model.options import BuildOptions
from tests.oracles import run_tool, tool
from tests.support import write
from tests.toolchain.support import native_output

IR = "define i32 @twice(i32 %x) {\n  %y = add i32 %x, %x\n  ret i32 %y\n}\n"


def built(paths, flags="", **settings):
    return with_assembly(build(paths, BuildOptions(compiler_flags=tuple(flags.split()), **settings)))


@pytest.mark.parametrize(
    "flag",
    [
        *(
            "--coverage",
            "-fprofile-arcs",
            "-ftest-coverage",
            "-fprofile-instr-generate",
            "-fprofile-generate=x",
        ),
        *("-fcoverage-mapping", "-Wl,--wrap=malloc", "-Wa,--defsym,A=1", "-E", "--target=s390x", "-xcuda"),
        "--sysroot=/x",
    ],
)
def test_a_flag_that_cannot_work_is_refused(tmp_path, flag):
    source = write(tmp_path, "a.c", "int x;")
    for flags in (flag, f"@{write(tmp_path, 'flags', flag)}"):
        with pytest.raises(InputError, match=f"^{flag} cannot be used: "):
            built([source], flags)


@pytest.mark.parametrize(
    ("name", "flag"),
    [
        *(("a.c", flag) for flag in ("-flto", "-fstack-usage", "-static", "-ffloat-store", "--param a=1")),
        *(("a.cpp", "-stdlib=libc++"), ("a.ll", "-fsanitize=address"), ("a.ll", "-DA"), ("a.s", "-O3")),
    ],
)
def test_a_flag_with_no_effect_is_reported(tmp_path, name, flag):
    source = write(tmp_path, name, {"a.ll": IR, "a.s": ".text\n"}.get(name, "int x;"))
    (finding,) = built([source], flag).findings
    assert finding.message.startswith(f"{flag} has no effect: ")


def test_a_flag_for_another_files_language_is_not_reported(tmp_path):
    tool("gfortran")
    files = [write(tmp_path, "a.c", "int x;"), write(tmp_path, "b.f90", "end\n")]
    assert built(files, "-ffloat-store -fwrapv -Wall -g -pthread").findings == []


def test_libraries_and_the_language_may_be_given_as_flags(tmp_path):
    library = write(tmp_path, "answer.c", "int answer = 42;")
    run_tool("gcc", "-shared", "-fPIC", library, "-o", tmp_path / "libanswer.so")
    text = '#include <cstdio>\nextern "C" int answer;\nint main() { std::printf("%d", answer); }'
    options = built([write(tmp_path, "a.c", text)], f"-x c++ -L {tmp_path} -lanswer").options
    assert (options.libraries, options.library_folders) == (("answer",), (str(tmp_path),))


def test_a_changed_response_file_is_noticed(tmp_path):
    source = write(tmp_path, "a.c", '#include <stdio.h>\nint main(void) { printf("%d", A); }')
    for value in "12":
        assert (
            native_output(source, compiler_flags=(f"@{write(tmp_path, 'flags', f'-DA={value}')}",)) == value
        )


@pytest.mark.parametrize("compiler", [None, "gcc"])
def test_the_users_relocation_model_wins(tmp_path, compiler):
    source = write(tmp_path, "a.c", "int shared;\nint get(void) { return shared; }")
    for flags, is_indirect in [("", False), ("-fPIC", True)]:
        (unit,) = built([source], flags, compiler=compiler and tool(compiler)).units
        assert ("shared@GOTPCREL" in unit.assembly) is is_indirect


def test_instrumenting_flags_act_on_ir(tmp_path):
    (unit,) = built([write(tmp_path, "a.ll", IR)], "-pg -finstrument-functions").units
    assert "mcount" in unit.assembly
    assert "__cyg_profile_func_enter" in unit.assembly


def test_a_noinline_name_must_be_defined_in_some_unit(tmp_path):
    tool("gfortran")
    files = [
        write(
            tmp_path,
            "a.cpp",
            "namespace n { int helper(int x) { return x; } }\nint f() { return n::helper(1); }",
        ),
        write(tmp_path, "b.ll", IR),
        write(tmp_path, "c.f90", "end\n"),
    ]
    kept_out = built(files, noinline=("n::helper", "twice"))
    assert [remark.function for remark in kept_out.remarks] == ["_ZN1n6helperEi", "twice"]
    for race_probes in (False, True):
        with pytest.raises(InputError, match=r"--noinline twise: .*did you mean twice\?"):
            built(files, noinline=("n::helper", "twise"), race_probes=race_probes)


def test_a_large_frame_runs_with_stack_clash_protection(tmp_path):
    source = write(
        tmp_path, "large.c", "int main(int n) { volatile char b[1 << 20]; b[n] = 7; return b[n]; }"
    )
    assert inspector.run(source, compiler_flags=["-fstack-clash-protection"]).outcome.exit_code == 7
