"""What fills a frame: the variables that debug information names, and what the code does with the rest."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from inspector.analysis.frames.report import FunctionStack, Part, PartKind
from inspector.analysis.frames.sizes import prologue_depth, reach
from inspector.analysis.frames.steps import STACK_POINTER, STORE, InstructionSet
from inspector.analysis.frames.variables import Variable, frame_variables
from inspector.analysis.frames.walk import Walk
from inspector.elf.dwarf.units import Entry
from inspector.systemz import abi
from inspector.systemz.packed_stack import locals_end

_WORD = 8
_VECTOR_BYTES = 16
_SMALLEST_ARRAY_COPY = 256  # GCC gives these no name
_TOTALLED = (PartKind.SPILLS, PartKind.PADDING, PartKind.ARGUMENTS, PartKind.SAVED_REGISTERS)


class Slot(NamedTuple):
    start: int  # from the caller's stack pointer
    end: int
    kind: PartKind
    variable: Variable | None = None


def describe_total(function: FunctionStack) -> str:
    total = total_bytes(function.parts)
    if not function.parts or total == function.frame_bytes:
        return f"{function.frame_bytes:,} bytes by -fstack-usage"
    return f"{total:,} bytes, of which -fstack-usage counts {function.frame_bytes:,}"


def total_bytes(parts: Iterable[Part]) -> int:
    """All that the frame takes from the stack, which -fstack-usage may count only in part."""
    return sum(part.size for part in parts if not part.is_shared)


class Layout:
    """The slots cover all of `size`, which holds the return address, pushed arguments and the red zone.

    On a packed s390x stack they go on into the save area that the caller provides.
    """

    def __init__(self, walk: Walk, machine: InstructionSet, entry: Entry | None, name: str) -> None:
        self._reach = reach(walk, machine)
        self.size = max(self._reach, walk.borrowed)
        self._walk, self._machine = walk, machine
        self._body = -prologue_depth(walk, machine)
        self._objects = {use.offset for use in walk.uses if use.is_object}
        variables = []
        if entry and any(-self.size <= use.offset < machine.save_area_bytes for use in walk.uses):
            found = frame_variables(entry, name, machine, walk.bases | {STACK_POINTER: self._body})
            variables = [self._slot_of(variable) for variable in found if self._lives_here(variable)]
        self._top = self._borrowed(variables) if machine.save_area_bytes and self.size else 0
        self._saved = self._pushed() if machine.return_address_bytes else self._stored()
        uses = walk.uses
        if self._saved.get("rax") == self._body:
            # This push saves nothing. It aligns the stack, or makes room for a scalar.
            del self._saved["rax"]
            uses = [
                use for use in uses if all(step.register != STACK_POINTER for step in walk.steps[use.index])
            ]
        self._offsets = sorted({use.offset for use in uses if -self.size <= use.offset < self._top})
        known = list(self._fixed_slots())
        known += (slot for slot in variables if self._offsets and slot.end <= self._top)
        self.slots = sorted([*known, *self._gaps(known)], key=lambda slot: (slot.start, -slot.end))

    def parts(self, *, reduces: bool) -> tuple[Part, ...]:
        """The largest first. Those that are not shared add up to `size`.

        In a function that `reduces`, the private copies are taken to be for that.
        """
        parts: list[Part] = []
        totals, covered = dict.fromkeys(_TOTALLED, 0), -self.size
        for start, end, kind, variable in self.slots:
            shared = min(covered, end) - start
            own, covered = end - start - shared, max(covered, end)
            is_unnamed_copy = kind is PartKind.UNNAMED and own >= _SMALLEST_ARRAY_COPY
            if reduces and (kind is PartKind.PRIVATE_COPY or is_unnamed_copy):
                kind = PartKind.REDUCTION_COPY
            if kind in totals:
                totals[kind] += own
            elif variable:
                origin = "".join(variable.inlined_from[-1:])
                parts += (
                    Part(kind, own, variable.name, origin),
                    Part(kind, shared, variable.name, origin, True),
                )
            elif kind is PartKind.SAVE_AREA and self._top:
                note = f"{own} bytes, less {self._top} borrowed from the caller's"
                parts.append(Part(kind, own - self._top, note))
            else:
                parts.append(Part(kind, own))
        names = {PartKind.SAVED_REGISTERS: ", ".join(self._saved)}
        parts += (Part(kind, size, names.get(kind, "")) for kind, size in totals.items())
        return tuple(sorted((part for part in parts if part.size), key=lambda part: -part.size))

    def _borrowed(self, variables: list[Slot]) -> int:
        """How many bytes of the caller's save area hold this function's data."""
        own = self._body + self._machine.save_area_bytes
        end = max((slot.end for slot in variables if slot.start >= own), default=0)
        saves = {name.replace(STACK_POINTER, abi.STACK_POINTER): at for name, at in self._walk.saved.items()}
        return max(end, locals_end(self.size, saves, (use.offset for use in self._walk.uses), end > 0))

    def _pushed(self) -> dict[str, int]:
        walk = self._walk
        steps = (
            (walk.steps[index][-1], -after) for index, _, after in walk.lowerings if -after >= self._body
        )
        return {step.register: offset for step, offset in steps if step.kind == STORE and offset < -_WORD}

    def _stored(self) -> dict[str, int]:
        """Saves lie at the top of the frame. Lower down, a preserved register holds something else."""
        lowest = self._top - _WORD * (len(self._walk.saved) + 2)
        saved = self._walk.saved.items()
        return {
            name: offset
            for name, offset in saved
            if max(lowest, -self.size) <= offset <= self._top - _WORD and offset not in self._objects
        }

    def _fixed_slots(self) -> Iterator[Slot]:
        machine = self._machine
        if machine.return_address_bytes:
            yield Slot(-machine.return_address_bytes, 0, PartKind.RETURN_ADDRESS)
        if self.size > self._reach:
            yield Slot(-self.size, -self._reach, PartKind.PROFILING)
        if self._walk.depth > -self._body:
            yield Slot(-self._walk.depth, self._body, PartKind.ARGUMENTS)
        if machine.save_area_bytes and self.size + self._top >= machine.save_area_bytes:
            yield Slot(self._body, self._body + machine.save_area_bytes, PartKind.SAVE_AREA)
        yield from (Slot(offset, offset + _WORD, PartKind.SAVED_REGISTERS) for offset in self._saved.values())

    def _lives_here(self, variable: Variable) -> bool:
        top = self._machine.save_area_bytes
        is_inside = variable.size > 0 and -self.size <= variable.offset <= top - variable.size
        return is_inside and (
            variable.is_resident or variable.offset in self._objects or variable.size > _VECTOR_BYTES
        )

    def _slot_of(self, variable: Variable) -> Slot:
        kind = PartKind.PRIVATE_COPY if variable.is_private_copy else PartKind.VARIABLE
        return Slot(variable.offset, variable.offset + variable.size, kind, variable)

    def _gaps(self, known: list[Slot]) -> Iterator[Slot]:
        at = -self.size
        for start, end in [*sorted(slot[:2] for slot in known), (self._top, self._top)]:
            if start > at:
                yield from self._fill(at, start)
            at = max(at, end)

    def _fill(self, at: int, end: int) -> Iterator[Slot]:
        """An object reaches from the address that is passed on to the next such address."""
        offsets = self._offsets[bisect_right(self._offsets, at - 1) : bisect_right(self._offsets, end - 1)]
        objects = [offset for offset in offsets if offset in self._objects]
        first_object = objects[0] if objects else end
        scalars = [offset for offset in offsets if offset < first_object]
        is_outgoing = at == self._body + self._machine.save_area_bytes and bool(self._walk.calls)
        for offset, following in zip(scalars, [*scalars[1:], first_object], strict=False):
            is_outgoing = is_outgoing and offset == at and offset not in self._walk.read
            if offset > at:
                yield Slot(at, offset, PartKind.PADDING)
            at = following if following - offset <= _VECTOR_BYTES else offset + _WORD
            yield Slot(offset, at, PartKind.ARGUMENTS if is_outgoing else PartKind.SPILLS)
        if first_object > at:
            yield Slot(at, first_object, PartKind.PADDING)
        for offset, following in zip(objects, [*objects[1:], end], strict=False):
            yield Slot(offset, following, PartKind.UNNAMED)
