"""Made-up packages that need each other, with releases 1 to 8, and environments of them."""

from pathlib import Path

from tests.command import write
from tests.environments import BARE, uv
from tests.made_up_wheels import made_up_wheel

CODE = """
V = {version}
def at_least(release):
    return V >= release
"""


def requirements_of(name, version):
    """`top` takes only the `core` of its half. `capped` lifts its cap on `base` in release 5."""
    if name == "top":
        return ["made-up-core>=5" if version >= 5 else "made-up-core<5"]
    if name == "capped":
        return ["made-up-base" if version >= 5 else "made-up-base<3"]
    return []


def index():
    """Write the wheels, and return the options that lead to them alone."""
    for name in ("top", "core", "capped", "base", "other", "idle"):
        for version in range(1, 9):
            files = {f"made_up_{name}.py": CODE.format(version=version)}
            needs = requirements_of(name, version)
            made_up_wheel("wheels", f"made_up_{name}", version, files, needs)
    write("index/index.html", "")
    return (
        "--index-url",
        Path("index").absolute().as_uri(),
        "--find-links",
        Path("wheels").absolute(),
    )


def environment(folder, version):
    pins = [f"made-up-{each}=={version}" for each in ("top", "capped", "other", "idle")]
    pins += [f"made-up-core=={version}", f"made-up-base=={version}"]
    uv("pip", "install", "--python", BARE.create(Path(folder).absolute()), *index(), *pins)
    return folder


IMPORTS = "".join(
    f"import made_up_{each} as {each}\n" for each in ("top", "core", "capped", "base", "other")
)
