"""Makes one probe of several that touch neighbouring bytes, such as a short loop's elements."""

import re
from collections.abc import Iterator, Sequence

from inspector.ir.instructions import Instruction
from inspector.ir.module import Function
from inspector.machine.probe_codes import LONGEST_ACCESS, UNALIGNED, WRITES
from inspector.passes.race_probes.deferring import Probe
from inspector.passes.race_probes.flow import Loop
from inspector.passes.race_probes.induction import Induction

_FLAGS = r"(?:(?:inbounds|nusw|nuw) )*"
_OFFSET = re.compile(rf"(?:getelementptr )?{_FLAGS}\(?i8, ptr ([%@]\S+), i64 (-?\d+)\)?")
_ELEMENT = re.compile(rf"{_FLAGS}(.+), ptr (%\S+|@\S+|getelementptr .+\)), i64 (%\S+)")


class Widener:
    """For one optimised function."""

    def __init__(self, function: Function) -> None:
        self._definitions, self._layout = function.definitions, function.module.layout

    def from_base(self, probe: Probe) -> Probe:
        """The same bytes, with all that is constant of their address in the offset."""
        while match := _OFFSET.fullmatch(self._getelementptr(probe.address)):
            probe = probe._replace(address=match[1], offset=probe.offset + int(match[2]))
        return probe

    def over_loop(self, probe: Probe, loop: Loop, induction: Induction) -> Probe | None:
        """All that a probe touches in a loop of few laps that walks an array."""
        probe, size = self.from_base(probe), _size(probe)
        element = _ELEMENT.fullmatch(self._getelementptr(probe.address))
        if not element or not induction.is_invariant(element[2]):
            return None
        indices = induction.constant_range(element[3])
        if (
            not indices
            or len(indices) * size > LONGEST_ACCESS
            or self._layout.allocation_size(element[1]) != size
        ):
            return None
        first = probe._replace(address=element[2], offset=probe.offset + indices.start * size)
        return _resized(first, len(indices) * size)

    def _getelementptr(self, value: str) -> str:
        if instruction := self._definitions.get(value):
            return instruction.operands if instruction.opcode == "getelementptr" else ""
        return value


def joined(probes: Sequence[tuple[Instruction, Probe]]) -> Iterator[tuple[list[Instruction], Probe]]:
    """Of probes that differ only in offset and size. Gives each run of bytes, and the calls for it."""
    (first, run), *others = sorted(probes, key=lambda pair: pair[1].offset)
    calls = [first]
    for call, probe in others:
        size = max(probe.offset + _size(probe) - run.offset, _size(run))
        if probe.offset <= run.offset + _size(run) and size <= LONGEST_ACCESS:
            run = _resized(run, size)
        else:
            yield calls, run
            calls, run = [], probe
        calls.append(call)
    yield calls, run


def _size(probe: Probe) -> int:
    return (probe.how & ~UNALIGNED) >> 8


def _resized(probe: Probe, size: int) -> Probe:
    return probe._replace(how=size << 8 | probe.how & WRITES | UNALIGNED)
