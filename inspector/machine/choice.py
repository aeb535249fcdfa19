"""Which machine runs a build."""

from inspector.ir.triples import architecture
from inspector.machine.base import Machine
from inspector.model.build import Build
from inspector.model.errors import InputError
from inspector.model.location import Location
from inspector.toolchain.targets import is_host, is_s390x, runs_native_code


def machine_for(build: Build) -> Machine:
    first, *others = build.units
    for unit in others:
        if architecture(unit.triple) != architecture(first.triple):
            raise InputError(
                f"this is for {unit.triple}, but {first.path} is for {first.triple}", Location(unit.path)
            )
    if is_s390x(first.triple):
        from inspector.machine.s390x.machine import S390xMachine

        return S390xMachine()
    if not is_host(first.triple):
        raise InputError(
            f"code for {first.triple} cannot run here; build it with --target host or --target s390x",
            Location(first.path),
        )
    if not runs_native_code():
        raise InputError("the native machine needs Linux on x86-64; run with --target s390x instead")
    from inspector.machine.native.machine import NativeMachine

    return NativeMachine()
