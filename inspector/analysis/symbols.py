"""Gives a trace the names, source lines and frame sizes that its program's files hold."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from operator import attrgetter
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from inspector.analysis.frame_sizes import add_frame_sizes, lacks_sizes, plain_name
from inspector.elf.dwarf.debug_info import DebugInfo
from inspector.elf.dwarf.missing import missing_debug_info
from inspector.elf.file import ELF_MAGIC, SHF_EXECINSTR, Elf
from inspector.elf.placement import Placement
from inspector.model.build import Build
from inspector.model.errors import InputError, unreadable
from inspector.model.location import Location
from inspector.model.options import BuildOptions
from inspector.model.progress import Progress
from inspector.toolchain.merged_calls import CallPlaces
from inspector.toolchain.sources import named_sources
from inspector.trace.readers.gmon import BYTE_ORDER_FACT
from inspector.trace.readers.source import text_of
from inspector.trace.records import Site
from inspector.trace.stack_usage import StackUsage, is_stack_usage, read_stack_usage, with_return_addresses
from inspector.trace.table import Column
from inspector.trace.trace import Batch, Trace

_NM_LINE = re.compile(r"^([0-9a-fA-F]{8,16}) (?:[0-9a-fA-F]+ )?(\w) (.+?)\s*$", re.MULTILINE)
_CXX_FUNCTION = re.compile(r"_Z\w+(?:\.(?:isra|constprop)\.\d+)*")  # or a copy that GCC has put in its place
_PAGE = 4096
_SHARED_OBJECT = 3  # the ELF type of a position-independent executable too
_CALL_SITES_TRIED = 200


def is_binary(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(len(ELF_MAGIC)) == ELF_MAGIC
    return False


def add_symbols(trace: Trace, paths: Sequence[Path], progress: Progress) -> None:
    """Each file is an ELF binary, a listing from `nm`, or a .su file from -fstack-usage."""
    sizes: dict[str, int] = {}
    listed: list[StackUsage] = []
    for path in paths:
        progress(f"Reading {path.name}", None)
        if is_binary(path):
            _name_from_binary(trace, Elf.open(path), path)
            if lacks_sizes(trace):
                from inspector.analysis.frames.program import frame_sizes

                sizes = frame_sizes(path) | sizes
        elif is_stack_usage(path):
            listed += read_stack_usage(path)
        else:
            _name_from_listing(trace, path)
    # Static functions of one name cannot be told apart, and share the largest frame.
    sizes |= {
        each.function: each.size for each in sorted(with_return_addresses(listed), key=attrgetter("size"))
    }
    if lacks_sizes(trace) and (sizes or any(map(is_stack_usage, paths))):
        add_frame_sizes(trace, sizes)


def _name_from_listing(trace: Trace, path: Path) -> None:
    try:
        text = text_of(path)
    except OSError as error:
        raise unreadable(path, error) from None
    symbols = sorted((int(address, 16), kind, name) for address, kind, name in _NM_LINE.findall(text))
    if not symbols:
        raise InputError("this is no ELF binary, listing from nm or .su file", Location(str(path)))
    _name_sites(trace, lambda site: Site(site.address, _listed_function(symbols, site.address)))


def _listed_function(symbols: list[tuple[int, str, str]], address: int) -> Location:
    index = bisect_right(symbols, address, key=lambda symbol: symbol[0]) - 1
    while index > 0 and symbols[index - 1][0] == symbols[index][0] and symbols[index][1] not in "Tt":
        index -= 1
    inside = 0 <= index < len(symbols) - 1 and symbols[index][1] in "TtWw"
    return Location(function=symbols[index][2]) if inside else Location()


def _name_sites(trace: Trace, name: Callable[[Site], Site]) -> None:
    """A site that has a line keeps it."""
    named = [name(site) if site.address and not site.location.line else site for site in trace.sites]
    trace.sites = [new if new.location.function else old for old, new in zip(trace.sites, named, strict=True)]


def _name_from_binary(trace: Trace, elf: Elf, path: Path) -> None:
    info = DebugInfo(elf) if elf.is_object else CallPlaces(elf)
    addresses = [site.address for site in trace.sites if site.address and not site.location.function]
    # A profile's addresses are the file's own, and those of a log are where calls return to.
    is_profile = BYTE_ORDER_FACT in trace.facts
    bias = 0 if is_profile else _load_bias(elf, addresses)
    if addresses and (bias is None or not any(info.locate(each - bias).function for each in addresses)):
        raise elf.error("the trace's addresses do not fit this binary. Is it the very build that was traced?")
    if addresses and bias is not None:
        _name_sites(
            trace, lambda site: Site(site.address, info.locate(site.address - bias - (not is_profile)))
        )
    _place_functions(trace, elf, info)
    if not is_profile:  # which names only functions
        trace.extend(
            Batch(findings=[each for each in missing_debug_info(info) if each not in trace.reported])
        )
    add_sources(trace, named_sources({site.location.file for site in trace.sites} - {""}, path))


def _place_functions(trace: Trace, elf: Elf, info: DebugInfo) -> None:
    """Gives source lines to the sites that have only a function's name."""
    symbols = [] if elf.is_object else Placement(elf).symbols
    starts = {symbol.name: symbol.address for symbol in symbols if symbol.section}
    unplaced = {
        number: site.location.function.partition("/")[0]
        for number, site in enumerate(trace.sites)
        if site.location.function and not site.address and not site.location.line
    }
    if not starts.keys() >= {*unplaced.values()}:
        starts = _by_plain_name(starts) | starts
    for number, name in unplaced.items():
        if start := starts.get(name):
            site = trace.sites[number]
            place = replace(info.frames_at(start + site.offset)[-1], function=site.location.function)
            trace.sites[number] = replace(site, location=place)


