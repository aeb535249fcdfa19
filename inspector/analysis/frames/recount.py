"""What a call stack that one build of a program had would take in another build.

Two builds inline different calls, and one may turn a call into a jump or a loop. So the stack is first
spelled out as the calls of the source. Those are then followed through the other build's machine code, where
one call instruction stands for all the source's calls that were inlined on the way to it. A call that no
instruction stands for takes no stack.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from inspector.analysis.frames.program import Function, Program
from inspector.model.location import Location
from inspector.model.outlined import is_outlined
from inspector.trace.records import Site
from inspector.trace.table import Column, stable_order

_CLONE = re.compile(
    r"\.(?:constprop|isra|part|cold|localalias|llvm|inspector|specialized|argprom|argelim)(?:\.\d+)?"
)
_PROBES = ("__inspector_", "__tsan_")
_INLINED_LEVELS = 4
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # for hashing
_ROUNDS_FOLLOWED = 2000  # of each shape, in one recursion
_ANY = ""  # the callee of an indirect call, or of a call that leaves the program


class _SourceCall(NamedTuple):
    callee: str
    line: int = 0
    column: int = 0
    is_indirect: bool = False  # also through the runtime or a library
    copies: int = 1  # how many of its function's call instructions look like it


class _Instruction(NamedTuple):
    """One that calls."""

    calls: tuple[_SourceCall, ...]  # the outermost first
    callee: Function | None
    depth: int


class _Code(NamedTuple):
    size: int
    is_dynamic: bool
    instructions: list[_Instruction]


class Recount(NamedTuple):
    certain: Column  # the bytes up to each frame's end
    with_leaves: int  # if the innermost frame did run the callees that were inlined into it
    with_doubtful: int  # and if a recursive call that has no instruction shares another's


class Recounter:
    def __init__(self, measured: Program, other: Program, sites: Sequence[Site]) -> None:
        self._measured, self._other, self._sites = _by_name(measured), _by_name(other), sites
        self._measured_code = cache(lambda function: _read(measured, function))
        self._other_code = cache(lambda function: _read(other, function))
        self._between = cache(self._calls_between)

    def recount(self, stack: Column, shortened: tuple[int, ...] = ()) -> Recount:
        """`stack` has a STACK_ROW for each frame, the outermost first.

        A long recursion is cut short. The rounds left out change by as much as those of their shape did.
        """
        counts = np.bincount(stack["site"])
        counts[list(shortened)] = 0
        if counts[site := int(counts.argmax())] <= _ROUNDS_FOLLOWED:
            return self._recount_all(stack)
        starts = np.flatnonzero(stack["site"] == site) + 1  # a round ends with a frame of that function
        shapes, is_followed = _rounds(stack, starts)
        is_kept = np.ones(len(stack), bool)
        is_kept[starts[0] : starts[-1]] = np.repeat(is_followed, np.diff(starts))
        measured = np.diff(stack["depth"].astype(np.int64), prepend=0)
        short = stack[is_kept]
        short["depth"] = np.cumsum(measured[is_kept])
        certain, with_leaves, with_doubtful = self.recount(short, (*shortened, site))
        sizes = measured.copy()
        sizes[is_kept] = np.diff(certain, prepend=0)
        changes = np.add.reduceat((sizes - measured)[: starts[-1]], starts[:-1])
        means = np.bincount(shapes, changes) / np.bincount(shapes, is_followed)
        rounds = np.add.reduceat(measured[: starts[-1]], starts[:-1]) + np.rint(means[shapes]).astype(
            np.int64
        )
        sizes[~is_kept] = 0
        sizes[starts[:-1][~is_followed]] = rounds[~is_followed].clip(min=0)
        more = int(sizes[~is_kept].sum())
        doubtful = (with_doubtful - with_leaves) * len(stack) // len(short)
        return Recount(np.cumsum(sizes), with_leaves + more, with_leaves + more + doubtful)

    def _recount_all(self, stack: Column) -> Recount:
        sites, depths = stack["site"].tolist(), [0, *stack["depth"].tolist()]
        calls: list[_SourceCall] = []
        frames: list[int] = []  # that each call leads to
        allocated = [0]  # by `alloca`, in all the frames before each
        for frame, edge in enumerate(zip([0, *sites], stack["caller"].tolist(), sites, strict=False)):
            between, fixed = self._between(*edge)
            calls += between
            frames += [frame] * len(between)
            if frame:
                size = depths[frame] - depths[frame - 1]
                allocated.append(allocated[-1] + (0 if fixed is None else max(size - fixed, 0)))
        if (leaf := self._function(self._measured, sites[-1])) and self._measured_code(leaf).is_dynamic:
            allocated.append(allocated[-1] + max(depths[-1] - depths[-2] - self._measured_code(leaf).size, 0))
        else:
            allocated.append(allocated[-1])
        recursive = {name for name, count in Counter(call.callee for call in calls).items() if count > 2}

        def follow(strict: set[str]) -> tuple[Column, int]:
            sizes, function, entered = np.zeros(len(sites), np.int64), None, 0
            for position, instruction in self._follow(calls, frames, sites, strict):
                sizes[entered] += instruction.depth
                if function and self._other_code(function).is_dynamic:
                    sizes[entered] += allocated[frames[position]] - allocated[entered]
                function, entered = instruction.callee, frames[position]
            below, measured = int(sizes.sum()), depths[-1] - depths[entered]
            own = reach = measured
            if function:
                code = self._other_code(function)
                own = code.size + code.is_dynamic * (allocated[-1] - allocated[entered])
                reach = max(own, self._reach(function, leaf))
            sizes[entered] += min(own, measured)
            return np.cumsum(sizes), below + min(reach, measured)

        certain, with_leaves = follow(recursive)
        return Recount(certain, with_leaves, follow(set())[1] if recursive else with_leaves)

    def _calls_between(self, caller: int, place: int, callee: int) -> tuple[list[_SourceCall], int | None]:
        """The calls from one frame to the next; and the caller's fixed bytes, if it has others too."""
        name, at = _source_name(self._sites[callee].location.function), self._sites[place].location
        function = self._function(self._measured, caller)
        if function is None:
            return [_SourceCall(name, is_indirect=True)], None
        code = self._measured_code(function)
        here = [
            each for each in code.instructions if each.calls and each.calls[-1][1:3] == (at.line, at.column)
        ]
        # A call may lead to another function than the next frame's, which then left by a tail call.
        found = min(here, key=lambda each: (each.calls[-1].callee != name, bool(each.callee)), default=None)
        calls = list(found.calls) if found else []
        if calls and calls[-1].is_indirect:
            calls[-1] = calls[-1]._replace(callee=name)
        elif not calls or calls[-1].callee != name:
            calls.append(_SourceCall(name, is_indirect=True))
        return calls, (found.depth if found else code.size) if code.is_dynamic else None

    def _follow(
        self, calls: list[_SourceCall], frames: list[int], sites: list[int], strict: set[str]
    ) -> Iterator[tuple[int, _Instruction]]:
        """The other build's call instructions, each with the last of the calls that it stands for."""

        @cache
        def longest(function: Function) -> int:
            return max((len(each.calls) for each in self._other_code(function).instructions), default=0)

        @cache
        def best(function: Function, coming: tuple[_SourceCall, ...]) -> _Instruction | None:
            instructions = self._other_code(function).instructions
            fitting = [each for each in instructions if _stands_for(each, coming, strict)]
            return max(fitting, key=lambda each: _likeness(each, coming), default=None)

        function, position, by_site = None, 0, cache(lambda site: self._function(self._other, site))
        while position < len(calls):
            found = function and best(function, tuple(calls[position : position + longest(function)]))
            if found:
                position += len(found.calls) - 1
            call, site = calls[position], sites[frames[position]]
            if found and found.callee is None:
                found = found._replace(callee=by_site(site))
            elif not found and call.is_indirect and (not function or is_outlined(call.callee)):
                found = _Instruction((call,), by_site(site), 0)
            if found:
                function = found.callee
                yield position, found
            position += bool(not found or found.calls)

    def _reach(self, function: Function, leaf: Function | None) -> int:
        """With the callees that the measured build inlined into its innermost function."""
        kept = self._measured_code(leaf).instructions if leaf else []
        called = {each.calls[-1].callee for each in kept if each.calls}

        @cache
        def reach(function: Function, levels: int) -> int:
            code = self._other_code(function)
            beyond = (
                each.depth + reach(each.callee, levels - 1)
                for each in code.instructions
                if levels and each.callee and each.callee is not function
                if _source_name(each.callee.name) not in called
            )
            return max([code.size, *beyond])

        return reach(function, _INLINED_LEVELS)

    def _function(self, functions: dict[str, list[Function]], site: int) -> Function | None:
        """Static functions of one name are told apart by their files."""
        place = self._sites[site].location
        namesakes = functions.get(place.function) or functions.get(_source_name(place.function), [])
        return max(namesakes, key=lambda each: _entry(each).file == place.file, default=None)


