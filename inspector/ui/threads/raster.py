"""Draws rows by sampling them, so that a frame costs the same however many events it covers."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QFontMetrics, QImage, QPainter

from inspector.analysis.teams.activity import LateJoins, Sampler
from inspector.trace.table import Column
from inspector.ui import theme
from inspector.ui.threads.rows import StateRow, TimelineRow, palette
from inspector.ui.workspace import Range

SAMPLES_PER_FRAME = 110_000
MOST_SAMPLES_PER_PIXEL = 8
NARROWEST_CAPTION = 44
MOST_CAPTIONS = 160


def paint_rows(
    painter: QPainter, area: QRectF, rows: Sequence[TimelineRow], span: Range, late: LateJoins
) -> None:
    """Where a pixel covers several states, it shows their shares stacked."""
    height, colours = area.height() / len(rows), palette()
    columns = max(
        min(int(area.width() * painter.device().devicePixelRatioF()), SAMPLES_PER_FRAME // len(rows)), 1
    )
    depth = max(min(SAMPLES_PER_FRAME // (len(rows) * columns), MOST_SAMPLES_PER_PIXEL, int(height) // 2), 1)
    sampler = Sampler(rows[0].trace, _sample_times(span, columns * depth), late)
    samples = np.stack([row.sample(sampler) for row in rows]).reshape(len(rows), columns, depth)
    samples.sort()
    _sharpen_edges(samples)
    pixels = np.ascontiguousarray(samples[:, :, ::-1].transpose(0, 2, 1))
    image = QImage(pixels.data, columns, len(rows) * depth, columns, QImage.Format.Format_Indexed8)
    image.setColorTable([colour.rgb() for colour in colours])
    painter.drawImage(area, image)

    gap = _gap(height)
    with_captions = height - gap >= painter.fontMetrics().height() - 2
    for number, row in enumerate(rows):
        band = QRectF(area.left(), area.top() + number * height, area.width(), height - gap)
        if gap:
            painter.fillRect(QRectF(band.left(), band.bottom(), band.width(), gap), theme.colours().base)
        if with_captions:
            _paint_captions(painter, band, row, samples[number], span, MOST_CAPTIONS // len(rows) + 1)
        row.decorate(painter, band, span)


def paint_outlook(painter: QPainter, area: QRectF, rows: Sequence[TimelineRow], late: LateJoins) -> None:
    """The states in which the trace ends. The last wait of a hang would have no width otherwise."""
    trace, colours, height = rows[0].trace, palette(), area.height() / len(rows)
    sampler = Sampler(trace, np.array([trace.end_time]), late)
    for number, row in enumerate(rows):
        if isinstance(row, StateRow):
            band = QRectF(area.left(), area.top() + number * height, area.width(), height - _gap(height))
            painter.fillRect(band, colours[row.sample(sampler)[0]])


def _gap(row_height: float) -> int:
    return 0 if row_height < 5 else 1 if row_height < 16 else 3


def _sample_times(span: Range, count: int) -> Column:
    """Jitter keeps a periodic program from beating against the grid. It is tied to time, not to the view."""
    step = (span[1] - span[0]) / count
    cells = np.arange(count) + int(span[0] / step)
    jitter = cells * 0.6180339887 % 1
    return ((cells + jitter) * step).astype(np.int64).clip(span[0], span[1] - 1)


def _sharpen_edges(samples: Column) -> None:
    """A pixel between two different plain ones is an edge. Its shares would only look like a notch."""
    low, high = samples[:, :, 0], samples[:, :, -1]
    plain = low == high
    edges = ~plain[:, 1:-1] & plain[:, :-2] & plain[:, 2:] & (low[:, :-2] != low[:, 2:])
    inner = samples[:, 1:-1]
    inner[edges] = inner[edges][:, samples.shape[2] // 2, None]


def _paint_captions(
    painter: QPainter, band: QRectF, row: TimelineRow, samples: Column, span: Range, most: int
) -> None:
    plain = np.where(samples[:, 0] == samples[:, -1], samples[:, 0], 0)
    parts = row.parts(np.linspace(*span, len(plain), endpoint=False).astype(np.int64))
    starts = np.flatnonzero(np.diff(plain, prepend=plain[0] + 1) | np.diff(parts, prepend=0))
    lengths, scale = np.diff(starts, append=len(plain)), band.width() / len(plain)
    wide = np.flatnonzero((lengths * scale >= NARROWEST_CAPTION) & (plain[starts] > 0))
    if not len(wide):
        return
    inks = [theme.text_on(colour) for colour in palette()]
    for run in wide[np.argsort(-lengths[wide])][: 2 * most]:
        first, last = (
            span[0] + int(x / len(plain) * (span[1] - span[0]))
            for x in (starts[run], starts[run] + lengths[run])
        )
        if text := row.caption(first, last):
            box = QRectF(
                band.left() + starts[run] * scale + 8, band.top(), lengths[run] * scale - 10, band.height()
            )
            painter.setPen(inks[plain[starts[run]]])
            text = _shortened(painter.fontMetrics(), text, int(box.width()))
            painter.drawText(box, Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine, text)


def _shortened(metrics: QFontMetrics, text: str, width: int) -> str:
    """Of a wait, the place says most, since the colour says the rest. Half a place says nothing."""
    if " at " in text:
        forms = (text, text.rpartition(" at ")[2])
        return next((form for form in forms if metrics.horizontalAdvance(form) <= width), "")
    return metrics.elidedText(text, Qt.TextElideMode.ElideRight, width)
