"""The `envaudit` command. Each subcommand is a module with `configure` and `run`."""

import argparse
import gc
import sys
from collections.abc import Collection, Sequence
from importlib import import_module

from ..errors import EnvauditError, InputError
from .inputs import refuse_to_overwrite_an_input
from .interrupts import Interrupts
from .streams import replace_closed_streams, say, write

_COMMANDS = {
    "snapshot": "record an environment and what it computes",
    "diff": "compare fingerprints, and name what drifted",
    "collect": "fingerprint many machines into a folder",
    "doctor": "find what is wrong with one environment",
    "lock": "pin an environment's behaviour and builds in envaudit.lock",
    "check": "fail unless an environment matches its lock",
    "export": "write a lock as pylock.toml, requirements or a conda environment",
    "restore": "rebuild a locked environment, and check it",
    "record": "run your own script, tests or notebook, and record what each line gives",
    "try": "see what an upgrade would do to your code, before you take it",
    "bisect": "prove which package and release changed a result",
    "explain": "describe a finding's code, or print a script that reproduces a probe",
}
_EPILOG = """examples:
  envaudit snapshot -o laptop.json          on each machine
  envaudit diff laptop.json server.json
  envaudit try 'pandas>=3' -- pipeline.py   before an upgrade

exit status: 0 passed, 1 findings fail it, 2 wrong usage or unreadable input, 3 could not tell"""


def build_parser(commands: Collection[str]) -> argparse.ArgumentParser:
    """Return the parser. Only `commands` get their options, because that means importing them."""
    summary = "Find out why PyTorch code gives other results on another machine."
    plain = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(
        "envaudit", description=summary, epilog=_EPILOG, formatter_class=plain
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    parser.add_argument(
        "--completion", choices=("bash", "zsh", "tcsh"), help="print a shell's completion script"
    )
    parser.set_defaults(run=None)
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND")
    known = [name for name in commands if name in _COMMANDS]
    for name in known or _COMMANDS:
        purpose = _COMMANDS[name]
        subparser = subparsers.add_parser(
            name, help=purpose, description=purpose, formatter_class=plain
        )
        if name in commands:
            module = import_module(f".{name}", __name__)
            subparser.epilog = module.EXAMPLES
            subparser.set_defaults(run=module.run)
            module.configure(subparser)
    return parser


def main(argv: Sequence[str] | None = None, default_python: str | None = None) -> int:
    """Run a command line, and return its exit status."""
    gc.set_threshold(100_000)  # a command makes many objects and few cycles
    replace_closed_streams()
    interrupts = Interrupts()
    try:
        return _run(sys.argv[1:] if argv is None else argv, default_python)
    except BrokenPipeError:
        return 141
    except (EnvauditError, OSError) as error:
        say(f"envaudit: {error}")
        return 2 if isinstance(error, InputError) else 3
    except KeyboardInterrupt:
        interrupts.exit_if_any()
        return 130
    except Exception:  # Python's own status would be 1, which a script takes for drift
        interrupts.exit_if_any()  # an import that it hits may raise something else in its place
        sys.excepthook(*sys.exc_info())
        say("envaudit: this is a fault in envaudit; please report it")
        return 3
    finally:
        gc.freeze()  # spares the last collection, on the way out


def _run(argv: Sequence[str], default_python: str | None) -> int:
    parser = build_parser(argv[:1])
    # argparse would scatter a command's words over the positional arguments.
    takes_a_command = bool(argv) and argv[0] in ("bisect", "try")
    end = argv.index("--") if takes_a_command and "--" in argv else len(argv)
    known = argparse.Namespace(command=argv[end + 1 :], default_python=default_python)
    arguments = parser.parse_args(argv[:end], known)
    if arguments.run:
        refuse_to_overwrite_an_input(arguments)
        return int(arguments.run(arguments))
    if arguments.version:
        write(f"envaudit {import_module('importlib.metadata').version('envaudit-ml')}\n")
    elif arguments.completion:
        shtab = import_module("shtab")
        write(shtab.complete(build_parser(_COMMANDS), arguments.completion) + "\n")
    else:
        parser.print_help(sys.stderr)
        return 2
    return 0
