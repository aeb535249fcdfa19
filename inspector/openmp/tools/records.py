"""The regions and tasks that a tool sees, in the guest's memory. resources/guest/tool.c has the same layouts.

A tool hears of an event a little after the runtime has gone on, and may have used its own objects again. So
these are apart from those, and each lives while a thread, a descendant or a waiting callback needs it.
"""

from __future__ import annotations

from enum import IntEnum

from inspector.openmp.core.state import Process

_RUNTIME_FRAME, _APPLICATION_FRAME = 0x10, 0x11  # with `ompt_frame_cfa`, as libomp marks its frame pointers


class Callback(IntEnum):
    NONE = 0
    THREAD_BEGIN = 1
    THREAD_END = 2
    PARALLEL_BEGIN = 3
    PARALLEL_END = 4
    TASK_CREATE = 5
    TASK_SCHEDULE = 6
    IMPLICIT_TASK = 7
    CONTROL_TOOL = 11
    SYNC_REGION_WAIT = 16
    MUTEX_RELEASED = 17
    DEPENDENCES = 18
    TASK_DEPENDENCE = 19
    WORK = 20
    MASKED = 21
    SYNC_REGION = 23
    LOCK_INIT = 24
    LOCK_DESTROY = 25
    MUTEX_ACQUIRE = 26
    MUTEX_ACQUIRED = 27
    NEST_LOCK = 28
    FLUSH = 29
    CANCEL = 30
    REDUCTION = 31
    DISPATCH = 32
    ERROR = 37


class ThreadState(IntEnum):
    WORK_SERIAL = 0x0
    WORK_PARALLEL = 0x1
    WORK_REDUCTION = 0x2
    WAIT_BARRIER_PARALLEL = 0x11
    WAIT_BARRIER_WORKSHARE = 0x12
    WAIT_BARRIER_EXPLICIT = 0x14
    WAIT_BARRIER_IMPLEMENTATION = 0x15
    WAIT_BARRIER_TEAMS = 0x16
    WAIT_TASKWAIT = 0x20
    WAIT_TASKGROUP = 0x21
    WAIT_LOCK = 0x41
    WAIT_CRITICAL = 0x42
    WAIT_ATOMIC = 0x43
    WAIT_ORDERED = 0x44
    IDLE = 0x100


class Record:
    """Guest memory. In that of a thread, a region or a task, the first word is the tool's `ompt_data_t`."""

    def __init__(self, process: Process, fields: str, *values: int | bytes) -> None:
        self.memory = memory = process.memory
        layout = memory.layout(fields)
        self.address = process.allocate(layout.size)
        memory.store(layout, self.address, *values)

    def __del__(self) -> None:
        self.memory.free(self.address)


def text_record(process: Process, text: bytes) -> Record:
    return Record(process, f"{len(text) + 1}s", text)


class ToolRegion(Record):
    def __init__(self, process: Process, encountering: ToolTask | None, size: int, flags: int = 0) -> None:
        super().__init__(process, "8xQQ", encountering.region.address if encountering else 0, size)
        self.encountering, self.flags = encountering, flags
        self.working = (ThreadState.WORK_PARALLEL if encountering else ThreadState.WORK_SERIAL), 0

    def resize(self, size: int) -> None:
        self.memory.write(self.address + 16, size)


Frame = tuple[int, int, int, int]  # `ompt_frame_t`


class ToolTask(Record):
    def __init__(
        self, process: Process, region: ToolRegion, flags: int, block: int = 0, size: int = 0
    ) -> None:
        self.frame: Frame = (0, 0, _RUNTIME_FRAME, _RUNTIME_FRAME)  # as of the latest event
        super().__init__(process, "8xQQii16x4Q", *self.frame, region.address, flags, block, size)
        self.region, self.flags = region, flags
        self.frame_address = self.address + 8
        self.ancestor: ToolTask | None = None
        self.thread_number = 0
        self.has_ended = False  # its own code has
        self.is_reducing = False
        self.waits: list[tuple[ThreadState, int]] = []  # each with its wait id, the innermost last

    def begin(self, ancestor: ToolTask | None, thread_number: int) -> None:
        """As on libomp, an explicit task's ancestor is the task that its thread left for it."""
        self.ancestor, self.thread_number = ancestor, thread_number
        place = self.address + 32
        self.memory.store(self.memory.layout("QQ"), place, ancestor.address if ancestor else 0, thread_number)

    def with_exit(self, address: int, is_programs: bool = False) -> Frame:
        return address, self.frame[1], _APPLICATION_FRAME if is_programs else _RUNTIME_FRAME, self.frame[3]

    def with_enter(self, address: int, is_programs: bool = False) -> Frame:
        return self.frame[0], address, self.frame[2], _APPLICATION_FRAME if is_programs else _RUNTIME_FRAME

    def show(self, frame: Frame) -> None:
        self.memory.store(self.memory.layout("QQii"), self.frame_address, *frame)
