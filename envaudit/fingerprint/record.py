"""A fingerprint: what an environment is, and what it computes. An empty or absent fact is unknown."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from ..inspector.libraries import LIBRARIES
from .recording import Recording
from .values import Value

FORMAT = 1

Status = Literal["ok", "raised", "unsupported", "crashed", "hung"]
# How a result may be compared: see the table of kinds in docs/verdicts.md.
Kind = Literal["plain", "golden", "precision", "seeded", "unspecified", "user"]
Thumbnail = Annotated[str, Meta(pattern=r"^([13]( [0-9a-f]{1,48}){1,16})?\Z")]  # see `inspector.summary.thumbnail`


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
    digest: str = ""  # of the hashes that an audited wheel came with
    location: str = ""
    modules: tuple[str, ...] = ()  # unless its one module has its own name
    imports_from: str = ""  # unless that is `location`
    hides: tuple[tuple[str, str], ...] = ()  # the version and location of each other copy
    over_conda: str = ""  # the conda package that this one overwrote
    torch_pin: str = ""  # the one version of torch that it was compiled for
    source_is_gone: bool = False  # of an editable install
    alternatives: tuple[str, ...] = ()  # of a list that gives a version for each Python or platform


class Files(Record, frozen=True):
    """A package's files as they are on disk."""

    digest: str
    damaged: int = 0
    examples: tuple[str, ...] = ()
    outside: str = ""  # the digest of those that its wheel puts outside site-packages
    hidden_by: tuple[str, ...] = ()  # stray files beside its own, which Python imports in their place


class Library(Record, frozen=True):
    """An audited library as it was loaded."""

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


class Gap(Record, frozen=True, array_like=True):
    """How far one part of a result lay from something that it should equal."""

    against: str
    part: str
    dtype: str
    size: float


class Result(Record, frozen=True):
    call: str
    kind: Kind = "plain"
    status: Status = "ok"
    reason: str = ""
    witness: str = ""
    values: dict[str, Value] = {}
    gaps: tuple[Gap, ...] = ()
    picture: Thumbnail = ""

    @property
    def broke(self) -> bool:
        """Some probes exist to see what raises. In the others an exception is a breakdown, not a behaviour."""
        return self.died or (self.status == "raised" and self.kind in ("golden", "precision", "user"))

    @property
    def died(self) -> bool:
        return self.status in ("crashed", "hung")


class Fingerprint(Record, frozen=True):
    envaudit: int  # the format's version
    depth: Literal["facts", "default", "deep", "lock", "pasted"]
    only: tuple[str, ...] = ()
    failure: str = ""  # why a machine of a fleet could not be measured
    remarks: tuple[str, ...] = ()  # where a pasted text contradicts itself
    unrepeatable: tuple[str, ...] = ()  # the probes that a lock leaves out, as they disagree with themselves
    system: System = System()
    python: Python = Python()
    settings: dict[str, str] = {}
    torch_built: TorchBuilt | None = None
    torch_loaded: TorchLoaded | None = None
    nvidia: Nvidia | None = None
    packages: dict[str, Package] = {}
    files: dict[str, Files] = {}
    libraries: dict[str, Library] = {}
    results: dict[str, dict[str, Result]] = {}  # by device, then by probe id
    recording: Recording | None = None

    @property
    def is_partial(self) -> bool:
        """Whether a package or a variable that it does not list may be there all the same."""
        return self.depth == "pasted" or bool(self.failure)

    def package_of(self, library: str) -> str:
        """The name under which the library that starts a probe id is installed here."""
        names = LIBRARIES[library].packages if library in LIBRARIES else (library,)
        return next((name for name in names if name in self.packages), names[0])
