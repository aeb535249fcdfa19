"""Over real compilers' code and real libraries: no size is negative, and the parts make up the frame."""

from pathlib import Path

import pytest

from inspector.analysis.frames.frame import read_frame
from inspector.analysis.frames.layout import total_bytes
from inspector.analysis.frames.program import Program
from inspector.analysis.frames.report import PartKind
from inspector.elf.archives import elf_files
from inspector.jobs.prologue import prologues
from inspector.model.options import BuildOptions
from inspector.trace.stack_usage import read_stack_usage
from tests.frames.support import PROGRAMS, functions_of, report_of, source
from tests.oracles import run_tool, tool

S390X_COMPILERS = ["clang-22 --target=s390x-linux-gnu", "s390x-linux-gnu-gcc"]
PACKED = ["-mpacked-stack", "-mpacked-stack -mbackchain -msoft-float"]
AWKWARD = """
long sink(void *, long); _Noreturn void die(long, long, long, long, long, long, long, long);
_Noreturn void only_dies(long a) { die(a, a, a, a, a, a, a, a); }
void overlapping(int n) {
  if (n) { char a[100], b[200]; sink(a, (long)b); } else { char c[160], d[130]; sink(c, (long)d); }
}
#ifdef __x86_64__
__attribute__((naked)) void pushes(void) { __asm__("push %rdi; push $1; call sink; ud2"); }
__attribute__((naked)) void pops(void) { __asm__("pop %rdi; syscall; push %rdi; ret"); }
__attribute__((naked)) void switches(void) { __asm__("pop %rax; pop %rdi; call *%rax; mov %rax, %rsp; ret"); }
#endif
"""
BUFFERS = """long sink(void *, long);
long calls(long a) { char buffer[SIZE]; return sink(buffer, a) + 1; }
long leaf(long a) { volatile char buffer[SIZE]; buffer[a] = 1; return buffer[3]; }"""


def checked_frames(path):
    program = Program(elf_files(path))
    frames = {function.name: read_frame(program, function) for function in program.functions}
    for name, frame in frames.items():
        assert 0 <= frame.reported_size <= frame.size == total_bytes(frame.parts), name
        assert all(part.size > 0 for part in frame.parts), name
        assert all(call.depth >= 0 for call in frame.calls), name
    return frames


@pytest.mark.parametrize("level", ["-O0", "-O2", "-Os -fstack-protector-all"])
@pytest.mark.parametrize(
    "compiler",
    [
        *("clang-22", "gcc", "clang-22 --target=aarch64-linux-gnu", *S390X_COMPILERS),
        *(f"{compiler} {flags}" for compiler in S390X_COMPILERS for flags in PACKED),
    ],
)
def test_compiled_frames_add_up(tmp_path, compiler, level):
    text = (PROGRAMS / "shapes_of_frames.c").read_text() + AWKWARD
    path = source(tmp_path, text.replace("#include <stdlib.h>", "_Noreturn void abort(void), exit(int);"))
    for debug in ("-g", "-g0"):
        flags = [*level.split(), debug, "-fno-ident", "-fstack-usage", "-c"]
        run_tool(*compiler.split(), *flags, path, "-o", tmp_path / "a.o")
        frames = checked_frames(tmp_path / "a.o")
        for usage in read_stack_usage(tmp_path / "a.su"):
            if "s390x" in compiler and not usage.is_dynamic:  # there every byte is counted
                assert total_bytes(frames[usage.function].parts) == usage.size, usage


@pytest.mark.parametrize("compiler", ["gcc", "s390x-linux-gnu-gcc"])
def test_the_frames_of_a_stripped_c_library_add_up(compiler):
    library = run_tool(compiler, "-print-file-name=libc.so.6").stdout.strip()
    assert len(checked_frames(Path(library))) > 1000


@pytest.mark.parametrize("flags", PACKED)
@pytest.mark.parametrize("size", [64, 200])
@pytest.mark.parametrize("compiler", [None, "s390x-linux-gnu-gcc"])
def test_a_packed_stack_shows_its_buffers(tmp_path, compiler, size, flags):
    path = source(tmp_path, BUFFERS)
    settings = {"target": "s390x", "compiler": compiler and tool(compiler), "defines": (f"SIZE={size}",)}
    settings["compiler_flags"] = tuple(flags.split())
    for function in functions_of(report_of(path, **settings)).values():
        assert (PartKind.VARIABLE, size, "buffer") in [(p.kind, p.size, p.name) for p in function.parts]
        assert total_bytes(function.parts) == function.frame_bytes
    for function in prologues([path], BuildOptions(**settings)).functions:
        content = {
            at: slot.content for slot in function.slots for at in range(slot.offset, slot.offset + slot.size)
        }
        start = 160 - function.frame_bytes  # the code has `160(%r15)`
        assert {content[at] for at in range(start, start + size)} == {"locals, spills, arguments"}
        assert {content[at] for at in range(start - 160, start)} <= {"save area for callees", "backchain"}
