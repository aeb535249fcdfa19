"""Takes checksums of what each outermost region changes, for `explore` to find where two runs part."""

from collections import Counter
from functools import cache
from zlib import crc32

import msgspec
import numpy as np

from inspector.machine.guest import Host
from inspector.model.location import Location
from inspector.model.region_state import FACT, RegionState
from inspector.races.call_stacks import CallStacks
from inspector.races.scene import Scene

LOCALS = "a local variable"  # that the debug information does not name
_MOST_REGIONS = 500
_BUDGET = 2 << 30  # in bytes
_LEAST_COST = 1 << 14  # of a variable or block, as bytes
_LONGEST_FRAMES = 1 << 16


class RegionStates:
    def __init__(self, host: Host, stacks: CallStacks) -> None:
        self._host, self._budget = host, _BUDGET
        self._block_name = cache(lambda stack: f"the memory allocated at {stacks.readable(0, stack).place}")
        self._states: list[RegionState] = []

    @property
    def is_watching(self) -> bool:
        return self._budget > 0 and len(self._states) < _MOST_REGIONS

    def before_region(self, scene: Scene, stack: range, time: int) -> None:
        self._stack, self._time = stack[:_LONGEST_FRAMES], time
        self._sums, self._frames = self._checksums(scene), self._words(self._stack)

    def after_region(self, scene: Scene, call: int, time: int) -> None:
        changed = {name: value for name, value in self._checksums(scene).items() if value != self._sums[name]}
        frames = self._words(self._stack)
        changed[LOCALS] = crc32(frames[frames != self._frames].tobytes())
        place = self._host.locate(call)
        if self._budget > 0:
            self._states.append(RegionState(Location(place.file, place.line), changed, (self._time, time)))

    def finish(self) -> None:
        self._host.note_fact(FACT, msgspec.json.encode(self._states).decode())

    def _checksums(self, scene: Scene) -> Counter[str]:
        spans = [(f"`{each.datum.expression}`", each.span) for each in scene.variables]
        spans += [(self._block_name(each.stack), each.span) for each in scene.blocks.values() if each.stack]
        sums = Counter[str]()
        for name, span in spans:
            self._budget -= len(span) + _LEAST_COST
            sums[name] += crc32(self._words(span).tobytes()) if self._budget > 0 else 0
        return sums

    def _words(self, span: range) -> "np.ndarray[tuple[int], np.dtype[np.uint32]]":
        """Without addresses, which differ from run to run."""
        memory = self._host.memory
        data = bytearray(memory.peek(span.start, len(span)).ljust(-len(span) % 8 + len(span), b"\0"))
        words = np.frombuffer(data, f"{memory.byte_order}u8")
        words[(words >> 44 != 0) & (words >> 47 == 0)] = 0
        return np.frombuffer(data, np.uint32)
