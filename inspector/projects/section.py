"""The section in which an object keeps how it was made. A linker joins those of its inputs.

So the records go wherever the code goes: into archives, ccache, wheels and installed copies.
The wrappers import this for every compilation, so it uses only modules that load at once.
"""

import marshal
import os
import zlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

SECTION = ".inspector"

_MAGIC = b"IRI1"
_SIZE_BYTES = 8
_MARSHAL_VERSION = 2  # the last that writes equal values alike
_X86_64_ELF = b"\x7fELF\x02\x01", b"\x3e\x00"
_HEADER_BYTES = 64  # of the file, and of each section
_EXTENDED_INDEX = 0xFF00


def packed(record: "Mapping[str, str | list[str] | dict[str, bytes]]") -> bytes:
    data = zlib.compress(marshal.dumps(dict(record), _MARSHAL_VERSION), 1)
    return _MAGIC + _word(len(data), _SIZE_BYTES) + data


def split(section: bytes) -> list[bytes]:
    """Its records, still packed."""
    records, start = [], section.find(_MAGIC)
    while start >= 0:
        body = start + len(_MAGIC) + _SIZE_BYTES
        end = body + _number(section, body - _SIZE_BYTES, _SIZE_BYTES)
        records.append(section[body:end])
        start = section.find(_MAGIC, end)
    return records


def unpacked(record: bytes) -> object:
    return marshal.loads(zlib.decompress(record))


def read_section(path: str, name: str = SECTION) -> bytes:
    """Empty for any file that has none. The rest of the file is not read."""
    try:
        with open(path, "rb") as file:
            if (table := _section_table(file.fileno())) is None:
                return b""
            headers, names_index = table
            names = _contents(file.fileno(), headers[names_index])
            wanted = name.encode() + b"\0"
            ours = [each for each in headers if names.startswith(wanted, _number(each, 0, 4))]
            return b"".join(_contents(file.fileno(), each) for each in ours)
    except (OSError, IndexError, OverflowError):
        return b""


def is_our_program(path: str) -> bool:
    """Unlike an object or a library, it names the loader."""
    return bool(read_section(path) and read_section(path, ".interp"))


def add_section(path: str, data: bytes) -> bool:
    """Appends it, and new tables that list it. False for a file that is not x86-64 ELF."""
    if not os.path.isfile(path):
        return False
    if os.stat(path).st_nlink > 1:  # ccache can link an object to its own copy
        import shutil

        os.replace(shutil.copy(path, f"{path}.{os.getpid()}"), path)
    with open(path, "r+b") as file:
        if (table := _section_table(file.fileno())) is None:
            return False
        headers, names_index = table
        old_names, start = _contents(file.fileno(), headers[names_index]), file.seek(0, os.SEEK_END)
        names = old_names + SECTION.encode() + b"\0"
        headers[names_index][24:40] = _word(start + len(data)) + _word(len(names))
        name_and_type = _word(len(old_names), 4) + _word(1, 4)
        place = _word(start) + _word(len(data))
        headers.append(bytearray(name_and_type + bytes(16) + place + bytes(8) + _word(1) + bytes(8)))
        count = len(headers) if len(headers) < _EXTENDED_INDEX else 0
        headers[0][32:40] = _word(0 if count else len(headers))
        file.write(data + names)
        file.write(bytes(-file.tell() % 8))
        table_start = file.tell()
        file.write(b"".join(headers))
        file.seek(40)
        file.write(_word(table_start))
        file.seek(60)
        file.write(_word(count, 2))
    return True


def _section_table(file: int) -> tuple[list[bytearray], int] | None:
    """The headers, and which of them holds the names. The first holds counts that overflow."""
    header = os.pread(file, _HEADER_BYTES, 0)
    if (header[:6], header[18:20]) != _X86_64_ELF or not (start := _number(header, 40)):
        return None
    first = os.pread(file, _HEADER_BYTES, start)
    count, names_index = _number(header, 60, 2) or _number(first, 32), _number(header, 62, 2)
    table = _read(file, start, count * _HEADER_BYTES)
    headers = [bytearray(table[at : at + _HEADER_BYTES]) for at in range(0, len(table), _HEADER_BYTES)]
    return headers, names_index if names_index < _EXTENDED_INDEX else _number(first, 40, 4)


def _contents(file: int, header: bytearray) -> bytes:
    return _read(file, _number(header, 24), _number(header, 32))


def _read(file: int, start: int, size: int) -> bytes:
    return os.pread(file, min(size, os.fstat(file).st_size), start)


def _number(data: bytes | bytearray, start: int, size: int = 8) -> int:
    return int.from_bytes(data[start : start + size], "little")


def _word(number: int, size: int = 8) -> bytes:
    return number.to_bytes(size, "little")
