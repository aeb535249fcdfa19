"""Prepares a front end's IR for a Check that has a device. resources/guest/device.c has the probes."""

import re

from inspector.ir.instructions import CALLS, Instruction, parse_call
from inspector.ir.module import Function
from inspector.ir.syntax import GLOBAL, global_reference, split_operands, split_type, unquote
from inspector.machine.device_codes import IS_LINK, VARIABLES_SECTION
from inspector.model.build import Stage
from inspector.model.errors import InputError
from inspector.passes.editor import Editor
from inspector.passes.exits import exit_points
from inspector.passes.race_probes.flang import is_flangs
from inspector.passes.race_probes.locals import Locals
from inspector.passes.tsan.library_calls import MEMORY_INTRINSIC

_PROMISES = (
    "nocallback nofree nomerge nosync nounwind willreturn memory(inaccessiblemem: readwrite) "
    '"call-inline-cost"="0"'
)
_ADDRESS = "ptr readnone captures(none)"
_LAUNCH = "__tgt_target_kernel"
_REGION_ID = re.compile(r'(@"?)\.(__omp_offloading_.*)\.region_id("?)')
_DECLARED = re.compile(r'^!\d+ = !\{i32 1, !("[^"]*"), i32 (\d+), i32 \d+\}$', re.MULTILINE)
_LINK, _LINK_POINTER = 1, re.compile(r"(?:_[0-9a-f]+)?_decl_tgt_ref_ptr$")
_DIRECTIVE_LINE = re.compile(r"_l(\d+)(?:_\d+)?$")
_IDENT_LINE = re.compile(r";(\d+);\d+;;")
_CLEARS_FIELD = re.compile(r"%bf\.clear\d* = and \S+ (%bf\.load\d*),")


def add_device_probes(stage: Stage) -> Stage:
    editor = Editor(stage, "device")
    for function in editor.module.functions:
        if "naked" not in function.attributes:
            _Prober(editor, function).probe_all()
            function.forget_body()
    _list_variables(editor)
    return editor.finish()


def _list_variables(editor: Editor) -> None:
    module, rows = editor.module, []
    for spelling, flags in _DECLARED.findall(module.text) if "!omp_offload.info" in module.text else ():
        name, is_link = unquote(spelling), int(flags) & _LINK
        variable = module.variables.get(reference := global_reference(name))
        if _LINK_POINTER.search(name) and variable and (target := GLOBAL.search(variable.rest)):
            variable = module.variables.get(reference := target[0])
        if (
            variable
            and variable.kind == "global"
            and not re.search("external|thread_local", variable.qualifiers)
        ):
            size = module.layout.allocation_size(split_type(variable.rest)[0])
            rows.append(f"{{ ptr, i64 }} {{ ptr {reference}, i64 {size - IS_LINK * is_link} }}")
    if rows:  # weak, so that the optimiser keeps it. Those of all units are linked, and none is named
        table = f'[{len(rows)} x {{ ptr, i64 }}] [{", ".join(rows)}], section "{VARIABLES_SECTION}", align 8'
        editor.define("@__inspector_declared", f"@__inspector_declared = weak hidden global {table}")


