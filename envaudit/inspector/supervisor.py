"""Runs jobs in worker processes. One that dies or hangs starts again after the step to blame."""

from __future__ import annotations

import json
import os
import sys
import time
from queue import Empty, SimpleQueue
from typing import Any, Callable

from ..common.privacy import scrub
from .child import Child, describe_exit
from .observations import result_path
from .plan import Job, step_key
from .wire import DATA, DONE, HEARTBEAT, MARK_LENGTH, STARTED, Channel

_MOST_EXTENSIONS = 4


class Worker:
    def __init__(self, job: Job, patience: float) -> None:
        self.job = job
        self.patience = patience
        self.started: list[bytes] = []
        self.in_step = False
        self.done = False
        self.deadline = time.monotonic() + patience
        self.seconds, self.extensions = patience, 0  # of the present step

    def hear(self, lines: list[bytes]) -> list[bytes]:
        """Follow the worker's progress, and return the lines to pass on."""
        events = [line for line in lines if line.startswith((STARTED, DATA, DONE))]
        if events:
            self.started += [line for line in events if line.startswith(STARTED)]
            self.in_step = events[-1].startswith(STARTED)
            self.done = events[-1].startswith(DONE)
            seconds = self.patience
            if self.in_step:
                _, _, seconds = _step(events[-1])
            self.deadline = time.monotonic() + seconds
            self.seconds, self.extensions = seconds, 0
        return [line for line in events if line.startswith(DATA)]

    def gets_more_time(self) -> bool:
        """Put off the deadline if the machine is too busy to have given the step its share."""
        load = os.getloadavg()[0] if sys.platform != "win32" else 0
        if self.extensions >= min(load // (2 * (os.cpu_count() or 1)), _MOST_EXTENSIONS):
            return False
        self.extensions += 1
        self.deadline = time.monotonic() + self.seconds
        return True

    def blame(self, channel: Channel, failure: dict[str, str]) -> Job | None:
        """Store the failure as an observation, and return what is left of the job."""
        if not self.in_step:
            library = self.job.library
            call = "a worker process, between probes"
            known = {"call": call, "library": library, "kind": "worker"}
            channel.send(DATA, result_path(f"{library}.worker"), {**known, **failure})
            return None
        path, known, _ = _step(self.started[-1])
        channel.send(DATA, path, {**known, **failure})
        tried = [*self.job.tried, *(step_key(_step(line)[0]) for line in self.started)]
        return self.job._replace(tried=tried, fatal=[*self.job.fatal, step_key(path)])


def _step(line: bytes) -> Any:
    """Return the path, the known fields and the seconds of a STARTED line."""
    return json.loads(line[MARK_LENGTH:])


def supervise(
    jobs: list[Job],
    start: Callable[[Any, Job], Child],
    channel: Channel,
    running: dict[Child, Worker],
    lanes: int,
    patience: float,
) -> None:
    """Run `jobs`, `lanes` at a time. The caller owns `running`, to stop them if it must leave."""
    inbox: SimpleQueue[tuple[Child, list[bytes] | None]] = SimpleQueue()
    waiting = list(jobs)

    def retire(child: Child, hung: bool) -> None:
        worker, status = running.pop(child), child.stop()
        if worker.done:
            return
        if hung:
            failure = {"status": "hung", "reason": "gave no answer in time"}
        else:
            failure = {"status": "crashed", "error": describe_exit(status)}
            failure["reason"] = scrub(child.last_words())
        rest = worker.blame(channel, failure)
        if rest:
            waiting.append(rest)

    while waiting or running:
        while waiting and len(running) < lanes:
            job = waiting.pop(0)
            running[start(inbox, job)] = Worker(job, patience)
        most_urgent = min(running, key=lambda child: running[child].deadline)
        left = max(0.0, running[most_urgent].deadline - time.monotonic())
        try:
            child, lines = inbox.get(timeout=min(left, HEARTBEAT))
        except Empty:
            channel.relay([b""])
            if left <= HEARTBEAT and not running[most_urgent].gets_more_time():
                retire(most_urgent, hung=True)
            continue
        if child in running:
            channel.relay(running[child].hear(lines or []) or [b""])
            if lines is None or running[child].done:
                retire(child, hung=False)
