"""The child process in which LLVM reads IR, since LLVM answers some input by aborting.

Standard input is text or bitcode, and standard output a `Verdict`.
"""

import re
import sys
from typing import Any

import msgspec
from msgspec import Struct

from inspector.ir.syntax import ATTRIBUTE_GROUP
from inspector.ir.upgrade import upgrade

BITCODE_MAGIC = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")

_MODULE_ID = "; ModuleID"
_GROUP_USE = re.compile(r"#\d+")
_INFERRED = re.compile(" mustprogress| nofree| nosync")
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
        module = llvm.parse_bitcode(data) if text is None else _parse_text(_with_data_layout(text))
    except RuntimeError as error:
        return Verdict(parse_error=str(error))
    verdict = Verdict(printed=str(module))
    if text is not None and _same_code(text, verdict.printed or ""):
        verdict.printed = None
    try:
        module.verify()
    except RuntimeError as error:
        verdict.complaints = str(error)
    module.detach()  # freeing a large module takes longer than verifying it
    return verdict


def _parse_text(text: str) -> Any:
    import llvmlite.binding as llvm

    try:
        return llvm.parse_assembly(text)
    except RuntimeError:
        return llvm.parse_assembly(upgrade(text), llvm.create_context())


def _with_data_layout(text: str) -> str:
    """Like LLVM's tools, takes a missing layout from the triple. It decides the alignments left unsaid."""
    import llvmlite.binding as llvm

    triple = _TRIPLE.search(text)
    if not triple or _DATA_LAYOUT.search(text):
        return text
    llvm.initialize_all_targets()
    try:
        layout = llvm.Target.from_triple(triple[1]).create_target_machine(codemodel="default").target_data
    except RuntimeError:
        return text
    return f'{text[: triple.end()]} target datalayout = "{layout}"{text[triple.end() :]}'


def _same_code(original: str, printed: str) -> bool:
    if original.startswith(_MODULE_ID) and original.partition("\n")[2] == printed.partition("\n")[2]:
        return True
    ours, theirs = _code_lines(original), _code_lines(printed)
    our_groups, their_groups = dict(ATTRIBUTE_GROUP.findall(original)), dict(ATTRIBUTE_GROUP.findall(printed))

    def spelled(line: str, groups: dict[str, str]) -> str:
        # Reading drops inferred attributes from intrinsics, which can renumber the groups.
        return _GROUP_USE.sub(lambda use: _INFERRED.sub("", groups.get(use[0], "")), line)

    return len(ours) == len(theirs) and all(
        spelled(one, our_groups) == spelled(other, their_groups)
        for one, other in zip(ours, theirs, strict=True)
        if one != other or "#" in one
    )


def _code_lines(text: str) -> list[str]:
    lines = (
        _without_printed_comment(line) if ";" in line else line
        for line in ATTRIBUTE_GROUP.sub("", text).split("\n")
    )
    return [line for line in lines if line]


def _without_printed_comment(line: str) -> str:
    """Drops a comment that fills its line or follows a label. Passes expect none after other code."""
    code = line.partition(";")[0].rstrip()
    return code if not code or (code.endswith(":") and code.count('"') % 2 == 0) else line


def main(arguments: list[str]) -> int:
    sys.stdout.buffer.write(msgspec.msgpack.encode(judge(sys.stdin.buffer.read())))
    return 0
