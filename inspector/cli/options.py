"""The BUILD and RUN flags that several commands share. Each is stored under the name of its option."""

import shlex
from argparse import ArgumentParser, Namespace

from msgspec import convert

from inspector.jobs.paths import command_of
from inspector.model.errors import InputError
from inspector.model.options import LEVELS, BuildOptions, Fault, RunOptions, parse_size

_SYSTEMZ_FLAGS = (
    "-mbackchain",
    "-mpacked-stack",
    "-msoft-float",
    "-mfentry",
    "-mnop-mcount",
    "-mrecord-mcount",
)


def add_build_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("build").add_argument

    def add_list(flag: str, name: str, metavar: str, purpose: str) -> None:
        add(flag, dest=name, action="append", default=[], metavar=metavar, help=purpose)

    add("--target", metavar="host|s390x|TRIPLE", help="IR keeps its own target unless this is given")
    add("-O", dest="optimisation", type=level, choices=LEVELS, help="optimisation level")
    add_list("-I", "include_folders", "FOLDER", "look for headers here")
    add_list("-D", "defines", "NAME[=VALUE]", "define a macro")
    add_list("-l", "libraries", "LIBRARY", "link a library")
    add_list("-L", "library_folders", "FOLDER", "look for libraries here")
    add("--cc", dest="compiler", help="a Clang, GCC, gfortran or flang to use in place of the embedded Clang")
    add("--cflags", dest="compiler_flags", action="extend", type=shlex.split, default=[], metavar="FLAGS",
        help="more compiler flags, as in --cflags='-std=c++20 -march=z13'")  # fmt: skip
    for flag in _SYSTEMZ_FLAGS:
        add(flag, dest="compiler_flags", action="append_const", const=flag, help="as in Clang and GCC")
    add("--tsan", action="store_true", help="run the ThreadSanitizer pass")
    add_list("--tsan-option", "tsan_options", "NAME=0|1", "an option of that pass, as LLVM names it")
    add("--mcount", action="store_true", help="call mcount from each function, as -pg does")
    add("--hooks", action="store_true", help="call entry and exit hooks, as -finstrument-functions does")
    add("--counters", action="store_true", help="count edges and calls, as BOLT does")
    add_list("--passes", "passes", "NAME,...", "run only these of our passes on the IR as it is, as opt does")
    add_list("--noinline", "noinline", "FUNCTION", "keep a function out of line")
    add("--fault", dest="faults", action="append", default=[], choices=[fault.value for fault in Fault],
        metavar="NAME", help=f"bring back a cured defect: {', '.join(Fault)}")  # fmt: skip


def build_options(arguments: Namespace) -> BuildOptions:
    return convert(vars(arguments), BuildOptions)


def add_stack_size(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--stack-size",
        type=parse_size,
        metavar="SIZE",
        help="of each OpenMP worker: bytes, or with K, M or G (default: OMP_STACKSIZE)",
    )


def add_program(parser: ArgumentParser) -> None:
    """The files of a program to run, with the flags of its build and its run."""
    parser.add_argument("files", nargs="*", metavar="FILE", help="source, IR, assembly or objects")
    parser.epilog = (
        "Arguments for the program follow `--`. With no FILE, a command follows it, and every program that "
        "`inspector build` made and the command starts is simulated."
    )
    add_build_options(parser)
    add = parser.add_argument_group("run").add_argument
    add("--threads", type=positive, metavar="N", help="team size (default: OMP_NUM_THREADS, or 8)")
    add("--seed", type=int, default=0, metavar="N", help="chooses the schedule (default: 0)")
    add(
        "--delay", metavar="THREAD:FROM:UNTIL", help="hold a thread back between two ticks, as a finding says"
    )
    add_stack_size(parser)
    add("--stdin", default="-", metavar="FILE", help="the program's input (default: this command's)")
    add("--cwd", dest="folder", help="the program's working folder")
    add("--override", dest="team_overrides", action="append", default=[], metavar="ROW",
        help="a row of the thread-count table")  # fmt: skip
    add = parser.add_argument_group("known findings").add_argument
    add("--baseline", metavar="KNOWN.sarif", help="accept the findings that an earlier --sarif saved")
    add("--suppressions", action="append", default=[], metavar="FILE",
        help="accept what this file names, in ThreadSanitizer's format")  # fmt: skip


def run_options(arguments: Namespace) -> RunOptions:
    return convert(vars(arguments) | {"arguments": arguments.program_arguments}, RunOptions)


def command_words(arguments: Namespace) -> list[str]:
    """Nothing if files are to be built."""
    if not (arguments.files or arguments.program_arguments):
        raise InputError(
            f"name the program's files, or give a command: `inspector {arguments.command} -- ./a.out`"
        )
    return (
        command_of(arguments.files, None, arguments.program_arguments)
        if arguments.files
        else [*arguments.program_arguments]
    )


def level(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


def positive(text: str) -> int:
    """An argument type; argparse names it when it refuses a value."""
    if int(text) < 1:
        raise ValueError(text)
    return int(text)
