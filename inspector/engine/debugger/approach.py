"""Finds an iteration of a long loop without stopping at each one before it."""

from collections.abc import Sequence

from inspector.model.finding import Value
from inspector.model.values import Moment

_STOPPED_AT = 16  # the last iterations before the one that is wanted


class Approach:
    """Values are those of the loop variables, outermost first. One that was optimised out is None."""

    def __init__(self, wanted: Sequence[Value]) -> None:
        self._wanted = wanted
        self.nearest: Moment | None = None
        self._distance: list[float] = []
        self._level = -1  # the outermost variable that is not there yet
        self._earlier = self._latest = (0, 0)  # a time, and its distance then

    def is_there(self, moment: Moment, values: Sequence[Value | None]) -> bool:
        pairs = [
            (value, wanted) for value, wanted in zip(values, self._wanted, strict=True) if value is not None
        ]
        gaps = [abs(b - a) if isinstance(a, int) and isinstance(b, int) else int(a != b) for a, b in pairs]
        if not any(gaps):
            return True
        if self.nearest is None or [*map(float, gaps)] < self._distance:
            self.nearest, self._distance = moment, [*map(float, gaps)]
        level, gap = next((level, gap) for level, gap in enumerate(gaps) if gap)
        if level != self._level or gap > self._latest[1]:
            self._level, self._earlier = level, (moment.time, gap)
        self._latest = moment.time, gap
        return False

    def next_look(self) -> int:
        """The time by which half of the way should be done, or 0 for the very next visit."""
        (start, first_gap), (now, gap) = self._earlier, self._latest
        if gap >= first_gap or gap < _STOPPED_AT:
            return 0
        return now + min(gap * (now - start) // (first_gap - gap) // 2, 4 * (now - start))
