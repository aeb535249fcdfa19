"""Chooses the command, and turns its failures into messages and exit statuses."""

import sys
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable
from difflib import get_close_matches
from io import TextIOWrapper
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn, Protocol

from inspector.cli.output import UNUSABLE, abandon, add_json_option, print_text, show_progress
from inspector.model.errors import Cancelled, InputError

if TYPE_CHECKING:
    import inspector.cli.build
    import inspector.cli.explore
    import inspector.cli.export
    import inspector.cli.fix
    import inspector.cli.graph
    import inspector.cli.instrument
    import inspector.cli.passes
    import inspector.cli.profile
    import inspector.cli.prologue
    import inspector.cli.record
    import inspector.cli.report
    import inspector.cli.run
    import inspector.cli.stack
    import inspector.cli.watch
else:
    from inspector.late import package as inspector


class Command(Protocol):
    """A module of this package."""

    def configure(self, parser: ArgumentParser) -> None: ...

    def execute(self, arguments: Namespace) -> int: ...


COMMANDS: dict[str, tuple[Command, str]] = {
    "instrument": (inspector.cli.instrument, "instrumented IR, and a remark for every decision"),
    "passes": (inspector.cli.passes, "each pass that changed a function, with its diff"),
    "graph": (inspector.cli.graph, "a function's control-flow graph, with its counters and counts"),
    "prologue": (inspector.cli.prologue, "annotated SystemZ prologues"),
    "stack": (inspector.cli.stack, "frames and static stack bounds"),
    "build": (inspector.cli.build, "a project's own build, so that its programs can be run and checked"),
    "run": (inspector.cli.run, "run on the simulated OpenMP runtime"),
    "check": (inspector.cli.run, "run, checking for races"),
    "explore": (inspector.cli.explore, "check, under many schedules and team sizes"),
    "watch": (inspector.cli.watch, "values at each visit of a line, or at each write to a variable"),
    "fix": (inspector.cli.fix, "a patch that was tried, and cures what a check finds"),
    "profile": (inspector.cli.profile, "where the time goes, how it would scale, and why"),
    "record": (inspector.cli.record, "trace a real program on the real runtime"),
    "report": (inspector.cli.report, "findings and summary of any trace"),
    "export": (inspector.cli.export, "write a trace in another tool's format"),
}
_RUN_A_PROGRAM = ("build", "run", "check", "explore", "fix", "watch", "profile", "record")
_INTERRUPTED = 130
_BROKEN_PIPE = 141


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see `{self.prog} --help`)")


def main(arguments: list[str], open_window: Callable[[list[str]], int]) -> int:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # as standard error has
    try:
        if arguments and arguments[0] in COMMANDS:
            if not (sys.stdout and sys.stderr):
                raise InputError("an output stream is closed; send it to /dev/null instead")
            status = _run_command(arguments[0], arguments[1:])
            sys.stdout.flush()
            return status
        return open_window(_window_files(arguments))
    except BrokenPipeError:
        abandon(sys.stdout)
        return _BROKEN_PIPE
    except (InputError, OSError) as error:
        show_progress("")
        print_text(f"inspector: {error}", sys.stderr)
        return UNUSABLE
    except (KeyboardInterrupt, Cancelled):
        return _INTERRUPTED


def _run_command(name: str, arguments: list[str]) -> int:
    """After `--` come the `program_arguments` of a command that has them, and otherwise files."""
    command, purpose = COMMANDS[name]
    parser = _Parser(prog=f"inspector {name}", description=purpose, allow_abbrev=False)
    command.configure(parser)
    add_json_option(parser)
    end = arguments.index("--") if "--" in arguments else len(arguments)
    own, rest = arguments[:end], arguments[end + 1 :]
    if name not in _RUN_A_PROGRAM:  # with intermixed flags, argparse takes `-x.c` for one even after `--`
        own += (f"./{file}" if file.startswith("-") else file for file in rest)
    parsed = parser.parse_intermixed_args(own)
    parsed.command, parsed.program_arguments = name, rest
    return command.execute(parsed)


def _window_files(arguments: list[str]) -> list[str]:
    parser = _Parser(
        prog="inspector",
        usage="inspector [FILE...]\n       inspector COMMAND [--help] ...",
        description="Without a command, opens the window.",
        epilog="commands:\n" + "\n".join(f"  {name:<12}{purpose}" for name, (_, purpose) in COMMANDS.items()),
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("files", nargs="*", metavar="FILE", help="source, IR, objects or a trace")
    parser.add_argument("--version", action="store_true", help="print the version")
    parsed, unknown = parser.parse_known_args(arguments)
    if parsed.version:
        from importlib.metadata import version

        print(f"IR Inspector {version('ir-inspector')}")
        parser.exit()
    for name in parsed.files:
        if not Path(name).exists():
            hint = "".join(f"; did you mean `{near}`?" for near in get_close_matches(name, COMMANDS, 1))
            raise InputError(f"{name}: no such file or command{hint}")
    if unknown:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    return list(parsed.files)
