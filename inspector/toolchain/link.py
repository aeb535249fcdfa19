"""Links a guest: a shared object against this machine's libc, or a static s390x executable against musl."""

import re
import subprocess
from collections.abc import Sequence, Set
from pathlib import Path

from inspector.elf.archives import elf_files, undefined_symbols
from inspector.elf.dynamic import dynamic_symbols, needed_libraries
from inspector.elf.file import SHN_COMMON, STB_WEAK, STT_FUNC, STT_TLS, Elf
from inspector.elf.text_relocations import disguise, reveal
from inspector.ir.names import demangle
from inspector.model.errors import InputError
from inspector.model.location import Location
from inspector.model.options import BuildOptions
from inspector.model.progress import Progress, no_progress
from inspector.toolchain.backend import assemble
from inspector.toolchain.cache import cached, digest, file_stamp, is_entry
from inspector.toolchain.embedded import zig
from inspector.toolchain.libraries import host_libraries, s390x_libraries, user_libraries
from inspector.toolchain.process import first_error, run
from inspector.toolchain.targets import HOST_TRIPLE, S390X_TRIPLE
from inspector.wording import first_few

_NO_OPTIONS = BuildOptions()
_ALWAYS = ("--eh-frame-hdr", "-z", "noexecstack", "--error-limit=0", "--no-demangle")
_FOR_AN_EXECUTABLE = re.compile(r"relocation R_X86_64_(?:PC32 cannot be used against symbol '(.*)'|TPOFF32 )")
_UNDEFINED = re.compile(r"error: undefined (?:\w+ )?symbol: (.*)")
_REFERENCE = re.compile(r">>> referenced by (?:\S+ \()?([^\n()]+):(\d+)\)?$", re.MULTILINE)
_NAMES_SHOWN = 8
_OF_A_SANITIZER = re.compile(r"__(a|hwa|m|ub|df)san_")
_NO_SANITIZERS = (
    "this code was compiled with a sanitizer other than ThreadSanitizer, whose runtime the simulator lacks. "
    "Leave out -fsanitize= to run it; `inspector instrument` and `inspector passes` show what that flag does"
)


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
    arguments += _apart_from_cxx_libraries(inputs, libraries)
    return _link([*arguments, *flags], inputs, libraries, HOST_TRIPLE, progress)


def _apart_from_cxx_libraries(inputs: Sequence[Path], libraries: Sequence[Path]) -> list[str]:
    """A shared library keeps its own C++ runtime and inline functions.

    Its constructors and its threads run outside the simulator, where the guest's copies cannot.
    """
    shared = [elf for path in inputs if ".so" in path.suffixes for elf in elf_files(path)]
    if not any("c++" in name for elf in shared for name in needed_libraries(elf)):
        return []
    wanted = {each.name for elf in shared for each in dynamic_symbols(elf) if not each.section}
    symbols = (each for path in inputs for elf in elf_files(path) if elf.is_object for each in elf.symbols)
    weak = {
        each.name for each in symbols if each.section and (each.binding, each.type) == (STB_WEAK, STT_FUNC)
    }
    names = sorted(name for name in weak - wanted if name.startswith("_Z"))
    text = "{ local: " + "".join(f'"{name}"; ' for name in names) + "};"
    script = cached((text,), ".map", lambda output: output.write_text(text))
    archives = (path.name for path in libraries if path.suffix == ".a")
    return [f"--version-script={script}", *(f"--exclude-libs={name}" for name in archives)]


def link_alone(inputs: Sequence[Path], flags: Sequence[str], progress: Progress) -> Path:
    """A shared object for this machine that is no guest, and has no C library."""
    return _link(["-shared", "-z", "now", *flags], inputs, [], HOST_TRIPLE, progress)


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
    return _link([*arguments, *flags], [start, *inputs], libraries, S390X_TRIPLE, progress)


