"""Finds the epochs of one slot that nothing can tell apart, so that the collector may merge their accesses.

An access is only ever compared with an epoch that a clock or a fiber holds. Those are copies of the ones
that are held now, or later than all of them. So two epochs with none of those between them stay alike for
good. A thread that works under a lock of its own, or a long loop, makes millions of such epochs.
"""

from inspector.compiled.functions import compiled
from inspector.races.arena import CAPACITY, AccessRow, FiberRow, SlotRow, Tables
from inspector.races.kernel.clocks import epoch_of
from inspector.races.kernel.fibers import ANY_DISTANCE

_BUCKETS = 1 << 10  # for each slot
_LEAST_SPAN = 1 << 7  # of epochs: fewer leave little to merge
_HELD = -1


@compiled(inline="always")
def _bucket(slot: SlotRow, epoch: int) -> int:
    """A slot's epochs past the horizon fall into buckets of equal width."""
    low, high = slot.horizon, slot.epoch
    return int(slot.buckets + (min(max(epoch, low), high) - low) * _BUCKETS // (high - low + 1))


@compiled(inline="always")
def _hold(arena: Tables, slot: SlotRow, epoch: int) -> None:
    arena.epoch_classes[_bucket(slot, epoch)] = _HELD


@compiled(inline="never")
def _hold_own(arena: Tables, slot: SlotRow, fiber: FiberRow) -> None:
    """Those that `order_of` compares the fiber's own accesses with."""
    _hold(arena, slot, fiber.released_epoch)
    _hold(arena, slot, fiber.chunk_epoch)
    _hold(arena, slot, fiber.loop_epoch)
    _hold(arena, slot, fiber.iteration_epoch)
    _hold(arena, slot, fiber.simd_epoch)
    _hold(arena, slot, fiber.simd_lane_epoch)
    _hold(arena, slot, fiber.epoch)
    if fiber.simd_epoch and fiber.safelen < ANY_DISTANCE:  # this bound moves on with the lanes
        for bucket in range(
            _bucket(slot, fiber.simd_lane_epoch - 2 * fiber.safelen), slot.buckets + _BUCKETS
        ):
            arena.epoch_classes[bucket] = _HELD


@compiled(inline="never")
def _classify(arena: Tables, index: int) -> None:
    """Numbers each run of buckets in which no epoch is held."""
    slot, classes = arena.slots[index], arena.epoch_classes
    for bucket in range(slot.buckets, slot.buckets + _BUCKETS):
        classes[bucket] = 0
    for clock in range(arena.state[0].highest_clock + 1):
        _hold(arena, slot, epoch_of(arena, clock, index))
    if slot.fiber:
        _hold_own(arena, slot, arena.fibers[slot.fiber])
    number = slot.buckets
    for bucket in range(slot.buckets, slot.buckets + _BUCKETS):
        number += classes[bucket] == _HELD
        classes[bucket] = 0 if classes[bucket] == _HELD else number


@compiled(inline="never")
def classify_epochs(arena: Tables, budget: int) -> bool:
    """Of the slots that have many, if that takes fewer steps than `budget`. Says whether it did any."""
    state, count = arena.state[0], 0
    for index in range(1, state.slots + 1):
        slot = arena.slots[index]
        is_long = not slot.heir and slot.epoch - slot.horizon >= _LEAST_SPAN
        count += is_long
        slot.buckets = count * _BUCKETS if is_long and count < CAPACITY.epoch_classes // _BUCKETS else 0
    is_affordable = count * (state.highest_clock + _BUCKETS) < budget
    for index in range(1, state.slots + 1 if count else 0):
        if not is_affordable:
            arena.slots[index].buckets = 0
        elif arena.slots[index].buckets:
            _classify(arena, index)
    return bool(count and is_affordable)


@compiled(inline="always")
def epoch_class(arena: Tables, access: AccessRow) -> int:
    """0 if its epoch is like no other."""
    slot = arena.slots[access.slot]
    return int(arena.epoch_classes[_bucket(slot, access.epoch)]) if slot.buckets else 0
