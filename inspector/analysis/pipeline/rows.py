"""Reads a function, as LLVM prints it, into rows that can be compared from pass to pass."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from inspector.analysis.code_maps import LAST_STAGE, Listing, Span
from inspector.ir.module import Module
from inspector.ir.syntax import NAME
from inspector.toolchain.dumps import function_text

MACHINE_HEADER = "# Machine code for function "

_DEBUG_LINE = re.compile(r"\n(?: +#dbg_| +DBG_|; predecessors|save/restore points:|\w+ points are empty).*")
_NODE_NUMBER = re.compile(r" !\d+")
_CONTINUATION = re.compile(r"\n(?=    |  \])")
_JOINT = "\0"
_ADDRESS = " ; 0x"
_LOCATED = re.compile(r"(.*(?:!dbg|debug-location).*?) ?; (.*?):(\d+)(:\d+)?((?: @\[ .*)?)", re.DOTALL)
_OUTERMOST_CALL = re.compile(r":(\d+(?::\d+)?)(?: \])+$")
_NOISE = re.compile(
    r",? (?:!dbg|!DIAssignID|debug-location|debug-instr-number \d+)| #\d+(?=$|[,\0]| [a-z{\[!])"
    r"| +; (?:preds = |No predecessors).*|; %bb\..*| !DILocation\([^)]*\)"
)
_IR = re.compile(rf"  (?:(%{NAME}) = )?(?:(?:must|no)?tail )?([a-z_]+)")
_LABEL = re.compile(rf"({NAME}):$")
_MACHINE = re.compile(r" +(?:[^=(@]*?(?:\(\w+\)[^=(@]*?)* = )?(?:[a-z-]+ )*([A-Za-z]\w*)")
_DEFINED_REGISTER = re.compile(r" +(?:[a-z-]+ )*(%\d+)")
_DEBUG_NODE = re.compile(r", !dbg (!\d+)")


class Row(NamedTuple):
    text: str
    opcode: str  # or else the line's first word
    result: str = ""  # the value or the label that it defines
    is_instruction: bool = False
    address: str = ""  # of the instruction, in the compiler's memory
    file: str = ""
    line: int = 0
    site: str = ""  # `line:column` in the function itself: of the call, if the instruction was inlined


class DumpReader:
    """Most lines recur from one dump to the next, and are read once."""

    def __init__(self, paths: Mapping[str, str]) -> None:
        """`paths` are those of the files that locations name."""
        self._paths = paths
        self._known: dict[str, list[Row]] = {}

    def rows(self, text: str) -> list[Row]:
        is_machine = text.startswith(MACHINE_HEADER)
        text = _NODE_NUMBER.sub("", _DEBUG_LINE.sub("", text))
        rows, known = list[Row](), self._known
        for line in filter(None, (text if is_machine else _CONTINUATION.sub(_JOINT, text)).split("\n")):
            if line not in known:
                known[line] = self._read(line, is_machine)
            rows += known[line]
        return rows

    def _read(self, text: str, is_machine: bool) -> list[Row]:
        code, mark, address = text.rpartition(_ADDRESS)
        if not (mark and address.isalnum()):
            code, address = text, ""
        file, line, site = "", 0, ""
        if located := _LOCATED.fullmatch(code):
            code, file, line = located[1], self._paths.get(located[2], located[2]), int(located[3])
            call = _OUTERMOST_CALL.search(located[5])
            site = call[1] if call else f"{line}{located[4] or ''}"
        first, *rest = _NOISE.sub("", code).split(_JOINT)
        if is_machine and address and (found := _MACHINE.match(first)):
            register = _DEFINED_REGISTER.match(first)
            return [Row(first, found[1], register[1] if register else "", True, address, file, line, site)]
        if not is_machine and (found := _IR.match(first)):
            row = Row(first, found[2], found[1] or "", True, address, file, line, site)
            return [row, *(Row(each, "", "", False, "", file, line) for each in rest)]
        label = None if is_machine else _LABEL.match(first)
        return [Row(first, ":", f"%{label[1]}") if label else Row(first, first.lstrip().partition(" ")[0])]


def module_rows(module: Module, name: str) -> list[Row]:
    """Of a function whose locations are in its module's metadata."""
    reader, rows = DumpReader({}), list[Row]()
    text = _CONTINUATION.sub(_JOINT, _DEBUG_LINE.sub("", function_text(module, name)))
    for code in text.split("\n"):
        if code.lstrip().startswith(";") and not code.startswith("; Function Attrs:"):
            continue
        node = _DEBUG_NODE.search(code)
        file, line = module.metadata.place(node[1]) if node else ("", 0)
        rows += (row._replace(file=file, line=line) for row in reader.rows(code))
    return rows


def span_of(listing: Listing, name: str) -> Span | None:
    symbols = (name.removeprefix("\x01"), f"_{name}", f".{name}", f".L{name}")
    spans = {span.name: span for span in listing.map.functions}
    return next((spans[symbol] for symbol in symbols if symbol in spans), None)


def assembly_rows(listing: Listing, span: Span) -> list[Row]:
    rows = []
    for number, text in enumerate(listing.text.split("\n")[span.first - 1 : span.last], span.first):
        file, line = listing.map.place_at(number) or ("", 0)
        place = ("", 0) if file == LAST_STAGE else (file, line)
        is_instruction = text.startswith(" ") and text.lstrip()[:1].isalpha()
        rows.append(Row(text, text.lstrip().partition(" ")[0], "", is_instruction, "", *place))
    return rows
