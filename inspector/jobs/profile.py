"""Profile: where the time goes, how the program would scale, and why."""

from contextlib import closing
from typing import TYPE_CHECKING

from msgspec.structs import replace

from inspector.engine.process import EngineProcess
from inspector.jobs.build import Program, build, is_saved, options_of
from inspector.jobs.open import named_trace
from inspector.jobs.paths import Paths, as_list, command_of
from inspector.jobs.run import Run
from inspector.model.build import Build
from inspector.model.errors import InputError
from inspector.model.options import BuildOptions, RunOptions, for_a_run
from inspector.model.progress import Progress, no_progress
from inspector.toolchain.targets import is_host
from inspector.trace.trace import Trace

if TYPE_CHECKING:
    from collections.abc import Callable

    from inspector.analysis.profile.result import Profile


def profile(
    paths: Program | Trace = (),
    build_options: BuildOptions | None = None,
    run_options: RunOptions | None = None,
    progress: Progress = no_progress,
    command: Paths | None = None,
    span: tuple[int, int] | None = None,
    **keywords: object,
) -> "Profile":
    """Runs the files or the `command` once, or reads a trace. Only a trace has times for a `span`."""
    from inspector.analysis.profile.result import profile_of

    if isinstance(paths, Trace):
        return profile_of(paths, span)
    if not isinstance(paths, Build) and (trace := named_trace(as_list(paths), progress)):
        return profile_of(trace, span)
    if span:
        raise InputError("a span needs a trace: give one that `run` made with profiled=True")
    run_options, keywords = for_a_run(run_options, keywords)
    words = command_of(paths, command, run_options.arguments)
    options = options_of(() if words else paths, build_options, keywords)
    return profile_of(measure(paths, words, options, run_options, lambda trace: progress))


def measure(
    paths: Program,
    command: list[str],
    options: BuildOptions,
    run_options: RunOptions,
    watch: "Callable[[Trace | None], Progress]",
    keeps_events: bool = False,
) -> Trace:
    """`watch` gives the progress for the build, and then for the run that grows a trace."""
    run_options = replace(run_options, profiled=True)
    options = options if is_saved(paths) else replace(options, announces_loops=True)
    if command:
        from inspector.jobs.command import CommandRun

        whole = CommandRun(command, options, run_options, keeps_events)
        return whole.execute(watch(whole.trace))
    with closing(EngineProcess(run_options)) as engine:  # it starts while we build
        built = build(paths, options, watch(None))
        # Only native code is sampled. Another target's profile comes from its events and stack rows.
        run = Run(built, run_options, False, keeps_events or not is_host(built.units[0].triple))
        return run.execute(watch(run.trace), engine)
