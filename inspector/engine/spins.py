"""Notices threads that spin, so that they waste no time, and so that a spin nobody can end is a finding.

A watched thread is preempted at every probe. It spins if it comes back to the same probe with the same
registers and stack. It is stuck if every thread that can run spins, and no memory within reach changes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from operator import attrgetter

import numpy as np
from xxhash import xxh3_64

from inspector.engine.scheduler import Scheduler
from inspector.engine.symbolizer import Symbolizer
from inspector.engine.turns import END
from inspector.machine.base import Machine
from inspector.machine.guest import GuestThread
from inspector.machine.layout import Thread
from inspector.machine.memory import LOWEST_ADDRESS
from inspector.machine.probes import PROBE_SECTION
from inspector.model.finding import Evidence, Finding, FindingKind, Severity
from inspector.wording import threads_do

_LONGEST_LAP = 48  # probes
_TRIAL_LAPS = 3  # the first ones may still differ from the steady state
_MOST_PATIENCE = 64
_PROBES_IN_A_TURN = 16  # watching this many takes as long as a full turn
_LAPS_BETWEEN_SNAPSHOTS = 32
_AGREEING_SNAPSHOTS = 3
_STACK_COMPARED = 2048
_RED_ZONE = 128
_NEIGHBOURHOOD = 512  # bytes compared around each pointer
_POINTER_HOPS = 3
_MOST_POINTERS = 4096


@dataclass
class _Watch:
    patience: int
    address: int = 0
    states: set[bytes] = field(default_factory=set)  # at that address
    calls: int = 0
    probes_passed: int = 0
    # Once a state has come again:
    spinning_since: int | None = None
    lap_state: bytes = b""
    own_memory: int = 0
    pointers: bytes = b""  # the part of the state that may hold some


class Spins:
    def __init__(self, machine: Machine, scheduler: Scheduler, symbolizer: Symbolizer) -> None:
        self._machine = machine
        self._scheduler = scheduler
        self._symbolizer = symbolizer
        self.clock_readings = 0  # a loop that reads a clock may be waiting for it
        self._watches: dict[GuestThread, _Watch] = {}
        self._watch_count = 0
        self._idle_laps = 0
        self._others_work = 0
        self._snapshots: list[int] = []

    def watch(self, thread: GuestThread) -> None:
        """The thread that was running is the likeliest to be wasting time."""
        if thread in self._watches:
            thread = min(
                self._scheduler.runnable() - self._watches.keys(), key=attrgetter("id"), default=thread
            )
        if thread not in self._watches:
            self._watch_count += 1
            # 1, 2, 1, 4, 1, 2, 1, 8, …: a lap with loops inside takes long to see, and is looked for seldom.
            patience = min(self._watch_count & -self._watch_count, _MOST_PATIENCE)
            self._watches[thread], thread.budget, thread.has_moved_on = _Watch(patience), 0, False

    def release(self, thread: GuestThread) -> None:
        self._watches.pop(thread, None)
        thread.budget = self._machine.quantum
        self._idle_laps = 0
        self._snapshots.clear()

    def sample(self, thread: GuestThread) -> bool:
        """True once no thread can ever go on.

        Another build has other registers, so a run that follows a journal takes the outcome from that.
        """
        scheduler, turns, watched = self._scheduler, self._scheduler.turns, len(self._watches)
        if not turns.is_followed:
            is_stuck = self._sample(thread)
            turns.put(thread.due_at)
            turns.put(watched - len(self._watches))
            return is_stuck
        due_at, released = turns.take(), turns.take()
        if released != END:
            scheduler.run_queue.schedule_at(thread, due_at)
            for other in scheduler.runnable() if released > 1 else [thread] * released:
                self.release(other)
        return False

    def _sample(self, thread: GuestThread) -> bool:
        watch = self._watches[thread]
        if thread.has_moved_on:  # a worker that runs one body again and again only looks like a spinner
            self.release(thread)
            return False
        watch.probes_passed += 1
        if watch.address in (0, thread.return_address):
            watch.address = thread.return_address
            state, pointers = self._registers_and_stack(thread, watch)
            if watch.spinning_since is None and state in watch.states:
                watch.spinning_since, watch.lap_state = thread.clock, state
                watch.own_memory, watch.pointers = self._own_memory(thread), pointers
            if watch.spinning_since is None:
                watch.states.add(state)
                watch.probes_passed = 0
            elif state == watch.lap_state and self._own_memory(thread) == watch.own_memory:
                probes, watch.probes_passed = watch.probes_passed, 0
                return self._back_off(thread, thread.clock - watch.spinning_since, probes)
        is_lost = watch.probes_passed > _LONGEST_LAP * watch.patience
        if is_lost or len(watch.states) > _TRIAL_LAPS * watch.patience:
            self.release(thread)
        return False

    def _back_off(self, thread: GuestThread, spun: int, probes: int) -> bool:
        scheduler = self._scheduler
        runnable = scheduler.runnable()
        spinners = {other for other, watch in self._watches.items() if watch.spinning_since is not None}
        if busy := runnable - spinners:
            # Nothing can change before a busy thread's next turn.
            quiet_ticks = min(other.due_at for other in busy) - thread.clock
            lap_cost = self._machine.quantum * (1 + probes // _PROBES_IN_A_TURN)
            scheduler.run_queue.schedule_at(thread, thread.clock + min(spun // 4, max(quiet_ticks, lap_cost)))
            return False
        others_work = sum(other.clock for other in scheduler.threads if other not in spinners)
        if others_work != self._others_work:
            self._others_work, self._idle_laps = others_work, 0
            self._snapshots.clear()
        scheduler.run_queue.schedule_at(thread, 1 + max(other.due_at for other in runnable))
        self._idle_laps += 1
        if self._idle_laps % (_LAPS_BETWEEN_SNAPSHOTS * len(runnable)):
            return False
        self._snapshots.append(self._snapshot(runnable))
        if self._snapshots[-1] != self._snapshots[0]:
            for other in runnable:
                self.release(other)
        return len(self._snapshots) >= _AGREEING_SNAPSHOTS

    def _registers_and_stack(self, thread: GuestThread, watch: _Watch) -> tuple[bytes, bytes]:
        """Also gives the part that may hold pointers."""
        machine, context = self._machine, thread.context
        saved, calls = machine.preempted_state(context)
        # After a call to the runtime, the other registers hold whatever the engine left there.
        registers = [saved] if calls == watch.calls else [saved[part] for part in machine.callee_saved]
        watch.calls = calls
        bottom = machine.stack_pointer(context) - _RED_ZONE
        size = min(_STACK_COMPARED, machine.field(context, Thread.STACK_TOP) - bottom)
        stack = machine.memory.peek(bottom, size)
        return b"".join((*registers, stack)), b"".join((saved[machine.general_registers], stack))

    def _own_memory(self, thread: GuestThread) -> int:
        machine, context, digest = self._machine, thread.context, xxh3_64()
        low, top = machine.stack_pointer(context), machine.field(context, Thread.STACK_TOP)
        stack = [(low, top)] if machine.reserve_floor(context) <= low <= top else []  # or it is a coroutine's
        for start, end in (*stack, *machine.tls_bounds(context)):
            digest.update(machine.memory.view(start, end - start))
        return digest.intdigest()

    def _snapshot(self, spinners: set[GuestThread]) -> int:
        """Hashes the globals, the counts of library calls, and the memory near the spinners' pointers."""
        machine = self._machine
        digest = xxh3_64(seed=self.clock_readings)
        for part in (machine.user_section("data"), machine.user_section("bss"), *self._other_parts()):
            digest.update(machine.memory.view(part.start, len(part)))
        # The stub leaves the time below a stack's top frame.
        dead = [
            range(machine.reserve_floor(each.context), machine.stack_pointer(each.context))
            for each in spinners
        ]
        for spinner in sorted(spinners, key=attrgetter("id")):
            for windows in self._reachable(self._watches[spinner].pointers, dead):
                digest.update(windows)
        return digest.intdigest()

    def _other_parts(self) -> Iterator[range]:
        machine = self._machine
        if probes := machine.program.elf.section(PROBE_SECTION):
            yield range(machine.bias + probes.address, machine.bias + probes.address + probes.size)

    def _reachable(self, roots: bytes, dead: Sequence[range]) -> Iterator[bytes]:
        memory = self._machine.memory
        seen: set[int] = set()
        for _ in range(_POINTER_HOPS):
            words = np.frombuffer(roots, f"{memory.byte_order}u8", len(roots) // 8)
            blocks = np.unique(
                words[(words >= LOWEST_ADDRESS) & (words < len(memory.space))] // _NEIGHBOURHOOD
            )
            fresh = sorted({near for block in blocks.tolist() for near in (block, block + 1)} - seen)[
                :_MOST_POINTERS
            ]
            seen.update(fresh)
            starts = filter(self._machine.is_heap_or_stack, (block * _NEIGHBOURHOOD for block in fresh))
            roots = b"".join(self._window(start, dead) for start in starts)
            yield roots

    def _window(self, start: int, dead: Sequence[range]) -> bytes:
        end = start + _NEIGHBOURHOOD
        start = next((min(each.stop, end) for each in dead if start in each), start)
        return self._machine.memory.peek(start, end - start) if start < end else b""

    def since(self) -> int:
        """When the last of the threads that are stuck began to spin."""
        return max(watch.spinning_since or 0 for watch in self._watches.values())

    def finding(self) -> Finding:
        spinners = sorted(self._scheduler.runnable(), key=attrgetter("id"))
        evidence = tuple(
            Evidence(
                f"Thread {thread.id} spins here",
                self._symbolizer.call_stack(thread, self._watches[thread].address + 1),
                thread.id,
                self._watches[thread].spinning_since,
            )
            for thread in spinners
        )
        locations = tuple(dict.fromkeys(item.stack[0] for item in evidence if item.stack))
        ids = tuple(thread.id for thread in spinners)
        who = threads_do(ids, "spins", "spin").capitalize()
        where = f" at {' and '.join(dict.fromkeys(map(str, locations)))}" if locations else ""
        message = (
            f"{who}{where} for ever: the loop changes nothing, and no other thread can still run to set the "
            "flag that it waits for."
        )
        return Finding(
            FindingKind.DEADLOCK, Severity.ERROR, message, locations, ids, evidence[0].time, evidence
        )
