"""Assembly that takes probed code to the stub's stack and back."""

_THERE = "stgrl %r15, __inspector_guest_sp\nlgrl %r15, __inspector_stub_sp\nstmg %r14, %r5, 160(%r15)"
_BACK = "lmg %r14, %r5, 160(%r15)\nlgrl %r15, __inspector_guest_sp"


def on_stub_stack(code: str, keeps_condition: bool = False) -> str:
    """Runs `code` there, and keeps the registers that a callee may change."""
    save = "ipm %r0\nst %r0, 224(%r15)\n" * keeps_condition
    return f"{_THERE}\n{save}{code}\n{from_stub_stack(keeps_condition)}"


def from_stub_stack(keeps_condition: bool) -> str:
    return "l %r0, 224(%r15)\nspm %r0\n" * keeps_condition + _BACK
