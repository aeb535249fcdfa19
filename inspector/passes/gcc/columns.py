"""Gives assembly that was compiled from preprocessed text the columns of the user's own lines."""

import re
from collections.abc import Mapping
from difflib import SequenceMatcher
from functools import cache

from inspector.directives.preprocessed import own_lines
from inspector.toolchain.sources import numbered_files

_PLACE = re.compile(r"^(\t\.loc (\d+) (\d+)) (\d+)", re.MULTILINE)
_TOKEN = re.compile(r"\w+|\S")


def with_source_columns(assembly: str, preprocessed: str, path: str, sources: Mapping[str, str]) -> str:
    files = dict(numbered_files(assembly))
    expanded = {(file, number): line for file, number, line in own_lines(preprocessed, path)}
    written = {file: text.split("\n") for file, text in sources.items()}

    @cache
    def columns(file: str, number: int) -> dict[int, int]:
        before, after = written.get(file, [])[number - 1 : number], expanded.get((file, number))
        return _columns(after, before[0]) if before and after and not before[0].startswith(after) else {}

    def moved(place: re.Match[str]) -> str:
        column = int(place[4])
        return f"{place[1]} {columns(files.get(place[2], ''), int(place[3])).get(column, column)}"

    return _PLACE.sub(moved, assembly)


def _columns(expanded: str, written: str) -> dict[int, int]:
    """For each token. What a macro stands for gets the macro's column."""
    new, old = ([*_TOKEN.finditer(line)] for line in (expanded, written))
    matcher = SequenceMatcher(None, [each[0] for each in new], [each[0] for each in old])
    return {
        token.start() + 1: old[min(origin + offset * (change == "equal"), len(old) - 1)].start() + 1
        for change, start, end, origin, _ in (matcher.get_opcodes() if old else ())
        for offset, token in enumerate(new[start:end])
    }
