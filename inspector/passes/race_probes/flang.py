"""Brings flang's IR into the shape that the probes expect, and excuses the accesses that flang adds."""

import re

from inspector.ir.instructions import Instruction, parse_call
from inspector.ir.module import Function
from inspector.ir.syntax import GLOBAL, NAME
from inspector.machine.probe_codes import Probe
from inspector.model.build import Stage
from inspector.passes.editor import Editor
from inspector.passes.race_probes.constructs import COUNTER
from inspector.passes.race_probes.flow import Flow
from inspector.passes.race_probes.hooks import Hooks

_PRODUCER = re.compile(r'^source_filename = "FIRModule"', re.MULTILINE)
# Fortran promises both of a dummy argument, but other threads and tasks may have its address.
_PROMISES = re.compile(r" (?:noalias|captures\(none\))")
_INDUCTION = re.compile(r"%omp_\w+\.iv\d*")
_INCOMING = re.compile(rf"\[ ([^,]+), (%{NAME}) \]")
_ORIGINAL = re.compile(r"%omp_orig\d*")
_LINEAR = re.compile(r"%\.linear_result\d*")
_DECLARED = re.compile(r"(?<=#dbg_declare\(ptr )%omp\.private\.alloc\d*")
_SECTIONS = "%omp_section_loop.preheader"
_WORK_SECTIONS = 0x400  # among the flags of an `ident_t`
_FORK = re.compile(rf"@__kmpc_fork_call\(ptr ({GLOBAL.pattern}), i32 \d+, ptr ({GLOBAL.pattern})")
_BEFORE_COPYING = re.compile(r"__kmpc_(?:global_thread_num|threadprivate_cached)|llvm\.|_Fortran|malloc|free")


def is_flangs(ir: str) -> bool:
    return bool(_PRODUCER.search(ir, 0, 500))


def prepare_flangs_ir(stage: Stage) -> Stage:
    editor = Editor(stage, "prepare")
    forks = {region: ident for ident, region in _FORK.findall(stage.ir)}
    for function in editor.module.functions:
        editor.replace_line(function.first, _PROMISES.sub("", function.header))
        flow = Flow(function)
        for block in function.blocks:
            for instruction in block.instructions:
                if instruction.opcode == "phi" and _INDUCTION.fullmatch(instruction.result or ""):
                    _count_in_memory(editor, function, flow, instruction)
                elif _ORIGINAL.fullmatch(instruction.result or ""):  # as an initialiser may
                    editor.replace_line(
                        instruction.first, f"{editor.line(instruction.first)}, !nosanitize !{{}}"
                    )
                elif instruction.opcode == "store" and (slot := _LINEAR.search(instruction.operands)):
                    record = editor.line(instruction.first - 1)  # it names a copy that the loop does not use
                    editor.replace_line(instruction.first - 1, _DECLARED.sub(slot[0], record))
                elif block.label.startswith(_SECTIONS) and "@__kmpc_for_static_init" in instruction.operands:
                    _call_sections(editor, function, instruction)
        if function.reference in forks:
            _excuse_copying_in(editor, function, flow, forks[function.reference])
    return editor.finish()


def _count_in_memory(editor: Editor, function: Function, flow: Flow, phi: Instruction) -> None:
    kind, counter = phi.operands.partition(" ")[0], f"%{COUNTER}.{phi.first}"
    editor.insert_at_entry(function, f"  {counter} = alloca {kind}, align 8")
    editor.replace(phi, f"  {phi.result} = load {kind}, ptr {counter}, align 8{phi.attachments}")
    for value, label in _INCOMING.findall(phi.operands):
        branch = flow.blocks[label].instructions[-1]
        editor.insert_before(branch.first, f"  store {kind} {value}, ptr {counter}, align 8")


def _call_sections(editor: Editor, function: Function, start: Instruction) -> None:
    """flang tells the runtime of a loop, whose iterations a team of fixed size would run in order."""
    ident = parse_call(start).arguments[0].value
    fields = function.module.variables[ident].rest.replace(
        "{ i32 0, i32 2,", f"{{ i32 0, i32 {_WORK_SECTIONS | 2},"
    )
    sections = Hooks(editor).variable("sections", f"unnamed_addr constant {fields}")
    own = (each for each in function.instructions if f"(ptr {ident}," in each.operands)
    thread = parse_call(start).arguments[1].value
    for call in (each for each in own if "@__kmpc_for_static_" in each.operands):
        if parse_call(call).arguments[1].value == thread:
            editor.replace_line(
                call.first, editor.line(call.first).replace(f"(ptr {ident},", f"(ptr {sections},")
            )


def _excuse_copying_in(editor: Editor, function: Function, flow: Flow, fork: str) -> None:
    """For `copyin`, the primary thread copies its variables onto themselves while the others read them."""
    body = (each for label in flow.order for each in flow.blocks[label].instructions if each.opcode == "call")
    end = next((call for call in body if not _BEFORE_COPYING.match(parse_call(call).callee)), None)
    if end is None or parse_call(end).callee != "__kmpc_barrier":
        return
    sources = (function.module.variables[ident].rest for ident in (fork, parse_call(end).arguments[0].value))
    is_own = not end.attachment("dbg") or len({GLOBAL.findall(source)[0] for source in sources}) == 1
    if is_own and any("_threadprivate_" in each.operands for each in function.instructions):
        hooks = Hooks(editor)
        editor.insert_at_entry(function, f"  {hooks.note(Probe.IGNORE, 'null', 1)}")
        editor.insert_before(end.first, f"  {hooks.note(Probe.IGNORE, 'null', -1)}")
