"""The source text that is sent to a target."""

import os

FOLDER = os.path.dirname(os.path.dirname(__file__))
PACKAGE = "_envaudit"  # a private name, since the target may have envaudit installed too
_SENT = ("common", "inspector", "values")


def inspector_sources(without: set[str]) -> dict[str, str]:
    """Return each file's text by its path in the target, leaving out folders of those names."""
    sources = {f"{PACKAGE}/__init__.py": ""}
    for package in set(_SENT) - without:
        for folder, folders, names in os.walk(os.path.join(FOLDER, package)):
            folders[:] = set(folders) - {"__pycache__", *without}
            inside = folder.removeprefix(FOLDER).replace(os.sep, "/")
            for name in names:
                if name.endswith(".py"):
                    with open(os.path.join(folder, name), encoding="utf-8") as file:
                        sources[f"{PACKAGE}{inside}/{name}"] = file.read()
    return sources
