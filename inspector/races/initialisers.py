"""A reduction's initialiser may read `omp_orig`, and all that it owns, while another thread combines into it.

Ordering the two is the implementation's duty. GCC puts a barrier between them, and Clang nothing.
"""

from inspector.machine.probe_codes import WRITES
from inspector.passes.race_probes.accesses import INITIALISER
from inspector.races.arena import Rows
from inspector.races.call_stacks import CallStacks
from inspector.races.records import Role


def reads_original(pair: Rows, stacks: CallStacks) -> bool:
    """Whether a race between these two accesses is only that."""
    return any(
        other["role"] == Role.REDUCTION
        and not access["kind"] & WRITES
        and any(
            frame.place.function.startswith(INITIALISER)
            for frame in stacks.frames(int(access["stack"]), int(access["place"]) >> 32)
        )
        for access, other in (pair, pair[::-1])
    )
