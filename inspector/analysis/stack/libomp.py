"""The stack that the real libomp takes, beyond the program's own frames.

Each figure is the larger of libomp 19's and 22's on x86-64, from frame addresses in a recursion. libgomp
takes less than libomp does for GCC's calls, except to start a team.
"""

from typing import NamedTuple

# The thread's control block and the worker's outer frames, about 6 KiB; then a runtime call from the
# deepest frame, with the dynamic linker's lazy binding.
WORKER_BYTES = 12 << 10


class Costs(NamedTuple):
    """Bytes between a frame and the task or region that the runtime starts on top of it."""

    taskwait: int
    taskgroup: int
    other_wait: int  # a barrier, a wait for dependences, or taskyield
    if_false: int
    at_once: int  # a final task, a team of one, or a full queue
    region: int
    each_member: int = 0  # libgomp keeps a record for each thread that it starts


KMPC = Costs(taskwait=528, taskgroup=560, other_wait=864, if_false=0, at_once=368, region=1232)
GOMP = Costs(
    taskwait=480, taskgroup=672, other_wait=1232, if_false=560, at_once=864, region=96, each_member=160
)


def on_s390x(costs: Costs) -> Costs:
    """An estimate: each of the runtime's frames there also holds a save area of 160 bytes."""
    return Costs(*(3 * cost for cost in costs))
