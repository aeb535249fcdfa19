"""Finds the epochs of one slot that nothing can tell apart, so that the collector may merge their accesses.

An access is only ever compared with an epoch that a clock or a fiber holds. Those are copies of the ones
that are held now, or later than all of them. So two epochs with none of those between them stay alike for
good. A thread that works under a lock of its own, or a long loop, makes millions of such epochs.
"""

from inspector.compiled.functions import compiled
from inspector.races.arena import EPOCH_BUCKETS, AccessRow, FiberRow, Tables
from inspector.races.kernel.fibers import ANY_DISTANCE

_HELD = -1


@compiled(inline="always")
def _bucket(arena: Tables, slot: int, epoch: int) -> int:
    """A slot's epochs past the horizon fall into buckets of equal width."""
    low, high = arena.horizon[slot], arena.slots[slot].epoch
    return int(slot * EPOCH_BUCKETS + (min(max(epoch, low), high) - low) * EPOCH_BUCKETS // (high - low + 1))


@compiled(inline="always")
def _hold(arena: Tables, slot: int, epoch: int) -> None:
    arena.epoch_classes[_bucket(arena, slot, epoch)] = _HELD


@compiled(inline="never")
def _hold_own(arena: Tables, fiber: FiberRow) -> None:
    """Those that `order_of` compares the fiber's own accesses with."""
    slot = fiber.slot
    _hold(arena, slot, fiber.first_epoch)
    _hold(arena, slot, fiber.released_epoch)
    _hold(arena, slot, fiber.chunk_epoch)
    _hold(arena, slot, fiber.loop_epoch)
    _hold(arena, slot, fiber.iteration_epoch)
    _hold(arena, slot, fiber.simd_epoch)
    _hold(arena, slot, fiber.simd_lane_epoch)
    _hold(arena, slot, fiber.epoch)
    if fiber.simd_epoch and fiber.safelen < ANY_DISTANCE:  # this bound moves on with the lanes
        nearest = _bucket(arena, slot, fiber.simd_lane_epoch - 2 * fiber.safelen)
        for bucket in range(nearest, (slot + 1) * EPOCH_BUCKETS):
            arena.epoch_classes[bucket] = _HELD


@compiled(inline="never")
def classify_epochs(arena: Tables) -> None:
    """Numbers each run of buckets in which no epoch is held."""
    state, classes = arena.state[0], arena.epoch_classes
    for bucket in range(state.width * EPOCH_BUCKETS):
        classes[bucket] = 0
    for clock in range(state.highest_clock + 1):
        row = arena.clocks[clock]
        for slot in range(row.length):
            _hold(arena, slot, arena.ticks[row.start + slot])
    for thread in range(state.threads):
        fiber = arena.threads[thread].fiber
        while fiber:
            _hold_own(arena, arena.fibers[fiber])
            fiber = arena.fibers[fiber].below
    number = 1
    for bucket in range(state.width * EPOCH_BUCKETS):
        number += classes[bucket] == _HELD
        classes[bucket] = 0 if classes[bucket] == _HELD else number


@compiled(inline="always")
def epoch_class(arena: Tables, access: AccessRow) -> int:
    """0 if its epoch is like no other."""
    return int(arena.epoch_classes[_bucket(arena, access.slot, access.epoch)])
