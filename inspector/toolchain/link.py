"""Links a guest: a shared object against this machine's libc, or a static s390x executable against musl."""

import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from inspector.model.errors import InputError
from inspector.model.location import Location
from inspector.model.options import BuildOptions
from inspector.model.progress import Progress, no_progress
from inspector.model.resources import resource_path
from inspector.toolchain.cache import cached, file_digest, file_stamp
from inspector.toolchain.elf import undefined_symbols
from inspector.toolchain.embedded import zig
from inspector.toolchain.frontend import compile_guest
from inspector.toolchain.libraries import host_libraries, s390x_libraries, user_libraries
from inspector.toolchain.process import first_error, run
from inspector.toolchain.targets import HOST_TRIPLE, S390X_TRIPLE

_NO_OPTIONS = BuildOptions()
_UNDEFINED = re.compile(r"error: undefined (?:\w+ )?symbol: (.*)")
_REFERENCE = re.compile(r">>> referenced by (?:\S+ \()?([^\n()]+):(\d+)\)?$", re.MULTILINE)
_NAMES_SHOWN = 8


def link_shared(
    inputs: Sequence[Path],
    options: BuildOptions = _NO_OPTIONS,
    flags: Sequence[str] = (),
    progress: Progress = no_progress,
) -> Path:
    """A shared object in which every symbol is resolved, and the inputs' own definitions win."""
    inputs = [*inputs, *user_libraries(options, HOST_TRIPLE)]
    libraries = host_libraries(undefined_symbols(inputs), options, progress)
    folders = dict.fromkeys(str(path.parent) for path in [*inputs, *libraries] if ".so" in path.suffixes)
    arguments = ["-shared", "-Bsymbolic", "-z", "defs", "-z", "now", *(f"-rpath={name}" for name in folders)]
    support = compile_guest(resource_path("guest", "glibc_nonshared.c"), HOST_TRIPLE, progress=progress)
    return _link([*arguments, *flags], inputs, [support, *libraries], ".so", progress)


def link_static(
    inputs: Sequence[Path],
    options: BuildOptions = _NO_OPTIONS,
    flags: Sequence[str] = (),
    progress: Progress = no_progress,
) -> Path:
    """An s390x executable that starts at musl's `_start`. The inputs' own definitions win over musl's."""
    inputs = [*inputs, *user_libraries(options, S390X_TRIPLE)]
    start, *libraries = s390x_libraries(undefined_symbols(inputs), options, progress)
    arguments = ["-static", "-m", "elf64_s390", "--image-base=0x1000000", "--gc-sections"]
    return _link([*arguments, *flags], [start, *inputs], libraries, ".elf", progress)


def _link(
    arguments: list[str], inputs: Sequence[Path], libraries: Sequence[Path], suffix: str, progress: Progress
) -> Path:
    def produce(output: Path) -> None:
        command: list[str | Path] = [
            zig(),
            "ld.lld",
            "--eh-frame-hdr",
            "-z",
            "noexecstack",
            "--error-limit=0",
        ]
        # As with an archive's members, an object between these flags is linked only if it is needed.
        command += [*arguments, *inputs, "--as-needed", "--start-lib", *libraries, "--end-lib", "-o", output]
        result = run(command, "Linking", progress)
        if result.returncode:
            raise _link_error(result)

    stamps = [path.name if path.suffix == ".o" else file_stamp(path) for path in (zig(), *libraries)]
    return cached((arguments, [file_digest(path) for path in inputs], stamps), suffix, produce)


def _link_error(result: subprocess.CompletedProcess[str]) -> InputError:
    reference = _REFERENCE.search(result.stderr)
    location = Location(reference[1], int(reference[2])) if reference else None
    if names := _UNDEFINED.findall(result.stderr):
        more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
        shown = ", ".join(names[:_NAMES_SHOWN])
        return InputError(f"nothing defines {shown}{more}; add the file, or the library with -l", location)
    message = first_error(result).message
    if message.startswith("duplicate symbol: "):
        places = re.findall(r">>> defined at (\S+)", result.stderr)[:2]
        message = f"{message.removeprefix('duplicate symbol: ')} is defined twice: {' and '.join(places)}"
    return InputError(message, location)
