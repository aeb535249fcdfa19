"""Moves probes out of optimised inner loops: one then records all its evenly spaced accesses."""

import re
from collections.abc import Iterable, Iterator

from inspector.ir.calls import has_attribute
from inspector.ir.function import Function
from inspector.ir.instructions import Call, Instruction, parse_call
from inspector.ir.module import Module
from inspector.ir.syntax import LOCAL, split_operands, split_type
from inspector.passes.captures import pointer_sources
from inspector.passes.editor import Editor
from inspector.passes.race_probes.flow import Flow, Loop
from inspector.passes.race_probes.hooks import ACCESS, Hooks
from inspector.passes.race_probes.listing import AddressList
from inspector.passes.race_probes.loops import redirected

# These wrap only at 32 bits, and no array is walked that far in one loop.
_WIDE_CAST = re.compile(r"(?:\w+ )*(?:i32|i64|ptr) \S+ to (?:i32|i64|ptr)")
_CAST_IDIOM = re.compile(r"ashr exact i64 \S+, (?:29|30|31|32)|and i64 \S+, 4294967295")
_CASTS = ("sext", "zext", "trunc", "ptrtoint", "inttoptr")


def plain_probes(instructions: Iterable[Instruction]) -> Iterator[tuple[Instruction, list[str]]]:
    """Each probe of an ordinary access, with its address, code and name."""
    for instruction in instructions:
        if f"@{ACCESS}(" in instruction.operands:
            values = [argument.value for argument in parse_call(instruction).arguments]
            if values[1].isdecimal():
                yield instruction, values


def hoist_probes(editor: Editor, calls: Hooks, function: Function) -> None:
    flow = Flow(function)
    edges = _Edges(editor, function, flow)
    headers = {loop.header for loop in flow.loops}
    for loop in flow.loops:
        if len(headers & loop.blocks) == 1 and _is_simple(function, flow, loop):
            _LoopHoister(editor, calls, function, flow, loop).hoist(edges)
    edges.finish()


def _is_simple(function: Function, flow: Flow, loop: Loop) -> bool:
    """Every iteration runs to the latch, and nothing in the loop synchronises or frees."""
    ends = [*loop.entries, *loop.latches]
    if len(ends) != 2 or [source for source, _ in loop.exits] != loop.latches:
        return False
    calls = (parse_call(i) for i in flow.instructions(loop.blocks) if i.opcode == "call")
    has_branches = all(flow.blocks[label].instructions[-1].opcode == "br" for label in ends)
    return has_branches and all(_is_harmless(function.module, call) for call in calls)


def _is_harmless(module: Module, call: Call) -> bool:
    callee = module.function(call.callee)
    if callee and not callee.is_definition and "errnomem" in callee.attributes.get("memory"):
        return has_attribute(module, call, "willreturn") and has_attribute(module, call, "nofree")  # libm
    promises = ("willreturn", "nofree", "nosync")
    return call.callee.startswith("llvm.mem") or all(has_attribute(module, call, p) for p in promises)


class _Edges:
    """Puts code on edges. One edge may leave a loop and enter the next."""

    def __init__(self, editor: Editor, function: Function, flow: Flow) -> None:
        self._editor = editor
        self._function = function
        self._blocks = flow.blocks
        self._code: dict[tuple[str, str], tuple[str, list[str]]] = {}

    def put(self, source: str, target: str, lines: list[str]) -> str:
        """Gives the label of the edge's new block."""
        label, code = self._code.setdefault((source, target), (self._editor.fresh("race"), []))
        code += lines
        return label

    def finish(self) -> None:
        editor = self._editor
        for (source, target), (label, code) in self._code.items():
            editor.insert_before(self._function.last, f"{label[1:]}:", *code, f"  br label {target}")
            branch = self._blocks[source].instructions[-1].first
            editor.replace_line(branch, redirected(editor.line(branch), target, label))
            for phi in (i for i in self._blocks[target].instructions if i.opcode == "phi"):
                editor.replace_line(
                    phi.first, editor.line(phi.first).replace(f", {source} ]", f", {label} ]")
                )


