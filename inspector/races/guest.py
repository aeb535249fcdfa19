"""What a Check adds to the guest's link."""

from inspector.elf.imports import Imports
from inspector.races.wrappers import wrappers
from inspector.toolchain import cache

GUEST_SOURCES = (
    "race_probes.c",
    "race_calls.c",
    "race_filter.c",
    "race_gates.c",
    "race_tsan.c",
    "race_heap.c",
    "race_fences.c",
    "race_faults.c",
    "race_masks.c",
    "race_constructs.c",
    "race_marks.c",
)

_HEAP = "malloc calloc realloc aligned_alloc posix_memalign memalign mmap free malloc_usable_size"
_NEW_AND_DELETE = "_Znwm _Znam _ZnwmSt11align_val_t _ZnamSt11align_val_t _ZdlPv _ZdaPv _ZdlPvm _ZdaPvm"
WRAPPED_SYMBOLS = (
    *_HEAP.split(),
    *_NEW_AND_DELETE.split(),
    "__cxa_guard_release",
    "__inspector_turn",
    "dlopen",
    "_ZNSt6thread15_M_start_threadESt10unique_ptrINS_6_StateESt14default_deleteIS1_EEPFvvE",
)


def library_wrappers(imports: Imports) -> tuple[str, tuple[str, ...], list[str]]:
    text, wrapped = wrappers(imports)
    path = cache.cached((text,), ".wrappers", lambda output: output.write_text(text))
    has_libcxx = any("St3__1" in symbol for symbol in imports.used)
    return "race_library.c", (f'-DWRAPPERS="{path}"', f"-DLIBCXX={has_libcxx:d}"), wrapped
