"""Checks for private variables that are read before they are set. It also gives other scalars the value zero.

A variable that may be read unset is filled with a pattern, and those reads compare their values with it. So
any write ends the state and any copy carries it, in whatever code. A read that finds the pattern gives zero.

Without the zeros, the verdict on a flag that was never set would depend on what lay on the stack, and the
optimiser could delete the accesses that follow a test of it.
"""

import re
from collections.abc import Iterator

from inspector.algorithms.integers import signed
from inspector.ir.instructions import Instruction, parse_call
from inspector.ir.module import Function, Module
from inspector.ir.syntax import NAME, split_operands
from inspector.machine.probe_codes import UNSET_PATTERN
from inspector.passes.editor import Editor
from inspector.passes.race_probes.constructs import Role
from inspector.passes.race_probes.flow import Flow, closure
from inspector.passes.race_probes.hooks import Hooks
from inspector.passes.race_probes.locals import Locals, begun_by
from inspector.passes.race_probes.places import ModulePlaces
from inspector.passes.race_probes.unset_reads import UnsetRead, UnsetReads, Watched
from inspector.passes.race_probes.variables import Variables

_SCALAR = re.compile(r"(i\d+|ptr|float|double), (?:i64 1, )?(align \d+)")
_BITS = {"i32": 32, "float": 32, "i64": 64, "double": 64, "ptr": 64}
_PATTERNS = {32: signed(UNSET_PATTERN, 32), 64: signed(UNSET_PATTERN << 32 | UNSET_PATTERN, 64)}
_INTEGER_CHECKS = 1 << 16  # of one read. A random 32-bit number would sooner or later be the pattern
_NO_ADDRESS = ("undef", "poison")
_UNTIED_PART = "%.untied.jmp."
_FLANGS_COPY = "%omp.private.alloc"
_TASKS_COPY = re.compile(r"#dbg_declare\(ptr (%\.(first|last)?priv\.ptr\.addr\d*), (!\d+)")
_IN_CONSTRUCT = re.compile(r"@__kmpc_(?:\w+_static_init|dispatch_init|single|omp_task_alloc)")
_TYPED_USE = rf"(?:load|store|getelementptr(?: inbounds| nuw)*) (\[.*?\]+|%{NAME}|\w+)(?: [^,\n]+)?, ptr "
_COLD = "cold nosync memory(inaccessiblemem: readwrite)"
_CHECK = """\
define internal i{bits} @race.unset.{bits}(i{bits} %value, i1 %counts, ptr %left, ptr %name) alwaysinline {{
entry:
  br i1 %counts, label %count, label %compare
count:
  %checks = load i32, ptr %left
  %is_spent = icmp eq i32 %checks, 0
  br i1 %is_spent, label %set, label %spend
spend:
  %fewer = sub i32 %checks, 1
  store i32 %fewer, ptr %left
  br label %compare
compare:
  %is_unset = icmp eq i{bits} %value, {pattern}
  br i1 %is_unset, label %unset, label %set
unset:
  {report}
  ret i{bits} 0
set:
  ret i{bits} %value
}}"""


