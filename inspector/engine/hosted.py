"""The engine inside a program that we did not build. resources/guest/stand_in.c has started this Python."""

import ctypes
import os
import socket
import sys
from pathlib import Path
from typing import NoReturn

HOST_GREETING = b"host"  # any other first message is a path, or empty


def main(arguments: list[str]) -> NoReturn:
    """Takes its Python's library, the variable that names the session, and the address of a `struct host`."""
    library, variable, host = arguments
    ctypes.pythonapi = ctypes.PyDLL(library)  # it was the host's
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    settings = os.fsdecode(Path("/proc/self/environ").read_bytes()).split("\0")
    session = next(each.partition("=")[2] for each in settings if each.startswith(f"{variable}="))
    with socket.socket(socket.AF_UNIX) as meeting:
        try:
            meeting.connect(f"\0{session}")
            meeting.sendall(len(HOST_GREETING).to_bytes(4) + HOST_GREETING)
        except OSError as error:
            sys.exit(f"inspector: the command has ended ({error.strerror})")
        from inspector.engine.child import serve_host  # the build goes on meanwhile

        serve_host(meeting.detach(), int(host))
