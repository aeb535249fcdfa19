"""Takes probes out of optimised loops, as far as it can.

While a thread does not synchronise, it makes no difference when its accesses are recorded, or how often.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import IntEnum

from inspector.ir.calls import has_attribute
from inspector.ir.instructions import CALLS, Instruction, parse_call
from inspector.ir.module import Function, Module
from inspector.machine.probe_codes import ACQUIRES, RELEASES, UNALIGNED, WRITES
from inspector.passes.editor import Editor
from inspector.passes.race_probes.deferring import Deferrer, Probe
from inspector.passes.race_probes.flow import Flow, Loop
from inspector.passes.race_probes.hooks import ACCESS, ATOMIC, Hooks
from inspector.passes.race_probes.induction import Induction
from inspector.passes.race_probes.widening import Widener, joined

_MOST_EXIT_CALLS = 2000  # each way out of a loop gets a call for each of its probes
_MOST_LINES = 2  # that keep a probe of the same bytes with nothing between. More would find no other race


class _Effect(IntEnum):
    NONE = 0
    MAY_WAIT = 1  # state that changed in every lap would make a spinning thread look busy
    MAY_SYNCHRONISE = 2  # or free memory


def plain_probes(instructions: Iterable[Instruction]) -> Iterator[tuple[Instruction, list[str]]]:
    """Each probe of an ordinary access, with its address, code and name."""
    for instruction in instructions:
        if f"@{ACCESS}(" in instruction.operands:
            values = [argument.value for argument in parse_call(instruction).arguments]
            if values[1].isdecimal():
                yield instruction, values


class Hoister:
    """For one function."""

    def __init__(self, editor: Editor, calls: Hooks, function: Function) -> None:
        self._editor = editor
        self._function = function
        self._flow = flow = Flow(function)
        self._deferrer = Deferrer(editor, calls, function, flow)
        self._widener = Widener(function)
        self._inductions = {loop.header: Induction(flow, loop) for loop in flow.loops}
        self._effects = {i.first: _effect(function.module, i) for i in function.instructions}
        self._waiting: set[str] = set()
        self._around: defaultdict[str, list[Loop]] = defaultdict(list)  # by block, the innermost first
        for loop in reversed(flow.loops):
            effect = self._effect_of(loop)
            if effect == _Effect.MAY_WAIT:
                self._waiting.add(loop.header)
            for label in loop.blocks if effect != _Effect.MAY_SYNCHRONISE else ():
                self._around[label].append(loop)

    def hoist(self) -> None:
        for (label, *_), neighbours in self._distinct_probes().items():
            for calls, probe in joined(neighbours):
                first, *others = sorted(calls, key=lambda call: call.first)
                if others or self._around[label]:
                    self._editor.replace(first, *self._cheapest(probe, label, self._around[label]))
                for call in others:
                    self._editor.replace(call)
        self._deferrer.finish()

    def _effect_of(self, loop: Loop) -> _Effect:
        flow, body = self._flow, list(self._flow.instructions(loop.blocks))
        can_enter = all(
            flow.blocks[label].instructions[-1].opcode in ("br", "switch", "invoke") for label in loop.entries
        )
        probes = sum(f"@{ACCESS}(" in instruction.operands for instruction in body)
        if not can_enter or probes * len(loop.exits) > _MOST_EXIT_CALLS:
            return _Effect.MAY_SYNCHRONISE  # which keeps its probes as they are
        return max(_Effect.NONE if loop.exits else _Effect.MAY_WAIT, *(self._effects[i.first] for i in body))

    def _distinct_probes(self) -> dict[tuple[str, object], list[tuple[Instruction, Probe]]]:
        """Deletes those that only repeat others. Groups the rest by their block, and all but their extent."""
        editor, flow, metadata = self._editor, self._flow, self._function.module.metadata
        seen: defaultdict[object, list[tuple[str, int, object]]] = defaultdict(list)
        groups: defaultdict[tuple[str, object], list[tuple[Instruction, Probe]]] = defaultdict(list)
        for label in flow.order:
            loops, body = self._around[label], flow.blocks[label].instructions
            stretch: object = loops[-1].header if loops else body[0].first
            for instruction in body:
                if self._effects[instruction.first] == _Effect.MAY_SYNCHRONISE:
                    stretch = instruction.first
                for _, (address, code, name) in plain_probes([instruction]):
                    location, how = instruction.attachment("dbg"), int(code)
                    kind, line = how & WRITES, location and metadata.place(location)
                    earlier = seen[stretch, address, how & ~(WRITES | UNALIGNED), name]
                    covering = [
                        (k, at) for block, k, at in earlier if k >= kind and flow.dominates(block, label)
                    ]
                    if (kind, line) in covering or len({at for _, at in covering} - {line}) >= _MOST_LINES:
                        editor.replace(instruction)
                        continue
                    earlier.append((label, kind, line))
                    suffix = editor.debug_suffix(self._function, instruction)
                    probe = self._widener.from_base(Probe(address, how, name, suffix))
                    alike = stretch, probe.address, kind, name, line, metadata.inlined_at(location)
                    groups[label, alike].append((instruction, probe))
        return groups

    def _cheapest(self, probe: Probe, block: str, loops: list[Loop]) -> list[str]:
        """The lines for a probe that runs whenever `block` does."""
        deferrer, flow = self._deferrer, self._flow
        loops = [loop for loop in loops if self._inductions[loop.header].is_invariant(probe.name)]
        if not loops:
            return deferrer.plain(probe)
        loop, induction = loops[0], self._inductions[loops[0].header]
        in_every_lap = all(flow.dominates(block, latch) for latch in loop.latches)
        if fixed := [other for other in loops if self._inductions[other.header].is_invariant(probe.address)]:
            if not in_every_lap or not all(flow.dominates(block, source) for source, _ in loop.exits):
                return deferrer.once(probe, fixed[-1])
            deferrer.put_before(loop, self._cheapest(probe, loop.header, loops[1:]))
            return []
        if in_every_lap and (whole := self._widener.over_loop(probe, loop, induction)):
            deferrer.put_before(loop, self._cheapest(whole, loop.header, loops[1:]))
            return []
        is_busy = any(other.header not in self._waiting for other in loops)
        if is_busy and in_every_lap and induction.is_affine(probe.address):
            return deferrer.ranged(probe, loop, induction, block)
        return deferrer.plain(probe)


def _effect(module: Module, instruction: Instruction) -> _Effect:
    opcode, access = instruction.opcode, instruction.access
    if opcode == "call" and _is_harmless(module, instruction):
        return _Effect.NONE
    if opcode in (*CALLS, "callbr", "indirectbr"):
        return _Effect.MAY_SYNCHRONISE
    looks_again = access and (access.volatile or access.ordering) and opcode != "store"
    counts = opcode == "atomicrmw" and instruction.operands.startswith(("add", "sub", "f", "m", "um"))
    return _Effect.MAY_WAIT if looks_again and not counts else _Effect.NONE


def _is_harmless(module: Module, instruction: Instruction) -> bool:
    call = parse_call(instruction)
    if call.callee == ATOMIC:
        how = call.arguments[1].value
        return how.isdecimal() and not int(how) >> 8 & (ACQUIRES | RELEASES)
    callee = module.function(call.callee)
    if callee and not callee.is_definition and "errnomem" in callee.attributes.get("memory"):
        return has_attribute(module, call, "willreturn") and has_attribute(module, call, "nofree")  # libm
    # In a deep recursion, the ranges would take too much stack.
    is_shallow = has_attribute(module, call, "willreturn") or has_attribute(module, call, "norecurse")
    promises = (has_attribute(module, call, promise) for promise in ("nounwind", "nofree", "nosync"))
    return call.callee.startswith("llvm.mem") or (is_shallow and all(promises))
