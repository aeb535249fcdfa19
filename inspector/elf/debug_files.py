"""Finds the files that hold a binary's debug information, where gdb looks for them."""

import lzma
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from inspector.elf.file import SHF_ALLOC, SHT_NOBITS, Elf, Symbol, string_at
from inspector.model.errors import InputError

SYSTEM_FOLDER = Path("/usr/lib/debug")
_MOST_PACKED_BYTES = 1 << 28
_BUILD_ID_AT = 16  # after the note's header and "GNU"


def has_debug_info(elf: Elf) -> bool:
    return bool(elf.section(".debug_info") or elf.section(".zdebug_info"))


def is_only_debug_info(elf: Elf) -> bool:
    """As `objcopy --only-keep-debug` and `-gsplit-dwarf` write it."""
    if code := elf.section(".text"):
        return code.type == SHT_NOBITS
    return bool(elf.section(".debug_info.dwo"))


def linked_name(elf: Elf) -> str:
    """The name that `objcopy --add-gnu-debuglink` left in it."""
    return string_at(_contents(elf, ".gnu_debuglink"), 0)


def separate_file(elf: Elf) -> Elf | None:
    """By build id, debuglink or name. A file of another build is passed over."""
    if elf.is_object or has_debug_info(elf):
        return None
    path = Path(elf.name)
    names = [*filter(None, [linked_name(elf)]), f"{path.name}.debug", f"{path.name}.dbg"]
    folders = [
        folder
        for own in (path.absolute().parent, path.resolve().parent)
        for folder in (own, own / ".debug", SYSTEM_FOLDER / own.relative_to("/"))
    ]
    paths = [*_by_build_id(_build_id(elf), path), *(folder / name for name in names for folder in folders)]
    return next(
        (each for each in elf_files_at(paths) if has_debug_info(each) and _describes(each, elf)), None
    )


def packed_symbols(elf: Elf) -> list[Symbol]:
    """Fedora and RHEL leave the names of static functions in a stripped file, as "MiniDebugInfo"."""
    if packed := _contents(elf, ".gnu_debugdata"):
        with suppress(lzma.LZMAError, InputError):
            return Elf(lzma.LZMADecompressor().decompress(packed, _MOST_PACKED_BYTES), elf.name).symbols
    return []


def shared_name(elf: Elf) -> str:
    """Of the file to which `dwz -m` moved what several binaries have in common."""
    return string_at(_contents(elf, ".gnu_debugaltlink") or _contents(elf, ".debug_sup")[3:], 0)


def shared_file(elf: Elf) -> Elf | None:
    if not (name := shared_name(elf)):
        return None
    path, build_id = Path(elf.name).resolve(), _contents(elf, ".gnu_debugaltlink").partition(b"\0")[2]
    paths = [path.parent / name, *_by_build_id(build_id, path), path.parent / Path(name).name]
    return next((each for each in elf_files_at(paths) if not build_id or _build_id(each) == build_id), None)


def elf_files_at(paths: Iterable[Path]) -> Iterator[Elf]:
    """Names come from the binary, so anything may be there, or nothing."""
    for path in dict.fromkeys(paths):
        with suppress(InputError, OSError):
            if path.is_file():
                yield Elf.open(path)


def _by_build_id(build_id: bytes, binary: Path) -> list[Path]:
    name = f".build-id/{build_id[:1].hex()}/{build_id[1:].hex()}.debug"
    return [folder / name for folder in (SYSTEM_FOLDER, binary.parent, binary.parent / ".debug") if build_id]


def _describes(candidate: Elf, binary: Elf) -> bool:
    if build_id := _build_id(binary):
        return _build_id(candidate) == build_id
    if link := _contents(binary, ".gnu_debuglink"):
        return zlib.crc32(candidate.data) == int.from_bytes(link[-4:], binary.byte_order)
    return _layout(candidate) == _layout(binary)


def _layout(elf: Elf) -> list[tuple[str, int, int]]:
    return [(each.name, each.address, each.size) for each in elf.sections if each.flags & SHF_ALLOC]


def _build_id(elf: Elf) -> bytes:
    return _contents(elf, ".note.gnu.build-id")[_BUILD_ID_AT:]


def _contents(elf: Elf, name: str) -> bytes:
    with suppress(InputError):
        if section := elf.section(name):
            return elf.contents(section)
    return b""
