"""Has Clang print one function at each pass of the optimiser and of the back end."""

import re
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from inspector.ir.module import Module
from inspector.model.progress import Progress
from inspector.toolchain.cache import cached_value, digest, exclusively, scratch_folder
from inspector.toolchain.compiler import Tool
from inspector.toolchain.process import Command, run_checked, run_for_log
from inspector.toolchain.remarks import Decision, read_record, record_flags
from inspector.toolchain.text import read_text, write_text
from inspector.trace.stack_usage import read_stack_usage

ANOTHER_FUNCTIONS_PASS = "a pass on another function"

_VERSION = 2  # of what the cache holds
# An instruction's address tells it from its like, wherever a pass moves it.
_DETAILS = ("-print-inst-addrs", "-print-inst-debug-locs", "-print-mi-addrs", "-print-loop-func-scope")
_BEFORE = re.compile(r"; \*\*\* IR Dump Before (.*?) on (?:(loop \S+) in function )?")
_CHANGES_NOTHING = ("RequireAnalysisPass", "InvalidateAnalysisPass")
_BACK_END_DUMP = re.compile(
    r"^\*\*\* IR Dump (Before|After) (.*?\(([-\w]+)\))(?: on .*)? \*\*\*", re.MULTILINE
)
_SELECTS = re.compile(r"isel$|irtranslator")
_FIRST_IN_BACK_END = "pre-isel-intrinsic-lowering"
_LOOP_PASSES = ("canon-freeze", "loop-reduce", "loop-term-fold")
_AFTER_LOOP_PASSES, _LOOP_PASSES_TITLE = "mergeicmps", "Loop Strength Reduction (loop-reduce)"
# Printing IR in the back end takes a system call for each word. These passes act only on IR with such a word.
_ACTS_ON = {
    "atomic-expand": "atomic|cmpxchg|fence",
    "callbrprepare": "callbr",
    "dwarf-eh-prepare": "personality",
    "expand-reductions": "llvm.vector.reduce",
    "gc-lowering": ' gc "',
    "indirectbr-expand": "indirectbr",
    "interleaved-access": "shufflevector|interleave",
    "objc-arc-contract": "objc",
    "post-inline-ee-instrument": "instrument-function",
    "safe-stack": "safestack",
    "scalarize-masked-mem-intrin": "llvm.masked|llvm.experimental.vector",
    "shadow-stack-gc-lowering": ' gc "',
    "stack-protector": " ssp",
    "x86-lower-amx-intrinsics": "amx",
    "x86-lower-amx-type": "amx",
}


class Dump(Struct, frozen=True):
    pass_name: str  # empty for the code as it came
    text: str  # the function after that pass; empty if it is gone
    loop: str = ""  # such as `loop %for.body`, if the pass ran on one


class OptimiserDumps(Struct, frozen=True):
    dumps: list[Dump]
    decisions: list[Decision]  # in all functions


class BackEndDumps(Struct, frozen=True):
    dumps: list[Dump]
    frame_bytes: int | None  # as -fstack-usage counts it
    is_dynamic: bool


def dump_optimiser(tool: Tool, ir: str | None, function: str, progress: Progress) -> OptimiserDumps:
    """`tool` writes IR. Without `ir`, it names its input itself, and nothing is cached.

    The code is printed before every pass: `-print-changed` says nothing of a pass that deletes its loop, and
    prints twice as often. It goes to files, as LLVM writes to standard error a word at a time.
    """

    def produce() -> OptimiserDumps:
        with scratch_folder() as folder:
            collector = _Collector(folder / "dumps")

            def collect(activity: str, fraction: float | None = None) -> None:
                collector.take_files(all_are_whole=False)  # or a large function's would fill the disk
                progress(activity, fraction)

            output, record = folder / "output.ll", folder / "remarks.yaml"
            options = _llvm_options(function, "-print-before-all", f"-ir-dump-directory={collector.folder}")
            source = [] if ir is None else [write_text(folder / "input.ll", ir)]
            command: Command = [*tool.command, *options, *record_flags(record), *source, "-o", output]
            run_checked(command, "Following the optimiser", collect)
            collector.take_files(all_are_whole=True)
            collector.take(function_text(Module(read_text(output)), function))
            return OptimiserDumps(collector.dumps, [*read_record(read_text(record))])

    if ir is None:
        return produce()
    key = (_VERSION, *tool, ir, function)
    with exclusively(f"passes-{digest(*key)[:2]}", lambda: progress("Following the optimiser", None)):
        return cached_value(key, ".passes", OptimiserDumps, produce)


