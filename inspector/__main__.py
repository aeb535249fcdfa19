"""`inspector`: the window, a command, or one of the program's own child processes."""

import gc
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from inspector.processes.children import CHILD_FLAG, Child

if TYPE_CHECKING:
    import inspector.cli.main
    import inspector.engine.child
    import inspector.engine.hosted
    import inspector.ir.llvm_child
    import inspector.processes.background
    import inspector.projects.wrapper
    import inspector.trace.readers.otf2_child
    import inspector.ui.application
else:
    from inspector.late import package as inspector

_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # modules and models are many objects, and hardly any is garbage
_CHILDREN: dict[str, Callable[[list[str]], int]] = {
    Child.LLVM: inspector.ir.llvm_child.main,
    Child.OTF2: inspector.trace.readers.otf2_child.main,
    Child.ENGINE: inspector.engine.child.main,
    Child.JOINED_ENGINE: inspector.engine.child.join,
    Child.HOSTED_ENGINE: inspector.engine.hosted.main,
    Child.COMPILER: inspector.projects.wrapper.main,
    Child.BACKGROUND: inspector.processes.background.main,
}


def main() -> int:
    arguments, usual = sys.argv[1:], gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if len(arguments) > 1 and arguments[0] == CHILD_FLAG and arguments[1] in _CHILDREN:
        if arguments[1] == Child.JOINED_ENGINE:  # it gives the program its own environment back
            os.environ["OPENBLAS_NUM_THREADS"] = "1"
        return _CHILDREN[arguments[1]](arguments[2:])

    # NumPy would start a thread for each core, to spin beside the engine. A recorded program does not
    # inherit this, because it gets `os.environ`.
    os.putenv("OPENBLAS_NUM_THREADS", os.environ.get("OPENBLAS_NUM_THREADS", "1"))

    def open_window(files: list[str]) -> int:
        gc.set_threshold(*usual)  # there, a long collection is a stall
        return inspector.ui.application.main(files)

    status = inspector.cli.main.main(arguments, open_window)
    gc.freeze()  # or Python would go over all of it once more as it exits
    return status


if __name__ == "__main__":
    sys.exit(main())
