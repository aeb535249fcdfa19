"""An array as a curve, or as a heat map."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtWidgets import QWidget

from inspector.jobs.replay import Replay
from inspector.model.errors import InputError
from inspector.model.values import Variable
from inspector.ui import theme
from inspector.ui.values.debugger import Debugger, Sight
from inspector.ui.widgets.text import plain_label
from inspector.ui.widgets.view import control_bar, stacked
from inspector.wording import sentence

_MOST_POINTS, _MOST_CELLS = 4000, 600  # the second along each side
_MOST_DOTS = 100
_LARGEST = 1e150  # beyond it the axes' arithmetic overflows


class Picture(NamedTuple):
    values: NDArray[np.float64]  # each stands for `steps` elements
    steps: tuple[int, ...]
    origin: tuple[int, ...]
    caption: str


def picture_of(replay: Replay, sight: Sight, variable: Variable) -> Picture:
    """A large curve keeps its peaks. Of more than two dimensions, the first plane is shown."""
    array = replay.array(sight.moment, variable.expression, sight.frame)
    caption, origin = " \N{MULTIPLICATION SIGN} ".join(f"{each:,}" for each in array.shape), variable.origin
    if not array.size:
        raise InputError(f"{variable.expression} is empty")
    values = np.abs(array) if np.iscomplexobj(array) else array.astype(np.float64)
    usable = np.abs(values) < _LARGEST
    if usable.any():
        caption += f" elements, from {values[usable].min():.6g} to {values[usable].max():.6g}"
    caption += f"; {(~usable).sum():,} are NaN or huge" * (not usable.all()) + "; the first plane" * (
        array.ndim > 2
    )
    values = np.where(usable, values, np.nan)
    if array.ndim > 1:
        while values.ndim > 2:
            values = values[..., 0] if variable.type.endswith(")") else values[0]  # Fortran's, or C's
        steps = tuple(-(-length // _MOST_CELLS) for length in values.shape)
        return Picture(values[:: steps[0], :: steps[1]], steps, (*origin, 0, 0)[:2], caption)
    step = -(-len(values) // _MOST_POINTS)
    if step > 1:
        runs = np.pad(values, (0, -len(values) % (2 * step)), "edge").reshape(-1, 2 * step)
        values = np.column_stack((np.fmin.reduce(runs, 1), np.fmax.reduce(runs, 1))).ravel()
    return Picture(values, (step,), (*origin, 0)[:1], caption)


class ArrayPlot(QWidget):
    def __init__(self, debugger: Debugger) -> None:
        super().__init__()
        self._debugger = debugger
        self.picture: Picture | None = None
        self.note = plain_label(muted=True, wrap=True)
        self.pointed = plain_label(muted=True)
        self._chart: Any = None
        self._box = stacked(control_bar(self.note, self.pointed, stretch=self.note), QWidget(), into=self)

    def forget(self) -> None:
        pass

    def show_variable(self, sight: Sight, variable: Variable | None) -> None:
        if variable is None or not variable.parts:
            self._debugger.drop_question()
            self._fail(InputError("choose an array, or type a pointer with its length, such as p[0:n]"))
        else:
            self._debugger.ask(lambda replay: picture_of(replay, sight, variable), self._draw, self._fail)

    def _fail(self, error: InputError) -> None:
        self.picture = None
        self.note.setText(error.message if "[" in error.message[:20] else sentence(error.message))
        if self._chart:
            self._chart.hide()

    def _make_chart(self) -> None:
        layout = self._box.layout()
        assert layout
        self._chart = chart = pg.PlotWidget(enableMenu=False)
        chart.setAccessibleName("Plot of the array")
        layout.addWidget(chart)
        layout.setStretch(1, 0), layout.setStretch(2, 1)  # type: ignore[attr-defined]
        self._curve, self._image = chart.plot(), pg.ImageItem(axisOrder="row-major")
        chart.addItem(self._image)
        self._scale = pg.ColorBarItem(colorMap="viridis", interactive=False, width=12, colorMapMenu=False)
        self._scale.setImageItem(self._image, insert_in=chart.getPlotItem())
        chart.scene().sigMouseMoved.connect(self._point)

    def _draw(self, picture: Picture) -> None:
        if self._chart is None:
            self._make_chart()
        self.picture, colours, chart = picture, theme.colours(), self._chart
        values, steps, origin, caption = picture
        self.note.setText(f"{caption}.")
        chart.setBackground(colours.base)
        for axis in (chart.getAxis("left"), chart.getAxis("bottom"), self._scale.axis):
            axis.setPen(colours.border)
            axis.setTextPen(colours.muted)
        is_map = values.ndim == 2
        for item, is_shown in ((self._curve, not is_map), (self._image, is_map), (self._scale, is_map)):
            item.setVisible(is_shown)
        chart.getViewBox().invertY(is_map)
        with warnings.catch_warnings(action="ignore"):  # all may be NaN
            if is_map:
                low, high = np.nan_to_num([np.nanmin(values), np.nanmax(values)])
                self._image.setImage(values, autoLevels=False)
                height, width = (length * step for length, step in zip(values.shape, steps, strict=True))
                self._image.setRect(QRectF(origin[1] - 0.5, origin[0] - 0.5, width, height))
                self._scale.setLevels((low, high if high > low else low + 1))
            else:
                dots = {
                    "symbol": "o" if len(values) <= _MOST_DOTS else None,
                    "symbolSize": 5,
                    "symbolPen": None,
                }
                indices = origin[0] + steps[0] * np.arange(len(values))
                self._curve.setData(
                    indices, values, pen=colours.accent, symbolBrush=colours.accent, connect="finite", **dots
                )
            chart.autoRange(items=[self._image if is_map else self._curve])
        chart.show()

    def _point(self, position: QPointF) -> None:
        if picture := self.picture:
            point = self._chart.getViewBox().mapSceneToView(position)
            indices = [
                round(each) for each in ((point.y(), point.x()) if picture.values.ndim == 2 else (point.x(),))
            ]
            cell = tuple(
                (each - first) // step
                for each, first, step in zip(indices, picture.origin, picture.steps, strict=True)
            )
            is_inside = all(
                0 <= each < length for each, length in zip(cell, picture.values.shape, strict=True)
            )
            about = "about " * (max(picture.steps) > 1)
            self.pointed.setText(
                f"At {', '.join(map(str, indices))}: {about}{picture.values[cell]:.9g}" if is_inside else ""
            )