def optimiser_decisions(tool: Tool, ir: str | None, progress: Progress) -> list[Decision]:
    def produce() -> list[Decision]:
        with scratch_folder() as folder:
            record = folder / "remarks.yaml"
            source = [] if ir is None else [write_text(folder / "input.ll", ir)]
            command: Command = [*tool.command, *record_flags(record), *source, "-o", folder / "output.ll"]
            run_checked(command, "Asking LLVM for its remarks", progress)
            return [*read_record(read_text(record))]

    return (
        produce() if ir is None else cached_value((_VERSION, *tool, ir), ".remarks", list[Decision], produce)
    )


def dump_back_end(tool: Tool, ir: str, function: str, progress: Progress) -> BackEndDumps:
    """`tool` writes assembly. Here `-print-changed` knows only the passes on machine code."""

    def produce() -> BackEndDumps:
        with scratch_folder() as folder:
            names = (each for each in _passes_on_ir(tool, progress) if re.search(_ACTS_ON.get(each, ""), ir))
            options = _llvm_options(
                function,
                "-print-changed=quiet",
                f"-print-after={','.join(names)}",
                f"-print-before={_FIRST_IN_BACK_END},{_AFTER_LOOP_PASSES}",  # once, not for each loop
            )
            source = write_text(folder / "input.ll", ir)
            command: Command = [*tool.command, *options, "-fstack-usage", source, "-o", folder / "output.s"]
            dumps = _back_end_dumps(run_for_log(command, "Following the back end", progress))
            sizes = folder / "output.su"
            frame = next(iter(read_stack_usage(sizes)), None) if sizes.exists() else None
            return BackEndDumps(dumps, frame and frame.size, bool(frame and frame.is_dynamic))

    return cached_value((_VERSION, *tool, ir, function), ".passes", BackEndDumps, produce)


def function_text(module: Module, name: str) -> str:
    """With the comment above it that spells out its attributes."""
    function = module.function(name)
    if function is None or not function.is_definition:
        return ""
    has_comment = module.lines[function.first - 1].startswith("; Function Attrs:")
    return "\n".join(module.lines[function.first - has_comment : function.last + 1])


class _Collector:
    """Credits each change to the pass that the dump before it announced."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self.folder = folder
        self.dumps: list[Dump] = []
        self._announced = ("", "")

    def take_files(self, all_are_whole: bool) -> None:
        files = sorted(self.folder.iterdir(), key=lambda file: int(file.name.partition("-")[0]))
        for file in files if all_are_whole else files[:-1]:
            text = read_text(file)
            file.unlink()
            if header := _BEFORE.match(text):
                self.take(_definition(text))
                name = ANOTHER_FUNCTIONS_PASS if header[1].startswith(_CHANGES_NOTHING) else header[1]
                self._announced = name, header[2] or ""

    def take(self, text: str) -> None:
        if not self.dumps or text != self.dumps[-1].text:
            self.dumps.append(Dump(self._announced[0], text, self._announced[1]))


def _llvm_options(function: str, *options: str) -> list[str]:
    every = (f"-filter-print-funcs={function}", *_DETAILS, *options)
    return [word for option in every for word in ("-mllvm", option)]


def _passes_on_ir(tool: Tool, progress: Progress) -> Sequence[str]:
    """Those that the back end runs on whole functions before it selects instructions."""

    def ask() -> list[str]:
        with scratch_folder() as folder:
            files: Command = [write_text(folder / "empty.ll", ""), "-o", folder / "empty.s"]
            command: Command = [*tool.command, "-mllvm", "-debug-pass=Arguments", *files]
            listed = run_for_log(command, "Listing the passes", progress)
        names = re.findall(r" -(\S+)", listed.partition("Pass Arguments:")[2].partition("\n")[0])
        end = next((number for number, name in enumerate(names) if _SELECTS.search(name)), 0)
        return [name for name in dict.fromkeys(names[:end]) if name not in (*_LOOP_PASSES, "verify")]

    return cached_value((_VERSION, *tool), ".names", list[str], ask)


def _back_end_dumps(log: str) -> list[Dump]:
    dumps: list[Dump] = []
    parts = iter(_BACK_END_DUMP.split(log)[1:])
    for moment, title, argument, printed in zip(parts, parts, parts, parts, strict=True):
        start = printed.find("# Machine code for function ")
        text = printed[start : printed.rfind("\n# End machine code")] if start >= 0 else _definition(printed)
        if moment == "Before":
            title = _LOOP_PASSES_TITLE if argument == _AFTER_LOOP_PASSES else ""
        if text and not (dumps and text == dumps[-1].text):
            dumps.append(Dump(title, text))
    return dumps


def _definition(printed: str) -> str:
    start = printed.find("\ndefine ")
    if start < 0:
        return ""
    comment = printed.rfind("\n; Function Attrs:", 0, start)
    return printed[(start if comment < 0 else comment) + 1 : printed.find("\n}", start) + 2]
