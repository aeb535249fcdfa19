"""Recognises the code that XRay, split stacks and expolines put on the way into and out of a function."""

import re
from collections.abc import Iterator, Sequence

from inspector.systemz import abi
from inspector.systemz.image import SystemzImage
from inspector.systemz.instructions import Address, Flow, Form, Instruction

_SLED_LENGTH = 4  # instructions
_SLED_ROOM = 6  # bytes that XRay overwrites
_EXPOLINE = re.compile(r"__s390x?_indirect_jump_(?:r1use_)?(r\d+)")
# exrl 0,1f, or larl %r1,1f and ex 0,0(%r1); then 0: j 0b; 1: br REGISTER
_EXPOLINE_CODE = re.compile(
    rb"(?:\xc6\x00\x00\x00\x00\x05|\xc0\x10\x00\x00\x00\x07\x44\x00\x10\x00)\xa7\xf4\x00\x00\x07([\xf1-\xff])"
)
_LONGEST_EXPOLINE = 16
_SEGMENT_LIMIT = Address(abi.SPLIT_STACK_LIMIT_OFFSET, ("r1",))


class Detours:
    """All are given by their positions among a function's instructions."""

    def __init__(self, image: SystemzImage, instructions: Sequence[Instruction]) -> None:
        self.sleds = [*_sleds(instructions)]  # the first instruction of each skips the rest
        self.split_stack_check = _split_stack_check(image, instructions)
        self.expolines = inline_expolines(instructions) | dict(_expoline_thunks(image, instructions))
        # The instructions as they act: an expoline is the jump that it hides, and __morestack comes back.
        self.straightened = list(instructions)
        forms = dict(self.expolines)
        for at in self.split_stack_check[-1:]:
            forms[at] = instructions[at].form._replace(flow=Flow.NEXT, distance=None)
        for at, form in forms.items():
            self.straightened[at] = instructions[at]._replace(form=form)


def inline_expolines(instructions: Sequence[Instruction]) -> dict[int, Form]:
    """Each has `ex` carry out a jump, while branch prediction is caught in the endless loop that follows."""
    found = {}
    for at, loop in enumerate(instructions[1:]):
        if loop.form.distance == 0 and instructions[at].form.mnemonic in ("ex", "exrl"):
            target = instructions[at].target or instructions[at - 1].target
            hidden = next((each.form for each in instructions if each.address == target), None)
            if hidden and hidden.mnemonic == "br":
                found[at] = hidden
    return found


def _expoline_thunks(image: SystemzImage, instructions: Sequence[Instruction]) -> Iterator[tuple[int, Form]]:
    for at, (address, _, form) in enumerate(instructions):
        if form.mnemonic.startswith(("jg", "brasl")) and form.distance is not None:
            named = _EXPOLINE.fullmatch(image.name_at(address + form.distance))
            code = _EXPOLINE_CODE.match(image.read(address + form.distance, _LONGEST_EXPOLINE))
            if register := f"r{code[1][0] & 15}" if code else named and named[1]:
                operands = (*form.operands[:-1], register)
                yield at, form._replace(operands=operands, distance=None, spelling=f"%{register}")


def _sleds(instructions: Sequence[Instruction]) -> Iterator[range]:
    for at in range(len(instructions) - _SLED_LENGTH + 1):
        if instructions[at + 2].form.mnemonic == "llilf" and instructions[at + 2].form.written == ("r2",):
            first, space, _, last = instructions[at : at + _SLED_LENGTH]
            is_room = first.form.flow is Flow.JUMP and space.form.flow is Flow.NOP
            if is_room and first.size + space.size == _SLED_ROOM and last.form.flow in (Flow.CALL, Flow.JUMP):
                yield range(at, at + _SLED_LENGTH)


def _split_stack_check(image: SystemzImage, instructions: Sequence[Instruction]) -> range:
    """It ends with the function's first jump, and may change no register but %r1."""
    jumps = (at for at, each in enumerate(instructions) if each.form.flow in (Flow.JUMP, Flow.BRANCH))
    start = end = next(jumps, 0)
    while start and _serves_the_check(instructions[start - 1].form):
        start -= 1
    if start == end or instructions[end - 1].form.mnemonic != "larl":
        return range(0)
    reads_limit = any(_SEGMENT_LIMIT in each.form.operands for each in instructions[start:end])
    is_check = image.name_at(instructions[end].target or -1).startswith(abi.MORESTACK) or (
        reads_limit and instructions[start].form.mnemonic == "ear"  # a stripped file has no names
    )
    return range(start, end + 1) if is_check else range(0)


def _serves_the_check(form: Form) -> bool:
    compares = form.mnemonic in ("cg", "cgr") and form.operands[0] == abi.STACK_POINTER
    return compares or form.written == ("r1",)
