"""Finds where a file of an OTF2 archive ends. The library would read on past a cut, into stale memory."""

import mmap
import struct
from pathlib import Path

_CHUNK_HEADER = 18
_END_OF_CHUNK, _END_OF_FILE, _TIMESTAMP, _ATTRIBUTES = 0, 2, 5, 6
_ONE_NUMBER = (12, 13, 16, 17, 20, 21, 24, 28, 29, 30)  # events in which 0xFF is a value, not a long length


def whole_records(path: Path, chunk_size: int) -> tuple[int, bool]:
    """How many records a file holds, and whether it is complete."""
    size = path.stat().st_size if path.is_file() else 0
    if size <= _CHUNK_HEADER:
        return 0, False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as whole:
        data = whole[(size - _CHUNK_HEADER - 1) // chunk_size * chunk_size :][:chunk_size]
    number = struct.Struct("<Q" if data[1:2] == b"B" else ">Q")
    count, place = max(number.unpack_from(data, 2)[0] - 1, 0), _CHUNK_HEADER
    while place < len(data) and (kind := data[place]) not in (_END_OF_CHUNK, _END_OF_FILE):
        length = data[place + 1] if place + 1 < len(data) else 0
        if kind == _TIMESTAMP and path.suffix == ".evt":
            length = 7
        elif length == 0xFF and kind in _ONE_NUMBER and path.suffix == ".evt":
            length = 0
        elif length == 0xFF:
            length = 8 + number.unpack(data[place + 2 : place + 10].ljust(8, b"\0"))[0]
        place += 2 + length
        count += place <= len(data) and (path.suffix != ".evt" or kind not in (_TIMESTAMP, _ATTRIBUTES))
    return count, place + 1 < len(data) and data[place] == _END_OF_FILE
