"""Compiles Fortran with gfortran. A file needs the modules of those before it, so nothing is cached."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from inspector.ir.triples import architecture
from inspector.model.errors import InputError
from inspector.model.options import BuildOptions
from inspector.model.progress import Progress
from inspector.toolchain.cache import scratch_folder
from inspector.toolchain.compiler import Compiler, find_compiler
from inspector.toolchain.frontend import Compiled, loadable, source_flags
from inspector.toolchain.inputs import Input
from inspector.toolchain.process import run_checked
from inspector.toolchain.targets import is_host, triple_of
from inspector.toolchain.text import read_text

_DEFINES = re.compile(r"^[ \t]*module[ \t]+(\w+)[ \t]*(?:[!;].*)?$", re.IGNORECASE | re.MULTILINE)
_USES = re.compile(
    r"^[ \t]*(?:!\$ +)?(?:use\b(?:.*::)?|submodule[ \t]*\()[ \t]*(\w+)", re.IGNORECASE | re.MULTILINE
)


def compile_fortran(sources: Sequence[Input], progress: Progress) -> Iterator[tuple[Input, str, str]]:
    """Each source with its triple and its assembly."""
    with scratch_folder() as modules:
        for source in _in_module_order(sources):
            compiler = _fortran_compiler(source.options)
            triple = compiler.choose_triple(source.options.target)
            command = [*compiler.command, *source_flags(source.options, compiler), f"-J{modules}"]
            compile_with = partial(_compile, command, source.path, modules / "output.s", progress)
            yield source, triple, loadable(compile_with, compiler, triple).text


def _compile(
    command: list[str], source: Path, output: Path, progress: Progress, flags: list[str]
) -> Compiled:
    run_checked([*command, *flags, "-S", source, "-o", output], f"Compiling {source.name}", progress)
    return Compiled(read_text(output), [source])


def _fortran_compiler(options: BuildOptions) -> Compiler:
    if not (chosen := find_compiler(options.compiler)).is_clang:
        return chosen
    triple = triple_of(options.target)
    name = "gfortran" if is_host(triple) else f"{architecture(triple)}-linux-gnu-gfortran"
    try:
        return find_compiler(name)
    except InputError:
        raise InputError(f"Fortran needs {name}; install it, or name another gfortran with --cc") from None


def _in_module_order(sources: Sequence[Input]) -> list[Input]:
    texts = [read_text(source.path).lower() for source in sources]
    definers = {name: index for index, text in enumerate(texts) for name in _DEFINES.findall(text)}
    needs = {
        index: {definers[name] for name in _USES.findall(text) if name in definers} - {index}
        for index, text in enumerate(texts)
    }
    try:
        return [sources[index] for index in TopologicalSorter(needs).static_order()]
    except CycleError:  # conditional compilation can fake a cycle, and the compiler will name a real one
        return list(sources)
