"""Reads the files of known findings that a run's options name."""

import os
from pathlib import Path

from msgspec.structs import replace

from inspector.known.baseline import parse_baseline
from inspector.known.suppressions import file_in_tsan_options, parse_suppressions
from inspector.model.errors import unreadable
from inspector.model.known import KnownFindings
from inspector.model.options import RunOptions


def with_known(options: RunOptions) -> RunOptions:
    """The files' contents then travel with the options: to the engine, to workers, and into a saved trace."""
    if options.known is not None:
        return options
    paths = [*map(Path, options.suppressions)]
    if name := file_in_tsan_options((os.environ | options.environment).get("TSAN_OPTIONS", "")):
        paths.append(Path(options.folder or "", name))
    suppressions = [
        suppression
        for path in {os.path.realpath(each): each for each in paths}.values()
        for suppression in parse_suppressions(_read(path).decode("utf-8-sig", "replace"), str(path))
    ]
    baseline = parse_baseline(_read(file := Path(options.baseline)), file) if options.baseline else ()
    known = KnownFindings(tuple(suppressions), tuple(baseline))
    return replace(options, known=known) if paths or options.baseline else options


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise unreadable(path, error) from None
