"""Makes a probe that must stay in its loop cheap: its addresses are listed, and recorded together."""

from inspector.ir.function import Function
from inspector.passes.editor import Editor
from inspector.passes.race_probes.hooks import Hooks

_LENGTH = 64  # the guest's log keeps this much room
_HELPER = "@race.list"
# It has no debug location, so its instructions take that of each call that it is inlined into.
_DEFINITION = """\
define internal void {name}(ptr %list, ptr %length, ptr %address, i32 %how, ptr %name) alwaysinline {{
entry:
  %used = load i64, ptr %length, align 8
  %place = getelementptr inbounds ptr, ptr %list, i64 %used
  store ptr %address, ptr %place, align 8
  %more = add nuw nsw i64 %used, 1
  store i64 %more, ptr %length, align 8
  %full = icmp eq i64 %more, {length}
  br i1 %full, label %record, label %done, !prof !{{!"branch_weights", i32 1, i32 {length}}}
record:
  {record}
  store i64 0, ptr %length, align 8
  br label %done
done:
  ret void
}}"""


class AddressList:
    """For one probe. Its attributes are instructions."""

    def __init__(
        self, editor: Editor, calls: Hooks, function: Function, address: str, how: str, name: str
    ) -> None:
        record = calls.listed("%list", _LENGTH, "%how", "%name")
        editor.define(_HELPER, _DEFINITION.format(name=_HELPER, length=_LENGTH, record=record))
        items, length, used = (editor.fresh("race") for _ in range(3))
        editor.insert_at_entry(
            function, f"  {items} = alloca [{_LENGTH} x ptr], align 8", f"  {length} = alloca i64, align 8"
        )
        self.before_loop = [f"store i64 0, ptr {length}, align 8"]
        self.in_loop = [
            f"call void {_HELPER}(ptr {items}, ptr {length}, ptr {address}, i32 {how}, ptr {name})"
        ]
        self.after_loop = [f"{used} = load i64, ptr {length}, align 8", calls.listed(items, used, how, name)]