class _Prober:
    """For one function."""

    def __init__(self, editor: Editor, function: Function) -> None:
        self._editor, self._function, self._stack = editor, function, Locals(function)
        self._layout = function.module.layout

    def probe_all(self) -> None:
        function, scoped = self._function, set[str]()
        # To set a bit-field, the code reads its neighbours.
        excused = set(_CLEARS_FIELD.findall("\n".join(function.module.lines[function.first : function.last])))
        for instruction in function.instructions:
            if access := function.accesses.get(instruction.first):
                size = self._layout.store_size(access.type)
                if size and access.pointer_type == "ptr" and self._may_be_mapped(access.pointer):
                    if instruction.opcode != "store" and instruction.result not in excused:
                        self._probe(instruction, "read", access.pointer, size)
                    if instruction.opcode != "load":
                        self._probe(instruction, "write", access.pointer, size)
            elif instruction.opcode in CALLS:
                call = parse_call(instruction)
                if call.callee.startswith("__tgt_target") and not instruction.attachment("dbg"):
                    self._give_line(instruction, call.arguments[0].value)
                if call.callee == _LAUNCH:
                    self._name_kernel(instruction, call.arguments[4].value)
                elif call.callee.startswith("llvm.lifetime.end"):
                    scoped.add(call.arguments[-1].value)
                    self._forget(instruction, call.arguments[-1].value)
                elif MEMORY_INTRINSIC.match(call.target) and call.arguments[2].type == "i64":
                    target, source, length = (argument.value for argument in call.arguments[:3])
                    reads = call.arguments[1].type == "ptr" and self._may_be_mapped(source)
                    writes = self._may_be_mapped(target)
                    if reads and writes:
                        self._call(instruction, "copy", [target, source], length)
                    elif reads or writes:
                        self._call(
                            instruction, "read" if reads else "write", [source if reads else target], length
                        )
        entry = [each.result or "" for each in function.blocks[0].instructions if each.opcode == "alloca"]
        for way_out in exit_points(function, ("ret", "resume")):
            for name in entry:
                if name not in scoped:
                    self._forget(way_out, name)

    def _may_be_mapped(self, pointer: str) -> bool:
        if pointer[0] == "%":
            return not self._stack.is_unshared(pointer)
        reference = GLOBAL.search(pointer)
        variable = self._function.module.variables.get(reference[0]) if reference else None
        return variable is None or variable.kind != "constant"

    def _forget(self, instruction: Instruction, name: str) -> None:
        if name in self._stack.allocas and self._may_be_mapped(name):
            kind, count, *_ = *split_operands(self._stack.allocas[name].operands), ""
            number = count.partition(" ")[2] if count.startswith("i") else "1"
            if number.isdecimal() and (size := self._layout.store_size(kind)):
                self._call(instruction, "forget", [name], size * int(number))

    def _probe(self, instruction: Instruction, verb: str, pointer: str, size: int) -> None:
        if size in (1, 2, 4, 8):
            self._call(instruction, f"{verb}{size}", [pointer])
        else:
            self._call(instruction, verb, [pointer], size)

    def _call(self, instruction: Instruction, name: str, pointers: list[str], size: object = None) -> None:
        operands = [(_ADDRESS, pointer) for pointer in pointers] + [("i64", size)] * (size is not None)
        editor, types = self._editor, ", ".join(kind for kind, _ in operands)
        probe = editor.declare("void", f"__inspector_device_{name}", types, _PROMISES)
        arguments = ", ".join(f"{kind} {value}" for kind, value in operands)
        place = editor.debug_suffix(self._function, instruction)
        editor.insert_before(instruction.first, f"  call void {probe}({arguments}){place}")

    def _give_line(self, call: Instruction, ident: str) -> None:
        """Older Clangs name the directive's line only in the call's `ident_t`."""
        editor, variables = self._editor, self._function.module.variables
        text = GLOBAL.search(variables[ident].rest) if ident in variables else None
        if place := text and _IDENT_LINE.search(variables[text[0]].rest):
            suffix = editor.debug_suffix(self._function, None, int(place[1]))
            editor.replace_line(call.last, editor.line(call.last) + suffix)

    def _name_kernel(self, launch: Instruction, region_id: str) -> None:
        """The runtime gets a function that takes the region's arguments in an array, as GCC's regions do.

        The region's code is that which would run if there were no device.
        """
        editor, module = self._editor, self._function.module
        kernel = module.callables.get(_REGION_ID.sub(r"\1\2\3", region_id))
        if kernel is None:
            raise InputError("a target region has no code for the host, as under -fopenmp-offload-mandatory")
        starter = global_reference(f"{kernel.name}.start")
        lines = [f"define internal void {starter}(ptr %list) noinline {{"]
        for number, parameter in enumerate(kernel.parameters):
            lines.append(f"  %slot{number} = getelementptr ptr, ptr %list, i64 {number}")
            lines.append(
                f"  %argument{number} = load {parameter.type}, ptr %slot{number}, align 8, !nosanitize !{{}}"
            )
        arguments = ", ".join(
            f"{each.type} %argument{number}" for number, each in enumerate(kernel.parameters)
        )
        editor.define(
            starter,
            "\n".join([*lines, f"  call void {kernel.reference}({arguments}) noinline", "  ret void", "}"]),
        )
        line = editor.line(launch.first).replace(region_id, starter)
        if is_flangs(module.text):
            line = self._with_host_arguments(launch, line, kernel)
        editor.replace_line(launch.first, line)

    def _with_host_arguments(self, launch: Instruction, line: str, kernel: Function) -> str:
        """flang's regions begin with arguments that are in no map, such as a loop's bounds."""
        editor = self._editor
        calls = (parse_call(each) for each in self._function.instructions if each.opcode == "call")
        given = next(call for call in calls if call.target == kernel.reference).arguments
        slots = editor.fresh("device")
        editor.insert_at_entry(self._function, f"  {slots} = alloca [{len(given)} x i64], align 8")
        for number, argument in enumerate(given):
            slot = editor.fresh("device")
            editor.insert_before(
                launch.first,
                f"  {slot} = getelementptr i64, ptr {slots}, i64 {number}",
                f"  store {argument.type} {argument.value}, ptr {slot}, align 8, !nosanitize !{{}}",
            )
        call, place = parse_call(launch), _DIRECTIVE_LINE.search(kernel.name)
        if place and (node := launch.attachment("dbg")):  # which is often that of the statement before
            line = line.replace(f", !dbg {node}", editor.debug_suffix(self._function, None, int(place[1])))
        entry = editor.declare(
            "i32", "__inspector_flang_kernel", "ptr, i64, i32, i32, ptr, ptr", "nomerge nounwind"
        )
        start = ", ".join(f"{each.type} {each.value}" for each in call.arguments[:3])
        return line.replace(
            f"@{_LAUNCH}({start}", f"{entry}(ptr {slots}, i64 {call.arguments[1].value}, i32 {len(given)}"
        )
