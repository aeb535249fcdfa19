"""Tells the iterations of simd loops apart, and what is each one's own from what they share."""

from collections import defaultdict
from collections.abc import Iterator

from inspector.ir.instructions import CALLS, Call, Instruction, parse_call
from inspector.ir.syntax import split_operands, split_type
from inspector.machine.probe_codes import Probe
from inspector.passes.editor import Editor
from inspector.passes.race_probes import hooks
from inspector.passes.race_probes.accesses import AccessProber, copied_bytes
from inspector.passes.race_probes.constructs import SimdLoop, simd_loops
from inspector.passes.race_probes.flow import Loop
from inspector.passes.race_probes.hooks import Hooks
from inspector.passes.race_probes.locals import Locals
from inspector.passes.race_probes.loops import LoopMarker, Rewrite
from inspector.passes.race_probes.thread_dependence import FOLLOWED
from inspector.passes.race_probes.variables import Variables

_TASK_REDUCTION = f"@{FOLLOWED['__kmpc_task_reduction_get_th_data']}("
_COPY_SIZE = "__inspector_reduction_copy_size"
LATER_LANES = 1 << 16


class SimdMarker(LoopMarker):
    def __init__(self, editor: Editor, calls: Hooks, variables: Variables, stack: Locals) -> None:
        super().__init__(editor, calls, stack)
        self._declarations = variables.declarations(stack.function)
        self._prober = AccessProber(editor, calls, variables, stack)

    def mark(self) -> None:
        found = {each.loop.header: each for each in simd_loops(self._stack, self._declarations)}
        for loop in self._outermost(lambda loop: loop.header in found):
            simd, shared = found[loop.header], self._shared_by_simd_lanes(loop)
            budget = self._budget(LATER_LANES)
            marker = self._calls.call(hooks.SIMD_LANE, budget, simd.safelen)
            renewals = [*self._renew_private_copies(loop, shared), *self._renew_reduction_copies(loop)]
            self._copy(loop, renewals, marker, budget, Probe.SIMD_END, self._simd_rewrite(simd, shared))

    def _shared_by_simd_lanes(self, loop: Loop) -> set[str]:
        """The user's own variables from outside the loop, but for scalars that it only reads."""
        flow, definitions = self._stack.flow, self._function.definitions
        inside = {
            index
            for body in (flow.blocks[label].instructions for label in loop.blocks)
            for index in range(self._start_of_block(body[0].first), body[-1].last)
        }
        stores = [each.access for each in flow.instructions(loop.blocks) if each.access and each.access.value]
        # The variable of one of Fortran's inner loops is private, though flang makes no copy of it.
        counted = {
            store.pointer
            for store in stores
            if (value := definitions.get(store.value)) and value.opcode == "phi" and self._heads_loop(value)
        }
        stored = {store.pointer for store in stores}
        return {
            alloca
            for alloca, declaration in self._declarations.items()
            if declaration.is_users and declaration.line_index not in inside and alloca not in counted
            if alloca not in self._stack.scalars or alloca in stored
        }

    def _start_of_block(self, index: int) -> int:
        while "#dbg_" in self._function.module.lines[index - 1]:
            index -= 1
        return index

    def _heads_loop(self, phi: Instruction) -> bool:
        flow = self._stack.flow
        return any(phi in flow.blocks[loop.header].instructions for loop in flow.loops)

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

    def _simd_rewrite(self, simd: SimdLoop, shared: set[str]) -> Rewrite:
        counter = next(
            self._stack.pointers([simd.loop.header], "load"), "null"
        )  # an address of this thread's
        notes = defaultdict(list)
        for instruction, takes in simd.turns:
            code = Probe.ACQUIRE if takes else Probe.RELEASE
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
