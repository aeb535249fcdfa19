"""Plain loads and stores: which get a hook, and why the others do not."""

import re

from inspector.ir.calls import returned_argument
from inspector.ir.instructions import Access, Instruction, parse_call
from inspector.ir.module import Function
from inspector.ir.syntax import GLOBAL
from inspector.passes.captures import MAX_USES, Captures, pointer_sources
from inspector.passes.editor import Editor
from inspector.passes.tsan.options import TsanOptions, switched_off
from inspector.passes.tsan.runtime import OTHER_ADDRESS_SPACE, converted, runtime_call, size_obstacle

COUNTER_SECTION = re.compile(r', section "[^"]*(?:__llvm_prf_cnts|\.lprfc\$M)"')
_CONSTANT_STEP = re.compile(rf"(?:getelementptr inbounds|addrspacecast) [^@]*({GLOBAL.pattern})")
SKIPPED = {"load": "read not instrumented", "store": "write not instrumented"}
_HOOKED = {"load": "read instrumented", "store": "write instrumented"}

PlainAccess = tuple[Instruction, Access]
Reason = tuple[str, str]  # a rule, and the same with particulars if there are any


class PlainAccesses:
    """Instruments one function's accesses, a run at a time. A call or a block's end bounds a run."""

    def __init__(self, editor: Editor, function: Function, options: TsanOptions, has_counters: bool) -> None:
        """`has_counters` says whether the module has any profile counters."""
        self.any_instrumented = False
        self._editor = editor
        self._function = function
        self._module = function.module
        self._options = options
        self._has_counters = has_counters
        self._captures = Captures(function)
        self._sharing: dict[str, tuple[bool, Reason]] = {}

    def instrument_run(self, run: list[PlainAccess]) -> None:
        function, remark, sharing = self._function, self._editor.remark, self._sharing
        writes: dict[str, PlainAccess] = {}
        compound: set[int] = set()
        chosen = []
        for instruction, access in reversed(run):
            pointer, is_read = access.pointer, not access.value
            odd = self._has_counters or access.pointer_type != "ptr"
            skip = self._unsupported_address(access) if odd else None
            if not skip:
                shared, why = sharing.get(pointer) or self._find_sharing(pointer)
                write = writes.get(pointer) if is_read else None
                if not shared:
                    skip = why
                elif write and self._may_merge(access, write[1]):
                    compound.add(write[0].first)
                    skip = "a later write covers it", f"the write {self._place(write[0])} covers it"
                elif not (skip := self._constant_data(pointer) if is_read else None):
                    chosen.append((instruction, access, why))
                    if not is_read:
                        writes[pointer] = instruction, access
                    continue
            remark(function, instruction, SKIPPED[instruction.opcode], *skip)
        for instruction, access, why in chosen:
            self._instrument(instruction, access, why, instruction.first in compound)

    def _may_merge(self, read: Access, write: Access) -> bool:
        kept_apart = self._options.distinguish_volatile and (read.volatile or write.volatile)
        return not kept_apart and not self._options.instrument_read_before_write

    def _place(self, instruction: Instruction) -> str:
        line = self._module.metadata.place(instruction.attachment("dbg"))[1]
        return f"on line {line}" if line else "further down"

    def _unsupported_address(self, access: Access) -> Reason | None:
        variable = self._has_counters and self._module.variables.get(self._base(access.pointer))
        if variable and COUNTER_SECTION.search(variable.rest):
            return "profile counters race by design", ""
        return None if access.pointer_type == "ptr" else (OTHER_ADDRESS_SPACE, "")

    def _base(self, pointer: str) -> str:
        """Looks through casts and in-bounds offsets."""
        seen = set()
        while pointer not in seen:
            seen.add(pointer)
            step = self._function.definitions.get(pointer)
            if step is None:
                constant = _CONSTANT_STEP.match(pointer)
                pointer = constant[1] if constant else pointer
            elif step.opcode in ("call", "invoke"):
                pointer = returned_argument(self._module, parse_call(step)) or pointer
            elif step.opcode in ("addrspacecast", "bitcast") or step.operands.startswith("inbounds "):
                pointer = pointer_sources(step)[0]
        return pointer

    def _constant_data(self, pointer: str) -> Reason | None:
        source = self._function.definitions.get(pointer)
        if source and source.opcode == "getelementptr":
            pointer = pointer_sources(source)[0]
            source = self._function.definitions.get(pointer)
        if source:
            is_vtable = source.opcode == "load" and self._is_vtable_access(source)
            return ("it reads a vtable, which never changes", "") if is_vtable else None
        variable = self._module.variables.get(pointer)
        if variable and variable.kind == "constant":
            return "it reads a constant global", f"{pointer} is constant"
        return None

    def _is_vtable_access(self, instruction: Instruction) -> bool:
        return "!tbaa " in instruction.attachments and self._module.metadata.is_vtable_tag(
            instruction.attachment("tbaa")
        )

    def _find_sharing(self, pointer: str) -> tuple[bool, Reason]:
        """Whether another thread may reach the address, and why or why not."""
        alloca = self._captures.alloca_of(pointer)
        escape = alloca and self._captures.escape(alloca)
        if not alloca:
            verdict = True, ("other threads may reach the address", "")
        elif not escape and self._options.omit_by_pointer_capturing:
            rule = "the stack variable's address never escapes"
            verdict = False, (rule, f"the address of {alloca} never escapes")
        elif not escape:
            verdict = True, (switched_off("omit-by-pointer-capturing"), "")
        elif escape.user:
            how = (
                f"the address of {alloca} escapes through the {escape.user.opcode} {self._place(escape.user)}"
            )
            verdict = True, ("the stack variable's address escapes", how.removesuffix(" further down"))
        else:
            verdict = True, (f"the stack variable has over {MAX_USES} uses, too many to follow", "")
        self._sharing[pointer] = verdict
        return verdict

    def _instrument(self, instruction: Instruction, access: Access, why: Reason, compound: bool) -> None:
        editor, function = self._editor, self._function
        size = self._module.layout.store_size(access.type)
        if obstacle := self._swift_error(access.pointer) or size_obstacle(size):
            editor.remark(function, instruction, SKIPPED[instruction.opcode], *obstacle)
            return
        assert size
        if self._is_vtable_access(instruction):
            why = "it accesses a vtable pointer, whose benign races the runtime tells apart", ""
            hook, lines = self._vtable_hook(access)
        else:
            hook = self._hook_name(instruction, access, size, compound)
            lines = [runtime_call(editor, hook, ("ptr", access.pointer))]
        suffix = editor.debug_suffix(function, instruction)
        editor.insert_before(instruction.first, *[f"  {line}{suffix}" for line in lines])
        editor.remark(
            function, instruction, _HOOKED[instruction.opcode], why[0], f"__tsan_{hook}: {why[1] or why[0]}"
        )
        self.any_instrumented = True

    def _swift_error(self, pointer: str) -> Reason | None:
        source = self._function.definitions.get(pointer)
        if source:
            marked = source.opcode == "alloca" and source.operands.startswith("swifterror ")
        else:
            marked = "swifterror" in self._function.header and any(
                p.value == pointer and "swifterror" in p.attributes for p in self._function.parameters
            )
        return ("a swifterror slot becomes a register", "") if marked else None

    def _hook_name(self, instruction: Instruction, access: Access, size: int, compound: bool) -> str:
        kind = "write" if instruction.opcode == "store" else "read"
        if compound and self._options.compound_read_before_write:
            kind = "read_write"
        elif access.volatile and self._options.distinguish_volatile:
            kind = f"volatile_{kind}"
        aligned = access.alignment >= 8 or access.alignment % size == 0
        return f"{kind}{size}" if aligned else f"unaligned_{kind}{size}"

    def _vtable_hook(self, access: Access) -> tuple[str, list[str]]:
        editor, address = self._editor, ("ptr", access.pointer)
        if not access.value:
            return "vptr_read", [runtime_call(editor, "vptr_read", address)]
        lines: list[str] = []
        value_type, value = access.type, access.value
        if value_type.startswith("<"):  # several vtable pointers at once: the first shows any race
            value = converted(editor, lines, "extractelement", value_type, value, ", i32 0")
            value_type = value_type[:-1].partition(" x ")[2]
        if value_type.startswith("i"):
            value_type, value = "ptr", converted(editor, lines, "inttoptr", value_type, value, " to ptr")
        return "vptr_update", [*lines, runtime_call(editor, "vptr_update", address, (value_type, value))]
