"""Where a PyInstaller build starts."""

import multiprocessing
import os
import sys

from inspector.__main__ import main

if __name__ == "__main__":
    # The launcher puts the bundle's libraries first, which compilers and recorded programs must not inherit.
    os.environ.pop("LD_LIBRARY_PATH", None)
    if original := os.environ.pop("LD_LIBRARY_PATH_ORIG", None):
        os.environ["LD_LIBRARY_PATH"] = original
    multiprocessing.freeze_support()
    sys.exit(main())
