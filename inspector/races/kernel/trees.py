"""Maps from slots to epochs, as persistent radix trees: the bulk of each vector clock.

A tree never changes, so a copy costs nothing, and a new version shares all but one path with the old one.
Joining two visits only the nodes in which they differ. So a clock may know millions of tasks.

A tree is named by its root's first word and its height, and 0 is the empty one. A node holds `NODE_WORDS`
epochs if its height is 0, and otherwise as many trees, each for the rest of a slot's digits.
"""

from inspector.compiled.functions import compiled
from inspector.races.arena import CAPACITY, EXTENT, Tables
from inspector.races.kernel.growth import make_room
from inspector.races.kernel.hashing import mix

_DIGIT_BITS = 3
NODE_WORDS = 1 << _DIGIT_BITS  # a cache line
_HEIGHT_BITS = 4


@compiled(inline="always")
def _tree(start: int, height: int) -> int:
    return start << _HEIGHT_BITS | height


@compiled(inline="always")
def root_of(tree: int) -> int:
    """Its first word."""
    return tree >> _HEIGHT_BITS


@compiled(inline="always")
def _height(tree: int) -> int:
    return tree & (1 << _HEIGHT_BITS) - 1


@compiled(inline="always")
def _new_node(arena: Tables) -> int:
    state = arena.state[0]
    state.nodes += NODE_WORDS
    make_room(arena, EXTENT.nodes + state.node_space, state.nodes)
    return int(state.nodes - NODE_WORDS)


@compiled(inline="always")
def _copy_root(arena: Tables, tree: int) -> int:
    """The words of the empty tree's root are never written."""
    start = _new_node(arena)
    arena.whole_nodes[start >> _DIGIT_BITS] = arena.whole_nodes[root_of(tree) >> _DIGIT_BITS]
    return start


@compiled(inline="always")
def look_up(arena: Tables, tree: int, slot: int) -> int:
    while tree:
        shift = _height(tree) * _DIGIT_BITS
        if slot >> shift >= NODE_WORDS:
            break
        tree = arena.nodes[root_of(tree) + (slot >> shift)]
        if not shift:
            return int(tree)
        slot &= (1 << shift) - 1
    return 0


@compiled(inline="never")
def with_epoch(arena: Tables, tree: int, slot: int, epoch: int) -> int:
    height = _height(tree)
    while slot >> height * _DIGIT_BITS >= NODE_WORDS:
        height += 1
    is_taller, shift = height > _height(tree), height * _DIGIT_BITS
    start = _copy_root(arena, 0 if is_taller else tree)
    if is_taller:
        arena.nodes[start] = tree
    word = start + (slot >> shift)
    arena.nodes[word] = (
        with_epoch(arena, arena.nodes[word], slot & (1 << shift) - 1, epoch) if height else epoch
    )
    return _tree(start, height)


@compiled(inline="always")
def join(arena: Tables, one: int, other: int) -> int:
    """The later epoch of each slot. Where one of the two has them all, the result is that very tree."""
    return _join(arena, one, other) if one and other and one != other else one or other


@compiled(inline="always")
def _join_roots(arena: Tables, one: int, other: int) -> int:
    """Of equal height."""
    nodes, start, not_one, not_other = arena.nodes, _new_node(arena), 0, 0
    for digit in range(NODE_WORDS):
        first, second = nodes[root_of(one) + digit], nodes[root_of(other) + digit]
        joined = join(arena, first, second) if _height(one) else max(first, second)
        nodes[start + digit], not_one, not_other = (
            joined,
            not_one | joined ^ first,
            not_other | joined ^ second,
        )
    if not_one and not_other:
        return _tree(start, _height(one))
    arena.state[0].nodes = start  # no child is new, so this node was the last
    return other if not_one else one if not_other else min(one, other)


@compiled(inline="never")
def _join(arena: Tables, one: int, other: int) -> int:
    if _height(one) < _height(other):
        one, other = other, one
    if _height(one) > _height(other):
        joined = join(arena, arena.nodes[root_of(one)], other)
        if joined == arena.nodes[root_of(one)]:
            return one
        start = _copy_root(arena, one)
        arena.nodes[start] = joined
        return _tree(start, _height(one))
    if not _height(one):
        return _join_roots(arena, one, other)
    # Two large clocks that differ throughout, as two locks' do, meet again and again with little change.
    known = arena.known_joins[mix(one * 31 + other) & CAPACITY.known_joins - 1]
    if known.one != one or known.other != other:
        known.one, known.other, known.joined = one, other, _join_roots(arena, one, other)
    return int(known.joined)


@compiled(inline="never")
def begin_moving(arena: Tables) -> None:
    """Only the trees that `move` is then given live on."""
    state = arena.state[0]
    state.node_space ^= 1
    state.nodes = state.node_space * CAPACITY.nodes // 2 + NODE_WORDS
    for index in range(CAPACITY.known_joins):
        arena.known_joins[index].one = 0


@compiled(inline="never")
def move(arena: Tables, tree: int) -> int:
    """A node that has moved holds its new name, inverted, in its first word."""
    nodes = arena.nodes
    if nodes[root_of(tree)] >= 0:
        start = _copy_root(arena, tree)
        for word in range(start, start + NODE_WORDS if _height(tree) else start):
            if nodes[word]:
                nodes[word] = move(arena, nodes[word])
        nodes[root_of(tree)] = ~_tree(start, _height(tree))
    return int(~nodes[root_of(tree)])
