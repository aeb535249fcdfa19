"""Finds the parallel region at which two runs with different results part."""

from collections.abc import Sequence
from typing import NamedTuple

from inspector.model.location import Location
from inspector.model.region_state import RegionState
from inspector.wording import first_few

_VARIABLES_NAMED = 4


class Divergence(NamedTuple):
    region: Location
    text: str


class Course(NamedTuple):
    stdout: str
    regions: Sequence[RegionState]


def find_divergence(first: Course, other: Course, alike: Course | None = None) -> Divergence | None:
    """`alike` has the first one's result under another schedule, so what differs there does not matter."""
    ours, theirs = first.stdout.encode(), other.stdout.encode()
    unequal = (at for at, pair in enumerate(zip(ours, theirs, strict=False)) if pair[0] != pair[1])
    equal_bytes = next(unequal, min(len(ours), len(theirs)))
    is_printed = first.stdout != other.stdout
    harmless = {
        name
        for pair in zip(first.regions, alike.regions if alike else (), strict=False)
        for name in _differing(*pair)
    }
    for number, (one, two) in enumerate(zip(first.regions, other.regions, strict=False)):
        if one.location != two.location or (is_printed and equal_bytes < one.printed[0]):
            break
        execution = sum(each.location == one.location for each in first.regions[: number + 1])
        where = f"It begins in the region at {one.location}" + f", in execution {execution}" * (execution > 1)
        if is_printed and equal_bytes < one.printed[1]:
            return Divergence(one.location, f"{where}, which prints the first line that differs.")
        if names := [name for name in _differing(one, two) if name not in harmless]:
            named = first_few(
                names[:-1] if len(names) > 1 and "`" not in names[-1] else names, _VARIABLES_NAMED, str
            )
            return Divergence(one.location, f"{where}, which is the first to leave other values: in {named}.")
    return None


def _differing(one: RegionState, two: RegionState) -> list[str]:
    names = {**two.changed, **one.changed}
    return sorted((name for name in names if one.changed.get(name) != two.changed.get(name)), key=_vagueness)


def _vagueness(name: str) -> tuple[bool, bool, str]:
    return "`" not in name, ":" not in name, name
