"""Makes one `Build` of a program that the wrappers built, and of the project's libraries that it uses."""

import os
import re
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from inspector.building.device import with_device
from inspector.directives.index import merged
from inspector.elf.archives import ARCHIVE_MAGIC, THIN_ARCHIVE_MAGIC, elf_files
from inspector.elf.dynamic import dynamic_symbols, exported_names, needed_libraries, search_path
from inspector.elf.file import Elf
from inspector.model.build import Build, Language, Module, Unit, needs_first
from inspector.model.errors import InputError
from inspector.model.finding import Finding, FindingKind, Severity
from inspector.model.location import Location
from inspector.model.options import BuildOptions
from inspector.model.progress import Progress
from inspector.processes.parallel import map_with_progress
from inspector.projects.nearby import nearby_libraries
from inspector.projects.records import Record, is_ours, packed_records, read_record
from inspector.projects.section import SECTION, read_section
from inspector.projects.units import recorded_unit
from inspector.toolchain import cache, host
from inspector.toolchain.flags import read_flags
from inspector.toolchain.libraries import is_built_in
from inspector.toolchain.targets import HOST_TRIPLE

_FOUND = re.compile(r"^\t(\S+) => (.+?)(?: \(0x\w+\))?$|^\t(/.+) \(0x\w+\)$", re.MULTILINE)
_LOADS = re.compile(r"dlopen$|lt_dlopen|g_module_open|Py_Initialize|_ZN(8QLibrary|13QPluginLoader)4load")
_UNRESOLVED = re.compile(r"^undefined symbol: ([^\s,]+).*\t\((.*)\)$", re.MULTILINE)


class _Loading(NamedTuple):
    libraries: dict[str, str]  # paths, by the name that asks for each
    unresolved: list[tuple[str, str]]  # a symbol, and the file that wants it


def identity(path: str | Path) -> str:
    """Copies share it, even stripped or with another search path."""
    return cache.digest(read_section(str(path)))


def modules_of(
    first: str, is_hosted: bool, command: Sequence[str], environment: Mapping[str, str], folder: str
) -> list[Module]:
    """`first` is the program, or a library that a host is loading."""
    if not is_hosted and not _may_load_more(modules := _find_modules(first, (), environment, folder)):
        return modules
    plugins = [*[first] * is_hosted, *nearby_libraries(first, command, environment, folder)]
    return _find_modules(None if is_hosted else first, plugins, environment, folder)


def _find_modules(
    program: str | None, plugins: Sequence[str], environment: Mapping[str, str], folder: str
) -> list[Module]:
    """The program comes first, then what the loader would bring with it, and then what it may load later.

    With no program, the first plugin is being loaded by one that we did not build.
    """
    modules: dict[str, Module] = {}
    names = defaultdict[str, dict[str, None]](dict)

    def add(path: str, is_plugin: bool, loading: _Loading) -> None:
        key = identity(path)
        is_new = key not in names
        names[key] |= dict.fromkeys((os.path.realpath(path), Path(path).name))
        if not is_new:
            return
        elf = Elf.open(Path(path))
        needed = [loading.libraries.get(name, name) for name in needed_libraries(elf)]
        ours = [each for each in needed if is_ours(each)]
        for each in ours * is_plugin:
            add(each, True, loading)
        modules[key] = Module(
            path=path,
            identity=key,
            names=(),
            is_plugin=is_plugin,
            exports=exported_names(elf),
            unresolved=tuple(name for name, user in loading.unresolved if _is_same(user, path, folder)),
            needs=tuple(map(identity, ours)),
            libraries=tuple(each for each in needed if each not in ours and not is_built_in(each)),
            search_path=search_path(elf),
        )

    first = program or plugins[0]
    for root in filter(None, (program, *plugins)):
        try:
            loading = _Loading({}, []) if identity(root) in names else _loading(root, environment, folder)
        except InputError:
            if root == first:
                raise
            continue  # loading it will fail by itself
        for path in (root, *filter(is_ours, loading.libraries.values())):
            add(path, root != program, loading)
    return [replace(module, names=tuple(names[key])) for key, module in modules.items()]


def _may_load_more(modules: Sequence[Module]) -> bool:
    imports = (each.name for module in modules for each in dynamic_symbols(Elf.open(Path(module.path))))
    return any(map(_LOADS.match, imports))


def _is_same(reported: str, path: str, folder: str) -> bool:
    return os.path.normpath(Path(folder, reported)) == os.path.normpath(path)


