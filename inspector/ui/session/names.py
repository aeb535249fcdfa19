"""Short names for what is open, and for how it was built and run."""

import os
from collections.abc import Sequence
from pathlib import PurePath

from inspector.model.build import Build
from inspector.model.options import TOOL_FACT, BuildOptions
from inspector.trace.records import Ending
from inspector.trace.trace import Trace
from inspector.ui.workspace import Baseline
from inspector.wording import counted, format_size


def name_of_files(paths: Sequence[str]) -> str:
    """The first of many files says less than their folder."""
    if len(paths) > 2 and (folder := PurePath(os.path.commonpath(paths)).name):
        return f"{folder} ({len(paths):,} files)"
    return " and ".join(PurePath(path).name for path in paths[:2]) + " and more" * (len(paths) > 2)


def name_of_result(title: str, build: Build | None, trace: Trace | None) -> str:
    """Such as `race.c: -O2, mcount, checked, 4 threads`."""
    facts = _flags(build.options) if build else []
    if trace is None:
        facts.append("not run")
    elif options := trace.run_options:
        facts.append("checked" if was_checked(trace) else "run")
        facts += [counted(options.threads, "thread")] if options.threads else []
        facts += [f"seed {options.seed}"] if options.seed else []
        facts += [f"{format_size(options.stack_size)} stacks"] if options.stack_size else []
        facts += ["with an OMPT tool"] * (TOOL_FACT in trace.facts)
    return f"{title}: {', '.join(facts)}" if facts else title


def baseline_of(title: str, build: Build | None, trace: Trace | None, *binaries: str) -> Baseline:
    return Baseline(name_of_result(title, build, trace), build, trace, binaries)


def was_checked(trace: Trace | None) -> bool:
    return bool(trace and trace.is_race_checked)


def describe_ending(trace: Trace) -> str:
    if trace.outcome is None:
        return trace.producer
    code = trace.outcome.exit_code
    return {
        Ending.EXITED: "Exited" if code is None else f"Exited with status {code}",
        Ending.CRASHED: "Crashed",
        Ending.HUNG: "Hung",
        Ending.STOPPED: "Stopped",
    }[trace.outcome.ending]


def _flags(options: BuildOptions) -> list[str]:
    flags = [
        options.target,
        options.compiler and PurePath(options.compiler).name,
        None if options.optimisation is None else f"-O{options.optimisation}",
        *(name for name in ("mcount", "tsan", "hooks", "counters") if getattr(options, name)),
        *(f"only {name}" for name in options.pass_names),
        *(f"-D{define}" for define in options.defines),
        *options.compiler_flags,
        *(f"noinline {function}" for function in options.noinline),
        *options.faults,
    ]
    return [flag for flag in flags if flag]
