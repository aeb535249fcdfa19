"""The native machine inside a program that we did not build. resources/guest/hosted.c is the other half."""

import ctypes
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from inspector.machine.dialect import out_of_line
from inspector.machine.linking import Program
from inspector.machine.native.dialect import X86
from inspector.machine.native.machine import NativeMachine
from inspector.machine.native.namespace import load_beside_host, skip_own_destructors

_HOST_TLS = 8  # its offset in `struct host`


class _HostedX86(X86):
    def enter(self, tag: str, cost: int, frame_bytes: int) -> str:
        """The host may hold the address of any function, and is known by its stack."""
        check = (
            f"cmpq __inspector_stack_top(%rip), %rsp\nja {tag}_host\n"
            f"cmpq __inspector_stack_bottom(%rip), %rsp\njb {tag}_host"
        )
        detour = out_of_line(f"{tag}_host:\nleaq {tag}_inside(%rip), %r11\njmp __inspector_call_in")
        return f"{check}\n{detour}\n{tag}_inside:\n{super().enter(tag, cost, frame_bytes)}"


class HostedMachine(NativeMachine):
    """The guest shares the host's C library, since blocks and streams pass between the two."""

    target = replace(
        NativeMachine.target,
        dialect=_HostedX86(),
        sources=(*NativeMachine.target.sources, "hosted.c", "hosted_calls.s"),
    )

    def __init__(self, host: int) -> None:
        """`host` is the address of a `struct host`."""
        super().__init__()
        self._host, self._has_initial_thread = host, False

    def _open(self, program: Program) -> ctypes.CDLL:
        guest = load_beside_host(program.path)
        ctypes.c_size_t.in_dll(guest, "__inspector_host").value = self._host
        return guest

    def _start_timer(self) -> None:
        """It would interrupt the host's own calls."""

    def _adopt(self, context: int) -> None:
        if self._has_initial_thread:
            super()._adopt(context)
        else:
            tls = self.memory.word(self._host + _HOST_TLS)
            self.guest["__inspector_borrow"](ctypes.c_void_p(context), ctypes.c_void_p(tls))
        self._has_initial_thread = True

    def libraries(self) -> Iterator[tuple[Path, int]]:
        """They are the host's."""
        return iter(())

    def leave(self) -> None:
        """Returns only if the host was not exiting."""
        leave = self.guest["__inspector_leave_host"]
        skip_own_destructors()
        leave()
