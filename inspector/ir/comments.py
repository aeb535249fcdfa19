"""Carries a file's comments over to LLVM's reprint of it, which has none."""

import re
from collections import defaultdict
from collections.abc import Iterator

from inspector.ir.syntax import NAME, unquote

_PRINTERS_OWN = r"; (?:preds = |Function Attrs: |ModuleID = |No predecessors!|Unknown intrinsic|<label>)"
_AUTHORS_COMMENT = re.compile(rf'^(?:[^";\n]|"[^"\n]*")*+(?!{_PRINTERS_OWN});', re.MULTILINE)
_CODE_AND_COMMENT = re.compile(rf'((?:[^";]|"[^"]*")*+)(?:{_PRINTERS_OWN}.*|(.*))')
_ENTITY = re.compile(rf"(?:de(?:fine|clare) [^@]*)?([@%$])({NAME})")
_STATEMENT = re.compile(
    rf"%{NAME}\s*=|#dbg_|(?:store|br|ret|call|tail|musttail|notail|invoke|switch|unreachable|resume|fence|"
    r"indirectbr|callbr|catchret|cleanupret|load|atomicrmw|cmpxchg)\b(?!:)"
)

Anchor = tuple[str, int]  # a global's name, and how many of its statements come first; -1 is its first line
_TOP: Anchor = ("", -1)


def carry_comments(original: str, printed: str) -> str:
    """Each comment goes on a line of its own, above the global or the instruction that it belonged to."""
    if not _AUTHORS_COMMENT.search(original):
        return printed
    comments: defaultdict[Anchor, list[str]] = defaultdict(list)
    pending: list[str] = []
    for line, comment, anchor in _anchored(original):
        if comment:
            pending.append(line if line.lstrip() == comment else re.sub(r"\S.*", "", line) + comment)
        if anchor:
            comments[anchor] += pending
            pending = []
    lines = comments.pop(_TOP, [])
    for line, _, anchor in _anchored(printed):
        if anchor and anchor in comments:
            position = len(lines) - bool(lines and lines[-1].startswith("; Function Attrs: "))
            lines[position:position] = comments.pop(anchor)
        lines.append(line)
    homeless = [comment for group in comments.values() for comment in group]
    return "\n".join([*lines[:-1], *homeless, *pending, ""])


def _anchored(text: str) -> Iterator[tuple[str, str, Anchor | None]]:
    """Each line, its comment, and its anchor if a comment can stand above it."""
    function, statements, at_top = "", 0, True
    for line in text.split("\n"):
        parts = _CODE_AND_COMMENT.match(line) if ";" in line else None
        code, comment = (parts[1].strip(), parts[2] or "") if parts else (line.strip(), "")
        anchor = None
        if function:
            if code == "}" or _STATEMENT.match(code):
                anchor = function, statements
                statements += 1
            if code == "}":
                function = ""
        elif entity := _ENTITY.match(code):
            anchor = entity[1] + unquote(entity[2]), -1
            if code.startswith("define") and not code.endswith("}"):
                function, statements = anchor[0], 0
        if code and at_top:
            anchor, at_top = _TOP, False
        yield line, comment if comment.startswith(";") else "", anchor
