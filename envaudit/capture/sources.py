import os

from .. import inspector

FOLDER = os.path.dirname(inspector.__file__)


def inspector_sources(without: set[str]) -> dict[str, str]:
    """Each file of the inspector, under the private name that it has in the target, but for those folders."""
    sources = {}
    for folder, folders, names in os.walk(FOLDER):
        folders[:] = set(folders) - {"__pycache__", *without}
        for path in (os.path.join(folder, name) for name in names if name.endswith(".py")):
            with open(path, encoding="utf-8") as file:
                sources["_envaudit" + path.removeprefix(FOLDER).replace(os.sep, "/")] = file.read()
    return sources
