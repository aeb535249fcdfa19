"""Counts, sizes, lists, threads and names as messages spell them."""

import os
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby

_MOST_RUNS = 12


def listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def first_few(names: Sequence[str], most: int, spell: Callable[[str], str]) -> str:
    """`a, b and 7 more`."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(spell, names[:most])) + more


def name_threads(threads: Iterable[int]) -> str:
    """`thread 3`, `threads 0 and 2`, or `threads 1-7 and 9`."""
    ids = sorted(threads)
    runs: list[list[int]] = []
    for _, group in groupby(enumerate(ids), lambda pair: pair[1] - pair[0]):
        run = [thread for _, thread in group]
        runs += [run] if len(run) > 3 else [[thread] for thread in run]
    parts = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:_MOST_RUNS]]
    if len(runs) > _MOST_RUNS:
        parts.append(f"{sum(map(len, runs[_MOST_RUNS:])):,} more")
    return f"{'thread' if len(ids) == 1 else 'threads'} {listed(parts)}"


def threads_do(threads: Sequence[int], singular: str, plural: str) -> str:
    return f"{name_threads(threads)} {singular if len(threads) == 1 else plural}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."


def as_text(name: str) -> str:
    """A file's name or an argument, which may hold bytes that are not UTF-8, fit for a trace or for JSON."""
    return os.fsencode(name).decode(errors="replace")


def format_size(size: int) -> str:
    for unit, scale in (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
        if size >= scale:
            return f"{size / scale:.1f}".removesuffix(".0") + f" {unit}"
    return f"{size} B"
