"""An inspector process. The first plans and supervises, and each worker runs one job."""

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
        """Run a job, or plan them all if there is none. Then supervise its forks, and exit."""
        channel = Channel()
        self.running = {}
        at_once = lanes() + 1  # since some jobs are brief
        if job is None:
            jobs = plan(self.request, self.forks)
        else:
            steps = Steps(job, self.request, channel)
            jobs = steps.run()
            if steps.accelerators:  # one job for each GPU, and CUDA does not survive a fork
                self.forks, at_once = False, len(jobs)
        patience = 2 * self.request.slow_timeout  # any step's own allowance runs out first
        supervise(jobs, self.start, channel, self.running, at_once, patience)
        channel.send(DONE)
        os._exit(0)  # tearing torch down takes longer than all its probes

    def start(self, inbox: Any, job: Job) -> Child:
        if self.forks:
            return Forked(inbox, lambda: self.work(job))
        child = Spawned(inbox, Spawned.python(sys.executable))
        child.send(payload(self.sources, "main", self.request, job))
        return child

    def leave_with_parent(self) -> None:
        """Have this process exit when its stdin closes, or at the hard deadline."""
        # On Windows, loading a DLL blocks while a thread reads descriptor 0, so it reads a copy.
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
    gc.disable()  # collecting costs a quarter of torch's import, and these processes are brief
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # A launcher that ignores this signal passes that on, and then no worker could be awaited.
    if sys.platform != "win32":
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    inspector = Inspector(sources, Request(*request))
    inspector.leave_with_parent()
    inspector.work(Job(*job) if job else None)
