"""Runs one job's steps in this process, announcing each so that the supervisor knows what to blame."""

from __future__ import annotations

import os
import sys
from functools import partial
from importlib import import_module
from typing import Any, Callable

from .facts.distributions import third_party_modules
from .libraries import LIBRARIES
from .plan import ACCELERATORS, CPU, FACTS, FIRST_FAMILY, USER, Job, Request, step_key
from .privacy import describe, place
from .wire import DATA, STARTED, Channel


class Steps:
    def __init__(self, job: Job, request: Request, channel: Channel) -> None:
        self.job = job
        self.request = request
        self.channel = channel
        self.tried = set(job.tried)
        self.fatal = set(job.fatal)
        self.accelerators: list[str] | None = None

    def run(self) -> list[Job]:
        """Do this job's own work, and return the jobs to fork from it."""
        if self.job.library == FACTS:
            self.gather_facts()
        elif self.job.library == USER:
            self.run_user_probes()
        elif self.import_library():
            for module in self.job.preload:
                self.shortcut(module, partial(import_module, module))
            for family, where in self.job.stages:
                for device in self.find_accelerators() if where == ACCELERATORS else [where]:
                    self.run_family(family, device)
            if self.job.stages:
                self.record_loaded()
        return [job._replace(tried=list(self.tried), fatal=list(self.fatal)) for job in self.job.forks]

    def step(self, path: list[str], header: dict[str, str], seconds: float, work: Callable[[], dict[str, Any]]) -> Any:
        if step_key(path) in self.tried:
            return None
        self.tried.add(step_key(path))
        self.channel.send(STARTED, path, header, seconds)
        result = work()
        self.channel.send(DATA, path, {**header, **result} if result else None)
        return result

    def fact(self, name: str, gather: Callable[[], object]) -> None:
        """A fact leaves a result behind only when it could not be gathered."""

        def work() -> dict[str, Any]:
            try:
                value = gather()
            except Exception as error:
                return {"status": "crashed", "reason": describe(error)}
            self.channel.send(DATA, [name], value)
            return {}

        self.step(
            ["results", "cpu", f"facts.{name}"], {"call": f"reading the {name} facts"}, self.request.slow_timeout, work
        )

    def gather_facts(self) -> None:
        from .facts import GATHERERS

        for name, module in GATHERERS.items():
            if name != "files" or self.request.depth == "deep":
                self.fact(name, getattr(import_module(f".facts.{module}", __package__), name))

    def import_library(self) -> bool:
        from .haste import finish_torch_import, import_torch_quickly, share_the_cores

        key, module = self.job.library, LIBRARIES[self.job.library].module
        path = ["results", "cpu", f"{key}.import"]
        share_the_cores(self.job.urgent)
        if key == "torchvision":
            self.shortcut("torchvision", finish_torch_import)
        elif key == "torch" and "torch" not in sys.modules:
            self.shortcut("torch", lambda: import_torch_quickly(defer_meta_kernels=self.request.depth != "deep"))

        def work() -> dict[str, Any]:
            try:
                import_module(module)
            except BaseException as error:
                self.fatal.add(step_key(path))
                return {"status": "crashed", "reason": describe(error)}
            return {"status": "ok"}

        self.step(path, {"call": f"import {module}"}, self.request.slow_timeout, work)
        return step_key(path) not in self.fatal and work()["status"] == "ok"

    def shortcut(self, name: str, work: Callable[[], object]) -> None:
        """Work that only saves time. Its failure is no result: the process ends, and the next does without."""

        def attempt() -> dict[str, Any]:
            work()
            return {}

        self.step(["shortcuts", name], {}, self.request.slow_timeout, attempt)

    def find_accelerators(self) -> list[str]:
        from .facts import torch_loaded

        if self.accelerators is None:
            self.fact("torch_loaded", torch_loaded.torch_loaded)
            self.accelerators = [] if "results cpu facts.torch_loaded" in self.fatal else torch_loaded.accelerators()
        return self.accelerators

    def record_loaded(self) -> None:
        from .facts.native import loaded_libraries

        if self.job.library == "torch" and self.accelerators is None:
            return  # the process that opened the accelerators has the full picture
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
        from . import measure
        from .haste import finish_torch_import, may_lack_an_import
        from .probe import Probe, Setup, Target

        module = import_module(f".probes.{family}", __package__)
        setup = Setup(module.SETUP)
        if self.job.library == "torch" and family != FIRST_FAMILY:
            from .probes.precision import use_strict_settings

            use_strict_settings(threaded=getattr(module, "THREADED", False))

        # torch's tables already ask for a second run of most rows.
        repeats = 0 if self.job.library == "torch" and not self.request.only else self.request.repeats

        def run(probe: Probe) -> dict[str, Any]:
            if device != CPU:
                finish_torch_import()
            result = measure.run(probe, setup, repeats)
            return (
                measure.run(probe, setup, repeats) if may_lack_an_import(result) and finish_torch_import() else result
            )

        peers = [other for other in self.accelerators or () if device not in (other, CPU)]
        lane, lanes = self.job.share
        subjects: dict[str, int] = {}  # a subject's variants stay together, because they share inputs and references
        for probe in module.probes(Target(device, self.request.depth == "deep", peers)):
            turn = subjects.setdefault(".".join(probe.id.split(".")[:3]), len(subjects))
            if turn % lanes == lane and self.request.wants(probe.id):
                path = ["results", device, probe.id]
                self.step(path, probe.header(), self.request.timeout, partial(run, probe))

    def run_user_probes(self) -> None:
        from . import measure

        sys.path.append(os.getcwd())  # last, so that the project's own modules are found but shadow nothing
        for name in self.request.user_probes:
            path, header = ["results", "cpu", f"user.{name}"], {"call": f"{name}()", "kind": "user"}
            self.step(path, header, self.request.slow_timeout, partial(measure.run_user_probe, name))
        self.channel.send(DATA, ["libraries", USER], {"imports": third_party_modules()})
