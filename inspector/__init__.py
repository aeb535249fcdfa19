"""IR Inspector: instrument a program, run it on a simulated OpenMP runtime, and watch.

Everything that the window shows is reachable from a script; docs/scripting.md has examples.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from inspector.analysis.teams.debugger import debugger_view as state_at
    from inspector.analysis.teams.imbalance import barrier_costs
    from inspector.jobs.build import build
    from inspector.jobs.explore import build_for_exploring, explore
    from inspector.jobs.export import export
    from inspector.jobs.open import open_trace as open
    from inspector.jobs.prologue import prologues as prologue
    from inspector.jobs.record import record
    from inspector.jobs.report import report
    from inspector.jobs.run import check, run
    from inspector.jobs.stack import stack
    from inspector.jobs.tables import table
    from inspector.jobs.verdict import coverage, findings, verdict
    from inspector.model.errors import Cancelled, InputError
    from inspector.model.options import BuildOptions, Fault, RunOptions
    from inspector.model.verdict import Verdict
    from inspector.trace.irtrace import save
    from inspector.trace.stacks import call_stack
    from inspector.trace.trace import Trace

# Every process imports this file, so each name loads its module only when it is first used.
_HOMES = {
    "BuildOptions": "model.options.BuildOptions",
    "Cancelled": "model.errors.Cancelled",
    "Fault": "model.options.Fault",
    "InputError": "model.errors.InputError",
    "RunOptions": "model.options.RunOptions",
    "Trace": "trace.trace.Trace",
    "Verdict": "model.verdict.Verdict",
    "barrier_costs": "analysis.teams.imbalance.barrier_costs",
    "build": "jobs.build.build",
    "build_for_exploring": "jobs.explore.build_for_exploring",
    "call_stack": "trace.stacks.call_stack",
    "check": "jobs.run.check",
    "coverage": "jobs.verdict.coverage",
    "explore": "jobs.explore.explore",
    "export": "jobs.export.export",
    "findings": "jobs.verdict.findings",
    "open": "jobs.open.open_trace",
    "prologue": "jobs.prologue.prologues",
    "record": "jobs.record.record",
    "report": "jobs.report.report",
    "run": "jobs.run.run",
    "save": "trace.irtrace.save",
    "stack": "jobs.stack.stack",
    "state_at": "analysis.teams.debugger.debugger_view",
    "table": "jobs.tables.table",
    "verdict": "jobs.verdict.verdict",
}
__all__ = [
    "BuildOptions", "Cancelled", "Fault", "InputError", "RunOptions", "Trace", "Verdict", "barrier_costs",
    "build", "build_for_exploring", "call_stack", "check", "coverage", "explore", "export", "findings",
    "open", "prologue", "record", "report", "run", "save", "stack", "state_at", "table", "verdict",
]  # fmt: skip


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module, _, attribute = _HOMES[name].rpartition(".")
    return getattr(import_module(f"{__name__}.{module}"), attribute)


def __dir__() -> list[str]:
    return __all__
