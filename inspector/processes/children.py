"""How the program starts another copy of itself, whether installed or frozen."""

import signal
import sys
from enum import StrEnum

CHILD_FLAG = "--child"
# Makes a guest thread that will not trap give up its turn. Neither Linux nor programs use this one.
# Where it is missing, no guest runs natively and any free one will do.
STOP_SIGNAL: int = getattr(signal, "SIGSTKFLT", signal.SIGUSR2)


class Child(StrEnum):
    LLVM = "llvm"
    OTF2 = "otf2"
    ENGINE = "engine"
    BACKGROUND = "background"
    JOINED_ENGINE = "joined-engine"
    HOSTED_ENGINE = "hosted-engine"
    COMPILER = "compiler"


def child_command(child: Child, *arguments: str) -> list[str]:
    # -P keeps the working folder off the import path: it may be the user's, with a numpy.py in it.
    python = [] if getattr(sys, "frozen", False) else ["-P", "-m", "inspector"]
    return [sys.executable, *python, CHILD_FLAG, child, *arguments]


def isolated_command(child: Child) -> list[str]:
    """For a start in another program's environment, whose PYTHONPATH and PYTHONHOME are not ours."""
    if getattr(sys, "frozen", False):
        return child_command(child)
    path = [folder for folder in sys.path[not sys.flags.safe_path :] if folder.startswith("/")]
    code = f"import sys; sys.path += {path!a}; from inspector.__main__ import main; sys.exit(main())"
    return [sys.executable, "-Ic", code, CHILD_FLAG, child]
