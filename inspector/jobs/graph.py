"""A function's control-flow graph, from files or from a run that had counters."""

from collections.abc import Callable, Sequence
from pathlib import Path

from inspector.analysis.pipeline.graph import FlowGraph, flow_graph, graphed_stage
from inspector.analysis.pipeline.layout import Drawing, as_dot, as_svg, lay_out
from inspector.ir.module import parse
from inspector.ir.names import demangle
from inspector.jobs.build import Program, build, options_of
from inspector.jobs.choice import meant_by, no_such_function
from inspector.jobs.open import named_trace
from inspector.jobs.paths import as_list
from inspector.model.build import Build, Unit
from inspector.model.errors import InputError
from inspector.model.location import Location
from inspector.model.options import BuildOptions
from inspector.model.progress import Progress, no_progress
from inspector.trace.files import atomic_write
from inspector.trace.records import LineCounts
from inspector.trace.trace import Trace
from inspector.wording import first_few


def graph(
    paths: Program | Trace,
    options: BuildOptions | None = None,
    function: str = "main",
    progress: Progress = no_progress,
    **keywords: object,
) -> FlowGraph:
    """Of the IR that the counter pass read, or else of the last. Only a trace gives counts."""
    given = paths if isinstance(paths, Trace | Build) else named_trace(as_list(paths), progress) or paths
    trace = given if isinstance(given, Trace) else None
    if not isinstance(given, Trace):
        units = build(given, options_of(given, options, keywords), progress).units
    elif given.build is None:
        raise InputError("this trace holds no IR: give one that `run --counters` saved, or the source")
    elif keywords or options not in (None, BuildOptions()):
        raise InputError("a trace is drawn as it was built; give the source to use other options")
    else:
        units = given.build.units
    defined = {
        number: [each.name for each in parse(unit.stages[graphed_stage(unit)].ir).functions]
        for number, unit in enumerate(units)
        if unit.stages
    }
    if not defined:
        raise InputError("there is no IR to draw: give IR, or source for Clang or flang to compile")
    symbols = [*dict.fromkeys(name for names in defined.values() for name in names)]
    meant = meant_by(function, symbols)
    meant = [each for each in meant if "." not in each] or meant  # not its constructs' code, or its clones
    if not meant:
        raise no_such_function(function, symbols)
    if len(meant) > 1:
        names = first_few(meant, 4, lambda symbol: f"{symbol} is {demangle(symbol)}")
        raise InputError(f"several functions are called {function}; name a symbol: {names}")
    counts = {each.unit: each for each in trace.line_counts} if trace else {}
    found = (
        flow_graph(units[number], graphed_stage(units[number]), meant[0], counts.get(number))
        for number, names in defined.items()
        if meant[0] in names
    )
    return max(found, key=_entries)


def save_graph(found: FlowGraph, path: Path | str) -> None:
    """As a picture or in Graphviz's language, by the name's ending."""
    text = graph_writer(Path(path))(found)
    with atomic_write(Path(path)) as file:
        file.write(text.encode())


def graph_writer(path: Path) -> Callable[[FlowGraph], str]:
    if writer := {".svg": as_svg, ".dot": as_dot, ".gv": as_dot}.get(path.suffix.lower()):
        return writer
    raise InputError("give a name that ends in .svg, .dot or .gv", Location(str(path)))


def drawing_of(
    copies: Sequence[tuple[Unit, LineCounts | None]], stage: str | None, symbol: str
) -> tuple[int, int, Drawing]:
    """Also which of the units that may define it was taken, and which stage. None is the usual stage."""
    found = []
    for number, (unit, counts) in enumerate(copies):
        names = [each.name for each in unit.stages]
        position = names.index(stage) if stage in names else graphed_stage(unit)
        if parse(unit.stages[position].ir).defines(symbol):
            found.append((number, position, flow_graph(unit, position, symbol, counts)))
    if not found:
        raise InputError(f"this IR does not define {demangle(symbol)}; the optimiser may have inlined it")
    number, position, chosen = max(found, key=lambda each: _entries(each[2]))
    return number, position, lay_out(chosen)


def _entries(copy: FlowGraph) -> int:
    """Many units may define an inline function, and the linker takes one."""
    return copy.edges[0].count or 0
