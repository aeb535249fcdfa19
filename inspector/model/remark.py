"""One decision of a pass."""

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
