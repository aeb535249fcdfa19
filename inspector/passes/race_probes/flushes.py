"""Makes each flush of a Check order no more than its directive says.

Clang calls `__kmpc_flush` for every kind of `flush`, and also beside each atomic that is not relaxed.
GCC keeps the memory orders, but makes a full fence of a flush with a list. It drops the order of an atomic
that is too wide for the processor, and takes a lock in its place.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from operator import or_
from pathlib import PurePath

from msgspec.structs import replace

from inspector.ir.instructions import Instruction
from inspector.ir.module import Function, Module
from inspector.machine.probe_codes import ACQUIRES, RELEASES, Probe
from inspector.model.build import Stage, Unit
from inspector.model.directive import Directive
from inspector.passes.editor import Editor
from inspector.passes.race_probes.hooks import Hooks
from inspector.toolchain.sources import numbered_files

_CLANGS_FLUSH = "@__kmpc_flush("
_UNORDERED_FLUSH = "__inspector_flush"  # all that `__kmpc_flush` does but to order
_NUMBER = "inspector.flush"
_GCCS_FENCE = "__tsan_atomic_thread_fence"
_LOCATION_OR_FENCE = re.compile(rf"\.loc\s+(\d+)\s+(\d+)|(?:call|brasl)\s.*{_GCCS_FENCE}.*")
_LOCATION_OR_LOCK = re.compile(r"\.loc\s+(\d+)\s+(\d+)|(?:call|brasl)\s.*(GOMP_atomic_(?:start|end)).*")
_BOTH = ACQUIRES | RELEASES
_ORDERS = {"relaxed": 0, "acquire": ACQUIRES, "release": RELEASES, "acq_rel": _BOTH, "seq_cst": _BOTH}


Orders = dict[tuple[str, int], list[int]]  # of a line's directives that may flush, by file name and line


def number_flushes(ir: str) -> str:
    """A macro can put several on one line. Before optimising, they are in the order of their directives."""
    if _CLANGS_FLUSH not in ir:
        return ir
    editor, by_line = Editor(Stage("", ir), "race probes"), defaultdict(list)
    for _, call in _flush_calls(editor.module):
        by_line[editor.module.metadata.place(call.attachment("dbg"))].append(call)
    for calls in by_line.values():
        for number, call in enumerate(calls):
            node = editor.node(f"!{{i32 {number}, i32 {len(calls)}}}")
            editor.replace_line(call.last, f"{editor.line(call.last)}, !{_NUMBER} {node}")
    return editor.finish().ir


def with_exact_flushes(unit: Unit, directives: Sequence[Directive], sources: dict[str, str]) -> Unit:
    """`unit` has its race probes."""
    if unit.assembly is not None:
        assembly = _without_idle_fences(unit.assembly, _orders(directives, sources))
        return replace(unit, assembly=_with_wide_orders(assembly, directives))
    if unit.stages and _CLANGS_FLUSH in (last := unit.stages[-1]).ir:
        ir = _with_fences(last.ir, _orders(directives, sources))
        return replace(unit, stages=[*unit.stages[:-1], replace(last, ir=ir)])
    return unit


def _orders(directives: Sequence[Directive], sources: dict[str, str]) -> Orders:
    atomics = [each for each in directives if each.name == "atomic"]
    statements = "\n".join(
        line
        for file, first, last in (each.lines for each in atomics)
        for line in sources.get(file, "").split("\n")[first - 1 : last]
    )
    orders: Orders = {}
    for directive in (each for each in directives if each.name in ("atomic", "flush")):
        file, first, last = directive.lines
        order = _flush_order(directive, statements) if directive.name == "flush" else 0
        for line in range(first, last + 1):
            may_flush = directive.name == "flush" or any(_ORDERS.get(name) for name, _ in directive.clauses)
            orders.setdefault((PurePath(file).name, line), []).extend([order] * may_flush)
    return orders


def _order_at(orders: Orders, file: str, line: int, number: int = 0, count: int = 0) -> int:
    """Of the `number`th of a line's `count` calls. If those are not its directives, the orders add up."""
    known = orders.get((PurePath(file).name, line), [_BOTH])
    return known[number] if 0 < count == len(known) else reduce(or_, known, 0)


