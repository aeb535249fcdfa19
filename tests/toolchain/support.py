"""Builds programs for the toolchain's tests, with no simulated runtime."""

import sys
from pathlib import Path

from inspector.building.program import with_assembly
from inspector.jobs.build import build
from inspector.model.options import BuildOptions
from inspector.toolchain.backend import assemble
from inspector.toolchain.link import link_shared, link_static
from tests.oracles import run_tool

PROGRAMS = Path(__file__).parent / "programs"


def objects(paths, options):
    units = with_assembly(build(paths, options)).units
    return [
        Path(unit.path) if unit.assembly is None else assemble(unit.assembly, unit.triple) for unit in units
    ]


def shared_object(*paths, **settings):
    options = BuildOptions(**settings)
    return link_shared(objects(paths, options), options)


def native_output(*paths, **settings):
    """Calls the program's `main` in a child that has loaded it."""
    script = "import ctypes, sys; sys.exit(ctypes.CDLL(sys.argv[1]).main(0, None))"
    return run_tool(sys.executable, "-c", script, shared_object(*paths, **settings)).stdout


def s390x_output(*paths, **settings):
    options = BuildOptions(**settings)
    return run_tool("qemu-s390x", link_static(objects(paths, options), options)).stdout
