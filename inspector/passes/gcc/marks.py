"""Gives GCC's x86-64 assembly the probes that Clang's code has: gates, iterations, and thread dependence."""

import re
from collections.abc import Iterator

from inspector.ir.syntax import split_operands
from inspector.library_calls.table import library_call
from inspector.machine.probe_codes import GATE, READS, THREAD_DEPENDENT, WRITES
from inspector.model.marks import ASSEMBLY_HEADER, Mark, MarkKind, read_file_name
from inspector.passes.gcc.dependence import Dependence
from inspector.passes.gcc.gimple import Place
from inspector.passes.race_probes.iterations import LATER_ITERATIONS
from inspector.passes.race_probes.simd import LATER_LANES
from inspector.passes.race_probes.thread_dependence import FOLLOWED
from inspector.passes.race_probes.versions import EXIT
from inspector.toolchain.sources import unescaped

MARK_PREFIX = "__inspector_mark_"
_LINES = re.compile(
    r'^\t\.file (?P<number>\d+) (?:"[^"]*" )?"(?P<file>.*)"$|^\t\.loc (?P<place>\d+ \d+ \d+).*'
    r"|^\tcall\t(?P<callee>.*)|^\t\.type\t(?P<function>\S+), @function"
    r"|^\tlock cmpxchg(?P<width>[bwlq])\t%\w+, (?P<exchanged>.*)"
    r"|^\t(?P<move>v?mov(?:[bwlq]|z[bw]l|[au]p[sd]|dq[au]))\t(?P<operands>.*\(.*)",
    re.MULTILINE,
)
_ACCESS = re.compile(r"__tsan_(?:volatile_)?(read|write)(\d+|_range)")
_MOVED_BYTES = {"b": 1, "zbl": 1, "w": 2, "zwl": 2, "l": 4, "q": 8}
_NOT_SHARED = re.compile(r"%r[sb]p|%fs|@|\.LC")
# As macros, the stack probes do not take them for a frame that grows.
_MACROS = """.macro inspector_save_flags\npushfq\npushfq\n.endm
.macro inspector_restore_flags\npopfq\npopfq\n.endm
.macro inspector_read_unset name\nleaq -128(%rsp), %rsp\npushfq\npushq %rdi\nleaq \\name(%rip), %rdi
call __inspector_read_unset\npopq %rdi\npopfq\nleaq 128(%rsp), %rsp\n.endm
.macro inspector_exchanged address, size\njne .Lfailed\\@\nleaq \\address, %r11\nleaq -128(%rsp), %rsp
pushfq\npushq %rdi\npushq %rsi\nmovq %r11, %rdi\nmovl $\\size, %esi\ncall __inspector_exchanged
popq %rsi\npopq %rdi\npopfq\nleaq 128(%rsp), %rsp\n.Lfailed\\@:\n.endm
"""
_CLONE = re.compile(r"\.(?:part|isra|constprop|cold)\b.*")
_NAME = ".Linspector_name"  # empty. The low bits of its address are flags


def add_probes(assembly: str, dependence: Dependence, has_device: bool = False) -> str:
    prober = _Prober(dependence, has_device)
    code = _LINES.sub(prober.edit, assembly)
    return "\n".join([ASSEMBLY_HEADER + _MACROS + code, *prober.definitions(), ""])


