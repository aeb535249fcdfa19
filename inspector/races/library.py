"""The kernel as a shared object."""

import ctypes
from collections.abc import Callable
from pathlib import Path

from inspector.compiled.library import shared_object
from inspector.model.progress import Progress
from inspector.toolchain.cache import file_digest


def load_kernel(progress: Progress) -> Callable[[int, int, int], None]:
    """`kernel.drain.serve`, which takes the arena's address and releases the interpreter while it runs."""
    package = Path(__file__).parent
    sources = [package / "arena.py", package / "records.py", *sorted(package.glob("kernel/*.py"))]
    path = shared_object("race detector", [*map(file_digest, sources)], _llvm_ir, progress)
    function = ctypes.CDLL(str(path)).serve
    function.argtypes = [ctypes.c_void_p] * 3 + [ctypes.c_int64] * 2
    unused = (ctypes.c_void_p * 2)()  # numba's convention: where a result and an exception would go
    return lambda arena, filled, drained: function(unused, unused, arena, filled, drained)


def _llvm_ir() -> str:
    from inspector.races.kernel.drain import serve
    from inspector.races.kernel.jit import llvm_ir

    return llvm_ir(serve)
