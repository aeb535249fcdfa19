"""Finds this machine's C and C++ libraries, with no compiler installed."""

import os
import platform
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from inspector.model.errors import InputError

_GLIBC_MINOR_ELSEWHERE = 36  # for the headers, on a system that has no glibc


class GnuLibraries(NamedTuple):
    """An installed GCC's libstdc++."""

    folder: Path
    include_folders: list[Path]


def glibc_minor() -> int:
    name, version = platform.libc_ver()
    return int(version.split(".")[1]) if name == "glibc" else _GLIBC_MINOR_ELSEWHERE


@cache
def loaded_c_libraries() -> tuple[Path, Path]:
    """The libc and the dynamic loader of this process, which a native guest will share."""
    maps = Path("/proc/self/maps")
    text = maps.read_text(errors="replace") if maps.exists() else ""
    libc = re.search(r"/\S*/libc(?:\.so\.6|-2\.\d+\.so)$", text, re.MULTILINE)
    loader = re.search(r"/\S*/ld(?:-linux|64|-2\.)\S*$", text, re.MULTILINE)
    if not (libc and loader):
        raise InputError("native code runs only on Linux with glibc; run with --target s390x instead")
    return Path(libc[0]), Path(loader[0])


def library_folders() -> list[Path]:
    """Where `-l` looks, after the user's `-L`."""
    from_environment = [Path(name) for name in os.environ.get("LIBRARY_PATH", "").split(os.pathsep) if name]
    gcc = [found.folder] if (found := gnu_libraries()) else []
    standard = [Path("/usr/local/lib"), loaded_c_libraries()[0].parent, Path("/usr/lib")]
    return [*from_environment, *gcc, *standard]


@cache
def gnu_libraries() -> GnuLibraries | None:
    archives = Path("/usr/lib/gcc").glob(f"{platform.machine()}-*/[0-9]*/libstdc++.a")
    folders = sorted((path.parent for path in archives), key=lambda folder: _major_version(folder.name))
    for folder in reversed(folders):
        version, triple = folder.name, folder.parent.name
        headers = Path("/usr/include/c++", version)
        if (headers / "vector").exists():
            debian, others = Path("/usr/include", triple, "c++", version), headers / triple
            return GnuLibraries(folder, [headers, debian, others, headers / "backward"])
    return None


def cross_gcc_folders(architecture: str) -> list[Path]:
    """Where installed cross compilers keep their libraries, the newest first."""
    folders = Path("/usr/lib").glob(f"gcc*/{architecture}-*/[0-9]*")
    return sorted(folders, key=lambda folder: _major_version(folder.name), reverse=True)


def _major_version(name: str) -> int:
    return int(re.split(r"\D", name)[0])
