"""Cuts Chrome trace JSON into runs of whole events, without ever holding all of the file."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, Generic, TypeVar, cast

import msgspec
from msgspec import Struct
from msgspec.structs import astuple

from inspector.model.errors import InputError
from inspector.model.finding import Finding, Severity
from inspector.trace.readers import json_faults
from inspector.trace.readers.chrome_times import EXACT, Stamps, stamps_of_numbers, stamps_of_texts
from inspector.trace.readers.json_faults import LENIENT, Faults, Incomplete, Place, as_characters, value_at
from inspector.trace.readers.limits import LONGEST_RECORD, enforce
from inspector.trace.readers.source import BLOCK, Source, cut_record, truncation

Id = int | float | str | None
Time = TypeVar("Time")  # a number, or its text
NAN = float("nan")
NO_ARGUMENTS = msgspec.Raw(b"{}")

# Where the JSON starts: at the top of the file, or on a line below a banner.
START = re.compile(rb'(?m)^[ \t]*(?=\{\s*("|\Z)|\[\s*([{\]]|\Z))')
SIGNATURE = re.compile(rb'"traceEvents"\s*:|"ph"\s*:\s*"')
_SEPARATORS = re.compile(r"[ \t\r\n,:]*")
_NO_COMMA = re.compile(r"\s*(?=\{)")
_STRAY_BRACKET = re.compile(r"\]\s*,?\s*\{")
_OBJECT = re.compile(r'(\}\s*,\s*)?(\{\s*"[^"]{0,99}")')
_EVENT_OPENING = re.compile(rb'\{\s*"[^"]*"')
_GUESSES = 3
_OVERLAP = 128  # bytes in which a search for a key may have to begin again


class _Event(Struct, Generic[Time], gc=False):
    """The fields that every event needs. They are all that most events cost."""

    ph: str = ""
    ts: Time = cast(Any, NAN)
    dur: float = NAN
    pid: Id = None
    tid: Id = None
    name: Id = None
    args: msgspec.Raw = NO_ARGUMENTS


class _FullEvent(_Event[Time], gc=False):
    cat: Id = None
    id: Id = None
    id2: dict[str, Id] | None = None
    scope: Id = None


Event = _Event[Any]
FullEvent = _FullEvent[Any]

# By whether they give all fields, and times as text. Not strict, because some producers quote their numbers.
_DECODERS: dict[tuple[bool, bool], Callable[[bytes], Sequence[Any]]] = {
    (False, False): msgspec.json.Decoder(list[_Event[int | float]], strict=False).decode,
    (False, True): msgspec.json.Decoder(list[_Event[msgspec.Raw]], strict=False).decode,
    (True, False): msgspec.json.Decoder(list[_FullEvent[int | float]], strict=False).decode,
    (True, True): msgspec.json.Decoder(list[_FullEvent[msgspec.Raw]], strict=False).decode,
}
_DECODE, _DECODE_FULLY = _DECODERS[False, False], _DECODERS[True, False]
_WITH_ALL_DIGITS = json.JSONDecoder(strict=False, parse_float=str).decode
UNDECODABLE = (msgspec.DecodeError, ValueError, RecursionError)


class Scanner:
    def __init__(self, source: Source) -> None:
        self.findings: list[Finding] = []
        self.skipped = Counter[str]()
        self.wants_all_fields = False  # the next run is likely to need `with_all_fields`
        self.in_object = False  # the array is a member of an object
        self.has_bare_backslashes = False
        self._wants_time_texts = False  # a float is too short for the times so far
        self._source, self._faults = source, Faults()
        self._array = b"[]"  # the JSON of the latest run
        self._data, self._place = b"", Place()  # what is read and not yet taken, and where that begins
        self._final = False  # the file holds no more than `_data`
        self._closed = False  # the array of events has ended
        self._damaged: str | None = None  # how the invalid event began, until the next one is found

    def with_all_fields(self, events: Sequence[Event]) -> Sequence[FullEvent]:
        """The latest run. An event whose other fields are malformed is given without them."""
        if isinstance(events[0], _FullEvent):
            return cast(Sequence[FullEvent], events)
        with suppress(*UNDECODABLE):
            return _DECODE_FULLY(self._array)
        full = [FullEvent(*astuple(event)) for event in events]
        for row, text in enumerate(msgspec.json.decode(self._array, type=list[msgspec.Raw])):
            with suppress(*UNDECODABLE):
                full[row] = _DECODE_FULLY(b"[%b]" % text)[0]
        return full

    def stamps(self, events: Sequence[Event]) -> Stamps:
        """The times of the latest run."""
        if not self._wants_time_texts:
            if stamps := stamps_of_numbers([event.ts for event in events]):
                return stamps
            events = _DECODERS[False, True](self._array)
        stamps = stamps_of_texts([event.ts for event in events])
        self._wants_time_texts = bool(stamps.fine[abs(stamps.coarse) >= EXACT].any())
        return stamps

    def runs(self) -> Iterator[Sequence[Event]]:
        self._data = head = self._source.read()
        try:
            if not (start := START.search(head)):
                raise _refusal(head, "it begins with neither an object nor an array of objects")
            self.in_object = head.startswith(b"{", start.end())
            self._advance(start.end() + 1)
            if self.in_object and not self._find_key("traceEvents"):
                raise _refusal(head, "it has no traceEvents array")
            yield from self._events()
            if not self._closed:
                self._report_cut()
            else:
                self._pass_rest()
        except Incomplete:
            where = "after its last event" if self._closed else "before its first event"
            self.findings.append(truncation(f"The file is cut {where}; the rest of it is lost."))
        except json.JSONDecodeError as error:
            if not self._closed:
                fault = json_faults.describe(error.msg, self._place, self._data, error.pos)
                raise InputError(f"this is {fault}") from None
            self._note(error.msg, error.pos, "That is after the last event.")
        except RecursionError:
            raise InputError("this JSON is nested more deeply than the limit of about 900 levels") from None
        self.findings += self._faults.findings()

    def _more(self) -> bool:
        enforce(len(self._data), LONGEST_RECORD, "bytes in a JSON value")
        more = self._source.read(max(BLOCK, len(self._data)))
        self._data += more
        self._final = not more
        return bool(more)

    def _advance(self, count: int) -> None:
        self._place, self._data = self._place.after(self._data, count), self._data[count:]

    def _note(self, cause: str, offset: int, outcome: str = "") -> None:
        self._faults.add(cause, self._place, self._data, offset, outcome)

    def _find_key(self, wanted: str) -> bool:
        """Passes over an object's members, up to the inside of the wanted array or the object's end."""
        text, place = as_characters(self._data), 0
        while True:
            try:
                start = _skip(text, place)
                if text[start] == "}":
                    return False
                key, end = value_at(text, start, self._final)
                start = _skip(text, end)
                if key == wanted and text[start] == "[":
                    self._advance(start + 1)
                    return True
                end = value_at(text, start, self._final)[1]
                if len(text) - end < 3 and text[end:].strip(".eE+-") == "":  # a number may go on
                    raise Incomplete
                place = end
            except Incomplete:
                if self._final:
                    raise
                self._advance(place)
                self._more()
                text, place = as_characters(self._data), 0

    def _pass_rest(self) -> None:
        """What follows the events can be large and is not used, so only a short rest is parsed."""
        last, whole = self._data, True
        while not (has_events := SIGNATURE.search(last)) and (more := self._source.read()):
            last, whole = last[-_OVERLAP:].rstrip() + more, False
        if has_events:
            message = f"More events follow the array that ends before {self._place}; they are lost."
            self.findings.append(truncation(f"{message} Were two files joined?"))
        elif self.in_object and not whole and not last.rstrip().endswith(b"}"):
            raise Incomplete
        elif self.in_object and whole:
            self._find_key("")

    def _events(self) -> Iterator[Sequence[Event]]:
        while not self._closed:
            if self._damaged is None and (run := self._quick_run()):
                yield run
                if self._more():
                    continue
            self._array = b"[%b]" % b",".join(self._careful_run())
            if run := _DECODERS[False, self._wants_time_texts](self._array):
                yield run
            if self._closed or self._final:
                return
            self._more()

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
                    events = _DECODERS[self.wants_all_fields, self._wants_time_texts](self._array)
                except UNDECODABLE:
                    self.wants_all_fields = False
                    continue
                self._advance(end)
                return events
        return None

    def _careful_run(self) -> Iterator[bytes]:
        """Takes each whole event in turn, and passes over damage."""
        text, place = as_characters(self._data), 0
        with suppress(Incomplete):
            while not self._closed:
                if self._damaged is not None:
                    place = self._pass_damage(text, place)
                    if self._damaged is not None:
                        break
                place = _skip(text, place)
                if _STRAY_BRACKET.match(text, place):
                    self._note("a bracket closes the array too early", place, "No event is lost.")
                    place += 1
                    continue
                if text[place] == "]":
                    self._closed, place = True, place + 1
                    break
                try:
                    end = value_at(text, place, self._final)[1]
                except json.JSONDecodeError as error:
                    self._note(error.msg, error.pos)
                    self._faults.lose(1)
                    self.skipped["invalid JSON"] += 1
                    opening = _OBJECT.match(text, place)
                    self._damaged, place = opening[0] if opening else "", place + 1
                    continue
                yield from self._checked(place, end)
                if gap := _NO_COMMA.match(text, end):
                    self._note("a comma is missing", gap.end(), "No event is lost.")
                place = end
        self._advance(place)

    def _pass_damage(self, text: str, start: int) -> int:
        """Up to the next object that has a phase, or that begins as the damaged event did.

        If that is not in `text`, gives the place from which to look again.
        """
        end = len(text) if self._final else max(len(text) - _OVERLAP, start)
        for found in _OBJECT.finditer(text, start):
            try:
                is_event = "ph" in value_at(text, found.start(2), self._final)[0]
            except json.JSONDecodeError:
                is_event = bool(found[1]) and found[2] == self._damaged
            except Incomplete:
                if not (is_event := self._final):
                    end = found.start()
                    break
            if is_event:
                end, self._damaged = found.start(2), None
                break
        self._faults.lose(end - start)
        if self._damaged is not None and self._final:  # and the end of the array is lost with it
            self._closed, self.in_object = True, False
        return end

    def _checked(self, start: int, end: int) -> Iterator[bytes]:
        """The event as strict JSON, if it is one."""
        data = self._data[start:end]
        if b"\\" in data and (offset := json_faults.bare_backslash(data)) is not None:
            self._note("a backslash is not escaped", start + offset, "Backslashes are kept as written.")
            data, self.has_bare_backslashes = json_faults.with_backslashes_escaped(data), True
        try:
            _DECODE(b"[%b]" % data)
        except UNDECODABLE:
            try:
                text = data.decode(errors="replace")
                present = {key: value for key, value in LENIENT.decode(text).items() if value is not None}
                if isinstance(present.get("ts"), float) and present["ts"] >= EXACT:
                    present["ts"] = _WITH_ALL_DIGITS(text)["ts"]
                data = json.dumps(present, ensure_ascii=False).encode(errors="replace")
                _DECODE(b"[%b]" % data)
            except (*UNDECODABLE, AttributeError):
                self.skipped["not an event"] += 1
                return
        yield data

    def _report_cut(self) -> None:
        if rest := self._data.lstrip(b" \t\r\n,"):
            self.findings.append(cut_record(rest, "an event"))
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
        raise Incomplete
    return separators.end()


def _refusal(head: bytes, reason: str) -> InputError:
    """Invalid JSON at the top hides what the file is, and so is the better reason."""
    if head.lstrip().startswith((b"{", b"[")):
        try:
            with suppress(Incomplete):
                value_at(as_characters(head), len(head) - len(head.lstrip()), final=False)
        except json.JSONDecodeError as error:
            reason = f"it is {json_faults.describe(error.msg, Place(), head, error.pos)}"
    return InputError(f"this is no Chrome trace: {reason}")
