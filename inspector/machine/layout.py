"""The stub's constants, which its C gets as macros, and its structures as resources/guest/stub.h has them.

Every field is 8 bytes.
"""

from enum import IntEnum

# Why a thread came back to the engine. Numbers from 0 are entries of the runtime.
PREEMPTED, RETURNED, ROWS_FULL, OVERFLOWED, SIGNALLED, MAY_BLOCK, FORKED = -1, -2, -3, -4, -5, -6, -7
ALARM = -8

CALL_ARGUMENTS = _MOST_ARGUMENTS = 2048
# For an OMPT tool the runtime has two frames, so many times `stack_arguments_at` below the caller's.
ENTRY_FRAME, CALLING_FRAME = 1, 3
QUEUING_LOCK = 2  # the one kind of mutex that a tool hears of, by libomp's number
MPI_STATE, MPI_STATE_BYTES = "__inspector_mpi_state", 1 << 16  # only a program that uses MPI has it
ROW_CAPACITY = 1 << 15
FRAME_FIELDS = "QQII8x"  # entry, low, site, caller

# The top two bits of a site's address say what kind of site it is.
SITE_KIND_SHIFT = 62
CALL_SITE, FUNCTION_SITE, LIBRARY_SITE, PLACE_SITE = range(4)
# How control crosses the edge of the user's code. From FIRST_ENTRY on, by a call to an entry of the runtime.
CALLS_LIBRARY, CALLED_BY_RUNTIME, FIRST_ENTRY = 1, 2, 3


class Thread(IntEnum):
    ARGUMENTS = 0
    STACK_POINTER = 128
    STACK_TOP = 136
    STACK_FLOOR = 144
    LOWEST = 152
    LEVEL = 160
    ROW_COUNT = 168
    FRAMES = 176
    ROWS = 184
    STUB_STACK_FLOOR = 192
    STUB_STACK_TOP = 200
    TLS_BLOCK = 208
    ERRNO_ADDRESS = 216
    ID = 224
    LAST_TRAP = 232
    STUB_SP = 240
    FUNCTION = 248
    CALL_COUNT = 256
    CALL_ARGUMENTS = 264
    TOOL = 264 + 8 * _MOST_ARGUMENTS


THREAD_BYTES = Thread.TOOL + 256  # with the stub's private fields


class Control(IntEnum):
    THREAD = 0
    RESULT = 8
    START = 16
    BUDGET = 24
    PACE = 32
    TRAP = 40
    CLOCK = 48
    RETURN_ADDRESS = 56
    SITE_COUNT = 64  # `Machine.load` writes the five fields that follow
    DENSE_ROWS = 112
    SIGNAL = 120
    FAULT_ADDRESS = 128
    ALARM_THREAD = 136
    ALARM_TIME = 144
    WITHHELD = 152
    HOSTS_TOOL = 160
