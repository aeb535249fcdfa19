"""The routines as Fortran calls them: numbers by reference, and strings with their lengths at the end."""

from collections.abc import Generator
from functools import partial

from inspector.machine.guest import Call, Entry, Routine
from inspector.openmp.api import affinity, allocators, devices, locks, queries
from inspector.openmp.core import accesses
from inspector.openmp.core.state import Thread
from inspector.openmp.settings import UNLIMITED
from inspector.openmp.table import EntryTable

ENTRIES = EntryTable()
serve = ENTRIES.serve


def _by_reference(entry: Entry, wide: bool) -> Entry:
    """`wide` is for the names that end in `_8_`, whose default integers have 64 bits."""
    if set(entry.signature) <= {"p"}:
        return entry

    def handler(thread: Thread, *addresses: int) -> Routine:
        pairs = [*zip(entry.signature, addresses, strict=True)]
        arguments = [_load(thread, *pair, wide) for pair in pairs]
        reads = (accesses.read(address, 4) for letter, address in pairs if letter != "p")
        yield from accesses.record(thread, *reads)
        result = entry.handler(thread, *arguments)
        return (yield from result) if isinstance(result, Generator) else result

    return Entry("p" * len(entry.signature), handler)


def _load(thread: Thread, letter: str, address: int, wide: bool) -> int:
    if letter == "p":
        return address
    value = thread.memory.read(address, 8 if wide or letter == "l" else 4)
    return value if letter == "l" else max(-UNLIMITED, min(value, UNLIMITED))


for _module in (queries, locks, allocators, devices, affinity):
    for _name, _entry in _module.ENTRIES.items():
        if _name.startswith(("omp_", "kmp_")):
            ENTRIES[f"{_name}_"] = _by_reference(_entry, wide=False)
            ENTRIES[f"{_name}_8_"] = _by_reference(_entry, wide=True)
ENTRIES["omp_control_tool_"] = _by_reference(Entry("ii", queries.control_tool), wide=False)
serve("omp_get_schedule_8_", "pp")(partial(queries.get_schedule, wide=True))


@serve("omp_set_schedule_8_", "pp")
def set_schedule(thread: Thread, kind: int, chunk: int) -> None:
    queries.set_schedule(thread, _load(thread, "i", kind, wide=False), _load(thread, "i", chunk, wide=True))


@serve("omp_set_affinity_format_", "pp")
def set_format(thread: Thread, text: int, length: int) -> Routine:
    thread.process.settings.affinity_format = yield from _take(thread, text, length)
    return None


@serve("omp_get_affinity_format_", "pp")
def get_format(thread: Thread, buffer: int, size: int) -> Routine:
    return _give(thread, thread.process.settings.affinity_format, buffer, size)


@serve("omp_capture_affinity_", "pppp")
def capture(thread: Thread, buffer: int, text: int, size: int, length: int) -> Routine:
    description = affinity.describe(thread, (yield from _take(thread, text, length)))
    return (yield from _give(thread, description, buffer, size))


@serve("omp_display_affinity_", "pp")
def display(thread: Thread, text: int, length: int) -> Routine:
    thread.process.host.write(1, affinity.describe(thread, (yield from _take(thread, text, length))) + "\n")
    return None


def _take(thread: Thread, text: int, length: int) -> Generator[Call, int, str]:
    yield from accesses.record(thread, accesses.read(text, length))
    return str(thread.memory.view(text, length), errors="replace")


def _give(thread: Thread, text: str, buffer: int, size: int) -> Routine:
    data = text.encode()
    thread.memory.view(buffer, size)[:] = data[:size].ljust(size)
    yield from accesses.record(thread, accesses.write(buffer, size))
    return len(data)
