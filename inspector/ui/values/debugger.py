"""Keeps a replay at the moment that the user wants, off the UI thread."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from threading import Lock
from typing import TypeVar

from PySide6.QtCore import QObject, Signal

from inspector.jobs.replay import Replay
from inspector.model.errors import InputError
from inspector.model.location import Location
from inspector.model.progress import Progress, no_progress
from inspector.model.values import Moment, Variable
from inspector.trace.trace import Trace
from inspector.ui.tasks import JobSlot
from inspector.ui.workspace import Workspace

Answer = TypeVar("Answer")
Move = Callable[[Replay, Moment], Moment | None]  # None stays


@dataclass(frozen=True)
class Sight:
    """All that the page shows of one frame at one moment."""

    moment: Moment
    frames: list[Location]
    frame: int
    typed: list[Variable]
    variables: list[Variable]
    parts: dict[str, list[Variable]] = field(default_factory=dict)  # by expression

    @property
    def place(self) -> Location | None:
        return self.frames[self.frame] if self.frames else None


class _Replays:
    """One for moving about and one for long lists, made when a job first needs them."""

    def __init__(self, trace: Trace) -> None:
        self._trace, self._lock = trace, Lock()
        self._made: list[Replay] = []

    def get(self, number: int, progress: Progress) -> Replay:
        with self._lock:
            if not self._made:
                first = Replay(self._trace, progress)
                self._made = [first, first.twin()]
        self._made[number].progress = progress
        return self._made[number]

    def close(self) -> None:
        for replay in reversed(self._made):
            replay.close()


class Debugger(QObject):
    """Nothing is executed before `start`."""

    seen = Signal(bool)  # `sight` is new; True if a move led there, and not the cursor
    failed = Signal(object, bool)  # an InputError, and the same
    stuck = Signal(str)  # a move had nowhere to go, for this reason

    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self.sight: Sight | None = None
        self.typed: list[str] = []
        self.expanded: dict[str, int] = {}  # how many parts of each expression are wanted
        self._replays: _Replays | None = None
        self._moves: list[tuple[Move, str]] = []
        self._frame, self._is_outdated = 0, False
        self._jobs = workspace.jobs
        self._moving, self._listing = (
            JobSlot(workspace.jobs, "Replaying"),
            JobSlot(workspace.jobs, "Replaying"),
        )
        self._moving.busy_changed.connect(self._go_on)
        workspace.jobs.closing.connect(self.end)

    @property
    def has_started(self) -> bool:
        return self._replays is not None

    def start(self, trace: Trace) -> None:
        self.end()
        self._replays = _Replays(trace)

    def end(self) -> None:
        replays, self._replays, self.sight, self._moves = self._replays, None, None, []
        for job in (self._moving, self._listing):
            job.cancel()
            job.wait()
        if replays and self._jobs.closed:
            replays.close()
        elif replays:  # its processes take a while to end
            JobSlot(self._jobs, must_finish=True).in_thread(replays.close)

    def seek(self, time: int, thread: int) -> None:
        self.jump(lambda replay, _: replay.seek(time, thread), "")

    def jump(self, move: Move, obstacle: str) -> None:
        """In place of the moves that are waiting."""
        self._moves = []
        self.move(move, obstacle)

    def move(self, move: Move, obstacle: str) -> None:
        """`obstacle` is what to say if it has nowhere to go. Without one, it follows the cursor."""
        self._moves.append((move, obstacle))
        self._go_on()

    def choose_frame(self, frame: int) -> None:
        self._frame = frame
        self.look_again()

    def look_again(self) -> None:
        self._is_outdated = True
        self._go_on()

    def ask(
        self,
        question: Callable[[Replay], Answer],
        done: Callable[[Answer], object],
        failed: Callable[[InputError], object],
    ) -> None:
        """Beside the moves. It takes the place of the earlier question."""
        if replays := self._replays:

            def answer(progress: Progress = no_progress) -> Answer:
                return question(replays.get(1, progress))

            self._listing.in_thread(answer, done=done, failed=failed)

    def drop_question(self) -> None:
        self._listing.cancel()

    def _go_on(self) -> None:
        if self._moving.busy or not self._replays or not (self._moves or (self._is_outdated and self.sight)):
            return
        move, obstacle = self._moves.pop(0) if self._moves else (None, "")
        self._is_outdated = False
        wishes = self._frame, [*self.typed], dict(self.expanded)
        self._moving.in_thread(
            _look,
            self._replays,
            self.sight,
            move,
            *wishes,
            done=partial(self._take, obstacle),
            failed=partial(self._fail, obstacle),
        )

    def _take(self, obstacle: str, sight: Sight | None) -> None:
        if sight is None:
            self.stuck.emit(obstacle)
            return
        if not (self._is_outdated and self.sight and self.sight.moment == sight.moment):
            self._frame = sight.frame
        self.sight = sight
        self.seen.emit(bool(obstacle))

    def _fail(self, obstacle: str, error: InputError) -> None:
        self._moves = []
        self.failed.emit(error, bool(obstacle))


def _look(
    replays: _Replays,
    before: Sight | None,
    move: Move | None,
    frame: int,
    typed: list[str],
    expanded: Mapping[str, int],
    progress: Progress = no_progress,
) -> Sight | None:
    replay, start = replays.get(0, progress), before.moment if before else Moment(0, 0)
    if (moment := move(replay, start) if move else start) is None:
        return None
    frames = replay.frames(moment)
    frame = 0 if move else min(frame, max(len(frames) - 1, 0))
    values = [replay.evaluate(moment, each, frame) for each in typed]
    sight = Sight(moment, frames, frame, values, replay.variables(moment, frame))
    waiting = [*sight.typed, *sight.variables]
    while waiting:
        each = waiting.pop()
        if each.parts and each.expression in expanded and each.expression not in sight.parts:
            sight.parts[each.expression] = replay.expand(
                moment, each.expression, frame, 0, expanded[each.expression]
            )
            waiting += sight.parts[each.expression]
    return sight
