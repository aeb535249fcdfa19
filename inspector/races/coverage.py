"""The inputs of a Check that hold no probes. The pass itself notes the functions that it leaves out."""

from pathlib import Path

from inspector.model.build import Build, Language, Unit
from inspector.model.finding import Finding, FindingKind, Severity
from inspector.model.location import Location
from inspector.toolchain.elf import undefined_symbols

# The runtime serves these, or they touch none of the program's memory.
_HARMLESS_LIBRARIES = {"m", "omp", "gomp", "iomp5", "pthread", "rt", "dl", "atomic", "c", "stdc++", "c++"}


def unchecked_inputs(build: Build) -> list[Finding]:
    libraries = [name for name in build.options.libraries if name not in _HARMLESS_LIBRARIES]
    return [
        *(
            Finding(
                FindingKind.UNCHECKED_CODE,
                Severity.WARNING,
                f"{Path(unit.path).name} is not checked for races: it is machine code without probes. "
                "Give its source, or compile it with -fsanitize=thread.",
                (Location(unit.path),),
            )
            for unit in build.units
            if not _has_probes(unit)
        ),
        *(
            Finding(
                FindingKind.UNCHECKED_CODE, Severity.NOTE, f"The library -l{name} is not checked for races."
            )
            for name in libraries
        ),
    ]


def _has_probes(unit: Unit) -> bool:
    if unit.language is Language.BINARY:
        return "__tsan_init" in undefined_symbols([Path(unit.path)])
    return unit.language is not Language.ASSEMBLY or "__tsan_" in (unit.assembly or "")
