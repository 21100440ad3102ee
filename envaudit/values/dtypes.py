"""What the name of a dtype says about its numbers."""

PYTHON_DTYPES = {bool: "bool", int: "int", float: "float64"}
_IMAGE_MODES_BEYOND_8_BITS = ("mode I", "mode F")


def is_float(dtype: str) -> bool:
    """Return whether numbers of this dtype may round. An array of objects may hold floats."""
    return "float" in dtype.lower() or "complex" in dtype or dtype == "object"


def is_16_bit_float(dtype: str) -> bool:
    return "float16" in dtype


def is_8_bit(dtype: str) -> bool:
    """Return whether each number is a bool, or an integer of one byte."""
    if dtype.startswith("mode "):
        return not dtype.startswith(_IMAGE_MODES_BEYOND_8_BITS)
    return dtype in ("bool", "int8", "uint8")
