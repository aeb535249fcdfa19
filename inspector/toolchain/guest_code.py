"""Compiles our own C and assembly files, which live inside the inspected program."""

import shutil
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from inspector.model.progress import Progress, no_progress
from inspector.resource_files import PREBUILT, resource_path
from inspector.toolchain import host
from inspector.toolchain.cache import cached, digest
from inspector.toolchain.compiler import find_compiler
from inspector.toolchain.embedded import header_flags
from inspector.toolchain.process import run_checked

_SHIPPED = PREBUILT / "guest"


def compile_guest(
    source: Path, triple: str, flags: tuple[str, ...] = (), progress: Progress = no_progress
) -> Path:
    """Gives an object."""
    if (shipped := _shipped(source, triple, flags)).exists():
        return shipped
    compiler = find_compiler(None)
    command = [*compiler.for_target(triple), "-O2", "-fPIC", *header_flags(triple, cxx=False), *flags, "-c"]

    def produce(output: Path) -> None:
        run_checked([*command, source, "-o", output], f"Compiling {source.name}", progress)

    return cached((command, compiler.stamp, source, shipped.name), ".o", produce)


def prebuild_guest(sources: Iterable[tuple[Path, tuple[str, ...]]], triple: str) -> None:
    """Leaves just these in the package. Each comes with its flags."""
    shutil.rmtree(_SHIPPED, ignore_errors=True)
    _SHIPPED.mkdir(parents=True)
    for source, flags in sources:
        shutil.copyfile(compile_guest(source, triple, flags), _shipped(source, triple, flags))


def _shipped(source: Path, triple: str, flags: tuple[str, ...]) -> Path:
    return _SHIPPED / f"{digest(source.name, triple, flags, guest_stamp())}.o"


@cache
def guest_stamp() -> str:
    """They include only each other and the compiler's own headers, which differ by the version of glibc."""
    files = sorted(file for folder in ("guest", "include") for file in resource_path(folder).rglob("*.[chs]"))
    return digest(host.glibc_minor(), *(file.read_bytes() for file in files))
