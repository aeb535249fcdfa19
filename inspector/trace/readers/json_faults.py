"""Tells where JSON is invalid and why, for a reader that holds only a block of it."""

import json
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from inspector.model.finding import Finding, Severity
from inspector.trace.readers.source import malformation

LENIENT = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
_ESCAPE = re.compile(rb'(\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4}))|\\')
_CUT_TOKEN = re.compile(r"(?<=\d)(?:\.|[eE][-+]?)|(?<=\\)u\w{0,4}(?:\\u\w{0,4})?")
_WORDS = ("true", "false", "null", "NaN", "Infinity", "-Infinity")
_ENDING = re.compile(r"\}\s*\]\s*\}?\s*\Z|[\r\n]\s*\S")
_BACKSLASH_LETTERS = str.maketrans({"\b": r"\b", "\f": r"\f", "\n": r"\n", "\r": r"\r", "\t": r"\t"})
_SHOWN = 24


class Incomplete(Exception):
    """The text ends inside a value."""


def value_at(text: str, place: int, final: bool) -> tuple[Any, int]:
    """The value and its end. Unless the text is `final`, more of it may follow."""
    try:
        return LENIENT.raw_decode(text, place)
    except json.JSONDecodeError as error:
        if error.msg.startswith("Unterminated string"):
            cut = not (final and _ENDING.search(text, error.pos))
        else:
            rest = text[error.pos : error.pos + 10]
            cut = any(word.startswith(rest) for word in _WORDS) or bool(_CUT_TOKEN.fullmatch(text, error.pos))
        if cut:
            raise Incomplete from None
        raise


def as_characters(data: bytes) -> str:
    """One for each byte, and with no backslash that begins no escape."""
    return _ESCAPE.sub(lambda match: match[1] or b"/", data).decode("latin-1")


def bare_backslash(data: bytes) -> int | None:
    return next((match.start() for match in _ESCAPE.finditer(data) if not match[1]), None)


def with_backslashes_escaped(data: bytes) -> bytes:
    return _ESCAPE.sub(lambda match: match[1] or rb"\\", data)


def as_written(text: str) -> str:
    r"""A writer that escapes no backslash meant no line end by `lib\nn`."""
    return text.translate(_BACKSLASH_LETTERS)


class Place(NamedTuple):
    line: int = 1
    column: int = 1  # in bytes

    def after(self, data: bytes, count: int) -> "Place":
        """NumPy counts many times faster than `bytes.count`."""
        if (last := data.rfind(b"\n", 0, count)) < 0:
            return Place(self.line, self.column + count)
        lines = np.count_nonzero(np.frombuffer(data, np.uint8, count) == ord("\n"))
        return Place(self.line + int(lines), count - last)

    def __str__(self) -> str:
        return f"line {self.line}, column {self.column}"


def describe(cause: str, start: Place, data: bytes, offset: int) -> str:
    """`data` begins at `start`. `cause` may be a message of the `json` module."""
    shown = " ".join(data[offset : offset + _SHOWN].decode(errors="replace").split())
    cause = cause[0].lower() + cause[1:].removesuffix(" starting at")
    return f"not valid JSON at {start.after(data, offset)}: {cause}{f' (at `{shown}`)' * bool(shown)}"


@dataclass
class _Fault:
    first: str
    outcome: str
    count: int = 0
    lost_bytes: int = 0


class Faults:
    """For each cause, its first place and a count."""

    def __init__(self) -> None:
        self._by_cause: dict[str, _Fault] = {}
        self._latest = _Fault("", "")

    def add(self, cause: str, start: Place, data: bytes, offset: int, outcome: str = "") -> None:
        if cause not in self._by_cause:
            self._by_cause[cause] = _Fault(describe(cause, start, data, offset), outcome)
        self._latest = self._by_cause[cause]
        self._latest.count += 1

    def lose(self, count: int) -> None:
        """Bytes that are passed over for the latest fault."""
        self._latest.lost_bytes += count

    def findings(self) -> list[Finding]:
        return [
            malformation(
                f"The file is {fault.first}"
                f"{f', and likewise at {fault.count - 1:,} more of its places' * (fault.count > 1)}. "
                f"{fault.outcome or f'The events in {fault.lost_bytes:,} bytes are lost.'}",
                Severity.NOTE if fault.outcome else Severity.WARNING,
            )
            for fault in self._by_cause.values()
        ]
