"""The predicted speed-up, with a band for what each cause takes from the ideal one."""

from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg

from inspector.analysis.profile.scaling import TEAM_SIZES, Point
from inspector.ui import theme

_LOSSES = {
    "serial_region": "Serial code",
    "load_balance": "Imbalance",
    "serialisation": "Locks and chains",
    "transfer": "Runtime overhead",
    "computation_scalability": "Shared cache lines",
}
_LEAST_SPEEDUP = 2.0**-6


class SpeedupPlot(pg.PlotWidget):  # type: ignore[misc]
    """Both axes are logarithmic, so a band's height is its factor."""

    def __init__(self) -> None:
        super().__init__(enableMenu=False)
        self.setAccessibleName("Predicted speed-up")
        self.setMouseEnabled(False, False)
        self.hideButtons()
        self.addLegend(offset=(4, 2), verSpacing=-6)
        self.points: Sequence[Point] = ()

    def show_curve(self, points: Sequence[Point]) -> None:
        self.points, colours = points, theme.colours()
        self.clear()
        self.setBackground(colours.base)
        self.plotItem.legend.setLabelTextColor(colours.text)
        threads = np.log2([each.threads for each in points])
        level, above = threads, self.plot(threads, threads, pen=pg.mkPen(colours.muted))
        for index, (field, title) in enumerate(_LOSSES.items()):
            factors = np.array([getattr(each, field) for each in points])
            level = np.maximum(level + np.log2(factors.clip(min=1e-6)), np.log2(_LEAST_SPEEDUP))
            colour = theme.series_colour(index + 1)
            name = title if factors.min(initial=1) < 0.95 else None
            below = self.plot(threads, level, pen=pg.mkPen(colour, width=2 if name else 1), name=name)
            self.addItem(pg.FillBetweenItem(above, below, theme.wash(colour, 0.5)))
            above = below
        self.plot(threads, level, pen=colours.text, symbol="o", symbolSize=5, symbolBrush=colours.text)
        powers = range(int(np.floor(level.min(initial=0))), len(TEAM_SIZES))
        for side, title, marks in (
            ("bottom", "Threads", range(len(TEAM_SIZES))),
            ("left", "Speed-up", powers),
        ):
            axis = self.getAxis(side)
            axis.setTicks([[(each, str(1 << each) if each >= 0 else f"1/{1 << -each}") for each in marks]])
            axis.setTextPen(colours.muted)
            axis.setLabel(title)
        self.setRange(xRange=(0, powers[-1]), yRange=(powers[0], powers[-1]), padding=0.04)
