"""What is wrong with IR, found from the IR alone."""

import re

from inspector.ir.instructions import CALLS, parse_call
from inspector.ir.module import Function, Module
from inspector.ir.names import demangle
from inspector.ir.syntax import GLOBAL
from inspector.model.finding import Evidence, Finding, FindingKind, Severity
from inspector.model.location import Location
from inspector.passes.entry_exit import HOOKS

INDIRECT_CALL_HOOK = "__counters_indirect_call"

_HOOK_PREFIXES = (
    "__fentry__",
    INDIRECT_CALL_HOOK,
    "__tsan_",
    "__asan_",
    "__hwasan_",
    "__msan_",
    "__ubsan_",
    "__sanitizer_cov_",
)
_CULPRIT = re.compile(r"[ %@!#]|(?:ptr|label|i\d+|define|declare|void|metadata)\b")
_DEBUG_INFORMATION = re.compile(r"!DI[A-Z]\w+\(|#dbg|llvm\.dbg")  # LLVM's tools drop it if broken, and go on
_MOST_COMPLAINTS = 50
_MOST_CULPRIT_LINES = 6


def is_hook(name: str) -> bool:
    """Whether only instrumentation calls this function."""
    return name in HOOKS or name.startswith(_HOOK_PREFIXES)


def instrumented_naked_functions(module: Module) -> list[Finding]:
    findings = []
    for function in module.functions if " naked " in module.text else ():
        if "naked" in function.attributes:
            callees = (parse_call(i).callee for i in function.instructions if i.opcode in CALLS)
            if hooks := [name for name in callees if is_hook(name)]:
                message = (
                    f"the naked function {demangle(function.name)} calls {demangle(hooks[0])}. It has no "
                    "prologue, so the call clobbers the registers that its assembly expects"
                )
                findings.append(
                    Finding(FindingKind.NAKED_INSTRUMENTED, Severity.ERROR, message, (function.location,))
                )
    return findings


def verifier_findings(complaints: str, module: Module, path: str) -> list[Finding]:
    """The verifier prints each complaint on a line, and then the values that it is about."""
    groups: list[list[str]] = []
    for line in filter(None, complaints.splitlines()):
        if groups and _CULPRIT.match(line):
            groups[-1].append(line)
        else:
            groups.append([line])
    findings = [
        _invalid_ir(module, path, complaint, culprits) for complaint, *culprits in groups[:_MOST_COMPLAINTS]
    ]
    return list(dict.fromkeys(findings))


def _invalid_ir(module: Module, path: str, complaint: str, culprits: list[str]) -> Finding:
    function = _function_about(module, complaint, culprits)
    location = function.location if function else Location()
    subject = demangle(function.name) if function else "the IR"
    only_debug_information = "!dbg" in complaint or _DEBUG_INFORMATION.search(
        " ".join([complaint, *culprits])
    )
    return Finding(
        FindingKind.INVALID_IR,
        Severity.WARNING if only_debug_information else Severity.ERROR,
        f"LLVM 22's verifier rejects {subject}: {complaint}",
        (location if location.file else Location(path, function=location.function),),
        evidence=tuple(Evidence(line.strip()) for line in culprits[:_MOST_CULPRIT_LINES]),
    )


def _function_about(module: Module, complaint: str, culprits: list[str]) -> Function | None:
    for culprit in culprits:
        name = GLOBAL.fullmatch(culprit.removeprefix("ptr "))
        if name and name[0] in module.callables:
            return module.callables[name[0]]
    if "naked function" in complaint:
        return next(filter(_uses_its_parameters, module.functions), None)
    for culprit in culprits:
        instruction = re.split(r" #\d|, !", culprit)[0]  # the verifier numbers these anew
        if culprit.startswith("  ") and module.text.count("\n" + instruction) == 1:
            return module.function_at(module.text.count("\n", 0, module.text.index("\n" + instruction) + 1))
    return None


def _uses_its_parameters(function: Function) -> bool:
    return "naked" in function.attributes and any(
        re.search(rf"{re.escape(parameter.value)}(?![-\w.$])", instruction.operands)
        for parameter in function.parameters
        for instruction in function.instructions
    )
