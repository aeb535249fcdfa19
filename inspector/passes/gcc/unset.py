"""The places in GCC's code that are sure to read a variable before it is set."""

import re
from collections.abc import Iterator

from inspector.ir.instructions import Instruction
from inspector.ir.module import Function, Module
from inspector.passes.gcc.gimple import Place, Translation
from inspector.passes.race_probes.flow import Flow
from inspector.passes.race_probes.places import ModulePlaces
from inspector.passes.race_probes.unset_reads import UnsetReads, Watched

_IN_CONSTRUCT = re.compile(r"GOMP_(?:barrier|loop|single|sections|task)|__inspector_mark_iteration")


def unset_reads(module: Module, translation: Translation) -> dict[tuple[str, Place], str]:
    """By function and place, the variable's name, and perhaps the line of a call that must lead there."""
    variables, found = translation.variables, dict[tuple[str, Place], str]()
    private_names = {name for function, own in variables.items() if "._omp_fn" in function for name in own}
    finder = UnsetReads(ModulePlaces(module))
    for function in module.functions:
        text = "\n".join(module.lines[function.first : function.last])
        is_parallel = "._omp_fn" in function.name or bool(_IN_CONSTRUCT.search(text))
        if (is_parallel or "@GOMP_" in text) and "setjmp" not in text:
            own = _watched(function, variables[function.name], is_parallel)
            watched = [each for each in own if is_parallel or each.name in private_names]
            for read in finder.of(function, watched)[1] if watched else ():
                # One load serves all of a block, and may be for the compiler's own copy.
                users = finder.users(read.function).get(read.instruction.result or "", ())
                use = next((each for each in users if each.opcode != "store"), read.instruction)
                node, call = use.attachment("dbg"), read.call and read.call.attachment("dbg")
                if read.is_sure and node and call != "" and _begins_place(read.function, use):
                    line = f" {translation.places[int(call[1:])].line}" if call else ""
                    found[read.function.name, translation.places[int(node[1:])]] = read.variable.name + line
    return found


def _watched(function: Function, variables: dict[str, bool], is_private: bool) -> Iterator[Watched]:
    """gfortran's copy of a dummy argument has a number after its name."""
    for slot, is_record in variables.items():
        if f"%{slot}" in function.definitions and (name := slot.partition(".")[0]) in variables:
            yield Watched(name, f"%{slot}", None, is_private, is_record)


def _begins_place(function: Function, read: Instruction) -> bool:
    """Whether no code with its place runs without it. All of a macro has one place."""
    flow, node = Flow(function), read.attachment("dbg")
    sharing = [
        label
        for label in flow.order
        if any(each.attachment("dbg") == node for each in flow.blocks[label].instructions)
    ]
    own = flow.blocks[sharing[0]].instructions if sharing else []
    return any(each is read for each in own) and all(flow.dominates(sharing[0], label) for label in sharing)
