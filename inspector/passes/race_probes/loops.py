"""Tells the iterations of simd loops and of worksharing loops apart.

Marking every iteration would forbid recording a loop's accesses as ranges. So the loop gets a copy that
marks them, and that hands over to the original when the loop's budget is spent. In unoptimised IR all that
a loop carries is in memory, which lets it change copies at its header.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from inspector.ir.instructions import Call, Instruction, parse_call
from inspector.ir.syntax import LOCAL, split_operands, split_type
from inspector.passes.editor import Editor
from inspector.passes.race_probes import hooks
from inspector.passes.race_probes.accesses import AccessProber, copied_bytes
from inspector.passes.race_probes.flow import Loop
from inspector.passes.race_probes.hooks import Hooks
from inspector.passes.race_probes.locals import Locals
from inspector.passes.race_probes.variables import Variables

SIMD_MARK = '!"llvm.loop.vectorize.enable", i1 true'

_TASK_REDUCTION = "@__kmpc_task_reduction_get_th_data("
_ORDERED_SIMD = "@__captured_stmt"
_SCAN = "%omp.inscan.reduce"
_SCAN_PHASE = re.compile(r"%omp\.(?:before|after)\.scan\.bb")
_LANE_BUDGET = 1 << 16
_ITERATION_BUDGET = 1 << 14
_ANY_DISTANCE = 1 << 62
_LOOP_ENTRY = re.compile(r"@__kmpc_(for_static_init|dispatch_init|dispatch_next)_[48]u?\(")
# libomp's numbers for static without a chunk size, guided, runtime and auto; the same if ordered; distribute.
_FREE_SCHEDULES = (34, 36, 37, 38, 66, 68, 69, 70, 92)
_SCHEDULE_MASK = 0xFF
_COPY = "apart"
_WIDTH = re.compile(r'"llvm.loop.vectorize.width", i32 (\d+)')
_LOOP_PROPERTIES = re.compile(r", !llvm\.(?:loop|access\.group) !\d+")

Rewrite = Callable[[Instruction, list[str]], list[str]]


class LoopMarker:
    """For one function."""

    def __init__(self, editor: Editor, calls: Hooks, variables: Variables, stack: Locals) -> None:
        self._editor = editor
        self._calls = calls
        self._stack = stack
        self._function = stack.function
        self._declarations = variables.declarations(stack.function)
        self._prober = AccessProber(editor, calls, variables, stack)

    def mark_simd_loops(self) -> None:
        if any(_TASK_REDUCTION in instruction.operands for instruction in self._function.instructions):
            return  # the lanes' copy of the variable is the runtime's, and looks shared
        for loop in self._outermost(lambda loop: self._safelen(loop) > 1):
            shared = self._shared_by_lanes(loop)
            marker = self._calls.call(hooks.LANE, self._budget(_LANE_BUDGET), self._safelen(loop))
            renewals = list(self._renew_private_copies(loop, shared))
            self._copy(loop, renewals, marker, hooks.LANES_END, self._lane_rewrite(loop, shared))

    def mark_worksharing_loops(self) -> None:
        bounds = set(self._free_bounds())

        def is_split(loop: Loop) -> bool:
            is_simd = self._safelen(loop) > 1 or loop.header.startswith(f"%{_COPY}.")
            return not is_simd and not bounds.isdisjoint(self._stack.pointers([loop.header], "load"))

        for loop in self._outermost(is_split) if bounds else ():
            marker = self._calls.call("__inspector_iteration", self._budget(_ITERATION_BUDGET))
            self._copy(loop, [], marker, hooks.ITERATIONS_END, lambda instruction, lines: lines)

    def _free_bounds(self) -> Iterator[str]:
        """The variables that hold the end of a thread's share, where a share may end at any iteration."""
        is_free = False
        for instruction in self._function.instructions:
            if instruction.opcode == "call" and (entry := _LOOP_ENTRY.search(instruction.operands)):
                given = [argument.value for argument in parse_call(instruction).arguments]
                if entry[1] != "dispatch_next":
                    is_free = given[2].isdecimal() and int(given[2]) & _SCHEDULE_MASK in _FREE_SCHEDULES
                if is_free and entry[1] != "dispatch_init":
                    yield given[4 if entry[1] == "dispatch_next" else 5]

    def _outermost(self, wanted: Callable[[Loop], bool]) -> list[Loop]:
        chosen: list[Loop] = []
        for loop in self._stack.flow.loops:
            inside = any(loop.header in other.blocks for other in chosen)
            if not inside and wanted(loop) and self._can_copy(loop):
                chosen.append(loop)
        return chosen

    def _safelen(self, loop: Loop) -> int:
        """How close iterations must be to run together; 0 unless it is a simd loop."""
        flow, nodes = self._stack.flow, self._function.module.metadata.nodes
        node = flow.blocks[loop.latches[0]].instructions[-1].attachment("llvm.loop")
        properties = " ".join(nodes.get(name, "") for name in re.findall(r"!\d+", nodes.get(node, "")))
        if SIMD_MARK not in properties:
            return 0
        if "llvm.loop.parallel_accesses" in properties:
            return _ANY_DISTANCE
        counters = [*self._stack.pointers([loop.header], "load")]
        names = [*counters, *(self._declarations[c].name for c in counters if c in self._declarations)]
        width = _WIDTH.search(properties)
        if not any(".omp.iv" in name for name in names):  # `#pragma clang loop` has no such counter
            return 0
        return int(width[1]) if width else _ANY_DISTANCE * any(self._turns(loop))

    def _turns(self, loop: Loop) -> Iterator[tuple[Instruction, int]]:
        """Lanes take turns at a scan and at `ordered simd`. Gives the notes due before instructions."""
        flow = self._stack.flow
        for label in loop.blocks:
            body = flow.blocks[label].instructions
            if label.startswith(_SCAN):
                yield body[0], hooks.ACQUIRE
                for phase in filter(_SCAN_PHASE.match, loop.blocks):
                    if flow.dominates(label, phase):
                        yield flow.blocks[phase].instructions[0], hooks.RELEASE
            for call, following in pairwise(body):
                if _ORDERED_SIMD in call.operands:
                    yield from ((call, hooks.ACQUIRE), (following, hooks.RELEASE))

    def _can_copy(self, loop: Loop) -> bool:
        flow = self._stack.flow
        joins = [loop.header, *(target for _, target in loop.exits)]
        if any(flow.blocks[label].instructions[0].opcode == "phi" for label in joins):
            return False
        defined = {instruction.result for instruction in flow.instructions(loop.blocks)}
        outside = flow.instructions(flow.blocks.keys() - loop.blocks)
        return all(defined.isdisjoint(LOCAL.findall(instruction.operands)) for instruction in outside)

    def _shared_by_lanes(self, loop: Loop) -> set[str]:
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
                yield self._calls.note(hooks.FORGET, name, size)

    def _lane_rewrite(self, loop: Loop, shared: set[str]) -> Rewrite:
        counter = next(self._stack.pointers([loop.header], "load"), "null")  # an address of this thread's
        notes = defaultdict(list)
        for instruction, code in self._turns(loop):
            notes[instruction.first].append(f"  {self._calls.note(code, counter)}")

        def probed(instruction: Instruction, lines: list[str]) -> list[str]:
            if access := self._function.accesses.get(instruction.first):
                alloca = self._stack.captures.alloca_of(access.pointer)
                if alloca in shared and not access.ordering and self._stack.is_unshared(access.pointer):
                    return [self._prober.probe_of(instruction, access), *lines]
            elif instruction.opcode in ("call", "invoke") and "@llvm." not in instruction.operands:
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
            yield f"  {self._calls.note(hooks.FORGET, bottom, size + 8 * len(call.arguments))}"

    def _budget(self, iterations: int) -> str:
        # Out of the program's own data, whose changes tell a busy thread from a hung one.
        return self._calls.variable("race.budget", f'global i64 {iterations}, section "inspector_races"')

    def _copy(self, loop: Loop, preamble: Sequence[str], marker: str, end: int, rewrite: Rewrite) -> None:
        editor, flow, lines = self._editor, self._stack.flow, self._function.module.lines
        defined = [*sorted(loop.blocks), *(i.result for i in flow.instructions(loop.blocks) if i.result)]
        renamed = {name: editor.fresh(_COPY) for name in defined}
        check, answer, affordable = (editor.fresh(_COPY) for _ in range(3))
        suffix = editor.debug_suffix(self._function, flow.blocks[loop.header].instructions[0])
        text = [
            f"{check[1:]}:",
            *(f"  {line}{suffix}" for line in (*preamble, f"{answer} = {marker}")),
            f"  {affordable} = icmp ne i32 {answer}, 0",
            f"  br i1 {affordable}, label {renamed[loop.header]}, label {loop.header}",
        ]
        for label in sorted(loop.blocks, key=lambda label: flow.blocks[label].instructions[0].first):
            text.append(f"{renamed[label][1:]}:")
            start = flow.blocks[label].instructions[0].first
            for instruction in flow.blocks[label].instructions:
                records, start = lines[start : instruction.first], instruction.last + 1
                own = rewrite(instruction, lines[instruction.first : instruction.last + 1])
                for line in (*(record for record in records if "#dbg_declare" in record), *own):
                    line = redirected(_LOOP_PROPERTIES.sub("", line), loop.header, check)
                    text.append(LOCAL.sub(lambda name: renamed.get(name[0], name[0]), line))
        editor.insert_before(self._function.last, *text)
        for entry in loop.entries:
            branch = flow.blocks[entry].instructions[-1]
            for index in range(branch.first, branch.last + 1):
                editor.replace_line(index, redirected(editor.line(index), loop.header, check))
        for target in dict.fromkeys(target for _, target in loop.exits):
            if (first := flow.blocks[target].instructions[0]).opcode != "landingpad":
                editor.insert_before(first.first, f"  {self._calls.note(end)}{suffix}")


def redirected(line: str, old: str, new: str) -> str:
    return re.sub(
        rf"\blabel ({LOCAL.pattern})", lambda use: f"label {new}" if use[1] == old else use[0], line
    )
