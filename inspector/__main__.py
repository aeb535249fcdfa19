"""`inspector`: the window, a command, or one of the program's own child processes."""

import os
import sys
from importlib import import_module

from inspector.processes.children import CHILD_FLAG, CHILD_MODULES


def main() -> int:
    arguments = sys.argv[1:]
    if len(arguments) > 1 and arguments[0] == CHILD_FLAG and arguments[1] in CHILD_MODULES:
        return int(import_module(CHILD_MODULES[arguments[1]]).main(arguments[2:]))

    # NumPy would start a thread for each core, to spin beside the engine. A recorded program does not
    # inherit this, because it gets `os.environ`.
    os.putenv("OPENBLAS_NUM_THREADS", os.environ.get("OPENBLAS_NUM_THREADS", "1"))
    from inspector.cli.main import main as command_line

    return command_line(arguments, open_window)


def open_window(paths: list[str]) -> int:
    from inspector.ui.application import main as window

    return window(paths)


if __name__ == "__main__":
    sys.exit(main())
