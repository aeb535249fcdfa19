"""A compiled function does what the interpreter does with its source."""

from enum import IntEnum, IntFlag
from itertools import product
from typing import Annotated, Any

import numpy as np
import pytest

from inspector.compiled.functions import compiled, interpreted
from inspector.compiled.primitives import WORD, divide_unsigned, rows_at, swap_bytes
from inspector.compiled.structs import Struct, held, link, word, words

LEAST, MOST = -(2**63), 2**63 - 1
SMALL = (-70, -4, -3, -1, 0, 1, 2, 3, 7, 64, 70)
PRIMES = (2, 3, 7)
NARROW = np.dtype([("byte", "u1"), ("half", "u4"), ("signed", "i2"), ("pair", "i8", (2,))], align=True)
NarrowRow = Annotated[Any, NARROW]


class Size(IntEnum):
    SMALL = 1
    LARGE = 3


class Access(IntFlag):
    READ = 1
    WRITE = 2


class Node(Struct):
    value: int = word()
    three: list[int] = words(3)
    following: "Node | None" = link()

    @compiled
    def scaled(self, factor: int = 2, offset: int = Size.LARGE) -> int:
        return self.value * factor + offset

    @compiled
    def constant(self) -> int:
        return 1


class Leaf(Node):
    owner: Node | None = held()


class Other(Struct):
    value: int = word()


class Refused(Exception):
    pass


def outcome(function, *arguments):
    try:
        return function(*arguments)
    except Exception as error:
        own = isinstance(error, Refused | AssertionError)
        return type(error), error.args if own else ()


@compiled
def quotient(a: int, b: int) -> int:
    return a // b


@compiled
def remainder(a: int, b: int) -> int:
    a %= b
    return a


@compiled
def shifted_right(a: int, b: int) -> int:
    return a >> b


@compiled
def truth_values(a: int, b: int) -> int:
    x, y = a > 0, b > 0
    return (x + y) * 1000 + ~x * 100 - y + (x << y) + max(x, b) + (x & y) + (x ^ b) + -x + x * y


@compiled
def truth_quotient(a: int, b: int) -> int:
    return (a > 0) // (b > 0) + (a > 0) % (b > 0) + ((a > 0) >> (b > 0))


@compiled
def logic(a: int, b: int) -> int:
    return (a and b) + 3 * (a or b) + 100 * (not a) + 1000 * (-3 < a <= b) + int(bool(b))


@compiled
def membership(a: int, b: int) -> bool:
    return a in PRIMES or b not in (a, Size.LARGE, 0)


@compiled
def tuple_index(a: int, b: int) -> int:
    return PRIMES[a] + (a, b)[-1]


@compiled
def loops(a: int, b: int) -> int:
    total = 0
    for index in range(a, 9, b):
        if index == 3:
            continue
        if total > 50:
            break
        total += index
    else:
        total = -total
    for prime in PRIMES:
        total, a = a + prime, total
    return total - a


@compiled
def long_ranges(a: int, b: int) -> int:
    total = 0
    for index in range(LEAST + abs(a), MOST, 2**62 + b):
        total += index >> 8
    for index in range(MOST, LEAST + abs(b), -1):
        return total + (index & 255)
    return 0


