"""How the program starts another copy of itself, whether installed or frozen."""

import signal
import sys

CHILD_FLAG = "--child"
# Each module has `main(arguments: list[str]) -> int`.
CHILD_MODULES = {
    "llvm": "inspector.ir.llvm_child",
    "otf2": "inspector.trace.readers.otf2_child",
    "engine": "inspector.engine.child",
    "background": "inspector.processes.background",
}
# Makes a guest thread that will not trap give up its turn. Neither Linux nor programs use this one.
STOP_SIGNAL = signal.SIGSTKFLT


def child_command(child: str, *arguments: str) -> list[str]:
    # -P keeps the working folder off the import path: it may be the user's, with a numpy.py in it.
    python = [] if getattr(sys, "frozen", False) else ["-P", "-m", "inspector"]
    return [sys.executable, *python, CHILD_FLAG, child, *arguments]
