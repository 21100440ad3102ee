"""Recording changes nothing that the script can see, and stores nothing of it."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.command import envaudit, read, report, write
from tests.environments import BARE, TORCH, Environment, python_in
from tests.tracing.runs import PANDAS

LANGUAGE = '''
"""The module's docstring."""
from __future__ import annotations
import asyncio, collections, dataclasses, dis, enum, gc, inspect, logging, pickle, sys, traceback
import warnings, weakref

logging.basicConfig(stream=sys.stdout, format="%(funcName)s:%(lineno)d %(message)s")
warnings.showwarning = lambda message, kind, file, line, *rest: print(message, line)
Point = collections.namedtuple("Point", "x y")
total = 0

class Colour(enum.Enum):
    RED = enum.auto()

@dataclasses.dataclass
class Base:
    """A docstring."""
    items: list = dataclasses.field(default_factory=list)
    def add(self, item): self.items += [item]; self.__hidden = item; return self
    @property
    def loud(self): print("a property ran"); return 1
    def __len__(self): print("len ran"); return 0

class Child(Base):
    def add(self, item):
        return super().add(item * 2)

class Touchy:
    __module__ = None
    def __getattribute__(self, name): raise RuntimeError(name)
    def __repr__(self): raise RuntimeError

def counter(start: int = 0):
    "Counts."
    count = start
    def step():
        if count is None: pass
    def bump():
        nonlocal count
        for _ in range(2):
            global total
            total += 1
            count += 1
        return sorted(locals())
    return bump

def pairs():
    try:
        got = yield (yield 1) + 1
        yield from [got]
    finally:
        print("closed")

async def slowly(n): return [await asyncio.sleep(0, i) + 1 for i in range(n)]

def old(): warnings.warn("old", stacklevel=2)

def said(x): print("evaluated", x); return x

table = {0: [1, 2, 3]}
table[said(0)][said(1):said(2)] = said([7])
table[said(0)][said(0)] += said(5)
del table[0][-1]
a = b = table[1] = said(1) < said(0) < said(2)
first, *others = [(i, j) for i in range(3) if i for j in range(i)]
touchy = Touchy()
print(table, a, first, others, Point.__module__, Child().add(2), vars(Base().add(1)), Base().loud)
print(counter()(), total, counter.__doc__, inspect.signature(counter), __doc__, Colour.RED)
print(f"{total:>{total}} {'x'!r}", {k: v for k, v in zip("ab", iter([1, 2]))}, id([touchy][0]) > 0)
generator = pairs()
print(next(generator), generator.send(4), generator.send(9), asyncio.run(slowly(2)))
generator.close()
(
    old
    ()
)
logging.warning("here")
for n in range(5000):
    if n % 2: continue
    if n > 4000: break
else:
    print("never")
while n: n //= 7
else: print("done", n)
try:
    try: [1 / x for x in (1, 0)]
    except ZeroDivisionError as error: raise KeyError(1) from error
except KeyError:
    print([(each.name, each.lineno) for each in traceback.extract_tb(sys.exc_info()[2])])