class UnsetChecker:
    """For one module."""

    def __init__(self, editor: Editor, calls: Hooks, variables: Variables) -> None:
        self._editor, self._calls, self._variables = editor, calls, variables
        module, self._places = editor.module, ModulePlaces(editor.module)
        self._filled: dict[str, dict[str, Watched]] = {}
        self._reads: dict[str, dict[int, UnsetRead]] = {}
        texts = {each: "\n".join(module.lines[each.first : each.last]) for each in module.functions}
        texts = {each: text for each, text in texts.items() if "@__kmpc_" in text or self._is_outlined(each)}
        copies = {
            each: {copy.slot: copy for copy in self._private_copies(each, texts[each])} for each in texts
        }
        names = {copy.name for each in copies.values() for copy in each.values()}
        names |= {
            variables.name_of(found[3]) for text in texts.values() for found in _TASKS_COPY.finditer(text)
        }
        self._bounded = {
            each.name for each, text in texts.items() if re.search(r", ptr (?:undef|poison), align", text)
        }
        finder = UnsetReads(self._places)
        for function, text in texts.items():
            is_parallel = self._is_outlined(function) or bool(_IN_CONSTRUCT.search(text))
            own = {each.slot: each for each in self._own(function, names, is_parallel)} | copies[function]
            if own and "setjmp" not in text:
                exposed, reads = finder.of(function, [*own.values()])
                self._filled[function.name] = {each.slot: each for each in exposed}
                _, resumed = _parts_of_untied_task(function)
                for read in reads:
                    if read.variable.is_indirect and (read.call or read.instruction).first in resumed:
                        continue
                    self._reads.setdefault(read.function.name, {}).setdefault(read.instruction.first, read)

    def _is_outlined(self, function: Function) -> bool:
        return ".omp_outlined" in function.name or self._places.roles.of(function.name) in (
            Role.REGION,
            Role.TASK,
        )

    def _watched(
        self, function: Function, name: str, slot: str, kind: str, is_private: bool
    ) -> Iterator[Watched]:
        """Objects that hold pointers have constructors, and are left alone."""
        module = function.module
        parts = _expanded(module, kind)
        if name[:1].isalpha() and "%class" not in parts and (kind == "ptr" or "ptr" not in parts):
            yield Watched(name, slot, module.layout.store_size(kind), is_private, "{" in parts)

    def _own(self, function: Function, private_names: set[str], is_parallel: bool) -> Iterator[Watched]:
        """The originals of private copies, and the scalars of parallel code."""
        for slot, declared in self._variables.declarations(function).items():
            alloca = function.definitions.get(slot)
            if not (alloca and alloca.opcode == "alloca" and declared.is_users) or slot.endswith(".addr"):
                continue
            if declared.name in private_names or (is_parallel and _SCALAR.match(alloca.operands)):
                yield from self._watched(function, declared.name, slot, _type_of(alloca), False)

    def _private_copies(self, function: Function, text: str) -> Iterator[Watched]:
        definitions = function.definitions
        for slot, declared in self._variables.declarations(function).items():
            alloca = definitions.get(slot)
            if not alloca or alloca.opcode != "alloca" or slot.endswith(".addr"):
                continue
            if slot.startswith(_FLANGS_COPY) and _type_of(alloca).startswith(
                "{ ptr,"
            ):  # an array's descriptor
                if _elements_of(function, slot):
                    yield Watched(declared.name, slot, None, True, is_indirect=True)
            elif slot.startswith(_FLANGS_COPY) or not declared.is_users:
                yield from self._watched(function, declared.name, slot, _type_of(alloca), True)
        for slot, when, node in _TASKS_COPY.findall(text):
            address = _address_in(function, slot)
            used = address and re.search(f"{_TYPED_USE}{address.result},", text)
            if used and when != "first":
                copies = self._watched(function, self._variables.name_of(node), slot, used[1], True)
                yield from (each._replace(is_indirect=True) for each in copies)

    def check(self, stack: Locals, is_checked: bool) -> None:
        function = stack.function
        filled = self._filled.get(function.name, {}) if is_checked else {}
        starts = [(name, call) for call in function.instructions for name in begun_by(call)]
        scoped = {name for name, _ in starts}
        starts += [(name, alloca) for name, alloca in stack.allocas.items() if name not in scoped]
        for name, start in starts:
            kind = _SCALAR.match(stack.allocas[name].operands) if name in stack.allocas else None
            variable = filled.get(name)
            if variable and (variable.is_indirect or not kind):
                self._fill(function, variable, start)
            elif kind and variable and (bits := _BITS.get(kind[1])):
                self._editor.insert_after(
                    start.last, f"  store i{bits} {_PATTERNS[bits]}, ptr {name}, {kind[2]}"
                )
            elif kind and not name.endswith(".addr"):
                self._editor.insert_after(
                    start.last, f"  store {kind[1]} zeroinitializer, ptr {name}, {kind[2]}"
                )
        for load in function.instructions if function.name in self._bounded else ():
            if load.opcode == "load" and load.access and load.access.pointer in _NO_ADDRESS:
                self._replace_bound(function, load, load.access.type)
        for read in self._reads.get(function.name, {}).values() if is_checked else ():
            self._check(read)

    def _replace_bound(self, function: Function, load: Instruction, kind: str) -> None:
        """Clang gives a private variable no address in its own loop's bounds. The source will name it."""
        report = self._calls.plain("__inspector_read_unset", "null") + self._editor.debug_suffix(
            function, load
        )
        self._editor.replace(load, f"  {report}", f"  {load.result} = freeze {kind} zeroinitializer")

    def _fill(self, function: Function, variable: Watched, start: Instruction) -> None:
        editor, pointer, size, lines = self._editor, variable.slot, str(variable.size or 0), []
        definition = function.definitions[variable.slot]
        if variable.is_indirect and (elements := _elements_of(function, variable.slot)):
            pointer, size, start = elements.result or "", parse_call(elements).arguments[0].value, elements
        elif variable.is_indirect and (address := _address_in(function, variable.slot)):
            pointer, start = address.result or "", address
        elif (count := split_operands(definition.operands)[1]).startswith("i64 "):
            lines.append(f"{(product := editor.fresh('race'))} = mul i64 {size}, {count[4:]}")
            size = product
        lines.append(self._calls.call("__inspector_fill_unset", pointer, size))
        lines = [f"  {line}{editor.debug_suffix(function, start)}" for line in lines]
        if variable.is_indirect and (beginning := _parts_of_untied_task(function)[0]):
            editor.insert_before(beginning.first, *lines)
        else:
            editor.insert_after(start.last, *lines)

    def _check(self, read: UnsetRead) -> None:
        editor, calls, load = self._editor, self._calls, read.instruction
        name, suffix = calls.text(read.variable.name), editor.debug_suffix(read.function, load)
        kind = load.access.type if load.access else ""
        if not (bits := _BITS.get(kind)):
            if read.is_sure and not (read.call or read.variable.is_indirect):
                editor.insert_before(load.first, f"  {calls.plain('__inspector_read_unset', name)}{suffix}")
            return
        report = calls.call("__inspector_read_unset", "%name", attributes=_COLD)
        editor.define(f"@race.unset.{bits}", _CHECK.format(bits=bits, pattern=_PATTERNS[bits], report=report))
        left = calls.variable("race.checks", f"global i32 {_INTEGER_CHECKS}") if kind == "i32" else "null"
        value, number, checked = (editor.fresh("race") for _ in range(3))
        there, back = ("ptrtoint", "inttoptr") if kind == "ptr" else ("bitcast", "bitcast")
        arguments = f"i{bits} {number}, i1 {int(kind == 'i32')}, ptr {left}, ptr {name}"
        lines = [
            f"{number} = {there} {kind} {value} to i{bits}",
            f"{checked} = call i{bits} @race.unset.{bits}({arguments})",
            f"{load.result} = {back} i{bits} {checked} to {kind}",
        ]
        first = editor.line(load.first).replace(f"{load.result} = ", f"{value} = ", 1)
        editor.replace_line(load.first, "\n".join([first, *(f"  {line}{suffix}" for line in lines)]))


