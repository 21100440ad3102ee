"""Runs the installed command, as a user does."""

import json
import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "fingerprints"
STAND_INS = ROOT / "tests" / "stand_ins"
COMMAND = shutil.which("envaudit", path=sysconfig.get_path("scripts"))


def envaudit(*arguments, env=None, status=None, **options):
    variables = {
        name: value for name, value in os.environ.items() if not name.startswith("GITHUB_")
    } | (env or {})
    variables = {name: str(value) for name, value in variables.items() if value is not None}
    options.setdefault("stdin", None if "input" in options else subprocess.DEVNULL)
    done = subprocess.run(
        [COMMAND, *map(str, arguments)],
        env=variables,
        capture_output=True,
        encoding="utf-8",
        **options,
    )
    assert "Traceback" not in done.stderr or arguments[0] in ("record", "bisect"), done.stderr
    assert status is None or done.returncode == status, _gist(done.stdout) + done.stderr[-3000:]
    return done


def _gist(output):
    if not output.startswith('{\n  "schema"'):
        return output[-3000:]
    first = json.loads(output)["findings"][:8]
    return "".join(f"{x['severity']}: {x['call'] or x['subject']}: {x['message']}\n" for x in first)


def report(*arguments, **options):
    split = arguments.index("--") if "--" in arguments else len(arguments)
    return json.loads(
        envaudit(*arguments[:split], "--format", "json", *arguments[split:], **options).stdout
    )


def findings(report, **wanted):
    return [
        finding
        for finding in report["findings"]
        if all(finding[key] == value for key, value in wanted.items())
    ]


def suspects(finding):
    return [suspect["name"] for suspect in finding["suspects"]]


def read(path):
    return json.loads(Path(path).read_text())


def write(path, content):
    """Replaces the file, since one in a test environment is a hard link into uv's cache."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return path
