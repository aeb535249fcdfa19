"""Instruments a module: each of its functions, and a constructor that starts the runtime."""

import re

from inspector.ir.module import Function, Module
from inspector.ir.syntax import split_operands, split_type
from inspector.model.build import Stage
from inspector.model.progress import Progress, no_progress
from inspector.passes.editor import Editor
from inspector.passes.tsan.accesses import COUNTER_SECTION
from inspector.passes.tsan.function import NO_CHECKING, OPTED_OUT, SANITIZE, FunctionInstrumenter
from inspector.passes.tsan.options import TsanOptions
from inspector.passes.tsan.runtime import HOOK_PREFIX, runtime_call

PASS_NAME, MODULE_PASS_NAME = "tsan", "tsan-module"
CONSTRUCTOR = "tsan.module_ctor"

_DONE_FLAG = '!"nosanitize_thread"'
_DEFAULT_ATTRIBUTES = {
    '!"uwtable", i32 1}': "uwtable(sync)",
    '!"uwtable", i32 2}': "uwtable",
    '!"frame-pointer", i32 1}': '"frame-pointer"="non-leaf"',
    '!"frame-pointer", i32 2}': '"frame-pointer"="all"',
    '!"frame-pointer", i32 4}': '"frame-pointer"="non-leaf-no-reserve"',
}
_FLAGS_NAME = "llvm.module.flags"
_FLAGS = f"!{_FLAGS_NAME} = "


def wants_tsan(module: Module) -> bool:
    return any(SANITIZE in f.attributes or NO_CHECKING in f.attributes for f in module.functions)


def add_tsan(
    stage: Stage,
    options: TsanOptions,
    instrument_naked: bool = False,
    progress: Progress = no_progress,
    *,
    with_constructor: bool = True,
) -> Stage:
    """`instrument_naked` leaves out the exemption of naked functions, as LLVM once did."""
    editor = Editor(stage, PASS_NAME)
    module = editor.module
    repeated = _has_run(module)
    has_counters = bool(COUNTER_SECTION.search(module.outside_functions))
    for function in module.functions:
        progress("Running the TSan pass", function.first / len(module.lines))
        if exemption := _exemption(function, instrument_naked, repeated):
            editor.remark(function, None, "function not instrumented", exemption)
        else:
            FunctionInstrumenter(editor, function, options, has_counters).instrument()
            function.forget_body()
    if with_constructor:
        _add_constructor(editor)
    return editor.finish()


def add_tsan_constructor(stage: Stage) -> Stage:
    editor = Editor(stage, MODULE_PASS_NAME)
    _add_constructor(editor)
    return editor.finish()


def _has_run(module: Module) -> bool:
    return _DONE_FLAG in module.metadata.listed(_FLAGS_NAME) or module.function(CONSTRUCTOR) is not None


def _exemption(function: Function, instrument_naked: bool, repeated: bool) -> str | None:
    if function.name == CONSTRUCTOR:
        return "it starts TSan's runtime"
    if repeated and any(
        f" @{HOOK_PREFIX}" in line for line in function.module.lines[function.first : function.last]
    ):
        return "it has TSan's hooks already"  # where opt would add a second set
    if "naked" in function.attributes and not instrument_naked:
        return "the function is naked: a call would clobber its registers"
    return f"the function has {OPTED_OUT}" if OPTED_OUT in function.attributes else None


def _add_constructor(editor: Editor) -> None:
    if _has_run(editor.module):
        editor.module_remark("no constructor added", "TSan has run on this module before")
        return
    reference = f"@{CONSTRUCTOR}"
    body = f"  {runtime_call(editor, 'init')}\n  ret void"
    group = editor.attribute_group(_constructor_attributes(editor.module))
    editor.define(reference, f"define internal void {reference}() {group} {{\n{body}\n}}")
    layout = editor.module.layout
    entry = f"{{ i32 0, {layout.code_pointer} {reference}, ptr null }}"
    _append_to_array(editor, "@llvm.global_ctors", f"{{ i32, {layout.code_pointer}, ptr }}", entry)
    _append_to_array(
        editor, "@llvm.used", "ptr", layout.as_data_pointer(reference), ', section "llvm.metadata"'
    )
    flag = editor.node(f"!{{i32 4, {_DONE_FLAG}, i32 1}}")
    index = editor.module.line_starting(_FLAGS)
    if index is None:
        editor.define(_FLAGS, f"{_FLAGS}!{{{flag}}}")
    else:
        editor.replace_line(
            index, f"{_FLAGS}!{{{', '.join([*re.findall(r'![0-9]+', editor.line(index)), flag])}}}"
        )
    editor.module_remark(
        "constructor added", f"{CONSTRUCTOR} starts the runtime before any other constructor"
    )


def _constructor_attributes(module: Module) -> str:
    """Those that the module's flags give to every function that a pass creates."""
    flags = module.metadata.listed(_FLAGS_NAME)
    return " ".join(
        ["nounwind", *(attribute for flag, attribute in _DEFAULT_ATTRIBUTES.items() if flag in flags)]
    )


def _append_to_array(
    editor: Editor, reference: str, element_type: str, element: str, properties: str = ""
) -> None:
    elements = []
    if variable := editor.module.variables.get(reference):
        initialiser = split_type(split_operands(variable.rest)[0])[1]
        elements = split_operands(initialiser[1:-1]) if initialiser.startswith("[") else []
    elements.append(f"{element_type} {element}")
    array = f"[{len(elements)} x {element_type}] [{', '.join(elements)}]"
    text = f"{reference} = appending global {array}{properties}"
    index = editor.module.line_starting(f"{reference} = ")
    if index is None:
        editor.define(reference, text)
    else:
        editor.replace_line(index, text)
