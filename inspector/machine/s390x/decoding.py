"""The length and the spelling of an s390x instruction."""

from functools import cache
from typing import Any


def instruction_length(first_byte: int) -> int:
    return (2, 4, 4, 6)[first_byte >> 6]


@cache
def disassembler() -> Any:
    import capstone

    return capstone.Cs(capstone.CS_ARCH_SYSZ, capstone.CS_MODE_BIG_ENDIAN)
