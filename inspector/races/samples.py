"""Reads what resources/guest/samples.c has recorded of single accesses, in a second look."""

from typing import NamedTuple

from inspector.algorithms.integers import signed
from inspector.machine.guest import Host
from inspector.machine.probe_codes import SAMPLE_BYTES, SAMPLE_CAPACITY, SAMPLE_VARIABLES
from inspector.model.finding import Value


class Sample(NamedTuple):
    time: int  # negative if the sample has been overwritten
    iteration: dict[str, Value]
    address: int = 0
    data: bytes = b""  # what was read or written

    def bytes_at(self, address: int, size: int) -> bytes | None:
        """None unless the access took in all of them."""
        offset = address - self.address
        return self.data[offset : offset + size] if 0 <= offset <= len(self.data) - size else None


def sample_of(host: Host, time: int) -> Sample:
    """`time` is that of an access's row, where a sampled access has its sample's number, negated."""
    table = host.address_of("__inspector_samples") if time < 0 else None
    if table is None:
        return Sample(time, {})
    layout = host.memory.layout(f"4Q{SAMPLE_BYTES}s{2 * SAMPLE_VARIABLES}Q")
    number, began, address, size, data, *words = host.memory.load(
        layout, table + -time % SAMPLE_CAPACITY * layout.size
    )
    if number != -time:
        return Sample(time, {})
    iteration: dict[str, Value] = {}
    for name, value in zip(words[::2], words[1::2], strict=True):
        if not name:
            break
        text = host.memory.string(name)
        iteration[text[1:]] = signed(value) if text[0] == "s" else value
    return Sample(began, iteration, host.original_of(address), data[:size])
