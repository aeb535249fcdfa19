"""Cuts Chrome trace JSON into runs of whole events, without ever holding all of the file."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, cast

import msgspec
from msgspec import Struct
from msgspec.structs import astuple

from inspector.model.errors import InputError
from inspector.model.finding import Finding, Severity
from inspector.trace.readers.limits import LONGEST_RECORD, enforce
from inspector.trace.readers.source import BLOCK, Source, cut_record, truncation

Id = int | float | str | None
NAN = float("nan")
NO_ARGUMENTS = msgspec.Raw(b"{}")

# Where the JSON starts: at the top of the file, or on a line below a banner.
START = re.compile(rb'(?m)^[ \t]*(?=\{\s*("|\Z)|\[\s*([{\]]|\Z))')
SIGNATURE = re.compile(rb'"traceEvents"\s*:|"ph"\s*:\s*"')
_SEPARATORS = re.compile(r"[ \t\r\n,:]*")
_BOUNDARY = re.compile(r'\}\s*,\s*(?=\{\s*")')
_EVENT_OPENING = re.compile(rb'\{\s*"[^"]*"')
_GUESSES = 3
_LONGEST_TOKEN = len(r"\ud83d\ude00")


class Event(Struct, gc=False):
    """The fields that every event needs. They are all that most events cost."""

    ph: str = ""
    ts: float = NAN
    dur: float = NAN
    pid: Id = None
    tid: Id = None
    name: Id = None
    args: msgspec.Raw = NO_ARGUMENTS


class FullEvent(Event, gc=False):
    cat: Id = None
    id: Id = None
    id2: dict[str, Id] | None = None
    scope: Id = None


# Not strict, because some producers quote their numbers.
_DECODE = msgspec.json.Decoder(list[Event], strict=False).decode
_DECODE_FULLY = msgspec.json.Decoder(list[FullEvent], strict=False).decode
_LENIENT = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
UNDECODABLE = (msgspec.DecodeError, ValueError, RecursionError)


class _Incomplete(Exception):
    """The text ends inside a value."""


class Scanner:
    def __init__(self, source: Source) -> None:
        self.findings: list[Finding] = []
        self.skipped = Counter[str]()
        self.wants_all_fields = False  # the next run is likely to need `with_all_fields`
        self.in_object = False  # the array is a member of an object
        self._source = source
        self._array = b"[]"  # the JSON of the latest run
        self._data = b""
        self._closed = False  # the array of events has ended
        self._lost_bytes = 0

    def with_all_fields(self, events: Sequence[Event]) -> Sequence[FullEvent]:
        """The latest run. An event whose other fields are malformed is given without them."""
        if isinstance(events[0], FullEvent):
            return cast(Sequence[FullEvent], events)
        with suppress(*UNDECODABLE):
            return _DECODE_FULLY(self._array)
        full = [FullEvent(*astuple(event)) for event in events]
        for row, text in enumerate(msgspec.json.decode(self._array, type=list[msgspec.Raw])):
            with suppress(*UNDECODABLE):
                full[row] = _DECODE_FULLY(b"[%b]" % text)[0]
        return full

    def runs(self) -> Iterator[Sequence[Event]]:
        self._data = self._source.read()
        if not (start := START.search(self._data)):
            raise InputError(
                "this is no Chrome trace: it begins with neither an object nor an array of objects"
            )
        self._data = self._data[start.end() :]
        self.in_object = self._data.startswith(b"{")
        self._data = self._data[1:]
        try:
            if self.in_object and not self._find_key("traceEvents"):
                raise InputError("this JSON is no Chrome trace: it has no traceEvents array")
            yield from self._events()
            if not self._closed:
                self._report_cut()
            else:
                self._pass_rest()
        except _Incomplete:
            where = "after its last event" if self._closed else "before its first event"
            self.findings.append(truncation(f"The file is cut {where}; the rest of it is lost."))
        except RecursionError:
            raise InputError("this JSON is nested more deeply than the limit of about 900 levels") from None
        if self._lost_bytes:
            message = f"{self._lost_bytes:,} bytes are not valid JSON, and the events in them are lost."
            self.findings.append(truncation(message))

    def _more(self) -> bool:
        enforce(len(self._data), LONGEST_RECORD, "bytes in a JSON value")
        more = self._source.read(max(BLOCK, len(self._data)))
        self._data += more
        return bool(more)

    def _find_key(self, wanted: str) -> bool:
        """Passes over an object's members, up to the inside of the wanted array or the object's end."""
        text, place = self._data.decode("latin-1"), 0
        while True:
            try:
                start = _skip(text, place)
                if text[start] == "}":
                    return False
                key, end = _value(text, start)
                start = _skip(text, end)
                if key == wanted and text[start] == "[":
                    self._data = self._data[start + 1 :]
                    return True
                place = _skip(text, _value(text, start)[1])  # a number may go on in the next block
            except _Incomplete:
                self._data = self._data[place:]
                if not self._more():
                    raise
                text, place = self._data.decode("latin-1"), 0
            except ValueError as error:
                raise InputError(f"this is not valid JSON ({getattr(error, 'msg', error)})") from None

    def _pass_rest(self) -> None:
        """What follows the events can be large and is not used, so only a short rest is parsed."""
        last, whole = self._data.strip(), True
        while not (has_events := SIGNATURE.search(last)) and (more := self._source.read()):
            last, whole = (last[-_LONGEST_TOKEN * 2 :] + more).rstrip(), False
        if has_events:
            message = "More events follow the first array, as when files are joined; they are lost."
            self.findings.append(truncation(message))
        elif self.in_object and not whole and not last.endswith(b"}"):
            raise _Incomplete
        elif self.in_object and whole:
            try:
                self._find_key("")
            except InputError:
                self.skipped["invalid JSON after the events"] += 1

    def _events(self) -> Iterator[Sequence[Event]]:
        while not self._closed:
            if run := self._quick_run():
                yield run
                if self._more():
                    continue
            self._array = b"[%b]" % b",".join(self._careful_run())
            yield _DECODE(self._array)
            if not self._closed and not self._more():
                return

    def _quick_run(self) -> Sequence[Event] | None:
        """Guesses where the last event begins. Text up to there can only decode if the guess is right."""
        data = self._data
        opening = _EVENT_OPENING.search(data, 0, 1 << 10)
        if opening is None or data[: opening.start()].strip(b" \t\r\n,"):
            return None
        end = len(data)
        for _ in range(_GUESSES):
            end = data.rfind(opening[0], opening.end(), end)
            close = data.rfind(b"}", 0, max(end, 0)) + 1
            if not close:
                break
            if data[close:end].strip() == b",":
                self._array = b"".join((b"[", memoryview(data)[opening.start() : close], b"]"))
                try:
                    events = (_DECODE_FULLY if self.wants_all_fields else _DECODE)(self._array)
                except UNDECODABLE:
                    self.wants_all_fields = False
                    continue
                self._data = data[end:]
                return events
        return None

    def _careful_run(self) -> Iterator[bytes]:
        """Takes each whole event in turn, and passes over damage."""
        text, place = self._data.decode("latin-1"), 0  # so that a character is a byte
        try:
            while True:
                place = _skip(text, place)
                if text[place] == "]":
                    self._closed, place = True, place + 1
                    break
                try:
                    end = _value(text, place)[1]
                    yield from self._checked(self._data[place:end])
                except ValueError:
                    boundary = _BOUNDARY.search(text, place)
                    end = boundary.end() if boundary else len(text)
                    self._lost_bytes += end - place
                    self.skipped["invalid JSON"] += 1
                place = end
        except _Incomplete:
            pass
        self._data = self._data[place:].lstrip(b" \t\r\n,")

    def _checked(self, data: bytes) -> Iterator[bytes]:
        """The event as strict JSON, if it is one."""
        try:
            _DECODE(b"[%b]" % data)
        except UNDECODABLE:
            try:
                fields = _LENIENT.decode(data.decode(errors="replace"))
                present = {key: value for key, value in fields.items() if value is not None}
                data = json.dumps(present, ensure_ascii=False).encode(errors="replace")
                _DECODE(b"[%b]" % data)
            except (*UNDECODABLE, AttributeError):
                self.skipped["not an event"] += 1
                return
        yield data

    def _report_cut(self) -> None:
        if self._data:
            self.findings.append(cut_record(self._data, "an event"))
        elif self.in_object:
            self.findings.append(truncation("The file is cut between two events; all later ones are lost."))
        else:
            message = (
                "The array is not closed. The format allows that, but if it was cut, later events are lost."
            )
            self.findings.append(truncation(message, Severity.NOTE))


def _skip(text: str, place: int) -> int:
    """Where the next value or closing bracket is."""
    separators = _SEPARATORS.match(text, place)
    if separators is None or separators.end() == len(text):
        raise _Incomplete
    return separators.end()


def _value(text: str, place: int) -> tuple[Any, int]:
    try:
        return _LENIENT.raw_decode(text, place)
    except json.JSONDecodeError as error:
        tail = text[error.pos :] if len(text) - error.pos <= _LONGEST_TOKEN else "}"
        if error.msg.startswith("Unterminated string") or "}" not in tail:
            raise _Incomplete from None
        raise
