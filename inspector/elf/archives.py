"""Reads an ELF file and an archive of them alike."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from inspector.elf.file import ELF_MAGIC, STB_LOCAL, Elf, read_binary
from inspector.model.errors import InputError
from inspector.model.location import Location

ARCHIVE_MAGIC = b"!<arch>\n"
THIN_ARCHIVE_MAGIC = b"!<thin>\n"
BINARY_MAGICS = (ELF_MAGIC, ARCHIVE_MAGIC, THIN_ARCHIVE_MAGIC)


def elf_files(path: Path) -> list[Elf]:
    """The file itself, or the ELF members of an archive."""
    data = read_binary(path)
    if not data.startswith((ARCHIVE_MAGIC, THIN_ARCHIVE_MAGIC)):
        return [Elf(data, str(path))]
    members = _archive_members(data, path)
    return [Elf(member, f"{path}({name})") for name, member in members if member.startswith(ELF_MAGIC)]


def undefined_symbols(paths: Iterable[Path]) -> set[str]:
    """What these objects and archives use, weakly too, and none of them defines."""
    used, defined = set(), set()
    for path in paths:
        for elf in elf_files(path):
            used |= {symbol.name for symbol in elf.symbols if not symbol.section}
            defined |= {
                symbol.name for symbol in elf.symbols if symbol.section and symbol.binding != STB_LOCAL
            }
    return used - defined - {""}


def _archive_members(data: bytes, path: Path) -> Iterator[tuple[str, bytes]]:
    position, long_names = len(ARCHIVE_MAGIC), b""
    while position < len(data):
        header, position = data[position : position + 60], position + 60
        name, digits = header[:16].strip(), header[48:58].strip()
        is_inside = data.startswith(ARCHIVE_MAGIC) or name in (b"/", b"//", b"/SYM64/")
        if not (header.endswith(b"`\n") and digits.isdigit()) or (
            is_inside and position + int(digits) > len(data)
        ):
            raise InputError("the archive is cut short or damaged", Location(str(path)))
        size = int(digits) if is_inside else 0
        member, position = data[position : position + size], position + size + size % 2
        if name == b"//":
            long_names = member
        elif name[:1] == b"/" and name[1:].isdigit():
            name = long_names[int(name[1:]) : long_names.find(b"\n", int(name[1:]))]
        text = name.decode(errors="replace").removesuffix("/")
        yield text, member if is_inside else read_binary(path.parent / text)
