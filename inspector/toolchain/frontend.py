"""Compiles a source file: to IR for our own passes, or all the way with the user's compiler."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from inspector.ir.triples import architecture
from inspector.model.build import Language
from inspector.model.errors import InputError
from inspector.model.options import DEFAULT_OPTIMISATION, BuildOptions, Level
from inspector.model.progress import Progress, no_progress
from inspector.resource_files import resource_path
from inspector.toolchain.cache import cached, scratch_folder
from inspector.toolchain.compiler import NO_PASSES, TO_IR, Compiler, Tool, find_compiler, relocatable
from inspector.toolchain.embedded import header_flags, libc_header_flags
from inspector.toolchain.flags import chosen_language, read_flags
from inspector.toolchain.headers import compile_file
from inspector.toolchain.inputs import Input
from inspector.toolchain.process import run_checked
from inspector.toolchain.targets import is_host, is_s390x
from inspector.toolchain.text import read_text, write_text

_PREPROCESSED = {Language.C: "cpp-output", Language.CXX: "c++-cpp-output"}
_PREPROCESSED_AWAY = re.compile(r"-include|-fopenmp-version=(?:4\d|50)")
_STATIC_TLS = re.compile("@(?:got)?tpoff|@(?:GOT)?TPOFF")


class Compiled(NamedTuple):
    text: str
    files: list[Path]  # the source, and the user's headers


def source_level(options: BuildOptions) -> Level:
    if options.race_probes:  # the probes go in before the optimiser, which then can hide no access
        return 2
    return DEFAULT_OPTIMISATION if options.optimisation is None else options.optimisation


def source_to_ir(source: Input, triple: str, progress: Progress = no_progress) -> Compiled:
    """The functions carry the attributes that ask for instrumentation, but no pass has run."""
    flags = [*relocatable(triple, "-fPIE"), *TO_IR, *NO_PASSES, *device_flags(source.options, triple)]
    return run_front_end(source, triple, flags, ".ll", progress)


def device_flags(options: BuildOptions, triple: str) -> list[str]:
    """Without a device, Clang and flang drop every `map` clause. The device runs the host's code."""
    is_wanted = options.device and "-fno-openmp" not in options.compiler_flags
    return [f"-fopenmp-targets={triple}", "--offload-host-only"] if is_wanted else []


def edited_source_to_ir(
    source: Input, triple: str, edit: Callable[[str], str], progress: Progress = no_progress
) -> str:
    """As `source_to_ir`, with a change to the preprocessed text."""
    text = edit(run_front_end(source, triple, ["-E"], ".i", progress).text)
    path = cached((text,), ".i", lambda output: write_text(output, text))
    # The edit may use OpenMP 5.1, and the forced headers are in the text already.
    own = (
        flag for flag in read_flags(source.options.compiler_flags) if not _PREPROCESSED_AWAY.match(flag.name)
    )
    options = replace(source.options, compiler_flags=tuple(word for flag in own for word in flag.words()))
    edited = source._replace(path=path, options=options)
    flags = [*relocatable(triple, "-fPIE"), *TO_IR, *NO_PASSES]
    return run_front_end(edited, triple, flags, ".ll", progress, is_preprocessed=True).text


def source_to_finished_ir(source: Input, triple: str, progress: Progress = no_progress) -> Compiled:
    """What the user's Clang hands to its own back end."""
    return run_front_end(source, triple, [*relocatable(triple, "-fPIE"), *TO_IR], ".ll", progress)


def finishing_tool(source: Input, triple: str) -> Tool:
    """The command of `source_to_finished_ir`, with its input."""
    command, stamp = _front_end(source, triple, [*relocatable(triple, "-fPIE"), *TO_IR], False)
    return Tool([*command, str(source.path)], stamp)


def source_to_assembly(source: Input, triple: str, progress: Progress = no_progress) -> Compiled:
    """The compiler's own passes do the instrumenting."""
    compiler = find_compiler(source.options.compiler)
    return loadable(
        lambda flags: run_front_end(source, triple, [*flags, "-S"], ".s", progress), compiler, triple
    )


def preprocessed_to_assembly(
    source: Input, text: str, triple: str, flags: list[str], progress: Progress
) -> Compiled:
    """For GCC, with `text` in place of the source's own. Nothing is cached, so `flags` may ask for dumps."""
    compiler = find_compiler(source.options.compiler)
    with scratch_folder() as folder:
        command = [*compiler.command, *source_flags(source.options, compiler), *flags, "-S", "-o", "-"]
        command += ["-x", _PREPROCESSED[source.language], str(write_text(folder / source.path.name, text))]
        return Compiled(run_checked(command, f"Compiling {source.path.name}", progress), [])


