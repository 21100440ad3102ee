"""Runs the inspector once on every live node of a Ray cluster. The nodes need no envaudit."""

import time
from collections import Counter
from collections.abc import Iterator
from typing import Any

from ..errors import CaptureError, EnvauditError, InputError
from ..inspector.wire import BOOTSTRAP
from .fleet import Outcome
from .protocol import Answer, Order

# A task that asks for no GPU may have them hidden from it.
_SHOW_GPUS = {
    "RAY_EXPERIMENTAL_NOSET_CUDA_VISIBLE_DEVICES": "1",
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
}


class Cluster:
    def __init__(self, address: str) -> None:
        try:
            import ray
        except ImportError:
            raise InputError("--ray needs Ray beside envaudit, in the cluster's version") from None
        try:
            ray.init(address, logging_level="ERROR", log_to_driver=False)
        except (ConnectionError, RuntimeError, ValueError) as error:
            raise CaptureError(f"cannot reach Ray at {address}: {error}") from error
        self.ray: Any = ray
        nodes = [node for node in self.ray.nodes() if node["Alive"]]
        hosts = Counter(node["NodeManagerHostname"] for node in nodes)
        self.nodes: dict[str, str] = {}  # Ray's id of each node, by its name
        for node in nodes:
            name = node["NodeManagerHostname"]
            if hosts[name] > 1:
                name += f"-{node['NodeID'][:8]}"
            self.nodes[name] = node["NodeID"]

    def inspect(self, order: Order, python: str | None) -> Iterator[Outcome]:
        """Yield each node's outcome as it comes. Without `python`, a node's own is measured."""

        # Defined here so that Ray sends its code, and not a reference to envaudit.
        def run(python: str | None, bootstrap: str, payload: bytes) -> bytes:
            import sys
            from subprocess import PIPE, Popen

            command = [python or sys.executable, "-c", bootstrap]
            with Popen(command, stdin=PIPE, stdout=PIPE) as process:
                assert process.stdin and process.stdout
                process.stdin.write(payload)
                process.stdin.flush()
                return process.stdout.read()

        # It asks for no CPU, or a busy node would keep it waiting for ever.
        task = self.ray.remote(num_cpus=0, max_retries=0, runtime_env={"env_vars": _SHOW_GPUS})(run)
        on_node = self.ray.util.scheduling_strategies.NodeAffinitySchedulingStrategy
        payload = order.payload(is_local=False)
        waiting = {}
        for name, node in self.nodes.items():
            pinned = task.options(scheduling_strategy=on_node(node, soft=False))
            waiting[pinned.remote(python, BOOTSTRAP, payload)] = name

        patience = 2 * order.request.slow_timeout
        deadline = time.monotonic() + patience
        while waiting:
            ready, _ = self.ray.wait(list(waiting), timeout=max(0.0, deadline - time.monotonic()))
            if not ready:
                break
            yield waiting.pop(ready[0]), self._outcome(order, ready[0])
        for name in waiting.values():
            yield name, f"it gave no answer in {patience:g} s"
        self.ray.shutdown()

    def _outcome(self, order: Order, reference: object) -> Any:
        """Return a node's fingerprint, or why there is none."""
        answer = Answer(order)
        try:
            answer.hear(self.ray.get(reference).split(b"\n")[:-1])
            return answer.fingerprint() if answer.is_complete else "it stopped midway"
        except (self.ray.exceptions.RayError, EnvauditError) as error:
            return f"{type(error).__name__}: {str(error).strip().splitlines()[-1]}"
