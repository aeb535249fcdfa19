"""Probes for x86-64 assembly in AT&T syntax."""

import re

from inspector.machine.dialect import INLINE_ASSEMBLY, Dialect, Function, Instruction, out_of_line
from inspector.machine.native.gates import with_gates

TICKS = "__inspector_ticks(%rip)"
_GUEST_SP = "__inspector_guest_sp(%rip)"
_SETS_FLAGS = re.compile(
    r"(cmp|test|add|sub|and|or|xor|neg|call|ret)[bwlq]?|v?u?comis[sd]|v?ptest|inspector_\w+"
)
_KEEPS_CARRY = re.compile(r"(inc|dec)[bwlq]?")
_READS_CARRY = re.compile(r"adc|sbb|ado|rc[lr]")
_READS_FLAGS = re.compile(rf"j|set|f?cmov|loop|pushf|lahf|notrack|{INLINE_ASSEMBLY}|{_READS_CARRY.pattern}")
_CONSTANT_ADJUSTMENT = re.compile(r"\$(-?\d+),\s*%rsp")
_CALLEE = re.compile(r"\*(.+)@GOTPCREL\(%rip\)|([^*].*?)(?:@PLT)?")
_LOOK_AHEAD = 200
# Pops the frames that have ended, pushes a `struct frame`, and compares the frame's reach with the watermark.
_PUSH_FRAME = """\
movq %rax, __inspector_spills(%rip)
movq %rcx, __inspector_spills+8(%rip)
movq __inspector_top_frame(%rip), %rax
addq $64, %rax
{tag}_pop:
subq $32, %rax
cmpq %rsp, -32(%rax)
jbe {tag}_pop
movq %rsp, (%rax)
movq $0, 8(%rax)
leaq {tag}_record(%rip), %rcx
movq %rcx, 16(%rax)
movq (%rsp), %rcx
movq %rcx, 24(%rax)
movq %rax, __inspector_top_frame(%rip)
leaq -{frame_bytes}(%rsp), %rcx
cmpq __inspector_watermark(%rip), %rcx
movq __inspector_spills(%rip), %rax
movq __inspector_spills+8(%rip), %rcx"""


def _on_stub_stack(code: str) -> str:
    """Runs `code` on the stub's stack. No flag changes, and the red zone stays whole."""
    return f"movq %rsp, {_GUEST_SP}\nmovq __inspector_stub_sp(%rip), %rsp\n{code}\nmovq {_GUEST_SP}, %rsp"


def _call(function: str, label: str) -> str:
    return f"pushq %rdi\nleaq {label}(%rip), %rdi\ncall {function}\npopq %rdi"


def _slow_path(tag: str, branch: str, code: str) -> str:
    return f"{branch} {tag}_rare\n" + out_of_line(f"{tag}_rare:\n{code}\njmp {tag}") + f"\n{tag}:"


def preempting_tick(tag: str, cost: int, note: str = "") -> str:
    """It changes the flags. The code in `note` runs first if it fires."""
    return f"subq ${cost}, {TICKS}\n" + _slow_path(
        tag, "js", _on_stub_stack(note + _call("__inspector_preempt", tag))
    )


