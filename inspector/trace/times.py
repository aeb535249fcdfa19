"""Times as people read them."""

from inspector.trace.records import Clock

_SECONDS = ((10**9, "s"), (10**6, "ms"), (10**3, "µs"), (1, "ns"))
_COUNTS = ((10**9, "G"), (10**6, "M"), (10**3, "k"), (1, ""))


def format_time(clock: Clock, time: int) -> str:
    """A moment or a duration, exactly: `12,345 ticks`, `1.204 ms`."""
    if clock is Clock.NANOSECONDS:
        scale, unit = _scale(_SECONDS, time)
        return f"{time / scale:,.3f} {unit}" if scale > 1 else f"{time} ns"
    return f"{time:,} ticks" if clock is Clock.TICKS else f"step {time:,}"


def format_tick(clock: Clock, time: int, step: int) -> str:
    """A short label for an axis whose labels are `step` apart."""
    scale, unit = _scale(_SECONDS if clock is Clock.NANOSECONDS else _COUNTS, time)
    decimals = max(len(str(scale)) - len(str(step)), 0)
    return f"{time / scale:,.{decimals}f} {unit}".strip() if time else "0"


def _scale(units: tuple[tuple[int, str], ...], value: int) -> tuple[int, str]:
    return next((unit for unit in units if abs(value) >= unit[0]), units[-1])
