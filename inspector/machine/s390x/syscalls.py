"""The Linux system calls that a static musl program makes, served from this process."""

import errno
import os
from collections.abc import Callable
from ctypes import create_string_buffer
from signal import SIG_DFL, SIG_IGN, SIGABRT, SIGCHLD, SIGCONT, SIGURG, SIGWINCH
from struct import Struct

from inspector.algorithms.integers import signed
from inspector.machine.descriptors import RESERVED
from inspector.machine.journal import JOURNALLED, Journal
from inspector.machine.memory import GuestError, libc
from inspector.machine.s390x.memory import HEAP, EmulatedMemory
from inspector.processes.children import STOP_SIGNAL

_AT_FDCWD, _AT_SYMLINK_NOFOLLOW = -100, 0x100
_MAP_SHARED, _MAP_FIXED, _MAP_ANONYMOUS, _PROT_WRITE = 0x1, 0x10, 0x20, 0x2
_MADV_DONTNEED = 4
_PROCESS_ID = 1000
_LARGEST_MAPPING = len(HEAP) // 8
_IGNORED_BY_DEFAULT = (0, SIGCHLD, SIGCONT, SIGURG, SIGWINCH)
_JOURNALLED = {call.s390x: name for name, call in JOURNALLED.items()}
_HOST_DIRECTORY_ENTRY = Struct("=QqH")  # inode, offset and length; the type and the name follow


class Killed(Exception):
    """The guest sent itself a signal, as `abort` does."""

    def __init__(self, signal: int) -> None:
        self.signal = signal


class Unserved(Exception):
    """Its text names what the guest asked for."""


