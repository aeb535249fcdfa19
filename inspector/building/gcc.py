"""Builds an edited copy of a source with GCC or gfortran, whose code does not show its constructs.

So it is checked and profiled as Clang's code is.
"""

import re
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from inspector.ir.triples import architecture
from inspector.model.errors import InputError
from inspector.model.marks import MarkKind, unmarked_note
from inspector.model.options import BuildOptions
from inspector.model.progress import Progress
from inspector.toolchain import cache, frontend
from inspector.toolchain.compiler import Compiler, find_compiler
from inspector.toolchain.frontend import Compiled
from inspector.toolchain.inputs import Input
from inspector.toolchain.sources import read_sources
from inspector.toolchain.text import read_text

if TYPE_CHECKING:
    from inspector.directives.marks import Marked
    from inspector.directives.static_loops import Announcer
    from inspector.toolchain.fortran import Compile

_ALWAYS = ["-fno-omit-frame-pointer", "-masm=att", "-ffixed-r11", "-mstringop-strategy=libcall"]
# Unoptimised Fortran reads an array's descriptor for each element, which takes ten times as long to check.
# GCC probes what its optimiser has left, so all that would add a read, drop a write or merge lines is off.
_OPTIMISED = """
    -O2 -fno-tree-loop-im -fno-hoist-adjacent-loads -fno-tree-cselim -fno-code-hoisting
    -fno-tree-partial-pre -fno-tree-dse -fno-tree-sink -fno-tree-tail-merge -fno-crossjumping
    -fno-ipa-icf -fno-ipa-sra -fno-ipa-modref -fno-ipa-reference-addressable -fno-ipa-pure-const
    -fno-ipa-cp -fno-partial-inlining -fno-frontend-optimize -fno-optimize-sibling-calls
    -fno-reorder-blocks-and-partition -fno-schedule-insns2 -fno-ipa-ra -fno-inline-functions-called-once
    -ftree-loop-vectorize
""".split()  # noqa: SIM905
_MASKED = re.compile(r"(?i)\s*(?:#\s*pragma\s+|[!c*]\$)omp.*\b(?:master|masked)\b")


def can_mark(options: BuildOptions, compiler: Compiler, triple: str) -> bool:
    is_gcc = not (compiler.is_clang or compiler.is_flang)
    return (options.race_probes or options.announces_loops) and is_gcc and architecture(triple) == "x86_64"


def stamp() -> str:
    return cache.code_stamp("building", "directives", "ir", "library_calls", "model", "passes", "toolchain")


def c_code(source: Input, triple: str, progress: Progress) -> Compiled:
    from inspector.directives.c_marks import marked_c
    from inspector.passes.gcc.columns import with_source_columns

    compiler = find_compiler(source.options.compiler)
    text, files = frontend.run_front_end(source, triple, ["-E"], ".i", progress)

    def compile_text(text: str, flags: list[str]) -> str:
        def compile_with(more: list[str]) -> Compiled:
            return frontend.preprocessed_to_assembly(source, text, triple, [*more, *flags], progress)

        return frontend.loadable(compile_with, compiler, triple).text

    def build() -> str:
        if not source.options.race_probes:
            return _announcing(text, lambda announcer: announcer.edited_c(text, path), compile_text)
        assembly = _checked(
            text, path, _if_openmp(marked_c(text, path), source), compile_text, [], source.options
        )
        return with_source_columns(assembly, text, path, sources)

    path, sources = str(source.path), read_sources(files)
    key = (text, source, compiler, stamp(), *sources.values())
    return Compiled(cache.cached_value(key, ".marked", str, build), files)


def fortran_code(source: Input, triple: str, compile_with: "Compile", progress: Progress) -> str:
    from inspector.directives.fortran_marks import announcing_fortran, marked_fortran
    from inspector.toolchain.fortran import fortran_compiler, fortran_text

    plain, compiler = fortran_text(source, progress), fortran_compiler(source.options)
    is_strict = any(flag.startswith("-std=f") for flag in source.options.compiler_flags)

    def compile_text(text: str, flags: list[str]) -> str:
        edited = plain._replace(text=text) if text is not plain.text else None
        flags = [*flags, "-std=gnu"] if edited and is_strict else flags
        return frontend.loadable(lambda more: compile_with([*more, *flags], edited), compiler, triple).text

    if not source.options.race_probes:
        return _announcing(plain.text, partial(announcing_fortran, plain), compile_text)
    marked = _if_openmp(marked_fortran(plain), source)
    optimising = [] if source.options.optimisation == 0 else _OPTIMISED
    if optimising and MarkKind.SIMD_LANE in marked.text:  # lanes that were unrolled would share their reads
        optimising = [*optimising, "--param=max-completely-peel-times=0"]
    return _checked(plain.text, plain.path, marked, compile_text, optimising, source.options)


def _announcing(
    plain: str, edit: Callable[["Announcer"], str], compile_text: Callable[[str, list[str]], str]
) -> str:
    from inspector.directives.static_loops import Announcer

    announcer = Announcer()
    try:
        return announcer.with_lines(compile_text(edit(announcer), []))
    except InputError:  # a mistake of the user's comes again, at its own line
        return compile_text(plain, [])


def _if_openmp(marked: "Marked", source: Input) -> "Marked":
    """A project may build a file with its directives turned off."""
    return (
        marked._replace(marked=[], unmarked=[]) if "-fno-openmp" in source.options.compiler_flags else marked
    )


def _checked(
    plain: str,
    path: str,
    marked: "Marked",
    compile_text: Callable[[str, list[str]], str],
    optimising: list[str],
    options: BuildOptions,
) -> str:
    from inspector.directives.preprocessed import own_lines
    from inspector.passes.gcc.dependence import find_dependence
    from inspector.passes.gcc.gimple import DUMP_FLAG
    from inspector.passes.gcc.marks import add_probes

    text, unmarked = marked.text if marked.marked else plain, marked.unmarked
    masked_lines = {(file, number) for file, number, line in own_lines(plain, path) if _MASKED.match(line)}
    with cache.scratch_folder() as folder:
        dump = folder / "dump"
        flags = [*optimising, *_ALWAYS, f"{DUMP_FLAG}{dump}"]
        try:
            assembly = compile_text(text, flags)
        except InputError:  # a mistake of the user's comes again, at its own line
            text, unmarked = plain, [*marked.marked, *unmarked]
            assembly = compile_text(text, flags)
        dependence = find_dependence(read_text(dump) if dump.exists() else "", assembly, masked_lines)
    if optimising and (dependence.has_dead_reads or dependence.unset):
        assembly = compile_text(text, _ALWAYS)
    return add_probes(assembly, dependence, bool(options.device)) + "".join(map(unmarked_note, unmarked))
