"""Run and Check as a script asks for them: of files, of a build, or of a command."""

from inspector.jobs.build import Program, options_of
from inspector.jobs.paths import Paths, command_of
from inspector.jobs.run import run as run_files
from inspector.model.options import BuildOptions, RunOptions, for_a_run
from inspector.model.progress import Progress, no_progress
from inspector.trace.trace import Trace


def run(
    paths: Program = (),
    build_options: BuildOptions | None = None,
    run_options: RunOptions | None = None,
    progress: Progress = no_progress,
    command: Paths | None = None,
    **keywords: object,
) -> Trace:
    """Builds the files and runs them to the end, or runs every program that `command` starts."""
    run_options, keywords = for_a_run(run_options, keywords)
    if words := command_of(paths, command, run_options.arguments):
        from inspector.jobs.command import CommandRun

        return CommandRun(words, options_of((), build_options, keywords), run_options).execute(progress)
    return run_files(paths, build_options, run_options, progress, **keywords)


def check(
    paths: Program = (),
    build_options: BuildOptions | None = None,
    run_options: RunOptions | None = None,
    progress: Progress = no_progress,
    command: Paths | None = None,
    **keywords: object,
) -> Trace:
    """As `run`, with the race detector."""
    return run(paths, build_options, run_options, progress, command, **keywords, race_probes=True)
