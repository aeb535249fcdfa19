"""Reads the samples that resources/guest/profile.c takes, and names their code and memory."""

import dataclasses
from array import array

import numpy as np
from msgspec.structs import replace

from inspector.analysis.profile.sharing import WRITE, contended_writes
from inspector.elf.dwarf.data import Datum, variable_in
from inspector.elf.dwarf.expressions import Context
from inspector.engine.symbolizer import Symbolizer
from inspector.machine.base import Machine
from inspector.machine.linking import Additions, Target
from inspector.machine.native.weights import WeighingX86
from inspector.machine.probe_codes import (
    IS_ATOMIC,
    IS_LIBRARY,
    MOST_TRAFFIC,
    MOST_WRITE_SIZE,
    TRAFFIC_SHIFT,
    TRAFFIC_UNITS,
    WRITE_SIZE_SHIFT,
)
from inspector.model.finding import Element
from inspector.model.location import Location
from inspector.model.outlined import is_generated, is_outlined
from inspector.toolchain.headers import is_system_file
from inspector.trace.measures import SAMPLE, Samples, SharedLine
from inspector.trace.table import Column

Stack = tuple[Location, ...]
_HEADER_WORDS = 9
_PARTS_NAMED = 8


def weighing(target: Target) -> Target:
    return dataclasses.replace(target, dialect=WeighingX86())


