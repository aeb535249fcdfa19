"""Changes to a few functions' IR that ask the back end for another prologue."""

import re
from collections.abc import Callable, Sequence

from inspector.ir.attributes import Attributes, string_attribute
from inspector.ir.function import Function
from inspector.ir.module import parse
from inspector.ir.syntax import global_reference
from inspector.passes.entry_exit import ENTRY, EXIT, HOOKS, INLINED, MCOUNT_FAMILY, SYSTEMZ_ENTRY

FENTRY_CALL, NOP_MCOUNT, _RECORD_MCOUNT = "fentry-call", "mnop-mcount", "mrecord-mcount"
_PROTECTORS = ("ssp", "sspstrong", "sspreq")
_ATTRIBUTE_OF_FLAG = {
    "-mpacked-stack": '"packed-stack"',
    "-msoft-float": '"use-soft-float"="true"',
    "-fstack-clash-protection": '"probe-stack"="inline-asm"',
    "-fno-omit-frame-pointer": '"frame-pointer"="all"',
    "-fstack-protector": "ssp",
    "-fstack-protector-strong": "sspstrong",
    "-fstack-protector-all": "sspreq",
}
_FEATURE_OF_FLAG = {"-mbackchain": "+backchain", "-msoft-float": "+soft-float"}
_PROFILING = (ENTRY + INLINED, SYSTEMZ_ENTRY, FENTRY_CALL)
_INSTRUMENTATION = (*_PROFILING, ENTRY, EXIT, EXIT + INLINED, NOP_MCOUNT, _RECORD_MCOUNT)


def _call_of(names: Sequence[str], pattern: str = "") -> re.Pattern[str]:
    callees = "|".join(re.escape(global_reference(name)) for name in names)
    return re.compile(rf"^  (?:(?:no)?tail )?call void (?:{callees}{pattern})\(.*", re.MULTILINE)


_HOOK_CALL = _call_of(HOOKS, r"|@__tsan_(?!mem|atomic)\w+")
_MCOUNT_CALL = _call_of([name for name in MCOUNT_FAMILY if "mcount" in name])
_ANY_INSTRUMENTATION = re.compile(
    r'instrument-function-e|"fentry-call"|@"?[\\01._]*mcount\b|@__(?:tsan_|cyg_prof)'
)


def is_instrumented(ir: str) -> bool:
    return bool(_ANY_INSTRUMENTATION.search(ir))


def with_flags(ir: str, flags: Sequence[str]) -> str:
    """Gives the functions the attributes that Clang's front end would for these flags."""
    added = [_ATTRIBUTE_OF_FLAG[flag] for flag in flags if flag in _ATTRIBUTE_OF_FLAG]
    features = [_FEATURE_OF_FLAG[flag] for flag in flags if flag in _FEATURE_OF_FLAG]
    fentry = [string_attribute(name) for name in (NOP_MCOUNT, _RECORD_MCOUNT) if f"-{name}" in flags]

    def change(function: Function) -> Attributes:
        attributes = function.attributes
        if "naked" in attributes:
            return attributes
        attributes = attributes.changed(added, _PROTECTORS if set(added) & set(_PROTECTORS) else ())
        if features:
            value = ",".join(filter(None, [attributes.get("target-features"), *features]))
            attributes = attributes.changed([string_attribute("target-features", value)])
        if "-mfentry" in flags and any(name in attributes for name in _PROFILING):
            attributes = attributes.changed([string_attribute(FENTRY_CALL, "true"), *fentry], _PROFILING)
        return attributes

    return _with_attributes(ir, change) if added or features or "-mfentry" in flags else ir


def without_instrumentation(ir: str) -> str:
    def change(function: Function) -> Attributes:
        attributes = function.attributes
        is_profiled = any(name in attributes for name in _PROFILING) or _calls_mcount(function)
        # -pg also keeps the frame pointer, which otherwise only unoptimised code does.
        forced = ["frame-pointer"] if is_profiled and "optnone" not in attributes else []
        return attributes.changed(remove=[*_INSTRUMENTATION, *forced])

    return _HOOK_CALL.sub("", _with_attributes(ir, change))


def with_mcount_in_prologue(ir: str) -> str:
    """Another target calls mcount from the IR. On SystemZ the pass leaves that to the back end."""

    def change(function: Function) -> Attributes:
        asks = _calls_mcount(function) or "mcount" in function.attributes.get(ENTRY + INLINED)
        if not asks:
            return function.attributes
        return function.attributes.changed([string_attribute(SYSTEMZ_ENTRY, "mcount")], [ENTRY + INLINED])

    return _MCOUNT_CALL.sub("", _with_attributes(ir, change))


def _calls_mcount(function: Function) -> bool:
    return any(map(_MCOUNT_CALL.match, function.module.lines[function.first : function.last]))


def _with_attributes(ir: str, change: Callable[[Function], Attributes]) -> str:
    module = parse(ir)
    lines = list(module.lines)
    first_free = max((int(group[1:]) for group in module.group_texts), default=0) + 1
    groups: dict[str, str] = {}
    for function in module.functions:
        text = str(change(function))
        group = groups.setdefault(text, f"#{first_free + len(groups)}") if text else ""
        lines[function.first] = function.header_with_group(group)
    return "\n".join([*lines, *(f"attributes {group} = {{ {text} }}" for text, group in groups.items()), ""])
