"""A stopped CPU, as the instructions that are carried out in Python see it."""

from collections.abc import Callable

from unicorn import s390x_const as names
from unicorn.unicorn import Uc

from inspector.machine.s390x.decoding import Fields

_CONDITION_AT = 44
_FLAGS_AT = 16


class Registers:
    def __init__(self, cpu: Uc, next_address: int) -> None:
        self.next_address = next_address
        self._cpu = cpu

    def __getitem__(self, number: int) -> int:
        return int(self._cpu.reg_read(names.UC_S390X_REG_R0 + number))

    def __setitem__(self, number: int, value: int) -> None:
        self._cpu.reg_write(names.UC_S390X_REG_R0 + number, value)

    @property
    def condition(self) -> int:
        return int(self._cpu.reg_read(names.UC_S390X_REG_PSWM)) >> _CONDITION_AT & 3

    @condition.setter
    def condition(self, value: int) -> None:
        mask = self._cpu.reg_read(names.UC_S390X_REG_PSWM) & ~(3 << _CONDITION_AT)
        self._cpu.reg_write(names.UC_S390X_REG_PSWM, mask | value << _CONDITION_AT)

    def vector(self, number: int) -> int:
        return self._joined(names.UC_S390X_REG_F0 + number, names.UC_S390X_REG_F0_HI + number)

    def set_vector(self, number: int, value: int) -> None:
        self._split(names.UC_S390X_REG_F0 + number, names.UC_S390X_REG_F0_HI + number, value)

    def float_pair(self, number: int) -> int:
        """A 128-bit float lies in a register and the next but one."""
        return self._joined(names.UC_S390X_REG_F0 + number, names.UC_S390X_REG_F2 + number)

    def set_float_pair(self, number: int, value: int) -> None:
        self._split(names.UC_S390X_REG_F0 + number, names.UC_S390X_REG_F2 + number, value)

    def _joined(self, left: int, right: int) -> int:
        return int(self._cpu.reg_read(left) << 64 | self._cpu.reg_read(right))

    def _split(self, left: int, right: int, value: int) -> None:
        self._cpu.reg_write(left, value >> 64)
        self._cpu.reg_write(right, value % (1 << 64))

    def load(self, fields: Fields, size: int) -> int:
        """The instruction's operand in memory."""
        address = fields.displacement + sum(self[fields[digit]] for digit in (3, 4) if fields[digit])
        return int.from_bytes(self._cpu.mem_read(address % (1 << 64), size))

    def compute(self, operation: Callable[..., tuple[int, int]], *operands: int) -> int:
        """In the program's rounding mode, and with its flags raised."""
        control = self._cpu.reg_read(names.UC_S390X_REG_FPC)
        result, flags = operation(*operands, control & 3)
        if flags << _FLAGS_AT & ~control:
            self._cpu.reg_write(names.UC_S390X_REG_FPC, control | flags << _FLAGS_AT)
        return result
