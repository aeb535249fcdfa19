"""The child process in which LLVM reads IR, since LLVM answers some input by aborting.

Standard input is text or bitcode, and standard output a `Verdict`.
"""

import re
import sys

import msgspec
from msgspec import Struct

BITCODE_MAGIC = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")

_TRIPLE = re.compile(r'^[ \t]*target\s+triple\s*=\s*"([^"]+)"', re.MULTILINE)
_DATA_LAYOUT = re.compile(r"^[ \t]*target\s+datalayout\b", re.MULTILINE)


class Verdict(Struct):
    parse_error: str = ""
    complaints: str = ""  # the verifier's
    printed: str | None = None  # as LLVM prints it; None if that is the input but for its comments


def judge(data: bytes) -> Verdict:
    import llvmlite.binding as llvm

    # Left on, this verifies while parsing and aborts on a module that the user should get to see.
    llvm.set_option("", "-disable-auto-upgrade-debug-info")
    text = None if data.startswith(BITCODE_MAGIC) else data.decode()
    try:
        module = llvm.parse_bitcode(data) if text is None else llvm.parse_assembly(_with_data_layout(text))
    except RuntimeError as error:
        return Verdict(parse_error=str(error))
    verdict = Verdict(printed=str(module))
    if text is not None and _code_lines(text) == _code_lines(verdict.printed or ""):
        verdict.printed = None
    try:
        module.verify()
    except RuntimeError as error:
        verdict.complaints = str(error)
    module.detach()  # freeing a large module takes longer than verifying it
    return verdict


def _with_data_layout(text: str) -> str:
    """Like LLVM's tools, takes a missing layout from the triple. It decides the alignments left unsaid."""
    import llvmlite.binding as llvm

    triple = _TRIPLE.search(text)
    if not triple or _DATA_LAYOUT.search(text):
        return text
    llvm.initialize_all_targets()
    try:
        layout = llvm.Target.from_triple(triple[1]).create_target_machine().target_data
    except RuntimeError:
        return text
    return f'{text[: triple.end()]} target datalayout = "{layout}"{text[triple.end() :]}'


def _code_lines(text: str) -> list[str]:
    lines = text.split("\n")
    return [
        code
        for line in lines
        if (code := line if ";" not in line else _without_printed_comment(line)) and not code.isspace()
    ]


def _without_printed_comment(line: str) -> str:
    """Drops a comment that fills its line or follows a label. Passes expect none after other code."""
    code, _, comment = line.partition(";")
    code = code.rstrip()
    return (
        code
        if not code or (code.endswith(":") and '"' not in code) or comment.startswith(" preds = ")
        else line
    )


def main() -> None:
    sys.stdout.buffer.write(msgspec.msgpack.encode(judge(sys.stdin.buffer.read())))


if __name__ == "__main__":
    main()
