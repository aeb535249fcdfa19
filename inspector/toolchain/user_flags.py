"""Each flag of `--cflags` has its effect, or is refused, or is reported as having none."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from inspector.model.build import Language
from inspector.model.errors import InputError
from inspector.model.options import BuildOptions
from inspector.model.progress import no_progress
from inspector.toolchain.cache import cached_value
from inspector.toolchain.compiler import find_compiler
from inspector.toolchain.flags import LANGUAGES, SEARCH_FLAGS, Flag, read_flags, with_response_files
from inspector.toolchain.inputs import Input
from inspector.toolchain.process import run

_WITHOUT_EFFECT = {
    r"-flto(=.*)?|-fwhole-program-vtables": "files are compiled one by one",
    r"-M[DFGJMPQT]*[DFGJPQT]|--?save-temps.*|-f(stack-usage|callgraph-info.*|dump-.*|time-(trace|report).*)"
    r"|-fopt-info.*|-gsplit-dwarf.*|-[vH]": "the compiler's reports and side files are not kept",
    r"-fsave-optimization-record.*|-Rpass.*"
    r"|-mllvm[ =]--?(print-(changed|after|before)|filter-print-funcs).*": (
        "`inspector passes` shows LLVM's passes and remarks"
    ),
    r"-(shared|static.*|rdynamic|(no-)?pie|s|z|fuse-ld=.*)|-Wl,(-rpath|-z,|-O|--(no-)?as-needed).*": (
        "the program is linked for the simulator"
    ),
}
_REFUSED = {
    r"--?coverage|-f(test-coverage|coverage-m\w+|(condition|path)-coverage|profile-arcs)"
    r"|-f(cs-)?profile(-instr)?-generate.*": (
        "no coverage or profile runtime is linked. --counters counts edges and calls, and "
        "`inspector stack` and `inspector prologue` read objects that you compile with this flag"
    ),
    r"-Wl,.*|-Xlinker|-[Tu]": "the linker takes no flags here but -l and -L",
    r"-Wa,(?!--noexecstack$).*|-Xassembler": "the assembler takes no flags here",
    r"-[Eo]|-MM?|-fsyntax-only|-emit-.*|-###": "it would change what the compiler writes",
    r"--target=.*": "give it as --target, outside --cflags",
}
_SYSTEM_ROOT = re.compile(r"--sysroot.*|-isysroot")
_IGNORED = re.compile(r"warning: (?:argument unused during compilation:|optimization flag) '(.*?)'")
_ALWAYS_USED = re.compile("|".join([*SEARCH_FLAGS, "-include|-imacros|-[DUxc]|-[OW].*|-std=.*"]))


def usable_options(options: BuildOptions) -> tuple[BuildOptions, dict[str, str]]:
    """Also why each flag that was taken out has no effect."""
    words: list[str] = []
    linked: dict[str, list[str]] = {"-l": [*options.libraries], "-L": [*options.library_folders]}
    dropped = {}
    for flag in read_flags(with_response_files(options.compiler_flags, Path.cwd())):
        if why := _refusal(flag, options):
            raise InputError(f"{flag} cannot be used: {why}")
        if why := _reason(flag, _WITHOUT_EFFECT):
            dropped[str(flag)] = why
        elif flag.name in linked:
            linked[flag.name].append(flag.value)
        else:
            words += flag.words()
    libraries, folders = map(tuple, linked.values())
    return replace(
        options, compiler_flags=tuple(words), libraries=libraries, library_folders=folders
    ), dropped


def ignored_flags(sources: Sequence[Input]) -> list[str]:
    """Those that Clang takes and ignores, unless they are there for a file in another language."""
    ignored = [_ignored_by_clang(source) for source in sources]
    used = {
        str(flag)
        for source, unused in zip(sources, ignored, strict=True)
        for flag in read_flags(source.options.compiler_flags)
        if str(flag) not in unused
    }
    return [flag for flag in dict.fromkeys(flag for each in ignored for flag in each) if flag not in used]


def _refusal(flag: Flag, options: BuildOptions) -> str | None:
    if flag.name == "-x" and flag.value not in (*LANGUAGES, "none"):
        return f"the languages are {', '.join(LANGUAGES)}"
    if _SYSTEM_ROOT.fullmatch(flag.name) and options.compiler is None:
        return "the embedded compiler has its own system headers; name yours with --cc"
    if not flag.name and os.path.isfile(flag.value):  # noqa: PTH113  # it raises no error
        return "name files outside --cflags"
    return _reason(flag, _REFUSED)


def _reason(flag: Flag, reasons: dict[str, str]) -> str | None:
    spellings = flag.name, f"-mllvm {flag.value}" if flag.name == "-mllvm" else flag.name
    found = (why for pattern, why in reasons.items() for each in spellings if re.fullmatch(pattern, each))
    return next(found, None)


def _ignored_by_clang(source: Input) -> list[str]:
    flags = [
        each for each in read_flags(source.options.compiler_flags) if not _ALWAYS_USED.fullmatch(each.name)
    ]
    if not flags or source.language not in (Language.C, Language.CXX):
        return []
    compiler = find_compiler(source.options.compiler)
    if not compiler.is_clang:
        return []
    command = compiler.for_target(compiler.choose_triple(source.options.target))
    command += ["-###", "-S", "-g", "-fopenmp", *(word for flag in flags for word in flag.words())]
    command += [*["-nostdinc"] * compiler.is_embedded, "-x", source.language.value, os.devnull]

    def ask() -> list[str]:
        return _IGNORED.findall(run(command, "Reading the flags", no_progress).stderr)

    return cached_value((command, compiler.stamp), ".ignored", list[str], ask)
