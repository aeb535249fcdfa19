"""The files, or the command, that a user names to a job."""

from collections.abc import Sequence
from pathlib import Path

from inspector.model.build import Build
from inspector.model.errors import InputError
from inspector.projects.section import is_our_program

Paths = str | Path | Sequence[str | Path]


def as_list(paths: Paths) -> list[str | Path]:
    """A string is a sequence too, but not of paths."""
    return [paths] if isinstance(paths, str | Path) else list(paths)


def as_command(command: Paths) -> list[str]:
    """A string is a line for the shell."""
    return ["/bin/sh", "-c", command] if isinstance(command, str) else [*map(str, as_list(command))]


def command_of(paths: Paths | Build, command: object, arguments: Sequence[str]) -> list[str]:
    """Nothing if files are to be built. An executable that `inspector build` made is a command."""
    files = (
        [paths.paths[0] if paths.modules and paths.paths else ""]
        if isinstance(paths, Build)
        else as_list(paths)
    )
    if command is not None:
        if files or not (command and isinstance(command, str | Path | list | tuple)):
            raise InputError("give either files, or a command as a list of words")
        return [*as_command(command), *arguments]
    if len(files) == 1 and Path(files[0]).is_file() and is_our_program(str(files[0])):
        return [str(Path(files[0]).absolute()), *arguments]
    return []
