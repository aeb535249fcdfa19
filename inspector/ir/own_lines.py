"""Gives IR that has no debug information a line table of its own lines, for the back end to pass on."""

from collections.abc import Iterable

from inspector.ir.module import Function, Module

_VERSION_FLAG = '!"Debug Info Version"'


def with_own_lines(module: Module, functions: Iterable[Function]) -> str:
    """The back end then writes `.loc` directives, and nothing else changes."""
    lines = [*module.lines]
    first = max((int(node[1:]) for node in module.metadata.nodes), default=-1) + 1
    file, unit, signature, flag = (f"!{first + offset}" for offset in range(4))
    added = [
        f'{file} = !DIFile(filename: "ir", directory: "")',
        f"{unit} = distinct !DICompileUnit(language: DW_LANG_C, file: {file}, "
        "emissionKind: DebugDirectivesOnly, nameTableKind: None)",  # LLVM crashes on DWARF 5's table
        f"{signature} = !DISubroutineType(types: !{{}})",
        f"{flag} = !{{i32 2, {_VERSION_FLAG}, i32 3}}",
        f"!llvm.dbg.cu = !{{{unit}}}",
    ]
    if _VERSION_FLAG not in module.metadata.listed("llvm.module.flags"):
        added.append(f"!llvm.module.flags = !{{{flag}}}")
    for number, function in enumerate(functions, first + 4):
        added.append(
            f"!{number} = distinct !DISubprogram(file: {file}, type: {signature}, unit: {unit}, "
            f"line: {function.first + 1}, scopeLine: {function.first + 1}, spFlags: DISPFlagDefinition)"
        )
        lines[function.first] = f"{function.header.removesuffix('{')}!dbg !{number} {{"
        for instruction in function.instructions:
            lines[instruction.last] += f", !dbg !DILocation(line: {instruction.first + 1}, scope: !{number})"
    return "\n".join([*lines, *added, ""])