def _rounds(stack: Column, starts: Column) -> tuple[Column, Column]:
    """For the frames between two starts: their shape's number, and whether they are followed."""
    calls = (stack["site"].astype(np.uint64) << 32 | stack["caller"])[: starts[-1]] * _GOLDEN_RATIO
    shapes = np.unique(np.add.reduceat(calls ^ calls >> 29, starts[:-1]), return_inverse=True)[1]
    order, counts = stable_order(shapes), np.bincount(shapes)
    is_followed = np.empty(len(shapes), bool)
    is_followed[order] = (
        np.arange(len(shapes)) - np.repeat(counts.cumsum() - counts, counts) < _ROUNDS_FOLLOWED
    )
    return shapes, is_followed


def _stands_for(instruction: _Instruction, coming: Sequence[_SourceCall], strict: set[str]) -> bool:
    """A callee in `strict` is recursive. Of its calls one may have become a loop, so the place must agree."""
    return len(instruction.calls) <= len(coming) and all(
        (own.callee == call.callee or (own.is_indirect and call.is_indirect))
        and (
            call.callee not in strict
            or not (own.line and call.line)
            or (own[1:3] == call[1:3] and own.copies >= call.copies)
        )
        for own, call in zip(instruction.calls, coming, strict=False)
    )


def _likeness(instruction: _Instruction, coming: Sequence[_SourceCall]) -> tuple[bool, bool, int, int]:
    """In doubt, the one that takes least."""
    is_exact = all(own[1:3] == call[1:3] for own, call in zip(instruction.calls, coming, strict=False))
    return bool(instruction.calls), is_exact, len(instruction.calls), -instruction.depth


