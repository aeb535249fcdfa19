"""Puts a probe at each access that another thread might make too."""

from inspector.ir.instructions import Access, Argument, Call, Instruction, fence_ordering, parse_call
from inspector.ir.module import Function
from inspector.ir.syntax import GLOBAL, bracket_end
from inspector.library_calls import cxx
from inspector.library_calls.call import LibraryCall
from inspector.library_calls.table import library_call
from inspector.machine.probe_codes import (
    ACQUIRES,
    LONGEST_ACCESS,
    READS,
    RELEASES,
    THREAD_DEPENDENT,
    UNALIGNED,
    WRITES,
    Probe,
)
from inspector.passes.editor import Editor
from inspector.passes.race_probes import hooks
from inspector.passes.race_probes.constructs import Role, reserved_role
from inspector.passes.race_probes.hooks import ACCESS, Hooks
from inspector.passes.race_probes.locals import Locals
from inspector.passes.race_probes.masks import MaskedAccess
from inspector.passes.race_probes.thread_dependence import MARK
from inspector.passes.race_probes.variables import Variables
from inspector.passes.tsan.library_calls import MEMORY_INTRINSIC

_BOTH = ACQUIRES | RELEASES
_ORDERS = {"acquire": ACQUIRES, "release": RELEASES, "acq_rel": _BOTH, "seq_cst": _BOTH}
_C_ORDERS = {"0": 0, "1": ACQUIRES, "2": ACQUIRES, "3": RELEASES}  # any other is taken for seq_cst
_ATOMIC_KINDS = {"load": Probe.ATOMIC_LOAD, "store": Probe.ATOMIC_STORE}
_ATOMIC_CALLS = {  # the kind, and which argument is the order
    "__atomic_load": (Probe.ATOMIC_LOAD, 3),
    "__atomic_store": (Probe.ATOMIC_STORE, 3),
    "__atomic_exchange": (Probe.ATOMIC_UPDATE, 4),
    "__atomic_compare_exchange": (Probe.ATOMIC_UPDATE, 4),
}
_LARGEST_ATOMIC = 16


