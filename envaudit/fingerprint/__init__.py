"""The typed records, and their files."""

from .files import encode, from_record, load, save
from .observation import Gap, Observation
from .record import FORMAT, Fingerprint, Library, Lock, Package
from .recording import Recording
from .summaries import Summary
from .text import write_atomically

__all__ = [
    "FORMAT",
    "Fingerprint",
    "Gap",
    "Library",
    "Lock",
    "Observation",
    "Package",
    "Recording",
    "Summary",
    "encode",
    "from_record",
    "load",
    "save",
    "write_atomically",
]
