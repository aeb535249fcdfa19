"""The `mcount-contract` and `naked-instrumented` findings of one unit's s390x code."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from inspector.ir.cut import cut_functions
from inspector.ir.module import Function as IrFunction
from inspector.ir.module import Module, parse
from inspector.ir.names import demangle
from inspector.model.build import Language, Unit
from inspector.model.finding import Evidence, Finding, FindingKind, Severity
from inspector.model.location import Location
from inspector.model.options import BuildOptions
from inspector.model.progress import Progress, no_progress
from inspector.passes.entry_exit import ENTRY, INLINED, SYSTEMZ_ENTRY
from inspector.passes.flags import FENTRY_CALL, NOP_MCOUNT
from inspector.systemz import abi
from inspector.systemz.code import Function, assembled, unit_code
from inspector.systemz.contract import called_names, is_profiled, violations
from inspector.systemz.listing import written_at
from inspector.toolchain.backend import ir_to_assembly
from inspector.wording import counted

_HOOK_MARKS = (b"mcount", b"__fentry__", b"__tsan_", b"__cyg_profile_")
_MCOUNT_IN_ASSEMBLY = re.compile(r' asm [a-z ]*"[^"]*mcount')
_MOST_EVIDENCE = 3


def code_findings(unit: Unit, options: BuildOptions, progress: Progress = no_progress) -> list[Finding]:
    """Generates no more code than the verdict needs."""
    module = parse(unit.stages[-1].ir) if unit.stages else None
    if module and unit.assembly is None:
        return _ir_findings(unit, module, options, progress)
    content = Path(unit.path).read_bytes() if unit.assembly is None else unit.assembly.encode()
    has_hooks = any(mark in content for mark in _HOOK_MARKS) or (module and _samples(module))
    asked = options.mcount and not options.race_probes and "-mnop-mcount" not in options.compiler_flags
    wants_mcount = asked and module is None
    functions = unit_code(unit, progress).functions() if has_hooks or wants_mcount else []
    found = findings_of(functions, unit, module)
    if wants_mcount and functions and not any(is_profiled(called_names(each)) for each in functions):
        message = f"mcount was asked for, but no function in {Path(unit.path).name} calls it"
        found.append(Finding(FindingKind.MCOUNT_CONTRACT, Severity.WARNING, message, (Location(unit.path),)))
    return found


def findings_of(functions: Sequence[Function], unit: Unit, module: Module | None) -> list[Finding]:
    """One finding for each defect, with all the functions that have it. `module` says which hooks are due."""
    groups = defaultdict[tuple[FindingKind, str], list[tuple[Location, str]]](list)
    for function in functions:
        source = module.function(function.name) if module else None
        for kind, cause, line, proof in _defects(function, source):
            place = source.location if source and source.is_definition else Location()
            if not place.line:
                file, line = (
                    written_at(unit.assembly or "", line) if unit.language is Language.ASSEMBLY else ("", 0)
                )
                place = Location(file or unit.path, line, function.name)
            groups[kind, cause].append((place, proof))
    findings = []
    for (kind, cause), cases in groups.items():
        places = tuple(place for place, _ in cases)
        others = len(places) - 1
        more = f". The same holds for {counted(others, 'more function')}" if others else ""
        evidence = tuple(Evidence(proof) for _, proof in cases[:_MOST_EVIDENCE] if proof)
        message = f"{demangle(places[0].function)} {cause}{more}"
        findings.append(Finding(kind, Severity.ERROR, message, places, evidence=evidence))
    return findings


def _defects(function: Function, source: IrFunction | None) -> Iterator[tuple[FindingKind, str, int, str]]:
    for kind, cause, instruction in violations(function):
        proof = f"{function.name}+{instruction.address - function.address}: {function.text(instruction)}"
        yield kind, cause, function.line(instruction), proof
    hook = _wanted_hook(source) if source else ""
    if hook and hook not in called_names(function):
        cause = f"asks for the entry hook {hook}, but its code has no such call"
        if hook not in ("mcount", abi.FENTRY):
            cause += ": LLVM's SystemZ back end emits only a hook named mcount"
        yield FindingKind.MCOUNT_CONTRACT, cause, 0, ""


def _wanted_hook(function: IrFunction) -> str:
    attributes = function.attributes
    if "naked" in attributes or NOP_MCOUNT in attributes or function.is_available_externally:
        return ""
    if attributes.get(FENTRY_CALL) == "true":
        return abi.FENTRY
    return (attributes.get(SYSTEMZ_ENTRY) or attributes.get(ENTRY + INLINED)).removeprefix("\x01")


def _samples(module: Module) -> list[str]:
    """The shortest function that asks for each hook. The back end treats them all alike."""
    if not any(name in module.outside_functions for name in (SYSTEMZ_ENTRY, ENTRY + INLINED, FENTRY_CALL)):
        return []
    longest_first = sorted(module.functions, key=lambda function: function.first - function.last)
    return list({hook: each.name for each in longest_first if (hook := _wanted_hook(each))}.values())


def _ir_findings(unit: Unit, module: Module, options: BuildOptions, progress: Progress) -> list[Finding]:
    def judge(ir: str) -> list[Finding]:
        assembly = ir_to_assembly(ir, unit.triple, unit.codegen_flags, options.compiler, progress)
        found = findings_of(assembled(assembly, progress).functions(), unit, module)
        # The passes have already reported any instrumented naked function.
        return [finding for finding in found if finding.kind is FindingKind.MCOUNT_CONTRACT]

    # IR that calls mcount itself, directly or in inline assembly, may do so differently in each function.
    if not any(map(module.function, abi.MCOUNT_NAMES)) and not _MCOUNT_IN_ASSEMBLY.search(module.text):
        samples = _samples(module)
        if not samples or not judge(cut_functions(module, samples)):
            return []
    return judge(module.text)
