"""Runs jobs in worker processes. A worker that dies or hangs is blamed on its current step, and restarted after it."""

from __future__ import annotations

import json
import time
from queue import Empty, SimpleQueue
from typing import Any, Callable

from .child import Child, describe_exit
from .plan import Job, step_key
from .privacy import scrub
from .wire import DATA, DONE, HEARTBEAT, MARK_LENGTH, STARTED, Channel


class Worker:
    def __init__(self, job: Job, patience: float) -> None:
        self.job = job
        self.patience = patience
        self.started: list[bytes] = []
        self.in_step = False
        self.done = False
        self.deadline = time.monotonic() + patience

    def hear(self, lines: list[bytes]) -> list[bytes]:
        """Follow the worker's progress, and return the lines to pass on."""
        events = [line for line in lines if line.startswith((STARTED, DATA, DONE))]
        if events:
            self.started += [line for line in events if line.startswith(STARTED)]
            self.in_step = events[-1].startswith(STARTED)
            self.done = events[-1].startswith(DONE)
            self.deadline = time.monotonic() + (_step(events[-1])[2] if self.in_step else self.patience)
        return [line for line in events if line.startswith(DATA)]

    def blame(self, channel: Channel, status: str, reason: str) -> Job | None:
        """Record the failure, and return what is left of the job."""
        failure = {"status": status, "reason": reason}
        if not self.in_step:
            path = ["results", "cpu", f"{self.job.library or 'facts'}.worker"]
            channel.send(DATA, path, {"call": "a worker process, between probes", **failure})
            return None
        path, header, _ = _step(self.started[-1])
        channel.send(DATA, path, {**header, **failure})
        tried = [step_key(_step(line)[0]) for line in self.started]
        return self.job._replace(tried=[*self.job.tried, *tried], fatal=[*self.job.fatal, step_key(path)])


def _step(line: bytes) -> Any:
    return json.loads(line[MARK_LENGTH:])


def supervise(
    jobs: list[Job],
    start: Callable[[Any, Job], Child],
    channel: Channel,
    running: dict[Child, Worker],
    lanes: int,
    patience: float,
) -> None:
    """Run `jobs`, `lanes` at a time. `running` is the caller's, so that it can stop them if it must leave."""
    inbox: SimpleQueue[tuple[Child, list[bytes] | None]] = SimpleQueue()
    waiting = list(jobs)

    def retire(child: Child, hung: bool) -> None:
        worker, status = running.pop(child), child.stop()
        if worker.done:
            return
        if hung:
            rest = worker.blame(channel, "hung", "gave no answer in time")
        else:
            reason = ": ".join(filter(None, [describe_exit(status), scrub(child.last_words())]))
            rest = worker.blame(channel, "crashed", reason)
        waiting.extend([rest] if rest else [])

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
            if left <= HEARTBEAT:
                retire(most_urgent, hung=True)
            continue
        if child in running:
            channel.relay(running[child].hear(lines or []) or [b""])
            if lines is None or running[child].done:
                retire(child, hung=False)
