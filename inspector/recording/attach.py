"""Gets the recording tool into a program, and says why when that fails."""

import os
import shutil
import stat
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from inspector.analysis.symbols import is_binary
from inspector.elf.file import Elf
from inspector.model.errors import InputError
from inspector.model.progress import Progress
from inspector.processes.parallel import map_with_progress
from inspector.resource_files import resource_path
from inspector.toolchain.guest_code import compile_guest
from inspector.toolchain.host import library_folders
from inspector.toolchain.link import link_shared
from inspector.toolchain.targets import HOST_TRIPLE

_SOURCES = ("spool.c", "start.c", "callbacks.c", "other_tool.c", "calls.c", "crashes.c", "mutexes.c")
_LIBGOMP = "libgomp.so.1"
_NO_LIBOMP = (
    "GCC's libgomp takes no OMPT tool, and LLVM's libomp, which can stand in for it, was not found. "
    "Install it (Debian: libomp-dev), or name its folder in LD_LIBRARY_PATH"
)


def build_tool(progress: Progress) -> Path:
    def compile_one(name: str, progress: Progress) -> Path:
        return compile_guest(
            resource_path("guest", "recorder", name), HOST_TRIPLE, ("-fvisibility=hidden",), progress
        )

    return link_shared(map_with_progress(compile_one, _SOURCES, progress), progress=progress)


def find_libomp() -> Path | None:
    folders = [Path(name) for name in os.environ.get("LD_LIBRARY_PATH", "").split(":") if name]
    folders += [
        *library_folders(),
        Path("/usr/lib64"),
        *sorted(Path("/usr/lib").glob("llvm-*/lib"), reverse=True),
    ]
    names = ("libomp.so.5", "libomp.so", "libiomp5.so")
    return next(
        (path.absolute() for folder in folders for name in names if (path := folder / name).exists()), None
    )


def find_program(command: Sequence[str], folder: Path | None) -> "Program":
    """In `timeout 5 ./solver`, the program is the second executable. In a script, it cannot be known."""
    name = command[0]
    if not (first := shutil.which(str(Path(folder or ".", name).absolute()) if "/" in name else name)):
        if Path(folder or ".", name).is_file():
            hint = "it is not executable" if "/" in name else f"write ./{name} for the file in this folder"
            raise InputError(f"cannot run {name}: {hint}")
        raise InputError(f"cannot run {name}: no such command")
    later = ((word, shutil.which(Path(folder or ".", word).absolute())) for word in command[1:])
    programs = chain(
        [launcher := Program(name, Path(first))], (Program(word, Path(at)) for word, at in later if at)
    )
    return next((program for program in programs if program.uses_openmp), launcher)


def scratch_for_loader() -> "TemporaryDirectory[str]":
    """The loader splits its lists at spaces and colons, which `TMPDIR` may hold."""
    return TemporaryDirectory(prefix="ir-inspector-", dir="/tmp" if {" ", ":"} & set(gettempdir()) else None)


class Program:
    """What can be told of an executable before it runs."""

    def __init__(self, name: str, path: Path) -> None:
        self._name, self._path, self._elf = name, path, None
        with suppress(InputError):
            self._elf = Elf.open(path) if is_binary(path) else None
        strings = self._elf and self._elf.section(".dynstr")
        self._imports = self._elf.contents(strings) if self._elf and strings else b""

    @property
    def uses_openmp(self) -> bool:
        return any(mark in self._imports for mark in (b"\0GOMP_", b"\0__kmpc_", b"\0omp_"))

    def environment(self, tool: Path, spool: str, scratch: Path) -> dict[str, str]:
        """Libraries go by links in `scratch`, since their own paths may not suit the loader."""
        (scratch / "tool.so").symlink_to(tool)
        # GCC's AddressSanitizer would refuse to come second, though the tool replaces nothing of libc's.
        lists = {"LD_PRELOAD": [str(scratch / "tool.so")], "ASAN_OPTIONS": ["verify_asan_link_order=0"]}
        if libomp := find_libomp():
            (scratch / _LIBGOMP).symlink_to(libomp)
            if _LIBGOMP.encode() in self._imports:
                # Under another name, so that libgomp still serves the entries that libomp lacks.
                lists["LD_PRELOAD"].append(str((scratch / _LIBGOMP).rename(scratch / "libomp.so")))
            else:  # whatever a script starts, only that which asks for libgomp gets libomp
                lists["LD_LIBRARY_PATH"] = [str(scratch)]
        joined = {name: ":".join(filter(None, [*own, os.environ.get(name)])) for name, own in lists.items()}
        return os.environ | joined | {"INSPECTOR_SPOOL": spool}

    def why_unattached(self, ending: str) -> str:
        """`ending` says how the program ended, as in "exited with status 1"."""
        name, elf = self._name, self._elf
        if os.environ.get("OMP_TOOL", "enabled").strip().lower() not in ("enabled", ""):
            return f"OMP_TOOL={os.environ['OMP_TOOL']} tells the runtime to take no tool"
        if elf and not elf.section(".interp"):
            return f"{name} is linked statically, so nothing can be preloaded into it"
        if self._path.stat().st_mode & (stat.S_ISUID | stat.S_ISGID):
            return f"{name} is set-user-id or set-group-id, so the loader preloads nothing into it"
        if _LIBGOMP.encode() in self._imports and not find_libomp():
            return _NO_LIBOMP
        defined = {symbol.name for symbol in elf.symbols if symbol.section} if elf else set()
        if "ompt_start_tool" in defined and "__kmpc_fork_call" not in defined:
            return f"{name} has an OMPT tool of its own, which started before the recorder could join it"
        if not defined.isdisjoint(("GOMP_parallel", "__kmpc_fork_call")):
            return f"{name} has an OpenMP runtime linked into it that takes no OMPT tool"
        if self.uses_openmp:
            return f"{name} {ending} before it used OpenMP, or its runtime was built without OMPT"
        unknown_gcc = "" if find_libomp() else f". If GCC built it: {_NO_LIBOMP}"
        return (
            f"{name} {ending}, and neither it nor anything that it started used an OpenMP runtime with OMPT. "
            f"Build with -fopenmp or -finstrument-functions{unknown_gcc}"
        )
