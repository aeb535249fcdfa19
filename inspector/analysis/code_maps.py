"""What ties lines of IR and assembly to functions and to source lines."""

import re
from array import array
from bisect import bisect_right

from msgspec import Struct, field
from msgspec.structs import replace

from inspector.building.program import with_assembly
from inspector.ir.cut import cut_functions
from inspector.ir.module import parse
from inspector.ir.own_lines import with_own_lines
from inspector.machine.probes import defined_functions
from inspector.model.build import Build, Stage, Unit
from inspector.model.options import BuildOptions
from inspector.model.progress import Progress, no_progress
from inspector.passes.counters.plan import TABLE_PREFIX
from inspector.passes.findings import is_hook
from inspector.toolchain.sources import FILE_DIRECTIVE, numbered_files

Place = tuple[str, int]  # a file and a line
LAST_STAGE = "<IR>"  # as a file: the place is a line of the IR that the back end was given
LARGEST_COMPILED_WHOLE = 1_500_000  # characters of IR; beyond it, one function is compiled at a time

_DEBUG_LOCATION = re.compile(r" !dbg (!\d+)")
_LABEL = re.compile(r'("[^"]+"|[^\s,:"]+):')
_LOC = re.compile(r"\.loc\s+(\d+)\s+(\d+)")
_SECTION = re.compile(r"\.(?:section\s+\"?(\.debug|\.note|\.comment)?|text\b|data\b|bss\b)")
_DATA = re.compile(r"\.(?:byte|short|value|word|long|quad|xword|zero|space|asci[iz]|string|l?comm)\b")
_BOOKKEEPING_LABEL = re.compile(r"\.L(?:tmp|func_|FB|FE|VL|BB\d+:|BE|BI|VU|e?text|cfi|sec_end|debug)")
_CALL = re.compile(r"(?:callq?|jmpq?|bl?|jg|brasl|tail)\s+(?:%r\d+,\s*|\*)?([\w.]+)")


class Span(Struct, frozen=True):
    name: str
    first: int
    last: int


class CodeMap(Struct):
    """Lines count from 1."""

    functions: list[Span] = []
    places: list[Place] = field(default_factory=lambda: [("", 0)])
    place_ids: array = field(default_factory=lambda: array("i", [0]))  # type: ignore[type-arg]  # by line
    homes: dict[Place, str] = {}  # the function that holds a place without having inlined it

    def function_at(self, line: int) -> Span | None:
        position = bisect_right(self.functions, line, key=lambda span: span.first) - 1
        return self.functions[position] if position >= 0 and line <= self.functions[position].last else None

    def place_at(self, line: int) -> Place | None:
        number = self.place_ids[line] if line < len(self.place_ids) else 0
        return self.places[number] if number else None


class Listing(Struct):
    text: str
    map: CodeMap
    hook_lines: frozenset[int]  # the calls and counters that instrumentation added


def map_ir(ir: str) -> CodeMap:
    module = parse(ir)
    code_map = CodeMap(place_ids=array("i", [0]) * (len(module.lines) + 1))
    ids: dict[Place, int] = {("", 0): 0}
    by_node: dict[str, int] = {}
    for function in module.functions:
        code_map.functions.append(Span(function.name, function.first + 1, function.last + 1))
        for index in range(function.first, function.last) if function.subprogram else ():
            if found := _DEBUG_LOCATION.search(module.lines[index]):
                node = found[1]
                if node not in by_node:
                    place = module.metadata.place(node)
                    by_node[node] = ids.setdefault(place, len(ids)) if place[1] else 0
                    if not module.metadata.inlined_at(node):
                        code_map.homes.setdefault(place, function.name)
                code_map.place_ids[index + 1] = by_node[node]
    code_map.places = list(ids)
    return code_map


def compile_listing(
    unit: Unit,
    options: BuildOptions,
    function: str | None,
    directives: bool,
    progress: Progress = no_progress,
) -> Listing:
    """The assembly of the unit's last stage: of one function, or of all."""
    ir = unit.stages[-1].ir
    if own_lines := "!DICompileUnit(" not in ir:
        module = parse(ir)
        ir = with_own_lines(module, (each for each in module.functions if function in (None, each.name)))
    if function is not None:
        ir = cut_functions(parse(ir), [function])
    unit = replace(unit, stages=[Stage("listed", ir)])
    (compiled,) = with_assembly(Build(options=options, units=[unit]), progress).units
    return list_assembly(compiled.assembly or "", directives, own_lines)


def is_listed_by_function(unit: Unit) -> bool:
    return unit.assembly is None and bool(unit.stages) and len(unit.stages[-1].ir) > LARGEST_COMPILED_WHOLE


def function_listing(unit: Unit, options: BuildOptions, function: str, progress: Progress) -> Listing:
    """A listing that holds the function, as the window shows it."""
    if unit.assembly is not None:
        return list_assembly(unit.assembly, False)
    return compile_listing(unit, options, function if is_listed_by_function(unit) else None, False, progress)


def list_assembly(assembly: str, directives: bool, own_lines: bool = False) -> Listing:
    """Reads Clang's or GCC's assembly. Without `directives`, keeps only code, data and their labels."""
    function_names = defined_functions(assembly)
    files = {number: LAST_STAGE if own_lines else file for number, file in numbered_files(assembly)}
    code_map, hook_lines = CodeMap(), set()
    lines: list[str] = []
    ids: dict[Place, int] = {("", 0): 0}
    place_id, in_debug_section = 0, False
    for line in assembly.split("\n"):
        text = line.strip()
        label = _LABEL.match(line)
        is_instruction = not label and text[:1].isalpha()
        if section := _SECTION.match(text):
            in_debug_section = bool(section[1])
        elif loc := _LOC.match(text):
            place_id = ids.setdefault((files.get(loc[1], ""), int(loc[2])), len(ids)) if loc[2] != "0" else 0
        is_content = is_instruction or _DATA.match(text) or (label and not _BOOKKEEPING_LABEL.match(text))
        if not directives and (in_debug_section or not is_content):
            continue
        if own_lines and (_LOC.match(text) or FILE_DIRECTIVE.match(text)):
            continue
        if label and label[1] in function_names:
            if lines and not directives:
                lines.append("")
                code_map.place_ids.append(0)
            code_map.functions.append(Span(label[1].strip('"'), len(lines) + 1, len(lines) + 1))
            place_id = 0
        lines.append("  " + line[1:].expandtabs() if line.startswith("\t") else line)
        code_map.place_ids.append(place_id if is_instruction else 0)
        if is_instruction and code_map.functions:
            code_map.functions[-1] = replace(code_map.functions[-1], last=len(lines))
        if is_instruction and (TABLE_PREFIX in text or ((call := _CALL.match(text)) and is_hook(call[1]))):
            hook_lines.add(len(lines))
    code_map.places = list(ids)
    return Listing("\n".join(lines), code_map, frozenset(hook_lines))
