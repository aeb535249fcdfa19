"""Calls to profiling hooks at a function's entry and returns, as LLVM's EntryExitInstrumenter makes them."""

import re
from collections.abc import Sequence

from inspector.ir.attributes import string_attribute
from inspector.ir.module import Function, Module
from inspector.ir.syntax import global_reference
from inspector.ir.triples import architecture
from inspector.model.build import Stage
from inspector.model.errors import InputError
from inspector.passes.editor import Editor
from inspector.passes.exits import exit_points

PASS_NAME = "entry-exit"
BEFORE_INLINING, AFTER_INLINING = "entry-exit (pre-inline)", "entry-exit (post-inline)"
ENTRY, EXIT, INLINED = "instrument-function-entry", "instrument-function-exit", "-inlined"
SYSTEMZ_ENTRY = "systemz-instrument-function-entry"

PROFILE_ENTER, PROFILE_EXIT = "__cyg_profile_func_enter", "__cyg_profile_func_exit"
MCOUNT_FAMILY = (
    *("mcount", ".mcount", "_mcount", "__mcount", "\x01mcount", "\x01_mcount"),
    *("llvm.arm.gnu.eabi.mcount", "__cyg_profile_func_enter_bare"),
)
HOOKS = (PROFILE_ENTER, PROFILE_EXIT, *MCOUNT_FAMILY)

_PASSES_RETURN_ADDRESS = ("aarch64", "riscv", "loongarch", "arm64")
_SCOPE_LINE = re.compile(r" scopeLine: (\d+)")


def calls_of(names: Sequence[str], others: str = "") -> re.Pattern[str]:
    """Matches each line that calls one of these hooks, or one whose reference matches `others`."""
    callees = "|".join(filter(None, [*(re.escape(global_reference(name)) for name in names), others]))
    return re.compile(rf"^  (?:(?:no)?tail )?call void (?:{callees})\(.*", re.MULTILINE)


def wants_hooks(module: Module, after_inlining: bool) -> bool:
    names = _attribute_names(after_inlining)
    mentioned = '"instrument-function-' in module.text  # spares reading a module that no pass will
    return mentioned and any(function.attributes.get(name) for function in module.functions for name in names)


def add_hooks(stage: Stage, after_inlining: bool, mcount_after_prologue: bool = False) -> Stage:
    """`mcount_after_prologue` calls mcount on SystemZ as on other targets, as Clang 19 does."""
    editor = Editor(stage, PASS_NAME)
    for function in editor.module.functions:
        _Hooks(editor, function, mcount_after_prologue).add(*_attribute_names(after_inlining))
    return editor.finish(AFTER_INLINING if after_inlining else BEFORE_INLINING)


def return_address(editor: Editor) -> tuple[str, str]:
    """A new value that holds the function's return address, and the line that computes it."""
    attributes = "nocallback nofree nosync nounwind willreturn memory(none)"
    intrinsic = editor.declare("ptr", "llvm.returnaddress", "i32 immarg", attributes)
    value = editor.fresh("return_address")
    return value, f"  {value} = call ptr {intrinsic}(i32 0)"


def _attribute_names(after_inlining: bool) -> tuple[str, str]:
    return (ENTRY + INLINED, EXIT + INLINED) if after_inlining else (ENTRY, EXIT)


