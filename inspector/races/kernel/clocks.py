"""Vector clocks: for each slot, the last epoch that is known to have happened.

A clock is a tree (see trees.py) and one entry beside it, the one that was advanced last. So a task that
creates no other starts from its parent's clock without making a node.
"""

from inspector.compiled.functions import compiled
from inspector.races.arena import EXTENT, ClockRow, Tables
from inspector.races.kernel.growth import make_room
from inspector.races.kernel.trees import begin_moving, join, look_up, move, with_epoch

_LEAST_ROOM = 1 << 15  # words of nodes


@compiled(inline="never")
def expect_clocks(arena: Tables, end: int) -> None:
    make_room(arena, EXTENT.clocks, end)


@compiled(inline="never")
def new_clock(arena: Tables) -> int:
    state = arena.state[0]
    state.clocks += 1
    expect_clocks(arena, 2 * state.clocks)
    return int(2 * state.clocks - 1)


@compiled(inline="always")
def epoch_of(arena: Tables, clock: int, slot: int) -> int:
    row = arena.clocks[clock]
    return int(row.epoch) if row.slot == slot else look_up(arena, row.tree, slot)


@compiled(inline="always")
def is_empty(arena: Tables, clock: int) -> bool:
    return not (arena.clocks[clock].tree or arena.clocks[clock].slot)


@compiled(inline="never")
def collect_nodes(arena: Tables) -> None:
    state = arena.state[0]
    begin_moving(arena)
    first = state.nodes
    for clock in range(state.highest_clock + 1):
        if arena.clocks[clock].tree:
            arena.clocks[clock].tree = move(arena, arena.clocks[clock].tree)
    state.node_limit = state.nodes + max(state.nodes - first, 2 * state.highest_clock, _LEAST_ROOM)


@compiled(inline="always")
def _to_change(arena: Tables, clock: int) -> ClockRow:
    state = arena.state[0]
    state.highest_clock = max(state.highest_clock, clock)
    if state.nodes >= state.node_limit:
        collect_nodes(arena)
    return arena.clocks[clock]


@compiled(inline="always")
def _fold(arena: Tables, row: ClockRow) -> None:
    if row.slot:
        row.tree, row.slot = with_epoch(arena, row.tree, row.slot, row.epoch), 0


@compiled(inline="never")
def advance(arena: Tables, clock: int, slot: int, epoch: int) -> None:
    if epoch > epoch_of(arena, clock, slot):
        row = _to_change(arena, clock)
        if row.slot != slot:
            _fold(arena, row)
        row.slot, row.epoch = slot, epoch


@compiled(inline="always")
def note_read(arena: Tables, clock: int) -> None:
    arena.clocks[clock].last_read = arena.state[0].segments


@compiled(inline="always")
def clear(arena: Tables, clock: int) -> None:
    arena.clocks[clock].tree = arena.clocks[clock].slot = 0
    note_read(arena, clock)


@compiled(inline="never")
def copy(arena: Tables, source: int, target: int) -> None:
    """The source is folded first, so that all its copies share that work."""
    row = _to_change(arena, target)
    _fold(arena, arena.clocks[source])
    row.tree, row.slot = arena.clocks[source].tree, 0


@compiled(inline="never")
def merge(arena: Tables, source: int, target: int) -> None:
    row, other = _to_change(arena, target), arena.clocks[source]
    tree = join(arena, row.tree, other.tree)
    if tree != row.tree and row.slot and look_up(arena, tree, row.slot) >= row.epoch:
        row.slot = 0
    row.tree = tree
    if other.slot:
        advance(arena, target, other.slot, other.epoch)
