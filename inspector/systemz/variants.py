"""Changes to a few functions' IR that ask the back end for another prologue."""

import re
from collections.abc import Callable, Sequence

from inspector.ir.attributes import Attributes, string_attribute
from inspector.ir.module import Function
from inspector.model.build import Stage
from inspector.passes import flags as front_end
from inspector.passes.editor import Editor
from inspector.passes.entry_exit import ENTRY, EXIT, HOOKS, INLINED, MCOUNT_FAMILY, SYSTEMZ_ENTRY, calls_of

_INSTRUMENTATION = (
    *front_end.PROFILING,
    ENTRY,
    EXIT,
    EXIT + INLINED,
    front_end.NOP_MCOUNT,
    front_end.RECORD_MCOUNT,
    "function-instrument",  # XRay's
    "xray-instruction-threshold",
)
_HOOK_CALL = calls_of(HOOKS, r"@__tsan_(?!mem|atomic)\w+")
_MCOUNT_CALL = calls_of([name for name in MCOUNT_FAMILY if "mcount" in name])
_ANY_INSTRUMENTATION = re.compile(
    r'instrument-function-e|"fentry-call"|"xray-(?:always|instruction)|@"?[\\01._]*mcount\b|@__(?:tsan_|cyg_prof)'
)


def is_instrumented(ir: str) -> bool:
    return bool(_ANY_INSTRUMENTATION.search(ir))


def with_flags(ir: str, flags: Sequence[str]) -> str:
    return _with_attributes(ir, lambda function: front_end.with_flags(function.attributes, flags))


def without_instrumentation(ir: str) -> str:
    def change(function: Function) -> Attributes:
        attributes = function.attributes
        is_profiled = any(name in attributes for name in front_end.PROFILING) or _calls_mcount(function)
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
    editor = Editor(Stage("", ir), "")
    for function in editor.module.functions:
        if (attributes := change(function)) is not function.attributes:
            editor.set_attributes(function, attributes)
    return editor.finish().ir