class _Hooks:
    def __init__(self, editor: Editor, function: Function, mcount_after_prologue: bool) -> None:
        self._editor = editor
        self._function = function
        self._on_systemz = architecture(function.module.triple) == "s390x"
        self._mcount_after_prologue = mcount_after_prologue
        self._new_attributes: list[str] = []

    def add(self, entry_attribute: str, exit_attribute: str) -> None:
        editor, function = self._editor, self._function
        asked = {
            name: hook
            for name in (entry_attribute, exit_attribute)
            if (hook := function.attributes.get(name))
        }
        if not asked:
            editor.remark(function, None, "no hooks", "the function's attributes ask for none")
        elif "naked" in function.attributes:
            editor.remark(
                function, None, "no hooks", "the function is naked: a call would clobber its registers"
            )
        elif function.is_available_externally:
            rule = "the function is available_externally: its address may exist nowhere"
            editor.remark(function, None, "no hooks", rule)
        else:
            if exit_attribute in asked:
                self._add_exits(asked[exit_attribute], exit_attribute)
            if entry_attribute in asked:
                self._add_entry(asked[entry_attribute], entry_attribute)
            editor.set_attributes(function, function.attributes.changed(self._new_attributes, remove=asked))

    def _add_entry(self, hook: str, attribute: str) -> None:
        editor, function = self._editor, self._function
        if lines := self._call(hook):
            scope_line = _SCOPE_LINE.search(function.module.metadata.nodes.get(function.subprogram, ""))
            suffix = editor.debug_suffix(function, line=int(scope_line[1]) if scope_line else 0)
            editor.insert_at_entry(function, *(line + suffix for line in lines))
            rule = f'"{attribute}" asks for it'
            if self._on_systemz and hook in MCOUNT_FAMILY:
                rule = "the fault mcount-after-prologue calls it as an ordinary function"
            editor.remark(function, None, "entry hook inserted", rule, f"{_shown(hook)}: {rule}")

    def _add_exits(self, hook: str, attribute: str) -> None:
        editor, function = self._editor, self._function
        points = list(exit_points(function, ["ret"]))
        for point in points:
            if lines := self._call(hook):
                suffix = editor.debug_suffix(function, point)
                editor.insert_before(point.first, *(line + suffix for line in lines))
                rule = (
                    "nothing may follow a musttail call, so it goes first"
                    if point.tail
                    else f'"{attribute}" asks for it'
                )
                editor.remark(function, point, "exit hook inserted", rule, f"{_shown(hook)}: {rule}")
        if not points:
            editor.remark(function, None, "no exit hook", "the function never returns")
        for resume in exit_points(function, ["resume"]):
            editor.remark(
                function, resume, "no exit hook", "an exception leaves here, and unwinding gets none"
            )

    def _call(self, hook: str) -> list[str]:
        """The lines that call the hook; none when the back end will."""
        editor, function = self._editor, self._function
        triple = function.module.triple
        lines, arguments = [], []
        if hook not in HOOKS:
            known = ", ".join(_shown(name) for name in HOOKS if name[0] != "\x01")
            message = (
                f"{function.name} asks for the hook '{hook}', whose arguments are unknown. Known: {known}"
            )
            raise InputError(message, function.location if function.subprogram else None)
        if hook in MCOUNT_FAMILY and self._on_systemz and not self._mcount_after_prologue:
            self._leave_to_prologue(hook)
            return []
        if hook == "__mcount" and "-aix" in triple:
            cell = global_reference(f"mcount.cell.{function.first}{editor.fresh('cell')[5:]}")
            editor.define(cell, f"{cell} = internal global {function.module.layout.pointer_integer} 0")
            arguments = [cell]
        elif hook not in MCOUNT_FAMILY or triple.startswith(_PASSES_RETURN_ADDRESS):
            value, line = return_address(editor)
            lines = [line]
            own_address = function.module.layout.as_data_pointer(function.reference)
            arguments = [value] if hook in MCOUNT_FAMILY else [own_address, value]
        callee = editor.declare("void", hook, ", ".join(["ptr"] * len(arguments)))
        return [*lines, f"  call void {callee}({', '.join(f'ptr {argument}' for argument in arguments)})"]

    def _leave_to_prologue(self, hook: str) -> None:
        self._new_attributes.append(string_attribute(SYSTEMZ_ENTRY, hook))
        rule = "on SystemZ, mcount must run before the frame exists, so the back end calls it"
        if hook != "mcount":
            rule = "on SystemZ the back end calls only mcount, so this hook will be lost"
        self._editor.remark(
            self._function, None, "hook left to the prologue", rule, f"{_shown(hook)}: {rule}"
        )


def _shown(hook: str) -> str:
    return hook.removeprefix("\x01")
