"""Makes the accesses of some lines record their values, and those of the OpenMP loops' variables around them.

It works on a front end's IR, before the race probes. Its calls keep those probes from being moved or merged.
"""

import re
from collections.abc import Iterator, Set

from inspector.ir.instructions import Instruction, parse_call
from inspector.ir.module import Function
from inspector.ir.syntax import LOCAL, quote, unquote
from inspector.machine.probe_codes import SAMPLE_BYTES
from inspector.model.build import Stage
from inspector.passes.editor import Editor
from inspector.passes.race_probes.constructs import is_counter
from inspector.passes.race_probes.flow import Loop
from inspector.passes.race_probes.locals import Locals

Line = tuple[str, int]  # a file's path, and a number

_DECLARATION = re.compile(r"#dbg_declare\(ptr (%[^,]+), (!\d+),")
_LOCATION = re.compile(r", !dbg (!\d+)")
_NAME = re.compile(r'\bname: ("[^"]*")')
_TYPE = re.compile(r" (?:type|baseType): (!\d+)")
_INTEGERS = ("i8", "i16", "i32", "i64")
_NO_ACCESS = re.compile(r"llvm\.(?!mem|masked|x86)|__kmpc_|omp_")
_OWN_MEMORY = "nocallback nofree nomerge nounwind willreturn memory(argmem: read, inaccessiblemem: readwrite)"
_ADDRESS = "ptr readnone captures(none)"
_HOOKS = {
    "leave_iteration": ("void", _ADDRESS),
    "loop_variable": ("void", _ADDRESS, "ptr", "i64"),
    "begin_sample": ("i32",),
    "end_sample": ("void", "i32 zeroext", "ptr readonly captures(none)", "i64"),
}


def add_samples(ir: str, watched: Set[Line], callers: Set[Line]) -> str:
    """Loops are followed in the functions that hold a line of either kind."""
    editor = Editor(Stage("", ir), "samples")
    module, is_changed = editor.module, False
    wanted = module.metadata.locations_at(watched | callers)
    for function in module.functions if wanted else ():
        locations = _LOCATION.findall("\n".join(module.lines[function.first + 1 : function.last]))
        if not wanted.isdisjoint(locations) and "naked" not in function.attributes:
            lines = [module.metadata.place(each.attachment("dbg")) for each in function.instructions]
            sampler = _Sampler(editor, function)
            is_changed |= sampler.follow_loops() or not watched.isdisjoint(lines)
            for instruction, line in zip(function.instructions, lines, strict=True):
                if line in watched:
                    sampler.sample(instruction)
    return editor.finish().ir if is_changed else ir


