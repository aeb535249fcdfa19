"""Makes Unicorn's memory fast.

Through its emulated MMU a store costs ten loads. Its flat mode grants a page only the right that was asked
for, so code that reads and writes a page misses on every access. A hook that grants both cures that; it runs
on each miss, so it is compiled.
"""

import ctypes
from collections.abc import Mapping

from llvmlite import binding as llvm
from unicorn import UC_HOOK_TLB_FILL, UC_TLB_VIRTUAL
from unicorn.unicorn import Uc
from unicorn.unicorn_py3.unicorn import uclib

_REGION = """
  %offset{next} = sub i64 %page, {start}
  %inside{next} = icmp ult i64 %offset{next}, {size}
  %rights{next} = select i1 %inside{next}, i32 {rights}, i32 %rights{previous}
"""
_HOOK = """
define zeroext i1 @fill(ptr %cpu, i64 %page, i32 %access, ptr %entry, ptr %last_page) {{
  %rights0 = add i32 0, 0
  {regions}
  %rights_field = getelementptr i64, ptr %entry, i64 1
  store i64 %page, ptr %entry
  store i64 %page, ptr %last_page
  store i32 %rights{last}, ptr %rights_field
  %mapped = icmp ne i32 %rights{last}, 0
  ret i1 %mapped
}}
"""


class FlatMemory:
    """Must live as long as the CPU."""

    def __init__(self, cpu: Uc, origin: int, rights: Mapping[range, int]) -> None:
        """Maps each range of guest addresses, which lies at `origin` and its start in this process."""
        regions = ""
        for index, (region, right) in enumerate(rights.items()):
            cpu.mem_map_ptr(region.start, len(region), right, origin + region.start)
            regions += _REGION.format(
                previous=index, next=index + 1, start=region.start, size=len(region), rights=right
            )
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        host = llvm.Target.from_default_triple().create_target_machine(opt=1)
        module = llvm.parse_assembly(_HOOK.format(regions=regions, last=len(rights)))
        self._code = llvm.create_mcjit_compiler(module, host)
        self.last_page = ctypes.c_uint64()  # after a fault, the page that was refused
        cpu.ctl_set_tlb_mode(UC_TLB_VIRTUAL)
        # `Uc.hook_add` would wrap the hook in a Python callback.
        hook = ctypes.c_void_p(self._code.get_function_address("fill"))
        handle, everywhere = ctypes.byref(ctypes.c_size_t()), (ctypes.c_uint64(1), ctypes.c_uint64(0))
        uclib.uc_hook_add(cpu._uch, handle, UC_HOOK_TLB_FILL, hook, ctypes.byref(self.last_page), *everywhere)
