"""The first steps of the user's own script."""

from typing import Literal

from msgspec import Struct, field

from .values import Value


class Event(Struct, frozen=True, omit_defaults=True, gc=False):
    kind: Literal["read", "batch", "weights", "layer", "gradient", "optimizer", "update"]
    name: str  # of the reader, the module or the optimiser; empty for the whole gradient
    step: int
    values: dict[str, Value]
    stream: str = ""  # a DataLoader's worker, or else the script's own process
    generators: dict[str, str] = field(default_factory=dict)  # the states that changed since the last event
    where: str = ""  # a read's file and line, or a layer's class
    source: str = ""  # a 16-bit digest of the name of the file that was read
    mode: str = ""
    device: str = ""
    random: bool = False  # whether the layer drew random numbers
    norm: float = 0.0


class NonFinite(Struct, frozen=True):
    name: str
    step: int
    phase: Literal["input", "forward", "backward"]


class Recording(Struct, frozen=True, omit_defaults=True):
    script: str
    ending: str
    had_arguments: bool = False
    steps: int = 0
    non_finite: NonFinite | None = None
    events: tuple[Event, ...] = ()

    @property
    def was_cut_short(self) -> bool:
        return self.ending.startswith(("stopped", "interrupted"))

    @property
    def broke(self) -> bool:
        return not self.was_cut_short and self.ending != "finished"
