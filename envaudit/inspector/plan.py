"""What was asked for, and how that is divided among processes."""

from __future__ import annotations

import os
import re
import sys
from fnmatch import fnmatchcase
from importlib.util import find_spec
from typing import NamedTuple, Sequence

from .libraries import LIBRARIES

CPU, ACCELERATORS = "cpu", "accelerators"
FACTS, USER = "", "user"  # two jobs that audit no library
# Precision is measured under the user's settings, so it runs before any other family makes them strict.
FIRST_FAMILY = "torch_precision"
_COMPILER_FAMILY = "torch_optimisers"  # its probes import torch's compiler, as torchvision does
_ON_SCIPY = ("librosa", "sklearn", "scipy", "skimage")


class Request(NamedTuple):
    depth: str  # facts, default or deep
    only: Sequence[str]
    timeout: float
    user_probes: Sequence[str]
    families: Sequence[str]  # the modules of `probes/`
    facts: bool
    repeats: int  # how often each probe runs again, to see whether it agrees with itself

    @property
    def slow_timeout(self) -> float:
        """For imports and facts: a cold network disk can take minutes."""
        return 5 * self.timeout

    def wants(self, probe: str) -> bool:
        return matches(probe, self.only)

    def may_want(self, prefix: str) -> bool:
        heads = [re.split(r"[*?[]", glob)[0] for glob in self.only]
        return not heads or any((prefix + ".").startswith(head) or head.startswith(prefix + ".") for head in heads)


class Job(NamedTuple):
    """One process: import a library, run `(family, where)` stages, then fork a worker for each of `forks`."""

    library: str
    stages: Sequence[Sequence[str]] = ()
    forks: Sequence[Job] = ()
    preload: Sequence[str] = ()  # modules that several of the forks will import
    share: Sequence[int] = (0, 1)  # this process takes the first of every so many subjects
    urgent: bool = False  # it starts a long chain of work, so the others give way
    tried: Sequence[str] = ()  # steps that an earlier process has dealt with
    fatal: Sequence[str] = ()  # those of them that killed it


def matches(probe: str, globs: Sequence[str]) -> bool:
    """No globs match everything, and the start of an id matches all under it."""
    if not globs or probe in globs:
        return True
    patterns = (glob for glob in globs if "*" in glob or "?" in glob or "[" in glob)
    return any(probe.startswith(glob + ".") for glob in globs) or any(fnmatchcase(probe, glob) for glob in patterns)


def step_key(path: Sequence[str]) -> str:
    return " ".join(path)


def plan(request: Request, can_fork: bool) -> list[Job]:
    if request.depth == "facts":
        return [Job(FACTS)]
    jobs = {
        key: Job(
            key, [(family, CPU) for family in request.families if family.split("_")[0] == key], urgent=library.slow
        )
        for key, library in LIBRARIES.items()
        if request.may_want(key) and (request.depth == "deep" or not library.deep_only) and _is_installed(key)
    }
    torch = [_torch_job(jobs.pop("torch"), jobs.pop("torchvision", None), request, can_fork)] if "torch" in jobs else []
    data = _sharing_imports(jobs) if can_fork and _is_installed("numpy") else []
    user = [Job(USER)] if request.user_probes else []
    facts = [Job(FACTS)] if request.facts else []
    everything = [*torch, *data, *facts, *user, *jobs.values()]
    return everything if can_fork else [part for job in everything for part in (job._replace(forks=()), *job.forks)]


def _sharing_imports(jobs: dict[str, Job]) -> list[Job]:
    """Takes the jobs that build on numpy or SciPy, and has them fork from a process that has imported it."""
    forks = [jobs.pop(key) for key in list(jobs) if LIBRARIES[key].on_numpy]
    on_scipy = [job for job in forks if job.library in _ON_SCIPY]
    if len(on_scipy) > 1:
        others = [job for job in forks if job not in on_scipy]
        forks = [Job("scipy", forks=on_scipy, preload=["scipy.stats", "scipy.signal"], urgent=True), *others]
    return [Job("numpy", forks=forks, urgent=True)] if forks else []


def _torch_job(job: Job, torchvision: Job | None, request: Request, can_fork: bool) -> Job:
    families = sorted((family for family, _ in job.stages), key=lambda family: family != FIRST_FAMILY)
    compiling = [torchvision] if torchvision else []
    if not can_fork:
        stages = [(family, where) for family in families for where in (CPU, ACCELERATORS)]
        return Job("torch", stages, compiling, urgent=True)
    if request.depth == "deep" and request.may_want("torch.optim"):
        optimisers = Job("torch", [(_COMPILER_FAMILY, CPU)])
        compiling = [Job("torch", forks=[*compiling, optimisers], preload=["torch._dynamo"], urgent=True)]
    # One process takes all accelerators, because each CUDA context costs seconds and GPU memory.
    accelerators = Job("torch", [(family, ACCELERATORS) for family in families], urgent=True)
    on_cpu = [(family, CPU) for family in families if family != _COMPILER_FAMILY]
    shares = [Job("torch", on_cpu, share=(lane, lanes())) for lane in range(lanes())]
    return Job("torch", forks=[*compiling, accelerators, *shares], urgent=True)


def lanes() -> int:
    return min(len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1, 6)


def _is_installed(key: str) -> bool:
    """Metadata counts even without a module: a library that should import and does not is a result."""
    library = LIBRARIES[key]
    module = library.module.split(".")[0]
    spec = None if module in sys.modules else find_spec(module)
    if module in sys.modules or (spec and spec.origin):
        return True
    prefixes = tuple(package.replace("-", "_") + "-" for package in library.packages)
    folders = [entry for entry in sys.path if os.access(entry, os.R_OK) and os.path.isdir(entry)]
    return any(
        name.lower().startswith(prefixes) and name.endswith("-info") for entry in folders for name in os.listdir(entry)
    )
