"""A machine's identical GPUs should compute alike, so one that does not is at fault itself."""

from collections.abc import Iterator

from ..findings import Finding
from ..fingerprint import Fingerprint, Result
from .results import default_limit, result_difference


def odd_gpus(fingerprint: Fingerprint) -> Iterator[Finding]:
    models = fingerprint.torch_loaded.devices if fingerprint.torch_loaded else {}
    for model in dict.fromkeys(models.values()):
        camps: list[list[str]] = []
        for device in (device for device in models if models[device] == model and device in fingerprint.results):
            camp = next((camp for camp in camps if not _first_drift(fingerprint, camp[0], device)), None)
            if camp:
                camp.append(device)
            else:
                camps.append([device])
        camps.sort(key=len, reverse=True)
        for device in (device for camp in camps[1:] for device in camp):
            message = (
                f"{device} disagrees with {', '.join(camps[0])}, of the same model, "
                f"first in {_first_drift(fingerprint, camps[0][0], device)}"
            )
            yield Finding(
                "odd-gpu",
                "error",
                device,
                message,
                device=device,
                impact="breakdown",
                fix="test that GPU, or take it out of service",
            )


def _first_drift(fingerprint: Fingerprint, first: str, second: str) -> str:
    others = fingerprint.results[second]
    return next(
        (
            probe
            for probe, result in fingerprint.results[first].items()
            if _drifts(probe, first, result, others.get(probe))
        ),
        "",
    )


def _drifts(probe: str, device: str, a: Result, b: Result | None) -> bool:
    # Slices of one model have streams of their own, and a busy GPU may be out of memory.
    if b is None or a == b or a.kind in ("seeded", "unspecified") or a.status != "ok" or b.status != "ok":
        return False
    difference = result_difference(a, b, lambda dtype: default_limit(probe, dtype, device))[1]
    return bool(difference and difference.impact)
