"""Stands in for a compiler: runs the real one, and adds a record of the command to what it wrote.

A build starts this for every file, so it imports only what loads at once. That is why it reads the few flags
that it needs by itself; `toolchain.flags` reads the recorded command in full.
"""

import os
import sys

from inspector.projects.includes import files_read
from inspector.projects.precompiled import note_source, with_sources
from inspector.projects.section import add_section, packed, read_section

# The variables that `projects.environment` sets. resources/guest/attach.c knows the first too.
WRAPPERS, TALLY = "INSPECTOR_WRAPPERS", "INSPECTOR_TALLY"
ANNOTATIONS = "INSPECTOR_ANNOTATIONS"  # an archive in which ThreadSanitizer's do nothing
FOLDER_PREFIX = "inspector-wrappers-"

_C = ("c", "i", "C", "cc", "cp", "cpp", "cxx", "c++", "CPP", "ii")
_HEADERS = (".h", ".hh", ".hpp", ".hxx", ".H")
_FORTRAN = ("f", "for", "ftn", "fpp", "f77", "f90", "f95", "f03", "f08", "f18")
_SOURCE_LANGUAGES = (
    "c",
    "c++",
    "cpp-output",
    "c++-cpp-output",
    "f77",
    "f95",
    "f77-cpp-input",
    "f95-cpp-input",
)
_SEARCHED = ("-I", "-iquote", "-isystem", "-idirafter", "-J", "-module-dir")
_FORCED = ("-include", "-imacros")
_TAKE_A_VALUE = (
    *(*_SEARCHED, *_FORCED, "-o", "-x", "-D", "-U", "-L", "-l", "-MF", "-MT", "-MQ", "-MJ", "-T", "-u", "-z"),
    *("-Xlinker", "-Xassembler", "-include-pch", "-dumpbase", "-dumpbase-ext", "-dumpdir"),
)
_MAKE_NO_CODE = {"-E", "-S", "-M", "-MM", "-fsyntax-only", "-###", "--version", "--help", "-cc1", "-fc1"}
# Link-time optimisation would drop the records, and a static program starts without the loader.
_DROPPED = ("-flto", "-fwhole-program-vtables", "-fvirtual-function-elimination", "-static", "-static-pie")
_SIGPIPE, _SIGXFSZ = 13, 25  # Python ignores them


class _Command:
    def __init__(self, words: list[str]) -> None:
        self.sources: list[tuple[str, bool]] = []  # each with whether it is Fortran
        self.headers: list[str] = []  # to precompile
        self.inputs: list[str] = []  # the other files
        self.values: dict[str, list[str]] = {flag: [] for flag in _TAKE_A_VALUE}
        rest = (word for word in words if word != "-Xclang")
        for word in rest:
            language, suffix = self.last("-x", "none"), word.rpartition(".")[2]
            if word in self.values:
                self.values[word].append(next(rest, ""))
            elif word.startswith("-"):
                if flag := next((each for each in _TAKE_A_VALUE if word.startswith(each)), None):
                    self.values[flag].append(word.removeprefix(flag))
            elif language in _SOURCE_LANGUAGES:
                self.sources.append((word, language.startswith("f")))
            elif language == "none" and (suffix in _C or suffix.lower() in _FORTRAN):
                self.sources.append((word, suffix not in _C))
            elif language.endswith("header") or (language == "none" and word.endswith(_HEADERS)):
                self.headers.append(word)
            else:
                self.inputs.append(word)

    def last(self, flag: str, default: str) -> str:
        return [default, *self.values[flag]][-1]


def main(arguments: list[str]) -> int:
    """The real compiler's path comes first."""
    compiler, *given = arguments
    environment, words = _real_environment(), _expanded(given)
    if any(map(_is_dropped, words)):
        given = words = [word for word in words if not _is_dropped(word)]
    if (archive := environment.pop(ANNOTATIONS.encode(), b"")) and _links(words):
        given = [*given, "-Xlinker", os.fsdecode(archive)]
    try:
        child = os.posix_spawn(compiler, [compiler, *given], environment, setsigdef=(_SIGPIPE, _SIGXFSZ))
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if not status and _MAKE_NO_CODE.isdisjoint(words):
            _record(compiler, words)
    except OSError as error:
        sys.stderr.write(f"inspector: {error.filename or compiler}: {error.strerror}\n")
        return 1
    except KeyboardInterrupt:
        return 130
    return status if status >= 0 else 128 - status


