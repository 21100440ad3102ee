"""The first minutes on a real GPU or Mac, with no network: python -m fingerprints.device

It runs the device tests, measures each device probe's noise under harmless settings, and leaves a
fingerprint and a table in this folder.
"""

import argparse
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import envaudit
from envaudit.capture import Order, inspect
from envaudit.capture.target import find_python
from envaudit.common.names import FLOAT64, REPEAT, device_type
from envaudit.compare.results import compare_results
from envaudit.diagnose.tolerance import correctness_limit, rounding_limit

HERE = Path(__file__).parent
# Each makes a device choose other kernels, and none should change a result beyond rounding.
HARMLESS = {
    "cuda": [
        {"CUBLAS_WORKSPACE_CONFIG": ":16:8", "CUDNN_CONV_WSCAP_DBG": "0"},
        {"TORCH_BLAS_PREFER_CUBLASLT": "1", "TORCH_LINALG_PREFER_CUSOLVER": "1"},
        {"TORCH_CUDNN_V8_API_DISABLED": "1", "CUDA_LAUNCH_BLOCKING": "1"},
    ],
    "mps": [{"PYTORCH_MPS_PREFER_METAL": "1"}],
}


class Noise(NamedTuple):
    share: float  # of its tolerance
    probe: str
    against: str
    gap: float
    tolerance: float


def noises(first, others, device):
    """Yield each gap that a device's results have: to their checks, the CPU, and the other runs."""
    for probe, result in first.results[device].items():
        for gap in result.gaps:
            is_a_repeat = gap.against == REPEAT
            limit = (
                rounding_limit(gap.dtype, device) if is_a_repeat else correctness_limit(gap.dtype)
            )
            against = gap.against if is_a_repeat or gap.against == FLOAT64 else "its other checks"
            yield Noise(gap.size / limit, probe, against, gap.size, limit)
        partners = [("other settings", other.result(device, probe)) for other in others]
        if result.kind == "golden":
            partners.append(("the CPU", first.result("cpu", probe)))
        for against, partner in partners:
            if partner and result.kind != "precision" and result.status == partner.status == "ok":
                difference = compare_results(result, partner).difference
                gap = difference.gap if difference else 0.0
                gap = 1.0 if gap is None else gap  # another shape, or NaN elsewhere
                limit = rounding_limit(result.dtype, device)
                yield Noise(gap / limit, probe, against, gap, limit)


def table(model, found):
    """Return a page with the worst gap of each probe, the largest share of its tolerance first."""
    worst = {}
    for noise in sorted(found, reverse=True):
        worst.setdefault(noise.probe, noise)
    over = sum(noise.share > 1 for noise in worst.values())
    lines = [f"# Noise on {model}", "", f"{over} of {len(worst)} probes exceed their tolerance."]
    lines += ["", "| Probe | Against | Gap | Tolerance | Share |", "|---|---|---|---|---|"]
    for share, probe, against, gap, tolerance in worst.values():
        lines.append(f"| {probe} | {against} | {gap:.1e} | {tolerance:.0e} | {share:.0%} |")
    return "\n".join(lines) + "\n", over


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default=sys.executable, help="an environment with torch")
    parser.add_argument("--only", action="append", default=[], help="only such probes")
    parser.add_argument("--folder", type=Path, default=HERE, help="for the two files")
    arguments = parser.parse_args()
    python = find_python(arguments.python)

    first = envaudit.snapshot(python, deep=True, only=arguments.only)
    models = first.torch_loaded.devices if first.torch_loaded else {}
    if not models:
        sys.exit(f"torch finds no GPU in {python}; `envaudit doctor` says why")
    device, model = next(iter(models.items()))
    stem = arguments.folder / re.sub(r"\W+", "-", model.lower()).strip("-")
    envaudit.save(first, f"{stem}.json")

    order, others = Order(arguments.only or ["torch"], deep=True), []
    for settings in HARMLESS[device_type(device)]:
        print(f"measuring under {', '.join(settings)}", flush=True)
        others.append(inspect(order, python, variables=os.environ | settings))
    page, over = table(model, noises(first, others, device))
    Path(f"{stem}.md").write_text(page, encoding="utf-8")

    variables = {"ENVAUDIT_TEST_PYTHON": python, "ENVAUDIT_TEST_ONLY": " ".join(arguments.only)}
    tests = [sys.executable, "-m", "pytest", "-m", device_type(device), "tests/inspector"]
    status = subprocess.call(tests, cwd=HERE.parent, env=os.environ | variables)
    print(f"{over} probes exceed their tolerance; commit {stem}.json and {stem}.md")
    sys.exit(status or bool(over))


if __name__ == "__main__":
    main()
