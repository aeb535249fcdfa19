"""The environment of a project's commands: compiler wrappers in front, and a watch on what starts."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_data_path

import inspector
from inspector.model.errors import InputError
from inspector.model.progress import Progress
from inspector.processes.children import Child, child_command
from inspector.projects.section import SECTION
from inspector.projects.wrapper import ANNOTATIONS, FOLDER_PREFIX, WRAPPERS
from inspector.resource_files import resource_path
from inspector.toolchain.cache import digest
from inspector.toolchain.embedded import zig
from inspector.toolchain.guest_code import compile_guest
from inspector.toolchain.link import link_alone
from inspector.toolchain.process import run_checked
from inspector.toolchain.targets import HOST_TRIPLE

SESSION = "INSPECTOR_SESSION"
AS_IT_IS = "/./"  # before a library's path, so that the loader takes the file itself

_DRIVERS = ("cc", "c++", "gcc", "g++", "clang", "clang++", "gfortran", "f77", "f95", "flang", "flang-new")
# With a target before it, or a version after it.
_COMPILER = re.compile(rf"(?:.*-)?(?:{'|'.join(map(re.escape, _DRIVERS))})[-.\d]*")
_ANY_COMPILER = "wrap"  # takes the compiler's path as its first argument
_ARCHIVE = "libannotations.a"


def project_environment(additions: Mapping[str, str], progress: Progress) -> dict[str, str]:
    environment = {**os.environ, **additions}
    path = [each for each in os.get_exec_path(environment) if FOLDER_PREFIX not in each]
    folder = _wrappers(_compilers(path), progress)

    def before(name: str, first: Path) -> str:
        return ":".join(dict.fromkeys(filter(None, (str(first), *environment.get(name, "").split(":")))))

    return environment | {
        "PATH": ":".join([str(folder), *path]),
        WRAPPERS: str(folder / _ANY_COMPILER),
        "LD_AUDIT": before("LD_AUDIT", _auditor(progress)),
        # So that ccache answers with no object of a plain build.
        "CCACHE_EXTRAFILES": before("CCACHE_EXTRAFILES", folder / _ANY_COMPILER),
    }


def _compilers(path: list[str]) -> dict[str, str]:
    folders = [folder for folder in path if os.access(folder, os.R_OK) and os.path.isdir(folder)]  # noqa: PTH112
    names = {name for folder in folders for name in os.listdir(folder) if _COMPILER.fullmatch(name)}  # noqa: PTH208
    found = {name: shutil.which(name, path=":".join(folders)) for name in sorted(names)}
    return {name: str(Path(real).absolute()) for name, real in found.items() if real}


def _wrappers(compilers: dict[str, str], progress: Progress) -> Path:
    """CMake keeps the path that it found, so these lie outside the cache, and never change."""
    if getattr(sys, "frozen", False):
        start = child_command(Child.COMPILER)
    else:  # site-packages would take longer to set up than a small file takes to compile
        root = str(Path(inspector.__file__).parents[1])
        code = f"import sys; sys.path.append({root!a}); from inspector.projects.wrapper import main"
        start = [sys.executable, "-ISc", f"{code}; sys.exit(main(sys.argv[1:]))"]
    commands = {name: [*start, real] for name, real in compilers.items()} | {_ANY_COMPILER: start}
    folder = user_data_path("ir-inspector") / f"{FOLDER_PREFIX}{digest(commands, _ARCHIVE)[:16]}"
    try:
        if not folder.is_dir():
            folder.parent.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=folder.parent) as scratch:
                (new := Path(scratch, "new")).mkdir()
                _write_annotations(new / _ARCHIVE, progress)
                head = f"#!/bin/sh\nexport {ANNOTATIONS}={shlex.quote(str(folder / _ARCHIVE))}\n"
                for name, command in commands.items():
                    (new / name).write_bytes(os.fsencode(f'{head}exec {shlex.join(command)} "$@"\n'))
                    (new / name).chmod(0o755)
                new.rename(folder)
    except OSError as error:
        if not folder.is_dir():  # or another process was first
            cure = "set XDG_DATA_HOME to another folder"
            raise InputError(
                f"cannot write the compiler wrappers in {folder.parent} ({error.strerror}); {cure}"
            ) from None
    return folder


def _write_annotations(archive: Path, progress: Progress) -> None:
    source = resource_path("guest", "tsan_annotations.c")
    member = compile_guest(source, HOST_TRIPLE, ("-DOUTSIDE_SIMULATOR",), progress)
    run_checked([zig(), "ar", "rcs", archive, member], "Writing the compiler wrappers", progress)


def _auditor(progress: Progress) -> Path:
    texts = {
        "SECTION": SECTION,
        "SESSION": SESSION,
        "AS_IT_IS": AS_IT_IS,
        "WRAPPERS": WRAPPERS,
        "DRIVERS": "\\0".join(_DRIVERS) + "\\0",
    }
    flags = (
        *(f'-D{name}="{text}"' for name, text in texts.items()),
        "-ffreestanding",
        "-fno-stack-protector",
    )
    return link_alone(
        [compile_guest(resource_path("guest", "attach.c"), HOST_TRIPLE, flags, progress)], (), progress
    )
