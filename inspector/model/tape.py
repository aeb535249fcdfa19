"""What a trace keeps so that its run can be replayed."""

from typing import NamedTuple

from msgspec import Struct


class FileRead(NamedTuple):
    """Bytes that the journal of system calls has from a file."""

    position: int  # in the journal
    offset: int  # in the file
    size: int


class InputFile(Struct, frozen=True):
    """Its contents are not kept, and must be the same when they are read again."""

    path: str
    size: int
    digest: str  # of the parts that were read
    reads: list[FileRead]


class Tape(Struct, frozen=True, kw_only=True):
    obstacle: str = ""  # why there can be no replay at all
    journal: bytes = b""  # compressed, with zeros for what `inputs` hold
    ending: str = ""  # see `Journal.ending`
    inputs: list[InputFile] = []
    settings: dict[str, str] = {}  # OpenMP's environment variables
    variables: dict[str, str] = {}  # a digest of each other one that the program names
    binaries: dict[str, str] = {}  # a digest of each of its objects and archives, by path
