"""Code for another system or ABI is never passed off as Linux's."""

import pytest
from msgspec.structs import replace

from inspector.building.lab import Lab
from inspector.building.program import with_assembly
from inspector.jobs.build import build
from inspector.jobs.prologue import compare_function, prologues
from inspector.jobs.stack import stack
from inspector.machine.choice import machine_for
from inspector.model.errors import InputError
from inspector.model.options import BuildOptions
from tests.oracles import run_tool, tool
from tests.support import write

ZOS = "s390x-ibm-zos"
BODY = """declare i64 @other(i64)
define i64 @wrap(i64 %x) {
  %r = call i64 @other(i64 %x)
  %s = add i64 %r, 1
  ret i64 %s
}
"""


def ir_for(folder, triple):
    return write(folder, "a.ll", f'target triple = "{triple}"\n{BODY}')


@pytest.mark.parametrize("kind", ["z/OS IR", "Linux IR", "source", "assembly"])
def test_every_view_of_frames_refuses_z_os(tmp_path, kind):
    path = {
        "z/OS IR": lambda: ir_for(tmp_path, ZOS),
        "Linux IR": lambda: ir_for(tmp_path, "s390x-unknown-linux-gnu"),
        "source": lambda: write(tmp_path, "a.c", "long wrap(long x) { return x; }"),
        "assembly": lambda: write(tmp_path, "a.s", "wrap: br %r14\n"),
    }[kind]()
    options = BuildOptions(target=None if kind == "z/OS IR" else ZOS)
    built = build([path], options)
    for view in (
        lambda: prologues([path], options),
        lambda: stack([path], options),
        lambda: compare_function(Lab(built), None),
        lambda: compare_function(Lab(replace(built, paths=())), "wrap"),
    ):
        with pytest.raises(InputError, match=f"{ZOS} has another ABI"):
            view()
    with pytest.raises(InputError, match=f"code for {ZOS} cannot run here"):
        machine_for(built)


def test_z_os_assembly_is_llvms_own(tmp_path):
    path = ir_for(tmp_path, ZOS)
    ours = with_assembly(build([path])).units[0].assembly
    for line in run_tool("llc-22", path, "-o", "-").stdout.splitlines():
        assert "stmg" not in line or line in ours
    assert "(4)" in ours


def test_z_os_source_has_assembly_despite_its_debug_information(tmp_path):
    path = write(tmp_path, "a.c", "long other(long); long wrap(long x) { return other(x) + 1; }")
    ours = with_assembly(build([path], BuildOptions(target=ZOS))).units[0].assembly
    theirs = run_tool("clang-22", f"--target={ZOS}", "-O2", "-S", path, "-o", "-").stdout
    (save,) = (line for line in theirs.splitlines() if "stmg" in line)
    assert save in ours


@pytest.mark.parametrize("triple", ["powerpc64-ibm-aix", "x86_64-apple-darwin", "x86_64-pc-windows-msvc"])
def test_frames_of_another_object_format_are_refused(tmp_path, triple):
    with pytest.raises(InputError, match=f"{triple} has another format"):
        stack([ir_for(tmp_path, triple)])


def test_z_os_ir_is_retargeted_when_asked_and_labelled(tmp_path):
    (function,) = prologues([ir_for(tmp_path, ZOS)], BuildOptions(target="s390x")).functions
    assert (function.retargeted_from, function.frame_bytes) == (ZOS, 160)


@pytest.mark.parametrize(
    "triple", ["x86_64-unknown-linux-gnux32", "x86_64-linux-android", "x86_64-unknown-freebsd"]
)
def test_another_abi_is_neither_run_nor_compiled_as_this_one(tmp_path, triple):
    with pytest.raises(InputError, match="cannot run here"):
        machine_for(build([ir_for(tmp_path, triple)]))
    path = write(tmp_path, "a.c", "#include <stdio.h>\nint x;")
    with pytest.raises(InputError, match="compiles only for"):
        build([path], BuildOptions(target=triple, compiler=tool("gcc")))
    with pytest.raises(InputError, match="Linux on s390x only"):
        prologues([path], BuildOptions(target=triple))
    (finding,) = build([path], BuildOptions(target=triple)).findings
    assert "with Linux's system headers" in finding.message
