"""A run of the user's own code."""

from typing import Literal

from msgspec import Struct

from .observation import Observation
from .trace import Trace


class FirstNonFinite(Struct, frozen=True):
    name: str
    step: int
    phase: Literal["input", "forward", "backward"]


class Omission(Struct, frozen=True, array_like=True):
    """Something that the script did and the recording lacks."""

    what: str
    is_limit: bool  # one of the recorder's stated limits, as opposed to a failure


class Recording(Struct, frozen=True, omit_defaults=True):
    script: str  # a file's path in the project, or a module's name
    ending: Literal["finished", "stopped", "interrupted", "failed"]
    detail: str = ""  # how it failed
    is_module: bool = False
    had_arguments: bool = False
    steps: int = 0
    imports: tuple[str, ...] = ()  # the installed top-level modules that it loaded
    non_finite: FirstNonFinite | None = None
    omissions: tuple[Omission, ...] = ()
    events: tuple[Observation, ...] = ()  # inside torch's models, in the first steps
    trace: Trace | None = None

    @property
    def name(self) -> str:
        """The script as a command line names it."""
        return f"-m {self.script}" if self.is_module else self.script

    @property
    def was_cut_short(self) -> bool:
        return self.ending in ("stopped", "interrupted")

    @property
    def reached_its_end(self) -> bool:
        """Whether it finished, or chose to exit with a failure, as pytest does."""
        return self.ending == "finished" or (self.ending == "failed" and not self.detail)

    @property
    def is_empty(self) -> bool:
        return not self.events and not (self.trace and self.trace.passes)
