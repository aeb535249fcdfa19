"""Places for keys in the kernel's tables."""

from inspector.compiled.functions import compiled


@compiled(inline="always")
def mix(value: int) -> int:
    """A hash whose low bits are good."""
    product = value * 0x2545F4914F6CDD1D
    return (product >> 32) ^ (product >> 48)
