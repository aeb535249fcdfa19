"""Finds uses of an OpenMP lock that the specification forbids. The run then goes on as if with a new lock.

A lock's memory holds a token from its initialisation, so a copy still tells which lock it came from.
"""

from collections import defaultdict
from enum import IntEnum, auto

from inspector.compiled.functions import compiled, interpreted
from inspector.model.finding import Evidence, Finding, FindingKind, Severity
from inspector.model.location import Location
from inspector.openmp.core import mutexes
from inspector.openmp.core.state import Lock, Process, Thread
from inspector.toolchain.headers import is_system_file

_TOKEN_BYTES = 4  # Fortran's smallest lock
_TOKEN_BASE, _TOKENS = 0x4C000000, 1 << 24


class Use(IntEnum):
    SET = auto()
    UNSET = auto()
    DESTROY = auto()


_VERBS = {Use.SET: "set", Use.UNSET: "unset", Use.DESTROY: "destroyed"}


class _History:
    """Calls are known by their return addresses."""

    def __init__(self, process: Process) -> None:
        self.initialised: dict[int, tuple[int, int]] = {}  # the lock's address and the call, by its token
        self.destroyed: dict[int, int] = {}  # the call, by the token
        self.findings = defaultdict[object, dict[bool, Finding]](dict)  # by cause, and whether it is minor


@compiled
def _token_of(number: int) -> int:
    return _TOKEN_BASE + number % _TOKENS


def note_initialised(thread: Thread, address: int, lock: Lock) -> None:
    thread.memory.write(address, token := _token_of(lock.id), _TOKEN_BYTES)
    thread.process.part(_History).initialised[token] = address, thread.return_address


def note_destroyed(thread: Thread, lock: Lock) -> None:
    if lock.owner:
        _report(thread, "is destroyed while it is set", "Unset it first.")
    thread.process.part(_History).destroyed[_token_of(lock.id)] = thread.return_address


@compiled
def usable_lock(thread: Thread, address: int, use: int) -> Lock:
    lock = mutexes.record_at(thread, address)
    if not lock.id or thread.memory.read(address, _TOKEN_BYTES) != _token_of(lock.id):
        _replace_unusable(thread, address, lock, use)
    return lock


@compiled
def owned_lock(thread: Thread, address: int) -> Lock:
    lock = usable_lock(thread, address, Use.UNSET)
    if not lock.owner or lock.task != thread.task.id:
        _report_stranger(thread, lock)
    return lock


@interpreted
def _report_stranger(thread: Thread, lock: Lock) -> None:
    if lock.owner:
        cure = "A lock belongs to the task that set it, and only that task may unset it."
        _report(thread, "is unset by another task than the one that set it", cure)
    else:
        _report(thread, "is unset, though no task has set it", "Pair each unset with a set in the same task.")


@interpreted
def _replace_unusable(thread: Thread, address: int, lock: Lock, use: int) -> None:
    history, verb = thread.process.part(_History), _VERBS[Use(use)]
    token = thread.memory.read(address, _TOKEN_BYTES)
    home, initialised = history.initialised.get(token, (0, 0))
    calls = {"initialised": initialised, "destroyed": history.destroyed.get(token, 0)}
    if home == address:
        _report(thread, f"is {verb} after it was destroyed", "Destroy it after its last use.", calls)
    elif home:
        what = f"is a copy of another{', which was destroyed' * bool(calls['destroyed'])}"
        cure = "A lock cannot be copied or moved: share the original, or initialise the copy."
        _report(thread, what, cure, calls, (initialised, "copy"), is_minor=use == Use.DESTROY)
    elif lock.id:
        _report(thread, f"is {verb} after its memory was overwritten", "Initialise it again.")
    else:
        cure = "Call `omp_init_lock` or `omp_init_nest_lock` first."
        _report(thread, f"is {verb}, but was never initialised", cure)
    if not lock.id:
        mutexes.renew(lock, thread.process, address)
    note_initialised(thread, address, lock)


def _report(
    thread: Thread,
    what: str,
    cure: str,
    calls: dict[str, int] | None = None,
    cause: object = None,
    is_minor: bool = False,
) -> None:
    """One finding for a cause. To destroy a copy `is_minor`: a later use of one takes its place."""
    host = thread.process.host
    known = thread.process.part(_History).findings[cause or (what, thread.return_address)]
    if is_minor in known or False in known:
        return
    stack = host.call_stack(thread)
    place = _users_place(stack)
    evidence = [Evidence(f"Thread {thread.id} uses the lock at {place}", stack, thread.id, thread.clock)]
    for verb, call in (calls or {}).items():
        if call:
            frames = host.frames_at(call)
            evidence.append(Evidence(f"The lock was {verb} at {_users_place(frames)}", frames))
    places = tuple(dict.fromkeys(_users_place(each.stack) for each in evidence))
    message = f"The lock at {place} {what}. {cure}"
    for minor in known.values():
        host.withdraw(minor)
    known[is_minor] = Finding(
        FindingKind.LOCK_MISUSE, Severity.ERROR, message, places, (thread.id,), thread.clock, tuple(evidence)
    )
    host.report(known[is_minor])


def _users_place(stack: tuple[Location, ...]) -> Location:
    own = (each for each in stack if each.line and not is_system_file(each.file))
    return next(own, stack[0] if stack else Location())
