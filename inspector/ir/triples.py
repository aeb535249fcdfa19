"""Target triples."""

SYSTEMZ_TRIPLE = "s390x-unknown-linux-gnu"
ARCHITECTURE_ALIASES = {"amd64": "x86_64", "x86-64": "x86_64", "arm64": "aarch64", "systemz": "s390x"}


def architecture(triple: str) -> str:
    """The triple's first part, under one name for each instruction set."""
    name = triple.partition("-")[0]
    return ARCHITECTURE_ALIASES.get(name, name)


def same_platform(one: str, other: str) -> bool:
    """Linux triples for one architecture differ only in words that do not change the code."""
    return one == other or (architecture(one) == architecture(other) and "linux" in one and "linux" in other)
