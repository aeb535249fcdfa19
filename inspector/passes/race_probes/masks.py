"""Probes for vector accesses that take a mask: LLVM's generic intrinsics, and x86's."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from inspector.ir.instructions import Argument, Call
from inspector.machine.probe_codes import LONGEST_ACCESS, READS, WRITES
from inspector.passes.editor import Editor
from inspector.passes.race_probes.hooks import Hooks

_VECTOR = re.compile(r"<(\d+) x (.+)>")
_WIDEST_MASK = 64
_NARROWED = re.compile(r"\.pmov\w*\.\w([bwd])\.mem\.")
_NARROWED_SIZES = {"b": 1, "w": 2, "d": 4}


class _Form(NamedTuple):
    """The positions of an intrinsic's operands. `data` is one that has the shape of what is moved."""

    kind: int
    pointer: int
    mask: int
    data: int
    indices: int | None = None  # of x86's gathers and scatters, whose last operand is the scale
    is_packed: bool = False  # the chosen lanes lie side by side in memory


# The generic ones had an alignment before their mask, which reading old IR removes.
_FORMS = {
    r"masked\.(?:load|gather)\.": _Form(READS, pointer=0, mask=1, data=2),
    r"masked\.(?:store|scatter)\.": _Form(WRITES, pointer=1, mask=2, data=0),
    r"masked\.expandload\.": _Form(READS, pointer=0, mask=1, data=2, is_packed=True),
    r"masked\.compressstore\.": _Form(WRITES, pointer=1, mask=2, data=0, is_packed=True),
    r"x86\.avx2?\.maskload\.": _Form(READS, pointer=0, mask=1, data=1),
    r"x86\.avx2?\.maskstore\.": _Form(WRITES, pointer=0, mask=1, data=2),
    r"x86\.sse2\.maskmov\.dqu": _Form(WRITES, pointer=2, mask=1, data=0),
    r"x86\.avx512\.mask\.pmov\w*\.\w+\.mem\.": _Form(WRITES, pointer=0, mask=2, data=1),
    r"x86\.(?:avx2|avx512\.mask)\.gather": _Form(READS, pointer=1, mask=3, data=0, indices=2),
    r"x86\.avx512\.mask\.scatter": _Form(WRITES, pointer=0, mask=1, data=3, indices=2),
}
_INTRINSIC = re.compile(rf"llvm\.(?:{'|'.join(f'({pattern})' for pattern in _FORMS)})")


class MaskedAccess:
    """One call of such an intrinsic."""

    def __init__(self, editor: Editor, call: Call, form: _Form) -> None:
        self._editor, self._callee, self._form, self._arguments = editor, call.callee, form, call.arguments
        self.pointer = self._arguments[form.pointer]
        self._lines: list[str] = []

    @classmethod
    def of(cls, editor: Editor, call: Call) -> "MaskedAccess | None":
        found = _INTRINSIC.match(call.callee)
        if found is None or found.lastindex is None or re.search("vscale|addrspace", call.argument_text):
            return None
        return cls(editor, call, list(_FORMS.values())[found.lastindex - 1])

    def probes(self, calls: Hooks, name: str) -> list[str]:
        form = self._form
        lanes, element = _shape(self._arguments[form.data])
        if form.indices is not None:
            lanes = min(lanes, _shape(self._arguments[form.indices])[0])
        narrowed = _NARROWED.search(self._callee)
        size = _NARROWED_SIZES[narrowed[1]] if narrowed else self._size(element)
        bits, width = self._mask_bits(self._arguments[form.mask])
        for address, first, count in self._runs(lanes, size):
            chosen = self._emit(
                f"and i{width} {self._emit(f'lshr i{width} {bits}, {first}')}, {(1 << count) - 1}"
            )
            mask = self._emit(f"trunc i{width} {chosen} to i64")
            self._lines.append(calls.plain("__inspector_masked", address, mask, size << 8 | form.kind, name))
        return self._lines

    def _mask_bits(self, mask: Argument) -> tuple[str, int]:
        """An integer with a bit for each lane, from the lowest, and its width, which has room to spare."""
        bits, count = mask.value, int(mask.type[1:]) if mask.type[0] == "i" else _shape(mask)[0]
        if mask.type[0] == "<":
            flags = f"<{count} x i1>"
            if mask.type != flags:  # each element's sign decides
                integers = f"<{count} x i{8 * self._size(_shape(mask)[1])}>"
                bits = self._emit(f"bitcast {mask.type} {bits} to {integers}")
                bits = self._emit(f"icmp slt {integers} {bits}, zeroinitializer")
            bits = self._emit(f"bitcast {flags} {bits} to i{count}")
            if self._editor.module.data_layout.startswith("E"):
                bits = self._intrinsic("bitreverse", bits, count)  # the first lane was the highest bit
        width = max(count, _WIDEST_MASK) + _WIDEST_MASK
        bits = self._emit(f"zext i{count} {bits} to i{width}")
        if self._form.is_packed:
            beyond = self._emit(f"shl i{width} 1, {self._intrinsic('ctpop', bits, width)}")
            bits = self._emit(f"sub i{width} {beyond}, 1")
        return bits, width

    def _runs(self, lanes: int, size: int) -> Iterator[tuple[str, int, int]]:
        """The address, first lane and count of each group of lanes that lie side by side."""
        pointer = self.pointer
        if self._form.indices is not None:
            indices, scale = self._arguments[self._form.indices], self._arguments[-1].value
            for lane in range(lanes):
                index = self._emit(f"extractelement {indices.type} {indices.value}, i32 {lane}")
                offset = f"{_shape(indices)[1]} {index}"
                yield self._emit(f"getelementptr [{scale} x i8], ptr {pointer.value}, {offset}"), lane, 1
        elif pointer.type != "ptr":
            for lane in range(lanes):
                yield self._emit(f"extractelement {pointer.type} {pointer.value}, i32 {lane}"), lane, 1
        else:
            most = min(_WIDEST_MASK, LONGEST_ACCESS // size)
            for lane in range(0, lanes, most):
                address = self._emit(f"getelementptr i8, ptr {pointer.value}, i64 {lane * size}")
                yield address, lane, min(most, lanes - lane)

    def _size(self, element: str) -> int:
        return self._editor.module.layout.store_size(element) or 1

    def _intrinsic(self, name: str, value: str, width: int) -> str:
        callee = self._editor.declare(f"i{width}", f"llvm.{name}.i{width}", f"i{width}")
        return self._emit(f"call i{width} {callee}(i{width} {value})")

    def _emit(self, instruction: str) -> str:
        result = self._editor.fresh("race")
        self._lines.append(f"{result} = {instruction}")
        return result


def _shape(vector: Argument) -> tuple[int, str]:
    found = _VECTOR.fullmatch(vector.type)
    assert found, vector.type
    return int(found[1]), found[2]
