"""What differs between any two runs, and what comes from outside the program.

An excuse hides nothing that agrees. It only says why a result that does differ is no finding.
"""

from __future__ import annotations

import re
from functools import lru_cache
from time import time
from typing import Any, Mapping

from ...common.tracing import CLOCK, MAY_BE_UNSEEDED, ORDER, PATH, PROCESS, UNSEEDED
from .callees import PYTHON, Callee
from .looks import TIMING
from .operation import Operation, Result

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
def _excuse_by_name(name: str) -> str:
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


def excuse_for(operation: Operation, result: Result | None) -> str:
    """Return why an operation may vary anyway, by its callee, its result or its operands."""
    site, callee = operation.site, operation.callee
    excuse = _excuse_by_name(callee.name) or (_excuse_by_value(result.value) if result else "")
    if excuse:
        return excuse
    gives_an_object = result is not None and bool(result.look.objects)
    for operand in operation.operands:
        look = operand.look
        if look.has_a_place and takes_a_path_apart(callee):
            return PATH
        if look.has_a_set and (callee.library == PYTHON or not gives_an_object):
            return ORDER
        if look.has_timings and (site.kind != "subscript" or TIMING.fullmatch(site.label)):
            return CLOCK
    return ""


def lack_of_a_seed(call: Operation, defaults: Mapping[str, str]) -> str:
    """Return an excuse if a call makes a generator with no seed, or leaves its own seed out."""
    has_arguments = any(each.look.token != b"none" for each in call.operands[1:])
    if not has_arguments and _GENERATORS.fullmatch(call.callee.name):
        return UNSEEDED
    may_be_given = any(name in call.site.keywords for name in (*_SEEDS, None))
    if not may_be_given and any(defaults.get(name) == "None" for name in _SEEDS):
        return MAY_BE_UNSEEDED
    return ""


def _excuse_by_value(result: Any) -> str:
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