def _link(
    arguments: list[str], inputs: Sequence[Path], libraries: Sequence[Path], triple: str, progress: Progress
) -> Path:
    def attempt(objects: Sequence[str | Path], output: Path) -> subprocess.CompletedProcess[str]:
        # As with an archive's members, an object between these flags is linked only if it is needed.
        files = [*objects, "--as-needed", "--start-lib", *libraries, "--end-lib"]
        return run([zig(), "ld.lld", *_ALWAYS, *arguments, *files, "-o", output], "Linking", progress)

    def produce(output: Path) -> None:
        objects = [*inputs, *_thread_local_commons(inputs, triple, progress)]
        result = attempt(objects, output)
        if refused := _FOR_AN_EXECUTABLE.findall(result.stderr):
            disguised = [
                word for path in objects for word in _disguised(path, set(refused) - {""}, output.parent)
            ]
            result = attempt(["-z", "notext", *disguised], output)
            if not result.returncode:
                output.write_bytes(reveal(Elf.open(output)))
        if result.returncode:
            raise _link_error(result)

    suffix = ".so" if "-shared" in arguments else ".elf"
    stamps = [path.name if is_entry(path) else file_stamp(path) for path in (zig(), *libraries)]
    scripts = [
        Path(word.partition("=")[2]).read_bytes() for word in arguments if word.startswith("--script=")
    ]
    contents = [elf.data for path in inputs for elf in elf_files(path)]  # a thin archive's lie outside it
    return cached((_ALWAYS, arguments, stamps, *scripts, *contents), suffix, produce)


def _thread_local_commons(inputs: Sequence[Path], triple: str, progress: Progress) -> list[Path]:
    """LLD cannot allocate these, which Fortran's threadprivate common blocks are, so one more object does."""
    symbols = [
        each for path in inputs for elf in elf_files(path) for each in elf.symbols if each.type == STT_TLS
    ]
    defined = {symbol.name for symbol in symbols if symbol.section not in (0, SHN_COMMON)}
    commons = [symbol for symbol in symbols if symbol.section == SHN_COMMON and symbol.name not in defined]
    largest = {symbol.name: symbol for symbol in sorted(commons, key=lambda symbol: symbol.size)}
    text = "".join(
        f'.globl "{name}"\n.balign {alignment}\n"{name}": .zero {size}\n.size "{name}", {size}\n'
        for name, alignment, size, *_ in largest.values()
    )
    return [assemble(f'.section .tbss,"awT",@nobits\n{text}', triple, progress)] if text else []


def _disguised(path: Path, variables: Set[str], folder: Path) -> list[str | Path]:
    """What stands for an input on the linker's command line."""
    members = elf_files(path)
    if not all(member.is_object for member in members):
        return [path]
    copies: list[str | Path] = []
    for index, member in enumerate(members):
        copy = folder / f"{digest(path)}-{index}-{path.name}"
        copy.write_bytes(disguise(member, variables))
        copies.append(copy)
    is_archive = [member.name for member in members] != [str(path)]
    return ["--start-lib", *copies, "--end-lib"] if is_archive else copies


def _link_error(result: subprocess.CompletedProcess[str]) -> InputError:
    reference = _REFERENCE.search(result.stderr)
    location = Location(reference[1], int(reference[2])) if reference else None
    if names := _UNDEFINED.findall(result.stderr):
        if any(map(_OF_A_SANITIZER.match, names)):
            return InputError(_NO_SANITIZERS, location)
        shown = first_few(names, _NAMES_SHOWN, demangle)
        return InputError(f"nothing defines {shown}; add the file, or the library with -l", location)
    message = first_error(result).message
    if message.startswith("duplicate symbol: "):
        places = re.findall(r">>> defined at (\S+)", result.stderr)[:2]
        name = demangle(message.removeprefix("duplicate symbol: "))
        message = f"{name} is defined twice: {' and '.join(places)}"
    elif "recompile with -fPIC" in message:
        message = (
            "code that was compiled for a fixed address cannot be loaded; compile it with -fPIE or -fPIC"
        )
    return InputError(message, location)
