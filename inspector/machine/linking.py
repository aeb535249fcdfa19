"""Joins the user's code, its probes, the stub and the runtime's entries into one program."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from msgspec import msgpack
from msgspec.structs import replace
from xxhash import xxh3_128_hexdigest

from inspector.elf.archives import elf_files, undefined_symbols
from inspector.elf.file import SHF_TLS, STB_LOCAL, Elf, Symbol
from inspector.elf.imports import Imports, imports_of
from inspector.machine import device_codes, layout, probe_codes
from inspector.machine.dialect import Dialect
from inspector.machine.memory import PAGE
from inspector.machine.modules import Scopes, marker_of
from inspector.machine.probed_units import ProbedUnit
from inspector.model.build import Build, Language, Unit
from inspector.model.errors import InputError
from inspector.model.location import Location
from inspector.model.options import BuildOptions
from inspector.model.progress import Progress
from inspector.processes.parallel import quick_switches, usable_cores
from inspector.resource_files import resource_path
from inspector.toolchain import cache
from inspector.toolchain.backend import assemble
from inspector.toolchain.guest_code import compile_guest, guest_stamp
from inspector.toolchain.libraries import is_system_library, user_libraries

_STUB_SOURCES = ("threads.c", "stack_probes.c", "startup.c", "call_counts.c", "tool.c")
# Stub code is no part of the program: it must not be protected, probed or vectorised.
_STUB_FLAGS = ("-fno-stack-protector", "-fno-vectorize", "-fno-slp-vectorize")
# The numbers that both languages use stand in Python alone.
_MACROS = tuple(
    f"-D{name}=({value:d})"
    for names in (
        vars(layout),
        vars(device_codes),
        vars(probe_codes),
        probe_codes.Probe.__members__,
        probe_codes.Fault.__members__,
    )
    for name, value in names.items()
    if name.isupper() and isinstance(value, int)
)
# Never shut down: a guest thread would inherit an ended thread's malloc arena, with its stale contents.
_pool = ThreadPoolExecutor(usable_cores())
_MAKE_THE_LINK = ("elf", "library_calls", "machine", "mpi", "races", "toolchain")
_SERVED_BY_STUB = ("__kmpc_global_thread_num",)
_OPENMP_NAME = re.compile(r"(__kmpc?|kmpc?|GOMP|GOACC|omp[tx]?|__tgt|llvm_omp)_")
_NOT_A_LIBRARY = re.compile(
    rf"{_OPENMP_NAME.pattern}|__inspector_|__tsan_|__cyg_profile_|_?mcount$|__fentry__|__tls_get_|\.L"
    r"|(?i:P?MPI_(Test(all|any|some)?|Im?probe)(_f08)?_?$)"  # a loop around these may spin
)
MPI_NAME = re.compile(r"P?MPI_\w+|p?mpi_\w+_")
_PERSONALITY = "__gxx_personality_v0"
# Guest code that only some programs need, and the names that call for it.
_ON_DEMAND = {
    "tsan_annotations.c": re.compile(
        r"(WTF)?Annotate[A-Z]\w+|RunningOnValgrind|ValgrindSlowdown|ThreadSanitizerQuery"
        r"|__tsan_(mutex_\w+|external_\w+|\w+_fiber\w*|flush_memory|check_no_\w+|default_suppressions)"
    ),
    "throws.c": re.compile(_PERSONALITY),
    "kmpc_atomics.c": re.compile(r"__kmpc_atomic_(?!start|end|float16|cmplx16|\w+_fp$)\w+"),
}


@dataclass(frozen=True)
class Target:
    """What linking needs to know of a machine."""

    triple: str
    dialect: Dialect
    sources: tuple[str, ...]  # in resources/guest
    entry_code: str  # sends entry `{number}` to __inspector_trap
    link: Callable[[Sequence[Path], BuildOptions, Sequence[str], Progress], Path]
    stub_flags: tuple[str, ...] = ()
    link_flags: tuple[str, ...] = ()
    on_demand: Mapping[str, re.Pattern[str]] = field(default_factory=dict)  # as `_ON_DEMAND`


@dataclass(frozen=True)
class Additions:
    """Guest code that a part of the engine brings along."""

    sources: Sequence[str] = ()
    wrapped_symbols: Sequence[str] = ()
    # What depends on the program's calls of libraries: a source, its flags, and more symbols to wrap.
    for_imports: Callable[[Imports], tuple[str, tuple[str, ...], Sequence[str]]] | None = None
    for_mpi: Callable[[Set[str]], Sequence[str]] = lambda used: ()  # gives the names that become entries


class _Link(NamedTuple):
    path: str
    entries: list[str]
    mpi_names: list[str]
    renamed: list[dict[str, str]]


class Program:
    def __init__(self, build: Build, link: _Link) -> None:
        self.path = Path(link.path)
        self.entries = link.entries  # by trap number
        self.renamed = link.renamed  # see `Scopes.renamed`
        self.assemblies = [unit.assembly for unit in build.units if unit.assembly is not None]
        self.has_unprobed_code = any(unit.language is Language.BINARY for unit in build.units)
        self.elf = Elf.open(self.path)

    @cached_property
    def symbols(self) -> dict[str, Symbol]:
        """A global wins over a static of the same name."""
        defined = [symbol for symbol in self.elf.symbols if symbol.section]
        return {symbol.name: symbol for symbol in sorted(defined, key=lambda s: s.binding != STB_LOCAL)}

    @cached_property
    def tls_bytes(self) -> int:
        parts = [section for section in self.elf.sections if section.flags & SHF_TLS]
        return parts[-1].address + parts[-1].size - parts[0].address if parts else 0


def with_archives(build: Build) -> Build:
    """An archive of the user's that `-l` names is a part of the program, as if it were given as a file."""
    options, triple = build.options, build.units[0].triple
    archives = {
        name: path
        for name in options.libraries
        for path in user_libraries(replace(options, libraries=(name,)), triple)
        if path.suffix == ".a" and not is_system_library(path)
    }
    units = [Unit(path=str(path), language=Language.BINARY, triple=triple) for path in archives.values()]
    others = tuple(name for name in options.libraries if name not in archives)
    return replace(build, units=[*build.units, *units], options=replace(options, libraries=others))


