"""The codes in the log of race probes. The passes and the guest write them, and the detector reads them.

The guest's C gets every number here as a macro.
"""

from enum import IntEnum

FULL = 1 << 15  # the log is drained once it holds this many records
CALL_CAPACITY = 1 << 12  # beyond that, for the calls that lead to a probe
PROBE_CAPACITY = FULL + CALL_CAPACITY + 5000  # and for all of the gates' lists
LONGEST_ACCESS = 255

# The bits of an access's kind. The probes below 8 are accesses, and `detail` is their size in bytes.
READS = 0
WRITES = 1
RANGE = 4  # the next record holds the count and the stride
LISTED = 2  # in a probe: its address is a count, and that many addresses follow, two in a record

UNALIGNED = 1 << 16  # above a probe's size, in IR alone: the access may straddle two lines

# The filter in front of the log.
LINE_BITS = 6
GUESSES = (1 << 18) + (1 << 14)
INTERVALS = 1 << 14
GATE = "inspector.gate"
NO_THREADS, ONE_TEAM = 0, 1  # as in `Concurrency`

# The low bits of the address of an access's name.
THREAD_DEPENDENT = 1  # another thread would have used another address, or not have come here
UNANALYSED = 2  # it may be so, since the code came without IR

IN_TOOL = 1 << 20  # added to how deeply a thread is ignored. What an OMPT tool does orders nothing either

SIMD_VARIABLES = 8  # see `Probe.SIMD_SHARED`

# The bits of an atomic operation's `detail`, above its size. The first two make up the `detail` of a fence.
SIZE_MASK = 31
ACQUIRES = 32
RELEASES = 64

# A second look keeps the latest samples of accesses: their bytes, and the variables of the loops around them.
SAMPLE_CAPACITY = 1 << 20
SAMPLE_BYTES = 16
SAMPLE_VARIABLES = 6

# What a profile's tick probe says of itself. The lowest bits are its ticks for each write.
TRAFFIC_SHIFT, TRAFFIC_UNITS, MOST_TRAFFIC = 14, 4, 255  # its block's bytes for each tick, in quarters
WRITE_SIZE_SHIFT, MOST_WRITE_SIZE = 22, 127
IS_ATOMIC = 1 << 29
IS_LIBRARY = 1 << 30  # its address is the callee's name
SPREAD = 4  # a sample goes to one of so many instructions of the block
SAMPLE_WORDS = 1 << 17

MOST_FAULTS = 256
UNSET_PATTERN = 0xFAD5E7C3  # fills a private variable. As a number of any type it is far below zero
# The flags of a `Fault`.
BY_WRITE = 64
FURTHER_ON = 128  # the address is that of a fence, which the access has stepped over


class Fault(IntEnum):
    """What the guest finds by itself."""

    OUT_OF_BOUNDS = 1
    USE_AFTER_FREE = 2
    SECOND_FREE = 3
    FREE_OF_NO_BLOCK = 4
    UNSET = 5
    SHARED_GENERATOR = 6


class Probe(IntEnum):
    """The kinds of record that are no plain access."""

    CALL = 8  # address: the stack pointer; tail: the return address, and an address in the function
    RETURN = 9
    ALLOCATE = 10  # tail: the return address, and the size's low half; detail: its next byte
    FORGET = 11  # tail: the size
    FREE = 12  # like a range of written bytes
    ATOMIC_LOAD = 13
    ATOMIC_STORE = 14
    ATOMIC_UPDATE = 15
    FENCE = 16
    ITERATION = 17  # of a static loop
    ITERATIONS_END = 18
    SIMD_LANE = 19  # an iteration of a simd loop; address: the stack pointer; tail: the safelen
    SIMD_END = 20
    IDENTIFY = 21
    IGNORE = 22  # tail: 1 to begin, -1 to end
    ACQUIRE = 23
    RELEASE = 24
    SAMPLE = 31  # tail: the time of the accesses that follow, or their sample's number, negated
    SKIPPING = 30  # from now on, the filter leaves accesses out
    FOLLOWED = 26  # tail: 1 while a pass follows what the locks and atomics yield, then 0
    SIMD_SHARED = 27  # a variable below the lanes' stack pointer that they all share; tail: its size
    FAULT = 28  # detail: a `Fault`
    RESTS = 29  # the block is freed, and kept from reuse
    SWITCH = 25  # the probes that follow are another thread's; address: its id; tail: its clock
