"""An emulated s390x CPU, in the state in which Linux runs user code."""

from unicorn import UC_ARCH_S390X, UC_MODE_BIG_ENDIAN
from unicorn.s390x_const import UC_S390X_REG_PSWM, UC_S390X_REG_R1
from unicorn.unicorn import Uc

_ADDRESSING_64_BIT = 0x1_8000_0000
_FLOATING_POINT_AND_VECTORS = 0x60000
_LOAD_CONTROL_REGISTER_0 = bytes.fromhex("eb001008002f")  # lctlg %c0, %c0, 8(%r1)
_SETUP_PAGE = 0x10000


def new_cpu() -> Uc:
    """A CPU in 64-bit mode with floating point and vectors on, and no memory mapped."""
    cpu = Uc(UC_ARCH_S390X, UC_MODE_BIG_ENDIAN)
    cpu.reg_write(UC_S390X_REG_PSWM, _ADDRESSING_64_BIT)
    # Unicorn ignores writes to control registers, so the CPU has to load this one itself.
    cpu.mem_map(_SETUP_PAGE, 0x1000)
    cpu.mem_write(_SETUP_PAGE, _LOAD_CONTROL_REGISTER_0)
    cpu.mem_write(_SETUP_PAGE + 8, _FLOATING_POINT_AND_VECTORS.to_bytes(8))
    cpu.reg_write(UC_S390X_REG_R1, _SETUP_PAGE)
    cpu.emu_start(_SETUP_PAGE, _SETUP_PAGE + len(_LOAD_CONTROL_REGISTER_0))
    cpu.reg_write(UC_S390X_REG_R1, 0)
    cpu.mem_unmap(_SETUP_PAGE, 0x1000)
    forget_translations(cpu)
    return cpu


def forget_translations(cpu: Uc) -> None:
    """Code that has run keeps its translation, in which Unicorn would miss a new stopping place."""
    cpu.ctl_flush_tb()  # type: ignore[attr-defined]  # mypy reads the binding for Python 2
