"""Describes a finding's code, or writes a probe out as a script."""

from difflib import get_close_matches

from ..codes import CODES
from ..errors import InputError
from .scripts import catalogue, script


def explain(name: str, device: str = "cpu") -> str:
    name = name.strip()
    if name.lower() in CODES:
        return f"{name.lower()}\n\n{CODES[name.lower()]}\n"
    probes = catalogue(device)
    found = [probe for probe in probes if probe == name.lower()] or [
        probe for probe in probes if probe.startswith(name.lower() + ".")
    ]
    if len(found) == 1:
        return script(*probes[found[0]])
    if found:
        return "".join(f"{probe:<52} {probes[probe][0].call}\n" for probe in found)
    if name.startswith("user."):
        raise InputError(f"{name} is your own function; call it to reproduce it")
    nearest = get_close_matches(name.lower(), [*CODES, *probes], n=1)
    raise InputError(f"{name} is neither a code nor a probe" + (f"; did you mean {nearest[0]}?" if nearest else ""))
