"""The tests of a hybrid environment: a probe, a recording's first divergence, or a command."""

import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from ..capture import Order, inspect
from ..capture.recording import record
from ..common.names import user_probe_id
from ..compare.results import ResultComparison, Side
from ..compare.runs import Parting, Runs
from ..diagnose.results import is_unrepeatable
from ..errors import CaptureError, InputError
from ..findings import Finding
from ..fingerprint import Fingerprint, Observation
from .laboratory import Outcome

Test = Callable[[Mapping[str, str]], Outcome]  # takes the variables that make the hybrid

_SKIP_STATUS, _WINDOWS_CRASH = 125, 0xC0000000
# A program brings these on itself. Any other signal comes from outside, as when memory runs out.
_CRASH_SIGNALS = {
    getattr(signal, name, None) for name in ("SIGSEGV", "SIGABRT", "SIGBUS", "SIGFPE", "SIGILL")
}
_FAILED_IMPORT = re.compile(
    r"^(?:ImportError|ModuleNotFoundError):"
    r'|File "[^"]*(?:-packages|envaudit-hybrids)[^"]*(?<!__main__\.py)", line \d+, in <module>',
    re.MULTILINE,
)


def probe_test(python: str, finding: Finding, good: Fingerprint, bad: Fingerprint) -> Test:
    """Return a test of whether the probe that a finding is about agrees with the good side."""
    probe, device = finding.subject, finding.device
    own = [name for name in {*good.user_probes, *bad.user_probes} if user_probe_id(name) == probe]
    is_deep = "default" not in (good.depth, bad.depth)
    known = filter(None, (side.result(device, probe) for side in (good, bad)))
    endings = {"ok", *map(_ending, known)}

    def test(variables: Mapping[str, str]) -> Outcome:
        order = Order([probe], deep=is_deep, probes=own, facts=False)
        hybrid = inspect(order, python, variables=variables)
        result = hybrid.result(device, probe)
        if result is None or result.status == "unsupported" or is_unrepeatable(result):
            return "skip"
        if _ending(result) not in endings:
            return "skip"  # a failure that neither side has shown, such as a kill for memory
        hybrid = replace(hybrid, results={device: {probe: result}})
        comparison = ResultComparison(Side("good", good), Side("hybrid", hybrid))
        if result.died or comparison.places_with("drift"):
            return "bad"
        return "skip" if comparison.counts["unmeasured"] else "good"

    return test


def _ending(result: Observation) -> str:
    """Return how a probe ended: its status or, if it crashed, in what way."""
    return result.error if result.status == "crashed" else result.status


def recording_test(
    python: str, script: Sequence[str], parting: Parting, good: Fingerprint, bad: Fingerprint
) -> Test:
    """Return a test of whether the script parts from the good run where the bad one did."""
    assert good.recording
    steps = good.recording.steps if good.recording.ending == "stopped" else None

    def test(variables: Mapping[str, str]) -> Outcome:
        run = record(
            python,
            script,
            steps,
            events=parting.events,
            until=parting.until,
            variables=variables,
            is_experiment=True,
        )
        if run.not_put_back:
            raise CaptureError("; ".join(run.not_put_back))
        has_parted = parting.recurs(Runs.of(good, replace(bad, recording=run.recording)))
        if has_parted is None:
            return "skip"
        return "bad" if has_parted else "good"

    return test


def command_test(python: str, command: Sequence[str]) -> Test:
    """Return a test by a command's exit status, which means what it does to `git bisect run`.

    0 is good, 125 cannot be tested, any other up to 127 is bad, and a higher one aborts.
    """
    runs: list[_CommandRun] = []

    def test(variables: Mapping[str, str]) -> Outcome:
        run = _run_command(python, command, variables)
        runs.append(run)
        fault = runs[0]  # the first run is of the bad environment itself
        if run.status >= _WINDOWS_CRASH:
            return "bad" if run.status == fault.status else "skip"
        if run.status >= 128:
            message = f"the command exited with status {run.status}, which aborts a bisection"
            raise CaptureError(message)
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
    if command[0] in ("python", "python3"):
        program = python
    else:
        program = shutil.which(command[0], path=variables["PATH"]) or command[0]
    # A pipe would stay open for as long as any process that the command leaves behind.
    with tempfile.TemporaryFile() as errors:
        try:
            status = subprocess.call(
                [program, *command[1:]],
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=errors,
            )
        except OSError as error:
            raise InputError(
                f"cannot run {command[0]}: {error.strerror}; check the command after --"
            ) from error
        errors.seek(0)
        last_traceback = errors.read().decode(errors="replace").rpartition("Traceback")[2]
    return _CommandRun(status, bool(_FAILED_IMPORT.search(last_traceback)))
