"""The selected function's SystemZ prologue."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QWidget

from inspector.building.lab import Lab
from inspector.ir.names import demangle, short_name
from inspector.jobs.prologue import Comparison, compare_function
from inspector.model.errors import InputError
from inspector.systemz.prologue import Prologue, cost, frame_summary
from inspector.ui import theme
from inspector.ui.prologue.diagram import FrameDiagram
from inspector.ui.prologue.listing import Listing, prologue_rows
from inspector.ui.prologue.options import OptionsButton
from inspector.ui.prologue.stepper import StepperPane
from inspector.ui.tasks import JobSlot
from inspector.ui.widgets.text import heading, plain_label, plain_tooltip, unquoted
from inspector.ui.widgets.view import Refresher, View, control_bar, splitter, stacked, tabbed
from inspector.ui.workspace import Workspace

ANNOTATED, SIDE_BY_SIDE, STEP = range(3)
_LOW, _WIDE = 250, 800
_LEAST_WIDTHS = {True: 480, False: 580}  # for a listing beside its frame, by whether it is compact


class _Side(QWidget):
    """One form of the function: its listing beside its frame."""

    def __init__(self, name: str, compact: bool) -> None:
        super().__init__()
        self.summary = plain_label(wrap=True)
        self.summary.setFont(theme.heading_font())
        self.listing = Listing(f"{name} prologue", compact)
        self.diagram = FrameDiagram(f"{name} frame")
        self._name, self._frame = name, self.diagram.in_scroll_area()
        parts = ((self.listing, 1 if compact else 2), (self._frame, 1))
        split = splitter(f"prologue-{name.lower()}", *parts, least_width=_LEAST_WIDTHS[compact])
        bar = control_bar(self.summary)
        stacked(bar, split, into=self)
        bar.setVisible(compact)

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Where it is both low and narrow, the instructions have all the room."""
        self._frame.setVisible(self.height() >= _LOW or self.width() >= _WIDE)

    def show_function(self, function: Prologue, faulty: bool = False) -> None:
        self.summary.setText(f"{self._name}: {frame_summary(function)}")
        self.listing.show_rows(prologue_rows(function, faulty))
        self.diagram.show_frame(function.slots, -function.frame_bytes, function.dynamic)


class PrologueView(View):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.comparison: Comparison | None = None
        self.title = heading("", 1.1)
        self.title.setMinimumWidth(60)
        self.summary = plain_label(muted=True, wrap=True)
        self.options = OptionsButton()
        self.verdict = plain_label(wrap=True)
        self.verdict.setMargin(theme.MARGIN // 2)
        self.verdict.setAutoFillBackground(True)
        self.cost = plain_label(wrap=True)
        self.annotated = _Side("Annotated", compact=False)
        self.plain, self.instrumented = _Side("Plain", True), _Side("Instrumented", True)
        self.stepper = StepperPane(workspace)
        sides = splitter("prologue-sides", (self.plain, 1), (self.instrumented, 1))
        pages = {"Annotated": self.annotated, "Side by side": sides, "Execute": self.stepper}
        self.pages = tabbed("Prologue pages", pages)
        self._cost_bar = control_bar(self.cost)
        bar = control_bar(self.title, self.summary, self.options, stretch=self.summary)
        # What only one side of a comparison may have goes below, so that the listings stay level.
        stacked(bar, self.pages, self._cost_bar, self.verdict, into=self.body, stretch=self.pages)
        self._lab: Lab | None = None
        self._job = JobSlot(workspace.jobs, "Generating SystemZ code")
        Refresher(self.stepper, self._step_through, (self._job.busy_changed,))
        for signal in (workspace.build_changed, self.options.changed):
            signal.connect(self._forget_code)
        theme.notifier().changed.connect(self._colour_verdict)
        self.refresh_on(
            self._refresh, workspace.build_changed, workspace.function_changed, self.options.changed
        )

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def _fit(self) -> None:
        self._cost_bar.setVisible(
            bool(self.comparison and self.comparison.prologue.plain) and not self.is_low
        )
        self.annotated.listing.view.horizontalHeader().setVisible(not self.is_low)

    def _forget_code(self) -> None:
        self._lab = None

    def _refresh(self) -> None:
        workspace = self.workspace
        if workspace.build is None:
            self._job.cancel()
            advice = "Open C, C++, LLVM IR, or s390x assembly or binaries to see their SystemZ prologues."
            return self.show_hint("No code", advice)
        if self.comparison is None:
            self.show_hint("Generating SystemZ code")
        self._lab = self._lab or Lab(workspace.build, self.options.flags())
        return self._job.in_thread(
            compare_function, self._lab, workspace.function, done=self._show, failed=self._fail
        )

    def _fail(self, error: InputError) -> None:
        self.comparison = None
        self.show_hint("No SystemZ prologue", str(error))
        if self.options.flags():
            self.hint.button.offer("Clear the flags", self.options.clear)

    def _show(self, comparison: Comparison) -> None:
        self.comparison, function = comparison, comparison.prologue
        name, faulty = demangle(function.name), bool(comparison.findings)
        label = self.workspace.labels.get(function.name) or short_name(function.name)
        self.title.setText(self.title.fontMetrics().elidedText(label, Qt.TextElideMode.ElideMiddle, 360))
        self.title.setToolTip(plain_tooltip(name))
        origin = f"retargeted from {function.retargeted_from} IR" if function.retargeted_from else "s390x"
        self.summary.setText(f"{origin}: {frame_summary(function)}")
        self.verdict.setText(
            "\n".join(f"{each.kind}: {unquoted(each.message)}" for each in comparison.findings)
        )
        self.verdict.setVisible(faulty)
        self._colour_verdict()
        self.annotated.show_function(function, faulty)
        self._fit()
        self.pages.setTabEnabled(SIDE_BY_SIDE, function.plain is not None)
        self.pages.setTabToolTip(
            SIDE_BY_SIDE, "" if function.plain else "Turn on mcount, hooks or TSan to compare"
        )
        if function.plain:
            self.cost.setText(f"Instrumentation costs {cost(function.plain, function)}")
            self.plain.show_function(function.plain)
            self.instrumented.show_function(function, faulty)
        self.show_body()

    def _step_through(self) -> None:
        if self.comparison:
            self.stepper.show_function(self.comparison)

    def _colour_verdict(self) -> None:
        palette = self.verdict.palette()
        palette.setColor(self.verdict.backgroundRole(), theme.colours().faulty)
        self.verdict.setPalette(palette)
