"""A file that a compilation database builds more than once, with different flags."""

import re
from collections import defaultdict
from collections.abc import Sequence

from inspector.ir.names import demangle
from inspector.model.build import Unit
from inspector.model.finding import Finding, FindingKind, Severity
from inspector.model.location import Location
from inspector.model.progress import Progress
from inspector.toolchain.backend import ir_to_assembly
from inspector.toolchain.inputs import Input

_GLOBAL = re.compile(r"^\s*\.globl\s+(\S+)", re.MULTILINE)
_LABEL = re.compile(r"^(\S+):", re.MULTILINE)


def of_one_program(
    inputs: Sequence[Input], units: Sequence[Unit], progress: Progress
) -> tuple[list[Input], list[Finding]]:
    """Variants that define different symbols all belong to it. Of those that clash, the first does."""
    kept: list[Input] = []
    findings = []
    earlier = defaultdict[str, list[tuple[Input, Unit]]](list)
    for source, unit in zip(inputs, units, strict=True):
        for other, other_unit in earlier[unit.path]:
            ours, theirs = _code(source, unit, progress), _code(other, other_unit, progress)
            if ours == theirs:
                break
            if clashes := _defined(ours) & _defined(theirs):
                findings.append(_left_out(source, other, min(clashes)))
                break
        else:
            kept.append(source)
            earlier[unit.path].append((source, unit))
    return kept, list(dict.fromkeys(findings))


def _code(source: Input, unit: Unit, progress: Progress) -> str:
    if unit.assembly is not None or not unit.stages:
        return unit.assembly or ""
    return ir_to_assembly(
        unit.stages[-1].ir, unit.triple, unit.codegen_flags, source.options.compiler, progress
    )


def _defined(assembly: str) -> set[str]:
    return set(_GLOBAL.findall(assembly)).intersection(_LABEL.findall(assembly))


def _left_out(source: Input, taken: Input, symbol: str) -> Finding:
    message = (
        f"{source.path.name} is listed more than once, and one program cannot define {demangle(symbol)} "
        f"twice. Its entry {_difference(taken, source)} was built, and not the one "
        f"{_difference(source, taken)}. To build that one, give its flags on the command line."
    )
    return Finding(FindingKind.UNCHECKED_CODE, Severity.WARNING, message, (Location(str(source.path)),))


def _difference(one: Input, other: Input) -> str:
    ours, theirs = (
        [f"-O{options.optimisation}", f"--target={options.target or 'host'}", *options.compiler_flags]
        for options in (one.options, other.options)
    )
    if extra := [flag for flag in ours if flag not in theirs]:
        return f"with {' '.join(extra)}"
    missing = [flag for flag in theirs if flag not in ours]
    return f"without {' '.join(missing)}" if missing else f"with {' '.join(ours)}"
