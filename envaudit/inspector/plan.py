"""What was asked for, and how that is divided among processes."""

from __future__ import annotations

import os
import re
import sys
from importlib.util import find_spec
from typing import NamedTuple, Sequence

from ..common.libraries import LIBRARIES, USER
from ..common.names import matches
from .facts.files import list_folder

# Where a stage runs, if not on one named device: on each accelerator, or between each two GPUs.
CPU, ACCELERATORS, BETWEEN_GPUS = "cpu", "accelerators", "between GPUs"
FACTS = "facts"  # like USER, a job that probes no library
# Precision is measured under the user's settings, before any other family makes them strict.
FIRST_FAMILY = "torch_precision"
_COMPILER_FAMILY = "torch_optimisers"  # its probes import torch's compiler, as torchvision does
_ON_SCIPY = ("librosa", "sklearn", "scipy", "skimage")
_MOST_LANES = 6


class Request(NamedTuple):
    depth: str  # facts, default or deep
    only: Sequence[str]
    timeout: float
    user_probes: Sequence[str]
    families: Sequence[str]  # the modules of `probes/`
    facts: bool
    repeats: int  # how often each probe runs again, to see whether it agrees with itself
    passphrase: str  # part of the key that seals the values of the user's probes

    @property
    def slow_timeout(self) -> float:
        """The seconds for an import or a fact. A cold network disk can take minutes."""
        return 5 * self.timeout

    def wants(self, probe: str) -> bool:
        return matches(probe, self.only)

    def may_want(self, prefix: str) -> bool:
        """Return whether a probe whose id starts with these dotted words could be wanted."""
        prefix += "."
        for glob in self.only:
            fixed_start = re.split(r"[*?[]", glob)[0]
            if prefix.startswith(fixed_start) or fixed_start.startswith(prefix):
                return True
        return not self.only


class Job(NamedTuple):
    """One process. It imports a library, runs its stages, and then starts each of `forks`."""

    library: str
    stages: Sequence[Sequence[str]] = ()  # each a family, and where it runs
    forks: Sequence[Job] = ()
    preload: Sequence[str] = ()  # modules that several of the forks will import
    share: Sequence[int] = (0, 1)  # this process takes the first of every so many rows
    urgent: bool = False  # it starts a long chain of work, so the others give way
    tried: Sequence[str] = ()  # steps that an earlier process has dealt with
    fatal: Sequence[str] = ()  # those of them that killed it


def step_key(path: Sequence[str]) -> str:
    return " ".join(path)


def plan(request: Request, can_fork: bool) -> list[Job]:
    """Return the jobs that the first process starts, the slowest first."""
    if request.depth == "facts":
        return [Job(FACTS)]
    by_library = _library_jobs(request)
    jobs = []
    if "torch" in by_library:
        torch, torchvision = by_library.pop("torch"), by_library.pop("torchvision", None)
        jobs.append(_torch_job(torch, torchvision, request, can_fork))
    if can_fork and _is_installed("numpy"):
        on_numpy = [by_library.pop(key) for key in list(by_library) if LIBRARIES[key].on_numpy]
        if on_numpy:
            jobs.append(_numpy_job(on_numpy))
    if request.facts:
        jobs.append(Job(FACTS))
    if request.user_probes:
        jobs.append(Job(USER))
    jobs += by_library.values()
    if can_fork:
        return jobs
    side_by_side = []
    for job in jobs:
        side_by_side += [job._replace(forks=()), *job.forks]
    return side_by_side


def lanes() -> int:
    """Return how many processes can compute at once."""
    if sys.platform == "linux":
        return min(len(os.sched_getaffinity(0)), _MOST_LANES)
    return min(os.cpu_count() or 1, _MOST_LANES)


def _library_jobs(request: Request) -> dict[str, Job]:
    """Return a job for each library that is wanted and installed."""
    jobs = {}
    for key, library in LIBRARIES.items():
        is_deep_enough = request.depth == "deep" or not library.deep_only
        if is_deep_enough and request.may_want(key) and _is_installed(key):
            stages = [(family, CPU) for family in request.families if family.startswith(key + "_")]
            jobs[key] = Job(key, stages, urgent=library.slow)
    return jobs


def _numpy_job(forks: list[Job]) -> Job:
    """Return a job that imports numpy once for all those jobs, and SciPy once for those on it."""
    on_scipy = [job for job in forks if job.library in _ON_SCIPY]
    if len(on_scipy) > 1:
        scipy = Job("scipy", forks=on_scipy, preload=["scipy.stats", "scipy.signal"], urgent=True)
        forks = [scipy, *(job for job in forks if job not in on_scipy)]
    return Job("numpy", forks=forks, urgent=True)


def _torch_job(job: Job, torchvision: Job | None, request: Request, can_fork: bool) -> Job:
    """Return a job that imports torch once, and divides its probes among forks."""
    families = [family for family, _ in job.stages]
    families.sort(key=lambda family: family != FIRST_FAMILY)
    compiling = [torchvision] if torchvision else []
    accelerators = Job("torch", [(family, ACCELERATORS) for family in families], urgent=True)
    if not can_fork:
        on_the_cpu = [(family, CPU) for family in families]
        return Job("torch", on_the_cpu, [*compiling, accelerators], urgent=True)
    if request.depth == "deep" and request.may_want("torch.optim"):
        forks = [*compiling, Job("torch", [(_COMPILER_FAMILY, CPU)])]
        compiling = [Job("torch", forks=forks, preload=["torch._dynamo"], urgent=True)]
    on_cpu = [(family, CPU) for family in families if family != _COMPILER_FAMILY]
    shares = [Job("torch", on_cpu, share=(lane, lanes())) for lane in range(lanes())]
    return Job("torch", forks=[*compiling, accelerators, *shares], urgent=True)


def job_for_each_gpu(job: Job, gpus: Sequence[str]) -> list[Job]:
    """Return the jobs that measure several GPUs side by side, in place of one for them all."""
    jobs = [Job("torch", [(family, gpu) for family, _ in job.stages], urgent=True) for gpu in gpus]
    # Only this one opens them all, since each CUDA context costs seconds and GPU memory.
    return [*jobs, Job("torch", [(FIRST_FAMILY, BETWEEN_GPUS)], urgent=True)]


def _is_installed(key: str) -> bool:
    """Metadata counts even without a module, since a library that fails to import is a result."""
    library = LIBRARIES[key]
    module = library.module.split(".")[0]
    if module in sys.modules:
        return True
    spec = find_spec(module)
    if spec and spec.origin:
        return True
    prefixes = tuple(package.replace("-", "_") + "-" for package in library.packages)
    for folder in sys.path:
        for name in list_folder(folder):
            if name.lower().startswith(prefixes) and name.endswith("-info"):
                return True
    return False