def _read(program: Program, function: Function) -> _Code:
    walk, debug_info, instructions = function.walk(), function.module.debug_info, []
    for call in walk.calls:
        target = None if call.target is None else program.callee_at(function.module, call.target)
        if isinstance(target, str) and target.startswith(_PROBES):
            continue
        callee = target if isinstance(target, Function) else None
        places = debug_info.frames_at(walk.addresses[call.index])[::-1]
        names = [_source_name(place.function) for place in places] + [
            _source_name(callee.name) if callee else _ANY
        ]
        calls = [
            _SourceCall(name, place.line, place.column, name == _ANY)
            for name, place in zip(names[1:], places, strict=True)
        ]
        if callee and ".part." in callee.name and names[-1] == names[-2] and ".part." not in function.name:
            calls.pop()  # GCC split one function in two
        instructions.append(_Instruction(tuple(calls), callee, call.depth))
    copies = Counter(each.calls for each in instructions)
    counted = [
        each._replace(calls=tuple(call._replace(copies=copies[each.calls]) for call in each.calls))
        for each in instructions
    ]
    return _Code(walk.depth, walk.is_dynamic, counted)


def _by_name(program: Program) -> dict[str, list[Function]]:
    functions: dict[str, list[Function]] = {}
    for function in program.functions:
        for name in (function.name, *function.aliases):
            functions.setdefault(name, []).append(function)
    return functions


def _entry(function: Function) -> Location:
    return function.module.debug_info.frames_at(function.symbol.address)[-1]


def _source_name(symbol: str) -> str:
    """The same for a symbol, its clones, and its name in the debug information, as Fortran's differ."""
    return re.sub(r"^__\w+?_MOD_|_$|(?<!_fn)(?<!outlined)\.\d+$", "", _CLONE.sub("", symbol))