class _Prober:
    def __init__(self, dependence: Dependence, has_device: bool) -> None:
        self._dependence, self._has_device = dependence, has_device
        self._files: dict[str, tuple[str, Mark | None]] = {}
        self._place, self._function = Place("", 0, 0), ""
        self._unset = sorted({*dependence.unset.values()})
        self._mark: Mark | None = None
        self._loops: dict[tuple[str, int], Mark] = {}  # by the directive's line

    def edit(self, found: re.Match[str]) -> str:
        if found["callee"]:
            return "\n".join(f"\t{line}" if line[0] != "#" else line for line in self._call(found["callee"]))
        if found["exchanged"]:  # GCC gives no probe to the atomics and reductions that it makes loops of
            probe = f'\n\tinspector_exchanged "{found["exchanged"]}", {_MOVED_BYTES[found["width"]]}'
            return found[0] + probe * ("%fs" not in probe)
        if found["move"]:
            is_copy = self._place in self._dependence.copying and not self._mark
            return "\n".join(
                [*(self._of_move(found["move"], found["operands"]) if is_copy else ()), found[0]]
            )
        if found["place"]:
            number, line, column = found["place"].split()
            file, self._mark = self._files[number]
            self._place = Place(file, int(line), int(column))
            if not self._mark and (name := self._dependence.unset.get((self._function, self._place))):
                return f"{found[0]}\n\tinspector_read_unset .Linspector_unset{self._unset.index(name)}"
        elif found["function"]:
            self._function = _CLONE.sub("", found["function"])
        else:
            file, mark = read_file_name(found["file"])
            self._files[found["number"]] = unescaped(file), mark
            return found[0].replace(found["file"], file)
        return found[0]

    def definitions(self) -> Iterator[str]:
        yield f"\t.section .rodata\n\t.balign 4\n{_NAME}:\n\t.zero 4"
        yield from (
            f'.Linspector_unset{number}:\n\t.asciz "{name}"' for number, name in enumerate(self._unset)
        )
        yield '\t.section inspector_races,"aw",@progbits'
        for number, mark in enumerate(self._loops.values()):
            later = LATER_LANES if mark.kind is MarkKind.SIMD_LANE else LATER_ITERATIONS
            yield f"\t.balign 8\n.Linspector_loop{number}:\n\t.quad {later}, 0, 0"
            yield from (f'\t.asciz "{name}"' for name in (*(f"s{name}" for name in mark.names), ""))

    def _call(self, target: str) -> Iterator[str]:
        callee, dependence = target.strip("*").partition("@")[0], self._dependence
        access = _ACCESS.fullmatch(callee)
        is_dependent = dependence.holds_for(self._place, not access or access[1] == "write")
        if self._has_device and not self._mark:
            yield from _device_probes(callee)
        if access and self._mark:
            yield from self._of_mark(self._mark, access[1] == "write")
        elif access:
            yield from _access(WRITES if access[1] == "write" else READS, access[2], is_dependent)
        elif callee in FOLLOWED:
            yield f"call\t{FOLLOWED[callee]}@PLT"
        elif callee == "__tls_get_addr":  # part of a fixed sequence
            yield f"call\t{target}"
        else:
            is_return = callee == "__tsan_func_exit"
            if self._function in dependence.leaking if is_return else self._place[:2] in dependence.exits:
                yield f"call\t{EXIT}"
            if (known := library_call(callee)) and known.effects:
                yield f"call\t__inspector_{'own' if is_dependent else 'shared'}_arguments"
            yield f"call\t{target}"

    def _of_move(self, move: str, operands: str) -> Iterator[str]:
        """ThreadSanitizer leaves `memcpy` to the library, but GCC writes a short one as moves."""
        source, target = split_operands(operands)
        address, is_write = (target, True) if "(" in target else (source, False)
        if not _NOT_SHARED.search(address):
            size = _MOVED_BYTES.get(move.removeprefix("v")[3:], 32 if "%ymm" in operands else 16)
            name = _name(self._dependence.holds_for(self._place, is_write))
            gate = f"# {GATE} {size << 8 | is_write};0;{address};{name}"
            yield from ("\tinspector_save_flags", "#APP", gate, "#NO_APP", "\tinspector_restore_flags")

    def _of_mark(self, mark: Mark, is_write: bool) -> Iterator[str]:
        if mark.kind is MarkKind.VALUE or not is_write:
            return
        line = self._place[:2]
        if mark.kind in (MarkKind.ITERATION, MarkKind.SIMD_LANE) or line not in self._loops:
            self._loops[line] = mark
        yield f"leaq\t.Linspector_loop{[*self._loops].index(line)}(%rip), %rsi"
        if mark.kind is MarkKind.SIMD_LANE:
            yield "movq\t%rbp, %rdx"
        yield f"call\t{MARK_PREFIX}{mark.kind}@PLT"


def _device_probes(callee: str) -> Iterator[str]:
    """Before a call of ThreadSanitizer's. See resources/guest/device.c."""
    if access := _ACCESS.fullmatch(callee):
        verb, size = access.groups()
        if size in ("1", "2", "4", "8"):
            yield from (f"call\t__inspector_device_{verb}{size}", "movq\t%rax, %rdi")
            return
        yield from [f"movl\t${size}, %esi"] * size.isdecimal()
        yield from (f"call\t__inspector_device_{verb}", "movq\t%rax, %rdi", "movq\t%rdx, %rsi")
    elif callee == "__tsan_func_exit":
        yield from (
            "movq\t%rsp, %rdi",
            "movq\t%rbp, %rsi",
            "subq\t%rsp, %rsi",
            "call\t__inspector_device_forget",
        )


def _name(is_dependent: bool) -> str:
    return f"{_NAME}+{THREAD_DEPENDENT * is_dependent}"


def _access(kind: int, size: str, is_dependent: bool) -> Iterator[str]:
    """In place of a call, so its address is in %rdi, and the other scratch registers are free."""
    name = _name(is_dependent)
    if not size.isdecimal():
        yield from (f"movl\t${kind}, %edx", f"leaq\t{name}(%rip), %rcx", "call\t__inspector_bytes")
        return
    statement = f"{int(size) << 8 | kind};{int(size) - 1 if int(size) > 8 else 0};(%rdi);{name}"
    if kind == READS:
        yield "leaq\t__inspector_gates(%rip), %rax"
    yield from ("#APP", f"# {GATE} {statement}{';%rax' * (kind == READS)}", "#NO_APP")