def _parts_of_untied_task(function: Function) -> tuple[Instruction | None, set[int]]:
    """Its function is called anew after each scheduling point, and the first call only queues it.

    Gives the instruction at which its body begins, and the lines that a later call can reach.
    """
    labels = [block.label for block in function.blocks if block.label.startswith(_UNTIED_PART)]
    if len(labels) < 2:
        return None, set()
    flow = Flow(function)
    resumed = flow.instructions(closure(labels[2:], flow.successors, set()))
    return flow.blocks[labels[1]].instructions[0], {each.first for each in resumed}


def _type_of(alloca: Instruction) -> str:
    return split_operands(alloca.operands)[0]


def _address_in(function: Function, slot: str) -> Instruction | None:
    return next((each for each in function.instructions if each.access and each.access.pointer == slot), None)


def _elements_of(function: Function, descriptor: str) -> Instruction | None:
    """flang allocates a private array just before it fills the descriptor in."""
    for block in function.blocks:
        allocation = None
        for each in block.instructions:
            allocation = each if "@malloc(" in each.operands else allocation
            if "@llvm.memcpy" in each.operands and f"(ptr {descriptor}," in each.operands:
                return allocation
    return None


def _expanded(module: Module, kind: str) -> str:
    """With the text of each named type in it."""
    inner = (_expanded(module, module.named_types.get(name, "")) for name in re.findall(rf"%{NAME}", kind))
    return " ".join([kind.replace('"', ""), *inner])
