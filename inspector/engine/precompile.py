"""Puts the machine code of the engine and of its stub into the package. setup.py runs this module."""

from importlib import import_module

from inspector.compiled.library import prebuild
from inspector.compiled.registry import COMPILED, AnyFunction
from inspector.machine.linking import guest_sources
from inspector.toolchain.guest_code import prebuild_guest


def main() -> None:
    import_module("inspector.engine.child")
    runtime = [*COMPILED]  # as in an engine, which loads these before it imports the kernel
    from inspector.analysis.profile.tally import Tally
    from inspector.machine.native.machine import NativeMachine
    from inspector.races.guest import GUEST_SOURCES
    from inspector.races.kernel.drain import serve

    profiler: list[AnyFunction] = [Tally.add, Tally.finish]
    prebuild({"runtime": runtime, "race detector": [serve], "profiler": profiler})
    target = NativeMachine.target
    prebuild_guest(
        guest_sources(target, (*GUEST_SOURCES, "samples.c", "profile.c", "stops.c", "tsan_unchecked.c")),
        target.triple,
    )


if __name__ == "__main__":
    main()