def _links(words: list[str]) -> bool:
    """Given a word for the linker, a compiler that was only asked a question would link."""
    if not _MAKE_NO_CODE.isdisjoint(words) or "-c" in words or "-r" in words or words[-1:] == ["-o"]:
        return False
    command = _Command(words)
    return bool(command.sources) or any(map(os.path.isfile, command.inputs))


def _is_dropped(word: str) -> bool:
    return word in _DROPPED or word.startswith(("-flto=", "-flto-"))


def _real_environment() -> dict[bytes, bytes]:
    """Without Python's change of the locale, and without the wrappers: ccache would find them again."""
    with open("/proc/self/environ", "rb") as file:
        environment = dict(
            entry.partition(b"=")[::2] for entry in file.read().split(b"\0") if entry[:1].strip(b"=")
        )
    environment.pop(WRAPPERS.encode(), None)
    if path := environment.get(b"PATH"):
        environment[b"PATH"] = b":".join(
            each for each in path.split(b":") if FOLDER_PREFIX.encode() not in each
        )
    return environment


def _expanded(words: list[str], depth: int = 16) -> list[str]:
    expanded = []
    for word in words:
        if word.startswith("@") and depth and os.path.isfile(word[1:]):
            import shlex

            with open(word[1:], "rb") as file:
                text = os.fsdecode(file.read())
            try:
                expanded += _expanded(shlex.split(text), depth - 1)
            except ValueError:  # the compiler takes an open quote
                expanded += text.split()
        else:
            expanded.append(word)
    return expanded


def _record(compiler: str, words: list[str]) -> None:
    variables = {
        "CPATH": "-I",
        "C_INCLUDE_PATH": "-isystem",
        "CPLUS_INCLUDE_PATH": "-isystem",
        "LIBRARY_PATH": "-L",
    }
    for variable, flag in variables.items():
        words = [*words, *(flag + each for each in os.environ.get(variable, "").split(":") if each)]
    command = _Command(words)
    for header in command.headers:  # CMake's is an empty source, which gets the true header by a flag
        true_header = header if header.endswith(_HEADERS) else command.last("-include", header)
        note_source(command.last("-o", f"{header}.gch"), true_header)
    if command.values["-include"] or command.values["-include-pch"]:
        command = _Command(words := with_sources(words, command.values["-I"]))
    made: dict[str, str | list[str] | dict[str, bytes]] = {
        "compiler": compiler,
        "folder": os.getcwd(),
        "words": words,
    }
    units = {
        path: packed(made | {"source": os.path.abspath(path), "files": _files(path, is_fortran, command)})
        for path, is_fortran in command.sources
        if os.path.isfile(path)
    }
    if "-c" in words:
        default = {path: os.path.splitext(os.path.basename(path))[0] + ".o" for path in units}
        outputs = {command.last("-o", default[path]): record for path, record in units.items()}
    elif units or any(map(os.path.isfile, command.inputs)) or (command.values["-l"] and command.values["-o"]):
        link = b"" if "-r" in words else packed(made | {"files": _foreign_inputs(command)})
        outputs = {command.last("-o", "a.out"): b"".join([*units.values(), link])}
    else:
        return
    recorded = [path for path, data in outputs.items() if add_section(path, data)]
    if recorded and os.path.exists(tally := os.environ.get(TALLY, "")):
        with open(tally, "ab") as file:
            file.write(b"c" * len(units) + b"l" * ("-c" not in words))


def _files(source: str, is_fortran: bool, command: _Command) -> dict[str, bytes]:
    folders = [os.path.abspath(each) for flag in _SEARCHED for each in command.values[flag]]
    here = os.getcwd()
    forced = [
        os.path.join(folder, name)
        for flag in _FORCED
        for name in command.values[flag]
        for folder in (here, *folders)
    ]
    return files_read([os.path.abspath(source), *forced], folders + [here] * is_fortran, is_fortran)


def _foreign_inputs(command: _Command) -> dict[str, bytes]:
    """Assembly, and the objects that no wrapper compiled."""
    files = {}
    for path in filter(os.path.isfile, command.inputs):
        with open(path, "rb") as file:
            head = file.read(18)
            is_object = head[:4] == b"\x7fELF" and head[16:] == b"\x01\x00"
            if path.endswith((".s", ".S")) or (is_object and not read_section(path)):
                files[os.path.abspath(path)] = head + file.read()
    return files
