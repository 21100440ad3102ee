"""Describes a finding's code, or writes a probe out as a script."""

from difflib import get_close_matches

from ..codes import CODES
from ..common.names import user_probe_id
from ..errors import InputError
from .scripts import catalogue, script


def explain(name: str, device: str = "cpu") -> str:
    """Return a code's description, a probe's script, or the probes whose ids start with `name`."""
    name = name.strip()
    wanted = name.lower()
    if wanted in CODES:
        return f"{wanted}\n\n{CODES[wanted]}\n"
    probes = catalogue(device)
    found = [wanted] if wanted in probes else [id for id in probes if id.startswith(wanted + ".")]
    if len(found) == 1:
        return script(*probes[found[0]])
    if found:
        return "".join(f"{id:<52} {probes[id].probe.call}\n" for id in found)
    if name.startswith(user_probe_id("")):
        raise InputError(f"{name} is your own function; call it to reproduce it")
    message = f"{name} is neither a code nor a probe"
    for nearest in get_close_matches(wanted, [*CODES, *probes], n=1):
        message += f"; did you mean {nearest}?"
    raise InputError(message)
