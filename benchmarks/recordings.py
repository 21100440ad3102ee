"""Records each script of scripts.toml before and after its upgrade, and judges the diff.

python -m benchmarks.recordings [WORD...]
"""

import shutil
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec

from tests.command import envaudit, findings, report, suspects
from tests.environments import Environment

HERE = Path(__file__).parent


def cases():
    return msgspec.toml.decode((HERE / "scripts.toml").read_bytes())["case"]


def outcome(case):
    """Return how a case came out, in a few words, and its first error."""
    with tempfile.TemporaryDirectory() as folder:
        script = Path(shutil.copy(HERE / "scripts" / f"{case['id']}.py", Path(folder, "script.py")))
        for name, side in (("before", "before"), ("after", "after"), ("again", "after")):
            pins = f"{case['both']} {case[side]}".strip()
            target = Environment(pins, python=case["python"]).build()
            envaudit("record", "--python", target, "-o", name, "script.py", cwd=folder, status=0)
        result = report("diff", "before", "after", cwd=folder)
        repeated = report("diff", "after", "again", cwd=folder)
        lines = script.read_text(encoding="utf-8").splitlines()
    if repeated["verdict"] not in ("identical", "compatible"):
        return "disagrees with itself", repeated["findings"][0]
    first = next(iter(findings(result, severity="error")), None)
    if "culprit" not in case:
        is_quiet = result["verdict"] in ("identical", "compatible")
        return ("quiet", None) if is_quiet else ("false alarm", result["findings"][0])
    if first is None:
        return "missed", None
    (marked,) = (number for number, line in enumerate(lines, 1) if line.endswith("# <- changes"))
    named = f"{first['subject']} {first['message']} ".replace(",", " ")
    if f"script.py:{marked} " not in named:
        return "caught on another line", first
    if suspects(first)[:1] != [case["culprit"]]:
        return "caught on its line, with another suspect", first
    return "caught on its line", first


def main():
    words = sys.argv[1:] or [""]
    chosen = [case for case in cases() if any(word in case["id"] for word in words)]
    totals = Counter()
    with ThreadPoolExecutor(2) as pool:
        for case, (result, first) in zip(chosen, pool.map(outcome, chosen), strict=True):
            totals[result] += 1
            shown = f"{first['call']}: {first['message']} {suspects(first)}" if first else ""
            print(f"{case['id']}: {result}\n  {shown}".rstrip(), flush=True)
    print(", ".join(f"{count} {result}" for result, count in totals.most_common()))


if __name__ == "__main__":
    main()
