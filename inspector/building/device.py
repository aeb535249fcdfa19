"""Decides whether a Check has a device. All of a program's files must be built for it, or none."""

from collections.abc import Callable

from msgspec.structs import replace

from inspector.model.build import Build
from inspector.model.errors import InputError
from inspector.model.finding import Finding, FindingKind, Severity
from inspector.model.options import BuildOptions


def with_device(plain: Build, options: BuildOptions, build_again: Callable[[BuildOptions], Build]) -> Build:
    """`plain` was built with `options`. Only then is it known whether the program has `target` constructs."""
    targets = [each.location for each in plain.directives if each.name.startswith("target")]
    if not (targets and options.race_probes) or options.device is not None:
        return plain
    try:
        built = build_again(replace(options, device=True))
    except InputError as error:
        message = (
            "The `map` clauses are not checked, and `target` regions share the host's memory, "
            f"because the program does not build for a device: {error}"
        )
        note = Finding(FindingKind.UNCHECKED_CODE, Severity.WARNING, message, tuple(targets[:1]))
        return replace(plain, findings=[*plain.findings, note])
    return replace(built, options=plain.options, has_device=True)
