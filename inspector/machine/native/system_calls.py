"""The engine's side of resources/guest/system_calls.c."""

import ctypes

from inspector.machine.journal import JOURNALLED, Journal
from inspector.machine.memory import GuestError

_NAMES = {call.x86_64: name for name, call in JOURNALLED.items()}
_DEEDS = {
    9: "it mapped a file or loaded a library",
    13: "it started another program, or changed the handling of signals",
    14: "it started another program, or blocked signals",
    41: "it opened a socket",
    53: "it opened a socket",
}
_Callback = ctypes.CFUNCTYPE(ctypes.c_long)


class Dispatch(ctypes.Structure):
    _fields_ = (
        ("journal", _Callback),
        *((name, ctypes.c_long) for name in ("is_replay", "calls_left", "is_refused", "number")),
        ("arguments", ctypes.c_ulong * 6),
        *((name, ctypes.c_long) for name in ("result", "next_mapping", "kept_signals")),
        ("is_journalled", ctypes.c_bool * 512),
    )


class Dispatcher:
    """It must live as long as the guest runs."""

    def __init__(self, guest: ctypes.CDLL, journal: Journal) -> None:
        self._journal = journal
        self._call = call = Dispatch.in_dll(guest, "__inspector_dispatch")
        call.journal = self._callback = _Callback(self._on_call)
        call.is_replay, call.calls_left = journal.is_replay, journal.most_calls
        for number in _NAMES:
            call.is_journalled[number] = True
        if guest["__inspector_begin_dispatch"]():
            journal.end("it began, for want of syscall user dispatch (Linux 5.11)")

    def _on_call(self) -> bool:
        call, journal = self._call, self._journal
        try:
            if call.calls_left < 0:
                journal.end(f"it had made {journal.most_calls:,} system calls")
            elif call.is_refused:
                journal.end(_DEEDS.get(call.number, f"it made system call {call.number}"))
            elif journal.is_replay:
                call.result = journal.answer(_NAMES[call.number], call.arguments[:]) or 0
            else:
                journal.note(_NAMES[call.number], call.arguments[:], call.result)
        except GuestError:
            journal.end("it gave the system a bad address")
        return not journal.ending
