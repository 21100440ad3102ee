"""A machine's identical GPUs should compute alike, so one that does not is at fault itself."""

from collections.abc import Iterator

from ..findings import Finding
from ..fingerprint import Fingerprint
from .classes import join_class
from .results import drifts


def odd_gpus(fingerprint: Fingerprint) -> Iterator[Finding]:
    """Yield a finding for each GPU that disagrees with most of those of its model."""
    by_model: dict[str, list[str]] = {}
    if fingerprint.torch_loaded:
        for device, model in fingerprint.torch_loaded.devices.items():
            if device in fingerprint.results:
                by_model.setdefault(model, []).append(device)
    for devices in by_model.values():
        usual, *_ = _groups_that_agree(fingerprint, devices)
        for device in devices:
            if device in usual:
                continue
            probe = _first_drift(fingerprint, usual[0], device)
            yield Finding(
                "odd-gpu",
                device,
                f"{device} disagrees with {', '.join(usual)}, of the same model, first in {probe}",
                device=device,
                impact="breakdown",
                fix="test that GPU, or take it out of service",
                facts=(probe,),
            )


def _groups_that_agree(fingerprint: Fingerprint, devices: list[str]) -> list[list[str]]:
    """Return the devices in groups, the largest first."""
    leaders: list[str] = []
    groups: dict[int, list[str]] = {}
    for device in devices:
        number = join_class(leaders, device, lambda a, b: not _first_drift(fingerprint, a, b))
        groups.setdefault(number, []).append(device)
    return sorted(groups.values(), key=len, reverse=True)


def _first_drift(fingerprint: Fingerprint, first: str, second: str) -> str:
    for probe, a in fingerprint.results[first].items():
        b = fingerprint.results[second].get(probe, a)
        # Slices of one model have streams of their own, and a busy GPU may be out of memory.
        is_comparable = a.kind not in ("seeded", "unspecified") and a.status == b.status == "ok"
        if is_comparable and a.values != b.values and drifts(a, b):
            return probe
    return ""
