"""The two streams that the kernel reads: the guest's probes, and the runtime's steps."""

from enum import IntEnum

import numpy as np

STEP_CAPACITY = 1 << 13

# `head` is address << 16 | detail << 8 | Probe. `tail` is code << 32 | name where nothing else is said:
# the probe's return address and the variable's name, each as a signed distance from `ANCHOR`.
PROBE = np.dtype([("head", "i8"), ("tail", "i8")])
ANCHOR = "__inspector_access"

# `position` is how many probes the guest had written when the step was taken.
STEP = np.dtype(
    [
        ("kind", "u1"),
        ("role", "u1"),
        ("flags", "u2"),
        ("thread", "u4"),
        ("position", "i8"),
        ("time", "i8"),
        ("first", "i8"),
        ("second", "i8"),
        ("third", "i8"),
    ]
)

# Between two barriers. So many in one order are the way that the program works, and no luck.
ROUTINE_HANDOVERS = 16

ATOMIC = 2  # beside `WRITES`, in the kind of a remembered access


class Step(IntEnum):
    """Clocks are named by even numbers from 2; the odd ones are the kernel's own."""

    STACK = 1  # first, second: its bounds
    THREAD_LOCAL = 2  # first, second: the bounds of one block
    CLEAR = 3  # first: a clock
    # third: the return address of the call, as in a probe
    SPAWN = 4  # first: a clock, which becomes a copy of the fiber's; 1 + `second` fibers will begin from it
    COPY = 5  # the clock `second` becomes a copy of `first`
    MERGE = 6  # the clock `first` goes into `second`, and into `third` unless that is 0
    BEGIN = 7  # a fiber; first: its clock; second: the stack pointer; third: an explicit task's number
    END = 8
    ACQUIRE = 9  # first: a clock
    RELEASE = 10  # first: a clock
    LOCK = 11  # as ACQUIRE; second: the mutex; third: its kind
    UNLOCK = 12  # as RELEASE; second: the mutex
    CHUNK = 13  # the role 0 goes back to the fiber's own code
    IDENTIFY = 15
    COMBINE = 16  # first: a `Role` to begin, 0 to end; second: the only team that it is atomic in, or 0
    FLUSH = 17
    FORGET = 18  # first: an address; second: a size
    CONCURRENCY = 19  # first: the `Concurrency` from now on
    MORE_CLOCKS = 14  # first: a number above all that will be named until the next such step
    JOINED = 20  # the outermost region has ended, but the concurrency stays
    FINISH = (
        21  # a task ends and completes. Its siblings', its barrier's and its group's clock, or 0, hear of it
    )


class Concurrency(IntEnum):
    """Who may run beside the initial thread. With the first two, all the past precedes all that follows."""

    NONE = 0
    TEAM = 1  # of the outermost region, and what it starts
    ANY = 2  # for good, since a pthread or a task may outlive every region


class Limit(IntEnum):
    """The bits of the state's `passed_limits`."""

    MEMORY = 8
    IDENTITY = 32


class Role(IntEnum):
    """What the code that made an access was running as."""

    THREAD = 0
    IMPLICIT_TASK = 1  # of a team
    TASK = 2
    CHUNK = 3
    SECTION = 4
    SINGLE = 5
    ITERATION = 6
    SIMD_LANE = 7
    REDUCTION = 8
    TRANSFER = 9  # of a nonblocking MPI call
    ARCHIVE = 10  # not an access, but many: see kernel/archives.py
    COPY = 11  # to or from a device, which the runtime makes under its own lock


IS_AWAITED = 1  # the flag of a FINISH: the task's parent does nothing more until it is ordered after the task

# The flags of a fiber.
FIXED_TEAM_SIZE = 1  # the program settled the size of its team
TEAM_OF_ONE = 2  # and settled it at one, so that nothing of the team runs beside it
OWN_THREAD = 4  # it runs as if on a thread of its own, as a target task does
