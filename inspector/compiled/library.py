"""Compiled code is kept as shared objects. Loading numba would take longer than most runs do."""

import ctypes
import sys
from collections.abc import Callable, Iterator
from enum import EnumType
from functools import partial
from pathlib import Path

import numpy as np

from inspector.compiled.bridge import builtin
from inspector.compiled.functions import COMPILED, INTERPRETED, Function, symbol
from inspector.compiled.structs import CLASSES, named_struct, struct_of
from inspector.model.progress import Progress, no_progress
from inspector.toolchain.backend import assemble, ir_to_assembly, optimise
from inspector.toolchain.cache import cached, digest, exclusively, file_digest, find
from inspector.toolchain.link import link_shared
from inspector.toolchain.processor import processor_stamp
from inspector.toolchain.targets import HOST_TRIPLE

_FLAGS = ("-O3", "-fPIC", "-march=native", "-mllvm", "-inline-threshold=500")


def shared_object(name: str, key: object, make_ir: Callable[[], str], progress: Progress) -> Path:
    """Compiles at first use. Of several processes that start together, one does the work."""

    def produce(output: Path) -> None:
        optimised = optimise(make_ir(), HOST_TRIPLE, _FLAGS)
        code = assemble(ir_to_assembly(optimised, HOST_TRIPLE, _FLAGS), HOST_TRIPLE)
        # The interpreter's own functions are there at run time.
        output.write_bytes(link_shared([code], flags=["-z", "undefs"]).read_bytes())

    own_sources = [*map(file_digest, sorted(Path(__file__).parent.rglob("*.py")))]
    parts = name, processor_stamp(), own_sources, key
    if path := find(digest(*parts) + ".so"):
        return path
    report = partial(progress, f"Compiling the {name} (only once)")
    report()
    with exclusively(name, report):
        return cached(parts, ".so", produce)


def load(progress: Progress = no_progress) -> None:
    """Gives its machine code to every `compiled` function that is defined by now."""
    library = ctypes.CDLL(str(shared_object("runtime", list(_sources()), _llvm_ir, progress)))

    def variable(name: str) -> ctypes.c_void_p:
        return ctypes.c_void_p.in_dll(library, name)

    entrance = ctypes.addressof(variable("entrance"))
    for function in INTERPRETED:
        variable(symbol(function)).value = id(function)
    for function, record in COMPILED.items():
        record.address = ctypes.addressof(variable(symbol(function)))
        code = builtin(entrance, record.address, record.defaults())
        gives_struct = named_struct(function.__annotations__["return"])
        record.code = _giving_struct(code) if gives_struct else code


def _giving_struct(code: Function) -> Function:
    return lambda *arguments: struct_of(code(*arguments))


def _sources() -> Iterator[object]:
    """All that the machine code depends on: the files, and the constants that they import."""
    structs = (kind for kind in CLASSES.values() if vars(kind)["_fields_"])
    for name in sorted({each.__module__ for each in (*COMPILED, *INTERPRETED, *structs)}):
        module = sys.modules[name]
        yield file_digest(Path(module.__file__ or ""))
        for value in vars(module).values():
            if isinstance(value, int | np.dtype | EnumType):
                yield repr(value.__members__ if isinstance(value, EnumType) else value)


def _llvm_ir() -> str:
    from inspector.compiled.lowering.module import llvm_ir

    return str(llvm_ir())
