"""The failures that reach the user as a message and not as a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from inspector.model.location import Location


class InputError(Exception):
    """The input or the request is unusable. The command line exits with status 2."""

    def __init__(self, message: str, location: Location | None = None) -> None:
        super().__init__(message, location)
        self.message = message
        self.location = location

    def __str__(self) -> str:
        if self.location is None:
            return self.message
        parts = (self.location.file, self.location.line, self.location.column)
        place = ":".join(str(part) for part in parts if part)
        return f"{place}: {self.message}" if place else self.message


def unreadable(path: str | Path, error: OSError) -> InputError:
    return InputError(error.strerror or "cannot be read", Location(str(path)))


@contextmanager
def blaming(path: str | Path) -> Iterator[None]:
    """An `InputError` that has no place is about this file."""
    try:
        yield
    except InputError as error:
        raise InputError(error.message, error.location or Location(str(path))) from None


class Cancelled(Exception):
    """The user cancelled the job."""
