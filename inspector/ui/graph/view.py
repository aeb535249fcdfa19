"""The selected function's control-flow graph, linked to its IR and to the source."""

from bisect import bisect_left
from functools import partial

from PySide6.QtGui import QResizeEvent

from inspector.analysis.pipeline.graph import FlowBlock, FlowGraph
from inspector.analysis.pipeline.layout import Drawing
from inspector.ir.names import short_name
from inspector.jobs.graph import drawing_of
from inspector.model.build import Unit
from inspector.model.errors import InputError
from inspector.model.location import Location
from inspector.passes.counters.insert import PASS_NAME
from inspector.passes.counters.lines import counted_stage
from inspector.trace.records import LineCounts
from inspector.ui import theme
from inspector.ui.code.gutter import LineStyle
from inspector.ui.code.heat import counts_of
from inspector.ui.code.mapped_pane import Selection
from inspector.ui.code.source_files import SourceFiles
from inspector.ui.code.stage_pane import StagePane
from inspector.ui.code.tidying import Tidying
from inspector.ui.graph.canvas import Canvas
from inspector.ui.tasks import JobSlot
from inspector.ui.widgets.controls import flat_button, narrow_box
from inspector.ui.widgets.text import ElidingLabel
from inspector.ui.widgets.view import View, control_bar, splitter, stacked
from inspector.ui.workspace import Workspace
from inspector.wording import counted


