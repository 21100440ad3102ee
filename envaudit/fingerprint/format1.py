"""Migrates a fingerprint, recording or lock of format 1, given as plain JSON values.

Format 1 kept in ids and sentences what are now fields, so this alone takes those apart.
"""

import re
from typing import Any

from ..common.libraries import LIBRARIES, USER

Json = dict[str, Any]

_TOPICS = {
    re.compile(r"\w+\.(imread|open|imdecode)\."): "image file",
    re.compile(r"torch\.model\."): "model",
    re.compile(r"torch\.(batch_invariance|fusion)\."): "identity",
    re.compile(r"torch\.copy\.to_"): "peer copy",
    re.compile(r"torch\.precision\.matmul\."): "matrix product",
    re.compile(r"torch\.precision\.conv\."): "convolution",
}
_DTYPE = re.compile(r"torch\..*\.(b?float(?:16|32))(?:\.expanded)?")
_NON_FINITE = re.compile(r"(\d+) NaN, (\d+) infinite(?: at (\w+))?")
_ERROR = re.compile(r"(killed by \w+|exited with status -?\d+|\w+)(?:: ?| (?=while importing)|$)")
_LIBRARY_OF_MODULE = {library.module.split(".")[0]: key for key, library in LIBRARIES.items()}


def migrated(old: Json) -> Json:
    """Return the same file in format 2. A lock comes back as its one fingerprint."""
    new = {**old, "envaudit": 2, "results": {}}
    for device, results in old.get("results", {}).items():
        new["results"][device] = {
            probe: _result(probe, result) for probe, result in results.items()
        }
    probes = [*old.get("results", {}).get("cpu", {}), *old.get("unrepeatable", ())]
    new["user_probes"] = [each.removeprefix("user.") for each in probes if each.startswith("user.")]
    if old.get("recording"):
        imports = old.get("libraries", {}).get(USER, {}).get("imports", [])
        new["recording"] = {**_recording(old["recording"]), "imports": imports}
    return new


def _result(probe: str, old: Json) -> Json:
    library, _, rest = probe.partition(".")
    new = {**old, "library": library}
    if rest in ("import", "worker"):
        new["kind"] = rest
    elif library == "facts":
        new["kind"] = "facts"
    for pattern, topic in _TOPICS.items():
        if pattern.match(probe):
            new["topic"] = topic
    if dtype := _DTYPE.fullmatch(probe):
        new["dtype"] = dtype[1]
    if error := _ERROR.match(old.get("reason", "")):
        new["error"], new["reason"] = error[1], old["reason"][error.end() :]
    new["values"] = _values(old)
    new["gaps"] = []
    for against, *measured in old.get("gaps", ()):
        is_a_layout = against.endswith(" inputs")
        new["gaps"].append([f"the same call on {against}" if is_a_layout else against, *measured])
    return new


def _recording(old: Json) -> Json:
    new = {**old, "events": [_event(event) for event in old.get("events", ())]}
    if old["script"].startswith("-m "):
        new["script"], new["is_module"] = old["script"].removeprefix("-m "), True
    if old["ending"].startswith("stopped"):
        new["ending"] = "stopped"
    elif old["ending"] not in ("finished", "interrupted", "failed"):
        new["ending"], new["detail"] = "failed", old["ending"]
    return new


def _event(old: Json) -> Json:
    name = old["name"]
    new = {**old, "values": _values(old), "device": old.get("device") or "cpu"}
    if old["kind"] == "read":
        library = _LIBRARY_OF_MODULE.get(name.partition(".")[0], USER)
        new.update(where=old.get("where", ""), call=name, library=library)
    else:
        new.update(where=name, call=old.get("where") or name, library="torch")
    new["generators"] = {}
    for generator, text in old.get("generators", {}).items():
        seed, _, state = text.rpartition(":")
        new["generators"][generator] = [state, seed]
    return new


def _values(old: Json) -> Json:
    return {name: _summary(summary) for name, summary in old.get("values", {}).items()}


def _summary(old: list[Any]) -> list[Any]:
    new = list(old)
    if old[0] == "sketch" and len(old) > 8:
        new[8] = _non_finite(old[8])
    if old[0] == "blind" and len(old) > 7:
        new[7] = _non_finite(old[7])
    if old[0] == "blind" and len(old) > 8 and old[8]:
        new[8] = _summary(old[8])
    return new


def _non_finite(sentence: str) -> list[Any] | None:
    found = _NON_FINITE.fullmatch(sentence)
    return [int(found[1]), int(found[2]), found[3] or ""] if found else None
