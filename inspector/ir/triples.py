"""Target triples."""

import re

_OTHER_ABI = re.compile(r"x32$|ilp32$|-android|-ohos")
_NOT_ELF = re.compile(r"-(zos|aix|apple|darwin|windows|mingw|uefi)(?!.*-elf$)")
_ALIASES = {"amd64": "x86_64", "x86-64": "x86_64", "arm64": "aarch64", "systemz": "s390x"}


def architecture(triple: str) -> str:
    """The triple's first part, under one name for each instruction set."""
    name = triple.partition("-")[0]
    return _ALIASES.get(name, name)


def is_linux(triple: str) -> bool:
    """With its usual ABI. A triple that names no system, such as `x86_64--` in a compiler's test, counts."""
    system = set(triple.split("-")[1:]) - {"", "unknown", "pc", "ibm", "none", "elf"}
    return not system or ("linux" in system and not _OTHER_ABI.search(triple))


def uses_elf(triple: str) -> bool:
    return not _NOT_ELF.search(triple)


def same_platform(one: str, other: str) -> bool:
    """Linux triples for one architecture differ only in words that do not change the code."""
    are_linux = all("linux" in each and is_linux(each) for each in (one, other))
    return one == other or (architecture(one) == architecture(other) and are_linux)
