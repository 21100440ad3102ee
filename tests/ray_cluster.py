"""Collects a Ray cluster of four nodes into ./fleet. One is busy, one odd, and one dies midway."""

import os
import subprocess
import sys
import time
from pathlib import Path

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"

import ray
from ray.cluster_utils import Cluster

Path("slow").mkdir()
Path("slow/tifffile.py").write_text(
    f"import time\nopen({str(Path('midway').absolute())!r}, 'w')\ntime.sleep(30)"
)
own_path = os.environ["PYTHONPATH"]
cluster = Cluster()
for extra in ("", "", sys.argv[1], Path("slow").absolute()):
    os.environ["PYTHONPATH"] = str(extra)  # the nodes cannot import envaudit
    node = cluster.add_node(num_cpus=1, object_store_memory=80_000_000, include_dashboard=False)
try:
    ray.init(cluster.address)
    busy = ray.remote(num_cpus=1)(lambda: time.sleep(999)).remote()
    command = [sys.executable, "-m", "envaudit", "collect", "fleet", "--ray", cluster.address]
    with subprocess.Popen(command, env=os.environ | {"PYTHONPATH": own_path}) as collector:
        while collector.poll() is None and not Path("midway").exists():
            time.sleep(0.1)
        cluster.remove_node(node, allow_graceful=False)
finally:
    ray.shutdown()
    cluster.shutdown()
