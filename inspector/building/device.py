"""Decides whether a Check has a device. All of a program's files must be built for it, or none."""

import re
from collections.abc import Callable

from msgspec.structs import replace

from inspector.model.build import Build, Language
from inspector.model.errors import InputError
from inspector.model.finding import Finding, FindingKind, Severity
from inspector.model.location import Location
from inspector.model.options import BuildOptions
from inspector.model.progress import Progress
from inspector.toolchain.compiler import find_compiler
from inspector.toolchain.frontend import run_front_end
from inspector.toolchain.inputs import Input
from inspector.toolchain.text import read_text

_TARGET = re.compile(r"^[ \t]*(?:#\s*pragma\s+|!\$)omp\s+target\b", re.MULTILINE | re.IGNORECASE)


def with_device(
    build: Callable[[BuildOptions], Build],
    options: BuildOptions,
    is_known: Callable[[], bool] = lambda: False,
) -> Build:
    """Unless it `is_known` beforehand that there are `target` constructs, a build without a device tells."""
    if not options.race_probes or options.device is not None:
        return build(options)

    def built(device: bool) -> Build:
        result = build(replace(options, device=device))
        return replace(result, options=replace(result.options, device=None), has_device=device)

    plain = None if is_known() else built(False)
    if plain and not _targets(plain):
        return plain
    try:
        return built(True)
    except InputError as error:
        plain = plain or built(False)
        message = (
            "The `map` clauses are not checked, and `target` regions share the host's memory, "
            f"because the program does not build for a device: {error}"
        )
        note = Finding(FindingKind.UNCHECKED_CODE, Severity.WARNING, message, _targets(plain)[:1])
        return replace(plain, findings=[*plain.findings, note])


def shows_target(source: Input, progress: Progress) -> bool:
    """A quick look, which misses what only a header or a macro holds."""
    is_source = source.language in (Language.C, Language.CXX, Language.FORTRAN)
    if (
        not (is_source and _TARGET.search(read_text(source.path)))
        or "-fno-openmp" in source.options.compiler_flags
    ):
        return False
    if source.language is Language.FORTRAN:
        from inspector.toolchain.fortran import fortran_text

        return bool(_TARGET.search(fortran_text(source, progress).text))
    triple = find_compiler(source.options.compiler).choose_triple(source.options.target)
    try:
        return bool(_TARGET.search(run_front_end(source, triple, ["-E"], ".i", progress).text))
    except InputError:  # the build will say why
        return False


def _targets(build: Build) -> tuple[Location, ...]:
    return tuple(each.location for each in build.directives if each.name.startswith("target"))
