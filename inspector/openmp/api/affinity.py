"""Routines that describe the machine and the settings. Simulated threads are bound to no place."""

import re
from collections.abc import Generator

from inspector.machine.guest import Call, Routine
from inspector.openmp.api.queries import ancestor_thread_number
from inspector.openmp.core import accesses, regions
from inspector.openmp.core.state import Thread
from inspector.openmp.table import EntryTable

ENTRIES = EntryTable()
serve = ENTRIES.serve

_FIELD = re.compile(r"%(?P<zeros>0?)(?P<right>\.?)(?P<width>\d{0,4})(?:\{(?P<name>\w*)\}|(?P<letter>.))")
_LETTERS = {
    "team_num": "t",
    "num_teams": "T",
    "nesting_level": "L",
    "thread_num": "n",
    "num_threads": "N",
    "ancestor_tnum": "a",
    "host": "H",
    "process_id": "P",
    "native_thread_id": "i",
    "thread_affinity": "A",
}

ENTRIES.constant("omp_get_num_places omp_get_place_num_procs omp_get_place_proc_ids")
ENTRIES.constant("omp_get_partition_num_places omp_get_partition_place_nums")
ENTRIES.constant("omp_get_place_num", -1)


@serve("omp_get_proc_bind")
def binding(thread: Thread) -> int:
    bindings = thread.process.settings.bindings
    return bindings[min(thread.member.region.level, len(bindings) - 1)]


@serve("omp_set_affinity_format ompc_set_affinity_format", "p")
def set_format(thread: Thread, text: int) -> Routine:
    thread.process.settings.affinity_format = yield from _take(thread, text)
    return None


@serve("omp_get_affinity_format ompc_get_affinity_format", "pp")
def get_format(thread: Thread, buffer: int, size: int) -> Routine:
    return _give(thread, thread.process.settings.affinity_format, buffer, size)


@serve("omp_capture_affinity ompc_capture_affinity", "ppp")
def capture(thread: Thread, buffer: int, size: int, text: int) -> Routine:
    return (yield from _give(thread, describe(thread, (yield from _take(thread, text))), buffer, size))


@serve("omp_display_affinity ompc_display_affinity", "p")
def display(thread: Thread, text: int) -> Routine:
    thread.process.host.write(1, describe(thread, (yield from _take(thread, text))) + "\n")
    return None


@serve("omp_display_env")
def display_environment(thread: Thread) -> None:
    settings = thread.process.settings
    icvs = settings.icvs
    values = {
        "CANCELLATION": settings.cancellation,
        "DEFAULT_DEVICE": icvs.default_device,
        "DYNAMIC": icvs.dynamic,
        "MAX_ACTIVE_LEVELS": icvs.max_active_levels,
        "MAX_TASK_PRIORITY": settings.max_task_priority,
        "NUM_TEAMS": settings.teams,
        "NUM_THREADS": ",".join(map(str, icvs.threads)),
        "SCHEDULE": icvs.schedule.name + (f",{icvs.chunk}" if icvs.chunk else ""),
        "STACKSIZE": f"{thread.process.settings.stack_size // 1024}K",
        "TEAMS_THREAD_LIMIT": settings.teams_thread_limit,
        "THREAD_LIMIT": icvs.thread_limit,
    }
    lines = "".join(f"  [host] OMP_{name}='{str(value).upper()}'\n" for name, value in values.items())
    text = f"OPENMP DISPLAY ENVIRONMENT BEGIN\n   _OPENMP='201611'\n{lines}OPENMP DISPLAY ENVIRONMENT END\n"
    thread.process.host.write(2, text)


def describe(thread: Thread, text: str) -> str:
    """Fills in an affinity format; an empty one is the current format."""
    member, settings = thread.member, thread.process.settings
    team, teams = regions.place_in_league(thread)
    level = member.region.level
    values = {"t": team, "T": teams, "L": level, "n": member.number, "N": member.region.size, "%": "%"}
    values |= {"a": ancestor_thread_number(thread, level - 1), "H": "localhost", "P": 1, "i": thread.id}
    values |= {"A": f"0-{settings.icvs.threads[0] - 1}"}

    def fill(field: re.Match[str]) -> str:
        value = str(values.get(field["letter"] or _LETTERS.get(field["name"], ""), "undefined"))
        width = int(field["width"] or 0)
        if not field["right"]:
            return value.ljust(width)
        return value.zfill(width) if field["zeros"] else value.rjust(width)

    return _FIELD.sub(fill, text or settings.affinity_format)


def _take(thread: Thread, address: int) -> Generator[Call, int, str]:
    text = thread.memory.string(address) if address else ""
    yield from accesses.record(thread, accesses.read(address, len(text) + 1))
    return text


def _give(thread: Thread, text: str, buffer: int, size: int) -> Routine:
    data = text.encode()
    if buffer and size:
        fitted = data[: size - 1] + b"\0"
        thread.memory.view(buffer, len(fitted))[:] = fitted
        yield from accesses.record(thread, accesses.write(buffer, len(fitted)))
    return len(data)
