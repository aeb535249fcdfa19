"""The guest functions that probes call, in resources/guest/race_*.c."""

from inspector.ir.syntax import quote
from inspector.passes.editor import Editor

ACCESS = "__inspector_access"
ATOMIC = "__inspector_atomic"
SIMD_LANE = "__inspector_simd_lane"

_ADDRESS = "ptr readnone captures(none)"
_SIGNATURES = {
    ACCESS: ("void", _ADDRESS, "i32 zeroext", _ADDRESS),
    ATOMIC: ("void", _ADDRESS, "i32 zeroext", _ADDRESS),
    "__inspector_accesses": ("void", _ADDRESS, "i64", "i64", "i32 zeroext", _ADDRESS),
    # Not readnone, or a copy that is only read would be replaced by its source, here too.
    "__inspector_bytes": ("void", "ptr captures(none)", "i64", "i32 zeroext", _ADDRESS),
    "__inspector_masked": ("void", "ptr captures(none)", "i64", "i32 zeroext", _ADDRESS),
    "__inspector_name": ("void", _ADDRESS, "i32 zeroext", _ADDRESS),
    "__inspector_note": ("void", _ADDRESS, "i32 zeroext", "i64"),
    "__inspector_iteration": ("i32", "ptr"),
    "__inspector_leave_loop": ("void", "ptr", "i32 zeroext"),
    "__inspector_read_unset": ("void", _ADDRESS),
    "__inspector_fill_unset": ("void", "ptr captures(none)", "i64"),
    "__inspector_lap": ("void",),
    SIMD_LANE: ("i32", "ptr", "i64"),
    "__tsan_vptr_update": ("void", "ptr readonly captures(none)", "ptr"),
    "__inspector_end_calls": ("void", "ptr"),
}
# A probe is known by its return address, so no two may be merged.
# Nor may it keep its function from being inlined.
_ALWAYS = 'nocallback nofree nomerge nounwind willreturn "call-inline-cost"="0"'
_TRANSPARENT = "memory(inaccessiblemem: readwrite)"


class Hooks:
    """Writes calls of the hooks for one editor."""

    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._names: dict[str, str] = {}

    def call(self, name: str, *arguments: object, attributes: str = "") -> str:
        result, *types = _SIGNATURES[name]
        reference = self._editor.declare(result, name, ", ".join(types), _ALWAYS)
        operands = ", ".join(f"{kind} {value}" for kind, value in zip(types, arguments, strict=True))
        group = f" {self._editor.attribute_group(attributes)}" if attributes else ""
        return f"call {result} {reference}({operands}){group}"

    def plain(self, name: str, *arguments: object) -> str:
        """The probe of an ordinary access. The program's own code may move across it."""
        return self.call(name, *arguments, attributes=f"nosync {_TRANSPARENT}")

    def note(self, code: int, address: str = "null", value: object = 0) -> str:
        return self.call("__inspector_note", address, code, value, attributes=_TRANSPARENT)

    def text(self, name: str, flags: int = 0) -> str:
        """A constant that holds a variable's name. The flags are the low bits of its address."""
        padded = " " * flags + name
        if padded and padded not in self._names:
            constant = self.variable("race.name", f"unnamed_addr constant {_c_string(padded)}, align 4")
            self._names[padded] = f"getelementptr (i8, ptr {constant}, i64 {flags})" if flags else constant
        return self._names.get(padded, "null")

    def variable(self, stem: str, definition: str) -> str:
        reference = f"@{self._editor.fresh(stem)[1:]}"
        while reference in self._editor.module.variables:
            reference = f"@{self._editor.fresh(stem)[1:]}"
        self._editor.define(reference, f"{reference} = private {definition}")
        return reference


def _c_string(text: str) -> str:
    terminated = text + "\0"
    return f"[{len(terminated.encode())} x i8] c{quote(terminated)}"
