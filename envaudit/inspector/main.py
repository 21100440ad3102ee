"""The life of an inspector process: the root plans and supervises, and each worker runs one job."""

from __future__ import annotations

import gc
import os
import signal
import sys
import warnings
from threading import Thread, Timer
from typing import Any

from .child import Child, Forked, Spawned
from .plan import Job, Request, lanes, plan
from .steps import Steps
from .supervisor import Worker, supervise
from .wire import DONE, Channel, payload

HARD_DEADLINE = 4 * 3600


class Inspector:
    def __init__(self, sources: dict[str, str], request: Request) -> None:
        self.sources = sources
        self.request = request
        self.running: dict[Child, Worker] = {}
        # A fork hangs after a parallel op, and start-up code that imported torch may have run one.
        self.forks = sys.platform == "linux" and "torch" not in sys.modules

    def work(self, job: Job | None) -> None:
        channel = Channel()
        self.running = {}
        jobs = plan(self.request, self.forks) if job is None else Steps(job, self.request, channel).run()
        # One more than the cores, since some jobs are brief. Any step's own allowance runs out before the patience.
        supervise(jobs, self.start, channel, self.running, lanes() + 1, patience=2 * self.request.slow_timeout)
        channel.send(DONE)
        os._exit(0)  # tearing torch down takes longer than all its probes

    def start(self, inbox: Any, job: Job) -> Child:
        if self.forks:
            return Forked(inbox, lambda: self.work(job))
        return Spawned(inbox, Spawned.python(sys.executable), payload(self.sources, "main", self.request, job))

    def leave_with_parent(self) -> None:
        # On Windows, loading a DLL blocks while a thread reads descriptor 0, so the thread gets a copy.
        stdin = os.dup(0)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

        def wait() -> None:
            while os.read(stdin, 1024):
                pass
            self.leave()

        deadline = Timer(HARD_DEADLINE, self.leave)
        deadline.daemon = True
        deadline.start()
        Thread(target=wait, daemon=True).start()

    def leave(self) -> None:
        try:
            for child in list(self.running):
                child.stop()
        finally:
            os._exit(1)


def main(sources: dict[str, str], request: list[Any], job: list[Any] | None = None) -> None:
    gc.disable()  # collecting costs a quarter of torch's import time, and these processes are short-lived
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.platform != "win32":  # a launcher that ignores this signal passes that on, and no worker could be awaited
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    inspector = Inspector(sources, Request(*request))
    inspector.leave_with_parent()
    inspector.work(Job(*job) if job else None)
