"""Stops the CPU before marked instructions of the user's code, and after it has changed watched memory."""

import ctypes
from collections.abc import Mapping

import numpy as np
from unicorn import UC_HOOK_CODE
from unicorn.unicorn import Uc
from unicorn.unicorn_py3.unicorn import uclib

from inspector.machine.memory import Memory, libc
from inspector.machine.s390x.hooks import add_hook
from inspector.machine.s390x.stop_checks import Stoppable, make_stoppable

_ANYWHERE, _PASSES, _STOPPED, _COMPARES, _TABLE = range(5)  # its cells
# Unicorn's hook on writes misses those that move blocks. These opcodes do, or execute or call what may.
_MAY_MOVE_BLOCKS = (0x0D, 0x0E, 0x44, 0xA8, 0xB2, 0xC0, 0xC6, *range(0xD0, 0xE0), 0xE8)
_HOOK = """
define void @hook(ptr %cpu, i64 %address, i32 %bytes, ptr %cells) {{
start:
  %offset = sub i64 %address, {first}
  %pass = getelementptr i64, ptr %cells, i64 1
  %compare = getelementptr i64, ptr %cells, i64 3
  %table = getelementptr i64, ptr %cells, i64 4
  %mover = getelementptr i8, ptr inttoptr (i64 {movers} to ptr), i64 %offset
  %has_moved = load i1, ptr %compare
  %moves = load i8, ptr %mover
  store i8 %moves, ptr %compare
  %rows = load ptr, ptr %table
  br i1 %has_moved, label %next, label %decide
next:
  %row = phi ptr [%rows, %start], [%following, %differ]
  %size = load i64, ptr %row
  %is_last = icmp eq i64 %size, 0
  br i1 %is_last, label %decide, label %differ
differ:
  %present_at = getelementptr i64, ptr %row, i64 1
  %earlier_at = getelementptr i64, ptr %row, i64 2
  %following = getelementptr i64, ptr %row, i64 3
  %present = load ptr, ptr %present_at
  %earlier = load ptr, ptr %earlier_at
  %order = call i32 inttoptr (i64 {memcmp} to ptr)(ptr %present, ptr %earlier, i64 %size)
  %is_same = icmp eq i32 %order, 0
  br i1 %is_same, label %next, label %changed
changed:
  store i8 1, ptr %cells
  br label %decide
decide:
  %mark = getelementptr i8, ptr inttoptr (i64 {marks} to ptr), i64 %offset
  %marked = load i8, ptr %mark
  %anywhere = load i8, ptr %cells
  %passes = load i8, ptr %pass
  store i8 0, ptr %pass
  %wanted = or i8 %marked, %anywhere
  %stops = icmp ugt i8 %wanted, %passes
  br i1 %stops, label %stop, label %go
go:
  ret void
stop:
  %stopped = getelementptr i64, ptr %cells, i64 2
  store i8 1, ptr %stopped
  call i32 inttoptr (i64 {emu_stop} to ptr)(ptr %cpu)
  ret void
}}
"""


class Guard:
    """Its hook slows all of the user's code, and so does nothing before `install`."""

    def __init__(self, cpu: Uc, memory: Memory, code: range) -> None:
        self._cpu, self._memory, self._is_installed = cpu, memory, False
        self._cells = np.zeros(_TABLE + 1, np.int64)
        self.marks = np.zeros(len(code), np.uint8)  # by offset
        self._movers = np.isin(memory.array(code.start, "u1", len(code)), _MAY_MOVE_BLOCKS)
        self._range = code
        self.compare_with({})

    def install(self) -> None:
        if not self._is_installed:
            functions = {"emu_stop": uclib.uc_emu_stop, "memcmp": libc.memcmp}
            addresses = {name: ctypes.cast(each, ctypes.c_void_p).value for name, each in functions.items()}
            tables = {"marks": self.marks.ctypes.data, "movers": self._movers.ctypes.data}
            ir, cells = _HOOK.format(first=self._range.start, **addresses, **tables), self._cells.ctypes.data
            self._code = add_hook(self._cpu, UC_HOOK_CODE, ir, ctypes.c_void_p(cells), self._range)
            self._is_installed = True
            make_stoppable(self._cpu, Stoppable.ANYWHERE)

    def compare_with(self, contents: Mapping[range, bytes]) -> None:
        self._copies = [
            (each.start, np.frombuffer(data, np.uint8)) for each, data in contents.items() if data
        ]
        rows = [(len(copy), self._memory.origin + start, copy.ctypes.data) for start, copy in self._copies]
        self._table = np.array([*rows, (0, 0, 0)], np.int64)
        self._cells[_TABLE] = self._table.ctypes.data

    def compare_soon(self) -> None:
        self._cells[_COMPARES] = 1

    @property
    def stops_anywhere(self) -> bool:
        return bool(self._cells[_ANYWHERE])

    @stops_anywhere.setter
    def stops_anywhere(self, value: bool) -> None:
        self._cells[_ANYWHERE] = value

    def has_stopped(self) -> bool:
        """Since it was last asked."""
        stopped, self._cells[_STOPPED] = self._cells[_STOPPED], 0
        return bool(stopped)

    def pass_once(self) -> None:
        self._cells[_PASSES] = 1
