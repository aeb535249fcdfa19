"""Runs gfortran or flang. A file needs the modules of those before it, so they are compiled in order."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import NamedTuple

from inspector.ir.triples import architecture
from inspector.model.errors import InputError
from inspector.model.options import BuildOptions
from inspector.model.progress import Progress
from inspector.toolchain.cache import cached_value, file_digest, file_stamp, scratch_folder
from inspector.toolchain.compiler import Compiler, find_compiler
from inspector.toolchain.flags import LANGUAGES, SEARCH_FLAGS, chosen_language, read_flags
from inspector.toolchain.frontend import Compiled, device_flags, loadable, source_flags
from inspector.toolchain.inputs import Input
from inspector.toolchain.process import run_checked
from inspector.toolchain.targets import is_host, triple_of
from inspector.toolchain.text import read_text, write_text

_INCLUDES = re.compile(r"""(?im)^[ \t]*(?:[!c*]\$[ \t]+)?include[ \t]*['"](?!omp_lib)(.+?)['"]""")
_MODULE_FILES = "*.*mod"
_NAMES_A_PATH = re.compile(r"(-fintrinsic-modules-path|-fpre-include|--sysroot)(?:=(.*))?")
# flang cannot turn LLVM's passes off. Its own, which inline array operations, should still run.
_UNOPTIMISED_IR = [
    "-fPIE",
    "-emit-llvm",
    "-mllvm",
    "-opt-bisect-limit=0",
    "-mllvm",
    "-opt-bisect-verbose=false",
]
_FIXED_FORM = (".f", ".for", ".ftn", ".f77")
_FIXED_COLUMNS = re.compile(r"-ffixed-line-length-(\w+)")
_COMPILERS_MODULES = ("omp_lib", "iso_", "ieee_")
_DEFINES = re.compile(r"^[ \t]*module[ \t]+(\w+)[ \t]*(?:[!;].*)?$", re.IGNORECASE | re.MULTILINE)
_USES = re.compile(
    r"^[ \t]*(?:!\$ +)?(?:use\b(?:.*::)?|submodule[ \t]*\()[ \t]*(\w+)", re.IGNORECASE | re.MULTILINE
)


class FortranText(NamedTuple):
    """A source as the compiler's parser gets it."""

    text: str
    path: str
    columns: int | None  # the length of a line in fixed form, and None for free form
    include: Callable[[str], tuple[str, str] | None]  # the path and the text of what an `include` names


# Takes more flags, and a text to compile in place of the source's own.
Compile = Callable[[list[str], FortranText | None], Compiled]


def compile_fortran(
    sources: Sequence[Input], to_code: Callable[[Input, str, Compile], str], stamp: str, progress: Progress
) -> list[tuple[Input, str, str]]:
    """Each source with its triple and its code. `stamp` changes with what `to_code` does."""
    texts = [read_text(source.path).lower() for source in sources]
    compilers = [fortran_compiler(source.options) for source in sources]
    triples = [
        each.choose_triple(source.options.target) for each, source in zip(compilers, sources, strict=True)
    ]

    codes = [""] * len(sources)
    # gfortran looks for a module in its working folder first. Anywhere else, one that the user's last
    # build left behind would win over the one that is made here.
    with scratch_folder() as modules:
        for module in Path.cwd().glob(_MODULE_FILES):
            (modules / module.name).symlink_to(module)
        for index in _module_order(texts):
            source, compiler = sources[index], compilers[index]
            make = partial(
                to_code, source, triples[index], partial(_compile, compiler, source, modules, progress)
            )
            inputs = _inputs(source, compiler, modules, progress)
            codes[index] = (
                _cached((source, compiler, Path.cwd(), stamp, inputs), make, modules) if inputs else make()
            )
    return list(zip(sources, triples, codes, strict=True))


def plain_code(source: Input, triple: str, compile_with: Compile) -> str:
    """Assembly from gfortran, and unoptimised IR from flang."""
    compiler = fortran_compiler(source.options)
    if compiler.is_flang:
        return _flangs_ir(lambda flags: compile_with([*flags, *device_flags(source.options, triple)], None))
    return loadable(lambda flags: compile_with(flags, None), compiler, triple).text


def fortran_text(source: Input, progress: Progress) -> FortranText:
    path, compiler = source.path, fortran_compiler(source.options)
    flags = source_flags(source.options, compiler)
    language, columns = fortran_language(source), 72
    is_fixed, is_preprocessed = language.startswith("f77"), language.endswith("cpp-input")
    for flag in flags:
        is_fixed = {"-ffixed-form": True, "-ffree-form": False}.get(flag, is_fixed)
        is_preprocessed = {"-cpp": True, "-nocpp": False}.get(flag, is_preprocessed)
        if length := _FIXED_COLUMNS.fullmatch(flag):
            columns = int(length[1]) if length[1].strip("0").isdecimal() else 1 << 30
    text = read_text(path)
    if is_preprocessed:
        form = language_flags("f77-cpp-input" if is_fixed else "f95-cpp-input", source, compiler)
        command = [*compiler.command, *flags, "-E", "-cpp", *form, str(path)]
        text = run_checked(command, f"Compiling {path.name}", progress)
    folders = [path.parent, *(Path(flag.value) for flag in read_flags(flags) if flag.name == "-I")]

    def include(name: str) -> tuple[str, str] | None:
        found = next((file for folder in folders if (file := folder / name).is_file()), None)
        return (str(found), read_text(found)) if found else None

    return FortranText(text, str(path), columns if is_fixed else None, include)


