import os

from .. import inspector


def inspector_sources() -> dict[str, str]:
    """Each file of the inspector, under the private name that it has in the target."""
    root, sources = os.path.dirname(inspector.__file__), {}
    for folder, _, names in os.walk(root):
        for path in (os.path.join(folder, name) for name in names if name.endswith(".py")):
            with open(path, encoding="utf-8") as file:
                sources["_envaudit" + path.removeprefix(root).replace(os.sep, "/")] = file.read()
    return sources
