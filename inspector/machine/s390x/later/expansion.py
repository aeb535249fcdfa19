"""The z13 code that does what a later instruction does."""

from collections.abc import Collection, Iterable

from inspector.elf.file import Elf
from inspector.machine.s390x.decoding import Fields
from inspector.machine.s390x.later import floats, general, vectors
from inspector.machine.s390x.later.sequence import Sequence
from inspector.toolchain.backend import assemble
from inspector.toolchain.targets import S390X_TRIPLE

EXPANDERS = general.EXPANDERS | vectors.EXPANDERS | floats.EXPANDERS


def expansion(
    code: bytes, tag: str, condition_is_read: bool = True, spare_vectors: Iterable[int] = ()
) -> str:
    """Assembly whose labels begin with `tag`; empty if the instruction needs none or has none."""
    fields = Fields(code)
    if fields.opcode not in EXPANDERS:
        return ""
    sequence = Sequence(fields, tag, condition_is_read, spare_vectors)
    EXPANDERS[fields.opcode](sequence, fields)
    return sequence.text()


def expanded(instructions: Iterable[bytes]) -> dict[bytes, bytes]:
    """The machine code for each of them that has an expansion."""
    texts = {code: text for code in sorted(set(instructions)) if (text := expansion(code, f".L{code.hex()}"))}
    return dict(zip(texts, encodings(texts.values()), strict=True))


def encodings(pieces: Collection[str]) -> list[bytes]:
    """The machine code of each piece of assembly."""
    if not pieces:
        return []
    sized = (f".short 2f - 1f\n1:\n{piece}\n2:\n" for piece in pieces)
    elf = Elf.open(assemble("".join(sized), S390X_TRIPLE))
    text, found, at = b"".join(elf.contents(each) for each in elf.sections if each.name == ".text"), [], 0
    for _ in pieces:
        size = int.from_bytes(text[at : at + 2])
        found.append(text[at + 2 : at + 2 + size])
        at += 2 + size
    return found
