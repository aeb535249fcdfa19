"""A profile's tick probes for x86-64: each basic block pays for its own instructions and library calls.

A probe stands before a write if its block has one. When it is sampled, it leaves the address of that write.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from inspector.library_calls.costs import Held, cost_of
from inspector.machine.dialect import Function, Instruction, Placed, out_of_line
from inspector.machine.native.dialect import TICKS, X86, flags_matter, preempting_tick
from inspector.machine.probe_codes import (
    IS_ATOMIC,
    IS_LIBRARY,
    MOST_TRAFFIC,
    SPREAD,
    TRAFFIC_SHIFT,
    TRAFFIC_UNITS,
    WRITE_SIZE_SHIFT,
)

# A tick is one plain instruction. These take a core as long as that many.
_WEIGHTS = {
    r"lock|xchg": 50,
    r"v?cvtt\w+": 20,
    r"i?div[bwlq]?": 25,
    r"v?sqrt..|fsqrt": 16,
    r"v?div..|fdiv\w*": 12,
    r"rep\S*": 40,
}
_TICKS_BETWEEN_WRITES = 12  # that get probes of their own
_LEAST_FOR_SLOW_PROBE = 6
_MEMORY = re.compile(r"(?:^|[\s,*])([^\s,(*]*\(([^)]*)\))(\{[^}]*\})?(,|$)?")
_CODE_LABEL = re.compile(r"\.L(BB\d+_)?\d+")  # the others are for debug information
_NO_ACCESS = re.compile(r"lea|nop|prefetch|j|call")
_WRITES = re.compile(r"v?mov|v?p?extr|add|sub|inc|dec|and|x?or|neg|not|xadd|xchg|cmpxchg|fst")
_SIZES = {r"s[sd]2s|sd$|[hl]p[sd]$": 8, r"ss$|movd$|movslq": 4, r"movq$": 8, r"mov[sz]b": 1, r"mov[sz]w": 2}
_VECTOR_SIZES = {"%zmm": 64, "%ymm": 32, "%xmm": 16}
_SUFFIX_SIZES = {"b": 1, "w": 2, "l": 4}
_ARGUMENTS = ("rdi", "rsi", "rdx", "rcx", "r8", "r9")
_LOW_HALVES = ("edi", "esi", "edx", "ecx", "r8d", "r9d")


class _Access(NamedTuple):
    operand: str
    registers: tuple[str, ...]
    size: int
    writes: bool
    is_atomic: bool


class WeighingX86(X86):
    def block_ticks(
        self, function: Function, tags: Iterator[str], is_library: Callable[[str], bool]
    ) -> list[Placed]:
        instructions = function.instructions
        targets = {*function.jumps.values()}
        has_tables = "*" in targets
        starts = {
            index
            for name, (_, index) in function.labels.items()
            if name in targets or (has_tables and _CODE_LABEL.fullmatch(name))
        }
        has_frame_pointer = any(each[1:] == ("movq", "%rsp, %rbp") for each in instructions)
        stack = {"sp", "bp"} if has_frame_pointer else {"sp"}
        edges = sorted({0, len(instructions), *starts, *(index + 1 for index in function.jumps)})
        placed = [
            probe
            for first, end in pairwise(edges)
            for probe in self._block(function, range(first, end), first in starts, stack, tags)
        ]
        leaving = {index: to.removesuffix("@PLT") for index, to in function.jumps.items() if "@PLT" in to}
        for index, callee in (function.calls | leaving).items():
            is_certain = index in function.calls or instructions[index].mnemonic.startswith("jmp")
            if callee != "*" and is_certain and is_library(callee):
                placed.append(_library_tick(next(tags), instructions[index], callee.strip('"')))
        return placed

    def _block(
        self, function: Function, block: range, is_target: bool, stack: set[str], tags: Iterator[str]
    ) -> Iterator[Placed]:
        instructions = function.instructions
        accesses = {
            index: access
            for index in block
            if (access := _access(*instructions[index][1:])) and stack.isdisjoint(access.registers)
        }
        costs: dict[int, int] = {}
        unpaid = 0
        for index in block:
            unpaid += _weight(instructions[index].mnemonic)
            is_due = not costs or unpaid >= _TICKS_BETWEEN_WRITES
            follows_prefix = index and instructions[index - 1][1:] == ("lock", "")
            writes = index in accesses and accesses[index].writes and not follows_prefix
            if is_due and writes and not flags_matter(function, index):
                costs[index], unpaid = unpaid, 0
        if not costs and flags_matter(function, block.start):
            if is_target or unpaid >= _LEAST_FOR_SLOW_PROBE:  # any loop must be able to end its turn
                yield Placed(
                    instructions[block.start].line, self.tick(next(tags), unpaid, function, block.start)
                )
            return
        last = max(costs, default=block.start)
        costs[last] = costs.get(last, 0) + unpaid
        # An address that stays the same in a loop is served by the cache.
        changed = {_family(instructions[index].operands.rpartition(",")[2].strip()) for index in block}
        moved = sum(each.size for each in accesses.values() if changed.intersection(each.registers))
        traffic = min(TRAFFIC_UNITS * moved // sum(costs.values()), MOST_TRAFFIC)
        first = block.start
        for index, cost in costs.items():
            span = range(first, block.stop if index == last else index + 1)
            tag, counted, first = next(tags), instructions[span.start : span.stop], index + 1
            facts, address = traffic << TRAFFIC_SHIFT, ""
            if (access := accesses.get(index)) and access.writes:
                repeats = sum(accesses.get(each) == access for each in span)  # in an unrolled loop
                facts |= min(round(cost / repeats), (1 << TRAFFIC_SHIFT) - 1)
                facts |= access.size << WRITE_SIZE_SHIFT | IS_ATOMIC * access.is_atomic
                address = access.operand
            if len(counted) < SPREAD:
                yield Placed(instructions[index].line, _tick(tag, cost, facts, address))
                continue
            # A label follows its instruction, so that the byte before it lies in no probe.
            sums = [*accumulate(_weight(each.mnemonic) for each in counted)]
            chosen = [bisect_right(sums, cost * (2 * part + 1) // (2 * SPREAD)) for part in range(SPREAD)]
            yield from (Placed(counted[each].line, f"{tag}_{each}:", True) for each in sorted({*chosen}))
            distances = ", ".join(f"{tag}_{each} - 1 - {tag}_spread" for each in chosen)
            table = out_of_line(f"{tag}_spread: .long {distances}")
            # Data that came first would take the line that `.loc` has just set.
            probe = _tick(tag, cost, facts, address, f"{tag}_spread")
            yield Placed(instructions[index].line, f"{probe}\n{table}")


def _tick(tag: str, cost: int, facts: int, address: str, spread: str = "") -> str:
    note = f"movq ${facts}, __inspector_sampled(%rip)\n"
    for offset, operand in ((8, address), (24, spread and f"{spread}(%rip)")):
        if operand:
            note += f"pushq %rdi\nleaq {operand}, %rdi\n"
            note += f"movq %rdi, __inspector_sampled+{offset}(%rip)\npopq %rdi\n"
    return preempting_tick(tag, cost, note)


def _library_tick(tag: str, call: Instruction, name: str) -> Placed:
    """%r11 and the flags are free on both sides of a call."""
    cost, lines = cost_of(name), list[str]()
    is_after = cost.held is Held.AS_RESULT and call.mnemonic.startswith("call")
    for position in cost.positions:
        register = _ARGUMENTS[position]
        if cost.held is Held.AS_SIZE:
            lines.append(f"{'imulq' if lines else 'movq'} %{register}, %r11")
            continue
        count = f"%{_LOW_HALVES[position]}" if cost.held is Held.AS_INT else f"(%{register})"
        further = f"movq %r11, __inspector_sampled+16(%rip)\nmovslq {count}, %r11\n"
        lines.append(
            further + "imulq __inspector_sampled+16(%rip), %r11" if lines else f"movslq {count}, %r11"
        )
    if is_after:
        lines.append("movq %rax, %r11")
    if lines:
        shift = f"shlq ${cost.scale}" if cost.scale > 0 else f"shrq ${-cost.scale}"
        lines.append(f"testq %r11, %r11\njs {tag}_free\n{shift}, %r11\nsubq %r11, {TICKS}\n{tag}_free:")
    # Threads take turns at such a call, as they do at an atomic write.
    facts = IS_ATOMIC | 1 << WRITE_SIZE_SHIFT | cost.fixed if cost.takes_lock else 0
    lines.append(_tick(tag, cost.fixed, IS_LIBRARY | facts, f"{tag}_name(%rip)"))
    lines.append(f'.pushsection .rodata\n{tag}_name: .asciz "{name}"\n.popsection')
    return Placed(call.line, "\n".join(lines), is_after)


@cache
def _weight(mnemonic: str) -> int:
    return next((weight for pattern, weight in _WEIGHTS.items() if re.fullmatch(pattern, mnemonic)), 1)


@cache
def _family(register: str) -> str:
    """The same for %rax and %eax, or for %r8 and %r8d."""
    found = re.fullmatch(r"%(?:(r\d+)[dwb]?|[re](\w\w))", register)
    return found[1] or found[2] if found else ""


@cache
def _access(mnemonic: str, operands: str) -> _Access | None:
    """None also for thread-local data, the GOT, gathers and scatters."""
    is_locked = mnemonic == "lock"
    if is_locked:
        mnemonic = operands.split()[0] if operands else ""
    found = _MEMORY.search(operands)
    if not found or _NO_ACCESS.match(mnemonic) or re.search(r'[@:"]|%[xyz]mm|%st', found[1]):
        return None
    sizes = (
        *(size for pattern, size in _SIZES.items() if re.search(pattern, mnemonic)),
        *(size for kind, size in _VECTOR_SIZES.items() if kind in operands),
        _SUFFIX_SIZES.get(mnemonic[-1:], 8),
    )
    writes = found[4] != "," and bool(_WRITES.match(mnemonic)) and not mnemonic.startswith("rep")
    registers = tuple(filter(None, (_family(each.strip()) for each in found[2].split(","))))
    return _Access(found[1], registers, sizes[0], writes, is_locked or mnemonic.startswith("xchg"))
