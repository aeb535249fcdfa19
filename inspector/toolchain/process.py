"""Runs a compiler or linker, and turns its complaint into an `InputError`."""

import os
import re
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from inspector.model.errors import InputError
from inspector.model.location import Location
from inspector.model.progress import Progress
from inspector.processes.lifeline import Lifeline

Command = Sequence[str | Path]

_POLL_SECONDS = 0.05
# Clang and GCC put the message on the line of its place; gfortran quotes the source in between.
PLACED_ERROR = re.compile(
    r"^(?P<file>[^\n]+?):(?P<line>\d+):(?:(?P<column>\d+)(?:-\d+)?:)?"
    r"(?: |\n(?:\n|[ \d]+\|.*\n|\.+\n)*)(?:fatal )?error: (?P<message>.*)",
    re.IGNORECASE | re.MULTILINE,
)
_ANY_ERROR = re.compile(r"(?:error: |(?=internal compiler error: ))(.*)", re.IGNORECASE)


def run(
    command: Command,
    activity: str,
    progress: Progress,
    environment: Mapping[str, str] | None = None,
    folder: Path | None = None,
    errors_to: IO[bytes] | int = subprocess.PIPE,
) -> subprocess.CompletedProcess[str]:
    """Calls `progress` all the while, so that cancelling ends the tool and whatever it started."""
    progress(activity, None)
    lifeline = Lifeline()
    try:
        process = lifeline.start(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors_to,
            encoding="utf-8",
            errors="replace",
            env={**os.environ, "LC_ALL": "C", **(environment or {})},
            cwd=folder,
            process_group=0,
        )
    except OSError as error:
        raise InputError(f"cannot run {command[0]}: {error.strerror}") from None
    with process:
        try:
            while True:
                with suppress(subprocess.TimeoutExpired):
                    output, errors = process.communicate(timeout=_POLL_SECONDS)
                    return subprocess.CompletedProcess(command, process.returncode, output, errors)
                progress(activity, None)
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            raise
        finally:
            lifeline.cut()


def run_checked(command: Command, activity: str, progress: Progress, folder: Path | None = None) -> str:
    """Returns the tool's standard output."""
    result = run(command, activity, progress, folder=folder)
    if result.returncode:
        raise first_error(result)
    return result.stdout


def run_for_log(command: Command, activity: str, progress: Progress) -> str:
    """Returns the tool's standard error. A file takes many small writes much faster than a pipe."""
    with TemporaryFile() as log:
        result = run(command, activity, progress, errors_to=log)
        log.seek(0)
        result.stderr = log.read().decode(errors="replace")
    if result.returncode:
        raise first_error(result)
    return result.stderr


def first_error(result: subprocess.CompletedProcess[str]) -> InputError:
    if placed := PLACED_ERROR.search(result.stderr):
        location = Location(placed["file"], int(placed["line"]), column=int(placed["column"] or 0))
        return InputError(placed["message"].removesuffix(" at (1)"), location)
    if unplaced := _ANY_ERROR.search(result.stderr):
        return InputError(unplaced[1])
    status = result.returncode
    ending = f"crashed ({signal.strsignal(-status)})" if status < 0 else f"failed with status {status}"
    first_line = result.stderr.strip().partition("\n")[0]
    return InputError(f"{Path(result.args[0]).name} {ending}" + (f": {first_line}" if first_line else ""))
