"""An abort because an exception would leave an OpenMP construct. resources/guest/throws.c notes throws."""

from collections.abc import Sequence

from msgspec.structs import replace

from inspector.engine.symbolizer import Symbolizer
from inspector.machine.base import Machine
from inspector.machine.guest import GuestThread
from inspector.model.cause import Cause, CauseKind
from inspector.model.directive import Directive
from inspector.model.finding import Evidence, Finding, with_cause
from inspector.model.outlined import is_generated
from inspector.statements.sources import Sources
from inspector.toolchain.headers import is_system_file

_TABLE, _THREADS, _FRAMES = "__inspector_throws", 256, 28
_CLANGS_HANDLER = "__clang_call_terminate"


def with_escaped_exception(
    crash: Finding,
    machine: Machine,
    symbolizer: Symbolizer,
    thread: GuestThread,
    directives: Sequence[Directive],
) -> Finding:
    """`crash` is an abort."""
    if _TABLE not in machine.program.symbols:
        return crash
    layout = machine.memory.layout(f"{4 + _FRAMES}Q")
    row = machine.symbol(_TABLE) + thread.id % _THREADS * layout.size
    owner, _, is_caught, handler, *frames = machine.memory.load(layout, row)
    is_terminated = not is_caught or any(
        each.function == _CLANGS_HANDLER for each in crash.evidence[0].stack[:1]
    )
    if owner != thread.id + 1 or not is_terminated:
        return crash
    passed = frames[: frames.index(handler) + 1] if handler and handler in frames else frames
    stack = [place for each in passed if each in machine.user_code for place in symbolizer.frames_at(each)]
    last = symbolizer.frames_at(handler) if handler in machine.user_code else ()
    region = next((place for place in (*stack, *last) if is_generated(place.function)), None)
    throw = next((place for place in stack if place.line and not is_system_file(place.file)), None)
    if not (region and throw):
        return crash
    construct = next((each for each in Sources(directives).nest([region]) if each.noun), None)
    name = f"the {_noun(construct)} at {construct.location}" if construct else "its OpenMP construct"
    text = (
        f"The exception thrown at {throw} cannot leave {name}, so no handler outside it runs: "
        "catch it inside, and throw it again afterwards."
    )
    places = (throw, construct.location) if construct else (throw,)
    thrown = Evidence(f"Thread {thread.id} threw it here", tuple(stack), thread.id, crash.time)
    finding = replace(crash, locations=places, evidence=(thrown, *crash.evidence))
    return with_cause(finding, Cause(CauseKind.ESCAPED_EXCEPTION, text, place=throw))


def _noun(construct: Directive) -> str:
    return "parallel region" if "parallel" in construct.name else construct.noun
