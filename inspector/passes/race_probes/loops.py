"""Tells a loop's iterations apart.

Marking every iteration would forbid recording a loop's accesses as ranges. So the loop gets a copy that
marks them, and that hands over to the original when the loop's budget is spent. In unoptimised IR all that
a loop carries is in memory, which lets it change copies at its header.
"""

import re
from collections.abc import Callable, Sequence

from inspector.ir.instructions import Instruction
from inspector.ir.syntax import LOCAL
from inspector.passes.editor import Editor
from inspector.passes.race_probes.flow import Loop
from inspector.passes.race_probes.hooks import Hooks
from inspector.passes.race_probes.locals import Locals

COPY = "apart"  # the stem of the copies' names
_NEXT_CHUNK = re.compile(r"@__kmpc_dispatch_next_[48]u?\(")
_LOOP_PROPERTIES = re.compile(r", !llvm\.(?:loop|access\.group) !\d+")
_RESTING_MARK = "@__inspector_resting_mark"
# A short loop may be entered millions of times after its budget is spent.
_RESTS = """\
define internal i1 @race.rests(ptr %budget) alwaysinline {
entry:
  %field = getelementptr i8, ptr %budget, i64 12
  %seen = load i32, ptr %field, align 4, !nosanitize !{}
  %own = load i32, ptr @__inspector_resting_mark, align 4, !nosanitize !{}
  %rests = icmp eq i32 %seen, %own
  ret i1 %rests
}"""
_LEAVE = """\
define internal void @race.leave(ptr %budget, i32 %end) alwaysinline {{
entry:
  %rests = call i1 @race.rests(ptr %budget)
  br i1 %rests, label %done, label %leave
leave:
  {leave}
  br label %done
done:
  ret void
}}"""

Rewrite = Callable[[Instruction, list[str]], list[str]]


class LoopMarker:
    """For one function."""

    def __init__(self, editor: Editor, calls: Hooks, stack: Locals) -> None:
        self._editor = editor
        self._calls = calls
        self._stack = stack
        self._function = stack.function

    def _outermost(self, wanted: Callable[[Loop], bool]) -> list[Loop]:
        chosen: list[Loop] = []
        for loop in self._stack.flow.loops:
            inside = any(loop.header in other.blocks for other in chosen)
            if not inside and wanted(loop) and self._can_copy(loop):
                chosen.append(loop)
        return chosen

    def _can_copy(self, loop: Loop) -> bool:
        flow = self._stack.flow
        joins = [loop.header, *(target for _, target in loop.exits)]
        if any(flow.blocks[label].instructions[0].opcode == "phi" for label in joins):
            return False
        defined = {instruction.result for instruction in flow.instructions(loop.blocks)}
        outside = flow.instructions(flow.blocks.keys() - loop.blocks)
        return all(defined.isdisjoint(LOCAL.findall(instruction.operands)) for instruction in outside)

    def _whole_construct(self, loop: Loop) -> Loop:
        """The loop around it that asks for its chunks, if there is one."""
        flow = self._stack.flow
        around = [other for other in flow.loops if other is not loop and loop.header in other.blocks]
        head = flow.blocks[around[-1].header].instructions if around else ()
        return around[-1] if any(_NEXT_CHUNK.search(each.operands) for each in head) else loop

    def _budget(self, later: int) -> str:
        """A `struct budget` of race_budgets.h. `later` is for the executions after a thread's first."""
        editor, leave = self._editor, self._calls.call("__inspector_leave_loop", "%budget", "%end")
        if not editor.module.function("race.rests"):
            editor.define(_RESTING_MARK, f"{_RESTING_MARK} = external hidden global i32")
            editor.define("@race.rests", _RESTS)
            editor.define("@race.leave", _LEAVE.format(leave=leave))
        # Out of the program's own data, whose changes tell a busy thread from a hung one.
        counts = f"[2 x i64] [i64 {later}, i64 0]"
        return self._calls.variable("race.budget", f'global {counts}, section "inspector_races"')

    def _copy(
        self, loop: Loop, preamble: Sequence[str], marker: str, budget: str, end: int, rewrite: Rewrite
    ) -> None:
        editor, flow, lines = self._editor, self._stack.flow, self._function.module.lines
        defined = [*sorted(loop.blocks), *(i.result for i in flow.instructions(loop.blocks) if i.result)]
        renamed = {name: editor.fresh(COPY) for name in defined}
        enter, rests, begin, check, answer, affordable = (editor.fresh(COPY) for _ in range(6))
        suffix = editor.debug_suffix(self._function, flow.blocks[loop.header].instructions[0])
        text = [
            f"{enter[1:]}:",
            f"  {rests} = call i1 @race.rests(ptr {budget}){suffix}",
            f"  br i1 {rests}, label {loop.header}, label {begin}",
            f"{begin[1:]}:",
            f"  {self._calls.note(end)}{suffix}",  # a caller's loop may still be marking its own iterations
            f"  br label {check}",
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
                editor.replace_line(index, redirected(editor.line(index), loop.header, enter))
        leave = f"call void @race.leave(ptr {budget}, i32 {end:d})"
        exits = {target: self._calls.note(end) for _, target in loop.exits}
        exits |= {target: leave for _, target in self._whole_construct(loop).exits}
        for target, call in exits.items():
            if (first := flow.blocks[target].instructions[0]).opcode not in ("landingpad", "phi"):
                editor.insert_before(first.first, f"  {call}{suffix}")


def redirected(line: str, old: str, new: str) -> str:
    return re.sub(
        rf"\blabel ({LOCAL.pattern})", lambda use: f"label {new}" if use[1] == old else use[0], line
    )
