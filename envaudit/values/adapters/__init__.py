"""An adapter says what one kind of value holds. It is the only code that knows that library."""

from . import arrays, frames, images, objects, plain
from .table import read

__all__ = ["arrays", "frames", "images", "objects", "plain", "read"]
