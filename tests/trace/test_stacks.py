import random

import numpy as np
import pytest

from inspector.model.location import Location
from inspector.trace.events import STACK_ROW
from inspector.trace.records import Clock, Site, ThreadInfo
from inspector.trace.stacks import call_rows, call_stack
from inspector.trace.trace import Batch, Trace


@pytest.mark.parametrize("seed", range(5))
def test_stacks_and_calls_equal_a_replay(seed):
    """With tail calls, and returns through several frames at once."""
    generator, stack, rows, stacks, calls = random.Random(seed), [], [], [], []
    for row in range(5000):
        leaves = generator.choice([0, 0, 0, 0, 1, 1, 3])
        site = generator.choice([each for each in range(1, 9) if not stack or each != stack[-1][0]])
        enters = not leaves or (leaves == 1 and generator.random() < 0.3)
        for _ in range(min(leaves, len(stack) - (row < 4000 and len(stack) == leaves))):
            calls[stack.pop()[1]][1] = row
        if enters:
            stack.append((site, len(calls)))
            calls.append([row, 5000])
        rows.append((row, stack[-1][0] if stack else 0, 0, len(stack), sum(8 * each for each, _ in stack)))
        stacks.append([each for each, _ in reversed(stack)])
    trace = Trace(Clock.TICKS, "test")
    sites = [Site(location=Location(line=line)) for line in range(1, 9)]
    trace.extend(
        Batch(threads=[ThreadInfo(0, "")], sites=sites, stacks={0: np.array(rows, STACK_ROW).tobytes()})
    )
    for time in generator.sample(range(5000), 200):
        frames = [(frame.function.line, frame.size) for frame in call_stack(trace, 0, time)]
        assert frames == [(site, 8 * site) for site in stacks[time]]
    assert call_stack(trace, 0, -1) == []
    assert np.transpose(call_rows(trace.tracks[0].stack)).tolist() == calls