def _by_plain_name(starts: dict[str, int]) -> dict[str, int]:
    """The C++ functions that have no overload."""
    addresses = defaultdict[str, set[int]](set)
    for name, start in starts.items():
        if _CXX_FUNCTION.fullmatch(name):
            addresses[plain_name(name)].add(start)
    return {name: found.pop() for name, found in addresses.items() if len(found) == 1}


def _load_bias(elf: Elf, addresses: list[int]) -> int | None:
    """A position-independent program lay where the most return addresses follow a call instruction."""
    returns = _return_addresses(elf)
    if returns is None:
        return 0
    if int.from_bytes(elf.data[16:18], elf.byte_order) != _SHARED_OBJECT:
        low = [
            address for address in addresses if returns.min(initial=0) <= address <= returns.max(initial=0)
        ]
        return 0 if 2 * np.isin(low, returns).sum() > len(low) else None
    votes = Counter[int]()
    for address in addresses[:_CALL_SITES_TRIED]:
        votes.update(address - own for own in returns[returns % _PAGE == address % _PAGE].tolist())
    best = votes.most_common(2)
    return best[0][0] if best and (len(best) == 1 or best[0][1] > best[1][1]) else None


def _return_addresses(elf: Elf) -> Column | None:
    """All that follow the bytes of a direct call, and on x86-64 of one through the GOT. None if not known."""
    parts = [np.empty(0, np.int64)]
    for section in elf.sections:
        code = np.frombuffer(elf.contents(section) if section.flags & SHF_EXECINSTR else b"", np.uint8)
        if elf.architecture == "x86_64":
            ends = np.append(
                np.flatnonzero(code == 0xE8) + 5, np.flatnonzero((code[:-1] == 0xFF) & (code[1:] == 0x15)) + 6
            )
        elif elf.architecture == "s390x":
            ends = np.flatnonzero((code[:-1] == 0xC0) & (code[1:] == 0xE5)) + 6
        elif elf.architecture == "aarch64":
            ends = np.flatnonzero(code[3::4] >> 2 == 0x25) * 4 + 4
        else:
            return None
        parts.append(ends + section.address % (1 << 62))
    return np.concatenate(parts)


def add_sources(trace: Trace, sources: dict[str, str]) -> None:
    if sources:
        build = trace.build or Build(options=BuildOptions(), units=[])
        trace.build = replace(build, sources=sources | build.sources)
