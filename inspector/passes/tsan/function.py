"""Instruments one function."""

from inspector.ir.instructions import Instruction, parse_call
from inspector.ir.module import Function
from inspector.passes.editor import Editor
from inspector.passes.entry_exit import return_address
from inspector.passes.exits import exit_points, route_exceptions, uses_funclets
from inspector.passes.tsan.accesses import SKIPPED, PlainAccess, PlainAccesses
from inspector.passes.tsan.atomics import SINGLE_THREAD, instrument_atomic
from inspector.passes.tsan.library_calls import MEMORY_INTRINSIC, keep_library_call, replace_memory_intrinsic
from inspector.passes.tsan.options import TsanOptions, switched_off
from inspector.passes.tsan.runtime import HOOK_PREFIX, runtime_call

SANITIZE = "sanitize_thread"
NO_CHECKING = "sanitize_thread_no_checking_at_run_time"
OPTED_OUT = "disable_sanitizer_instrumentation"

_UNMARKED = f"the function lacks {SANITIZE}"


class FunctionInstrumenter:
    def __init__(self, editor: Editor, function: Function, options: TsanOptions, has_counters: bool) -> None:
        self._editor = editor
        self._function = function
        self._options = options
        self._sanitize = SANITIZE in function.attributes
        self._plain = PlainAccesses(editor, function, options, has_counters)
        self._has_calls = False
        self._has_atomics = False

    def instrument(self) -> None:
        run: list[PlainAccess] = []
        for block in self._function.blocks:
            for instruction in block.instructions:
                access, opcode = instruction.access, instruction.opcode
                if not access and opcode not in ("call", "invoke", "fence"):
                    continue
                if "!nosanitize " in instruction.attachments:
                    self._remark(
                        instruction, f"{opcode} ignored", "!nosanitize marks it as another tool's work"
                    )
                elif access and (
                    not access.ordering or (access.scope == SINGLE_THREAD and opcode in ("load", "store"))
                ):
                    run.append((instruction, access))
                elif opcode in ("call", "invoke"):
                    self._call(instruction)
                    self._end_run(run)
                else:
                    self._atomic(instruction)
            self._end_run(run)
        self._entry_and_exits()

    def _remark(self, instruction: Instruction | None, action: str, rule: str, hooks: str = "") -> None:
        self._editor.remark(self._function, instruction, action, rule, hooks and f"{hooks}: {rule}")

    def _end_run(self, run: list[PlainAccess]) -> None:
        if not run:
            return
        if self._sanitize and self._options.instrument_memory_accesses:
            self._plain.instrument_run(run)
        else:
            rule = switched_off("instrument-memory-accesses") if self._sanitize else _UNMARKED
            for instruction, _ in run:
                self._remark(instruction, SKIPPED[instruction.opcode], rule)
        run.clear()

    def _atomic(self, instruction: Instruction) -> None:
        if self._options.instrument_atomics:
            self._has_atomics |= instrument_atomic(self._editor, self._function, instruction)
        else:
            self._remark(instruction, "atomic not instrumented", switched_off("instrument-atomics"))

    def _call(self, instruction: Instruction) -> None:
        self._has_calls = True
        call = parse_call(instruction)
        intrinsic = MEMORY_INTRINSIC.match(call.target)
        if intrinsic and self._sanitize and self._options.instrument_memintrinsics:
            replace_memory_intrinsic(self._editor, self._function, instruction, call, intrinsic[1])
        elif intrinsic:
            rule = switched_off("instrument-memintrinsics") if self._sanitize else _UNMARKED
            self._remark(instruction, f"{intrinsic[1]} not replaced", rule)
        elif instruction.opcode == "call":
            keep_library_call(self._editor, self._function, instruction, call)

    def _entry_and_exits(self) -> None:
        editor, function = self._editor, self._function
        entry: list[str] = []
        exits: list[str] = []
        ignoring = NO_CHECKING in function.attributes and self._has_calls
        if ignoring:
            entry.append(f"  {runtime_call(editor, 'ignore_thread_begin')}")
            exits.append("__tsan_ignore_thread_end")
            self._remark(
                None,
                "checking suspended",
                f'"{NO_CHECKING}" covers its callees too',
                "__tsan_ignore_thread_begin",
            )
        if not self._options.instrument_func_entry_exit:
            self._remark(None, "no entry and exit hooks", switched_off("instrument-func-entry-exit"))
        elif self._has_calls or self._has_atomics or self._plain.any_instrumented:
            value, line = return_address(editor)
            entry[:0] = [line, f"  {runtime_call(editor, 'func_entry', ('ptr', value))}"]
            exits.append("__tsan_func_exit")
            cause = "makes calls" if self._has_calls else "has instrumented accesses"
            self._remark(
                None,
                "entry hook inserted",
                f"the function {cause}, so reports need it on their stacks",
                "__tsan_func_entry",
            )
        else:
            self._remark(
                None, "no entry and exit hooks", "the function has no calls and no instrumented accesses"
            )
        if entry:
            suffix = editor.debug_suffix(function, function.instructions[0])
            editor.insert_at_entry(function, *(line + suffix for line in entry))
            self._leave_with(exits, "tsan_ignore_cleanup" if ignoring else "tsan_cleanup")

    def _leave_with(self, exits: list[str], cleanup_label: str) -> None:
        editor, function = self._editor, self._function
        hooks = [f"  {runtime_call(editor, name.removeprefix(HOOK_PREFIX))}" for name in exits]
        for point in exit_points(function, ["ret", "resume"]):
            suffix = editor.debug_suffix(function, point)
            editor.insert_before(point.first, *(hook + suffix for hook in hooks))
            way = {"ret": "the function returns", "resume": "an exception leaves"}.get(
                point.opcode, "a musttail call leaves"
            )
            self._remark(point, "exit hook inserted", f"{way} here", ", ".join(exits))
        if "nounwind" in function.attributes:
            return
        if not self._options.handle_cxx_exceptions:
            self._remark(None, "no exception clean-up", switched_off("handle-cxx-exceptions"))
        elif uses_funclets(function):
            self._remark(None, "no exception clean-up", "funclet-based exception handling is not supported")
        else:
            for call in route_exceptions(editor, function, cleanup_label, hooks):
                self._remark(
                    call, "call turned into invoke", "it may throw, and the exit hook must run then too"
                )
