"""Gives functions the attributes that Clang's driver gives them for an instrumentation flag."""

from inspector.ir.attributes import Attributes, string_attribute
from inspector.ir.function import Function
from inspector.ir.module import Module
from inspector.ir.names import demangle
from inspector.ir.retarget import architecture
from inspector.model.build import Stage
from inspector.model.options import BuildOptions
from inspector.passes.editor import Editor
from inspector.passes.entry_exit import ENTRY, EXIT, INLINED, PROFILE_ENTER, PROFILE_EXIT, SYSTEMZ_ENTRY
from inspector.passes.tsan.function import NO_CHECKING, OPTED_OUT, SANITIZE

PASS_NAME = "mark"
_FENTRY = "fentry-call"
_MCOUNT_MARKS = (ENTRY + INLINED, SYSTEMZ_ENTRY, _FENTRY)


def mark(stage: Stage, options: BuildOptions) -> Stage | None:
    """None if the options ask for nothing new."""
    editor = Editor(stage, PASS_NAME)
    module = editor.module
    flags = {
        "--tsan": (options.tsan, (SANITIZE, NO_CHECKING), [SANITIZE]),
        "--hooks": (
            options.hooks,
            (ENTRY,),
            [string_attribute(ENTRY, PROFILE_ENTER), string_attribute(EXIT, PROFILE_EXIT)],
        ),
        "--mcount": (
            options.mcount,
            _MCOUNT_MARKS,
            _mcount_attributes(module.triple, options.compiler_flags),
        ),
    }
    wanted = {
        flag: (marks, added)
        for flag, (given, marks, added) in flags.items()
        if given and not _clang_has_marked(module, marks)
    }
    if not wanted and not options.noinline:
        return None
    changed = False
    for function in module.functions:
        attributes = function.attributes
        for flag, (marks, added) in wanted.items():
            if flag == "--tsan" and OPTED_OUT in attributes:
                editor.remark(function, None, "not marked", f"the function has {OPTED_OUT}")
            elif not any(name in attributes for name in marks):
                attributes = attributes.changed(added)
                editor.remark(function, None, "marked", f"{flag} asks for {' '.join(added)}")
        attributes = _with_noinline(editor, function, attributes, options.noinline)
        if attributes is not function.attributes:
            editor.set_attributes(function, attributes)
            changed = True
    return editor.finish() if changed else None


def _clang_has_marked(module: Module, marks: tuple[str, ...]) -> bool:
    """Then a function without the mark has opted out in the source, as with `no_sanitize("thread")`."""
    return (
        '!{!"' in module.outside_functions
        and "clang version" in module.outside_functions
        and any(name in function.attributes for function in module.functions for name in marks)
    )


def _with_noinline(
    editor: Editor, function: Function, attributes: Attributes, names: tuple[str, ...]
) -> Attributes:
    readable = demangle(function.name) if names else ""
    if not {function.name, readable, readable.partition("(")[0]}.intersection(names):
        return attributes
    editor.remark(function, None, "marked", "--noinline keeps it out of line")
    return attributes.changed(["noinline"], remove=["alwaysinline", "inlinehint"])


def _mcount_attributes(triple: str, compiler_flags: tuple[str, ...]) -> list[str]:
    if "-mfentry" in compiler_flags:
        extras = [
            string_attribute(flag[1:])
            for flag in ("-mnop-mcount", "-mrecord-mcount")
            if flag in compiler_flags
        ]
        return [string_attribute(_FENTRY, "true"), *extras]
    # mcount finds its caller's caller through the frame pointer.
    return [string_attribute(ENTRY + INLINED, _mcount_name(triple)), string_attribute("frame-pointer", "all")]


def _mcount_name(triple: str) -> str:
    name = architecture(triple)
    if "-apple-" in triple:
        return "\x01mcount"
    if "-aix" in triple or "bsd" in triple:
        return ".mcount" if "freebsd" in triple and name != "riscv64" else "__mcount"
    if name.startswith("aarch64"):
        return "\x01_mcount"
    if name.startswith(("arm", "thumb")):
        return "llvm.arm.gnu.eabi.mcount" if "gnueabi" in triple else "\x01mcount"
    return (
        "_mcount" if name.startswith(("powerpc", "ppc", "riscv", "loongarch", "mips", "sparc")) else "mcount"
    )
