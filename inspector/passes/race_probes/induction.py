"""Values that change by the same amount in every iteration of an optimised loop."""

import re

from inspector.ir.instructions import Instruction
from inspector.ir.syntax import LOCAL, split_operands, split_type
from inspector.passes.captures import pointer_sources
from inspector.passes.editor import Editor
from inspector.passes.race_probes.flow import Flow, Loop

# These wrap only at 32 bits, and no array is walked that far in one loop.
_WIDE_CAST = re.compile(r"(?:\w+ )*(?:i32|i64|ptr) \S+ to (?:i32|i64|ptr)")
_CAST_IDIOM = re.compile(r"ashr exact i64 \S+, (?:29|30|31|32)|and i64 \S+, 4294967295")
_EXIT = re.compile(r"i1 (%\S+), label (%\S+), label %\S+")
_CASTS = ("sext", "zext", "trunc", "ptrtoint", "inttoptr")


class Induction:
    """For one loop."""

    def __init__(self, flow: Flow, loop: Loop) -> None:
        self._loop, self._flow = loop, flow
        self._inside = {i.result: i for i in flow.instructions(loop.blocks) if i.result}
        self._header_phis = {i.result for i in flow.blocks[loop.header].instructions if i.opcode == "phi"}
        self._affine: dict[str, bool] = {}

    def is_invariant(self, value: str) -> bool:
        return value not in self._inside

    def is_affine(self, value: str) -> bool:
        if value in self._inside and value not in self._affine:
            self._affine[value] = self._judge(self._inside[value])
        return self._affine.get(value, True)

    def constant_range(self, counter: str) -> range | None:
        """Its values, if it counts up by one between constants, and nothing else ends the loop."""
        loop, latch = self._loop, self._loop.latches[0]
        if counter not in self._header_phis or [source for source, _ in loop.exits] != loop.latches[:1]:
            return None
        incoming = _incoming(self._inside[counter])
        following, starts = incoming.pop(latch), set(incoming.values())
        branch = _EXIT.fullmatch(self._flow.blocks[latch].instructions[-1].operands)
        step, test = self._inside.get(following), self._inside.get(branch[1] if branch else "")
        if not (branch and step and test) or branch[2] != loop.exits[0][1] or len(starts) != 1:
            return None
        start, end = starts.pop(), test.operands.removeprefix(f"eq i64 {following}, ")
        counts = step.opcode == "add" and step.operands.endswith(f" {counter}, 1")
        return range(int(start), int(end)) if counts and start.isdecimal() and end.isdecimal() else None

    def first_two(self, editor: Editor, value: str, entry: str) -> tuple[list[str], str, str]:
        """Code for the edge from `entry`, and what it makes: an affine value's first and second."""
        code: list[str] = []
        known: dict[tuple[str, bool], str] = {}

        def compute(value: str, is_second: bool) -> str:
            instruction = self._inside.get(value)
            if instruction is None:
                return value
            if instruction.opcode == "phi":
                incoming = _incoming(instruction)
                return compute(incoming[self._loop.latches[0]], False) if is_second else incoming[entry]
            if (value, is_second) not in known:
                operands = LOCAL.sub(lambda name: compute(name[0], is_second), instruction.operands)
                known[value, is_second] = editor.fresh("race")
                code.append(f"{known[value, is_second]} = {instruction.opcode} {operands}")
            return known[value, is_second]

        return code, compute(value, False), compute(value, True)

    def _varying(self, instruction: Instruction) -> list[str]:
        return [value for value in LOCAL.findall(instruction.operands) if value in self._inside]

    def _judge(self, instruction: Instruction) -> bool:
        opcode, operands, varying = instruction.opcode, instruction.operands, self._varying(instruction)
        if opcode == "phi":
            return instruction.result in self._header_phis and self._is_counter(instruction)
        if opcode == "shl":
            linear = operands.rpartition(" ")[2] not in varying
        elif opcode == "mul":
            linear = len(varying) <= 1
        elif opcode in _CASTS:
            linear = _WIDE_CAST.fullmatch(operands) is not None
        else:
            linear = (
                _adds(instruction) or opcode == "sub" or bool(_CAST_IDIOM.fullmatch(f"{opcode} {operands}"))
            )
        return linear and all(map(self.is_affine, varying))

    def _is_counter(self, phi: Instruction) -> bool:
        """Its next value is itself plus amounts that the loop does not change."""
        incoming = _incoming(phi)
        value, *others = {incoming[latch] for latch in self._loop.latches}
        while value != phi.result:
            step = self._inside.get(value)
            varying = self._varying(step) if step else []
            if step is None or len(varying) != 1 or not (_adds(step) or step.opcode == "sub"):
                return False
            is_subtrahend = step.opcode == "sub" and step.operands.endswith(f" {varying[0]}")
            if is_subtrahend or (step.opcode == "getelementptr" and pointer_sources(step) != varying):
                return False
            value = varying[0]
        return not others and split_type(phi.operands)[0] in ("i32", "i64", "ptr")


def _incoming(phi: Instruction) -> dict[str, str]:
    """By the block that each comes from."""
    pairs = (split_operands(pair[2:-2]) for pair in split_operands(phi.operands[phi.operands.index("[ ") :]))
    return {source: value for value, source in pairs}


def _adds(instruction: Instruction) -> bool:
    is_disjoint = instruction.opcode == "or" and instruction.operands.startswith("disjoint ")
    return is_disjoint or instruction.opcode in ("add", "getelementptr")
