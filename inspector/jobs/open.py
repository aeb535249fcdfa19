"""Opens a trace of any format. Nothing in the file is executed."""

from collections.abc import Sequence
from pathlib import Path

from inspector.jobs.paths import Paths, as_list
from inspector.model.errors import InputError, blaming, unreadable
from inspector.model.progress import Progress, no_progress
from inspector.openmp.patterns import barrier_shapes
from inspector.trace import formats
from inspector.trace.readers.source import Source
from inspector.trace.trace import Trace


def is_trace(path: Path | str) -> bool:
    """Judged by the file's content. A folder counts if it holds an OTF2 archive."""
    try:
        file = _file_of(Path(path))
        if not file.is_file():  # looking into a pipe would use it up
            return False
        with file.open("rb") as stream:
            return formats.is_known(Source(stream, no_progress))
    except (OSError, InputError):
        return False


def open_trace(path: Path | str, progress: Progress = no_progress, symbols: Paths = ()) -> Trace:
    """`symbols` are the traced program's binary, `nm` listing or `.su` files: for names, lines and bytes."""
    try:
        with blaming(path), _file_of(Path(path)).open("rb") as stream:
            source = Source(stream, progress)
            trace = _open_recording(source) if formats.is_recording(source) else formats.read(source)
            _check_facts(trace.facts)
    except OSError as error:
        raise unreadable(path, error) from None
    if symbols:
        from inspector.analysis.symbols import add_symbols

        add_symbols(trace, [Path(each) for each in as_list(symbols)], progress)
    return trace


def named_trace(files: Sequence[object], progress: Progress) -> Trace | None:
    """Files that follow a trace are its symbols."""
    names = [*map(str, files)]
    return open_trace(names[0], progress, names[1:]) if names and is_trace(names[0]) else None


def _file_of(path: Path) -> Path:
    anchors = list(path.glob("*.otf2")) if path.is_dir() else [path]
    if len(anchors) != 1:
        raise InputError(f"a folder opens only if it holds one .otf2 file, and this one holds {len(anchors)}")
    return anchors[0]


def _open_recording(source: Source) -> Trace:
    from inspector.jobs.record import read_unfinished

    with formats.seekable(source) as file:
        return read_unfinished(file.fileno(), source.progress)


def _check_facts(facts: dict[str, str]) -> None:
    """Those that views parse, and that only higher layers than the file's reader understand."""
    try:
        barrier_shapes(facts)
        if not 0 <= int(facts.get("static_tls_bytes", "0")) < 1 << 48:
            raise ValueError("its thread-local data has an impossible size")
    except (InputError, ValueError) as error:
        raise InputError(f"this trace is damaged: {error}") from None
