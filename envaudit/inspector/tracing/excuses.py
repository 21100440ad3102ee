"""What differs between any two runs, and what comes from outside the program.

An excuse hides nothing that agrees. It only says why a result that does differ is no finding.
"""

from __future__ import annotations

import re
from functools import lru_cache
from time import time
from typing import Any, Mapping

from ...common.tracing import CLOCK, ORDER, PATH, PROCESS
from .callees import PYTHON, Callee
from .sites import Site

_STARTED = time()
# By the name of the callee.
_VARYING = {
    CLOCK: r"""
        time\.(?!sleep|strptime).* | _?timeit\..* | .*\.(now|utcnow|today|elapsed_time)
        | os\.path\.get[acm]time | .*\.[fl]?stat | .*\.stat_result.* | .*\.re?fit_time_
    """,
    PROCESS: r"""
        (os|posix|nt)\.(get(?!env).*|urandom|cpu_count|uname|sched_.*|times|fork|wait.*|pipe|open)
        | builtins\.(id|hash|dir) | uuid\.uuid[1467] | random\.SystemRandom.* | sys\.(?!argv|std).*
        | (.*\ )?(secrets|resource|_?tracemalloc|gc|psutil|platform|_?socket|getpass)\..*
        | (.*\ )?(importlib|importlib_metadata|pkg_resources|inspect|traceback|sysconfig)\..*
        | (_?thread|threading)\.(get_.*|current_thread|active_count|Thread\.(name|ident))
        | multiprocessing\.(cpu_count|current_process|.*\.pid) | .*\.(__version__|version|VERSION)
        | torch\.(cuda|mps|xpu|backends|version|accelerator)\..*(?<!seed)(?<!seed_all)(?<!Scaler)
        | .*\.(get_num_threads|cpu_count|devices?|is_cuda|data_ptr|initial_seed|fileno)
        | (numpy|torch)\.(.*empty(_like|_strided)?|ndarray)
    """,
    PATH: r"tempfile\..*",
    ORDER: r".*\.(as_completed|imap_unordered) | (.*\ )?(concurrent\.futures\.wait|_?queue\..*)",
}
_OUTSIDE = {
    "a variable": r"os\.(getenv|environ) | (.*\ )?os\._Environ.*",
    "an argument": r"sys\.argv | .*\.parse_(known_)?args",
    "input": r"builtins\.input | sys\.stdin | (subprocess|urllib|requests|httpx)\..*",
    "a folder": r"(os|posix|nt)\.(listdir|scandir|walk) | .*\.(i?glob|rglob|iterdir)",
}
_GENERATORS = re.compile(r".*\.(default_rng|RandomState|Random|SeedSequence|PCG64|MT19937|seed)")
_GATHERERS = re.compile(r"(.* )?(multiprocessing|concurrent|_?queue|joblib|torch\.distributed)\b.*")
_OUTPUTS = re.compile(r"builtins\.print|pprint\..*|.*\.(write|writelines|writerows?|display)")
_DESCRIPTIONS = re.compile(
    r"builtins\.(str|repr|ascii|format|str\.format)|.*\.(dtypes?|nbytes|memory_usage|get_params)"
)
_READS = re.compile(r".*\.(open|read.*|load.*)")
_SEEDS = ("seed", "random_state", "rng", "random_seed")
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]{6,}")


@lru_cache(maxsize=4096)
def excuse_of(name: str) -> str:
    """Return why the results of a callee of that name vary anyway, or ""."""
    return _first_match(_VARYING, name)


@lru_cache(maxsize=4096)
def role_of(name: str) -> str:
    """Return "output", "text", "gather", a kind of input from outside, or ""."""
    for role, pattern in (("output", _OUTPUTS), ("text", _DESCRIPTIONS), ("gather", _GATHERERS)):
        if pattern.fullmatch(name):
            return role
    return _first_match(_OUTSIDE, name)


def takes_a_path_apart(callee: Callee) -> bool:
    """Return whether a callee that is given a path goes by the path, and not by the file."""
    return callee.library == PYTHON and not _READS.fullmatch(callee.name)


def is_unseeded(callee: Callee, has_arguments: bool) -> bool:
    """Return whether a call makes or seeds a generator from the system's entropy."""
    return not has_arguments and bool(_GENERATORS.fullmatch(callee.name))


def leaves_out_a_seed(site: Site, defaults: Mapping[str, str]) -> bool:
    is_given = any(name in site.keywords for name in (*_SEEDS, None))
    return not is_given and any(defaults.get(name) == "None" for name in _SEEDS)


def excuse_by_value(result: Any) -> str:
    """Return an excuse that shows in the result itself, whatever library gave it."""
    kind = type(result)
    if kind is float and _STARTED <= result <= time():
        return CLOCK
    if kind is str and " at 0x" in result and _ADDRESS.search(result):
        return PROCESS
    return PROCESS if kind.__name__ == "UUID" and result.version in (1, 4) else ""


def _first_match(patterns: dict[str, str], name: str) -> str:
    for meaning, pattern in patterns.items():
        if re.fullmatch(pattern, name, re.VERBOSE):
            return meaning
    return ""
