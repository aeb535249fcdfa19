"""The routines as Fortran calls them: numbers by reference, and strings with their lengths at the end."""

from functools import partial

from inspector.machine.guest import Entry
from inspector.openmp.api import affinity, allocators, devices, locks, queries
from inspector.openmp.core.state import Thread
from inspector.openmp.settings import UNLIMITED
from inspector.openmp.table import EntryTable

ENTRIES = EntryTable()
serve = ENTRIES.serve


def _by_reference(entry: Entry, wide: bool) -> Entry:
    """`wide` is for the names that end in `_8_`, whose default integers have 64 bits."""
    if set(entry.signature) <= {"p"}:
        return entry

    def handler(thread: Thread, *addresses: int) -> object:
        arguments = (_load(thread, *pair, wide) for pair in zip(entry.signature, addresses, strict=True))
        return entry.handler(thread, *arguments)

    return Entry("p" * len(entry.signature), handler)  # type: ignore[arg-type]


def _load(thread: Thread, letter: str, address: int, wide: bool) -> int:
    if letter == "p":
        return address
    words = thread.process.words
    value: int = thread.memory.load(words.int64 if wide or letter == "l" else words.int32, address)[0]
    return value if letter == "l" else max(-UNLIMITED, min(value, UNLIMITED))


for _module in (queries, locks, allocators, devices, affinity):
    for _name, _entry in _module.ENTRIES.items():
        if _name.startswith(("omp_", "kmp_")):
            ENTRIES[f"{_name}_"] = _by_reference(_entry, wide=False)
            ENTRIES[f"{_name}_8_"] = _by_reference(_entry, wide=True)
serve("omp_get_schedule_8_", "pp")(partial(queries.get_schedule, wide=True))


@serve("omp_set_schedule_8_", "pp")
def set_schedule(thread: Thread, kind: int, chunk: int) -> None:
    queries.set_schedule(thread, _load(thread, "i", kind, wide=False), _load(thread, "i", chunk, wide=True))


@serve("omp_set_affinity_format_", "pp")
def set_format(thread: Thread, text: int, length: int) -> None:
    thread.process.settings.affinity_format = _string(thread, text, length)


@serve("omp_get_affinity_format_", "pp")
def get_format(thread: Thread, buffer: int, size: int) -> int:
    return _give(thread, thread.process.settings.affinity_format, buffer, size)


@serve("omp_capture_affinity_", "pppp")
def capture(thread: Thread, buffer: int, text: int, size: int, length: int) -> int:
    return _give(thread, affinity.describe(thread, _string(thread, text, length)), buffer, size)


@serve("omp_display_affinity_", "pp")
def display(thread: Thread, text: int, length: int) -> None:
    thread.process.host.write(1, affinity.describe(thread, _string(thread, text, length)) + "\n")


def _string(thread: Thread, text: int, length: int) -> str:
    return str(thread.memory.view(text, length), errors="replace")


def _give(thread: Thread, text: str, buffer: int, size: int) -> int:
    data = text.encode()
    thread.memory.view(buffer, size)[:] = data[:size].ljust(size)
    return len(data)
