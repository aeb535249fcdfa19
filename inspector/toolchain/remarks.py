"""LLVM's own remarks, from the record that `-fsave-optimization-record` writes."""

import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from inspector.ir.names import short_name

INLINER = "inline"
# For each pass, what it did or missed.
_ACTIONS = {
    INLINER: ("inlined", "not inlined"),
    "loop-vectorize": ("vectorised", "not vectorised"),
    "slp-vectorizer": ("vectorised", ""),  # it misses at nearly every store
    "loop-unroll": ("unrolled", "not unrolled"),
    "openmp-opt": ("OpenMP optimised", "OpenMP not optimised"),
}
_NO_DECISION = "NoDefinition"  # of the inliner, at each call of a library

_SCALAR = r"""'(?:[^']|'')*+'|"(?:[^"\\]|\\.)*+"|"""
_RECORD = re.compile(
    rf"^--- !(?P<kind>\w+)\nPass: +(?P<pass>.*)\nName: +(?P<name>.*)\n"
    rf"(?:DebugLoc: +\{{ File: (?P<file>{_SCALAR}[^,]*),"
    r"\s+Line: (?P<line>\d+),\s+Column: (?P<column>\d+) \}\n)?"
    r"Function: +(?P<function>.*)\n(?P<arguments>(?:(?!\.\.\.\n).*\n)*+)",
    re.MULTILINE,
)
_ARGUMENT = re.compile(rf"^  - (\w+): +({_SCALAR}.*)", re.MULTILINE)
_ESCAPE = re.compile(r"\\(x..|.)")


class Decision(Struct, frozen=True, gc=False):
    """One remark. Its file is spelled as the debug information spells it, without the folder."""

    pass_name: str
    function: str
    action: str
    reason: str
    rule: str
    file: str
    line: int
    column: int
    inlined: str  # the callee, if this is a call that was inlined


def record_flags(path: Path) -> list[str]:
    passes = "|".join(_ACTIONS)
    return [f"-foptimization-record-file={path}", f"-foptimization-record-passes=^({passes})$"]


def read_record(text: str) -> Iterator[Decision]:
    """In the order of their making. LLVM writes one shape of YAML, which a library reads far slower."""
    for record in _RECORD.finditer(text):
        is_done = record["kind"] == "Passed"
        action = _ACTIONS.get(record["pass"], ("", ""))[not is_done]
        if not action or record["name"] == _NO_DECISION:
            continue
        arguments = [(key, _text(value)) for key, value in _ARGUMENT.findall(record["arguments"])]
        words = (short_name(value) if key in ("Callee", "Caller") else value for key, value in arguments)
        reason = " ".join("".join(words).partition(" at callsite ")[0].split())
        is_aside = record["kind"].startswith("Analysis") and not reason.startswith("loop not vectorized")
        yield Decision(
            record["pass"],
            _text(record["function"]),
            "analysed" if is_aside else action,
            reason,
            _text(record["name"]),
            _text(record["file"] or ""),
            int(record["line"] or 0),
            int(record["column"] or 0),
            dict(arguments).get("Callee", "") if is_done and record["pass"] == INLINER else "",
        )


def _text(scalar: str) -> str:
    if scalar.startswith("'"):
        return scalar[1:-1].replace("''", "'")
    return _ESCAPE.sub(_unescaped, scalar[1:-1]) if scalar.startswith('"') else scalar


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else " " if code in "nt" else code
