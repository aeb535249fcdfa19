"""Gives functions the attributes that Clang's driver gives them for the user's flags."""

from typing import NamedTuple

from inspector.ir.attributes import Attributes, string_attribute
from inspector.ir.module import Function, Module
from inspector.ir.names import is_named
from inspector.ir.triples import architecture
from inspector.model.build import Stage
from inspector.model.options import BuildOptions
from inspector.passes.editor import Editor
from inspector.passes.entry_exit import ENTRY, EXIT, INLINED, PROFILE_ENTER, PROFILE_EXIT
from inspector.passes.flags import PROFILING, with_flags
from inspector.passes.tsan.function import NO_CHECKING, OPTED_OUT, SANITIZE

PASS_NAME = "mark"


class _Request(NamedTuple):
    flag: str
    signs: tuple[str, ...]  # attributes that show that a function has been marked for it
    added: list[str]


def mark(stage: Stage, options: BuildOptions) -> Stage | None:
    """None if the options ask for nothing new."""
    editor = Editor(stage, PASS_NAME)
    requests = [
        request
        for request in _requests(editor.module, options)
        if not _clang_has_marked(editor.module, request)
    ]
    changed = False
    for function in editor.module.functions:
        attributes = function.attributes
        for flag, signs, added in requests:
            if SANITIZE in added and OPTED_OUT in attributes:
                editor.remark(function, None, "not marked", f"the function has {OPTED_OUT}")
            elif not any(name in attributes for name in signs):
                attributes = attributes.changed(added)
                editor.remark(function, None, "marked", f"{flag} asks for {' '.join(added)}")
        attributes = with_flags(
            _with_noinline(editor, function, attributes, options.noinline), options.compiler_flags
        )
        if attributes is not function.attributes:
            editor.set_attributes(function, attributes)
            changed = True
    return editor.finish() if changed else None


def _requests(module: Module, options: BuildOptions) -> list[_Request]:
    requests = []
    if options.tsan:
        requests.append(_Request("--tsan", (SANITIZE, NO_CHECKING), [SANITIZE]))
    if options.hooks:
        hooks = [string_attribute(ENTRY, PROFILE_ENTER), string_attribute(EXIT, PROFILE_EXIT)]
        requests.append(_Request("--hooks", (ENTRY,), hooks))
    if options.mcount:
        # mcount finds the caller's return address through the frame pointer; __fentry__ needs none.
        frame = [] if "-mfentry" in options.compiler_flags else [string_attribute("frame-pointer", "all")]
        hook = string_attribute(ENTRY + INLINED, _mcount_name(module.triple))
        requests.append(_Request("--mcount", PROFILING, [hook, *frame]))
    return requests


def _clang_has_marked(module: Module, request: _Request) -> bool:
    """Then a function without the mark has opted out in the source, as with `no_sanitize("thread")`."""
    marked = any(name in function.attributes for function in module.functions for name in request.signs)
    return marked and "clang version" in module.metadata.listed("llvm.ident")


def _with_noinline(
    editor: Editor, function: Function, attributes: Attributes, names: tuple[str, ...]
) -> Attributes:
    if not is_named(function.name, names):
        return attributes
    editor.remark(function, None, "marked", "--noinline keeps it out of line")
    return attributes.changed(["noinline"], remove=["alwaysinline", "inlinehint"])


def _mcount_name(triple: str) -> str:
    name = architecture(triple)
    if "-apple-" in triple:
        return "\x01mcount"
    if "freebsd" in triple and name == "x86_64":
        return ".mcount"
    if "-aix" in triple or "netbsd" in triple or "openbsd" in triple:
        return "__mcount"
    if name.startswith("aarch64"):
        return "\x01_mcount"
    if name.startswith(("arm", "thumb")):
        return "llvm.arm.gnu.eabi.mcount" if "gnueabi" in triple else "\x01mcount"
    return "_mcount" if name.startswith(("powerpc", "ppc", "riscv", "loongarch", "mips")) else "mcount"