def _flush_calls(module: Module) -> Iterator[tuple[Function, Instruction]]:
    for function in module.functions:
        if _CLANGS_FLUSH in "".join(module.lines[function.first : function.last]):
            yield from ((function, each) for each in function.instructions if _CLANGS_FLUSH in each.operands)


def _flush_order(flush: Directive, atomic_statements: str) -> int:
    """A list orders only what it names, so one variable orders nothing, unless it holds the flag too."""
    if (listed := flush.clause("")) and listed.arguments.isidentifier():
        holds_flag = re.search(rf"\b{listed.arguments}\s*(?:[.%\[(]|->)", atomic_statements, re.IGNORECASE)
        return _BOTH if holds_flag else 0
    return ACQUIRES if flush.clause("acquire") else RELEASES if flush.clause("release") else _BOTH


def _with_fences(ir: str, orders: Orders) -> str:
    editor = Editor(Stage("", ir), "race probes")
    calls, metadata = Hooks(editor), editor.module.metadata
    for function, call in _flush_calls(editor.module):
        numbers = map(int, re.findall(r"i32 (\d+)", metadata.nodes.get(call.attachment(_NUMBER), "")))
        if (order := _order_at(orders, *metadata.place(call.attachment("dbg")), *numbers)) != _BOTH:
            callee = editor.declare("void", _UNORDERED_FLUSH, "ptr")
            editor.replace_line(call.first, editor.line(call.first).replace(_CLANGS_FLUSH, f"{callee}("))
            if order:
                fence = calls.call("__inspector_note", "null", order << 8 | Probe.FENCE, 0)
                editor.insert_before(call.first, f"  {fence}{editor.debug_suffix(function, call)}")
    return editor.finish().ir


def _without_idle_fences(assembly: str, orders: Orders) -> str:
    if _GCCS_FENCE not in assembly:
        return assembly
    names = _file_names(assembly)
    order = _BOTH

    def edit(found: re.Match[str]) -> str:
        nonlocal order
        if found[1]:
            order = _order_at(orders, names.get(found[1], ""), int(found[2]))
        return found[0] if order else found[0].replace(_GCCS_FENCE, "__tsan_atomic_signal_fence")

    return _LOCATION_OR_FENCE.sub(edit, assembly)


def _with_wide_orders(assembly: str, directives: Sequence[Directive]) -> str:
    """The lock's calls have no line, so each takes the orders of all the atomics in its function."""
    required = (each.clause("atomic_default_mem_order") for each in directives if each.name == "requires")
    default = next((_ORDERS.get(clause.arguments, 0) for clause in required if clause), 0)
    ordered = [
        (each.function_lines, order)
        for each in directives
        if each.name == "atomic" and each.function_lines
        if (order := next((_ORDERS[name] for name, _ in each.clauses if name in _ORDERS), default))
    ]
    if not ordered:
        return assembly
    names, place = _file_names(assembly), ("", 0)

    def edit(found: re.Match[str]) -> str:
        nonlocal place
        if found[1]:
            place = names.get(found[1], ""), int(found[2])
            return found[0]
        begins = found[3].endswith("start")
        if not any(
            order & (ACQUIRES if begins else RELEASES)
            for (file, first, last), order in ordered
            if PurePath(file).name == place[0] and first <= place[1] <= last
        ):
            return found[0]
        note = found[0].replace(
            found[3], "__inspector_acquire_wide" if begins else "__inspector_release_wide"
        )
        return "\n\t".join([found[0], note] if begins else [note, found[0]])

    return _LOCATION_OR_LOCK.sub(edit, assembly)


def _file_names(assembly: str) -> dict[str, str]:
    return {number: PurePath(file).name for number, file in numbered_files(assembly)}
