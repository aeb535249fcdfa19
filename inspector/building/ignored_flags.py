"""Tells of whatever a build was asked for and did not do."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path

from inspector.building.units import Part
from inspector.ir.module import parse
from inspector.ir.names import is_named, short_name
from inspector.ir.triples import is_linux
from inspector.model.build import Language, Unit
from inspector.model.errors import InputError
from inspector.model.finding import Finding, FindingKind, Severity
from inspector.model.location import Location
from inspector.model.options import BuildOptions
from inspector.passes.flags import ATTRIBUTE_OF_FLAG, OPTION_OF_FLAG
from inspector.toolchain.flags import read_flags
from inspector.toolchain.frontend import is_preprocessed
from inspector.toolchain.inputs import Input
from inspector.toolchain.user_flags import ignored_flags
from inspector.wording import counted, listed

_SOURCES = (Language.C, Language.CXX, Language.FORTRAN)
_SYSTEM_HEADER = re.compile(r"#\s*include\s*<")
_FOR_THE_BACK_END = re.compile(r"-[mO].*|-Xclang|-f(no-)?(pic|pie|PIC|PIE|\w+-sections|pass-plugin=.*)")


def flag_findings(
    inputs: Sequence[Input], given: Sequence[str], dropped: dict[str, str]
) -> Iterator[Finding]:
    """`given` are the user's own flags, less those `dropped`, which come with their reasons."""
    files = defaultdict[tuple[str, ...], list[Location]](list)
    for source in inputs:
        files[source.left_out].append(Location(str(source.path)))
    for flags, places in files.items():
        if flags:
            subject = Path(places[0].file).name if len(places) == 1 else counted(len(places), "file")
            message = (
                f"The compilation database builds {subject} with {' '.join(flags)}, which was not taken from "
                "it, so this code may differ from yours. Give what you need and trust with --cflags."
            )
            yield Finding(FindingKind.UNCHECKED_CODE, Severity.WARNING, message, tuple(places))
    by_reason = defaultdict[str, list[str]](list)
    for flag, why in (dropped | _without_effect(inputs, given)).items():
        by_reason[why].append(flag)
    for why, names in by_reason.items():
        message = f"{listed(names)} {'has' if len(names) == 1 else 'have'} no effect: {why}."
        yield Finding(FindingKind.UNCHECKED_CODE, Severity.WARNING, message)


def _without_effect(inputs: Sequence[Input], given: Sequence[str]) -> dict[str, str]:
    if sources := [each for each in inputs if each.language in _SOURCES or is_preprocessed(each)]:
        return dict.fromkeys(ignored_flags(sources), "Clang ignores that here")
    flags = [flag for flag in read_flags(given) if flag.name != "-x"]
    if all(source.language is not Language.IR for source in inputs):
        return dict.fromkeys(map(str, flags), "these files are compiled already")
    acting = ATTRIBUTE_OF_FLAG.keys() | OPTION_OF_FLAG.keys()
    idle = (flag for flag in flags if flag.name not in acting and not _FOR_THE_BACK_END.fullmatch(flag.name))
    is_optimised = any(source.options.optimisation is not None for source in inputs)
    why = "that needs the source, and these files are IR"
    return {str(flag): why for flag in idle if not (is_optimised and _tunes_the_optimiser(flag.name))}


def _tunes_the_optimiser(flag: str) -> bool:
    return flag.endswith(("vectorize", "unroll-loops")) or flag.startswith("-fveclib=")


def header_findings(parts: Sequence[Part], options: BuildOptions) -> Iterator[Finding]:
    """The embedded headers stand in for those of any system, though its types may have other sizes."""
    for part in parts:
        unit = part.unit
        is_borrowed = unit.language is Language.C or (unit.language is Language.CXX and not options.compiler)
        is_other_system = is_borrowed and unit.stages and not is_linux(unit.triple)
        if is_other_system and any(map(_SYSTEM_HEADER.search, part.sources.values())):
            message = (
                f"{Path(unit.path).name} is compiled for {unit.triple} with Linux's system headers, "
                "so their types and constants may differ from that system's."
            )
            yield Finding(FindingKind.UNCHECKED_CODE, Severity.WARNING, message, (Location(unit.path),))


def inlinable_functions(units: Sequence[Unit]) -> list[str]:
    """The symbols that `noinline` can name."""
    return [function.name for unit in units if unit.stages for function in parse(unit.stages[0].ir).functions]


def require_noinline_names(names: Sequence[str], units: Sequence[Unit]) -> None:
    symbols = inlinable_functions(units) if names else []
    for name in names:
        if not any(is_named(symbol, [name]) for symbol in symbols):
            near = get_close_matches(name, sorted(set(map(short_name, symbols))))
            hint = f"; did you mean {' or '.join(near)}?" if near else ""
            raise InputError(f"--noinline {name}: no C, C++ or IR file here defines that function{hint}")
