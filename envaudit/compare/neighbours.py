"""A machine's identical GPUs should compute alike, so one that does not is at fault itself."""

from collections.abc import Iterator

from ..findings import Finding
from ..fingerprint import Fingerprint
from .classes import join_class
from .results import drifts


def odd_gpus(fingerprint: Fingerprint) -> Iterator[Finding]:
    listed = fingerprint.torch_loaded.devices if fingerprint.torch_loaded else {}
    models = {device: model for device, model in listed.items() if device in fingerprint.results}
    for model in dict.fromkeys(models.values()):
        usual, *others = _camps(fingerprint, [device for device in models if models[device] == model])
        for device in (device for camp in others for device in camp):
            probe = _first_drift(fingerprint, usual[0], device)
            message = f"{device} disagrees with {', '.join(usual)}, of the same model, first in {probe}"
            fix = "test that GPU, or take it out of service"
            yield Finding("odd-gpu", "error", device, message, device=device, impact="breakdown", fix=fix)


def _camps(fingerprint: Fingerprint, devices: list[str]) -> list[list[str]]:
    """Of devices that agree, the largest first."""
    leaders: list[str] = []
    camps: dict[int, list[str]] = {}
    for device in devices:
        number = join_class(leaders, device, lambda a, b: not _first_drift(fingerprint, a, b))
        camps.setdefault(number, []).append(device)
    return sorted(camps.values(), key=len, reverse=True)


def _first_drift(fingerprint: Fingerprint, first: str, second: str) -> str:
    for probe, a in fingerprint.results[first].items():
        b = fingerprint.results[second].get(probe, a)
        # Slices of one model have streams of their own, and a busy GPU may be out of memory.
        is_comparable = a.kind not in ("seeded", "unspecified") and a.status == b.status == "ok"
        if a != b and is_comparable and drifts(a, b, probe, first):
            return probe
    return ""
