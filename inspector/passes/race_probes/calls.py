"""Makes a function keep its place on the array of calls in resources/guest/race_calls.c."""

from inspector.ir.module import Function
from inspector.passes.editor import Editor
from inspector.passes.exits import exit_points
from inspector.passes.race_probes.hooks import Hooks

_NEXT, _UNLOGGED = "@__inspector_next_call", "@__inspector_unlogged_call"
_END = "__inspector_end_calls"


def track_calls(editor: Editor, calls: Hooks, function: Function) -> None:
    """The accesses are volatile, so that they keep their order with the gates."""
    for variable in (_NEXT, _UNLOGGED):
        editor.define(variable, f"{variable} = external hidden global ptr")
    own, stack_pointer, caller, second, third, following = (editor.fresh("race") for _ in range(6))
    editor.insert_at_entry(
        function,
        f"  {own} = load volatile ptr, ptr {_NEXT}, align 8",
        f"  {stack_pointer} = call ptr {editor.declare('ptr', 'llvm.stacksave.p0', '')}()",
        f"  {caller} = call ptr {editor.declare('ptr', 'llvm.returnaddress', 'i32')}(i32 0)",
        *(
            f"  {name} = getelementptr ptr, ptr {own}, i64 {n}"
            for n, name in enumerate((second, third, following), 1)
        ),
        f"  store volatile ptr {stack_pointer}, ptr {own}, align 8",
        f"  store volatile ptr {caller}, ptr {second}, align 8",
        f"  store volatile ptr getelementptr (i8, ptr {function.reference}, i64 1), ptr {third}, align 8",
        f"  store volatile ptr {following}, ptr {_NEXT}, align 8",
    )
    weights = editor.node('!{!"branch_weights", i32 1, i32 2000}')
    for instruction in exit_points(function, ("ret", "resume")):
        unlogged, is_logged, logged, done = (editor.fresh("race") for _ in range(4))
        editor.insert_before(
            instruction.first,
            f"  store volatile ptr {own}, ptr {_NEXT}, align 8",
            f"  {unlogged} = load volatile ptr, ptr {_UNLOGGED}, align 8",
            f"  {is_logged} = icmp ult ptr {own}, {unlogged}",
            f"  br i1 {is_logged}, label {logged}, label {done}, !prof {weights}",
            f"{logged[1:]}:",
            f"  {calls.call(_END, own)}",
            f"  br label {done}",
            f"{done[1:]}:",
        )
    for instruction in function.instructions:
        if instruction.opcode == "landingpad" or (
            instruction.opcode == "call" and "setjmp" in instruction.operands
        ):
            editor.insert_after(instruction.last, f"  {calls.call(_END, following)}")
