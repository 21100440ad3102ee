"""The `envaudit` command. Each subcommand is a module with `configure` and `run`."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from ..errors import EnvauditError, InputError

_COMMANDS = {
    "snapshot": "record an environment and what it computes",
    "diff": "compare fingerprints, and name what drifted",
    "collect": "fingerprint many machines into a folder",
    "doctor": "find what is wrong with one environment",
    "lock": "pin an environment's behaviour and builds in envaudit.lock",
    "check": "fail unless an environment matches its lock",
    "export": "write a lock as pylock.toml, requirements or a conda environment",
    "restore": "rebuild a locked environment, and check it",
    "record": "run your own script, and record its first steps",
    "bisect": "prove which package and release changed a result",
    "explain": "describe a finding's code, or print a script that reproduces a probe",
}
_EPILOG = "exit status: 0 passed, 1 findings fail it, 2 wrong usage or unreadable input, 3 could not tell"


def main(argv: Sequence[str] | None = None, default_python: str | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(
        "envaudit", description="Find out why PyTorch code gives other results on another machine.", epilog=_EPILOG
    )
    parser.add_argument("--version", action="version", version=_version() if "--version" in argv[:1] else "")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in _COMMANDS.items():
        subparser = commands.add_parser(
            name, help=summary, description=summary, formatter_class=argparse.RawDescriptionHelpFormatter
        )
        if name in argv[:1]:
            module = import_module(f".{name}", __name__)
            subparser.epilog = module.EXAMPLES
            subparser.set_defaults(run=module.run, default_python=default_python)
            module.configure(subparser)
    # argparse would scatter a command's words over the positional arguments.
    end = argv.index("--") if "bisect" in argv[:1] and "--" in argv else len(argv)
    arguments = parser.parse_args(argv[:end], argparse.Namespace(command=argv[end + 1 :]))
    try:
        status: int = arguments.run(arguments)
    except EnvauditError as error:
        from ..report.outline import printable

        print(f"envaudit: {printable(str(error))}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 3
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python's last flush would raise again
        return 141
    return status


def _version() -> str:
    from importlib.metadata import version

    return f"envaudit {version('envaudit-ml')}"
