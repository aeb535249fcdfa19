"""Slots: the places in a vector clock. Each fiber has one to itself, and there may be any number.

A slot is used again only when no remembered access bears it. Its epochs go on rising, so what clocks still
say of it is below all that its new fiber does, and orders nothing.
"""

from inspector.compiled.functions import compiled
from inspector.races.arena import EXTENT, AccessRow, SlotRow, Tables
from inspector.races.kernel.growth import make_room


@compiled(inline="always")
def keep_slot(arena: Tables, slot: int) -> None:
    arena.slots[slot].census = arena.state[0].census


@compiled(inline="always")
def is_in_use(arena: Tables, slot: SlotRow) -> bool:
    return bool(slot.census == arena.state[0].census)


@compiled(inline="never")
def begin_census(arena: Tables) -> None:
    """Frees every slot but those of fibers under way, and those that `keep_slot` is given next."""
    state = arena.state[0]
    state.census, state.next_slot = state.census + 1, 0
    for thread in range(state.threads):
        fiber = arena.threads[thread].fiber
        while fiber:
            keep_slot(arena, arena.fibers[fiber].slot)
            fiber = arena.fibers[fiber].below


@compiled(inline="always")
def new_slot(arena: Tables, fiber: int) -> int:
    """The lowest, so that trees stay low."""
    state = arena.state[0]
    index = state.next_slot + 1
    while index <= state.slots and is_in_use(arena, arena.slots[index]):
        index += 1
    make_room(arena, EXTENT.slots, index + 1)
    state.next_slot, state.slots = index, max(state.slots, index)
    state.access_limit -= 1  # only a collection frees it
    slot = arena.slots[index]
    slot.fiber, slot.first_epoch = fiber, slot.epoch
    slot.heir = slot.siblings = 0
    keep_slot(arena, index)
    return int(index)


@compiled(inline="never")
def _inherit(arena: Tables, access: AccessRow) -> None:
    """The find of a union-find forest, with path halving."""
    slot, access.is_inherited = arena.slots[access.slot], 1
    while slot.heir:
        heir = arena.slots[slot.heir]
        if heir.heir:
            slot.heir, slot.heir_epoch = heir.heir, heir.heir_epoch
        access.slot, access.epoch = slot.heir, slot.heir_epoch
        slot = arena.slots[slot.heir]


@compiled(inline="always")
def settle(arena: Tables, access: AccessRow) -> None:
    """Before its epoch is compared with a clock: an ended task's access takes its heir's (see lives.py)."""
    if arena.slots[access.slot].heir:
        _inherit(arena, access)
