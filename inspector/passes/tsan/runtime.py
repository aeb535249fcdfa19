"""Calls into TSan's runtime library."""

from inspector.passes.editor import Editor

HOOK_PREFIX = "__tsan_"
ACCESS_SIZES = (1, 2, 4, 8, 16)
OTHER_ADDRESS_SPACE = "the runtime shadows only address space 0"

# These ABIs want the caller to extend narrow integers.
_EXTENDING_TARGETS = ("s390x", "systemz", "powerpc64", "ppc64", "sparcv9", "riscv64", "loongarch", "mips")
_NARROW = ("i8", "i16", "i32")


def runtime_call(editor: Editor, name: str, *arguments: tuple[str, str], result: str = "void") -> str:
    """The text of a call from `call` on. Each argument is a type and a value."""
    callee = editor.declared.get(HOOK_PREFIX + name) or _declare(editor, name, arguments, result)
    return f"call {result} {callee}({', '.join(map(' '.join, arguments))})"


def _declare(editor: Editor, name: str, arguments: tuple[tuple[str, str], ...], result: str) -> str:
    extend = editor.module.triple.startswith(_EXTENDING_TARGETS)
    parameters = [f"{kind} signext" if extend and kind in _NARROW else kind for kind, _ in arguments]
    returned = f"signext {result}" if extend and result in _NARROW else result
    return editor.declare(returned, HOOK_PREFIX + name, ", ".join(parameters), "nounwind")


def converted(editor: Editor, lines: list[str], opcode: str, value_type: str, value: str, rest: str) -> str:
    """A hook's argument: a constant expression for a constant, or else a new value, added to `lines`."""
    if not value.startswith("%"):
        return f"{opcode} ({value_type} {value}{rest})"
    result = editor.fresh("tsan")
    lines.append(f"{result} = {opcode} {value_type} {value}{rest}")
    return result


def size_obstacle(size: int | None) -> tuple[str, str] | None:
    """The rule and the reason why the runtime has no hook for an access of this size."""
    if size in ACCESS_SIZES:
        return None
    if size is None:
        return "its size is not known until run time", ""
    return "only sizes of 1, 2, 4, 8 and 16 bytes have a hook", f"no hook takes {size} bytes"
