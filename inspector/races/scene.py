"""The program's variables and heap as they are when a parallel region has just ended."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from inspector.elf.dwarf.data import Datum, variable_in
from inspector.elf.dwarf.expressions import Context
from inspector.elf.dwarf.scopes import frame_variables
from inspector.elf.dwarf.units import Entry, Tag
from inspector.machine.guest import Host
from inspector.races.arena import Arena, Rows
from inspector.races.records import ANCHOR

_LARGEST_SEARCHED = 16 << 20  # for pointers, in bytes
_MOST_SEARCHED = 256 << 20


class Variable(NamedTuple):
    entry: Entry
    datum: Datum
    span: range


class Block(NamedTuple):
    span: range
    serial: int
    stack: int  # of its allocation
    is_latest: bool  # of the blocks with that stack

    @classmethod
    def of(cls, row: Rows, is_latest: bool = False) -> "Block":
        start, size, serial, stack, _ = row.item()
        return cls(range(start, start + size), serial, stack, is_latest)


def variables_of_frame(host: Host, context: Context, frame: Rows, call: int) -> list[Variable]:
    """Of one of the kernel's frames. `call` is where its function stands, or 0."""
    anchor = host.address_of(ANCHOR) or 0
    inside = anchor + int(frame["function"]) - 1
    function = host.debug_info.function_at(inside - host.bias) if frame["function"] else None
    registers, call_frame = host.frame_registers(inside, int(frame["stack_pointer"]))
    context = replace(context, bias=host.bias, function=function, registers=registers, call_frame=call_frame)
    code = anchor + call - 1 - host.bias if call else None
    if code and host.debug_info.function_at(code) is not function:
        code = None
    # A prologue that probes the stack page by page has more frame than its record says.
    in_frame = frame_variables(replace(context, read=Context().read), None)
    if any(datum.address < frame["stack_pointer"] for _, datum in in_frame):
        return []
    found = [Variable(entry, datum, datum.span()) for entry, datum in frame_variables(context, code)]
    # A dummy argument is only a callee's name for its caller's memory.
    return [each for each in found if not (each.entry.tag == Tag.PARAMETER and each.entry.unit.is_fortran)]


class Scene:
    """It holds only while the program stands still, and the kernel has caught up."""

    def __init__(self, host: Host, arena: Arena, thread: int, call: int) -> None:
        """The thread stands at the call that returns to `call`."""
        self._host, self._arena, self._thread, self._call = host, arena, thread, call
        self.context = Context(host.memory.peek, host.bias)

    def holds(self, block: Block) -> bool:
        return block.serial in self.blocks

    def block_at(self, address: int) -> Block | None:
        return next((each for each in reversed(self.blocks.values()) if address in each.span), None)

    def variable_at(self, address: int) -> Variable | None:
        """The outermost, since a Fortran pointer may be another name for it."""
        return next((each for each in self.variables if address in each.span), None)

    def has_variable_of(self, expression: str) -> bool:
        root = re.split(r"\W", expression)[0]
        return any(each.datum.expression == root for each in self.variables)

    def pointers_to(self, block: Block) -> list[tuple[int, Variable | Block]]:
        """The words that hold its start, each with what it lies in. Variables come first."""
        return self._pointers.get(block.span.start, [])

    @cached_property
    def blocks(self) -> dict[int, Block]:
        rows = self._arena.heap_blocks
        blocks = [*map(Block.of, np.sort(rows[rows["size"] > 0], order="serial"))]
        latest = {block.stack: block for block in blocks}
        return {block.serial: block._replace(is_latest=latest[block.stack] is block) for block in blocks}

    @cached_property
    def variables(self) -> list[Variable]:
        """The static ones, and then those of the thread's frames from the outermost."""
        host, arena = self._host, self._arena
        frames: list[list[Variable]] = []
        index = int(arena.threads[self._thread]["frame"])
        call = self._call - (host.address_of(ANCHOR) or 0)
        while index:
            frame = arena.frames[index]
            frames.append(variables_of_frame(host, self.context, frame, call))
            index, call = int(frame["caller"]), int(frame["call"])
        statics = ((entry, variable_in(self.context, entry)) for entry in host.debug_info.static_variables)
        frames.append([Variable(entry, datum, datum.span()) for entry, datum in statics if datum])
        found = (each for frame in reversed(frames) for each in frame)
        return [each for each in found if not each.datum.expression.startswith(("__", "."))]

    @cached_property
    def _pointers(self) -> dict[int, list[tuple[int, Variable | Block]]]:
        starts = np.sort(np.array([block.span.start for block in self.blocks.values()], np.uint64))
        found: dict[int, list[tuple[int, Variable | Block]]] = defaultdict(list)
        word = np.dtype(f"{self._host.memory.byte_order}u8")
        for span, holder in self._searched():
            data = self._host.memory.peek(span.start, len(span))
            words = np.frombuffer(data, word, len(data) // word.itemsize)
            near = np.flatnonzero((words >= starts[0]) & (words <= starts[-1]))
            for number in near[starts[starts.searchsorted(words[near])] == words[near]].tolist():
                found[int(words[number])].append((span.start + number * word.itemsize, holder))
        return found

    def _searched(self) -> Iterator[tuple[range, Variable | Block]]:
        budget = _MOST_SEARCHED
        holders: list[Variable | Block] = [*self.variables, *self.blocks.values()]
        for holder in holders:
            if 0 < len(holder.span) <= min(_LARGEST_SEARCHED, budget):
                budget -= len(holder.span)
                yield holder.span, holder
