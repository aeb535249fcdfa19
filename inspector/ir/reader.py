"""Reads a file of IR."""

from pathlib import Path

from inspector.ir.canonical import canonical
from inspector.ir.llvm_child import BITCODE_MAGIC
from inspector.model.errors import InputError
from inspector.model.location import Location

MAX_BYTES = 1 << 30


def read_ir(path: Path) -> str:
    """The text of a `.ll` or `.bc` file, told apart by content. `passes.pipeline` has LLVM judge it."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"IR larger than {MAX_BYTES >> 30} GiB is not supported", Location(str(path)))
    with path.open("rb") as file:
        is_bitcode = file.read(4) in BITCODE_MAGIC
    if is_bitcode:
        return canonical(path.read_bytes(), str(path)).ir
    return path.read_text(encoding="utf-8-sig", errors="replace")