def link_program(
    build: Build, target: Target, served: Iterable[str], additions: Additions, progress: Progress
) -> Program:
    """Every OpenMP name that the program uses becomes an entry, so that an unserved one can be refused."""
    served = sorted(served)
    if not build.modules:
        return Program(build, _link(build, target, served, additions, progress))
    # A project's program starts once for each test and rank, and reading all its objects would take too long.
    sources = additions.sources, additions.wrapped_symbols, target.sources, guest_stamp()
    libraries = [*map(cache.file_stamp, user_libraries(build.options, target.triple))]
    binaries = [cache.file_stamp(unit.path) for unit in build.units if unit.language is Language.BINARY]
    modules = [replace(module, path="", names=()) for module in build.modules]
    parts = xxh3_128_hexdigest(msgpack.encode((build.units, build.directives, modules, build.options)))
    key = parts, served, sources, libraries, binaries, cache.code_stamp(*_MAKE_THE_LINK)
    known = cache.cached_value(key, ".link", _Link, lambda: _link(build, target, served, additions, progress))
    if not (path := cache.find(Path(known.path).name)):
        return Program(build, _link(build, target, served, additions, progress))
    if known.mpi_names:
        additions.for_mpi({*known.mpi_names})
    return Program(build, known._replace(path=str(path)))


