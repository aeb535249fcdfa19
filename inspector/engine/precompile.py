"""Puts the engine's machine code into the package. setup.py runs this module."""

from importlib import import_module

from inspector.compiled.library import prebuild
from inspector.compiled.registry import COMPILED


def main() -> None:
    import_module("inspector.engine.child")
    runtime = [*COMPILED]  # as in an engine, which loads these before it imports the kernel
    from inspector.races.kernel.drain import serve

    prebuild({"runtime": runtime, "race detector": [serve]})


if __name__ == "__main__":
    main()
