"""Atomic operations and fences, which the runtime performs in the program's place."""

from inspector.ir.instructions import Access, Instruction, fence_ordering
from inspector.ir.module import Function
from inspector.passes.editor import Editor
from inspector.passes.tsan.runtime import OTHER_ADDRESS_SPACE, converted, runtime_call, size_obstacle

SINGLE_THREAD = "singlethread"

_ORDERINGS = {"unordered": 0, "monotonic": 0, "acquire": 2, "release": 3, "acq_rel": 4, "seq_cst": 5}
_OPERATIONS = {"xchg": "exchange"} | {
    name: f"fetch_{name}" for name in ("add", "sub", "and", "or", "xor", "nand")
}
_REPLACED = "atomics synchronise threads, so the runtime must see them"


def instrument_atomic(editor: Editor, function: Function, instruction: Instruction) -> bool:
    """Returns whether it was replaced."""
    access = instruction.access
    if access is None:
        scope, ordering = fence_ordering(instruction)
        hook = "atomic_signal_fence" if scope == SINGLE_THREAD else "atomic_thread_fence"
        lines = [runtime_call(editor, hook, _ordering(ordering))]
    else:
        size = function.module.layout.store_size(access.type)
        if obstacle := size_obstacle(size) or _obstacle(access):
            editor.remark(function, instruction, "atomic not instrumented", *obstacle)
            return False
        replacement = _Replacement(editor, instruction, access, 8 * (size or 0))
        hook, lines = replacement.hook, replacement.lines
    suffix = editor.debug_suffix(function, instruction)
    editor.replace(instruction, *(f"  {line}{suffix}" for line in lines))
    editor.remark(function, instruction, "atomic replaced", _REPLACED, f"__tsan_{hook}: {_REPLACED}")
    return True


def _obstacle(access: Access) -> tuple[str, str] | None:
    if access.operation and access.operation not in _OPERATIONS:
        return "the runtime lacks this operation", f"the runtime has no atomic {access.operation}"
    if access.pointer_type != "ptr":
        return OTHER_ADDRESS_SPACE, ""
    return None


def _ordering(name: str) -> tuple[str, str]:
    return "i32", str(_ORDERINGS[name])


class _Replacement:
    """The hooks take integers, so other values are cast on the way in and out."""

    def __init__(self, editor: Editor, instruction: Instruction, access: Access, bits: int) -> None:
        self._editor = editor
        self._type = access.type
        self._integer = f"i{bits}"
        self.lines: list[str] = []
        operation = {"atomicrmw": _OPERATIONS.get(access.operation), "cmpxchg": "compare_exchange_val"}
        self.hook = f"atomic{bits}_{operation.get(instruction.opcode, instruction.opcode)}"

        values = [
            (self._integer, self._to_integer(value)) for value in (access.expected, access.value) if value
        ]
        orderings = [_ordering(name) for name in (access.ordering, access.failure_ordering) if name]
        result = self._integer if instruction.result else "void"
        call = runtime_call(editor, self.hook, ("ptr", access.pointer), *values, *orderings, result=result)
        if instruction.result is None:
            self.lines.append(call)
        elif instruction.opcode == "cmpxchg":
            self._pair(instruction.result, self._assign(call), expected=values[0][1])
        elif self._type == self._integer:
            self._assign(call, instruction.result)
        else:
            self._from_integer(self._assign(call), instruction.result)

    def _assign(self, expression: str, name: str | None = None) -> str:
        name = name or self._editor.fresh("tsan")
        self.lines.append(f"{name} = {expression}")
        return name

    def _to_integer(self, value: str) -> str:
        if self._type == self._integer:
            return value
        cast = "ptrtoint" if self._type.startswith("ptr") else "bitcast"
        return converted(self._editor, self.lines, cast, self._type, value, f" to {self._integer}")

    def _from_integer(self, value: str, name: str | None = None) -> str:
        cast = "inttoptr" if self._type.startswith("ptr") else "bitcast"
        return self._assign(f"{cast} {self._integer} {value} to {self._type}", name)

    def _pair(self, name: str, old: str, expected: str) -> None:
        """cmpxchg gives the old value and whether it was the expected one."""
        swapped = self._assign(f"icmp eq {self._integer} {old}, {expected}")
        value = old if self._type == self._integer else self._from_integer(old)
        pair = f"{{ {self._type}, i1 }}"
        half = self._assign(f"insertvalue {pair} poison, {self._type} {value}, 0")
        self._assign(f"insertvalue {pair} {half}, i1 {swapped}, 1", name)