class Sampler:
    additions = Additions(("tsan_unchecked.c", "profile.c"), ("__inspector_turn", "__inspector_preempted"))

    def __init__(self, machine: Machine, symbolizer: Symbolizer) -> None:
        self._machine, self._symbolizer = machine, symbolizer
        self._numbers: dict[tuple[int, ...], int] = {}  # of stacks, by the words that the guest wrote
        self._stacks: dict[tuple[Stack, Stack], int] = {}  # as `Samples.stacks` and `call_lines`
        self._sent_stacks = 0
        self._places: dict[int, tuple[Stack, Stack]] = {}
        self._headers = array("q")  # as the guest wrote them, with the stack's number first
        self._sent_words = 0

    def drain(self) -> None:
        machine = self._machine
        count = machine.word_at("__inspector_sample_words")
        words = machine.memory.array(machine.symbol("__inspector_samples"), "i8", count).tolist()
        machine.memory.write(machine.symbol("__inspector_sample_words"), 0)
        start = 0
        while start < count:
            length, forking, _, _, _, facts, address, _, _ = header = words[start : start + _HEADER_WORDS]
            key = (
                forking,
                address * bool(facts & IS_LIBRARY),
                *words[start + _HEADER_WORDS - 1 : start + length],
            )
            if key not in self._numbers:
                self._numbers[key] = self._stacks.setdefault(self._stack(*key), len(self._stacks))
            header[0] = self._numbers[key]
            self._headers.extend(header)
            start += length

    def take(self, is_last: bool) -> Samples:
        self.drain()
        stack, _, time, _, weight, facts, *_ = self._columns(self._sent_words)
        rows = np.zeros(len(time), SAMPLE)
        rows["time"], rows["weight"], rows["stack"] = time, weight, stack
        rows["traffic"] = weight * (facts >> TRAFFIC_SHIFT & MOST_TRAFFIC) / TRAFFIC_UNITS
        stacks = [*self._stacks][self._sent_stacks :]
        self._sent_words, self._sent_stacks = len(self._headers), len(self._stacks)
        shared_lines = self._shared_lines() if is_last else []
        return Samples(
            rows.tobytes(), [each[0] for each in stacks], [each[1] for each in stacks], shared_lines
        )

    def _columns(self, first_word: int) -> Column:
        return np.array(self._headers[first_word:], np.int64).reshape(-1, _HEADER_WORDS).T

    def _stack(self, forking: int, library: int, code: int, *words: int) -> tuple[Stack, Stack]:
        """The first `forking` of the frames are the initial thread's, if another thread was sampled."""
        frames = [self._symbolizer.site(word & 0xFFFFFFFF).location for word in words]
        callers, own = frames[:forking], frames[forking:]
        forked = next((index for index, each in enumerate(callers) if is_outlined(each.function)), forking)
        callers = callers[:forked] if own and is_outlined(own[0].function) else []
        (*inlined, line), here = self._place(code)
        called = [Location(function=self._machine.memory.string(library))] if library else []
        calls = (self._symbolizer.site(word >> 32).location for word in reversed(words[forking:]))
        return (*callers, *own, *inlined, *called, line), (*here, *(each for each in calls if each.line))

    def _place(self, code: int) -> tuple[Stack, Stack]:
        """The inlined functions and the line, and where each stands. None is in a library's header."""
        if code not in self._places:
            info, address = self._symbolizer.debug_info, code - self._machine.bias
            frames = info.frames_at(address)
            own = [each for each in frames if not is_system_file(each.file)]
            inlined = [
                replace(info.declared(entry), function=frame.function)
                for frame, entry in zip(frames[:-1], info.functions_at(address), strict=False)
                if frame in own and not is_generated(frame.function)
            ]
            lines = tuple(Location(each.file, each.line, each.function) for each in own if each.line)
            line = Location(lines[0].file, lines[0].line) if lines else Location()
            self._places[code] = (*inlined[::-1], line), lines
        return self._places[code]

    def _shared_lines(self) -> list[SharedLine]:
        stack, _, time, thread, weight, facts, address, code, _ = self._columns(0)
        writes = np.zeros(len(time), WRITE)
        for name, column in {"stack": stack, "time": time, "thread": thread, "weight": weight}.items():
            writes[name] = column
        writes["address"], writes["code"], writes["is_atomic"] = address, code, facts & IS_ATOMIC != 0
        writes["is_call"] = facts & IS_LIBRARY != 0
        writes["size"] = facts >> WRITE_SIZE_SHIFT & MOST_WRITE_SIZE
        writes["count"] = weight / np.maximum(facts & (1 << TRAFFIC_SHIFT) - 1, 1)
        by_variable: dict[tuple[object, bool], list[Column]] = {}
        statics: list[Datum] | None = None
        for group in contended_writes(writes[writes["size"] > 0]):
            statics = self._statics() if statics is None else statics
            owner = next((each for each in statics if int(group["address"][0]) in each.span()), None)
            key = statics.index(owner) if owner else str(group["code"].min())
            by_variable.setdefault((key, bool(group["is_atomic"][0])), []).append(group)
        return [
            self._shared_line(
                np.concatenate(groups), statics[key] if statics and isinstance(key, int) else None
            )
            for (key, _), groups in by_variable.items()
        ]

    def _statics(self) -> list[Datum]:
        context = Context(bias=self._machine.bias)
        found = (variable_in(context, entry) for entry in self._symbolizer.debug_info.static_variables)
        return [*filter(None, found)]

    def _shared_line(self, writes: Column, owner: Datum | None) -> SharedLine:
        addresses = np.unique(writes["address"])[:_PARTS_NAMED].tolist()
        codes, counts = np.unique(writes["code"], return_counts=True)
        lines = (self._place(code)[0][-1] for code in codes[np.argsort(-counts, kind="stable")].tolist())
        if is_call := bool(writes["is_call"][0]):
            memory, parts = Element(), [self._machine.memory.string(addresses[0])]
        elif owner:
            first = owner.part_at(addresses[0])
            memory = Element(owner.expression, first.index, None, str(first), len(owner.span()))
            parts = [str(owner.part_at(address)) for address in addresses]
        else:
            memory, parts = Element(), [f"byte {address - addresses[0]}" for address in addresses]
        return SharedLine(
            memory,
            [*dict.fromkeys(parts)],
            np.unique(writes["thread"]).tolist(),
            [*dict.fromkeys(each for each in lines if each.line)],
            int(np.bincount(writes["stack"]).argmax()),
            int(writes["count"].sum()),
            bool(writes["is_atomic"][0]),
            is_call,
        )
