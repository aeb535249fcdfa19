"""Which compiler a build uses: the embedded Clang, or the user's own."""

import os
import re
import shlex
import shutil
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from inspector.ir.triples import architecture, is_linux
from inspector.model.errors import InputError
from inspector.model.progress import no_progress
from inspector.toolchain.cache import cached_value, file_stamp
from inspector.toolchain.embedded import zig
from inspector.toolchain.process import run
from inspector.toolchain.processor import processor_stamp
from inspector.toolchain.targets import triple_of

EMBEDDED_MAJOR_VERSION = 22
TO_IR = ("-fno-discard-value-names", "-S", "-emit-llvm")
NO_PASSES = ("-Xclang", "-disable-llvm-passes")
_VERSION = re.compile(r"(?:clang|flang|flang-new|^gcc) version ")


class Tool(NamedTuple):
    """A command that lacks only its files."""

    command: list[str]
    stamp: str


class Compiler(Struct, frozen=True, kw_only=True):
    command: tuple[str, ...]
    stamp: str  # changes with the compiler, and with the processor: a wrapper may add -march=native unseen
    is_clang: bool = True
    is_embedded: bool = False
    is_flang: bool = False
    triple: str | None = None  # what it compiles for when it is told nothing
    major_version: int = EMBEDDED_MAJOR_VERSION

    def for_target(self, triple: str) -> list[str]:
        return [*self.command, f"--target={triple}"] if self.is_clang else [*self.command]

    def choose_triple(self, target: str | None) -> str:
        """`target` is `BuildOptions.target`. Clang compiles for any, and GCC only for its own."""
        wanted = triple_of(target)
        if self.triple is None or (self.is_clang and target is not None):
            return wanted
        own, asked = ((architecture(each), is_linux(each)) for each in (self.triple, wanted))
        if target is not None and own != asked:
            other = f"--cc {architecture(wanted)}-linux-gnu-gcc" if is_linux(wanted) else "Clang"
            raise InputError(f"{Path(self.command[0]).name} compiles only for {self.triple}; try {other}")
        return self.triple


def relocatable(triple: str, flag: str) -> list[str]:
    """`flag` is -fPIE or -fPIC. Code for Windows is always so, and Clang refuses both there."""
    return [] if "windows" in triple else [flag]


def find_compiler(name: str | None) -> Compiler:
    """`name` is `BuildOptions.compiler`: a program, or a command line such as `ccache gcc`."""
    if name is None:
        command = (str(zig()), "clang", "--no-default-config")
        return Compiler(command=command, stamp=file_stamp(zig()) + processor_stamp(), is_embedded=True)
    program, *arguments = _words(name)
    path = shutil.which(os.path.expanduser(program))  # noqa: PTH111
    if path is None:
        raise InputError(f"the compiler {program} was not found")
    own_command = (str(Path(path).absolute()), *arguments)
    stamp = f"{file_stamp(Path(path))}:{arguments}:{processor_stamp()}"
    description = cached_value(
        (stamp,),
        ".version",
        str,
        lambda: run([*own_command, "-v"], f"Starting {program}", no_progress).stderr,
    )
    return _described(own_command, stamp, description)


def _words(name: str) -> list[str]:
    try:
        return [name] if shutil.which(name) else shlex.split(name) or [name]
    except ValueError:
        return [name]


def _described(command: tuple[str, ...], stamp: str, description: str) -> Compiler:
    lines = description.splitlines()
    triple = next((line.removeprefix("Target: ") for line in lines if line.startswith("Target: ")), None)
    version = next(filter(_VERSION.search, lines), None)
    if triple is None or version is None:
        raise InputError(f"{command[0]} is not Clang, GCC, gfortran or flang")
    major = version.partition(" version ")[2].partition(".")[0]
    return Compiler(
        command=command,
        stamp=stamp,
        is_clang="clang version " in version,
        is_flang="flang" in version.partition(" version ")[0],
        triple=triple,
        major_version=int(major) if major.isdigit() else 0,
    )
