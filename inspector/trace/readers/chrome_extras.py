"""Chrome's metadata and counters."""

from array import array
from collections import Counter, defaultdict
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np

from inspector.trace.readers.chrome_scanner import UNDECODABLE, FullEvent, Id
from inspector.trace.readers.limits import MOST_THREADS, enforce
from inspector.trace.records import Clock
from inspector.trace.table import Column, Table
from inspector.trace.trace import COUNTER_ROW

CLOCK_RECORD = "inspector_clock"  # the metadata by which an export says that its times are not real
_ARGUMENTS = msgspec.json.Decoder(dict[str, Any]).decode
_NUMBERS = msgspec.json.Decoder(list[dict[str, float]]).decode


def thread_key(pid: Id, tid: Id) -> tuple[str, str]:
    """An event with no `tid` is on its process's main thread."""
    process = "0" if pid is None else str(pid)
    return process, process if tid is None else str(tid)


class Metadata:
    def __init__(self, skipped: Counter[str]) -> None:
        self.clock = Clock.NANOSECONDS
        self._skipped = skipped
        self._threads: dict[tuple[str, str], str] = {}
        self._processes: dict[str, str] = {}

    def take(self, events: list[FullEvent]) -> None:
        for event in events:
            name, key = str(_arguments(event).get("name", "")), thread_key(event.pid, event.tid)
            if event.name == "thread_name":
                self._threads[key] = name
                if event.tid is None:  # uftrace names each thread as if it were a process
                    self._threads["", key[1]] = name
            elif event.name == "process_name":
                self._processes[key[0]] = name
            elif event.name == CLOCK_RECORD and name in tuple(Clock):
                self.clock = Clock(name)
            else:
                self._skipped["metadata other than names"] += 1

    def thread_name(self, key: tuple[str, str]) -> str:
        pid, tid = key
        own = self._threads.get(key) or self._threads.get(("", tid))
        return own or (pid == tid and self._processes.get(pid)) or f"thread {tid}"


class Counters:
    def __init__(self, skipped: Counter[str]) -> None:
        self._skipped = skipped
        # By process, name, id and series: the samples' times, and their values.
        self._samples: dict[tuple[Id, Id, Id, str], tuple[array[int], array[float]]] = defaultdict(
            lambda: (array("q"), array("d"))
        )

    def take(self, events: list[FullEvent], times: Column) -> None:
        try:
            values = _NUMBERS(b"[%b]" % b",".join([event.args for event in events]))
        except UNDECODABLE:
            values = [self._numbers_in(event) for event in events]
        self._skipped["counters without a value"] += values.count({})
        samples = self._samples
        for event, time, series in zip(events, times.tolist(), values, strict=True):
            for key in series:
                own = samples[event.pid, event.name, event.id, key]
                own[0].append(time)
                own[1].append(series[key])
        enforce(len(samples), MOST_THREADS, "counters")

    def _numbers_in(self, event: FullEvent) -> dict[str, float]:
        arguments, numbers = _arguments(event), {}
        for key, value in arguments.items():
            with suppress(TypeError, ValueError, OverflowError):
                if abs(number := float(value)) < np.inf:
                    numbers[key] = number
        self._skipped["counter values that are not numbers"] += (
            len(arguments) - len(numbers) if numbers else 0
        )
        return numbers

    def tables(self, first: int) -> dict[str, Table]:
        tables: dict[str, Table] = {}
        for (pid, name, number, series), samples in self._samples.items():
            title = " ".join(str(part) for part in (name, number, series) if part not in (None, "value"))
            while title in tables:
                title = f"{title} (process {pid})"
            times, values = map(np.asarray, samples)
            order = np.argsort(times, kind="stable")
            times = np.maximum(times[order] - first, 0)
            tables[title] = Table(COUNTER_ROW, {"time": times, "value": values[order]})
        self._samples.clear()
        return tables


def _arguments(event: FullEvent) -> dict[str, Any]:
    try:
        return _ARGUMENTS(event.args)
    except UNDECODABLE:
        return {}
