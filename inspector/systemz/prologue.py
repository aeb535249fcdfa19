"""A function's prologue, epilogue and frame as plain data, for the window, the command line and scripts."""

from msgspec import Struct

from inspector.systemz import abi
from inspector.systemz.code import Function
from inspector.systemz.roles import Role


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


class Prologue(Struct, frozen=True, kw_only=True):
    name: str
    frame_bytes: int  # how far the prologue lowers %r15
    dynamic: bool  # the body lowers it further
    prologue: list[Line]
    epilogue: list[Line]  # of every exit
    slots: list[Slot]  # from the highest address down, without gaps
    instructions: int  # in the whole function
    code_bytes: int


_CONTENTS = {
    Role.MCOUNT_SAVE: "return address for mcount",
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
        slots=_slots(function),
        instructions=len(function.instructions),
        code_bytes=function.size,
    )


def _slots(function: Function) -> list[Slot]:
    annotation = function.annotation
    bottom = -annotation.frame_bytes
    lent = bottom + min(abi.SAVE_AREA_BYTES, annotation.frame_bytes)
    filled = {
        offset: Slot(offset, 8, _CONTENTS.get(role) or _register_content(role, register), role)
        for offset, (role, register) in annotation.slots.items()
        if bottom <= offset < abi.SAVE_AREA_BYTES
    }
    edges = sorted({bottom, lent, 0, abi.SAVE_AREA_BYTES, *filled, *(offset + 8 for offset in filled)})
    slots = []
    for low, high in zip(edges, edges[1:], strict=False):
        gap = (
            "unused" if low >= 0 else "locals, spills, arguments" if low >= lent else "save area for callees"
        )
        slots.append(filled.get(low) or Slot(low, high - low, gap))
    return slots[::-1]


def _register_content(role: Role, register: str) -> str:
    return f"argument %{register}" if role is Role.SAVE_VARARGS else f"saved %{register}"
