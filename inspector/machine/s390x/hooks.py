"""Unicorn hooks that run too often for Python, compiled by llvmlite. Each must live as long as its CPU."""

import ctypes
from collections.abc import Mapping

from llvmlite import binding as llvm
from unicorn import (
    UC_CTL_IO_WRITE,
    UC_CTL_TLB_FLUSH,
    UC_HOOK_BLOCK,
    UC_HOOK_TLB_FILL,
    UC_TLB_VIRTUAL,
)
from unicorn.unicorn import Uc
from unicorn.unicorn_py3.unicorn import uclib

_FIRST_PATIENCE = 1024  # misses
_REGION = """
  %offset{next} = sub i64 %page, {start}
  %inside{next} = icmp ult i64 %offset{next}, {size}
  %rights{next} = select i1 %inside{next}, i32 {rights}, i32 %rights{previous}
"""
_FILL_TLB = """
define zeroext i1 @hook(ptr %cpu, i64 %page, i32 %access, ptr %entry, ptr %last_page) {{
  %rights0 = add i32 0, 0
  {regions}
  %rights_field = getelementptr i64, ptr %entry, i64 1
  store i64 %page, ptr %entry
  store i64 %page, ptr %last_page
  %miss_count = getelementptr i64, ptr %last_page, i64 1
  %earlier = load i64, ptr %miss_count
  %misses = add i64 %earlier, 1
  store i64 %misses, ptr %miss_count
  store i32 %rights{last}, ptr %rights_field
  %mapped = icmp ne i32 %rights{last}, 0
  ret i1 %mapped
}}
"""
_COUNT_BLOCK = """
define void @hook(ptr %cpu, i64 %address, i32 %bytes, ptr %counter) {{
  %ticks = load i64, ptr %counter
  %spent = icmp slt i64 %ticks, 0
  br i1 %spent, label %stop, label %count
count:
  %wide = zext i32 %bytes to i64
  %rounded = add i64 %wide, 3
  %cost = lshr i64 %rounded, 2
  %left = sub i64 %ticks, %cost
  store i64 %left, ptr %counter
  ret void
stop:
  call i32 inttoptr (i64 {emu_stop} to ptr)(ptr %cpu)
  ret void
}}
"""


def add_hook(cpu: Uc, kind: int, ir: str, cells: object, addresses: range) -> object:
    """`Uc.hook_add` would wrap the hook in a Python callback."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    host = llvm.Target.from_default_triple().create_target_machine(opt=1)
    code = llvm.create_mcjit_compiler(llvm.parse_assembly(ir), host)
    hook = ctypes.c_void_p(code.get_function_address("hook"))
    first, last = ctypes.c_uint64(addresses.start), ctypes.c_uint64(addresses.stop - 1)
    uclib.uc_hook_add(cpu._uch, ctypes.byref(ctypes.c_size_t()), kind, hook, cells, first, last)
    return code


class FlatMemory:
    """Through Unicorn's MMU a store costs ten loads. Its flat mode grants a page only the right that was
    asked for, so code that reads and writes a page misses on every access. This hook grants both.
    """

    def __init__(self, cpu: Uc, origin: int, rights: Mapping[range, int]) -> None:
        """Maps each range of guest addresses, which lies at `origin` plus its start in this process."""
        regions = ""
        for index, (region, right) in enumerate(rights.items()):
            cpu.mem_map_ptr(region.start, len(region), right, origin + region.start)
            regions += _REGION.format(
                previous=index, next=index + 1, start=region.start, size=len(region), rights=right
            )
        self._cpu = cpu
        self._cells = (ctypes.c_int64 * 2)()  # the page of the last miss, and the number of misses
        self._patience = _FIRST_PATIENCE
        cpu.ctl_set_tlb_mode(UC_TLB_VIRTUAL)  # type: ignore[attr-defined]
        ir = _FILL_TLB.format(regions=regions, last=len(rights))
        self._code = add_hook(cpu, UC_HOOK_TLB_FILL, ir, self._cells, range(2**64))

    @property
    def last_page(self) -> int:
        """After a fault, the page that was refused."""
        return int(self._cells[0])

    def grow_tlb_if_crowded(self) -> None:
        """The TLB starts with room for 1 MiB, and doubles only when it is flushed while nearly full."""
        if self._cells[1] > self._patience:
            self._cpu.ctl(UC_CTL_TLB_FLUSH, UC_CTL_IO_WRITE)
            self._cells[1], self._patience = 0, 2 * self._patience


class BlockCounter:
    """Counts down `ticks` in code that has no probes, and stops the CPU between two blocks.

    Unicorn's own instruction count is far slower, and makes musl's strtol give wrong results.
    """

    def __init__(self, cpu: Uc, code: range) -> None:
        self.ticks = ctypes.c_int64()
        ir = _COUNT_BLOCK.format(emu_stop=ctypes.cast(uclib.uc_emu_stop, ctypes.c_void_p).value)
        self._code = add_hook(cpu, UC_HOOK_BLOCK, ir, ctypes.byref(self.ticks), code)
