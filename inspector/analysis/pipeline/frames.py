"""The frame's size after a pass, and the inlined calls that it owes its growth to."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from inspector.analysis.pipeline.result import Inlining
from inspector.analysis.pipeline.rows import Row
from inspector.ir.instructions import CALLS
from inspector.ir.layout import Layout, UnsizedTypeError
from inspector.ir.module import Module
from inspector.ir.syntax import GLOBAL, LOCAL, global_reference, split_operands, unquote
from inspector.model.location import Location
from inspector.toolchain.remarks import Decision

_FRAME_OBJECT = re.compile(r"  fi#\d+: (?:size=(\d+)|(variable sized))(?!.*\bfixed\b)")
_CALLEE = re.compile(rf"({GLOBAL.pattern})\(")
_COUNT = re.compile(r"i\d+ (.*)")
_INLINED_SUFFIX = re.compile(r"(?:\.i\d*)+$")


class Frame(NamedTuple):
    size: int | None
    is_dynamic: bool = False


def frame_of_ir(rows: Sequence[Row], layout: Layout) -> Frame:
    sizes = [_alloca_bytes(row.text, layout) for row in rows if row.opcode == "alloca"]
    return Frame(sum(filter(None, sizes)), None in sizes)


def frame_of_machine_code(rows: Sequence[Row]) -> Frame:
    """Variables and spill slots, before prologue insertion has laid them out."""
    objects = [
        found for row in rows if row.opcode.startswith("fi#") if (found := _FRAME_OBJECT.match(row.text))
    ]
    return Frame(sum(int(each[1] or 0) for each in objects), any(each[2] for each in objects))


def take_decisions(waiting: list[Decision], before: Sequence[Row], after: Sequence[Row]) -> list[Decision]:
    """Of one run of the inliner, from the front of `waiting`: up to a call that a later run takes out."""

    def calls(rows: Sequence[Row]) -> dict[str, set[str]]:
        addresses = defaultdict[str, set[str]](set)
        for row in (row for row in rows if row.opcode in CALLS):
            for callee in _CALLEE.findall(row.text):
                addresses[callee].add(row.address)
        return addresses

    count, old, new = 0, calls(before), calls(after)
    for callee in (global_reference(decision.inlined) for decision in waiting):
        if count and old[callee] and old[callee] <= new[callee]:
            break
        count += 1
    taken, waiting[:] = waiting[:count], waiting[count:]
    return taken


def inlinings(
    decisions: Sequence[Decision], new_rows: Sequence[Row], module: Module, paths: Mapping[str, str]
) -> list[Inlining]:
    """The largest growth first. `module` is the optimiser's input."""
    sites: dict[str, str] = {}  # where each value is first used
    for row in new_rows:
        for value in LOCAL.findall(row.text) if row.site else ():
            sites.setdefault(value, row.site)
    brought: list[list[tuple[str, int]]] = [[] for _ in decisions]
    for row in (row for row in new_rows if row.opcode == "alloca" and decisions):
        numbers = range(len(decisions))
        at_site = [
            n for n in numbers if sites.get(row.result) == f"{decisions[n].line}:{decisions[n].column}"
        ]
        # A macro's calls share their place, and IR may have none: then the callee's own variables tell.
        suspects = at_site or numbers
        name = _INLINED_SUFFIX.sub("", unquote(row.result[1:]))
        owner = min(
            suspects,
            key=lambda n: (
                _distance(module, decisions[n].inlined, row.text) if len(suspects) > 1 else 0,
                sum(size for _, size in brought[n]),
            ),
        )
        is_compilers = name.isdecimal() or name.startswith(".")
        brought[owner].append(("" if is_compilers else name, _alloca_bytes(row.text, module.layout) or 0))
    found = [
        Inlining(
            decision.inlined,
            Location(paths.get(decision.file, decision.file), decision.line),
            decision.reason,
            sum(size for _, size in variables),
            tuple(name for name, _ in sorted(variables, key=lambda each: -each[1]) if name),
        )
        for decision, variables in zip(decisions, brought, strict=True)
    ]
    return sorted(found, key=lambda each: -each.frame_bytes)


def _distance(module: Module, callee: str, alloca: str) -> float:
    """How many calls below `callee` a variable of this type is."""
    wanted = f" = alloca {_operands(alloca)[0]},"
    for depth, lines in enumerate(_bodies_by_depth(module, callee)):
        if any(wanted in line for line in lines):
            return depth
    return float("inf")


def _bodies_by_depth(module: Module, root: str) -> Iterator[list[str]]:
    level = seen = {global_reference(root)}
    while level:
        functions = filter(None, map(module.callables.get, level))
        lines = [line for each in functions for line in module.lines[each.first : each.last]]
        yield lines
        level = set(GLOBAL.findall("\n".join(lines))) - seen
        seen = seen | level


def _operands(alloca: str) -> list[str]:
    return split_operands(
        alloca.partition(" = alloca ")[2].removeprefix("inalloca ").removeprefix("swifterror ")
    )


def _alloca_bytes(text: str, layout: Layout) -> int | None:
    """None if that is known only at run time."""
    value_type, *rest = _operands(text)
    count = found[1] if rest and (found := _COUNT.fullmatch(rest[0])) else "1"
    try:
        return layout.allocation_size(value_type) * int(count) if count.isdecimal() else None
    except UnsizedTypeError:
        return None
