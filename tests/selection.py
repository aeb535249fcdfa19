"""What a run that names no test leaves out, so that it fits CI's time. `packaging/test tests` runs all."""

import re
from collections import defaultdict

_MOST_CASES = 3
# In the other folders each case builds a program and starts an engine.
_WITH_ALL_CASES = re.compile(r"tests/(frames|ir|passes|pipeline|scripting|systemz|trace)/")
_FOR_S390X = [  # C++, for which libc++ would first be built
    r"races/test_library_calls.py::.*program6",
    r"values/.*::test_(cxx|\w*containers\w*)\[.*s390x",
    r".*\.cpp-.*s390x",
]
_LONG = [
    r"compiled/test_both_ways.py::(.*races/programs|test_a_breakpoint)",
    r"races/test_against_plain_detector.py::.*\[(3000|many|400-0.3)\]",
    r"ui/test_soak.py",
    r"races/test_explore.py::test_the_thread_that_hands_out_work",
    r"frames/test_parts_add_up.py::test_the_frames_of_a_stripped_c_library_add_up\[s390x",
]
_SLOW = re.compile(f"tests/(?:{'|'.join([*_FOR_S390X, *_LONG])})")


def left_out(items):
    cases = defaultdict(list)
    for item in items:
        if _SLOW.match(item.nodeid):
            yield item
        elif not _WITH_ALL_CASES.match(item.nodeid):
            cases[item.nodeid.partition("[")[0]].append(item)
    for same in cases.values():
        kept = {round(step * (len(same) - 1) / (_MOST_CASES - 1)) for step in range(_MOST_CASES)}
        yield from (item for number, item in enumerate(same) if number not in kept)
