"""Runs jobs in warm child processes, where busy Python stalls nobody and LLVM may abort."""

import contextlib
import inspect
import os
import pickle
import queue
import signal
import subprocess
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from typing import IO, Any

from inspector.late import imported
from inspector.model.errors import Cancelled, InputError
from inspector.model.progress import Progress, no_progress
from inspector.processes.children import Child, child_command

Function = Callable[..., Any]

IDLE_WORKERS = 2
REPORT_SECONDS = 0.05
GRACE_SECONDS = 0.3  # for a cancelled job to notice, which keeps its process warm


class JobFailed(Exception):
    """The job met a fault of ours, or its process died."""


def call(function: Function, arguments: Sequence[Any], progress: Progress) -> Any:
    """Calls `function` here, with `progress` if it has a parameter of that name."""
    target = imported(function)
    if "progress" in inspect.signature(target).parameters:
        return target(*arguments, progress=progress)
    return target(*arguments)


def load(names: Sequence[Function], progress: Progress = no_progress) -> None:
    """A job that imports what later ones will need."""
    for name in names:
        progress("Loading", None)
        imported(name)


def throttled(report: Progress, cancelled: threading.Event) -> Progress:
    """Passes on few enough reports to draw, and cancels the job once `cancelled` is set."""
    last_activity, last_time = "", 0.0

    def progress(activity: str, fraction: float | None = None) -> None:
        nonlocal last_activity, last_time
        if cancelled.is_set():
            raise Cancelled
        now = time.monotonic()
        if activity != last_activity or now - last_time > REPORT_SECONDS:
            last_activity, last_time = activity, now
            report(activity, fraction)

    return progress


class Worker:
    """One child process, which does one job at a time."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            child_command(Child.BACKGROUND),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def call(
        self, function: Function, arguments: Sequence[Any], progress: Progress, cancelled: threading.Event
    ) -> Any:
        answered = threading.Event()
        watcher = threading.Thread(target=self._watch, args=(cancelled, answered))
        try:
            _send(self._requests, (function, arguments))
            watcher.start()
            while (reply := pickle.load(self._replies))[0] == "progress":
                with contextlib.suppress(Cancelled):  # the watcher tells the child
                    progress(*reply[1])
        except (EOFError, OSError, pickle.UnpicklingError):
            self.kill()
            reply = "error", Cancelled() if cancelled.is_set() else JobFailed(self._cause_of_death())
        except BaseException:
            self.kill()  # half a message may be in a pipe
            raise
        finally:
            answered.set()
            if watcher.ident:
                watcher.join()
        if reply[0] == "error":
            raise reply[1]
        return reply[1]

    def kill(self) -> None:
        """Ends the compilers that it started too."""
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()

    def close(self) -> None:
        if self.alive:
            self.kill()
        with contextlib.suppress(BrokenPipeError):
            self._requests.close()
        self._replies.close()

    def _watch(self, cancelled: threading.Event, answered: threading.Event) -> None:
        while not answered.wait(REPORT_SECONDS):
            if cancelled.is_set():
                with contextlib.suppress(OSError):
                    _send(self._requests, None)
                if not answered.wait(GRACE_SECONDS):
                    self.kill()
                return

    def _cause_of_death(self) -> str:
        status = self._process.returncode
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return f"The process that was doing this job ended unexpectedly ({cause})."


class WorkerPool:
    """Any thread may call it."""

    def __init__(self) -> None:
        self._idle: list[Worker] = []
        self._lock = threading.Lock()

    def call(
        self, function: Function, arguments: Sequence[Any], progress: Progress, cancelled: threading.Event
    ) -> Any:
        """Blocks until the job ends, and raises what it raised."""
        with self._lock:
            worker = self._idle.pop() if self._idle else None
        if worker and not worker.alive:
            worker.close()
            worker = None
        worker = worker or Worker()
        try:
            return worker.call(function, arguments, progress, cancelled)
        finally:
            with self._lock:
                self._idle.append(worker)
                surplus, self._idle = self._idle[:-IDLE_WORKERS], self._idle[-IDLE_WORKERS:]
            for worker in surplus:
                worker.close()

    def close(self) -> None:
        """For when no call is under way."""
        while self._idle:
            self._idle.pop().close()


def _send(stream: IO[bytes], message: object) -> None:
    """Straight to the pipe, as replies come from it: other threads then run between a pickle's frames."""
    pickle.dump(message, stream, pickle.HIGHEST_PROTOCOL)
    stream.flush()


def main(_: list[str]) -> int:
    """The child: serves jobs until its parent goes."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # What a job reads or prints must stay out of the conversation.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    jobs: queue.SimpleQueue[tuple[Function, Sequence[Any], threading.Event]] = queue.SimpleQueue()
    sending = threading.Lock()

    def listen() -> None:
        cancelled = threading.Event()
        try:
            while True:
                if request := pickle.load(requests):
                    cancelled = threading.Event()
                    jobs.put((request[0], request[1], cancelled))
                else:
                    cancelled.set()
        finally:  # the parent is gone
            os.killpg(0, signal.SIGKILL)

    def reply(kind: str, content: object) -> None:
        with sending:
            _send(replies, (kind, content))

    def report(activity: str, fraction: float | None = None) -> None:
        reply("progress", (activity, fraction))

    def do(function: Function, arguments: Sequence[Any], cancelled: threading.Event) -> tuple[str, object]:
        try:
            return "result", call(function, arguments, throttled(report, cancelled))
        except (InputError, Cancelled, OSError) as error:
            return "error", error
        except Exception:
            return "error", JobFailed(traceback.format_exc())

    threading.Thread(target=listen, daemon=True).start()
    while True:
        reply(*do(*jobs.get()))
