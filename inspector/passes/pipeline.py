"""Runs the passes in Clang's order."""

from collections.abc import Callable

from inspector.ir.canonical import canonical
from inspector.model.build import Stage
from inspector.model.finding import Finding
from inspector.model.options import BuildOptions
from inspector.model.progress import Progress, no_progress


def instrument(
    ir: str,
    options: BuildOptions,
    optimise: Callable[[str], str] | None = None,
    *,
    path: str = "",
    triple: str | None = None,
    from_front_end: bool = False,
    progress: Progress = no_progress,
) -> tuple[list[Stage], list[Finding]]:
    stages = [Stage("input", ir if from_front_end else canonical(ir, path).ir)]
    if optimise:
        stages.append(Stage("optimise", optimise(stages[-1].ir)))
    return stages, []
