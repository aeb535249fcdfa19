"""Lets the iterations of a long loop share an epoch, as long as that can hide no race.

A new epoch ends all that is cached about a fiber's accesses, which costs far more than a short iteration.
Sharing one only orders the iterations that share it. So an iteration may join them if none of its accesses
conflicts with any of theirs, and that is seen by looking ahead in the log. The same holds for simd lanes.
"""

from inspector.compiled.functions import compiled
from inspector.machine.probe_codes import LISTED, RANGE, SIZE_MASK, THREAD_DEPENDENT, WRITES, Probe
from inspector.races.arena import FiberRow, Tables, ThreadRow
from inspector.races.kernel.archives import is_archive
from inspector.races.kernel.cells import mask_of
from inspector.races.kernel.entries import HEADER, access_of, end_of
from inspector.races.kernel.fibers import (
    ANY_DISTANCE,
    ORDERED,
    OTHER_CHUNK,
    OTHER_SIMD_LANE,
    is_own,
    is_private,
)
from inspector.races.kernel.pages import cell_at, place_of
from inspector.races.kernel.reuse import has_cells
from inspector.races.records import ATOMIC

# Only iterations with epochs of their own show whether the thread carries something in its private memory.
_LAPS_APART = 256
_MOST_CELLS = 1024  # an iteration that touches more pays for its epoch


@compiled(inline="always")
def probe_address(head: int) -> int:
    return head >> 16 & (1 << 48) - 1


@compiled(inline="always")
def _meets_history(arena: Tables, fiber: FiberRow, order: int, history: int, mask: int, kind: int) -> bool:
    since = fiber.simd_lane_epoch
    if order == OTHER_CHUNK:
        since = fiber.chunk_epoch if fiber.chunk_role else fiber.iteration_epoch
    for index in range(history + HEADER, end_of(arena, history)):
        entry = arena.histories[index]
        earlier = access_of(arena, entry)
        conflicts = (earlier.kind | kind) & WRITES and not earlier.kind & kind & ATOMIC
        is_exempt = order == OTHER_CHUNK and earlier.place & THREAD_DEPENDENT
        is_present = earlier.epoch >= since and is_own(fiber, earlier) and not is_exempt
        if entry & mask and conflicts and (is_present or is_archive(earlier)):
            return True
    return False


@compiled(inline="always")
def _meets(arena: Tables, fiber: FiberRow, order: int, address: int, size: int, kind: int) -> bool:
    """Whether the access conflicts with one of the fiber's present iteration or lane."""
    end = address + size
    while address < end:
        place, stop = place_of(arena, address), min(end, (address | 7) + 1)
        page = arena.page_index[place]
        if page.is_exact or (kind & WRITES and has_cells(arena, place)):
            history = int(arena.cells[cell_at(page, address)])
            if history and _meets_history(
                arena, fiber, order, history, mask_of(address, stop - address), kind
            ):
                return True
        address = stop
    return False


@compiled(inline="always")
def _order_of_lap(fiber: FiberRow, marker: int) -> int:
    """How the next iteration or lane stands to the present one, or ORDERED if it cannot share its epoch."""
    if marker == Probe.SIMD_LANE:
        return OTHER_SIMD_LANE if fiber.simd_epoch and fiber.safelen >= ANY_DISTANCE else ORDERED
    return OTHER_CHUNK if fiber.loop_epoch or fiber.chunk_role else ORDERED


@compiled(inline="always")
def can_share_epoch(arena: Tables, thread: ThreadRow, fiber: FiberRow, index: int, end: int) -> bool:
    """Of the iteration or lane whose marker is the probe at `index`. It must end before the probe `end`."""
    probes, marker, cells = arena.probes, arena.probes[index].head & 255, 0
    order = _order_of_lap(fiber, marker)
    fiber.laps[marker == Probe.SIMD_LANE] += 1
    if order == ORDERED or fiber.laps[marker == Probe.SIMD_LANE] < _LAPS_APART:
        return False
    if order == OTHER_CHUNK and fiber.knows_thread:
        return True
    while index + 1 < end:
        index += 1
        head, tail, listed = probes[index].head, probes[index].tail, 0
        kind, size, address, count, stride = head & 255, head >> 8 & 255, probe_address(head), 1, 0
        if kind < LISTED:
            pass
        elif kind < RANGE:
            listed, count = 2 * index + 2, address
            index += count + 1 >> 1
        elif kind < Probe.CALL or kind == Probe.FREE:
            index += 1
            count, stride = probes[index].head, probes[index].tail
            if kind == Probe.FREE or 0 <= stride <= size:
                size, count = count if kind == Probe.FREE else (count - 1) * stride + size, 1
        elif Probe.ATOMIC_LOAD <= kind <= Probe.ATOMIC_UPDATE:
            size &= SIZE_MASK
        elif kind == marker or kind == marker + 1:
            return True
        elif kind == Probe.SWITCH:
            return False
        else:
            continue
        if order == OTHER_CHUNK and tail & THREAD_DEPENDENT:
            continue
        cells += count * (1 + (size >> 3))
        if cells > _MOST_CELLS:
            return False
        if kind > Probe.CALL:
            kind = WRITES if kind == Probe.FREE else ATOMIC | (kind != Probe.ATOMIC_LOAD)
        else:
            kind &= WRITES
        for each in range(count):
            first = arena.probe_words[listed + each] if listed else address + each * stride
            if _meets(arena, fiber, order, first, size, kind) and not is_private(thread, fiber, order, first):
                return False
    return False
