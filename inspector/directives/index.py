"""The directives of a unit, found once and then kept in the build cache."""

import re
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from inspector.model.build import Language, Unit
from inspector.model.directive import Directive
from inspector.model.progress import Progress
from inspector.toolchain import cache
from inspector.toolchain.inputs import Input

_MENTION = re.compile(r"omp\b(?!\.h)")


def unit_directives(
    source: Input, unit: Unit, sources: dict[str, str], progress: Progress
) -> list[Directive]:
    """`unit` and `sources` are what building `source` gave."""
    texts = [*sources.values(), *source.options.defines, *source.options.compiler_flags]
    is_c = unit.language in (Language.C, Language.CXX)
    if not (unit.language is Language.FORTRAN or (is_c and any(map(_MENTION.search, texts)))):
        return []
    # The code stands for all else that the compiler read, such as system headers.
    code = unit.stages[0].ir if unit.stages else unit.assembly
    version = cache.code_stamp("directives")
    key, as_built = (source, code, version, *texts), source._replace(language=unit.language)
    return cache.cached_value(key, ".directives", list[Directive], lambda: _find(as_built, unit, progress))


def merged(units: Iterable[list[Directive]]) -> list[Directive]:
    """Many units may see a header's directive, and it is unreachable only if it is so in all."""
    found: dict[tuple[object, ...], Directive] = {}
    for new in (directive for directives in units for directive in directives):
        old = found.setdefault(key := (new.location, new.name, new.clauses), new)
        found[key] = replace(
            old,
            is_called=old.is_called or new.is_called,
            is_unreachable=old.is_unreachable and new.is_unreachable,
        )
    return list(found.values())


def _find(source: Input, unit: Unit, progress: Progress) -> list[Directive]:
    if source.language is Language.FORTRAN:
        from inspector.directives.fortran import fortran_directives
        from inspector.toolchain.fortran import fortran_text

        return fortran_directives(*fortran_text(source, progress))
    from inspector.directives.c import c_directives
    from inspector.toolchain.frontend import run_front_end

    directives = c_directives(run_front_end(source, unit.triple, ["-E"], ".i", progress).text, unit.path)
    # With no assembly yet, the first stage is the front end's own IR, which has all that can be reached.
    return _judged_by(unit.stages[0].ir, directives) if unit.assembly is None else directives


def _judged_by(ir: str, directives: list[Directive]) -> list[Directive]:
    from inspector.ir.metadata import Metadata

    metadata = Metadata(ir)
    nodes = (node for node, text in metadata.nodes.items() if "!DILocation(" in text)
    places = {(Path(file).name, line) for file, line in {*map(metadata.place, nodes)}}
    if not any(Path(file).name in ir for file in {each.location.file for each in directives}):
        return directives

    def has_code(directive: Directive) -> bool:
        file, first, last = directive.lines
        return any((Path(file).name, line) in places for line in range(first, last + 1))

    # Those that begin with these words leave no code in some settings, though they are passed.
    silent = ("cancel", "scan", "section", "simd", "ordered", "target")
    return [
        replace(each, is_unreachable=not has_code(each))
        if places and each.is_executable and not each.name.startswith(silent)
        else each
        for each in directives
    ]
