"""Reads a baseline from our own SARIF, and tells which of a run's findings it holds."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from inspector.model.errors import InputError
from inspector.model.finding import Acceptance, FindingKind
from inspector.model.known import BaselineFinding, LinePrint
from inspector.model.location import Location


class _Message(Struct):
    text: str = ""


class _Properties(Struct):
    lines: tuple[LinePrint, ...] = ()


class _Result(Struct, rename="camel"):
    rule_id: str = ""
    level: str = "warning"
    message: _Message = msgspec.field(default_factory=_Message)
    properties: _Properties = msgspec.field(default_factory=_Properties)


class _Run(Struct):
    results: list[_Result] = []


class _Log(Struct):
    runs: list[_Run]


def parse_baseline(data: bytes, path: Path) -> Iterator[BaselineFinding]:
    """Notes fail no check, so they are left out."""
    try:
        log = msgspec.json.decode(data, type=_Log)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        place = Location(str(path), _line_of(error, data))
        raise InputError(f"this baseline is not SARIF: {error}", place) from None
    for number, result in enumerate((result for run in log.runs for result in run.results), 1):
        if not result.properties.lines or result.rule_id not in [*FindingKind]:
            raise InputError(
                f"result {number} has no fingerprint of ours; write the baseline again with --sarif",
                Location(str(path)),
            )
        if result.level != "note":
            text = result.message.text.partition("\n")[0].replace("{{", "{").replace("}}", "}")
            acceptance = Acceptance(text, Location(str(path)))
            yield BaselineFinding(FindingKind(result.rule_id), result.properties.lines, acceptance)


def _line_of(error: Exception, data: bytes) -> int:
    _, found, offset = str(error).removesuffix(")").rpartition("(byte ")
    return data.count(b"\n", 0, int(offset)) + 1 if found and offset.isdecimal() else 0


def match(
    findings: Sequence[Sequence[LinePrint]], baseline: Sequence[BaselineFinding]
) -> Iterator[tuple[list[BaselineFinding], bool]]:
    """For each finding: the entries that share a line with it, and whether they hold all of its lines.

    Lines are matched and not whole findings, since another schedule may group them otherwise.
    """
    entries = defaultdict(list)
    for entry in baseline:
        for line in entry.lines:
            entries[line].append(entry)
    earlier = _pair_up(dict.fromkeys(line for lines in findings for line in lines), entries)
    for lines in findings:
        sharing = [entry for line in lines if line in earlier for entry in entries[earlier[line]]]
        whole = [entry for entry in sharing if {earlier.get(line) for line in lines[:2]} <= {*entry.lines}]
        is_known = bool(whole) and all(line in earlier for line in lines)
        yield [*dict.fromkeys(whole + sharing)], is_known


def _pair_up(now: Iterable[LinePrint], before: Iterable[LinePrint]) -> dict[LinePrint, LinePrint]:
    """An old line stands for one new line, so a copy of a known race is a new race."""
    unpaired: dict[str, list[LinePrint]] = defaultdict(list)
    for line in sorted(before, key=lambda each: each.line):
        unpaired[line.key].append(line)
    pairs: dict[LinePrint, LinePrint] = {}
    for sides_alike in (2, 1, 0):
        for line in sorted({*now} - pairs.keys(), key=lambda each: each.line):
            for old in unpaired[line.key]:
                if (old.before == line.before) + (old.after == line.after) >= sides_alike:
                    pairs[line] = old
                    unpaired[line.key].remove(old)
                    break
    return pairs
