"""Refuses an output's path before the work, which may be long."""

from collections.abc import Iterable
from pathlib import Path

from inspector.model.build import Language
from inspector.model.errors import InputError
from inspector.model.location import Location
from inspector.toolchain.database import DATABASE_NAME
from inspector.toolchain.inputs import SUFFIXES
from inspector.trace.files import draft_of, refuse_overwriting

_INCLUDED = (".inc", ".def", ".inl", ".ipp", ".tpp", ".tcc", ".h++", ".fi", ".fh", ".cu", ".cuh")
_SOURCES = (*SUFFIXES[Language.C], *SUFFIXES[Language.CXX], *SUFFIXES[Language.FORTRAN], *_INCLUDED)
_RESULTS = (".irtrace", ".sarif", ".json")
_RESULT_MARKS = (b"IRTRACE", b"sarif-2.1.0")
_OPENING_BYTES = 256


def check_destination(output: Path, inputs: Iterable[str | Path], *kept: Language) -> None:
    """Source is never replaced, nor are files in the `kept` languages, which other commands may write."""
    if output.is_dir() or not output.parent.is_dir():
        raise InputError("cannot save here: give a file name in a folder that exists", Location(str(output)))
    refuse_overwriting(output, inputs)
    sources = [*_SOURCES, *(suffix for language in kept for suffix in SUFFIXES[language])]
    if output.is_file() and (output.resolve().suffix.lower() in sources or output.name == DATABASE_NAME):
        raise InputError(f"writing {output} would overwrite a source file")
    if output.is_file() or not output.exists():
        with draft_of(output):
            pass  # the folder takes a new file


def check_result_destination(output: Path, inputs: Iterable[str | Path]) -> None:
    """For a trace or SARIF. A header can have any name, so only another result is replaced."""
    check_destination(output, inputs)
    if output.is_file() and output.resolve().suffix.lower() not in _RESULTS:
        with output.open("rb") as file:
            opening = file.read(_OPENING_BYTES)
        if opening and not any(mark in opening for mark in _RESULT_MARKS):
            raise InputError(f"writing {output} would overwrite a file that is neither a trace nor SARIF")