class SystemCalls:
    """Each that reaches outside this process must be in `JOURNALLED`, or end the journal."""

    journal: Journal | None = None

    def __init__(self, memory: EmulatedMemory) -> None:
        self._memory = memory
        self._thread_ids = _PROCESS_ID
        self._pair = memory.layout("QQ")
        self._signal_actions: dict[int, bytes] = {}
        path, view = memory.string, memory.view
        served: dict[int, Callable[..., int | None]] = {
            3: lambda file, buffer, size, *_: os.readv(file, [view(buffer, size)]),
            4: lambda file, buffer, size, *_: os.write(file, view(buffer, size)),
            5: lambda name, flags, mode, *_: os.open(path(name), _int(flags), mode & 0o7777),
            6: lambda file, *_: -errno.EBADF if file in RESERVED else os.close(file),
            10: lambda name, *_: os.unlink(path(name)),
            12: lambda name, *_: os.chdir(path(name)),
            15: lambda name, mode, *_: os.chmod(path(name), mode & 0o7777),
            19: lambda file, offset, whence, *_: os.lseek(file, signed(offset), whence),
            33: lambda name, mode, *_: 0 if os.access(path(name), mode) else -errno.ENOENT,
            38: lambda old, new, *_: os.rename(path(old), path(new)),
            39: lambda name, mode, *_: os.mkdir(path(name), mode),
            40: lambda name, *_: os.rmdir(path(name)),
            41: lambda file, *_: os.dup(file),
            42: lambda ends, *_: memory.store(memory.layout("ii"), ends, *os.pipe()),
            60: lambda mask, *_: os.umask(mask & 0o777),
            77: lambda who, usage, *_: self._fill(usage, bytes(144)),  # getrusage
            90: self._map,
            91: self._unmap,
            93: lambda file, size, *_: os.ftruncate(file, size),
            106: lambda name, status, *_: self._status(os.stat(path(name)), status),
            107: lambda name, status, *_: self._status(os.lstat(path(name)), status),
            108: lambda file, status, *_: self._status(os.fstat(file), status),
            116: lambda figures, *_: self._system_figures(figures),
            118: lambda file, *_: os.fsync(file),
            120: self._clone,
            122: lambda names, *_: self._fill(names, _system_names()),
            145: lambda file, parts, count, *_: os.readv(file, self._buffers(parts, count)),
            146: lambda file, parts, count, *_: os.writev(file, self._buffers(parts, count)),
            174: self._set_signal_action,
            180: lambda file, buffer, size, offset, *_: os.preadv(file, [view(buffer, size)], offset),
            181: lambda file, buffer, size, offset, *_: os.pwrite(file, view(buffer, size), offset),
            183: lambda buffer, size, *_: self._working_folder(buffer, size),
            219: self._advise,
            220: self._read_directory,
            240: lambda process, size, mask, *_: self._give(mask, (0xFF).to_bytes(8)),  # eight CPUs
            260: lambda clock, result, *_: self._fill(result, bytes(16)),  # only musl's own calls come here
            261: lambda clock, result, *_: memory.store(self._pair, result, 0, 1) if result else 0,  # a tick
            288: lambda folder, name, flags, mode, *_: os.open(
                path(name), _int(flags), mode & 0o7777, dir_fd=_folder(folder)
            ),
            293: self._status_at,
            311: lambda cpu, *_: self._fill(cpu, bytes(4)) if cpu else 0,  # getcpu
            334: lambda process, kind, new, old, *_: self._limits(old),
            349: lambda buffer, size, *_: self._give(buffer, bytes(size)),  # getrandom; runs must repeat
        }
        served |= dict.fromkeys((63, 326), lambda old, new, *_: os.dup2(old, new))  # dup2, dup3
        served |= dict.fromkeys((37, 237), lambda process, signal, *_: self._kill(signal))  # kill, tkill
        # getpid, getppid, gettid, set_tid_address
        served |= dict.fromkeys((20, 64, 236, 252), lambda *_: _PROCESS_ID)
        # fcntl, mprotect, sigprocmask, sigaltstack, futex, setaffinity, membarrier, and user and group ids
        served |= dict.fromkeys((55, 125, 175, 186, 238, 239, 356, 199, 200, 201, 202), lambda *_: 0)
        # musl does without brk, mremap and statx
        served |= dict.fromkeys((45, 163, 379), lambda *_: -errno.ENOSYS)
        served[54] = lambda *_: -errno.ENOTTY  # ioctl
        self._served = served

    def serve(self, number: int, arguments: list[int]) -> int:
        journal, name = self.journal, _JOURNALLED.get(number)
        if journal is None or name is None:
            return self._make(number, arguments)
        if not journal.is_replay:
            result = self._make(number, arguments)
            journal.note(name, arguments, result)
            return result
        if (answer := journal.answer(name, arguments)) is None:
            raise Killed(STOP_SIGNAL)
        return answer

    def _make(self, number: int, arguments: list[int]) -> int:
        if number not in self._served:
            raise Unserved(f"system call {number}")
        try:
            return self._served[number](*arguments) or 0
        except OSError as error:
            return -(error.errno or errno.EIO)
        except GuestError:
            return -errno.EFAULT
        except OverflowError:
            return -errno.EBADF

    def _fill(self, address: int, data: bytes) -> None:
        self._memory.view(address, len(data))[:] = data

    def _give(self, address: int, data: bytes) -> int:
        self._fill(address, data)
        return len(data)

    def _buffers(self, parts: int, count: int) -> list[memoryview]:
        pairs = (self._memory.load(self._pair, parts + self._pair.size * index) for index in range(count))
        return [self._memory.view(address, size) for address, size in pairs if size]

    def _map(self, arguments: int, *_: int) -> int:
        address, size, protection, flags, file, offset = self._memory.array(arguments, "u8", 6).tolist()
        if size > _LARGEST_MAPPING or flags & _MAP_FIXED:
            return -errno.ENOMEM
        address = self._memory.reserve(size)
        if not flags & _MAP_ANONYMOUS:
            if self.journal:
                self.journal.end("it mapped a file")
                if self.journal.is_replay:
                    raise Killed(STOP_SIGNAL)
            if flags & _MAP_SHARED and protection & _PROT_WRITE:
                return -errno.ENODEV  # a copy could not carry shared writes back to the file
            os.preadv(_int(file), [self._memory.view(address, size)], offset)
        return int(address)

    def _unmap(self, address: int, size: int, *_: int) -> None:
        if address in HEAP:
            self._memory.give_back(address, size)

    def _advise(self, address: int, size: int, advice: int, *_: int) -> None:
        if advice == _MADV_DONTNEED and address in HEAP:
            self._memory.clear_pages(address, size)

    def _clone(self, stack: int, flags: int, id_address: int, *_: int) -> int:
        """Only the stub asks, and it wants the thread's storage, not its execution."""
        self._thread_ids += 1
        self._memory.store(self._memory.layout("i"), id_address, self._thread_ids)
        return self._thread_ids

    def _status_at(self, folder: int, name: int, status: int, flags: int, *_: int) -> None:
        path = self._memory.string(name) or _int(folder)
        follow = not flags & _AT_SYMLINK_NOFOLLOW
        found = (
            os.stat(path)
            if isinstance(path, int)
            else os.stat(path, dir_fd=_folder(folder), follow_symlinks=follow)
        )
        self._status(found, status)

    def _status(self, found: os.stat_result, address: int) -> None:
        times = (
            part
            for time in (found.st_atime_ns, found.st_mtime_ns, found.st_ctime_ns)
            for part in divmod(time, 10**9)
        )
        head = found.st_dev, found.st_ino, found.st_nlink, found.st_mode, found.st_uid, found.st_gid
        tail = found.st_rdev, found.st_size, *times, found.st_blksize, found.st_blocks
        self._memory.store(self._memory.layout("3Q3I4xQ9q24x"), address, *head, *tail)

    def _working_folder(self, buffer: int, size: int) -> int:
        name = os.getcwdb() + b"\0"
        return self._give(buffer, name) if len(name) <= size else -errno.ERANGE

    def _read_directory(self, file: int, address: int, size: int, *_: int) -> int:
        entries = create_string_buffer(len(self._memory.view(address, size)))
        filled, start = libc.getdents64(_int(file), entries, len(entries)), 0
        if filled < 0:
            return -errno.EBADF
        self._fill(address, entries.raw[:filled])
        while start < filled:
            head = _HOST_DIRECTORY_ENTRY.unpack_from(entries, start)
            self._memory.store(self._memory.layout("QqH"), address + start, *head)
            start += head[-1]
        return int(filled)

    def _system_figures(self, address: int) -> None:
        """`sysinfo`: total and free memory, in units of one byte."""
        self._memory.store(self._memory.layout("32x2Q56xI4x"), address, len(HEAP), len(HEAP), 1)

    def _set_signal_action(self, signal: int, new: int, old: int, *_: int) -> None:
        previous = self._signal_actions.get(signal, bytes(32))
        if new:
            self._signal_actions[signal] = bytes(self._memory.view(new, len(previous)))
        if old:
            self._fill(old, previous)

    def _kill(self, signal: int) -> None:
        handler = int.from_bytes(self._signal_actions.get(signal, b"")[:8])
        if signal == SIGABRT or (handler == SIG_DFL and signal not in _IGNORED_BY_DEFAULT):
            raise Killed(signal)
        if handler not in (SIG_DFL, SIG_IGN):
            raise Unserved(f"signal handlers, and the program raises signal {signal}, which has one")

    def _limits(self, address: int) -> None:
        if address:
            self._fill(address, b"\xff" * 16)


def _int(word: int) -> int:
    return signed(word, 32)


def _folder(word: int) -> int | None:
    return None if _int(word) == _AT_FDCWD else _int(word)


def _system_names() -> bytes:
    return b"".join(name.ljust(65, b"\0") for name in (b"Linux", b"emulated", b"6.0", b"", b"s390x", b""))
