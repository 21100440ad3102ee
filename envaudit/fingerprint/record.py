"""A fingerprint: what an environment is, and what it computes. An empty fact is unknown."""

from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct

from ..common.libraries import LIBRARIES
from .observation import Observation
from .recording import Recording

FORMAT = 2
BY_ITSELF = "lock"  # a lock that pins the versions too


class Record(Struct, frozen=True, omit_defaults=True, gc=False):
    pass


class System(Record, frozen=True):
    os: str = ""
    release: str = ""
    kernel: str = ""
    libc: str = ""
    machine: str = ""
    cpu: str = ""
    cores: int = 0
    instruction_sets: tuple[str, ...] = ()


class Python(Record, frozen=True):
    version: str = ""
    implementation: str = ""
    abi: str = ""
    compiler: str = ""
    build: str = ""
    channel: str = ""
    environment: str = ""


class Package(Record, frozen=True):
    version: str
    installer: str = ""
    build: str = ""  # a wheel tag, or conda's build string
    channel: str = ""
    conda_name: str = ""  # as conda spells it, with its version
    from_source: bool = False  # a repository or a folder, so no index has it
    digest: str = ""  # of the hashes that a probed library's wheel came with
    location: str = ""
    modules: tuple[str, ...] = ()  # unless its one module has its own name
    imports_from: str = ""  # unless that is `location`
    hides: tuple[tuple[str, str], ...] = ()  # the version and location of each other copy
    over_conda: str = ""  # the conda package that this one overwrote
    overwritten: tuple[tuple[str, str], ...] = ()  # each CUDA library that it has lost, and to whom
    torch_pin: str = ""  # the one version of torch that it was compiled for
    source_is_gone: bool = False  # of an editable install
    alternatives: tuple[str, ...] = ()  # of a list that gives a version for each Python or platform
    requires: tuple[str, ...] = ()  # the packages that it needs, without any extras
    extras: tuple[str, ...] = ()  # the installed packages that it can use too


class Files(Record, frozen=True):
    """A package's files as they are on disk."""

    digest: str
    damaged: int = 0
    examples: tuple[str, ...] = ()
    outside: str = ""  # the digest of those that its wheel puts outside site-packages
    hidden_by: tuple[str, ...] = ()  # stray files that Python imports in place of its own


class Library(Record, frozen=True):
    """A probed library as it was loaded."""

    version: str = ""
    location: str = ""
    native: tuple[str, ...] = ()
    imports: tuple[str, ...] = ()


class TorchBuilt(Record, frozen=True):
    version: str = ""
    commit: str = ""
    cuda: str = ""
    hip: str = ""
    xpu: str = ""


class TorchLoaded(Record, frozen=True):
    blas: str = ""
    mkl: str = ""
    onednn: str = ""
    openmp: str = ""
    compiler: str = ""
    cpu_capability: str = ""
    cudnn_built: str = ""
    cudnn_loaded: str = ""
    nccl: str = ""
    architectures: tuple[str, ...] = ()
    devices: dict[str, str] = {}
    device_error: str = ""
    numpy_error: str = ""
    settings: dict[str, str] = {}


class Gpu(Record, frozen=True):
    name: str
    capability: str = ""
    memory_mib: int = 0
    mig: bool = False


class Nvidia(Record, frozen=True):
    driver: str = ""
    cuda: str = ""  # the newest that the driver supports
    gpus: tuple[Gpu, ...] = ()
    error: str = ""


class Fingerprint(Record, frozen=True):
    envaudit: int  # the format's version
    depth: Literal["facts", "default", "deep", "lock", "pasted"]
    only: tuple[str, ...] = ()
    failure: str = ""  # why a machine of a fleet could not be measured
    remarks: tuple[str, ...] = ()  # where a pasted text contradicts itself
    user_probes: tuple[str, ...] = ()  # each as module:function
    unrepeatable: tuple[str, ...] = ()  # the probes that a lock leaves out for that reason
    system: System = System()
    python: Python = Python()
    settings: dict[str, str] = {}
    torch_built: TorchBuilt | None = None
    torch_loaded: TorchLoaded | None = None
    nvidia: Nvidia | None = None
    packages: dict[str, Package] = {}
    files: dict[str, Files] = {}
    libraries: dict[str, Library] = {}
    results: dict[str, dict[str, Observation]] = {}  # by device, then by probe id
    recording: Recording | None = None

    @property
    def is_partial(self) -> bool:
        """Whether a package or a variable that it does not list may be there all the same."""
        return self.depth == "pasted" or bool(self.failure)

    @property
    def platform(self) -> str:
        """The operating system and the architecture, which a lock has a fingerprint for each of."""
        return f"{self.system.os} {self.system.machine}"

    def observations(self) -> Iterator[Observation]:
        """Yield what the probes observed, on every device."""
        for results in self.results.values():
            yield from results.values()

    def result(self, device: str, probe: str) -> Observation | None:
        return self.results.get(device, {}).get(probe)

    def modules_of(self, package: str) -> tuple[str, ...]:
        """Return a package's top-level modules, the main one first."""
        listed = self.packages[package].modules if package in self.packages else ()
        return listed or (package.replace("-", "_"),)

    def packages_with(self, modules: Iterable[str]) -> set[str]:
        """Return the packages that provide any of these top-level modules."""
        wanted = set(modules)
        return {name for name in self.packages if not wanted.isdisjoint(self.modules_of(name))}

    def required_by(self, packages: Iterable[str]) -> set[str]:
        """Return what these packages need, and all that those need in turn."""
        required: set[str] = set()
        waiting = list(packages)
        while waiting:
            package = self.packages.get(waiting.pop())
            new = set(package.requires) - required if package else set()
            required |= new
            waiting += new
        return required

    def package_of(self, library: str) -> str:
        """Return the name that an observation's library is installed under here."""
        if library in LIBRARIES:
            names = LIBRARIES[library].packages
            return next((name for name in names if name in self.packages), names[0])
        return min(self.packages_with([library]), default=library)


class Lock(Record, frozen=True):
    """What a deployment must be like: a fingerprint for each platform."""

    envaudit: int
    pinned_by: str  # BY_ITSELF, or the file that it follows, as seen from the lock's folder
    platforms: dict[str, Fingerprint]

    def for_platform(self, platform: str) -> Fingerprint:
        """Return that platform's fingerprint or, if there is none, the first."""
        return self.platforms.get(platform) or next(iter(self.platforms.values()))

    def __post_init__(self) -> None:
        if not self.platforms:
            raise ValueError("it has no platform")
