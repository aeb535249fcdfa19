"""Writes a trace in another tool's format."""

import shlex
from enum import StrEnum
from pathlib import Path

from inspector.analysis.symbols import is_binary
from inspector.elf.file import STT_FUNC, Elf
from inspector.exports import chrome, fdata, gmon, ompt_log
from inspector.exports.symbol_file import symbol_file
from inspector.exports.tables import TABLES, table
from inspector.ir.triples import architecture
from inspector.jobs.paths import Paths, as_list
from inspector.model.errors import InputError
from inspector.model.progress import Progress, no_progress
from inspector.toolchain.targets import HOST_TRIPLE
from inspector.trace import irtrace
from inspector.trace.files import atomic_write
from inspector.trace.readers.gmon import BYTE_ORDER_FACT
from inspector.trace.trace import Trace

_PARQUET_ROWS = 1 << 20
_NO_CALLS = (
    "this trace counts no calls. Run with --mcount, --hooks or --counters, "
    "or record a build with -finstrument-functions"
)


class ExportFormat(StrEnum):
    CHROME = "chrome"
    OMPT = "ompt"
    GMON = "gmon"
    FDATA = "fdata"
    PARQUET = "parquet"
    IRTRACE = "irtrace"


def export(
    trace: Trace,
    export_format: ExportFormat | str,
    path: Path | str,
    progress: Progress = no_progress,
    symbols: Paths = (),
    table_name: str | None = None,
) -> list[str]:
    """Gives notes for the user: what the format cannot hold, and how to read the result.

    A gmon.out takes its addresses from the binary among `symbols`, if there is one.
    """
    path = Path(path)
    has_counts = trace.call_counts or trace.branch_counts
    if export_format in (ExportFormat.GMON, ExportFormat.FDATA) and not has_counts:
        raise InputError(_NO_CALLS)
    match export_format:
        case ExportFormat.IRTRACE:
            irtrace.save(trace, path, progress)
            return []
        case ExportFormat.GMON:
            return _export_gmon(trace, path, next(filter(is_binary, map(Path, as_list(symbols))), None))
        case ExportFormat.PARQUET:
            return _export_parquet(trace, path, table_name, progress)
        case ExportFormat.CHROME | ExportFormat.OMPT | ExportFormat.FDATA:
            write = {"chrome": chrome.write, "ompt": ompt_log.write, "fdata": fdata.write}[export_format]
            with atomic_write(path) as file:
                return write(trace, file, progress)
    raise InputError(f"{export_format!r} is no export format; choose from {', '.join(ExportFormat)}")


def _export_gmon(trace: Trace, path: Path, binary: Path | None) -> list[str]:
    """gprof reads a profile only together with the file whose addresses it holds."""
    notes = []
    if BYTE_ORDER_FACT in trace.facts:
        data = gmon.with_own_addresses(trace)
    elif binary:
        elf = Elf.open(binary)
        starts = {each.name: each.address for each in elf.symbols if each.type == STT_FUNC and each.section}
        data = gmon.with_addresses(trace, starts, ">" if elf.byte_order == "big" else "<")
        if missing := [name for name in gmon.function_names(trace) if name not in starts]:
            notes.append(
                f"{binary} lacks {len(missing)} of the functions, such as {missing[0]}; gprof skips them."
            )
    else:
        units = trace.build.units if trace.build else []
        names = gmon.function_names(trace)
        program, starts, order = symbol_file(names, architecture(units[0].triple if units else HOST_TRIPLE))
        data, beside = gmon.with_addresses(trace, starts, order), path.with_name(f"{path.name}.symbols")
        with atomic_write(beside) as file:
            file.write(program)
        notes.append(f"Read it with: {shlex.join(['gprof', str(beside), str(path)])}")
    with atomic_write(path) as file:
        file.write(data)
    return notes


def _export_parquet(trace: Trace, path: Path, wanted: str | None, progress: Progress) -> list[str]:
    from pyarrow.parquet import ParquetWriter

    for name in [wanted] if wanted else [*TABLES, TABLES[0]]:
        if len(rows := table(trace, name)):
            break
    with atomic_write(path) as file, ParquetWriter(file, rows.schema, compression="zstd") as writer:
        for start in range(0, len(rows), _PARQUET_ROWS):
            progress("Writing Parquet", start / len(rows))
            writer.write_table(rows.slice(start, _PARQUET_ROWS))
    return [f"Wrote {len(rows):,} rows of the table `{name}`. The tables are: {', '.join(TABLES)}."]