def _link(build: Build, target: Target, served: list[str], additions: Additions, progress: Progress) -> _Link:
    units = [
        ProbedUnit(unit, target.triple, target.dialect) for unit in build.units if unit.assembly is not None
    ]
    binaries = [_linkable(Path(unit.path)) for unit in build.units if unit.language is Language.BINARY]
    probed = {name for unit in units for name in unit.functions}.union(served)

    def is_library(name: str) -> bool:
        return name not in probed and not _NOT_A_LIBRARY.match(name)

    to_object = partial(assemble, triple=target.triple, progress=progress)

    stub = [
        _pool.submit(compile_guest, source, target.triple, flags, progress)
        for source, flags in guest_sources(target, additions.sources)
    ]
    with quick_switches():
        largest_first = sorted(units, key=lambda unit: -unit.size)
        begun = {
            unit: _pool.submit(unit.object, is_library, build.directives, progress) for unit in largest_first
        }
        compiled = [begun[unit].result() for unit in units]
    in_order = sorted(build.units, key=lambda unit: unit.language is Language.BINARY)
    files = [(unit.module, file) for unit, file in zip(in_order, (*compiled, *binaries), strict=True)]
    scopes = Scopes(build.modules, files)
    bound = [scopes.bound(*file) for file in files]
    compiled, binaries = bound[: len(compiled)], bound[len(compiled) :]
    undefined = undefined_symbols([*compiled, *binaries]).difference(served, _SERVED_BY_STUB)
    mpi_names = {*filter(MPI_NAME.fullmatch, undefined)} if "mpi.c" in target.on_demand else set()
    gated = additions.for_mpi(mpi_names) if mpi_names else ()
    own_flags: tuple[str, ...]
    wrapped = [*additions.wrapped_symbols, *undefined & {_PERSONALITY}]
    for name, pattern in {**_ON_DEMAND, **target.on_demand}.items():
        if wanted := {*filter(pattern.fullmatch, mpi_names if name == "mpi.c" else undefined | probed)}:
            source = resource_path("guest", name)
            own_flags = (*_MACROS, f"-DCHECKS={build.options.race_probes:d}", "-funwind-tables")
            stub.append(_pool.submit(compile_guest, source, target.triple, own_flags, progress))
            undefined -= wanted
    unserved = sorted(filter(_OPENMP_NAME.match, undefined))
    if additions.for_imports:
        imports = imports_of([*compiled, *binaries], undefined.difference(unserved))
        name, own_flags, more = additions.for_imports(imports)
        source = resource_path("guest", name)
        stub.append(_pool.submit(compile_guest, source, target.triple, (*_MACROS, *own_flags), progress))
        wrapped += more
    entries = [*served, *(name for name in unserved if "@" not in name)]  # a shared library's have versions
    entry_code = _entry_code(entries, target) + _mpi_entry_code(gated, len(entries))
    entries += gated
    glue = entry_code, *map(_markers, ("begin", "unprobed", "end"))
    entry_object, begin, unprobed, end = _pool.map(to_object, glue)
    flags = [f"--script={resource_path('guest', 'guest.ld')}", "-znorelro", *target.link_flags]
    flags += (f"--wrap={name}" for name in wrapped)
    flags += dict.fromkeys(f"-rpath={folder}" for module in build.modules for folder in module.search_path)
    firsts = {unit.module: index for index, unit in [*enumerate(in_order[: len(compiled)])][::-1]}
    for module, index in firsts.items():  # the last comes first
        if build.modules and build.modules[module].is_plugin:
            compiled.insert(index, to_object(_markers(marker_of(module))))
    # The user's code comes first, so that its own weak definitions win over the stub's.
    objects = [
        begin,
        *compiled,
        unprobed,
        *binaries,
        end,
        *(future.result() for future in stub),
        entry_object,
    ]
    try:
        path = target.link(objects, build.options, flags, progress)
        return _Link(str(path), entries, sorted(mpi_names), scopes.renamed())
    except InputError as error:
        if re.match(r"nothing defines (.*, )?main\b", error.message):
            raise InputError("there is no main function to run", Location(build.units[0].path)) from None
        raise


def guest_sources(target: Target, additions: Sequence[str]) -> list[tuple[Path, tuple[str, ...]]]:
    """Each with its flags."""
    names = (*_STUB_SOURCES, *target.sources, *additions)
    return [(resource_path("guest", name), _flags(name, target)) for name in names]


def _flags(source: str, target: Target) -> tuple[str, ...]:
    is_stub = source.endswith(".c") and source in (*_STUB_SOURCES, *target.sources)
    return (*_MACROS, *_STUB_FLAGS, *target.stub_flags) if is_stub else _MACROS


def _linkable(path: Path) -> Path:
    if any(map(_is_executable, elf_files(path))):
        raise InputError(
            "a linked executable runs on the simulated runtime only if it is named alone and was built with "
            "`inspector build -- make`, or whatever its build's command is. Or give its sources or objects, "
            "or trace it on the real runtime with `inspector record`",
            Location(str(path)),
        )
    return path


def _is_executable(elf: Elf) -> bool:
    is_shared_library = elf.section(".dynamic") and not elf.section(".interp")
    return not elf.is_object and not is_shared_library


def _entry_code(entries: list[str], target: Target) -> str:
    """Weak, so that a program with its own `omp_get_wtime` or `sleep` keeps it."""
    return ".text\n" + "".join(
        f".weak {name}\n.hidden {name}\n.type {name},@function\n{name}:\n"
        f"{target.entry_code.format(number=number)}\n"
        for number, name in enumerate(entries)
    )


def _mpi_entry_code(names: Sequence[str], first: int) -> str:
    """Libraries see these too. resources/guest/mpi.c has the gate."""
    return "".join(
        f".weak {name}\n.type {name},@function\n{name}:\nleaq 1f(%rip), %r10\nmovl ${number}, %r11d\n"
        f'jmp __inspector_mpi_gate\n1: .asciz "{name}"\n'
        for number, name in enumerate(names, first)
    )


def _markers(edge: str) -> str:
    """The linker keeps objects in order, so these tell where the user's begin and end.

    They share no page with the stub, so that the debugger can protect them.
    """
    flags = {"text": "axR", "data": "awR", "bss": "awR"}  # R: kept though nothing refers to it
    return "".join(
        f'.section .{name}.marker,"{flag}"\n.balign {1 if edge == "unprobed" else PAGE}\n'
        f".globl __inspector_{name}_{edge}\n__inspector_{name}_{edge}: .zero 8\n"
        for name, flag in flags.items()
    )
