"""The machine code of a Check that holds no probes. In IR, the pass notes what it leaves out."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from inspector.elf.archives import elf_files, undefined_symbols
from inspector.elf.file import STT_FUNC
from inspector.ir.names import demangle, short_name
from inspector.machine.guest import Host
from inspector.machine.probes import defined_functions
from inspector.model.build import Build, Language, Unit
from inspector.model.finding import Finding, FindingKind, Severity
from inspector.model.location import Location
from inspector.model.marks import unmarked_places
from inspector.model.verdict import Gap
from inspector.toolchain.headers import is_system_file
from inspector.wording import first_few

_CALLEES_SHOWN = 12
# The runtime serves these, or they touch none of the program's memory.
_HARMLESS_LIBRARIES = {"m", "omp", "gomp", "iomp5", "pthread", "rt", "dl", "atomic", "c", "stdc++", "c++"}
_MPI_LIBRARY = re.compile(r"(:(.*/)?lib)?mpi(ch)?(cxx|fort|_\w+)?(\.|$)")  # mpi/ checks its calls
_HARMLESS_LIBRARIES |= {"gfortran", "blas", "cblas", "openblas", "lapack"}  # the table has their calls
_FUNCTION = re.compile(r"^\s*\.type\s+([\w.$]+), *@function$(.*?)^\s*\.size\s+\1,", re.MULTILINE | re.DOTALL)
# A function that only computes needs no probes, unlike one that calls or reaches beyond its frame.
_NEEDS_PROBES = re.compile(
    r"^\s*(?:(?:call|brasl|#APP)\b|(?!lea)\w+\s(?!.*(?:@GOT|\.LC)).*\(%r(?:[a-d]x|ip)\))", re.MULTILINE
)


def unchecked_inputs(build: Build) -> list[Finding]:
    named = (re.sub(r"^:lib(.+)\.so\b.*", r"\1", name) for name in build.options.libraries)
    libraries = [name for name in named if name not in _HARMLESS_LIBRARIES]
    libraries = [name for name in libraries if not _MPI_LIBRARY.match(name)]
    notes = [
        _unchecked(f"The library -l{name}", "only the program's own code has probes") for name in libraries
    ]
    units = filter(_has_no_ir, build.units)
    return [*(finding for unit in units for finding in _of_machine_code(unit)), *notes]


def coarse_inputs(build: Build) -> Iterator[Gap]:
    """Those with ThreadSanitizer's calls, which do not say where an iteration begins."""
    units = [
        unit
        for unit in build.units
        if "__tsan_" in _references(unit) and "__inspector_" not in (unit.assembly or "")
    ]
    if units:
        yield Gap(
            "These files came with ThreadSanitizer's calls alone, so one thread's iterations, simd lanes and "
            "`single` constructs were not checked against each other.",
            tuple(Location(unit.path) for unit in units),
        )
    if places := [place for unit in build.units for place in unmarked_places(unit.assembly or "")]:
        yield Gap(
            "GCC's code for these constructs does not show where an iteration or a `single` begins, "
            "so one thread's were not checked against each other.",
            tuple(dict.fromkeys(places)),
        )


def unlisted_calls(host: Host) -> Iterator[Gap]:
    """Those that the table of library calls lacks. resources/guest/race_library.c has noted them."""
    table = host.address_of("__inspector_unlisted")
    if table and (count := host.memory.word(table)):
        callers, names = host.memory.array(table + 8, "u8", 2 * count).reshape(-1, 2).T.tolist()
        callees = sorted({short_name(host.memory.string(name)) for name in names})
        yield Gap(
            "Parallel code gave shared memory to library functions whose accesses are not known, "
            f"and so were not checked: {first_few(callees, _CALLEES_SHOWN, str)}.",
            tuple(dict.fromkeys(_users_line(host.frames_at(caller)) for caller in callers)),
        )


def _users_line(frames: Sequence[Location]) -> Location:
    return next(
        (frame for frame in frames if not is_system_file(frame.file)), frames[0] if frames else Location()
    )


def unprobed_functions(build: Build) -> dict[tuple[Language, str], str]:
    """For each function of an object or assembly file with no probes, by language and name, that file."""
    homes: dict[tuple[Language, str], str] = {}
    for unit in build.units:
        names: Iterable[str] = ()
        if unit.language is Language.BINARY:
            members = (elf.symbols for elf in elf_files(Path(unit.path)) if elf.is_object)
            plain = (symbols for symbols in members if not any("__tsan_" in each.name for each in symbols))
            names = (
                each.name for symbols in plain for each in symbols if each.section and each.type == STT_FUNC
            )
        elif unit.language is Language.ASSEMBLY and "__tsan_" not in _references(unit):
            names = defined_functions(unit.assembly or "")
        homes |= {(unit.language, name): unit.path for name in names}
    return homes


def _references(unit: Unit) -> str:
    is_binary = unit.language is Language.BINARY
    return " ".join(undefined_symbols([Path(unit.path)])) if is_binary else unit.assembly or ""


def _has_no_ir(unit: Unit) -> bool:
    """The engine is not sent a unit's stages, so they cannot tell."""
    is_gccs = unit.language is not Language.IR and '.ident\t"GCC' in (unit.assembly or "")
    return is_gccs or unit.language in (Language.BINARY, Language.ASSEMBLY)


def _of_machine_code(unit: Unit) -> Iterator[Finding]:
    path = Path(unit.path)
    if "__tsan_" not in _references(unit):
        why = "it has no probes. Give its source, or compile it with -fsanitize=thread"
        yield _unchecked(path.name, why, Severity.WARNING, Location(unit.path))
        return
    for name, code in _FUNCTION.findall(unit.assembly or ""):
        if "__tsan_" not in code and _NEEDS_PROBES.search(code):
            place = Location(unit.path, function=name)
            yield _unchecked(demangle(name), "the compiler gave it no probes", Severity.NOTE, place)


def _unchecked(subject: str, why: str, severity: Severity = Severity.NOTE, *places: Location) -> Finding:
    return Finding(
        FindingKind.UNCHECKED_CODE, severity, f"{subject} is not checked for races: {why}.", places
    )
