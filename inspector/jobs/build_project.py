"""Runs a project's own build, with the compiler wrappers in front."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from subprocess import DEVNULL
from tempfile import NamedTemporaryFile

from msgspec import Struct

from inspector.jobs.paths import as_command
from inspector.model.progress import Progress, no_progress
from inspector.projects.command import Listener, RunningCommand
from inspector.projects.environment import project_environment
from inspector.projects.wrapper import TALLY
from inspector.wording import counted

_POLL_SECONDS = 0.05


class ProjectBuild(Struct, frozen=True):
    exit_code: int
    compiled: int  # source files, with those of configure tests
    linked: int  # programs and shared libraries


def build_project(
    command: str | Sequence[str | Path],
    folder: str | Path | None = None,
    environment: Mapping[str, str] | None = None,
    progress: Progress = no_progress,
    listener: Listener | None = None,
) -> ProjectBuild:
    """With a `listener`, the build's output goes there, and it has no input."""
    with NamedTemporaryFile(prefix="inspector-tally-") as tally:
        variables = project_environment({**(environment or {}), TALLY: tally.name}, progress)
        stdin, marks = DEVNULL if listener else None, b""
        with closing(
            RunningCommand(as_command(command), variables, (folder and str(folder)) or None, stdin, listener)
        ) as build:
            try:
                while (status := build.status) is None:
                    build.wait(_POLL_SECONDS)
                    marks += tally.read()
                    progress(f"Building: {counted(marks.count(b'c'), 'file')} compiled", None)
            except BaseException:
                build.stop()  # so that make removes its unfinished files
                while build.status is None:
                    build.wait(_POLL_SECONDS)
                raise
            while build.wait(0):
                continue
        marks += tally.read()
    return ProjectBuild(status, marks.count(b"c"), marks.count(b"l"))
