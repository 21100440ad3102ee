"""Records a script in two real environments."""

from tests.command import envaudit, findings, report, write
from tests.environments import Environment

_TOOLS = "pytest==8.3.4 joblib==1.4.2 ipython==8.31.0"
# Release 3 no longer folds case before it scores.
RAPIDFUZZ = [Environment(f"rapidfuzz=={each} {_TOOLS}") for each in ("2.15.1", "3.0.0")]
SCORE = "from rapidfuzz import fuzz\n"
PANDAS = [Environment(f"numpy==2.2.6 pandas=={each}") for each in ("2.3.3", "3.0.0")]
NUMPY = [Environment(f"numpy=={each}") for each in ("1.26.4", "2.2.6")]


def recorded(environments, script, *options, workload=("script.py",), variables=({}, {})):
    """Return the names of two recordings. `script` is written to script.py."""
    if script:
        write("script.py", script)
    for name, environment, own in zip("ab", environments, variables, strict=True):
        target = ("--python", environment.build(), "-o", f"{name}.json")
        done = envaudit("record", *target, *options, *workload, env=own)
        assert "tracing raised" not in done.stderr and "_envaudit" not in done.stderr, done.stderr
    return "a.json", "b.json"


def errors(pair):
    return findings(report("diff", *pair, status=1), severity="error")


def marked(script, file="script.py"):
    """Return the place of each line that ends in `# root`."""
    lines = enumerate(script.split("\n"), start=1)
    return [f"{file}:{number}" for number, line in lines if line.endswith("# root")]
