"""The kernel as a shared object. Loading numba would take longer than most checks do."""

import ctypes
import fcntl
from collections.abc import Callable
from pathlib import Path

from inspector.toolchain.backend import assemble, ir_to_assembly, optimise
from inspector.toolchain.cache import cache_folder, cached, digest, file_digest, find
from inspector.toolchain.link import link_shared
from inspector.toolchain.targets import HOST_TRIPLE


def is_compiled() -> bool:
    return find(digest(*_key()) + ".so") is not None


def kernel_path() -> Path:
    """Compiles the kernel at first use. Of several engines that start together, one does the work."""
    with (cache_folder("locks") / "race-kernel").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        return cached(_key(), ".so", _compile)


def load_kernel() -> Callable[[int, int, int], None]:
    """`kernel.drain.serve`, which takes the arena's address and releases the interpreter while it runs."""
    function = ctypes.CDLL(str(kernel_path())).serve
    function.argtypes = [ctypes.c_void_p] * 3 + [ctypes.c_int64] * 2
    unused = (ctypes.c_void_p * 2)()  # numba's convention: where a result and an exception would go
    return lambda arena, filled, drained: function(unused, unused, arena, filled, drained)


def _key() -> tuple[object, ...]:
    package = Path(__file__).parent
    sources = [package / "arena.py", package / "records.py", *sorted(package.glob("kernel/*.py"))]
    return "race kernel", HOST_TRIPLE, [file_digest(path) for path in sources]


def _compile(output: Path) -> None:
    from inspector.races.kernel.drain import serve
    from inspector.races.kernel.jit import llvm_ir

    assembly = ir_to_assembly(optimise(llvm_ir(serve), HOST_TRIPLE, ["-O3", "-fPIC"]), HOST_TRIPLE)
    output.write_bytes(link_shared([assemble(assembly, HOST_TRIPLE)]).read_bytes())
