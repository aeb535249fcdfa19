"""Turns depth in frames into depth in bytes, for a trace whose producer knew only function names."""

from collections.abc import Mapping

import numpy as np
from msgspec.structs import replace

from inspector.ir.names import short_name
from inspector.model.errors import InputError
from inspector.trace.events import STACK_ROW
from inspector.trace.records import DepthUnit, Intake
from inspector.trace.table import Table
from inspector.trace.trace import Trace

_DEEPEST = 0xFFFF_FFFF


def lacks_sizes(trace: Trace) -> bool:
    return trace.depth_unit is DepthUnit.FRAMES and any(track.stack for track in trace.tracks)


def add_frame_sizes(trace: Trace, sizes: Mapping[str, int]) -> None:
    """A function that `sizes` lacks, such as a library's, counts as no bytes; the trace says how many do."""
    # Those that a profiler names alike share the largest frame.
    by_plain_name = {plain_name(name): sizes[name] for name in sorted(sizes, key=sizes.__getitem__)}
    names = [site.location.function for site in trace.sites]
    found = [sizes.get(name, by_plain_name.get(plain_name(name))) if name else 0 for name in names]
    if all(size is None for size, name in zip(found, names, strict=True) if name):
        raise InputError("none of the trace's functions is in the files that were given for frame sizes")
    frames = np.array([min(size or 0, _DEEPEST) for size in found], np.int64)
    for thread, track in zip(trace.threads, trace.tracks, strict=True):
        # Each row of such a trace enters one function, or leaves the one that was on top.
        sites, entered = track.stack["site"], np.diff(track.stack["level"].astype(np.int64), prepend=0) > 0
        depths = np.cumsum(np.where(entered, frames[sites], -frames[np.roll(sites, 1)])).clip(0, _DEEPEST)
        columns = {name: track.stack[name] for name in track.stack.names}
        track.stack = Table(STACK_ROW, columns | {"depth": depths.astype(np.uint32)})
        trace.threads[thread.id] = replace(thread, stack_peak=int(depths.max(initial=0)))
    trace.depth_unit = DepthUnit.BYTES
    if unknown := len({name for name, size in zip(names, found, strict=True) if size is None}):
        intake = trace.intake or Intake(len(trace.events))
        trace.intake = replace(
            intake, skipped=intake.skipped | {"frames of functions whose size is unknown": unknown}
        )


def plain_name(name: str) -> str:
    """As uftrace prints it: `ns::f` for `int ns::f(int)`, its symbol, and a region outlined from it."""
    symbol = name.partition(".")[0] if name.startswith("_Z") else name
    return short_name(symbol).partition("(")[0].rpartition(" ")[2].lstrip("*&") or name