def is_preprocessed(assembly: Input) -> bool:
    chosen = chosen_language(assembly.options.compiler_flags)
    return chosen == "assembler-with-cpp" if chosen else assembly.path.suffix == ".S"


def preprocess_assembly(source: Input, triple: str, progress: Progress = no_progress) -> str:
    """The preprocessor's line markers stay, so that errors and findings give the user's lines."""
    compiler, options = find_compiler(source.options.compiler), source.options
    command = [*compiler.for_target(triple), *_own_flags(options, compiler), *_preprocessor_flags(options)]
    command += ["-E", *header_flags(triple, cxx=False), "-x", "assembler-with-cpp"]
    return read_text(compile_file(command, compiler.stamp, source.path, ".s", progress)[0])


def loadable(compile_with: Callable[[list[str]], Compiled], compiler: Compiler, triple: str) -> Compiled:
    """Assembly that is an executable's, unless a native guest, which is a shared object, cannot bear that."""
    if not is_host(triple):
        return compile_with([])
    if compiler.is_clang or (compiler.major_version >= 12 and architecture(triple) == "x86_64"):
        compiled = compile_with(["-fPIE"] if compiler.is_clang else ["-fPIE", "-mno-direct-extern-access"])
        if not _STATIC_TLS.search(compiled.text):
            return compiled
    return compile_with(["-fPIC", "-fno-semantic-interposition"])


def source_flags(options: BuildOptions, compiler: Compiler) -> list[str]:
    """What Clang, GCC, gfortran and flang all take. Our own passes instrument flang's code."""
    wanted = {
        "-pg": options.mcount and not options.race_probes,
        "-finstrument-functions": options.hooks and not options.race_probes,
        "-fsanitize=thread": options.tsan or options.race_probes,
    }
    if compiler.is_flang and isinstance(level := source_level(options), str):
        raise InputError(f"flang has no -O{level}; give -O0 to -O3, or use gfortran")
    flags = [f"-O{source_level(options)}", "-g", "-fopenmp", *_own_flags(options, compiler)]
    flags += [flag for flag, is_wanted in wanted.items() if is_wanted and not compiler.is_flang]
    if options.race_probes:
        # GCC instruments what is left after optimising, so only unoptimised code shows every access.
        flags += ["-O2"] if compiler.is_clang or compiler.is_flang else ["-O0", "-fno-builtin"]
    return [*flags, *_preprocessor_flags(options), "-w", "-fno-lto", "-fdiagnostics-color=never"]


def run_front_end(
    source: Input,
    triple: str,
    output_flags: list[str],
    suffix: str,
    progress: Progress,
    is_preprocessed: bool = False,
) -> Compiled:
    tool = _front_end(source, triple, output_flags, is_preprocessed)
    output, files = compile_file(*tool, source.path, suffix, progress)
    return Compiled(read_text(output), files)


def _front_end(source: Input, triple: str, output_flags: list[str], is_preprocessed: bool) -> Tool:
    compiler = find_compiler(source.options.compiler)
    # What Linux distributions configure their compilers with. The user's own flags come later, and win.
    cpu = ["-march=z196"] if compiler.is_embedded and is_s390x(triple) else []
    command = [*compiler.for_target(triple), *cpu, *output_flags, *source_flags(source.options, compiler)]
    if compiler.is_embedded and source.options.race_probes:
        command += ["-gomit-unreferenced-methods"]  # most of C++'s debug information
    if compiler.is_clang:
        command += ["-fdebug-compilation-dir=/", "-fno-crash-diagnostics", "-fno-addrsig"]
    command += _header_flags(compiler, triple, source.language)
    command += ["-x", _PREPROCESSED[source.language] if is_preprocessed else source.language.value]
    return Tool(command, compiler.stamp)


def _own_flags(options: BuildOptions, compiler: Compiler) -> Iterator[str]:
    for flag in read_flags(options.compiler_flags):
        if flag.name == "-include" and compiler.is_clang:
            # Past the driver, which would take a precompiled header of another compiler's for the file.
            yield from ("-Xclang", flag.name, "-Xclang", flag.value)
        else:
            yield from flag.words()


def _preprocessor_flags(options: BuildOptions) -> list[str]:
    folders = [f"-I{Path(folder).absolute()}" for folder in options.include_folders]
    return folders + [f"-D{definition}" for definition in options.defines]


def _header_flags(compiler: Compiler, triple: str, language: Language) -> list[str]:
    if compiler.is_embedded:
        return header_flags(triple, cxx=language is Language.CXX)
    # GCC has no omp-tools.h. Many a Clang lacks omp.h too, and another target's C library.
    flags = [f"-idirafter{resource_path('include')}"]
    if compiler.is_clang and language is Language.C and not is_host(triple):
        flags += ["-nostdlibinc", *libc_header_flags(triple)]
    return flags