class _Sampler:
    """For one function."""

    def __init__(self, editor: Editor, function: Function) -> None:
        self._editor, self._function, self._locals = editor, function, Locals(function)
        self._nodes = function.module.metadata.nodes
        text = "\n".join(function.module.lines[function.first : function.last])
        self._variables = {slot: self._nodes.get(node, "") for slot, node in _DECLARATION.findall(text)}
        self._has_lanes = "!llvm.access.group" in text or " i1 true" in "".join(self._loop_properties(text))

    def _loop_properties(self, text: str) -> Iterator[str]:
        for loop in re.findall(r"!llvm\.loop (!\d+)", text):
            yield from (self._nodes.get(node, "") for node in re.findall(r"!\d+", self._nodes.get(loop, "")))

    def sample(self, instruction: Instruction) -> None:
        """A call gives no value. Lanes can race even on variables that never leave their function."""
        access, after = self._function.accesses.get(instruction.first), instruction.last + 1
        address, size = "null", 0
        if access:
            is_private = not self._has_lanes and self._locals.is_unshared(access.pointer)
            if is_private or access.pointer_type != "ptr":
                return
            address, size = access.pointer, self._function.module.layout.store_size(access.type) or 0
        elif (
            instruction.opcode not in ("call", "invoke")
            or instruction.tail == "musttail"
            or _NO_ACCESS.match(parse_call(instruction).callee)
        ):
            return
        elif instruction.opcode == "invoke":
            flow = self._locals.flow
            target = re.findall(rf"to label ({LOCAL.pattern})", instruction.operands)[-1]
            first = flow.blocks[target].instructions[0]
            if len(flow.predecessors[target]) != 1 or first.opcode == "phi":
                return
            after = first.first
        number = self._editor.fresh("sample")
        end = self._call(instruction, "end_sample", number, address, size if size <= SAMPLE_BYTES else 0)
        self._editor.insert_before(
            instruction.first, f"  {number} = {self._call(instruction, 'begin_sample').lstrip()}"
        )
        self._editor.insert_before(after, end)

    def follow_loops(self) -> bool:
        """Whether it has any."""
        flow, editor, has_any = self._locals.flow, self._editor, False
        for loop in flow.loops:
            counters = (
                each for each in self._locals.pointers([loop.header], "load") if self._is_counter(each)
            )
            counter = next(counters, "")
            stores = [*self._stores_of_variables(loop, counter)] if counter else []
            if not stores:
                continue
            has_any = True
            exits = (flow.blocks[target].instructions for target in dict.fromkeys(to for _, to in loop.exits))
            firsts = (next(i for i in body if i.opcode not in ("phi", "landingpad")) for body in exits)
            for instruction in (stores[0], *firsts):
                editor.insert_before(instruction.first, self._call(stores[0], "leave_iteration", counter))
            for store in stores:
                self._note_variable(store, counter)
        return has_any

    def _note_variable(self, store: Instruction, counter: str) -> None:
        editor, access = self._editor, self._function.accesses[store.first]
        is_signed, value = self._is_signed(access.pointer), access.value
        if access.type != "i64":
            value, widen = editor.fresh("sample"), "sext" if is_signed else "zext"
            editor.insert_after(store.last, f"  {value} = {widen} {access.type} {access.value} to i64")
        name, text = f"@{editor.fresh('sample')[1:]}", f"{'us'[is_signed]}{self._name(access.pointer)}\0"
        editor.define(name, f"{name} = private constant [{len(text.encode())} x i8] c{quote(text)}")
        editor.insert_after(store.last, self._call(store, "loop_variable", counter, name, value))

    def _stores_of_variables(self, loop: Loop, counter: str) -> Iterator[Instruction]:
        """Clang works each of the user's variables out from one counter, which their code cannot name."""
        derived: set[str | None] = set()
        linear: set[str | None] = set()
        for instruction in self._locals.flow.instructions(loop.blocks):
            access = self._function.accesses.get(instruction.first)
            if access is None:
                for values in (derived, linear):
                    if not values.isdisjoint(LOCAL.findall(instruction.operands)):
                        values.add(instruction.result)
            elif instruction.opcode == "load":
                if access.pointer == counter or ".linear.start" in access.pointer:
                    (derived if access.pointer == counter else linear).add(instruction.result)
            elif access.value in derived - linear and access.type in _INTEGERS:
                name = self._name(access.pointer)
                if name and not name.startswith((".", "__")):
                    yield instruction

    def _is_counter(self, slot: str) -> bool:
        return is_counter(slot, self._name(slot))

    def _name(self, slot: str) -> str:
        name = _NAME.search(self._variables.get(slot, ""))
        return unquote(name[1]) if name else ""

    def _is_signed(self, slot: str) -> bool:
        node = self._variables[slot]
        while inner := _TYPE.search(node):
            node = self._nodes.get(inner[1], "")
        return "DW_ATE_signed" in node

    def _call(self, beside: Instruction, hook: str, *arguments: object) -> str:
        result, *types = _HOOKS[hook]
        reference = self._editor.declare(result, f"__inspector_{hook}", ", ".join(types), _OWN_MEMORY)
        operands = ", ".join(f"{kind} {value}" for kind, value in zip(types, arguments, strict=True))
        return f"  call {result} {reference}({operands}){self._editor.debug_suffix(self._function, beside)}"
