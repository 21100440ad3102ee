"""The three things that a hybrid environment can be put to: a probe, a recording's first divergence, or a command."""

import re
import shutil
import subprocess
from collections.abc import Callable, Mapping, Sequence
from typing import Literal

from msgspec.structs import replace

from ..capture import Order, inspect
from ..capture.recording import record
from ..compare.recordings import Divergence, RunComparison
from ..compare.results import ResultComparison, Side
from ..errors import CaptureError, InputError
from ..findings import Finding
from ..fingerprint import Fingerprint

Outcome = Literal["good", "bad", "skip"]
Test = Callable[[Mapping[str, str]], Outcome]  # takes the environment variables that make the hybrid

_SKIP_STATUS = 125
_FAILED_IMPORT = re.compile(
    r'^(?:ImportError|ModuleNotFoundError):|File "[^"]*(?:-packages'
    r'|envaudit-hybrids)[^"]*(?<!__main__\.py)", line \d+, in <module>',
    re.MULTILINE,
)


def probe_test(python: str, finding: Finding, good: Fingerprint, bad: Fingerprint) -> Test:
    probe, device = finding.subject, finding.device
    own = [probe.removeprefix("user.")] if probe.startswith("user.") else []
    is_deep = "default" not in (good.depth, bad.depth)
    known = (side.results.get(device, {}).get(probe) for side in (good, bad))
    is_about_failing = any(result and result.status != "ok" for result in known)

    def test(variables: Mapping[str, str]) -> Outcome:
        hybrid = inspect(Order([probe], deep=is_deep, probes=own, facts=False), python, variables=variables)
        result = hybrid.results.get(device, {}).get(probe)
        if result is None or result.status == "unsupported" or (result.status != "ok" and not is_about_failing):
            return "skip"
        outcomes = ResultComparison(
            Side("good", good), Side("hybrid", replace(hybrid, results={device: {probe: result}}))
        ).outcomes
        return (
            "bad"
            if result.died or any(found.subject == probe and found.code == "drift" for found, _ in outcomes)
            else "good"
        )

    return test


def recording_test(
    python: str, script: Sequence[str], divergence: Divergence, good: Fingerprint, bad: Fingerprint
) -> Test:
    assert good.recording
    steps = max(good.recording.steps, divergence.event.step + 1)
    # What a worker read is known once the batch after it has arrived.
    events = divergence.position + bool(divergence.event.stream)

    def test(variables: Mapping[str, str]) -> Outcome:
        recording = record(python, script, steps, events=events, variables=variables, quiet=True).recording
        found = RunComparison(good, replace(bad, recording=recording)).divergence
        if found and found.finding.severity == "error" and found.position <= divergence.position:
            return "bad"
        return "skip" if recording.broke else "good"

    return test


def command_test(python: str, command: Sequence[str]) -> Test:
    """The exit statuses of `git bisect run`: 0 is good, 125 cannot be tested, up to 127 is bad, and more aborts."""
    is_import_the_fault: list[bool] = []  # as the first run, which is of the bad environment itself, shows

    def test(variables: Mapping[str, str]) -> Outcome:
        program = python if command[0] in ("python", "python3") else shutil.which(command[0], path=variables["PATH"])
        try:
            done = subprocess.run(
                [program or command[0], *command[1:]],
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
            )
        except OSError as error:
            raise InputError(f"cannot run {command[0]}: {error.strerror}") from error
        failed_import = bool(_FAILED_IMPORT.search(done.stderr.decode(errors="replace").rpartition("Traceback")[2]))
        is_import_the_fault.append(failed_import)
        if done.returncode >= 128:
            raise CaptureError(f"the command exited with status {done.returncode}, which aborts a bisection")
        if done.returncode == 0:
            return "good"
        return "skip" if done.returncode == _SKIP_STATUS or (failed_import and not is_import_the_fault[0]) else "bad"

    return test