@compiled
def constants(a: int, b: int) -> int:
    return (a & ~Access.READ) + ((1 << 200) - 1 >> 196) + (b + 2**10 + Size.LARGE.value if a else 1 // 0)


@compiled
def recursion(a: int, b: int) -> int:
    return b if a <= 0 else recursion(b=b + a, a=a - 1)


@compiled
def raising(a: int, b: int) -> int:
    if a < -3:
        raise Refused
    if a < 0:
        raise Refused("négative", 4)
    if a > b:
        raise Refused(a, "exceeds", b - 1, a > 3)
    return a


@compiled
def asserting(a: int, b: int) -> int:
    assert a
    assert b, "b is 0"
    assert a != b, a
    return a


@pytest.mark.parametrize(
    "function",
    [
        *(quotient, remainder, shifted_right, truth_values, truth_quotient, logic, membership),
        *(tuple_index, loops, long_ranges, constants, recursion, raising),
    ],
)
def test_integers(function):
    for pair in product(SMALL, repeat=2):
        given, expected = outcome(function, *pair), outcome(function.__wrapped__, *pair)
        assert (given, type(given)) == (expected, type(expected)), pair


def test_assertions():
    """Pytest has rewritten those of the source."""
    outcomes = [outcome(asserting, *pair) for pair in ((0, 1), (1, 0), (5, 5), (1, 2))]
    assert outcomes == [(AssertionError, ()), (AssertionError, ("b is 0",)), (AssertionError, (5,)), 1]


@compiled
def overflowing(choice: int, a: int, b: int) -> int:
    """Each result is used again, so it must wrap at once."""
    if choice == 0:
        return (a + b > a) + 2 * (a - b < a)
    if choice == 1:
        a *= b
        return a >> 3
    if choice == 2:
        return (a << (b & MOST)) // 5
    if choice == 3:
        return (-a < 0) + 2 * (abs(b) < 0)
    return a // (b or 1) >> 1


def test_arithmetic_wraps_at_64_bits():
    def w(value):
        return (value - LEAST) % 2**64 + LEAST

    for a, b in product((LEAST, LEAST + 1, -1, 0, 1, 63, 64, 2**40, MOST), repeat=2):
        assert [overflowing(choice, a, b) for choice in range(5)] == [
            (w(a + b) > a) + 2 * (w(a - b) < a),
            w(a * b) >> 3,
            w(a << min(b & MOST, 64)) // 5,
            (w(-a) < 0) + 2 * (w(abs(b)) < 0),
            w(a // (b or 1)) >> 1,
        ], (a, b)


@compiled
def indexing(node: Node, index: int) -> int:
    node.three[-1] += 1
    node.three[index] *= 2
    return node.three[index] + node.three[-3]


@pytest.mark.parametrize("index", [*range(-5, 5), LEAST, MOST])
def test_an_array_counts_from_its_end_and_has_bounds(index):
    ours, theirs = Node(), Node()
    ours.three[:] = theirs.three[:] = [1, 20, 300]
    assert outcome(indexing, ours, index) == outcome(indexing.__wrapped__, theirs, index)
    assert ours.three[:] == theirs.three[:]


@compiled
def is_none(node: Node | None) -> int:
    chosen = None
    if node is not None:
        chosen = node.following
    return (node is None) + 2 * (chosen is None) + 4 * (not chosen) + 8 * (chosen is node)


@compiled
def read_through(node: Node) -> int:
    return node.following.value


@compiled
def write_through(node: Node) -> None:
    node.following.value = 1


@compiled
def call_through(node: Node) -> int:
    return node.following.constant()


@compiled
def raise_with(node: Node) -> None:
    if node.following:
        raise Refused(node.following, node.following.following)


@interpreted
def same(node: Node | None) -> Node | None:
    return node


@compiled
def round_trip(node: Node) -> Node | None:
    return same(node.following)


@pytest.mark.parametrize(
    "function", [is_none, read_through, write_through, call_through, raise_with, round_trip]
)
def test_none_in_place_of_a_struct(function):
    first, last = Node(), Leaf()
    first.following = last
    for node in (first, last, None):
        assert outcome(function, node) == outcome(function.__wrapped__, node)


@compiled
def owner_of(leaf: Leaf) -> Node | None:
    return leaf.owner


def test_a_held_link_is_none_until_it_is_set():
    leaf = Leaf()
    assert owner_of(leaf) is None
    leaf.owner = leaf
    assert owner_of(leaf) is leaf


@compiled
def with_keywords(node: Node) -> int:
    return node.scaled(offset=1) * 10_000 + node.scaled(offset=2, factor=5) * 100 + node.scaled()


def test_keywords_and_defaults_from_both_sides():
    node = Node()
    node.value = 7
    assert with_keywords(node=node) == 15_37_17
    assert (node.scaled(offset=1), node.scaled(offset=2, factor=5), node.scaled(np.int32(3))) == (15, 37, 24)


@pytest.mark.parametrize(
    "arguments",
    [(), (Node(),), (Node(), 1, 2), (Other(), 1), (Node().address, 1), ([], 1)]
    + [(Node(), index) for index in (1.0, "1", None, Node(), np.float64(1), np.arange(2))],
)
def test_wrong_arguments_from_the_interpreter_are_type_errors(arguments):
    with pytest.raises(TypeError):
        indexing(*arguments)


@interpreted
def wrong_result(choice: int) -> Node:
    return (1.5, Other())[choice]


@compiled
def pass_on(choice: int) -> Node:
    return wrong_result(choice)


@pytest.mark.parametrize("choice", [0, 1])
def test_a_wrong_result_from_the_interpreter_is_a_type_error(choice):
    with pytest.raises(TypeError, match="needs Node here"):
        pass_on(choice)


@compiled(inline="never")
def second_row(address: int) -> NarrowRow:
    return rows_at(NARROW, address)[1]


@compiled(inline="always")
def difference(row: NarrowRow) -> int:
    return (row.byte - row.half) // 2 + (row.half > row.signed) + ~row.byte + row.pair[-1]


@compiled
def narrow_fields(address: int, value: int) -> int:
    row = second_row(address)
    row.byte = row.half = row.signed = row.pair[1] = value
    rows_at(NARROW, address)[0] = row
    return difference(row)


def test_narrow_fields_are_cut_when_written_and_words_when_read():
    rows = np.zeros(2, NARROW)
    expected = (254 - (2**32 - 2)) // 2 + 1 + ~254 - 2
    assert narrow_fields(rows.ctypes.data, -2) == difference(second_row(rows.ctypes.data)) == expected
    assert [rows[name].tolist() for name in NARROW.names] == [
        [each] * 2 for each in (254, 2**32 - 2, -2, [0, -2])
    ]


@compiled
def primitives(address: int, index: int) -> int:
    return divide_unsigned(swap_bytes(rows_at(WORD, address)[index]), -index)


def test_a_pointer_reaches_the_rows_before_it():
    numbers = np.array([0xFE, 0, 0])
    assert primitives(numbers.ctypes.data + 16, -2) == 0x7F << 56
    with pytest.raises(ZeroDivisionError):
        primitives(numbers.ctypes.data, 0)


@compiled(nogil=True)
def without_gil(node: Node, divisor: int) -> int:
    return same(node).value // divisor


def test_a_function_without_the_gil_can_call_the_interpreter_and_raise():
    node = Node()
    node.value = 6
    assert without_gil(node, 2) == 3
    with pytest.raises(ZeroDivisionError):
        without_gil(node, 0)