def fortran_language(source: Input) -> str:
    """As -x names it. gfortran itself knows neither `.f77` nor a suffix in mixed case."""
    if (chosen := chosen_language(source.options.compiler_flags)) in LANGUAGES:
        return chosen
    form = "f77" if source.path.suffix.lower() in _FIXED_FORM else "f95"
    return (
        form if source.path.suffix.islower() else f"{form}-cpp-input"
    )  # a capital asks for the preprocessor


def language_flags(language: str, source: Input, compiler: Compiler) -> list[str]:
    """flang has no language for the fixed form."""
    if not compiler.is_flang or language.startswith("f95"):
        return ["-x", language]
    form = [] if "-ffree-form" in source.options.compiler_flags else ["-ffixed-form"]
    return [*form, "-x", language.replace("f77", "f95")]


def _flangs_ir(compile_with: Callable[[list[str]], Compiled]) -> str:
    """flang takes OpenMP 3.1 unless it is told otherwise, and `_OPENMP` should be what its users get."""
    try:
        return compile_with(_UNOPTIMISED_IR).text
    except InputError as error:
        if "try -fopenmp-version=" not in error.message:
            raise
    return compile_with([*_UNOPTIMISED_IR, "-fopenmp-version=52"]).text


def _with_full_paths(words: Sequence[str]) -> Iterator[str]:
    for flag in read_flags(words):
        if flag.name in (*SEARCH_FLAGS, "-B"):
            yield flag.name + str(Path(flag.value).absolute())
        elif found := _NAMES_A_PATH.fullmatch(flag.name):
            yield f"{found[1]}={Path(found[2] or flag.value).absolute()}"
        else:
            yield from flag.words()


def _inputs(source: Input, compiler: Compiler, modules: Path, progress: Progress) -> list[str] | None:
    """The texts and the modules that a compilation may read. None if one of them is not found."""
    text, _, _, include = fortran_text(source, progress)
    texts = [text]
    for each in texts:
        for name in _INCLUDES.findall(each):
            if (found := include(name)) is None:
                return None
            texts += [found[1]] * (found[1] not in texts)
    whole = "\n".join(texts).lower()
    flags = read_flags(source_flags(source.options, compiler))
    folders = [modules, source.path.parent, *(Path(flag.value) for flag in flags if flag.name == "-I")]
    words = {*re.findall(r"\w+", whole)}
    files = [
        file
        for folder in folders
        for file in sorted(folder.glob(_MODULE_FILES))
        if words.issuperset(re.findall(r"\w+", file.stem)) and file.is_file()
    ]
    unknown = {*_USES.findall(whole)}.difference(_DEFINES.findall(whole), (file.stem for file in files))
    if not all(name.startswith(_COMPILERS_MODULES) for name in unknown):
        return None
    return [*texts, file_digest(source.path), *map(file_digest, files)]


def _cached(key: tuple[object, ...], make: Callable[[], str], modules: Path) -> str:
    """Keeps the code together with the modules that were written beside it."""

    def stamps() -> set[tuple[Path, str]]:
        return {(file, file_stamp(file)) for file in modules.glob(_MODULE_FILES) if not file.is_symlink()}

    def make_all() -> tuple[str, dict[str, bytes]]:
        before, code = stamps(), make()
        return code, {file.name: file.read_bytes() for file, _ in stamps() - before}

    code, written = cached_value(key, ".code", tuple[str, dict[str, bytes]], make_all)
    for name, data in written.items():
        (modules / name).unlink(missing_ok=True)
        (modules / name).write_bytes(data)
    return code


def _compile(
    compiler: Compiler,
    source: Input,
    folder: Path,
    progress: Progress,
    flags: list[str],
    edited: FortranText | None,
) -> Compiled:
    path, output, language = source.path, folder / "output.s", fortran_language(source)
    command = [*compiler.command, *_with_full_paths(source_flags(source.options, compiler)), *flags, "-J."]
    command += [] if compiler.is_flang else [f"-fdebug-prefix-map={folder}={Path.cwd()}"]
    if edited:
        (copies := folder / "edited").mkdir(exist_ok=True)
        path, language = write_text(copies / path.name, edited.text), "f77" if edited.columns else "f95"
        command.insert(len(compiler.command), f"-I{source.path.parent}")
        command += ["-nocpp", f"-fdebug-prefix-map={copies}={source.path.parent}"]
    command += ["-S", *language_flags(language, source, compiler)]
    run_checked([*command, path, "-o", output], f"Compiling {path.name}", progress, folder)
    return Compiled(read_text(output), [source.path])


def fortran_compiler(options: BuildOptions) -> Compiler:
    if not (chosen := find_compiler(options.compiler)).is_clang:
        return chosen
    triple = triple_of(options.target)
    name = "gfortran" if is_host(triple) else f"{architecture(triple)}-linux-gnu-gfortran"
    try:
        return find_compiler(name)
    except InputError:
        raise InputError(
            f"Fortran needs {name}; install it, or name another gfortran or flang with --cc"
        ) from None


def _module_order(texts: Sequence[str]) -> list[int]:
    definers = {name: index for index, text in enumerate(texts) for name in _DEFINES.findall(text)}
    needs = {
        index: {definers[name] for name in _USES.findall(text) if name in definers} - {index}
        for index, text in enumerate(texts)
    }
    try:
        return list(TopologicalSorter(needs).static_order())
    except CycleError:  # conditional compilation can fake a cycle, and the compiler will name a real one
        return list(needs)
