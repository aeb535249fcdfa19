"""Finds the accesses whose address or execution depends on which thread runs them.

`scratch[omp_get_thread_num()]` is each thread's own, so two iterations or tasks that one thread ran do not
race there. The same holds for what a private variable brings along from the thread's earlier iterations. This
is a taint analysis of one function, by data and by control, which ignores the order of its instructions.
Where a tainted value leaves the function, all that the thread does from then on counts as depending on it.
"""

import re
from collections.abc import Iterator

from inspector.ir.instructions import CALLS, Instruction, parse_call
from inspector.ir.syntax import GLOBAL, LOCAL
from inspector.library_calls.libc import PURE_MATH
from inspector.passes.captures import pointer_sources
from inspector.passes.race_probes.flow import Loop, closure
from inspector.passes.race_probes.locals import Locals, is_nocapture_call

THREAD_NUMBER = "@omp_get_thread_num("
MARK = "inspector.thread"  # the attachment of such an access

# These pick no address by their arguments, and run none of the program's code.
_INERT = re.compile(
    r"llvm\.(?!mem|.*(?:mask|gather))|f?printf$|omp_get_|__kmpc_(?!fork|omp_task|taskloop|copyprivate)"
    rf"|(?:{PURE_MATH})$"
)
# Nearly all results are such numbers. They are followed within a function, but not out of it.
_FLOATING = re.compile(r"(?:^|x )(?:float|double|half|x86_fp80|fp128)\]*(?:,|$)")

Variable = tuple[str, int]  # an alloca, argument or global, and how many pointers are followed from it


class ThreadDependence:
    def __init__(self, stack: Locals, carried: dict[str, set[str]]) -> None:
        """`carried` has the private variables that shared work leaves something in, by the work's block."""
        self._stack, self._flow, self._function = stack, stack.flow, stack.function
        asking = {
            b.label for b in self._function.blocks for i in b.instructions if THREAD_NUMBER in i.operands
        }
        later = self._after({*asking, *carried})
        self._body = [(b.label, i) for b in self._function.blocks if b.label in later for i in b.instructions]
        self._values = {i.result for _, i in self._body if THREAD_NUMBER in i.operands}
        self._variables = {(alloca, 0) for allocas in carried.values() for alloca in allocas}
        self._branches: set[str] = set()
        self._controlled: set[str] = set()  # the blocks that only some threads run
        self._escapes: set[str] = set()  # the blocks that store a tainted value where other functions see it
        known = -1
        while known < (known := len(self._values) + len(self._variables) + len(self._branches)):
            for label, instruction in self._body:
                self._follow(label, instruction)

    def accesses(self) -> Iterator[Instruction]:
        for label, instruction in self._body:
            access = self._function.accesses.get(instruction.first)
            if access and (label in self._controlled or access.pointer in self._values):
                yield instruction

    def exits(self) -> Iterator[Instruction]:
        """The instructions before which other code may learn which thread runs it.

        That holds from then on, so a loop says it once beforehand, and can still have its probes hoisted.
        """
        handovers = list(self._handovers())
        loops = [loop for loop in self._flow.loops if not self._calls_runtime(loop)] if handovers else []
        for label, instruction in handovers:
            if loop := next((loop for loop in loops if label in loop.blocks), None):
                yield from (self._flow.blocks[entry].instructions[-1] for entry in loop.entries)
            else:
                yield instruction

    def _calls_runtime(self, loop: Loop) -> bool:
        return any("@__kmpc_" in instruction.operands for instruction in self._flow.instructions(loop.blocks))

    def _handovers(self) -> Iterator[tuple[str, Instruction]]:
        after_escape = self._after(self._escapes)
        for label, instruction in self._body:
            if instruction.opcode == "ret":
                if label in after_escape or self._hands_over(instruction):
                    yield label, instruction
            elif _is_opaque_call(instruction) and (
                label in after_escape or label in self._controlled or self._hands_over(instruction)
            ):
                yield label, instruction

    def _after(self, labels: set[str]) -> set[str]:
        return closure(labels, self._flow.successors, set())

    def _hands_over(self, instruction: Instruction) -> bool:
        definitions = self._function.definitions
        for value in LOCAL.findall(instruction.operands):
            definition = definitions.get(value)
            if value in self._values and not (definition and _is_floating(definition)):
                return True
            variable = self._variable(value)
            alloca = self._stack.allocas.get(variable[0])
            if variable in self._variables and not (alloca and _FLOATING.search(alloca.operands)):
                return True
        return False

    def _follow(self, label: str, instruction: Instruction) -> None:
        operands = LOCAL.findall(instruction.operands)
        is_tainted = not self._values.isdisjoint(operands)
        if access := self._function.accesses.get(instruction.first):
            variable = self._variable(access.pointer)
            is_own = variable[0] in self._stack.allocas and not variable[1]
            if instruction.opcode == "load":
                is_tainted |= variable in self._variables
            elif access.value in self._values or (is_own and (is_tainted or label in self._controlled)):
                self._variables.add(variable)
                if not (is_own or _FLOATING.search(access.type)):
                    self._escapes.add(label)
        elif instruction.opcode == "phi":
            is_tainted |= any(each in self._controlled or each in self._branches for each in operands)
        elif instruction.opcode in CALLS:
            is_tainted |= any(self._variable(value) in self._variables for value in operands)
        elif is_tainted and instruction.opcode in ("br", "switch") and label not in self._branches:
            self._branches.add(label)
            self._controlled |= self._flow.controlled_by(label)
        if is_tainted and instruction.result:
            self._values.add(instruction.result)

    def _variable(self, pointer: str) -> Variable:
        """Two variables are taken to hold different memory."""
        depth = 0
        while definition := self._function.definitions.get(pointer):
            if definition.opcode == "load":
                pointer, depth = self._function.accesses[definition.first].pointer, depth + 1
            elif definition.opcode != "phi" and (sources := pointer_sources(definition)):
                pointer = sources[0]
            else:
                break
        named = GLOBAL.search(pointer) if pointer[0] != "%" else None
        return named[0] if named else pointer, depth


def _is_opaque_call(instruction: Instruction) -> bool:
    if instruction.opcode not in CALLS or is_nocapture_call(instruction):
        return False
    return not _INERT.match(parse_call(instruction).callee)


def _is_floating(definition: Instruction) -> bool:
    if definition.access:
        return bool(_FLOATING.search(definition.access.type))
    return definition.opcode in ("fadd", "fsub", "fmul", "fdiv", "fneg", "fpext", "fptrunc")
