"""The journal of a run's system calls. A replay is served from it, and so touches nothing outside itself.

A call that is not listed here ends the journal. The first run goes on without it, and a replay stops there.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import BinaryIO, NamedTuple

import msgspec

from inspector.machine.memory import Memory
from inspector.model.tape import FileRead
from inspector.wording import format_size

MOST_CALLS = 50_000  # each costs the first run some microseconds
MOST_BYTES = 64 << 20
EXHAUSTED = "its journal ends"  # the first run knows why
USES_MPI = "an MPI program cannot be run again"
_LONGEST_PATH = 4096
_LENGTH_BYTES = 4
_PRINTED_STREAMS = (1, 2)


class SystemCall(NamedTuple):
    """A letter for each argument, up to the last that matters.

    `i` is a number and `s` a path, which a replay must repeat. `o` is filled with `size` bytes, `r` with as
    many as the result says, and `v` is a vector of such buffers. `-` is neither.
    """

    x86_64: int
    s390x: int | None  # None if that machine makes up the answer, or does not serve it
    arguments: str = ""
    size: int = 0


JOURNALLED = {
    "read": SystemCall(0, 3, "iri"),
    "write": SystemCall(1, 4, "i-i"),
    "open": SystemCall(2, 5, "si"),
    "close": SystemCall(3, 6, "i"),
    "stat": SystemCall(4, 106, "so", 144),
    "fstat": SystemCall(5, 108, "io", 144),
    "lstat": SystemCall(6, 107, "so", 144),
    "lseek": SystemCall(8, 19, "iii"),
    "ioctl": SystemCall(16, None, "iio", 36),
    "pread": SystemCall(17, 180, "irii"),
    "pwrite": SystemCall(18, 181, "i-ii"),
    "readv": SystemCall(19, 145, "ivi"),
    "writev": SystemCall(20, 146, "i-i"),
    "access": SystemCall(21, 33, "si"),
    "pipe": SystemCall(22, 42, "o", 8),
    "dup": SystemCall(32, 41, "i"),
    "dup2": SystemCall(33, 63, "ii"),
    "getpid": SystemCall(39, None),
    "uname": SystemCall(63, None, "o", 390),
    "fcntl": SystemCall(72, None, "ii"),
    "flock": SystemCall(73, None, "ii"),
    "fsync": SystemCall(74, 118, "i"),
    "fdatasync": SystemCall(75, None, "i"),
    "truncate": SystemCall(76, None, "si"),
    "ftruncate": SystemCall(77, 93, "ii"),
    "getcwd": SystemCall(79, 183, "ri"),
    "chdir": SystemCall(80, 12, "s"),
    "rename": SystemCall(82, 38, "ss"),
    "mkdir": SystemCall(83, 39, "s"),
    "rmdir": SystemCall(84, 40, "s"),
    "creat": SystemCall(85, None, "s"),
    "link": SystemCall(86, None, "ss"),
    "unlink": SystemCall(87, 10, "s"),
    "symlink": SystemCall(88, None, "ss"),
    "readlink": SystemCall(89, None, "sri"),
    "chmod": SystemCall(90, 15, "s"),
    "fchmod": SystemCall(91, None, "i"),
    "umask": SystemCall(95, 60, "i"),
    "sysinfo": SystemCall(99, None, "o", 112),
    "getuid": SystemCall(102, None),
    "getgid": SystemCall(104, None),
    "geteuid": SystemCall(107, None),
    "getegid": SystemCall(108, None),
    "getppid": SystemCall(110, None),
    "gettid": SystemCall(186, None),
    "sched_getaffinity": SystemCall(204, None, "-ir"),
    "getdents64": SystemCall(217, 220, "iri"),
    "fadvise": SystemCall(221, None, "i"),
    "clock_gettime": SystemCall(228, None, "io", 16),
    "openat": SystemCall(257, 288, "isi"),
    "mkdirat": SystemCall(258, None, "is"),
    "fstatat": SystemCall(262, 293, "isoi", 144),
    "unlinkat": SystemCall(263, None, "isi"),
    "renameat": SystemCall(264, None, "isis"),
    "faccessat": SystemCall(269, None, "isi"),
    "dup3": SystemCall(292, 326, "ii"),
    "pipe2": SystemCall(293, None, "o", 8),
    "prlimit": SystemCall(302, None, "-i-o", 16),
    "getrandom": SystemCall(318, None, "ri"),
    "statx": SystemCall(332, None, "isiio", 256),
    "faccessat2": SystemCall(439, None, "isi"),
}
# What their third argument points to depends on the second. Of these it is known: TCGETS, which `isatty`
# asks, and the commands that duplicate a descriptor, or get or set its flags.
_COMMANDS = {"ioctl": (0x5401,), "fcntl": (0, 1, 2, 3, 4, 1030)}


class _Record(msgspec.Struct, array_like=True):
    """In the file its length comes before it, and the bytes that the call filled in come after it."""

    request: list[int | bytes]
    result: int


class Journal:
    """`ending` completes "it cannot be run again past the point where ...", once there is such a point."""

    def __init__(self, file: BinaryIO, memory: Memory, is_replay: bool) -> None:
        self._file, self._memory, self.is_replay = file, memory, is_replay
        self._bytes, self.most_calls = 0, MOST_CALLS
        self.ending = ""
        self.file_reads: dict[str, list[FileRead]] = {}  # by path
        self.on_end: Callable[[], None] = lambda: None

    def end(self, reason: str) -> None:
        self.ending = self.ending or reason
        self.on_end()

    def note(self, name: str, arguments: Sequence[int], result: int) -> None:
        """After the first run has made the call."""
        if self.ending or _is_printing(name, arguments):
            return None
        if name in _COMMANDS and arguments[1] & 0xFFFFFFFF not in _COMMANDS[name]:
            return self.end(f"it called {name}")
        buffers = [*self._buffers(name, arguments, result)]
        self._bytes += sum(map(len, buffers))
        if self._bytes > MOST_BYTES:
            return self.end(f"it had read {format_size(MOST_BYTES)}")
        data = msgspec.msgpack.encode((self._request(name, arguments), result))
        try:
            self._file.writelines((len(data).to_bytes(_LENGTH_BYTES), data, *buffers))
        except OSError as error:
            self.end(f"its input could not be kept ({error.strerror})")
        if name in ("read", "readv", "pread") and result >= 0:
            self._note_source(arguments[0] & 0xFFFFFFFF, arguments[3] if name == "pread" else None, result)
        return None

    def _note_source(self, descriptor: int, offset: int | None, size: int) -> None:
        with suppress(OSError, OverflowError, UnicodeError):  # a pipe has no position
            offset = os.lseek(descriptor, 0, os.SEEK_CUR) - size if offset is None else offset
            path = os.readlink(f"/proc/self/fd/{descriptor}".encode()).decode()  # noqa: PTH115
            self.file_reads.setdefault(path, []).append(FileRead(self._file.tell() - size, offset, size))

    def answer(self, name: str, arguments: Sequence[int]) -> int | None:
        """In place of the call. None ends the replay.

        Printing is left out of the journal, so that another schedule may print in another order.
        """
        if _is_printing(name, arguments):
            return arguments[2] if name == "write" else sum(size for _, size in self._vector(*arguments[1:3]))
        try:
            data = self._file.read(int.from_bytes(self._file.read(_LENGTH_BYTES)))
            record = msgspec.msgpack.decode(data, type=_Record)
        except msgspec.DecodeError:
            self.end(EXHAUSTED)
            return None
        if record.request != self._request(name, arguments):
            self.end("it asked the system for something else than at first")
            return None
        for buffer in self._buffers(name, arguments, record.result):
            content = self._file.read(len(buffer))
            if len(content) < len(buffer):
                self.end(EXHAUSTED)
                return None
            buffer[:] = content
        return record.result

    def close(self) -> None:
        with suppress(OSError):  # a replay then finds that the journal ends early
            self._file.close()

    def _request(self, name: str, arguments: Sequence[int]) -> list[int | bytes]:
        """The upper half of an `int`'s register holds anything."""
        request: list[int | bytes] = [name.encode()]
        for letter, value in zip(JOURNALLED[name].arguments, arguments, strict=False):
            if letter == "i":
                request.append(value & 0xFFFFFFFF)
            elif letter == "s":
                request.append(self._memory.peek(value, _LONGEST_PATH).partition(b"\0")[0])
        return request

    def _buffers(self, name: str, arguments: Sequence[int], result: int) -> Iterator[memoryview]:
        """What the call filled."""
        call, view = JOURNALLED[name], self._memory.view
        for index, letter in enumerate(call.arguments if result >= 0 else ""):
            if letter in "or" and arguments[index]:
                yield view(arguments[index], call.size or result)
            elif letter == "v":
                for address, size in self._vector(*arguments[index : index + 2]):
                    if part := min(size, result):
                        yield view(address, part)
                        result -= part

    def _vector(self, address: int, count: int) -> list[list[int]]:
        pairs: list[list[int]] = self._memory.array(address, "u8", 2 * count).reshape(-1, 2).tolist()
        return pairs


def _is_printing(name: str, arguments: Sequence[int]) -> bool:
    return name in ("write", "writev") and arguments[0] in _PRINTED_STREAMS
