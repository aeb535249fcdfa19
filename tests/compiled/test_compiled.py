"""Interpreted and compiled code see the same structs, and call each other."""

from enum import IntFlag

import pytest

from inspector.compiled.functions import compiled, interpreted
from inspector.compiled.memo import Memo
from inspector.compiled.primitives import call
from inspector.compiled.structs import Struct, link, word, words


class Colour(IntFlag):
    RED = 1
    BLUE = 4


class Bead(Struct):
    weight: int = word()
    marks: list[int] = words(2)
    following: "Bead | None" = link()

    @compiled
    def total(self, extra: int = Colour.BLUE) -> int:
        return self.weight + (self.following.total(extra) if self.following else extra)


@interpreted
def checked(bead: Bead, limit: int) -> int:
    if bead.weight > limit:
        raise OverflowError(bead)
    return bead.weight


@compiled
def mark(bead: Bead, limit: int) -> None:
    bead.marks[1] = checked(bead, limit) | Colour.RED


@compiled
def cut_last(bead: Bead, limit: int) -> Bead | None:
    bead.weight = mark
    while bead.following and bead.following.following:
        bead = bead.following
    last, bead.following = bead.following, None
    if last:
        call(bead.weight, last, limit)
    return last


def beads(*weights):
    made = [Bead() for _ in weights]
    for bead, weight, following in zip(made, weights, [*made[1:], None], strict=True):
        bead.weight, bead.following = weight, following
    return made


def test_compiled_code_follows_links_and_fills_in_defaults():
    first, *_ = beads(100, 20)
    assert (first.total(), first.total(-3)) == (124, 117)


def test_what_compiled_code_changes_and_gives_is_the_same_object():
    first, second = beads(1, 8)
    assert cut_last(first, 10) is second
    assert (first.following, second.marks[1]) == (None, 9)
    assert cut_last(first, 10) is None


def test_an_exception_stops_every_compiled_caller():
    first, second = beads(1, 8)
    with pytest.raises(OverflowError) as raised:
        cut_last(first, 7)
    assert raised.value.args == (second,)
    assert second.marks[1] == 0


def test_words_wrap_as_the_guests_do():
    (bead,) = beads(2**64 - 1)
    assert bead.total(2**64 + 3) == 2


def test_a_memo_forgets_but_never_confuses():
    memo, keys = Memo(), range(64, 64 * 20_000, 64)
    for key in keys:
        memo.keep(key, key + 1)
    found = [memo.find(key) for key in keys]
    assert all(value in (0, key + 1) for key, value in zip(keys, found, strict=True))
    assert all(found[-1000:])
