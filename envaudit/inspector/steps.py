"""Runs one job's steps in this process, announcing each so the supervisor knows what to blame."""

from __future__ import annotations

import os
import sys
from functools import partial
from importlib import import_module
from typing import Any, Callable

from ..common.libraries import LIBRARIES, USER
from ..common.names import user_probe_id
from ..common.privacy import place
from .facts.distributions import third_party_modules
from .imports import hearing_of_an_import
from .observations import failure, result_path
from .plan import (
    ACCELERATORS,
    BETWEEN_GPUS,
    CPU,
    FACTS,
    FIRST_FAMILY,
    Job,
    Request,
    job_for_each_gpu,
    step_key,
)
from .wire import DATA, STARTED, Channel

# Returns the rest of an observation's fields, if it makes one.
Work = Callable[[], "dict[str, Any]"]

# Workers share the cores, and OpenMP's default of spinning would starve them.
_POLITE_THREADS = {
    "OMP_WAIT_POLICY": "passive",
    "KMP_BLOCKTIME": "0",
    "OPENBLAS_THREAD_TIMEOUT": "4",
}


class Steps:
    def __init__(self, job: Job, request: Request, channel: Channel) -> None:
        self.job = job
        self.request = request
        self.channel = channel
        self.tried = set(job.tried)
        self.fatal = set(job.fatal)
        self.accelerators: list[str] = []  # that this process has found
        self.peers: list[str] = []  # the GPUs that it copies between

    def run(self) -> list[Job]:
        """Do this job's own work, and return the jobs to fork from it."""
        forks = list(self.job.forks)
        if self.job.library == FACTS:
            self.gather_facts()
        elif self.job.library == USER:
            self.run_user_probes()
        elif self.import_library():
            for module in self.job.preload:
                self.preload(module)
            if forks:
                import_module(".measure", __package__)  # once, and not in every fork
            if self.job.stages:
                forks += self.run_stages()
        tried, fatal = list(self.tried), list(self.fatal)
        return [job._replace(tried=tried, fatal=fatal) for job in forks]

    def run_stages(self) -> list[Job]:
        """Run the job's probes. With several GPUs, return jobs that do so instead."""
        _, where = self.job.stages[0]
        devices, further = [where], []
        if where == ACCELERATORS:
            devices = self.accelerators = self.find_accelerators()
            if len(devices) > 1:
                devices, further = [], job_for_each_gpu(self.job, devices)
        elif where == BETWEEN_GPUS:
            devices = self.peers = _torch_loaded().working_accelerators()
        elif where == CPU and self.job.library in ("torch", "torchvision"):
            os.environ["CUDA_VISIBLE_DEVICES"] = "-1"  # or an optimiser's step would open a GPU
        for device in devices:
            if device == CPU or where == BETWEEN_GPUS or self.open(device):
                for family, _ in self.job.stages:
                    self.run_family(family, device)
        if self.job.library != "torch" or where == ACCELERATORS:
            self.record_loaded()
        return further

    def step(self, path: list[str], known: dict[str, str], seconds: float, work: Work) -> None:
        """Do some work unless an earlier process has tried it, and store what it observes.

        `known` has the fields of the observation that hold even if the process dies.
        """
        if step_key(path) in self.tried:
            return
        self.tried.add(step_key(path))
        self.channel.send(STARTED, path, known, seconds)
        # A probe that has to import something gets an import's time.
        allow_more = partial(self.channel.send, STARTED, path, known, self.request.slow_timeout)
        with hearing_of_an_import(allow_more if seconds < self.request.slow_timeout else None):
            found = work()
        self.channel.send(DATA, path, {**known, **found} if found else None)

    def gather_facts(self) -> None:
        from .facts import GATHERERS

        if self.request.depth == "deep":
            _give_way()  # hashing files can wait for the imports that other work needs
        for name, module in GATHERERS.items():
            if name != "files" or self.request.depth == "deep":
                self.fact(name, getattr(import_module(f".facts.{module}", __package__), name))

    def fact(self, name: str, gather: Callable[[], object]) -> bool:
        """Store a field of the fingerprint. Return False if that killed an earlier process."""
        path = result_path(f"facts.{name}")
        known = {"call": f"reading the {name} facts", "library": FACTS, "kind": "facts"}

        def work() -> dict[str, Any]:
            try:
                value = gather()
            except Exception as error:
                return failure("crashed", error)
            self.channel.send(DATA, [name], value)
            return {}

        self.step(path, known, self.request.slow_timeout, work)
        return step_key(path) not in self.fatal

    def import_library(self) -> bool:
        """Import the job's library just as a program would, and return whether that worked."""
        key, module = self.job.library, LIBRARIES[self.job.library].module
        path = result_path(f"{key}.import")
        known = {"call": f"import {module}", "library": key, "kind": "import"}
        _share_the_cores(self.job.urgent)

        def work() -> dict[str, Any]:
            try:
                import_module(module)
            except BaseException as error:
                self.fatal.add(step_key(path))
                return failure("crashed", error)
            return {"status": "ok"}

        self.step(path, known, self.request.slow_timeout, work)
        # A process that takes over from a dead one skips the step, and still needs the module.
        return step_key(path) not in self.fatal and work()["status"] == "ok"

    def preload(self, module: str) -> None:
        """Import a module for the forks to share. If that fails, each imports it for itself."""

        def work() -> dict[str, Any]:
            import_module(module)
            return {}

        self.step(["preloads", module], {}, self.request.slow_timeout, work)

    def find_accelerators(self) -> list[str]:
        is_safe = self.fact("torch_loaded", _torch_loaded().torch_loaded)
        return list(_torch_loaded().accelerators()) if is_safe else []

    def open(self, device: str) -> bool:
        """Store a device's name, or why it cannot be used. Return whether it computes."""
        path = result_path(f"facts.{device.replace(':', '')}")
        known = {"call": f"opening {device}", "library": FACTS, "kind": "facts"}

        def work() -> dict[str, Any]:
            name, problem = _torch_loaded().opened(device)
            field = ["devices", device] if name else ["device_error"]
            self.channel.send(DATA, ["torch_loaded", *field], name or problem)
            return {}

        self.step(path, known, self.request.slow_timeout, work)
        return step_key(path) not in self.fatal and bool(_torch_loaded().opened(device)[0])

    def record_loaded(self) -> None:
        """Store where the library came from, and what it has loaded."""
        from .facts.native import loaded_libraries

        module = sys.modules[LIBRARIES[self.job.library].module.split(".")[0]]
        file = getattr(module, "__file__", None)
        loaded = {
            "version": str(getattr(module, "__version__", "")),
            "location": place(os.path.dirname(file)) if file else "",
            "native": loaded_libraries(),
            "imports": third_party_modules(),
        }
        self.channel.send(DATA, ["libraries", self.job.library], loaded)

    def run_family(self, family: str, device: str) -> None:
        """Run this process's share of one module's probes on one device."""
        from . import measure
        from .probe import Setup, Target

        library, repeats = self.job.library, self.request.repeats
        module = import_module(f".probes.{family}", __package__)
        setup = Setup(module.SETUP)
        if library == "torch" and family != FIRST_FAMILY:
            from .probes.precision import use_strict_settings

            use_strict_settings(
                getattr(module, "THREADED", False), getattr(module, "DETERMINISTIC", True)
            )
        if library == "torch" and not self.request.only:
            repeats = 0  # its tables already ask for a second run of most rows
        peers = [other for other in self.peers if other != device]

        lane, lanes = self.job.share
        turns: dict[str, int] = {}
        for probe in module.probes(Target(device, self.request.depth == "deep", peers)):
            turn = turns.setdefault(probe.row or probe.id, len(turns))
            if turn % lanes != lane or not self.request.wants(probe.id):
                continue
            if peers and probe.topic != "peer copy":
                continue
            known = {"library": library, **probe.fields()}
            work = partial(measure.run, probe, setup, repeats)
            self.step(result_path(probe.id, device), known, self.request.timeout, work)

    def run_user_probes(self) -> None:
        from .user_probes import UserProbes

        sys.path.append(os.getcwd())  # last, so that the project's modules shadow nothing
        probes = UserProbes(self.request.passphrase)
        for name in self.request.user_probes:
            known = {"call": f"{name}()", "library": USER, "kind": "user"}
            work = partial(probes.run, name)
            self.step(result_path(user_probe_id(name)), known, self.request.slow_timeout, work)
        self.channel.send(DATA, ["libraries", USER], {"imports": third_party_modules()})


def _torch_loaded() -> Any:
    return import_module(".facts.torch_loaded", __package__)  # which imports torch


def _share_the_cores(is_urgent: bool) -> None:
    for name, value in _POLITE_THREADS.items():
        os.environ.setdefault(name, value)
    if not is_urgent:
        _give_way()


def _give_way() -> None:
    if sys.platform != "win32":
        os.nice(6)
