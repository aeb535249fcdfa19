"""Keeps the `args` of Chrome's spans, as the text that the file has.

While spans are sorted and nested, one that has arguments carries a label in place of its site. So a file
without arguments needs no column for them.
"""

from array import array
from collections.abc import Sequence

import numpy as np

from inspector.trace.readers.chrome_scanner import NO_ARGUMENTS, Event
from inspector.trace.table import Column, Table
from inspector.trace.trace import ARGUMENT_ROW, TEXT_BYTE, Trace

_FIRST_LABEL = np.uint32(1 << 31)  # above every site
_NO_CALL = (1 << 64) - 1


class SpanArguments:
    def __init__(self) -> None:
        self._text = bytearray()
        self._sites, self._text_ends = array("I"), array("Q")  # by label
        self._joins: list[tuple[Column, Column]] = []  # the labels of spans' beginnings, and of their ends

    def label(self, events: Sequence[Event], sites: Column, is_span: Column) -> None:
        """Overwrites the sites of the spans that have arguments."""
        rows = np.flatnonzero(is_span)
        if len(rows) < len(events):
            events = [events[row] for row in rows.tolist()]
        texts = [event.args for event in events if event.args is not NO_ARGUMENTS]
        if not texts:
            return
        if len(texts) < len(events):
            rows = rows[[event.args is not NO_ARGUMENTS for event in events]]
        sizes = np.fromiter(map(len, texts), np.uint64, len(texts))
        kept = np.flatnonzero(sizes > len(NO_ARGUMENTS))
        if len(kept) < len(texts):
            texts, rows, sizes = [texts[each] for each in kept.tolist()], rows[kept], sizes[kept]
        labels = np.arange(len(rows)) + len(self._sites) + _FIRST_LABEL
        self._sites.frombytes(sites[rows].tobytes())
        self._text_ends.frombytes((np.cumsum(sizes) + len(self._text)).tobytes())
        self._text += b"".join(texts)
        sites[rows] = labels

    def sites_of(self, labels: Column) -> Column:
        if not self._sites:
            return labels
        sites, labelled = labels.copy(), is_label(labels)
        sites[labelled] = np.asarray(self._sites).take(labels[labelled] - _FIRST_LABEL)
        return sites

    def joined(self, begins: Column, ends: Column) -> Column:
        """The labels of whole spans, from those of their two ends."""
        labelled = is_label(ends)
        np.asarray(self._sites)[ends[labelled] - _FIRST_LABEL] = self.sites_of(begins[labelled])
        both = is_label(begins) & labelled
        self._joins.append((begins[both], ends[both]))
        return np.where(labelled, ends, begins)

    def move_to(self, trace: Trace) -> None:
        """Gives the trace its arguments, and its stacks their sites again."""
        if not self._sites:
            return
        calls = np.full(len(self._sites), _NO_CALL, np.uint64)
        for thread, track in enumerate(trace.tracks):
            labels, levels = track.stack["site"], track.stack["level"]
            rows = np.flatnonzero(is_label(labels) & (levels > np.append(np.uint32(0), levels[:-1])))
            calls[labels[rows] - _FIRST_LABEL] = rows + (thread << 32)
            labels[:] = self.sites_of(labels)
        for begins, ends in self._joins:
            calls[begins - _FIRST_LABEL] = calls[ends - _FIRST_LABEL]
        trace.arguments = Table(ARGUMENT_ROW, {"call": calls, "end": np.asarray(self._text_ends)})
        trace.argument_text = Table(TEXT_BYTE, {"byte": np.frombuffer(self._text, np.uint8)})


def is_label(labels: Column) -> Column:
    return labels >= _FIRST_LABEL
