"""Has LLVM judge IR, and bring it into the one form that passes read."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from types import TracebackType

import msgspec
from msgspec import Struct

from inspector.ir.comments import carry_comments
from inspector.ir.llvm_child import Verdict
from inspector.model.children import child_command
from inspector.model.errors import InputError
from inspector.model.location import Location

_PARSE_ERROR = re.compile(r"<string>:(\d+):(\d+): error: (.*)")
_BEFORE_LAST_WORDS = re.compile(r"\A.*(?:\n|: (?=Assertion `))", re.DOTALL)
_INVENTED_NAMES = re.compile(r"\A; ModuleID = .*\n(?:source_filename = \"<string>\"\n)?\n*")


class Canonical(Struct, frozen=True):
    ir: str  # the input itself if LLVM would print it so; else upgraded and reprinted, with its comments
    complaints: str  # the verifier's; empty for valid IR


class Judgement:
    """LLVM at work on one input, in another process, while the caller does something else."""

    def __init__(self, source: str | bytes, path: str) -> None:
        """`source` is text or bitcode."""
        self._text = source if isinstance(source, str) else ""
        self._path = path
        pipe = subprocess.PIPE
        self._child = subprocess.Popen(child_command("llvm"), stdin=pipe, stdout=pipe, stderr=pipe)
        self._thread = ThreadPoolExecutor(1)
        self._streams = self._thread.submit(
            self._child.communicate, source.encode() if isinstance(source, str) else source
        )

    def __enter__(self) -> "Judgement":
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._child.kill()
        self._thread.shutdown()

    def result(self) -> Canonical:
        """Waits. Raises `InputError` if LLVM cannot read the input."""
        output, errors = self._streams.result()
        if self._child.returncode:
            said = _BEFORE_LAST_WORDS.sub("", errors.decode(errors="replace").strip())
            cause = said or f"it ended with status {self._child.returncode}"
            raise InputError(f"LLVM cannot read this IR: {cause}", Location(self._path))
        verdict = msgspec.msgpack.decode(output, type=Verdict)
        if found := _PARSE_ERROR.search(verdict.parse_error):
            raise InputError(found[3], Location(self._path, int(found[1]), column=int(found[2])))
        if verdict.parse_error:
            cause = verdict.parse_error.strip().rpartition("\n")[2]
            raise InputError(f"LLVM cannot read this IR: {cause}", Location(self._path))
        if verdict.printed is None:
            return Canonical(self._text, verdict.complaints)
        return Canonical(
            carry_comments(self._text, _INVENTED_NAMES.sub("", verdict.printed)), verdict.complaints
        )


def canonical(source: str | bytes, path: str = "") -> Canonical:
    with Judgement(source, path) as judgement:
        return judgement.result()
