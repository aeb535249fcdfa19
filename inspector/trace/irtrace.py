"""The .irtrace file: a header, a JSON manifest, the columns, and their checksums. See docs/formats.md."""

import mmap
import struct
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Annotated, Any, BinaryIO

import msgspec
import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import astuple, replace
from xxhash import xxh3_64, xxh3_64_intdigest

from inspector.algorithms.integers import round_up
from inspector.model.errors import InputError
from inspector.model.progress import Progress, no_progress
from inspector.trace.checks import (
    BLOCK_ROWS,
    BlockCheck,
    Damage,
    block_check,
    check_records,
    cross_checks,
    require,
)
from inspector.trace.events import EVENT, STACK_ROW
from inspector.trace.files import atomic_write
from inspector.trace.table import Column, Table
from inspector.trace.trace import ARGUMENT_ROW, COUNTER_ROW, EVENT_INDEX, TEXT_BYTE, Contents, Trace, Track

MAGIC: bytes = b"\x89IRTRACE"
VERSION = 1

_HEADER = struct.Struct("<8sQQQ")  # magic, version, the manifest's size, the manifest's checksum
_ALIGNMENT = 8
_WRITE_ROWS = 1 << 21
_MOST_COPIED = 1 << 22
_CHECKERS = 4  # threads; hashing and NumPy both release the interpreter lock


class Manifest(Struct, kw_only=True):
    contents: Contents
    counters: list[str]
    has_arguments: bool = False
    rows: list[Annotated[int, Meta(ge=0)]]  # of each table, in the order of `tables_of`


def tables_of(trace: Trace) -> Iterator[Table]:
    """A trace's tables in the order in which a file holds them."""
    yield trace.events
    for track in trace.tracks:
        yield track.events
        yield track.stack
    yield from trace.counters.values()
    if trace.arguments:
        yield from (trace.arguments, trace.argument_text)


def save(trace: Trace, path: Path | str, progress: Progress = no_progress) -> None:
    """Writes the file whole or not at all. A trace that still grows is saved as far as it has come."""
    with atomic_write(Path(path)) as file:
        write(trace.snapshot(), file, progress)


def read_mapped(file: BinaryIO, progress: Progress) -> Trace:
    try:
        require(file.seek(0, 2) >= _HEADER.size, "it is cut short")
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        # A map faults if another program overwrites the file in place, which a small one need not risk.
        return _read(memoryview(data if len(data) > _MOST_COPIED else data[:]), progress)
    except Damage as damage:
        raise InputError(f"this trace is damaged: {damage}") from None


def write(trace: Trace, file: BinaryIO, progress: Progress) -> None:
    tables = list(tables_of(trace))
    manifest = Manifest(
        contents=Contents(*astuple(trace)),
        counters=list(trace.counters),
        has_arguments=bool(trace.arguments),
        rows=[*map(len, tables)],
    )
    text = msgspec.json.encode(manifest)
    text += b" " * (-len(text) % _ALIGNMENT)
    file.write(_HEADER.pack(MAGIC, VERSION, len(text), xxh3_64_intdigest(text)) + text)
    total, written = sum(len(table) * table.row_type.itemsize for table in tables), 0
    checksums = []
    for table, name in _columns_of(tables):
        column, checksum = table[name], xxh3_64()
        for start in range(0, len(column), _WRITE_ROWS):
            progress("Saving the trace", written / total)
            block = np.ascontiguousarray(column[start : start + _WRITE_ROWS], table.row_type[name]).data
            checksum.update(block)
            written += file.write(block)
        file.write(bytes(-column.nbytes % _ALIGNMENT))
        checksums.append(checksum.intdigest())
    file.write(np.array(checksums, "<u8").data)


def _columns_of(tables: list[Table]) -> Iterator[tuple[Table, str]]:
    return ((table, name) for table in tables for name in table.names)


def _read(data: memoryview, progress: Progress) -> Trace:
    magic, version, size, checksum = _HEADER.unpack_from(data)
    require(magic == MAGIC and version > 0, "its header is wrong")
    if version > VERSION:
        raise InputError(
            f"this is a version {version} trace, and this IR Inspector reads up to version {VERSION}"
        )
    require(_HEADER.size + size <= len(data), "it is cut short")
    text = data[_HEADER.size : _HEADER.size + size]
    require(size % _ALIGNMENT == 0 and xxh3_64_intdigest(text) == checksum, "its manifest fails its checksum")
    try:
        manifest = msgspec.json.decode(text, type=Manifest)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise Damage(f"its manifest is invalid ({error})") from None
    trace, checksums = _map_tables(manifest, data[_HEADER.size + size :])
    check_records(trace)
    _verify(trace, checksums, progress)
    timed = [table["time"] for table in tables_of(trace) if len(table) and "time" in table.names]
    trace.end_time = max([trace.end_time, *(int(times[-1]) for times in timed)])
    return trace


def _map_tables(manifest: Manifest, data: memoryview) -> tuple[Trace, Column]:
    trace = Trace(*astuple(manifest.contents))
    trace.build = trace.build and replace(trace.build, paths=())  # a file's word is no leave to read others
    expected = 1 + 2 * len(trace.threads) + len(set(manifest.counters)) + 2 * manifest.has_arguments
    require(len(manifest.rows) == expected, "its manifest lists the wrong number of tables")
    lengths, position = iter(manifest.rows), 0

    def next_table(row_type: np.dtype[Any]) -> Table:
        nonlocal position
        length, columns = next(lengths), {}
        for name in row_type.names or ():
            end = position + length * row_type[name].itemsize
            padded = round_up(end, _ALIGNMENT)
            require(padded <= len(data), "it is cut short")
            require(not any(data[end:padded]), "the padding of a column is not zero")
            columns[name], position = np.frombuffer(data[position:end], row_type[name]), padded
        return Table(row_type, columns)

    trace.events = next_table(EVENT)
    trace.tracks = [Track(next_table(EVENT_INDEX), next_table(STACK_ROW)) for _ in trace.threads]
    trace.counters = {name: next_table(COUNTER_ROW) for name in dict.fromkeys(manifest.counters)}
    if manifest.has_arguments:
        trace.arguments, trace.argument_text = next_table(ARGUMENT_ROW), next_table(TEXT_BYTE)
    end = position + 8 * sum(len(table.names) for table in tables_of(trace))
    require(end <= len(data), "it is cut short")
    require(end == len(data), "other data follows its end")
    return trace, np.frombuffer(data[position:], "<u8")


def _verify(trace: Trace, checksums: Column, progress: Progress) -> None:
    large: list[Callable[[], None]] = [*cross_checks(trace)]
    for (table, name), checksum in zip(_columns_of([*tables_of(trace)]), checksums.tolist(), strict=True):
        task = partial(_verify_column, table[name], checksum, block_check(trace, table, name))
        if len(table) > BLOCK_ROWS:
            large.append(task)
        else:
            task()
    pool = ThreadPoolExecutor(_CHECKERS)
    try:
        for done, future in enumerate([pool.submit(task) for task in large]):
            progress("Checking the trace", done / len(large))
            future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def _verify_column(column: Column, expected: int, check: BlockCheck | None) -> None:
    checksum = xxh3_64()
    for start in range(0, len(column), BLOCK_ROWS):
        checksum.update(column[start : start + BLOCK_ROWS].data)
        if check:
            check(column[max(start - 1, 0) : start + BLOCK_ROWS])
    require(checksum.intdigest() == expected, "a column fails its checksum")
