"""The guest's memory, in the guest's byte order."""

from abc import ABC, abstractmethod
from struct import Struct
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray


class GuestFault(Exception):
    """The guest handed the runtime an address that is not its memory."""

    def __init__(self, address: int) -> None:
        super().__init__(f"invalid address {address:#x}")


class Memory(ABC):
    """Reads and writes raise `GuestFault` on a bad address, which the scheduler reports as a crash."""

    byte_order: Literal["<", ">"]

    def layout(self, fields: str) -> Struct:
        """A `struct` format without padding, such as "iiQ", to make once and pass to `load` and `store`."""
        return Struct(self.byte_order + fields)

    @abstractmethod
    def load(self, layout: Struct, address: int) -> tuple[Any, ...]: ...

    @abstractmethod
    def store(self, layout: Struct, address: int, *values: int | float | bytes) -> None: ...

    @abstractmethod
    def view(self, address: int, size: int) -> memoryview:
        """The bytes themselves, writable."""

    @abstractmethod
    def allocate(self, size: int) -> int:
        """Zeroed guest memory for the runtime's own use, aligned to 64 bytes."""

    @abstractmethod
    def free(self, address: int) -> None:
        """Returns a block from `allocate`."""

    def array(self, address: int, dtype: str, count: int) -> NDArray[Any]:
        """A NumPy view of guest memory; `dtype` has no byte order, as in "u8"."""
        element = np.dtype(dtype).newbyteorder(self.byte_order)
        return np.frombuffer(self.view(address, count * element.itemsize), element)

    def string(self, address: int) -> str:
        end = address
        while self.view(end, 1)[0]:
            end += 1
        return bytes(self.view(address, end - address)).decode(errors="replace")