class X86(Dialect):
    def jump_target(self, instruction: Instruction) -> str | None:
        if instruction.mnemonic == "notrack":
            return "*" if instruction.operands.startswith("j") else None
        if instruction.mnemonic[0] != "j":
            return None
        return "*" if instruction.operands.startswith("*") else instruction.operands

    def callee(self, instruction: Instruction) -> str | None:
        if instruction.mnemonic not in ("call", "callq"):
            return None
        match = _CALLEE.fullmatch(instruction.operands)
        return match[1] or match[2] if match else "*"

    def is_return(self, instruction: Instruction) -> bool:
        return instruction.mnemonic in ("ret", "retq") or instruction[1:] == ("rep", "ret")

    def falls_through(self, instruction: Instruction) -> bool:
        return instruction.mnemonic not in ("jmp", "jmpq", "ud2") and not self.is_return(instruction)

    def with_gates(self, assembly: str) -> str:
        return with_gates(assembly)

    def mark(self, cell: str) -> str:
        return f"movb $1, {cell}(%rip)"

    def fixed_growth(self, instruction: Instruction) -> int:
        if instruction.mnemonic == "pushq":
            return 8
        sign = {"subq": 1, "addq": -1}.get(instruction.mnemonic)
        constant = _CONSTANT_ADJUSTMENT.fullmatch(instruction.operands) if sign else None
        return max(0, sign * int(constant[1])) if sign and constant else 0

    def may_grow(self, instruction: Instruction) -> bool:
        if not instruction.operands.endswith("%rsp") or instruction.mnemonic in ("cmpq", "testq", "pushq"):
            return False
        if _CONSTANT_ADJUSTMENT.fullmatch(instruction.operands) and instruction.mnemonic != "andq":
            return self.fixed_growth(instruction) > 0
        return instruction.mnemonic == "subq" or "%rbp" not in instruction.operands

    def tick(self, tag: str, cost: int, function: Function, before: int) -> str:
        if not flags_matter(function, before):
            return preempting_tick(tag, cost)
        # jrcxz is the one branch that needs no flag; bswap brings the sign into reach.
        count = f"movq {TICKS}, %rcx\nleaq -{cost}(%rcx), %rcx\nmovq %rcx, {TICKS}"
        preempt = _call("__inspector_preempt", tag)
        test = f"bswapq %rcx\nmovzbl %cl, %ecx\njrcxz {tag}"
        return _on_stub_stack(f"pushq %rcx\n{count}\n{test}\nmovq (%rsp), %rcx\n{preempt}\n{tag}:\npopq %rcx")

    def enter(self, tag: str, cost: int, frame_bytes: int) -> str:
        push = _PUSH_FRAME.format(tag=tag, frame_bytes=frame_bytes)
        settle = _slow_path(f"{tag}_low", "jb", _on_stub_stack("call __inspector_enter"))
        return f"{push}\n{settle}\n{preempting_tick(tag, cost)}"

    def grow(self, tag: str, instruction: Instruction) -> str:
        call = _call("__inspector_grow", tag)
        return f"{tag}:\n" + _on_stub_stack(
            call if _SETS_FLAGS.fullmatch(instruction.mnemonic) else f"pushfq\n{call}\npopfq"
        )

    def leave(self, tag: str) -> str:
        return "cmpq $-1, __inspector_watermark(%rip)\n" + _slow_path(
            tag, "je", _on_stub_stack("call __inspector_leave")
        )

    def around_library_call(self, tag: str) -> tuple[str, str]:
        probe = f"{tag}_probe"
        before = _slow_path(f"{tag}_before", "js", _on_stub_stack("call __inspector_before_library"))
        arguments = f"leaq {probe}(%rip), %rdi\nleaq {tag}_return(%rip), %rsi"
        call = f"pushq %rdi\npushq %rsi\n{arguments}\ncall __inspector_after_library\npopq %rsi\npopq %rdi"
        after = _slow_path(f"{tag}_after", "js", _on_stub_stack(call))
        return f"decl {probe}(%rip)\n{before}", f"{tag}_return:\ncmpl $0, {probe}(%rip)\n{after}"


def flags_matter(function: Function, index: int) -> bool:
    """Whether the code from this instruction on may read a flag before it sets them."""
    instructions = function.instructions
    for _ in range(_LOOK_AHEAD):
        if index >= len(instructions):
            break
        _, mnemonic, operands = instructions[index]
        if _SETS_FLAGS.fullmatch(mnemonic):
            return False
        if _KEEPS_CARRY.fullmatch(mnemonic) and _only_zero_or_sign_follows(function, index + 1):
            return False
        if mnemonic == "jmp" and operands in function.labels:
            index = function.labels[operands][1]
        elif _READS_FLAGS.match(mnemonic):
            break
        else:
            index += 1
    return True


def _only_zero_or_sign_follows(function: Function, index: int) -> bool:
    """After inc or dec the carry survives. Only multi-word arithmetic keeps it live around a loop."""
    nearby = function.instructions[max(0, index - _LOOK_AHEAD) : index + _LOOK_AHEAD]
    following = function.instructions[index : index + 1]
    counted = any(instruction.mnemonic in ("jne", "je", "jg", "jns") for instruction in following)
    return counted and not any(_READS_CARRY.match(instruction.mnemonic) for instruction in nearby)
