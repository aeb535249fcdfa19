"""How a long job says where it is."""

from typing import Protocol


class Progress(Protocol):
    """Called often by a long job. It cancels the job by raising `Cancelled`."""

    def __call__(self, activity: str, fraction: float | None = None) -> None: ...


# The activities of a Check after its program has ended.
RUNNING_AGAIN = SETTLING, LOOKING_AGAIN, REVERSING = (
    "Looking closer at shared memory",
    "Looking again at the races",
    "Reversing the order of a lock",
)


def no_progress(activity: str, fraction: float | None = None) -> None:
    """The default, for callers that do not watch."""
