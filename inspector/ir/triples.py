"""Target triples."""

_ALIASES = {"amd64": "x86_64", "x86-64": "x86_64", "arm64": "aarch64", "systemz": "s390x"}


def architecture(triple: str) -> str:
    """The triple's first part, under one name for each instruction set."""
    name = triple.partition("-")[0]
    return _ALIASES.get(name, name)


def same_platform(one: str, other: str) -> bool:
    """Linux triples for one architecture differ only in words that do not change the code."""
    return one == other or (architecture(one) == architecture(other) and "linux" in one and "linux" in other)
