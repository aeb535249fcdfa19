"""The longest chain of work through a run's tasks, as they come and go.

As in Cilkview, a task's `path` is the time that it would have reached with a core for every task. A task or
an edge for which there is no room is left out, which can only shorten the span.
"""

from typing import Annotated, Any

import numpy as np

from inspector.compiled.functions import compiled
from inspector.compiled.primitives import WORD, rows_at
from inspector.compiled.structs import Struct, word
from inspector.trace.events import Dependence
from inspector.trace.table import Column


def words_named(names: str) -> np.dtype[Any]:
    return np.dtype([(name, "<i8") for name in names.split()])


# A row is a live task, or one of its dependences: then `id` is the variable, and `is_serial` says it writes.
TASK = words_named("id next construct path children parent parent_id dependences is_serial")
VARIABLE = words_named("id written read")
STEP = words_named("thread start end path_before")
TRAIL_BITS = 22
TaskRow = Annotated[Any, TASK]
_CAPACITY, _BUCKETS = 1 << 20, 1 << 16


class TaskPaths(Struct):
    """Tasks are known by their rows. Row 1 + N is thread N's implicit task."""

    rows: int = word()
    buckets: int = word()
    variables: int = word()
    used: int = word()
    spare: int = word()
    longest: int = word()  # of any finished task
    trail: int = word()
    steps: int = word()

    def __init__(self, threads: int) -> None:
        self._tables = np.zeros(_CAPACITY, TASK), np.zeros(_BUCKETS, WORD), np.zeros(_BUCKETS, VARIABLE)
        self.rows, self.buckets, self.variables = (table.ctypes.data for table in self._tables)
        self.used = threads + 1

    def keep_trail(self) -> Column:
        """Gives the table of steps. A path then has its length in its high bits, and its last step below."""
        self._trail = np.zeros(1 << TRAIL_BITS, STEP)
        self.trail = self._trail.ctypes.data
        return self._trail

    @compiled
    def extend(self, row: int, thread: int, start: int, end: int) -> None:
        task = self.at(row)
        if not self.trail:
            task.path += end - start
        elif self.steps + 1 < 1 << TRAIL_BITS:
            self.steps += 1
            step = rows_at(STEP, self.trail)[self.steps]
            step.thread, step.start, step.end, step.path_before = thread, start, end, task.path
            task.path = (task.path >> TRAIL_BITS) + end - start << TRAIL_BITS | self.steps

    @compiled
    def at(self, row: int) -> TaskRow:
        return rows_at(TASK, self.rows)[row]

    @compiled
    def find(self, number: int) -> int:
        row = rows_at(WORD, self.buckets)[number & _BUCKETS - 1]
        while row and self.at(row).id != number:
            row = self.at(row).next
        return int(row)

    @compiled
    def create(self, number: int, parent: int, construct: int, is_serial: bool) -> None:
        row = self._new_row()
        if row:
            task, buckets = self.at(row), rows_at(WORD, self.buckets)
            task.id, task.next, task.construct = number, buckets[number & _BUCKETS - 1], construct
            task.path, task.parent, task.parent_id = self.at(parent).path, parent, self.at(parent).id
            task.children, task.dependences, task.is_serial = 0, 0, int(is_serial)
            buckets[number & _BUCKETS - 1] = row

    @compiled
    def depend(self, number: int, variable: int, kind: int) -> None:
        owner = self.find(number)
        row = self._new_row() if owner else 0
        if row:
            edge = self.at(row)
            edge.id, edge.next = variable, self.at(owner).dependences
            edge.is_serial = int(kind != Dependence.IN and kind != Dependence.INOUTSET)
            self.at(owner).dependences = row

    @compiled
    def enter(self, row: int) -> None:
        """Tasks run in an order that their dependences allow, so each variable knows what came before."""
        task = self.at(row)
        edge = task.dependences
        while edge:
            variable = rows_at(VARIABLE, self.variables)[self.at(edge).id & _BUCKETS - 1]
            if variable.id == self.at(edge).id:
                task.path = max(task.path, max(variable.written, variable.read * self.at(edge).is_serial))
            edge = self.at(edge).next

    @compiled
    def complete(self, number: int) -> None:
        row = self.find(number)
        if not row:
            return
        task, buckets = self.at(row), rows_at(WORD, self.buckets)
        parent = self.at(task.parent)
        self.longest = max(self.longest, task.path)
        if parent.id == task.parent_id:
            parent.children = max(parent.children, task.path)
            parent.path = max(parent.path, task.path * task.is_serial)
        while task.dependences:
            edge = task.dependences
            task.dependences = self.at(edge).next
            self._pass_on(self.at(edge), task.path)
            self._free(edge)
        earlier = buckets[number & _BUCKETS - 1]
        if earlier == row:
            buckets[number & _BUCKETS - 1] = task.next
        else:
            while self.at(earlier).next != row:
                earlier = self.at(earlier).next
            self.at(earlier).next = task.next
        self._free(row)

    @compiled
    def _pass_on(self, edge: TaskRow, path: int) -> None:
        variable = rows_at(VARIABLE, self.variables)[edge.id & _BUCKETS - 1]
        if variable.id != edge.id:
            variable.id, variable.written, variable.read = edge.id, 0, 0
        variable.read = max(variable.read, path)
        variable.written = max(variable.written, path * edge.is_serial)

    @compiled
    def _new_row(self) -> int:
        row = self.spare
        if row:
            self.spare = self.at(row).next
        elif self.used < _CAPACITY:
            row = self.used
            self.used += 1
        return row

    @compiled
    def _free(self, row: int) -> None:
        task = self.at(row)
        task.id, task.next = -1, self.spare
        self.spare = row
