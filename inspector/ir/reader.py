"""Reads a file of IR."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from io import BytesIO, TextIOWrapper
from pathlib import Path

from inspector.ir.canonical import canonical
from inspector.ir.llvm_child import BITCODE_MAGIC
from inspector.model.errors import InputError, unreadable
from inspector.model.location import Location

MAX_BYTES = 1 << 30


def read_ir(path: str | Path) -> str:
    """The text of a `.ll` or `.bc` file, told apart by content. `passes.pipeline` has LLVM judge it."""
    try:
        if Path(path).stat().st_size > MAX_BYTES:
            raise InputError(f"IR larger than {MAX_BYTES >> 30} GiB is not supported", Location(str(path)))
        data = Path(path).read_bytes()
    except OSError as error:
        raise unreadable(path, error) from error
    if data.startswith(BITCODE_MAGIC):
        return canonical(data, str(path)).ir
    if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        raise InputError("this file is in UTF-16; save it as UTF-8", Location(str(path)))
    return TextIOWrapper(BytesIO(data), encoding="utf-8-sig", errors="replace").read()
