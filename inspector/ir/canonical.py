"""Has LLVM judge IR, and bring it into the one form that passes read."""

import re
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile

import msgspec
from msgspec import Struct

from inspector.ir.comments import carry_comments
from inspector.ir.llvm_child import Verdict
from inspector.model.errors import InputError
from inspector.model.location import Location
from inspector.processes.children import Child, child_command

_PARSE_ERROR = re.compile(r"<string>:(\d+):(\d+): error: (.*)")
_BEFORE_LAST_WORDS = re.compile(r"\A.*(?:\n|: (?=Assertion `))", re.DOTALL)
_INVENTED_NAMES = re.compile(r"\A; ModuleID = .*\n(?:source_filename = \"<string>\"\n)?\n*")


class Canonical(Struct, frozen=True):
    ir: str  # the input itself if LLVM would print it so; else upgraded and reprinted, with its comments
    complaints: str  # the verifier's; empty for valid IR


@contextmanager
def judging(source: str | bytes, path: str) -> Iterator[Callable[[], Canonical]]:
    """Sets LLVM to work on text or bitcode, in another process, while the caller does something else.

    Gives a function that waits for the result, and raises `InputError` if LLVM cannot read the input.
    """
    # A pipe would need a thread to feed it, which a busy caller starves.
    with TemporaryFile() as given, TemporaryFile() as printed:
        given.write(source.encode() if isinstance(source, str) else source)
        given.seek(0)
        with subprocess.Popen(
            child_command(Child.LLVM), stdin=given, stdout=printed, stderr=subprocess.PIPE
        ) as child:

            def result() -> Canonical:
                errors = child.communicate()[1].decode(errors="replace")
                if child.returncode:
                    raise _refusal(errors.strip() or f"it ended with status {child.returncode}", path)
                printed.seek(0)
                verdict = msgspec.msgpack.decode(printed.read(), type=Verdict)
                return _accepted(verdict, source if isinstance(source, str) else "", path)

            try:
                yield result
            finally:
                child.kill()


def canonical(source: str | bytes, path: str = "") -> Canonical:
    with judging(source, path) as result:
        return result()


def _refusal(errors: str, path: str) -> InputError:
    return InputError(
        f"LLVM cannot read this IR: {_BEFORE_LAST_WORDS.sub('', errors.strip())}", Location(path)
    )


def _accepted(verdict: Verdict, text: str, path: str) -> Canonical:
    if found := _PARSE_ERROR.search(verdict.parse_error):
        raise InputError(found[3], Location(path, int(found[1]), column=int(found[2])))
    if verdict.parse_error:
        raise _refusal(verdict.parse_error, path)
    if verdict.printed is None:
        return Canonical(text, verdict.complaints)
    return Canonical(carry_comments(text, _INVENTED_NAMES.sub("", verdict.printed)), verdict.complaints)
