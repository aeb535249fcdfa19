"""What a Check adds to the guest's link."""

from inspector.passes.race_probes.hooks import STRING_FUNCTIONS

GUEST_SOURCES = ("race_probes.c", "race_tsan.c", "race_heap.c", "race_strings.c")

_HEAP = "malloc calloc realloc aligned_alloc posix_memalign memalign mmap free"
_NEW_AND_DELETE = "_Znwm _Znam _ZdlPv _ZdaPv _ZdlPvm _ZdaPvm"
WRAPPED_SYMBOLS = (
    *_HEAP.split(),
    *_NEW_AND_DELETE.split(),
    *STRING_FUNCTIONS,
    "__cxa_guard_release",
    "__inspector_turn",
    "dlopen",
)
