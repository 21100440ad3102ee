"""One thing that was computed: by a probe, a user's probe, or a recorded script."""

import re
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from .summaries import Blind, Summary, Unread
from .trace import Trace

Status = Literal["ok", "raised", "unsupported", "crashed", "hung"]
Kind = Literal[
    # Probes, by how they may be compared. docs/reference/verdicts.md has the table.
    "plain",
    "golden",
    "precision",
    "seeded",
    "unspecified",
    "user",
    # The other steps of a snapshot.
    "import",
    "facts",
    "worker",
    # What a recording sees. Only format 1 has reads, which a trace now covers.
    "operation",
    "read",
    "batch",
    "weights",
    "layer",
    "gradient",
    "optimizer",
    "update",
]
# What a probe is about, where a finding or a view depends on that.
Topic = Literal[
    "",
    "image file",
    "model",
    "identity",
    "peer copy",
    "matrix product",
    "convolution",
    "ties",
    "overflow",
    "integer width",
    "usual kernel",
]
Thumbnail = Annotated[str, Meta(pattern=r"^([13]( [0-9a-f]{1,48}){1,16})?\Z")]


class Gap(Struct, frozen=True, array_like=True, gc=False):
    """How far one part of a result lay from something that it should equal."""

    against: str
    part: str
    dtype: str
    size: float


class FailedCheck(Struct, frozen=True, array_like=True, gc=False):
    """Something that a result should equal, and that could not be computed."""

    against: str
    reason: str
    is_unsupported: bool  # the library says that it has no such call, as for a dtype


class Generator(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """Digests of a random generator's state and, where the library tells it, its seed."""

    state: str
    seed: str = ""


class Observation(Struct, frozen=True, omit_defaults=True, gc=False):
    """Where a value was made, by what call, and its summary or the reason that there is none."""

    call: str
    library: str  # that owns the call; `Fingerprint.package_of` gives its package
    # In a file, a probe's result is listed under these two, and does not repeat them.
    where: str = ""  # a probe's id, a script's `file.py:LINE`, or a module's name in its model
    device: str = "cpu"
    kind: Kind = "plain"
    status: Status = "ok"
    error: str = ""  # the exception's type, or how the process ended
    reason: str = ""
    values: dict[str, Summary] = field(default_factory=dict)  # by the name of each part

    # Of a probe:
    topic: Topic = ""
    dtype: str = ""  # that it was asked to compute in
    witness: str = ""  # a probe that takes the same input through the library underneath
    gaps: tuple[Gap, ...] = ()
    failed_checks: tuple[FailedCheck, ...] = ()
    picture: Thumbnail = ""  # see `values.thumbnail`
    trace: Trace | None = None  # of a user's probe

    # In a recording:
    step: int = 0
    stream: str = ""  # a rank's name, or else the script's own process
    line: str = ""  # of the user's code that was running
    preview: str = ""  # only with --values
    after: int = 0  # how many passes of the trace came before it
    is_outermost: bool = False  # a module that no other has called
    generators: dict[str, Generator] = field(default_factory=dict)  # those that have changed
    source: str = ""  # a 16-bit digest of the name of the file that was read
    mode: str = ""  # a module's: train or eval
    random: bool = False  # whether the module drew random numbers
    norm: float = 0.0  # a gradient's, in any one unit for the whole and its parts

    @property
    def died(self) -> bool:
        return self.status in ("crashed", "hung")

    @property
    def ran_out_of_memory(self) -> bool:
        return bool(re.search("out of memory|alloc_?failed", self.reason, re.IGNORECASE))

    @property
    def broke(self) -> bool:
        """Whether it broke down. For most probes an exception is a result like any other."""
        must_work = self.kind in ("golden", "precision", "user")
        return self.died or (self.status == "raised" and must_work)

    @property
    def failure(self) -> str:
        """The error and its reason, as one phrase."""
        return ": ".join(filter(None, (self.error, self.reason)))

    @property
    def is_wholly_read(self) -> bool:
        return Unread not in map(type, self.values.values())

    @property
    def is_from_format_1(self) -> bool:
        """Whether it holds the user's data in the form that format 1 had for that."""
        return Blind in map(type, self.values.values())
