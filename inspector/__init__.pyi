from inspector.analysis.calls import FunctionReport
from inspector.analysis.campaign import Campaign, Schedule, Sighting, Trial
from inspector.analysis.frames.report import FunctionStack, StackReport
from inspector.analysis.pipeline.graph import FlowGraph
from inspector.analysis.pipeline.result import FunctionHistory, PassStage, Pipeline
from inspector.analysis.profile.critical_path import critical_path
from inspector.analysis.profile.result import Profile
from inspector.analysis.stack.advice import StackAdvice
from inspector.analysis.teams.debugger import DebuggerView
from inspector.analysis.teams.debugger import debugger_view as state_at
from inspector.analysis.teams.imbalance import BarrierCost, barrier_costs
from inspector.exports.tables import table
from inspector.fixes.patch import Patch
from inspector.fixes.repair import Repair
from inspector.jobs.build import build
from inspector.jobs.build_project import ProjectBuild, build_project
from inspector.jobs.explore import Workers, build_for_exploring, dask_workers, explore
from inspector.jobs.export import ExportFormat, export
from inspector.jobs.fix import fix
from inspector.jobs.graph import graph, save_graph
from inspector.jobs.open import open_trace as open
from inspector.jobs.passes import pipeline
from inspector.jobs.profile import profile
from inspector.jobs.prologue import Prologues
from inspector.jobs.prologue import prologues as prologue
from inspector.jobs.record import record
from inspector.jobs.replay import Replay, replay
from inspector.jobs.report import ProgramReport, Report, Summary, ThreadReport, report
from inspector.jobs.run_any import check, run
from inspector.jobs.stack import stack
from inspector.jobs.verdict import accept, accepted, coverage, findings, save_sarif, stale, verdict
from inspector.jobs.watch import watch
from inspector.model.build import Build, Stage, Unit
from inspector.model.cause import Cause, CauseKind, Fix
from inspector.model.directive import Directive
from inspector.model.errors import Cancelled, InputError
from inspector.model.finding import Acceptance, Element, Evidence, Finding, FindingKind, Severity
from inspector.model.location import Location
from inspector.model.options import BuildOptions, Fault, RunOptions
from inspector.model.remark import Remark
from inspector.model.values import Moment, Sample, Variable, Visit
from inspector.model.verdict import Gap, Verdict
from inspector.systemz.prologue import Prologue
from inspector.trace.irtrace import save
from inspector.trace.records import Ending, Outcome, ProcessInfo
from inspector.trace.stacks import Frame, call_stack
from inspector.trace.trace import Trace

__all__ = [
    "Acceptance",
    "BarrierCost",
    "Build",
    "BuildOptions",
    "Campaign",
    "Cancelled",
    "Cause",
    "CauseKind",
    "DebuggerView",
    "Directive",
    "Element",
    "Ending",
    "Evidence",
    "ExportFormat",
    "Fault",
    "Finding",
    "FindingKind",
    "Fix",
    "FlowGraph",
    "Frame",
    "FunctionHistory",
    "FunctionReport",
    "FunctionStack",
    "Gap",
    "InputError",
    "Location",
    "Moment",
    "Outcome",
    "PassStage",
    "Patch",
    "Pipeline",
    "ProcessInfo",
    "Profile",
    "ProgramReport",
    "ProjectBuild",
    "Prologue",
    "Prologues",
    "Remark",
    "Repair",
    "Replay",
    "Report",
    "RunOptions",
    "Sample",
    "Schedule",
    "Severity",
    "Sighting",
    "StackAdvice",
    "StackReport",
    "Stage",
    "Summary",
    "ThreadReport",
    "Trace",
    "Trial",
    "Unit",
    "Variable",
    "Verdict",
    "Visit",
    "Workers",
    "accept",
    "accepted",
    "barrier_costs",
    "build",
    "build_for_exploring",
    "build_project",
    "call_stack",
    "check",
    "coverage",
    "critical_path",
    "dask_workers",
    "explore",
    "export",
    "findings",
    "fix",
    "graph",
    "open",
    "pipeline",
    "profile",
    "prologue",
    "record",
    "replay",
    "report",
    "run",
    "save",
    "save_graph",
    "save_sarif",
    "stack",
    "stale",
    "state_at",
    "table",
    "verdict",
    "watch",
]  # fmt: skip
