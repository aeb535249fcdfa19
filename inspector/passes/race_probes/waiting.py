"""Loops that wait for another thread, and loops that never end."""

import re
from collections.abc import Iterator

from inspector.ir.instructions import CALLS, Instruction, parse_call
from inspector.ir.module import Function
from inspector.passes.race_probes.locals import Locals

_WAYS_OUT = re.compile(
    r"\ndeclare [^@\n]*@(?:_?[eE]xit|quick_exit|pthread_exit|\w*longjmp\w*|__cxa_throw|kill|alarm)\("
)
_RETURNING = re.compile(
    r"llvm\.|__inspector_|__kmpc_|omp_|pthread_|__assert_fail$|"
    r"(?:f?printf|f?puts|putchar|fflush|u?sleep|nanosleep|sched_yield|rand(?:_r)?|[mc]alloc|free)$"
)


def awaited_loads(stack: Locals) -> Iterator[Instruction]:
    """The shared loads that decide a loop which changes nothing that it tests.

    The optimiser would read such a flag once, and then wait for ever or not at all.
    """
    for loop in stack.flow.loops:
        tests = {source for source, _ in loop.exits}
        if set(stack.pointers(tests, "load")).isdisjoint(stack.pointers(loop.blocks, "store")):
            for load in (i for i in stack.flow.instructions(tests) if i.opcode == "load"):
                access = stack.function.accesses[load.first]
                if not (access.volatile or access.ordering or stack.is_unshared(access.pointer)):
                    yield load


def endless_loops(stack: Locals) -> Iterator[Instruction]:
    """The head of each loop that does something, and that only a failed assertion could end."""
    flow = stack.flow
    for loop in flow.loops:
        if any(not _fails(flow.blocks[target].instructions) for _, target in loop.exits):
            continue
        body = list(flow.instructions(loop.blocks))
        is_idle = not any(instruction.opcode in (*CALLS, "store", "atomicrmw") for instruction in body)
        if (
            not is_idle
            and _calls_return(stack.function, body)
            and not _WAYS_OUT.search(stack.function.module.text)
        ):
            yield next(i for i in flow.blocks[loop.header].instructions if i.opcode != "phi")


def _fails(block: list[Instruction]) -> bool:
    return any("@__assert_fail(" in i.operands or "@__clang_call_terminate(" in i.operands for i in block)


def _calls_return(function: Function, body: list[Instruction]) -> bool:
    """Whether all that the code can call is in this module, or is known not to end the program."""
    pending, seen = [body], set[str]()
    while pending:
        for name in {parse_call(i).callee for i in pending.pop() if i.opcode in CALLS} - seen:
            seen.add(name)
            callee = function.module.function(name)
            if callee and callee.is_definition:
                pending.append(callee.instructions)
            elif not _RETURNING.match(name):
                return False
    return True
