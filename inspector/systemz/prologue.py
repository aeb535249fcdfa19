"""A function's prologue, epilogue and frame as plain data, for the window, the command line and scripts."""

from collections.abc import Iterable
from itertools import pairwise

from msgspec import Struct

from inspector.systemz import abi
from inspector.systemz.code import Function
from inspector.systemz.packed_stack import locals_end
from inspector.systemz.roles import Role
from inspector.wording import counted

UNUSED = "unused"


class Line(Struct, frozen=True):
    text: str
    role: Role
    explanation: str
    offset: int  # from the start of the function; a gap is code of the body
    size: int


class Slot(Struct, frozen=True):
    offset: int  # from the incoming stack pointer, so the function's own frame is below 0
    size: int
    content: str
    role: Role | None = None  # of the instruction that fills it


class Prologue(Struct, frozen=True, kw_only=True, omit_defaults=True):
    name: str
    frame_bytes: int  # how far the prologue lowers %r15
    dynamic: bool  # the body lowers it further
    prologue: list[Line]
    epilogue: list[Line]  # of every exit
    slots: list[Slot]  # from the highest address down, without gaps
    instructions: int  # in the whole function
    code_bytes: int
    alias: str | None = None  # another of its names, if it was asked for by that
    retargeted_from: str | None = None  # the architecture that its IR was written for
    plain: "Prologue | None" = None  # the same function without instrumentation

    def __repr__(self) -> str:
        instructions = "; ".join(line.text for line in self.prologue) or "none"
        return f"<Prologue of {self.name}, for a frame of {self.frame_bytes:,} bytes: {instructions}>"


_CONTENTS = {
    Role.MCOUNT_SAVE: "return address for mcount",
    Role.MCOUNT_CALL: "read by mcount, never written",
    Role.BACKCHAIN: "backchain",
    Role.PROTECTOR_SET: "stack guard",
}


def describe(function: Function) -> Prologue:
    annotation = function.annotation
    lines = []
    for at, (role, explanation) in sorted(annotation.purposes.items()):
        instruction = function.instructions[at]
        offset = instruction.address - function.address
        lines.append(Line(function.text(instruction), role, explanation, offset, instruction.size))
    return Prologue(
        name=function.name,
        frame_bytes=annotation.frame_bytes,
        dynamic=annotation.is_dynamic,
        prologue=[line for line in lines if not line.role.in_epilogue],
        epilogue=[line for line in lines if line.role.in_epilogue],
        slots=frame_slots(function),
        instructions=len(function.instructions),
        code_bytes=function.size,
    )


def frame_summary(function: Prologue) -> str:
    frame = f"frame of {function.frame_bytes:,} bytes" if function.frame_bytes else "no frame"
    count = counted(function.instructions, "instruction")
    return f"{frame}{' and a dynamic part' * function.dynamic}, {count} in {function.code_bytes:,} bytes"


def cost(plain: Prologue, instrumented: Prologue) -> str:
    return (
        f"{instrumented.instructions - plain.instructions:+,} instructions "
        f"({len(instrumented.prologue) - len(plain.prologue):+,} in the prologue), "
        f"{instrumented.code_bytes - plain.code_bytes:+,} bytes of code, "
        f"{instrumented.frame_bytes - plain.frame_bytes:+,} bytes of stack"
    )


def frame_slots(function: Function, apart: Iterable[int] = ()) -> list[Slot]:
    """The quadwords at the offsets in `apart` get slots of their own."""
    annotation = function.annotation
    bottom = -annotation.frame_bytes
    touched = {
        effect.address.offset
        for at, effect in function.paths.effects.items()
        if effect.address and at not in annotation.purposes and not _only_adds(function, at)
    }
    saves = {register: offset for offset, (_, register) in annotation.slots.items()}
    top = locals_end(annotation.frame_bytes, saves, touched, function.is_packed)
    lent = min(bottom + abi.SAVE_AREA_BYTES, top)
    filled = {
        offset: Slot(offset, 8, _CONTENTS.get(role) or _register_content(role, register), role)
        for offset, (role, register) in annotation.slots.items()
        if bottom <= offset < abi.SAVE_AREA_BYTES
    }
    starts = [*filled, *(offset for offset in apart if bottom <= offset < abi.SAVE_AREA_BYTES)]
    edges = sorted({bottom, lent, 0, top, abi.SAVE_AREA_BYTES, *starts, *(offset + 8 for offset in starts)})
    slots = []
    for low, high in pairwise(edges):
        is_local = lent <= low < top or (low >= top and any(low <= offset < high for offset in touched))
        gap = "locals, spills, arguments" if is_local else "save area for callees" if low < lent else UNUSED
        slots.append(filled.get(low) or Slot(low, high - low, gap))
    return slots[::-1]


def _only_adds(function: Function, at: int) -> bool:
    return function.paths.instructions[at].form.mnemonic in ("la", "lay")


def _register_content(role: Role, register: str) -> str:
    return f"argument %{register}" if role is Role.SAVE_VARARGS else f"saved %{register}"
