"""One decision of a pass."""

from collections import Counter
from collections.abc import Iterable
from operator import attrgetter

from msgspec import Struct, field


class Remark(Struct, frozen=True, gc=False):
    pass_name: str = field(name="pass")
    function: str
    line: int  # in the source; 0 without debug information
    action: str
    reason: str
    rule: str = ""  # the reason without its particulars, for counting
    file: str = ""
    ir_line: int = 0  # in the output of the stage that holds this remark


def count_by_rule(remarks: Iterable[Remark]) -> list[tuple[tuple[str, str, str], int]]:
    """How often each pass, action and rule occurs, the most frequent first."""
    return Counter(map(attrgetter("pass_name", "action", "rule"), remarks)).most_common()