dying = Base().add(1)
alive = weakref.ref(dying)
del dying
loop = [1]; loop.append(loop)
print(alive(), len(loop), pickle.loads(pickle.dumps(Point(1, 2))))
print(sorted(name for name in globals() if name[0] != "_"))
'''


def plain_and_recorded(environment, script):
    python = python_in(environment.build())
    plain = subprocess.run([python, write("script.py", script)], capture_output=True, text=True)
    assert plain.returncode == 0, plain.stderr
    for name in ("a.json", "b.json"):
        done = envaudit("record", "--python", python, "-o", name, "script.py", status=0)
        assert done.stdout == plain.stdout
    assert report("diff", "a.json", "b.json", status=0)["counts"]["recorded"] > 3


@pytest.mark.slow
@pytest.mark.parametrize("python", ["3.7", "3.9", "3.11", "3.13", "3.15"])
def test_the_language_behaves_as_before(python):
    plain_and_recorded(Environment(python=python), LANGUAGE)


def test_a_site_is_the_same_on_another_python():
    write("script.py", LANGUAGE)
    for python in ("3.7", "3.15"):
        target = Environment(python=python).build()
        envaudit("record", "--python", target, "-o", f"{python}.json", "script.py", status=0)
    old, new = (read(f"{python}.json")["recording"]["trace"] for python in ("3.7", "3.15"))
    assert {site["id"] for site in old["sites"]} == {site["id"] for site in new["sites"]}


def test_libraries_that_count_references_or_read_late():
    script = """
import io, warnings, numpy as np, pandas as pd
from PIL import Image
warnings.showwarning = lambda message, kind, file, line, *rest: print(kind.__name__, line)
table = pd.DataFrame({"a": [1, 2]})
table["a"][0] = 5
grown = np.arange(4) + 1
grown.resize(6)
np.ones(2) / np.zeros(2)
file = io.BytesIO()
Image.new("RGB", (64, 64)).save(file, "JPEG")
image = Image.open(file)
image.draft("L", (8, 8))
print(table, grown, np.asarray(image).shape)
"""
    plain_and_recorded(Environment(f"{PANDAS[1].pip} pillow==11.3.0"), script)


def test_the_scripts_mocks_are_not_called():
    script = """
import json, os, time
from unittest import mock
def load(path): return json.dumps(open(path).read()), time.time(), os.stat(path)
names = ["builtins.open", "json.dumps", "time.time", "time.monotonic_ns", "os.stat", "os.write"]
patches = [mock.patch(name) for name in names]
mocks = [patch.start() for patch in patches]
load("script.py")
mock.patch.stopall()
print([each.call_count for each in mocks])
"""
    plain_and_recorded(BARE, script)


COMPILED = {
    "numba": """
import numba, numpy as np
def square(x): return x * x
quick = numba.njit(square)
@numba.njit
def total(xs):
    result = 0.0
    for x in xs: result += quick(x)
    return result
halves = numba.vectorize(["f8(f8)"])(lambda x: x / 2)
print(square(3), total(np.arange(9.0)), halves(np.ones(2)))
""",
    "jax": """
import jax, jax.numpy as jnp
def loss(w, x): return jnp.tanh(x @ w).sum()
step = jax.jit(lambda w, x: w - 0.1 * jax.grad(loss)(w, x), donate_argnums=0)
w, x = jnp.ones(3), jax.random.normal(jax.random.key(0), (5, 3))
for _ in range(4): w = step(w, x)
print(w, jax.vmap(loss, (None, 0))(w, x), jax.lax.scan(lambda c, y: (c + y, c), 0.0, w)[0])
""",
    "torch": """
import torch
torch.manual_seed(0)
def gate(x): return x * x.sigmoid()
class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(4, 4)
    def forward(self, x):
        for _ in range(2): x = gate(self.layer(x))
        return x
def twice(x): return gate(x) + 1
net, x = Net(), torch.randn(2, 4)
print(net(x), torch.fx.symbolic_trace(Net())(x))
if hasattr(torch.jit, "script"):  # which the latest torch has dropped
    print(torch.jit.trace(net, x)(x), torch.jit.script(gate)(x))
print(torch.compile(net, fullgraph=True, backend="aot_eager")(x))
print(torch.compile(twice, fullgraph=True, backend="aot_eager")(x))
""",
}
COMPILERS = {"numba": "numba==0.61.2", "jax": "jax==0.7.2", "torch": TORCH}


@pytest.mark.slow
@pytest.mark.parametrize("compiler", COMPILED)
def test_compilers_get_the_original_code(compiler):
    plain_and_recorded(Environment(COMPILERS[compiler]), COMPILED[compiler])


def test_no_value_literal_or_source_text_is_stored():
    script = """
import pandas as pd
class Payroll(dict):
    def raise_for_manager(self): return 1.0731
salaries = pd.DataFrame({"employee_name": ["Grace Hopper"], "annual_salary": [98765.25]})
print(salaries.annual_salary * Payroll().raise_for_manager(), salaries["employee_name"].str.upper())
"""
    write("script.py", script)
    envaudit("record", "--python", PANDAS[1].build(), "-o", "run.json", "script.py", status=0)
    stored = str(read("run.json")["recording"]).lower()
    secrets = ("payroll", "manager", "1.0731", "salar", "employee", "grace", "98765")
    assert [secret for secret in secrets if secret in stored] == []


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's peak memory")
def test_a_longer_run_needs_no_more_memory():
    script = """
import math, sys
def work(n): return math.sqrt(n) + len(str(n))
total = 0
for n in range(int(sys.argv[1])): total += work(n)
print(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1])
"""
    target = ("--python", BARE.build(), "-o", "run.json", write("script.py", script))
    short, long = (int(envaudit("record", *target, n).stdout) for n in (200_000, 2_000_000))
    assert long < short + 2000 and Path("run.json").stat().st_size < 200_000  # kB, and bytes
