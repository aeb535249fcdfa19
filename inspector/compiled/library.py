"""Compiled code is kept as shared objects. Loading numba would take longer than most runs do."""

import ctypes
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from enum import EnumType
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any

import numpy as np

from inspector.compiled import IS_JIT_DISABLED
from inspector.compiled.bridge import builtin, class_id, enter
from inspector.compiled.registry import (
    COMPILED,
    INTERPRETED,
    AnyFunction,
    Compiled,
    Function,
    is_struct,
    kind_of,
    registered,
)
from inspector.compiled.structs import Held, Table
from inspector.model.progress import Progress, no_progress
from inspector.resource_files import PREBUILT
from inspector.toolchain.cache import cached, digest, exclusively, file_digest, find
from inspector.toolchain.compiler import find_compiler
from inspector.toolchain.embedded import zig
from inspector.toolchain.process import run_checked
from inspector.toolchain.targets import HOST_TRIPLE

# NumPy needs this level too. On other processors Clang's default is the baseline.
_BASELINE = ("-march=x86-64-v2",) if HOST_TRIPLE.startswith("x86_64") else ()
_FLAGS = ("-O3", "-fPIC", *_BASELINE, "-mllvm", "-inline-threshold=1000", "-w")


def load(name: str, faces: Iterable[AnyFunction], progress: Progress = no_progress) -> None:
    """Gives these compiled functions their machine code, which includes that of all that they call."""
    if IS_JIT_DISABLED:
        return
    functions = [COMPILED[face] for face in faces]
    library = ctypes.CDLL(str(_shared_object(name, functions, progress)))

    def address(symbol: str) -> int:
        return ctypes.addressof(ctypes.c_char.in_dll(library, symbol))

    for callee in INTERPRETED.values():
        if hasattr(library, callee.symbol):
            slot = (ctypes.c_int64 * 2).from_address(address(callee.symbol))
            slot[:] = [id(callee.face), class_id(callee.result)]
    entrance = address("entrance")
    for function in functions:
        function.address = address(function.symbol)
        function.forward_to(builtin(entrance, function))


def prebuild(libraries: Mapping[str, Iterable[AnyFunction]]) -> None:
    """Leaves just these in the package, where `load` looks first."""
    PREBUILT.mkdir(exist_ok=True)
    stale = {*PREBUILT.iterdir()}
    for name, faces in libraries.items():
        functions = [COMPILED[face] for face in faces]
        path = PREBUILT / f"{_key(functions)}.so"
        stale.discard(path)
        if not path.exists():
            with TemporaryDirectory(dir=PREBUILT) as folder:
                _compile(functions, name, no_progress, Path(folder, path.name))
                Path(folder, path.name).replace(path)
    for path in filter(Path.is_file, stale):
        path.unlink()


def _shared_object(name: str, functions: list[Compiled], progress: Progress) -> Path:
    """Compiles at first use if need be. Of several processes that start together, one does the work."""
    key = _key(functions)
    if (path := PREBUILT / f"{key}.so").exists():  # it needs nothing of the tools that made it
        return path
    from importlib.metadata import version

    parts = key, *map(version, ("numba", "llvmlite", "ziglang"))
    if entry := find(digest(*parts) + ".so"):
        return entry
    activity = f"Compiling the {name} (only once)"
    progress(activity)
    with exclusively(name, partial(progress, activity)):
        return cached(parts, ".so", partial(_compile, functions, activity, progress))


def _compile(functions: list[Compiled], activity: str, progress: Progress, output: Path) -> None:
    """The result names no library, not even libc. All that it calls is in the interpreter's process."""
    from inspector.compiled.lowering.module import llvm_ir

    source, code = output.with_suffix(".ll"), output.with_suffix(".o")
    source.write_text(llvm_ir(functions), "utf-8")
    clang = find_compiler(None).for_target(HOST_TRIPLE)
    run_checked([*clang, *_FLAGS, "-c", source, "-o", code], activity, progress)
    run_checked(
        [zig(), "ld.lld", "-shared", "-Bsymbolic", "-znoexecstack", code, "-o", output], activity, progress
    )


def _key(functions: list[Compiled]) -> str:
    """All that the machine code depends on, wherever the files lie."""
    by_module = defaultdict(list)
    for function in (*COMPILED.values(), *INTERPRETED.values()):
        by_module[function.source.__module__].append(function)
    parts: set[str] = set()
    seen: set[Any] = set()
    pending: list[Any] = [sys.modules[each.source.__module__] for each in (*functions, COMPILED[enter])]
    while pending:
        if isinstance(thing := pending.pop(), str):
            parts.add(thing)
        elif thing not in seen:
            seen.add(thing)
            is_module = isinstance(thing, ModuleType)
            pending += _module_needs(thing, by_module[thing.__name__]) if is_module else _class_needs(thing)
    return digest(HOST_TRIPLE, _front_end(), sorted(each.symbol for each in functions), *sorted(parts))


@cache
def _front_end() -> str:
    return digest(*(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py"))))


def _module_needs(module: ModuleType, functions: list[Function]) -> Iterator[Any]:
    """Texts, and the modules and classes to go on with."""
    name, scope = module.__name__, vars(module)
    yield f"{name} {file_digest(Path(module.__file__ or ''))}"
    used: set[str] = set()
    for function in functions:
        yield f"{function.symbol} {function.defaults()}"
        yield from (*function.kinds, function.result)
        used.update(function.source.__code__.co_names if isinstance(function, Compiled) else ())
    for key in used & scope.keys():
        value = scope[key]
        members = map(vars(value).get, used) if isinstance(value, ModuleType | type) else ()
        yield from (sys.modules[each.__module__] for each in (value, *members) if registered(each))
        yield f"{name}.{key} {_describe(value)}"


def _class_needs(kind: Any) -> Iterator[Any]:
    fields = [
        (name, getattr(kind, name).offset, each.__name__) for name, each in vars(kind).get("_fields_", ())
    ]
    yield f"{kind.__name__} {fields}"
    if is_struct(kind):
        yield from (sys.modules[kind.__module__], kind.__base__)
        for name, member in vars(kind).items():
            if isinstance(member, Held):
                yield kind_of(kind.__annotations__.get(name), kind.__module__) or ""
            elif isinstance(member, Table):
                yield f"{kind.__name__}.{name} {member.offset} {_describe(member.row)}"


def _describe(constant: object) -> object:
    if isinstance(constant, np.dtype):
        return np.empty(0, constant).data.format  # far quicker than its `repr`
    if isinstance(constant, EnumType):
        return [(name, member._value_) for name, member in constant.__members__.items()]  # type: ignore[var-annotated]
    return constant if isinstance(constant, int | tuple) else getattr(constant, "__qualname__", None)