class GraphView(View):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._files = SourceFiles()
        self._job = JobSlot(workspace.jobs, "Laying out the graph")
        self._stage: str | None = None  # the user's choice
        self._published: Location | None = None
        self._counts: list[LineCounts] = []
        self.title, self.legend = ElidingLabel(), ElidingLabel()
        self.title.setFont(theme.heading_font())
        self.stages = narrow_box("Stage of the IR", 12)
        self.count_button = flat_button("Count", "Build with counters, and run", text="Count")
        self.canvas = Canvas()
        self.ir = StagePane("IR of the graph", workspace.jobs, self._files.spell)
        self.ir.set_tidying(Tidying(hide_metadata=True, demangle=True))
        self._plain_style, self.ir.style_of = self.ir.style_of, self._style
        smaller = flat_button("Zoom out", "Zoom out (-, or Ctrl and the wheel)", text="\N{MINUS SIGN}")
        larger = flat_button("Zoom in", "Zoom in (+, or Ctrl and the wheel)", text="+")
        fit = flat_button("Fit", "Show the whole graph, or go back to full size", text="Fit")
        graph = stacked(self.canvas, control_bar(self.legend, self.count_button), stretch=self.canvas)
        stacked(
            control_bar(self.title, self.stages, smaller, larger, fit),
            splitter("graph", (graph, 5), (self.ir, 2), least_width=900),
            into=self.body,
        )
        smaller.clicked.connect(lambda: self.canvas.zoom_by(-1))
        larger.clicked.connect(lambda: self.canvas.zoom_by(1))
        fit.clicked.connect(self.canvas.fit)
        self.stages.activated.connect(self._choose_stage)
        self.count_button.clicked.connect(self._count)
        self.canvas.block_selected.connect(self._go_to_block)
        self.ir.line_selected.connect(self._go_to_line)
        self.ir.mapped.connect(self._follow_source)
        self.refresh_on(self._refresh, workspace.build_changed, workspace.function_changed)
        self.refresh_on(self._take_counts, workspace.trace_changed, workspace.trace_grew)
        self.refresh_on(self._follow_source, workspace.location_changed)

    @property
    def graph(self) -> FlowGraph | None:
        return self.canvas.drawing.graph if self.canvas.drawing else None

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.ir.setVisible(not self.is_low)

    def _take_counts(self) -> None:
        trace = self.workspace.trace
        if (trace.line_counts if trace else []) != self._counts:
            self._refresh()

    def _refresh(self) -> None:
        build, trace, function = self.workspace.build, self.workspace.trace, self.workspace.function
        self._counts = [*trace.line_counts] if trace else []
        units = [unit for unit in build.units if unit.stages] if build else []
        if not (build and units and function):
            self._job.cancel()
            self._show_nothing("No graph", "Open IR, or source for Clang or flang, and select a function.")
            return
        if not self.graph or self.graph.function != function:
            self.show_hint("Laying out the graph")
        self._files.take(build.sources)
        copies = [(unit, counts_of(unit, trace)) for unit in units]
        done = partial(self._show, units)
        self._job.in_process(drawing_of, copies, self._stage, function, done=done, failed=self._fail)

    def _fail(self, error: InputError) -> None:
        self._show_nothing("No graph", error.message)

    def _show_nothing(self, title: str, advice: str) -> None:
        self.canvas.show_drawing(None)
        self.ir.show_stage((), 0)
        self.show_hint(title, advice)

    def _show(self, units: list[Unit], found: tuple[int, int, Drawing]) -> None:
        number, position, drawing = found
        unit, graph = units[number], drawing.graph
        name = self.workspace.labels.get(graph.function) or short_name(graph.function)
        self.title.setText(f"{name}: {counted(len(graph.blocks), 'block')}")
        self.stages.clear()
        self.stages.addItems([stage.name for stage in unit.stages])
        self.stages.setCurrentIndex(position)
        self.stages.setVisible(len(unit.stages) > 1)
        self.legend.setText(_legend(unit, position, graph))
        has_counts = graph.edges[0].count is not None
        self.count_button.setVisible(self.workspace.can_run and not has_counts)
        self.show_body()
        self.canvas.show_drawing(drawing)
        self.ir.show_stage(unit.stages, position + 1)
        self.ir.select_line(graph.blocks[0].first, 1)
        self._follow_source()

    def _choose_stage(self) -> None:
        self._stage = self.stages.currentText()
        self._refresh()

    def _count(self) -> None:
        if self.workspace.confirm_options():
            self._stage = None
            self.workspace.set_option("counters", True)
            self.workspace.run_requested.emit(False)

    def _block_holding(self, line: int) -> int | None:
        """A label belongs to the block after it."""
        blocks = self.graph.blocks if self.graph else []
        number = bisect_left(blocks, line, key=lambda block: block.last)
        return number if number < len(blocks) and line >= blocks[0].first - 2 else None

    def _go_to_block(self, number: int) -> None:
        assert self.graph
        block = self.graph.blocks[number]
        self.ir.select_line(block.first, 1)
        self._publish(block.location.file, block.location.line)

    def _go_to_line(self, line: int) -> None:
        selection = self.ir.selection_at(line)
        self.canvas.select(self._block_holding(line))
        self._publish(*selection.source_place or ("", 0), selection.function)

    def _publish(self, file: str, line: int, function: str | None = None) -> None:
        """With the function's name, or an inlined line would select the function that it came from."""
        function = function or self.workspace.function
        if line:
            self._published = Location(self._files.spell(file), line, function or "")
            self.workspace.show_source(self._published)
        self.workspace.select_function(function)

    def _follow_source(self) -> None:
        location, graph = self.workspace.location, self.graph
        if graph and location and location.line and location != self._published:
            place = self._files.spell(location.file), location.line
            if self.ir.function_holding(place, graph.function) == graph.function:
                self.ir.reveal(Selection(graph.function, place))
                self.canvas.select(self._block_holding(self.ir.current_line))
        self._published = None

    def _style(self, line: int) -> LineStyle:
        style, block = self._plain_style(line), self._current_block
        if block and block.first <= line <= block.last:
            return style._replace(background=style.background or theme.colours().linked)
        return style

    @property
    def _current_block(self) -> FlowBlock | None:
        number = self.canvas.current
        return self.graph.blocks[number] if self.graph and number is not None else None


def _legend(unit: Unit, position: int, graph: FlowGraph) -> str:
    counted_position = counted_stage(unit.stages)
    if counted_position is None:
        return "A run with counters shows how often each edge is taken."
    if position != counted_position:
        return f"The counts are on the stage before {PASS_NAME}, {unit.stages[counted_position].name}."
    if not any(edge.has_counter for edge in graph.edges):
        return "This function has no counters."
    return "Blue edges have a counter. The other counts follow from theirs."
