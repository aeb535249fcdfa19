"""All of the detector's state, as tables at fixed distances from one address.

The large tables are mapped only as far as they are used, so that a Check works under `ulimit -v`. Row 0 of
most tables stands for "none".
"""

import ctypes
import mmap
import weakref
from collections import namedtuple
from typing import TYPE_CHECKING, Annotated, Any, cast

import numpy as np
from numpy.typing import NDArray

from inspector.algorithms.integers import round_up
from inspector.compiled.structs import Struct, Table
from inspector.machine.memory import libc
from inspector.machine.probe_codes import MOST_FAULTS, PROBE_CAPACITY, SIMD_VARIABLES
from inspector.model.errors import InputError
from inspector.races.records import PROBE, STEP, STEP_CAPACITY

PAGE_BITS = 16
PAGE_SIZE = 1 << PAGE_BITS
CELLS_PER_PAGE = PAGE_SIZE >> 3  # one for each aligned 8 bytes
PAGES = 1 << 20
THREAD_LOCAL_BLOCKS = 4
HELD_MUTEXES = 8
BATCHES = 4
LOOKAHEAD = 16  # how many records ahead the kernel fetches what they will need
_CACHE_SIZE = 1 << 12
_SHEETS = 1 << 21
LEAST_EXTENT = 1 << 21  # bytes
_MAP_NORESERVE, _MAP_FIXED_NOREPLACE = 0x4000, 0x100000
MAP_FLAGS = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_NORESERVE | _MAP_FIXED_NOREPLACE
_PLACES = range(0x3400 << 32, 0x5400 << 32, 1 << 39)  # Linux puts nothing here by itself

Rows = NDArray[Any]


def _row(integers: str, *others: tuple[Any, ...]) -> np.dtype[Any]:
    return np.dtype([*((name, "i8") for name in integers.split()), *others], align=True)


# What a site (see kernel/sites.py) leaves behind. Histories refer to these. Its `host` is its thread, or the
# one that it ran as if on. It `is_inherited` if its slot and epoch are an heir's (see kernel/lives.py).
ACCESS = _row(
    "epoch time place",
    *(
        (name, "i4")
        for name in ("slot", "stack", "thread", "host", "task", "mutex", "reducing_team", "moved")
    ),
    *((name, "u1") for name in ("kind", "role", "mutex_kind", "is_inherited")),
)
# Its `ties` count all that keeps it from being strict: its releases, acquires and children not yet inherited.
FIBER = _row(
    "clock slot epoch first_epoch released_epoch segment flags role task below ties host segment_in_past"
    " stack_pointer knows_thread is_followed other_past heap_low heap_high"
    " has_locked without_locks"
    " held combining reducing_team fence_released fence_acquirable fenced"
    " chunk_role chunk_epoch loop_epoch iteration_epoch"
    " simd_epoch simd_lane_epoch safelen simd_floor simd_variables",
    ("simd_low", "i8", (SIMD_VARIABLES,)),
    ("simd_high", "i8", (SIMD_VARIABLES,)),
    ("laps", "i8", (2,)),  # the iterations and the lanes of its present loops so far
    ("mutexes", "i8", (HELD_MUTEXES,)),  # each id << 8 | its kind, for messages; the innermost is last
)
THREAD = _row(
    "fiber time step_time frame ignoring past host stack_low stack_high stack_touched blocks",
    ("block_low", "i8", (THREAD_LOCAL_BLOCKS,)),
    ("block_high", "i8", (THREAD_LOCAL_BLOCKS,)),
)
PAGE = _row("number is_exact cells", ("sheet", "i4"), ("stack_of", "i4"))
# `low` and `high` are the first and the last word in use of the latest bitmap.
SHEET = _row("latest low high place stack role thread slot span following piece earlier page grain shortcut")
STATE = _row(
    "running threads segments generation clocks fibers free_fiber frames free_frame"
    " lock_requests handovers skips"
    " calls space words accesses word_limit access_limit races atomic_clocks sites concurrency unbegun"
    " known_pages cell_pages sheet_pages sheets bitmap_words passed_limits allocations joins highest_clock"
    " faults benign slots next_slot census hosts nodes node_space node_limit"
)
SITE = _row("place segment context kind access serial row padding")  # a cache line
CHANGE = _row("", *((name, "u4") for name in ("history", "access", "mask", "result")))
# A clock is its `tree`, and `epoch` in `slot`. Its fibers were spawned by the fiber `spawner`, from the stack
# `origin`. `last_read` and a bag's `opened` are counts of segments.
CLOCK = _row("tree epoch last_read", *((name, "i4") for name in ("slot", "origin", "spawner", "bag")))
# `epoch` is its latest, and those up to `first_epoch` were of earlier fibers. A bag names three clocks.
SLOT = _row(
    "epoch first_epoch horizon heir_epoch opened census",
    *((name, "i4") for name in ("heir", "fiber", "buckets", "siblings", "barrier", "group")),
)
ATOMIC_VARIABLE = _row("address", ("clock", "i4"), ("following", "i4"))
HEAP_BLOCK = _row("start size serial", ("stack", "i4"), ("freed_by", "i4"))  # both are stacks
FAULT = _row("kind address place stack thread time joins")
FRAME = _row("stack_pointer caller stack", ("function", "i4"), ("call", "i4"))
RACE = _row("address thread_of_stack joins later_blocks")
CALL = _row("", ("caller", "i4"), ("code", "i4"), ("stack", "i4"))
CELL_PAGE = _row("place low high")