class _LoopHoister:
    def __init__(self, editor: Editor, calls: Hooks, function: Function, flow: Flow, loop: Loop) -> None:
        self._editor = editor
        self._calls = calls
        self._function = function
        self._flow = flow
        self._loop = loop
        self._inside = {i.result: i for i in flow.instructions(loop.blocks) if i.result}
        self._header_phis = {i.result for i in flow.blocks[loop.header].instructions if i.opcode == "phi"}
        self._affine: dict[str, bool] = {}
        self._first_values: dict[str, str] = {}
        self._afterwards: list[str] = []

    def hoist(self, edges: _Edges) -> None:
        editor, flow, loop = self._editor, self._flow, self._loop
        latch, count = loop.latches[0], editor.fresh("race")
        beforehand: list[str] = []
        always_run = {i.first for i in flow.instructions(b for b in loop.blocks if flow.dominates(b, latch))}
        # A list's length would change in every lap of a loop that spins, which would then look busy.
        may_spin = any(i.operands.startswith("volatile") for i in flow.instructions(loop.blocks))
        for probe, (address, how, name) in plain_probes(flow.instructions(loop.blocks)):
            before: list[str] = []
            within: list[str] = []
            after: list[str] = []
            if name in self._inside:
                continue
            if probe.first not in always_run or not self._is_affine(address):
                if may_spin:
                    continue
                listed = AddressList(editor, self._calls, self._function, address, how, name)
                before, within, after = listed.before_loop, listed.in_loop, listed.after_loop
            elif address in self._inside:
                first = self._first_value(address)
                after = [self._calls.plain("__inspector_accesses", first, address, count, how, name)]
            else:  # before the loop, which may never end
                before = [self._calls.plain(ACCESS, address, how, name)]
            suffix = editor.debug_suffix(self._function, probe)
            beforehand += (f"  {line}{suffix}" for line in before)
            self._afterwards += (f"  {line}{suffix}" for line in after)
            editor.replace(probe, *(f"  {line}{suffix}" for line in within))
        if not beforehand and not self._afterwards:
            return
        entry = edges.put(loop.entries[0], loop.header, beforehand)
        edges.put(latch, loop.exits[0][1], self._afterwards)
        following = editor.fresh("race")
        phi = f"  {count} = phi i64 [ 1, {entry} ], [ {following}, {latch} ]"
        editor.insert_before(flow.blocks[loop.header].instructions[0].first, phi)
        editor.insert_before(
            flow.blocks[latch].instructions[-1].first, f"  {following} = add nuw i64 {count}, 1"
        )

    def _varying(self, instruction: Instruction) -> list[str]:
        return [value for value in LOCAL.findall(instruction.operands) if value in self._inside]

    def _is_affine(self, value: str) -> bool:
        """Whether the value changes by the same amount in every iteration."""
        if value in self._inside and value not in self._affine:
            self._affine[value] = self._judge(self._inside[value])
        return self._affine.get(value, True)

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
        return linear and all(map(self._is_affine, varying))

    def _is_counter(self, phi: Instruction) -> bool:
        """Its next value is itself plus amounts that the loop does not change."""
        value = self._incoming(phi, self._loop.latches[0])
        while value != phi.result:
            step = self._inside.get(value)
            varying = self._varying(step) if step else []
            if step is None or len(varying) != 1 or not (_adds(step) or step.opcode == "sub"):
                return False
            is_subtrahend = step.opcode == "sub" and step.operands.endswith(f" {varying[0]}")
            if is_subtrahend or (step.opcode == "getelementptr" and pointer_sources(step) != varying):
                return False
            value = varying[0]
        return split_type(phi.operands)[0] in ("i32", "i64", "ptr")

    def _incoming(self, phi: Instruction, label: str) -> str:
        pairs = (
            split_operands(pair[2:-2]) for pair in split_operands(phi.operands[phi.operands.index("[ ") :])
        )
        return next(value for value, source in pairs if source == label)

    def _first_value(self, value: str) -> str:
        """Computes again, after the loop, what the value was in the first iteration."""
        instruction = self._inside.get(value)
        if instruction is None:
            return value
        if instruction.opcode == "phi":
            return self._incoming(instruction, self._loop.entries[0])
        if value not in self._first_values:
            operands = LOCAL.sub(lambda name: self._first_value(name[0]), instruction.operands)
            self._first_values[value] = self._editor.fresh("race")
            self._afterwards.append(f"  {self._first_values[value]} = {instruction.opcode} {operands}")
        return self._first_values[value]


def _adds(instruction: Instruction) -> bool:
    is_disjoint = instruction.opcode == "or" and instruction.operands.startswith("disjoint ")
    return is_disjoint or instruction.opcode in ("add", "getelementptr")
