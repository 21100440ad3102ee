"""Finds where a distribution's modules would really be imported from, without importing them."""

from __future__ import annotations

import csv
import os
import re
import sys
from functools import lru_cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec

from .distributions import Distribution, is_inside
from .files import list_folder, read_text

_MODULE_FILE = re.compile(r"^([A-Za-z_][\w/]*)\.(?:py|(?:[\w.-]*\.)?(?:so|pyd)),", re.MULTILINE)
# Wheels hold these by accident, and every project has its own.
_ACCIDENTAL = re.compile(
    r"tests?|testing|docs?|examples?|samples?|benchmarks?|scripts?|tools|utils|src|build"
    r"|bin|data|conftest|setup|noxfile|__init__|__main__|sitecustomize"
)
_SHARES_ITS_NAME = re.compile(r"extend_path|declare_namespace")


def intruder(distribution: Distribution, main_modules: list[str]) -> str:
    """Return the folder that supplies one of its modules in its place, or "" if there is none."""
    rivals = _third_party_folders() - {distribution.folder}
    if not rivals:  # as in most environments, which spares reading every list of files
        return ""
    for module in dict.fromkeys([*main_modules[:1], *_import_roots(distribution)]):
        folder = _folder_that_supplies(module)
        if folder in rivals:
            code = read_text(folder, *module.split("."), "__init__.py")
            if not _SHARES_ITS_NAME.search(code):
                return folder
    return ""


def editable_modules(distribution: Distribution, declared: list[str]) -> dict[str, str]:
    """Return the folder of each module of an editable install that can still be found."""
    names = [distribution.name.replace("-", "_")]
    for folder in _path_file_entries(distribution):
        for entry in list_folder(folder):
            if entry.endswith(".py") or os.path.exists(os.path.join(folder, entry, "__init__.py")):
                names.append(entry.partition(".")[0])
    found = {}
    likely = [name for name in names if not _ACCIDENTAL.fullmatch(name)]
    for name in dict.fromkeys([*declared, *likely]):
        if name.isidentifier() and name not in sys.modules:
            # Only an editable needs the finders that packages add, and those may run anything.
            folder = _parent_folder(find_spec(name), count_namespace=True)
            if folder:
                found[name] = folder
    return found


def is_on_pythonpath(folder: str, apart_from: str) -> bool:
    entries = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    return folder in map(_real, entries) and not is_inside(folder, apart_from)


@lru_cache(maxsize=None)
def _third_party_folders() -> frozenset[str]:
    """Return the entries of sys.path but the standard library's, which rightly hides a backport."""
    standard = _real(os.path.dirname(os.__file__))
    folders = {_real(entry) for entry in sys.path if os.path.exists(entry)}
    return frozenset(folders - {standard, os.path.join(standard, "lib-dynload")})


def _import_roots(distribution: Distribution) -> list[str]:
    """Return its outermost modules. Under a namespace they are dotted, as google.protobuf is."""
    modules = _MODULE_FILE.findall(distribution.read("RECORD"))
    packages = {module[: -len("/__init__")] for module in modules if module.endswith("/__init__")}
    roots = set()
    for module in modules:
        root, *inner = module.split("/")
        while inner and root not in packages:
            root += "/" + inner.pop(0)
        roots.add(root)
    return [
        root.replace("/", ".")
        for root in sorted(roots)
        if not _ACCIDENTAL.fullmatch(root.partition("/")[0])
    ]


def _folder_that_supplies(module: str) -> str:
    """Return the entry of sys.path that a dotted module comes from, or that shuts it out."""
    *namespaces, last = module.split(".")
    portions = {entry: entry for entry in sys.path}  # each folder to look in, and its entry
    for name in namespaces:
        spec = PathFinder.find_spec(name, list(portions))
        file = spec.origin if spec and spec.has_location else None
        if file and not _SHARES_ITS_NAME.search(read_text(file)):
            return _entry_of(spec, portions)  # a plain package shuts out the other portions
        portions = {os.path.join(folder, name): entry for folder, entry in portions.items()}
    return _entry_of(PathFinder.find_spec(last, list(portions)), portions)


def _entry_of(spec: ModuleSpec | None, portions: dict[str, str]) -> str:
    """Return the entry of sys.path under which a module was found, or "" if it was not."""
    parent = _parent_folder(spec)
    for folder, entry in portions.items():
        if _real(folder) == parent:
            return _real(entry)
    return ""


def _parent_folder(spec: ModuleSpec | None, count_namespace: bool = False) -> str:
    """Return the folder that holds a module or a package, or "" if it has no file."""
    if spec is None:
        return ""
    if spec.origin and spec.has_location:
        folder = os.path.dirname(spec.origin)
        return _real(os.path.dirname(folder) if spec.submodule_search_locations else folder)
    for portion in (spec.submodule_search_locations or ()) if count_namespace else ():
        # Deleting a package's source often leaves its bytecode, and with it the folder.
        if set(list_folder(portion)) - {"__pycache__"}:
            return _real(os.path.dirname(portion))
    return ""


def _path_file_entries(distribution: Distribution) -> list[str]:
    """Return the folders that its .pth files put on sys.path."""
    entries = []
    for row in csv.reader(distribution.read("RECORD").splitlines()):
        if row and row[0].endswith(".pth"):  # Poetry lists it by its whole path
            entries += read_text(distribution.folder, row[0]).splitlines()
    return [entry for entry in entries if os.path.isabs(entry)]


@lru_cache(maxsize=None)
def _real(path: str) -> str:
    """Thousands of packages ask about the same few folders."""
    return os.path.realpath(path)
