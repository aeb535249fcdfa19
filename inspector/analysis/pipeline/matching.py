"""Which row after a pass is which row before it."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from inspector.analysis.pipeline.rows import Row
from inspector.ir.syntax import GLOBAL

NEW = -1

_NUMBERED = re.compile(r"%(\d+)\b|^(\d+)(?=:$)")
_MAKES_NO_CODE = re.compile(
    r"CFI_INSTRUCTION|KILL|IMPLICIT_DEF|\w+_LABEL|MEMBARRIER|LIFETIME_\w+|BUNDLE|FAKE_USE|PSEUDO_PROBE"
    r"|JUMP_TABLE_DEBUG_INFO|SEH_\w+"
)
_STAYS_ITSELF = ("call", "invoke", "atomicrmw")
_MOST_COMPARISONS = 250_000  # beyond these, difflib leaves out the commonest rows


class Match(NamedTuple):
    """For each row after the pass, an index of the rows before it, or `NEW`."""

    same: list[int]  # the same instruction, though it may have moved or got other operands
    kept: list[int]  # the same, unchanged and in order: what a diff shows as context


def match(before: Sequence[Row], after: Sequence[Row], is_ir: bool) -> Match:
    """Addresses pair most instructions. The rest is a patience diff (Bram Cohen's) between those."""
    shape = _unnumbered if is_ir else str
    same = [NEW] * len(after)
    _pair_by_address(before, after, same, shape)
    _pair_unique(before, after, same, shape)
    taken = set(same)
    anchors = [(-1, -1), *((same[new], new) for new in _in_order(same)), (len(before), len(after))]
    for (old_start, new_start), (old_end, new_end) in pairwise(anchors):
        if old_end - old_start > 1 and new_end - new_start > 1:
            olds = [old for old in range(old_start + 1, old_end) if old not in taken]
            news = [new for new in range(new_start + 1, new_end) if same[new] == NEW]
            _pair_in_gap(before, olds, after, news, same, shape)

    # Unnamed values are numbered anew after each change, which is no change of those that use them.
    pairs = [(before[old], row) for old, row in zip(same, after, strict=True) if old != NEW]
    numbers = {old.result[1:]: new.result[1:] for old, new in pairs if old.result != new.result}

    def renumbered(found: re.Match[str]) -> str:
        number = found[1] or found[2]
        return found[0].replace(number, numbers.get(number, number))

    def is_unchanged(old: Row, new: Row) -> bool:
        if old.text == new.text:
            return True
        return shape(old.text) == shape(new.text) and _NUMBERED.sub(renumbered, old.text) == new.text

    alike = [
        old if old != NEW and (before[old] is row or is_unchanged(before[old], row)) else NEW
        for old, row in zip(same, after, strict=True)
    ]
    kept = [NEW] * len(after)
    for new in _in_order(alike):
        kept[new] = alike[new]
    return Match(same, kept)


def match_selected(ir: Sequence[Row], machine: Sequence[Row]) -> list[int]:
    """Instruction selection makes all anew. Only what names a symbol, as a call does, can be followed."""
    naming = defaultdict[tuple[str, int], deque[int]](deque)
    for old, row in enumerate(ir):
        if row.opcode in _STAYS_ITSELF and (symbol := GLOBAL.search(row.text)):
            naming[symbol[0], row.line].append(old)
    same = []
    for row in machine:
        symbol = GLOBAL.search(row.text) if row.is_instruction else None
        olds = naming.get((symbol[0], row.line)) if symbol else None
        same.append(NEW if not olds else olds.popleft() if len(olds) > 1 else olds[0])
    return same


def match_printed(machine: Sequence[Row], assembly: Sequence[Row]) -> list[int]:
    """Nearly every machine instruction is printed as one, under a name that begins like its opcode."""
    olds = [
        n for n, row in enumerate(machine) if row.is_instruction and not _MAKES_NO_CODE.fullmatch(row.opcode)
    ]
    news = [n for n, row in enumerate(assembly) if row.is_instruction]
    spans = [("equal", 0, len(olds), 0, len(news))]
    if len(olds) != len(news):
        old_keys, new_keys = [_initials(machine[n]) for n in olds], [_initials(assembly[n]) for n in news]
        spans = [*_matcher(old_keys, new_keys).get_opcodes()]
    same = [NEW] * len(assembly)
    for _, old_start, old_end, new_start, new_end in spans:
        if old_end - old_start in (
            1,
            new_end - new_start,
        ):  # one for one, or a pseudo-instruction's expansion
            for offset, new in enumerate(news[new_start:new_end]):
                same[new] = olds[min(old_start + offset, old_end - 1)]
    return same


def _initials(row: Row) -> tuple[str, int]:
    name = row.opcode.removeprefix("Call").lower()
    return "j" if name.startswith("j") else name[:2], row.line


@lru_cache(maxsize=1 << 16)
def _unnumbered(text: str) -> str:
    return _NUMBERED.sub("%", text)


def _pair_by_address(
    before: Sequence[Row], after: Sequence[Row], same: list[int], shape: Callable[[str], str]
) -> None:
    by_address = {row.address: old for old, row in enumerate(before) if row.address}
    for new, row in enumerate(after):
        old = by_address.get(row.address)
        if old is not None and (before[old] is row or _is_same_instruction(before[old], row, shape)):
            same[new] = old


def _is_same_instruction(old: Row, new: Row, shape: Callable[[str], str]) -> bool:
    """A new instruction may get the memory of one that was just deleted, so more than that must agree."""
    if old.opcode != new.opcode:
        return False
    is_named_alike = old.result == new.result == shape(new.result) != ""
    is_named_otherwise = old.result and new.result and _unnumbered(old.result) != _unnumbered(new.result)
    is_placed_alike = (old.line, old.site) == (new.line, new.site)
    return (
        is_named_alike or (is_placed_alike and not is_named_otherwise) or shape(old.text) == shape(new.text)
    )


def _pair_unique(
    before: Sequence[Row], after: Sequence[Row], same: list[int], shape: Callable[[str], str]
) -> None:
    taken = set(same)
    olds = [(old, (shape(row.text), row.line)) for old, row in enumerate(before) if old not in taken]
    news = [(new, (shape(row.text), row.line)) for new, row in enumerate(after) if same[new] == NEW]
    old_counts, new_counts = (Counter(key for _, key in side) for side in (olds, news))
    by_key = {key: old for old, key in olds}
    for new, key in news:
        if old_counts[key] == new_counts[key] == 1:
            same[new] = by_key[key]


def _pair_in_gap(
    before: Sequence[Row],
    olds: list[int],
    after: Sequence[Row],
    news: list[int],
    same: list[int],
    shape: Callable[[str], str],
) -> None:
    """First by their text. Where no address says otherwise, one with other operands is still the same."""
    if not (olds and news):
        return
    matcher = _matcher([shape(before[old].text) for old in olds], [shape(after[new].text) for new in news])
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        some_olds, some_news = olds[old_start:old_end], news[new_start:new_end]
        if tag == "equal":
            for old, new in zip(some_olds, some_news, strict=True):
                same[new] = old
        elif tag == "replace":
            edited = defaultdict[Hashable, deque[int]](deque)
            for old in some_olds:
                row = before[old]
                edited[row.opcode, shape(row.result), row.line].append(old)
            for new in some_news:
                row = after[new]
                like = edited.get((row.opcode, shape(row.result), row.line))
                if (
                    like
                    and not (row.address and before[like[0]].address)
                    and _callee(before[like[0]]) == _callee(row)
                ):
                    same[new] = like.popleft()


def _callee(row: Row) -> str:
    symbol = GLOBAL.search(row.text) if row.opcode in _STAYS_ITSELF else None
    return symbol[0] if symbol else ""


def _matcher(old: Sequence[Hashable], new: Sequence[Hashable]) -> "SequenceMatcher[Hashable]":
    return SequenceMatcher(None, old, new, autojunk=len(old) * len(new) > _MOST_COMPARISONS)


def _in_order(olds: Sequence[int]) -> list[int]:
    """The positions of a longest rising run of these, without those that are `NEW`."""
    if (paired := [old for old in olds if old != NEW]) == sorted(paired):  # most passes move nothing
        return [position for position, old in enumerate(olds) if old != NEW]
    tops: list[int] = []  # the least last value of a run of each length
    ends: list[int] = []
    previous = [-1] * len(olds)
    for position, old in enumerate(olds):
        if old == NEW:
            continue
        if not tops or old > tops[-1]:
            previous[position] = ends[-1] if ends else -1
            tops.append(old)
            ends.append(position)
        else:
            length = bisect_left(tops, old)
            previous[position] = ends[length - 1] if length else -1
            tops[length], ends[length] = old, position
    run, position = [], ends[-1] if ends else -1
    while position >= 0:
        run.append(position)
        position = previous[position]
    return run[::-1]