# A reference to one row, as the kernel's functions take and give it.
AccessRow = Annotated[Any, ACCESS]
AtomicRow = Annotated[Any, ATOMIC_VARIABLE]
CallRow = Annotated[Any, CALL]
CellPageRow = Annotated[Any, CELL_PAGE]
ChangeRow = Annotated[Any, CHANGE]
ClockRow = Annotated[Any, CLOCK]
PageRow = Annotated[Any, PAGE]
RaceRow = Annotated[Any, RACE]
ProbeRow = Annotated[Any, PROBE]
SheetRow = Annotated[Any, SHEET]
SiteRow = Annotated[Any, SITE]
SlotRow = Annotated[Any, SLOT]
StepRow = Annotated[Any, STEP]
FiberRow = Annotated[Any, FIBER]
ThreadRow = Annotated[Any, THREAD]

_TABLES: dict[str, tuple[Any, int]] = {
    "state": (STATE, 1),
    "extents": (_row("end first bytes most_bytes row_bytes address"), 32),  # see `EXTENT`
    "observers": ("i4", 1 << 13),
    "epoch_classes": ("i4", 1 << 23),
    "known_joins": (_row("one other joined"), _CACHE_SIZE // 2),
    "known_entries": ("i4", _CACHE_SIZE),
    "known_accesses": ("u4", _CACHE_SIZE),
    "message": ("u1", 1),
    "batches": (_row("probes steps"), BATCHES),
    "sites": (SITE, _CACHE_SIZE),
    "known_sheets": (_row("key", ("sheet", "i4"), ("bitmap", "i4")), _CACHE_SIZE * 8),
    "known_ranges": (_row("use generation address count stride"), _CACHE_SIZE),
    "known_changes": (CHANGE, _CACHE_SIZE * 2),
    "known_histories": (_row("", ("history", "u4"), ("tag", "i4")), _CACHE_SIZE * 2),
    "lock_requests": (_row("thread before granted"), 1 << 10),
    "handovers": (_row("earlier later thread since until repeats generation last_time"), 1 << 10),
    "benign": (_row("start stop"), 1 << 16),  # memory whose races the program accepts
    "identifying": ("u1", _CACHE_SIZE),  # by construct: whether its accesses showed that it knows its thread
    "known_races": ("i8", 1 << 17),
    "races": (RACE, 1 << 16),
    "race_blocks": (HEAP_BLOCK, 1 << 16),
    "race_frames": (FRAME, 2 << 16),
    "faults": (FAULT, MOST_FAULTS),
    "fault_blocks": (HEAP_BLOCK, MOST_FAULTS),
    "heap_blocks": (HEAP_BLOCK, 1 << 17),
    "race_accesses": (ACCESS, 2 << 16),
    "probes": (PROBE, BATCHES * PROBE_CAPACITY + LOOKAHEAD),
    "steps": (STEP, BATCHES * STEP_CAPACITY + LOOKAHEAD),
    "first_atomics": ("i4", 1 << 20),
    "calls": (CALL, 1 << 19),
    "stacks": (_row("", ("code", "i4"), ("caller", "i4"), ("is_fork", "i4")), 1 << 19),
    "page_index": (PAGE, 2 * PAGES),
    "cell_pages": (CELL_PAGE, PAGES + 1),  # cells outside these bounds are empty
}
_GROWING_TABLES: dict[str, tuple[Any, int]] = {
    "threads": (THREAD, 1 << 24),
    "fibers": (FIBER, 1 << 26),
    "clocks": (CLOCK, 1 << 30),
    "slots": (SLOT, 1 << 29),
    "atomics": (ATOMIC_VARIABLE, 1 << 29),
    "scratch": ("i8", 1 << 30),
    "frames": (FRAME, 1 << 29),
    "sheets": (SHEET, _SHEETS),
    "sheet_accesses": (ACCESS, 2 * _SHEETS),  # of the earlier bitmap, and of the latest
    "bitmaps": ("i8", _SHEETS << 8),
    "cells": ("u4", (PAGES + 1) * CELLS_PER_PAGE),
}
# The collector copies what is alive from one half of these to the other. Each half grows by itself.
_HALVED_TABLES: dict[str, tuple[Any, int]] = {
    "histories": ("i8", 1 << 32),
    "accesses": (ACCESS, 1 << 31),
    "nodes": ("i8", 1 << 33),
}
_TABLES |= _GROWING_TABLES | _HALVED_TABLES
_EXTENTS = [(name, 0) for name in _GROWING_TABLES] + [
    (name, half) for name in _HALVED_TABLES for half in (0, 1)
]


def _lay_out() -> tuple[dict[str, tuple[np.dtype[Any], int, int]], int]:
    layout, offset = {}, mmap.PAGESIZE  # `Tables` itself comes first
    for name, (row, count) in _TABLES.items():
        layout[name] = (np.dtype(row), count, offset)
        offset += round_up(np.dtype(row).itemsize * count, mmap.PAGESIZE)
    layout["probe_words"] = (np.dtype("i8"), 2 * layout["probes"][1], layout["probes"][2])
    layout["whole_nodes"] = (_row("", ("words", "i8", (8,))), layout["nodes"][1] // 8, layout["nodes"][2])
    return layout, offset


LAYOUT, _SIZE = _lay_out()  # a table's row type, capacity and offset
# By attribute, which is a constant in compiled code.
CAPACITY: Any = cast(Any, namedtuple)("Capacity", _TABLES)(*(count for _, count in _TABLES.values()))
# By attribute too, the row of `extents` that says how much of a table is mapped. A second half has the next.
EXTENT: Any = cast(Any, namedtuple)("Extent", [*_GROWING_TABLES, *_HALVED_TABLES])(
    *(index for index, (_, half) in enumerate(_EXTENTS) if not half)
)


class Tables(Struct):
    """The arena as the kernel sees it. Each table is an attribute."""

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


for _name, (_dtype, _, _offset) in LAYOUT.items():
    setattr(Tables, _name, Table(_dtype, _offset))


_NO_ROOM = "the system refused the address space that checking for races needs; raise `ulimit -v`"


def _map(address: int, size: int) -> bool:
    call = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * 6)(("mmap", libc))
    return bool(call(address, size, mmap.PROT_READ | mmap.PROT_WRITE, MAP_FLAGS, -1, 0) == address)


class Arena:
    """Each table is an attribute, as a NumPy array."""

    def __init__(self) -> None:
        fixed_bytes = LAYOUT[_EXTENTS[0][0]][2]
        start = next((place for place in _PLACES if _map(place, fixed_bytes)), 0)
        if not start:
            raise InputError(_NO_ROOM)
        self._memory: Any = (ctypes.c_char * _SIZE).from_address(start)
        weakref.finalize(
            self._memory, libc.munmap, ctypes.c_void_p(start), ctypes.c_size_t(_SIZE)
        ).atexit = False
        self.tables = Tables.inside(self._memory)
        for index, (name, half) in enumerate(_EXTENTS):
            row, count, offset = LAYOUT[name]
            count //= 1 + (name in _HALVED_TABLES)
            first, size = half * count, row.itemsize
            address = start + offset + first * size
            if not _map(address, LEAST_EXTENT):
                raise InputError(_NO_ROOM)
            self.extents[index] = (
                first + LEAST_EXTENT // size,
                first,
                LEAST_EXTENT,
                count * size,
                size,
                address,
            )

    def __getattr__(self, name: str) -> Rows:
        row, count, offset = LAYOUT[name]
        return np.frombuffer(self._memory, row, count, offset)