def _loading(path: str, environment: Mapping[str, str], folder: str) -> _Loading:
    """As `ldd -r` asks the loader. No code of the file runs."""
    search = {name: environment[name] for name in ("LD_LIBRARY_PATH",) if name in environment}
    settings = search | dict.fromkeys(("LD_TRACE_LOADED_OBJECTS", "LD_WARN", "LD_BIND_NOW"), "1")
    loader = host.loaded_c_libraries()[1]
    result = subprocess.run([loader, path], env=settings, cwd=folder, capture_output=True, check=False)
    libraries = {}
    for name, found, direct in _FOUND.findall(os.fsdecode(result.stdout)):
        if found == "not found":
            raise InputError(f"it needs {name}, which the loader does not find", Location(path))
        libraries[name or direct] = os.path.normpath(Path(folder, found or direct))
    return _Loading(libraries, _UNRESOLVED.findall(os.fsdecode(result.stderr)))


def build_modules(modules: Sequence[Module], options: BuildOptions, progress: Progress) -> Build:
    return with_device(partial(_build_modules, modules, progress=progress), options)


def _build_modules(modules: Sequence[Module], options: BuildOptions, progress: Progress) -> Build:
    """A library's units come before those of its users, so that its constructors run first."""
    order = needs_first(modules, range(len(modules)))
    work = [(number, record) for number in order for record in packed_records(modules[number].path)]

    failures: dict[int, InputError] = {}

    def build(item: tuple[int, bytes], progress: Progress) -> Build:
        number, packed = item
        path = modules[number].path
        try:
            built = recorded_unit(packed, path, options, progress)
        except InputError as error:
            if not modules[number].is_plugin:
                raise
            failures[number] = error
            return Build(options=options, units=[])
        units = built.units or [*_foreign_units(read_record(packed, path))]
        return replace(built, units=[replace(unit, module=number) for unit in units])

    parts = map_with_progress(build, work, progress)
    if failures:
        return _without(failures, modules, options, progress)
    units = [unit for part in parts for unit in part.units]
    if not units:
        raise InputError("none of its code was compiled by `inspector build`; clean it, and build it again")
    libraries = [Path(each) for module in modules for each in module.libraries]
    return Build(
        options=replace(
            options,
            libraries=tuple(dict.fromkeys(f":{each.name}" for each in libraries)),
            library_folders=tuple(dict.fromkeys(str(each.parent) for each in libraries)),
        ),
        units=units,
        sources={path: text for part in parts for path, text in part.sources.items()},
        findings=list(dict.fromkeys(finding for part in parts for finding in part.findings)),
        directives=merged(part.directives for part in parts),
        paths=(modules[0].path,),
        modules=list(modules),
    )


def _without(
    failures: Mapping[int, InputError], modules: Sequence[Module], options: BuildOptions, progress: Progress
) -> Build:
    """These plugins may never be loaded, so they must not stop the run."""
    others = [
        each
        for number, each in enumerate(modules)
        if failures.keys().isdisjoint(needs_first(modules, [number]))
    ]
    if not others:
        raise failures[min(failures)]
    built = build_modules(others, options, progress)
    notes = (
        Finding(
            FindingKind.UNCHECKED_CODE,
            Severity.NOTE,
            f"{Path(modules[number].path).name} cannot be built for the simulator: {error.message}.",
            (error.location,) if error.location else (),
        )
        for number, error in sorted(failures.items())
    )
    return replace(built, findings=[*built.findings, *notes])


def _foreign_units(link: Record) -> Iterator[Unit]:
    """What the link took that no wrapper compiled."""
    for name, content in link.files.items():
        if name.endswith((".s", ".S")):
            text = content.decode(errors="replace")
            yield Unit(path=name, language=Language.ASSEMBLY, triple=HOST_TRIPLE, assembly=text)
        else:
            path = Path(name)
            if not (path.is_file() and path.read_bytes() == content):
                path = cache.cached((content,), f"-{path.name}", lambda output: output.write_bytes(content))  # noqa: B023
            yield Unit(path=str(path), language=Language.BINARY, triple=HOST_TRIPLE)
    for archive in dict.fromkeys(_archives(link)):
        if not all(member.section(SECTION) for member in elf_files(archive)):
            yield Unit(path=str(archive), language=Language.BINARY, triple=HOST_TRIPLE)


def _archives(link: Record) -> Iterator[Path]:
    words = [part for word in link.words for part in (word.split(",")[1:] if word[:4] == "-Wl," else [word])]
    flags = [*read_flags(words)]
    folders = [
        *(Path(link.folder, flag.value) for flag in flags if flag.name == "-L"),
        *host.library_folders(),
    ]
    suffixes = (".a",) if {"-Bstatic", "-static"}.intersection(words) else (".so", ".a")
    for name, value in flags:
        candidates = [] if name else [Path(link.folder, value)]
        if name == "-l" and not is_built_in(f"lib{value}.so"):
            files = [value[1:]] if value.startswith(":") else [f"lib{value}{suffix}" for suffix in suffixes]
            candidates = [folder / file for folder in folders for file in files]
        if (path := next(filter(os.path.isfile, candidates), None)) and not is_built_in(str(path)):
            with path.open("rb") as file:
                if file.read(len(ARCHIVE_MAGIC)) in (ARCHIVE_MAGIC, THIN_ARCHIVE_MAGIC):
                    yield path
