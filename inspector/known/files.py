"""Reads the files of known findings that a run's options name."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from msgspec.structs import replace

from inspector.known.baseline import parse_baseline
from inspector.known.suppressions import file_in_tsan_options, parse_suppressions
from inspector.model.errors import unreadable
from inspector.model.known import KnownFindings, Suppression
from inspector.model.options import RunOptions


def with_known(options: RunOptions) -> RunOptions:
    """The files' contents then travel with the options: to the engine, to workers, and into a saved trace."""
    if options.known is not None:
        return options
    paths = [*map(Path, options.suppressions)]
    if name := _tsan_file(os.environ | options.environment):
        paths.append(Path(options.folder or "", name))
    suppressions = [
        suppression
        for path in {os.path.realpath(each): each for each in paths}.values()
        for suppression in _suppressions(path)
    ]
    baseline = parse_baseline(read_known(file := Path(options.baseline)), file) if options.baseline else ()
    known = KnownFindings(tuple(suppressions), tuple(baseline))
    return replace(options, known=known) if paths or options.baseline else options


def known_to_process(
    options: RunOptions, environment: Mapping[str, str], folder: str
) -> KnownFindings | None:
    """`options` are the command's. A test runner may give each test `TSAN_OPTIONS` of its own."""
    name = _tsan_file(environment)
    if name in ("", _tsan_file(os.environ | options.environment)):
        return options.known
    return together([options.known, KnownFindings(_suppressions(Path(folder, name)))])


def together(parts: Iterable[KnownFindings | None]) -> KnownFindings | None:
    if not (given := [each for each in parts if each]):
        return None
    lines = (line for each in given for line in each.suppressions)
    return KnownFindings(tuple(dict.fromkeys(lines)), given[0].baseline)


def _tsan_file(environment: Mapping[str, str]) -> str:
    return file_in_tsan_options(environment.get("TSAN_OPTIONS", ""))


def _suppressions(path: Path) -> tuple[Suppression, ...]:
    return tuple(parse_suppressions(read_known(path).decode("utf-8-sig", "replace"), str(path)))


def read_known(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise unreadable(path, error) from None