class AccessProber:
    """For one function."""

    def __init__(self, editor: Editor, calls: Hooks, variables: Variables, stack: Locals) -> None:
        self._editor = editor
        self._calls = calls
        self._variables = variables
        self._stack = stack
        self._function = stack.function
        self._flags = 0  # of the instruction in hand

    def probe_all(self, checked: bool) -> None:
        """The atomics of a function that is not checked still give order."""
        checked &= not cxx.INLINE_WITHOUT_EFFECTS.match(self._function.name)
        for instruction in self._function.instructions:
            if instruction.attachment("nosanitize"):
                continue
            access = self._function.accesses.get(instruction.first)
            after: list[str] = []
            self._flags = THREAD_DEPENDENT if instruction.attachment(MARK) else 0
            if access and access.ordering and access.scope != "singlethread":
                after = self._atomic(instruction, access) if self._is_shared(access.pointer) else []
            elif access and checked and access.pointer_type == "ptr" and self._is_shared(access.pointer):
                self._editor.insert_before(instruction.first, self.probe_of(instruction, access))
            elif (
                instruction.opcode == "fence" and (order := fence_ordering(instruction))[0] != "singlethread"
            ):
                after = [
                    self._calls.call("__inspector_note", "null", _ORDERS[order[1]] << 8 | Probe.FENCE, 0)
                ]
            elif instruction.opcode in ("call", "invoke"):
                after = self._call(instruction, parse_call(instruction), checked)
            if after:
                self._editor.insert_after(
                    instruction.last, *(self._line(text, instruction) for text in after)
                )

    def probe_of(self, instruction: Instruction, access: Access) -> str:
        kind = READS if instruction.opcode == "load" else WRITES
        size = self._function.module.layout.store_size(access.type) or 0
        flags = THREAD_DEPENDENT if instruction.attachment(MARK) else 0
        if (
            kind
            and access.type == "ptr"
            and self._function.module.metadata.is_vtable_tag(instruction.attachment("tbaa"))
        ):
            text = self._calls.call("__tsan_vptr_update", access.pointer, access.value)
        elif 0 < size <= LONGEST_ACCESS:
            how = size << 8 | kind | UNALIGNED * (access.alignment < size)
            text = self._calls.plain(ACCESS, access.pointer, how, self._name(access.pointer, flags))
        else:
            text = self._bytes(access.pointer, size, kind)
        return self._line(text, instruction)

    def _line(self, text: str, instruction: Instruction) -> str:
        return f"  {text}{self._editor.debug_suffix(self._function, instruction)}"

    def _name(self, pointer: str, flags: int = 0) -> str:
        return self._calls.text(self._variables.name(self._function, pointer), flags | self._flags)

    def _bytes(self, pointer: str, size: object, kind: int) -> str:
        return self._calls.plain("__inspector_bytes", pointer, size, kind, self._name(pointer))

    def _is_shared(self, pointer: str) -> bool:
        if pointer[0] == "%":
            return not self._stack.is_unshared(pointer)
        reference = GLOBAL.search(pointer)
        variable = self._function.module.variables.get(reference[0]) if reference else None
        return variable is None or variable.kind != "constant"

    def _atomic(self, instruction: Instruction, access: Access) -> list[str]:
        size = min(self._function.module.layout.store_size(access.type) or 0, _LARGEST_ATOMIC)
        kind = _ATOMIC_KINDS.get(instruction.opcode, Probe.ATOMIC_UPDATE)
        how: object = (_ORDERS.get(access.ordering, 0) | size) << 8 | kind
        lines = []
        if access.expected and instruction.result:
            failed = (_ORDERS.get(access.failure_ordering, 0) | size) << 8 | Probe.ATOMIC_LOAD
            swapped, chosen = self._editor.fresh("race"), self._editor.fresh("race")
            lines.append(f"{swapped} = extractvalue {{ {access.type}, i1 }} {instruction.result}, 1")
            lines.append(f"{chosen} = select i1 {swapped}, i32 {how}, i32 {failed}")
            how = chosen
        return [*lines, self._calls.call(hooks.ATOMIC, access.pointer, how, self._name(access.pointer))]

    def _call(self, instruction: Instruction, call: Call, checked: bool) -> list[str]:
        if call.callee in _ATOMIC_CALLS and instruction.opcode == "call":
            (kind, position), arguments = _ATOMIC_CALLS[call.callee], call.arguments
            size, pointer = arguments[0].value, arguments[1].value
            detail = _C_ORDERS.get(arguments[position].value, _BOTH)
            detail |= min(int(size), _LARGEST_ATOMIC) if size.isdecimal() else 1
            return [self._calls.call(hooks.ATOMIC, pointer, detail << 8 | kind, self._name(pointer))]
        if not checked:
            return []
        if reserved_role(call.callee) is Role.INITIALISER:  # races/excuses.py looks for its frame
            self._add_attributes(instruction, call, "noinline")
        if MEMORY_INTRINSIC.match(call.target):
            return self._memory_intrinsic(call)
        if masked := MaskedAccess.of(self._editor, call):
            pointer = masked.pointer.value
            return masked.probes(self._calls, self._name(pointer)) if self._is_shared(pointer) else []
        callee = self._function.module.function(call.callee)
        is_external = callee and (not callee.is_definition or "available_externally" in callee.head)
        if callee and is_external and (known := library_call(call.callee)) and known.effects:
            self._library_call(instruction, call, callee, known)
        for argument in call.arguments if "byval(" in call.argument_text else ():
            if (copied := copied_bytes(self._function, argument)) and self._is_shared(argument.value):
                probe = self._bytes(argument.value, copied, READS)
                self._editor.insert_before(instruction.first, self._line(probe, instruction))
        return []

    def _memory_intrinsic(self, call: Call) -> list[str]:
        """These probes come afterwards, so that a wild size crashes before it is believed."""
        target, source, length = call.arguments[:3]
        lines, size = [], length.value
        if length.type != "i64":
            size = self._editor.fresh("race")
            lines.append(f"{size} = zext {length.type} {length.value} to i64")
        for argument, kind in ((source, READS), (target, WRITES)):
            pointer = argument.value
            if argument.type != "ptr" or not self._is_shared(pointer):
                continue
            # The copy of a small structure can leave a loop like a load. A variable must stay in memory.
            if (
                size.isdecimal()
                and 0 < int(size) <= LONGEST_ACCESS
                and not self._stack.captures.alloca_of(pointer)
            ):
                how = int(size) << 8 | kind | UNALIGNED
                lines.append(self._calls.plain(ACCESS, pointer, how, self._name(pointer)))
            else:
                lines.append(self._bytes(pointer, size, kind))
        return lines

    def _add_attributes(self, instruction: Instruction, call: Call, attributes: str) -> None:
        end, line = f"{call.target}({call.argument_text})", self._editor.line(instruction.first)
        self._editor.replace_line(instruction.first, line.replace(end, f"{end} {attributes}", 1))

    def _library_call(
        self, instruction: Instruction, call: Call, callee: Function, known: LibraryCall
    ) -> None:
        """Its wrapper records the accesses, so the call must stay as it is. See races/wrappers.py."""
        editor, line = self._editor, self._editor.line(instruction.first)
        if not known.is_emitted:
            kept = "nobuiltin nomerge" + " noinline" * bool(cxx.NEVER_INLINED.match(call.callee))
            self._add_attributes(instruction, call, kept)
        elif instruction.tail != "musttail":
            reference = f"@__inspector_{call.callee}"
            promises = "nomerge nounwind" + " nofree nosync willreturn" * known.only_computes
            editor.define(reference, f"declare {callee.head}{reference}({callee.parameter_text}) {promises}")
            editor.replace_line(instruction.first, line.replace(f"{call.target}(", f"{reference}(", 1))
        for position, argument in enumerate(call.arguments):
            pointer = argument.value
            if (
                argument.type == "ptr"
                and self._is_shared(pointer)
                and (name := self._name(pointer)) != "null"
            ):
                naming = self._calls.plain("__inspector_name", pointer, position, name)
                editor.insert_before(instruction.first, self._line(naming, instruction))


def copied_bytes(function: Function, argument: Argument) -> int:
    """The size of an argument that is passed by value in memory, and 0 for any other."""
    copied = argument.attributes.partition("byval")[2]
    return (copied and function.module.layout.store_size(copied[1 : bracket_end(copied, 0) - 1])) or 0
