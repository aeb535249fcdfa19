"""Tells the iterations of simd loops apart, and what is each one's own from what they share."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from inspector.ir.instructions import CALLS, Call, Instruction, parse_call
from inspector.ir.syntax import split_operands, split_type
from inspector.machine.probe_codes import Probe
from inspector.passes.editor import Editor
from inspector.passes.race_probes import hooks
from inspector.passes.race_probes.accesses import AccessProber, copied_bytes
from inspector.passes.race_probes.flow import Loop
from inspector.passes.race_probes.hooks import Hooks
from inspector.passes.race_probes.locals import Locals
from inspector.passes.race_probes.loops import LoopMarker, Rewrite
from inspector.passes.race_probes.variables import Variables

SIMD_MARK = '!"llvm.loop.vectorize.enable", i1 true'

_TASK_REDUCTION = "@__kmpc_task_reduction_get_th_data("
_COPY_SIZE = "__inspector_reduction_copy_size"
_ORDERED_SIMD = "@__captured_stmt"
_SCAN = "%omp.inscan.reduce"
_SCAN_PHASE = re.compile(r"%omp\.(?:before|after)\.scan\.bb")
_LATER_LANES = 1 << 16
_ANY_DISTANCE = 1 << 62
_WIDTH = re.compile(r'"llvm.loop.vectorize.width", i32 (\d+)')


class SimdMarker(LoopMarker):
    def __init__(self, editor: Editor, calls: Hooks, variables: Variables, stack: Locals) -> None:
        super().__init__(editor, calls, stack)
        self._declarations = variables.declarations(stack.function)
        self._prober = AccessProber(editor, calls, variables, stack)

    def mark(self) -> None:
        for loop in self._outermost(lambda loop: self._safelen(loop) > 1):
            shared = self._shared_by_simd_lanes(loop)
            budget = self._budget(_LATER_LANES)
            marker = self._calls.call(hooks.SIMD_LANE, budget, self._safelen(loop))
            renewals = [*self._renew_private_copies(loop, shared), *self._renew_reduction_copies(loop)]
            self._copy(loop, renewals, marker, budget, Probe.SIMD_END, self._simd_rewrite(loop, shared))

    def _safelen(self, loop: Loop) -> int:
        """How close iterations must be to run together; 0 unless it is a simd loop."""
        flow, nodes = self._stack.flow, self._function.module.metadata.nodes
        node = flow.blocks[loop.latches[0]].instructions[-1].attachment("llvm.loop")
        properties = " ".join(nodes.get(name, "") for name in re.findall(r"!\d+", nodes.get(node, "")))
        if SIMD_MARK not in properties:
            return 0
        if "llvm.loop.parallel_accesses" in properties:
            is_nameless = loop.header[1:].isdecimal() and not self._declarations
            return _ANY_DISTANCE * (is_nameless or self._is_openmps(loop))
        if not self._is_openmps(loop):
            return 0
        width = _WIDTH.search(properties)
        return int(width[1]) if width else _ANY_DISTANCE * any(self._turns(loop))

    def _is_openmps(self, loop: Loop) -> bool:
        """`#pragma clang loop` gives the same properties, but no counter of this name."""
        counters = list(self._stack.pointers([loop.header], "load"))
        names = [self._declarations[c].name if c in self._declarations else c for c in counters]
        return any(".omp.iv" in name for name in names)

    def _turns(self, loop: Loop) -> Iterator[tuple[Instruction, int]]:
        """Lanes take turns at a scan and at `ordered simd`. Gives the notes due before instructions."""
        flow = self._stack.flow
        for label in loop.blocks:
            body = flow.blocks[label].instructions
            if label.startswith(_SCAN):
                yield body[0], Probe.ACQUIRE
                for phase in filter(_SCAN_PHASE.match, loop.blocks):
                    if flow.dominates(label, phase):
                        yield flow.blocks[phase].instructions[0], Probe.RELEASE
            for call, following in pairwise(body):
                if _ORDERED_SIMD in call.operands:
                    yield from ((call, Probe.ACQUIRE), (following, Probe.RELEASE))

    def _shared_by_simd_lanes(self, loop: Loop) -> set[str]:
        """The user's own variables from outside the loop, but for scalars that it only reads."""
        blocks = [
            self._stack.flow.blocks[label].instructions
            for label in self._stack.flow.blocks.keys() & loop.blocks
        ]
        first, last = min(body[0].first for body in blocks), max(body[-1].last for body in blocks)
        stored = set(self._stack.pointers(loop.blocks, "store"))
        return {
            alloca
            for alloca, declaration in self._declarations.items()
            if declaration.is_users and not first <= declaration.line_index <= last
            if alloca not in self._stack.scalars or alloca in stored
        }

    def _renew_private_copies(self, loop: Loop, shared: set[str]) -> Iterator[str]:
        flow, layout = self._stack.flow, self._function.module.layout
        for label, block in flow.blocks.items():
            if label in loop.blocks or not flow.dominates(label, loop.header):
                continue
            for alloca in block.instructions:
                name = alloca.result or ""
                if alloca.opcode != "alloca" or name in shared or self._stack.is_unshared(name):
                    continue
                element, *others = split_operands(alloca.operands)
                size: object = layout.allocation_size(element)
                for count_type, count in (split_type(other) for other in others if other.startswith("i64 ")):
                    product = self._editor.fresh("race")
                    yield f"{product} = mul {count_type} {count}, {size}"
                    size = product
                yield self._calls.note(Probe.FORGET, name, size)

    def _renew_reduction_copies(self, loop: Loop) -> Iterator[str]:
        """The runtime holds those of a task reduction, and only it knows their sizes."""
        flow, editor = self._stack.flow, self._editor
        for label, block in flow.blocks.items():
            if label in loop.blocks or not flow.dominates(label, loop.header):
                continue
            for call in (each for each in block.instructions if _TASK_REDUCTION in each.operands):
                size, measure = editor.fresh("race"), editor.declare("i64", _COPY_SIZE, "ptr")
                editor.insert_after(call.last, f"  {size} = call i64 {measure}(ptr {call.result})")
                yield self._calls.note(Probe.FORGET, call.result or "null", size)

    def _simd_rewrite(self, loop: Loop, shared: set[str]) -> Rewrite:
        counter = next(self._stack.pointers([loop.header], "load"), "null")  # an address of this thread's
        notes = defaultdict(list)
        for instruction, code in self._turns(loop):
            notes[instruction.first].append(f"  {self._calls.note(code, counter)}")

        def probed(instruction: Instruction, lines: list[str]) -> list[str]:
            if access := self._function.accesses.get(instruction.first):
                alloca = self._stack.captures.alloca_of(access.pointer)
                if alloca in shared and not access.ordering and self._stack.is_unshared(access.pointer):
                    return [self._prober.probe_of(instruction, access), *lines]
            elif instruction.opcode in CALLS and "@llvm." not in instruction.operands:
                # A callee's variables are each lane's own, and are known by lying below the loop's frame.
                call = parse_call(instruction)
                end = f"{call.target}({call.argument_text})"
                return [*self._renew_arguments(call), lines[0].replace(end, f"{end} noinline", 1), *lines[1:]]
            return lines

        return lambda instruction, lines: [*notes[instruction.first], *probed(instruction, lines)]

    def _renew_arguments(self, call: Call) -> Iterator[str]:
        """Those passed by value in memory are the callee's too, but lie at the bottom of the loop's frame."""
        if size := sum(copied_bytes(self._function, argument) for argument in call.arguments):
            bottom, save = self._editor.fresh("race"), self._editor.declare("ptr", "llvm.stacksave.p0", "")
            yield f"  {bottom} = call ptr {save}()"
            yield f"  {self._calls.note(Probe.FORGET, bottom, size + 8 * len(call.arguments))}"
