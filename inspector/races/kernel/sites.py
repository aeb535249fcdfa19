"""A site is one probe, as run by one fiber between two changes of its state, under one call stack."""

from inspector.compiled.functions import compiled
from inspector.races.arena import CAPACITY, FiberRow, SiteRow, Tables, ThreadRow
from inspector.races.kernel.calls import stack_of
from inspector.races.kernel.collector import collect, is_collection_due
from inspector.races.kernel.fibers import MUTEX_KIND_BITS, role_of
from inspector.races.kernel.growth import new_access
from inspector.races.kernel.hashing import mix
from inspector.races.kernel.sheets import SERIALS_IN_A_KEY

_KIND_BITS = 2  # a site's context is its call stack above its kind


@compiled(inline="never")
def _renew(arena: Tables, thread: ThreadRow, fiber: FiberRow, row: int, place: int, context: int) -> None:
    if is_collection_due(arena):
        collect(arena)
    state, site = arena.state[0], arena.sites[row]
    state.sites += 1
    if not state.sites & SERIALS_IN_A_KEY - 1:
        for index in range(CAPACITY.known_sheets):
            arena.known_sheets[index].key = 0
    site.place, site.segment, site.context, site.kind = (
        place,
        fiber.segment,
        context,
        context & (1 << _KIND_BITS) - 1,
    )
    site.access, site.serial, site.row = new_access(arena), state.sites, row
    access = arena.accesses[site.access]
    access.slot, access.epoch, access.kind, access.role = (
        fiber.slot,
        fiber.epoch,
        site.kind,
        role_of(fiber),
    )
    access.place, access.stack, access.moved = place, context >> _KIND_BITS, 0
    access.host, access.is_inherited = fiber.host, 0
    access.thread, access.time, access.task = state.running, thread.time, fiber.task
    access.reducing_team = fiber.reducing_team if fiber.combining else 0
    innermost = fiber.mutexes[fiber.held - 1] if fiber.held else 0
    access.mutex, access.mutex_kind = innermost >> MUTEX_KIND_BITS, innermost & (1 << MUTEX_KIND_BITS) - 1


@compiled(inline="always")
def site_of(arena: Tables, thread: ThreadRow, fiber: FiberRow, place: int, kind: int) -> SiteRow:
    """Valid until the next call, which may collect."""
    context = stack_of(arena, thread) << _KIND_BITS | kind
    row = mix(place + context + (arena.state[0].running << 24)) & CAPACITY.sites - 1
    site = arena.sites[row]
    if (site.place ^ place | site.segment ^ fiber.segment | site.context ^ context) or is_collection_due(
        arena
    ):
        _renew(arena, thread, fiber, row, place, context)
    return site
