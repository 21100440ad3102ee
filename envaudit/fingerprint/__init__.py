"""The typed record of an environment, and its files."""

from .files import encode, from_record, load, save
from .record import FORMAT, Fingerprint, Gap, Library, Package, Result
from .text import write_atomically
from .values import Blind, Few, Sketch, Text, Value

__all__ = [
    "FORMAT",
    "Blind",
    "Few",
    "Fingerprint",
    "Gap",
    "Library",
    "Package",
    "Result",
    "Sketch",
    "Text",
    "Value",
    "encode",
    "from_record",
    "load",
    "save",
    "write_atomically",
]
