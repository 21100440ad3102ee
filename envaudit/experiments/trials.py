"""The three things that a hybrid environment can be put to: a probe, a recording's first divergence, or a command."""

import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple

from msgspec.structs import replace

from ..capture import Order, inspect
from ..capture.recording import record
from ..compare.recordings import Divergence, RunComparison
from ..compare.results import ResultComparison, Side
from ..diagnose.results import is_unrepeatable
from ..errors import CaptureError, InputError
from ..findings import Finding
from ..fingerprint import Fingerprint, Result

Outcome = Literal["good", "bad", "skip"]
Test = Callable[[Mapping[str, str]], Outcome]  # takes the environment variables that make the hybrid

_SKIP_STATUS = 125
# A program brings these on itself. Any other signal comes from outside, as when memory runs out.
_CRASH_SIGNALS = {getattr(signal, name, None) for name in ("SIGSEGV", "SIGABRT", "SIGBUS", "SIGFPE", "SIGILL")}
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
    endings = {"ok", *(_ending(result) for result in known if result)}

    def test(variables: Mapping[str, str]) -> Outcome:
        hybrid = inspect(Order([probe], deep=is_deep, probes=own, facts=False), python, variables=variables)
        result = hybrid.results.get(device, {}).get(probe)
        # A failure that neither side has shown, such as a kill for memory, says nothing of the fault.
        if result is None or result.status == "unsupported" or _ending(result) not in endings:
            return "skip"
        if is_unrepeatable(result, device):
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


def _ending(result: Result) -> str:
    """Return how a probe ended: its status or, where a signal killed it, which signal."""
    if result.reason.startswith("killed by"):
        return result.reason.partition(":")[0]
    return result.status


def recording_test(
    python: str, script: Sequence[str], divergence: Divergence, good: Fingerprint, bad: Fingerprint
) -> Test:
    assert good.recording
    steps = max(good.recording.steps, divergence.event.step + 1)
    # What a worker read is known once the batch after it has arrived.
    events = divergence.position + bool(divergence.event.stream)

    def test(variables: Mapping[str, str]) -> Outcome:
        run = record(python, script, steps, events=events, variables=variables, is_experiment=True)
        if run.not_put_back:
            raise CaptureError("; ".join(run.not_put_back))
        recording = run.recording
        found = RunComparison(good, replace(bad, recording=recording)).divergence
        if found and found.finding.severity == "error" and found.position <= divergence.position:
            return "bad"
        return "skip" if recording.broke else "good"

    return test


def command_test(python: str, command: Sequence[str]) -> Test:
    """The exit statuses of `git bisect run`: 0 is good, 125 cannot be tested, up to 127 is bad, and more aborts."""
    runs: list[_CommandRun] = []

    def test(variables: Mapping[str, str]) -> Outcome:
        run = _run_command(python, command, variables)
        runs.append(run)
        fault = runs[0]  # the first run is of the bad environment itself
        if run.status >= 128:
            raise CaptureError(f"the command exited with status {run.status}, which aborts a bisection")
        if run.status == 0:
            return "good"
        if run.status < 0:
            is_the_same_crash = run.status == fault.status and -run.status in _CRASH_SIGNALS
            return "bad" if is_the_same_crash else "skip"
        if run.status == _SKIP_STATUS or (run.failed_import and not fault.failed_import):
            return "skip"
        return "bad"

    return test


class _CommandRun(NamedTuple):
    status: int  # negative for a signal
    failed_import: bool


def _run_command(python: str, command: Sequence[str], variables: Mapping[str, str]) -> _CommandRun:
    program = python if command[0] in ("python", "python3") else shutil.which(command[0], path=variables["PATH"])
    # A pipe would stay open for as long as any process that the command leaves behind.
    with tempfile.TemporaryFile() as errors:
        try:
            status = subprocess.call(
                [program or command[0], *command[1:]],
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=errors,
            )
        except OSError as error:
            raise InputError(f"cannot run {command[0]}: {error.strerror}") from error
        errors.seek(0)
        last_traceback = errors.read().decode(errors="replace").rpartition("Traceback")[2]
    return _CommandRun(status, bool(_FAILED_IMPORT.search(last_traceback)))
