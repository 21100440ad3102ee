"""Each installer's lock file, read for two platforms. The packages are made up."""

from pathlib import Path

import pytest

from envaudit import Fingerprint, InputError
from envaudit.fingerprint.record import Python, System
from envaudit.pins import PinFile

pytestmark = pytest.mark.logic

UV = """
version = 1
[[package]]
name = "project"
version = "0.1"
source = { editable = "." }
dependencies = [
    { name = "always", extra = ["fast"] },
    { name = "windows", marker = "sys_platform == 'win32'" },
    { name = "forked", version = "1.0", marker = "python_full_version < '3.12'" },
    { name = "forked", version = "2.0", marker = "python_full_version >= '3.12'" },
]
[package.dev-dependencies]
dev = [{ name = "tool" }]
[[package]]
name = "always"
version = "1.0"
[package.optional-dependencies]
fast = [{ name = "extra" }]
""" + "".join(
    f'[[package]]\nname = "{name}"\nversion = "{version}"\n'
    for name, version in [
        ("extra", "1.0"),
        ("windows", "1.0"),
        ("tool", "1.0"),
        ("forked", "1.0"),
        ("forked", "2.0"),
    ]
)
ENTRIES = [
    ("always", "1.0", ""),
    ("extra", "1.0", ""),
    ("windows", "1.0", "sys_platform == 'win32'"),
    ("forked", "1.0", "python_version < '3.12'"),
    ("forked", "2.0", "python_version >= '3.12'"),
]
PYLOCK = 'lock-version = "1.0"\n' + "".join(
    f'[[packages]]\nname = "{name}"\nversion = "{version}"\nmarker = "{marker}"\n'
    for name, version, marker in [*ENTRIES, ("tool", "1.0", "'dev' in dependency_groups")]
)
POETRY = "".join(
    f'[[package]]\nname = "{name}"\nversion = "{version}"\n'
    f'groups = ["main"]\nmarkers = "{marker}"\n'
    for name, version, marker in ENTRIES
)
POETRY += '[[package]]\nname = "Tool"\nversion = "1.0"\ngroups = ["dev"]\n[metadata]\n'
REQUIREMENTS = "-e .\n-c tools.txt\n" + "".join(
    f"{name}=={version}{' ; ' * bool(marker)}{marker} \\\n  --hash=sha256:00\n"
    for name, version, marker in ENTRIES
)


def machine(system, python):
    return Fingerprint(
        2, "facts", system=System(system, machine="x"), python=Python(python, "CPython")
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("frame", ["{}", "```\n{}```\n"])
@pytest.mark.parametrize("text", [UV, PYLOCK, POETRY, REQUIREMENTS], ids=range(4))
def test_each_platform_gets_its_own_versions(text, frame, encoding):
    Path("tools.txt").write_text("tool==1.0")
    Path("lock").write_text(frame.format(text), encoding, newline="\r\n")
    linux = PinFile("lock").pins_for(machine("Linux", "3.11.7"))
    windows = PinFile("lock").pins_for(machine("Windows", "3.13.1"))
    assert {name for name, pin in linux.items() if pin.is_required} == {"always", "extra", "forked"}
    assert "windows" not in linux and windows["windows"].is_required
    assert (linux["forked"].version, windows["forked"].version) == ("1.0", "2.0")
    assert linux["tool"].admits("1.0+cpu") and not linux["tool"].admits("1.1")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (UV[:130], "cut short"),
        (f"<<<<<<< HEAD\n{UV}", "merge conflicts"),
        ("[[package]]\nversion = 1", "not a lock as its tool writes it"),
        ("six==1\nmy notes here", "line 2"),
        ("-r absent.txt", "absent.txt"),
        ("", "lists no package"),
    ],
)
def test_a_bad_file_is_told(text, words):
    Path("lock").write_text(text)
    with pytest.raises(InputError, match=words):
        PinFile("lock").pins_for(machine("Linux", "3.11.7"))
