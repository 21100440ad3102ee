"""Runs the inspector once on every live node of a Ray cluster. The nodes need no envaudit."""

import time
from collections import Counter
from collections.abc import Iterator
from typing import Any

from ..errors import CaptureError, EnvauditError, InputError
from ..fingerprint import Fingerprint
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
            raise CaptureError(
                f"cannot reach Ray at {address}: {error}; check the address with `ray status`"
            ) from error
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
        def run(python: str | None, bootstrap: str, payload: bytes) -> Iterator[list[bytes]]:
            import sys
            from subprocess import PIPE, Popen

            command = [python or sys.executable, "-c", bootstrap]
            with Popen(command, stdin=PIPE, stdout=PIPE) as process:
                assert process.stdin and process.stdout
                process.stdin.write(payload)
                process.stdin.flush()
                lines = []
                sent = time.monotonic()
                for line in process.stdout:  # an inspector writes at least every few seconds
                    lines.append(line)
                    if time.monotonic() > sent + 1:
                        yield lines
                        lines, sent = [], time.monotonic()
                yield lines

        # It asks for no CPU, or a busy node would keep it waiting for ever.
        task = self.ray.remote(num_cpus=0, max_retries=0, runtime_env={"env_vars": _SHOW_GPUS})(run)
        on_node = self.ray.util.scheduling_strategies.NodeAffinitySchedulingStrategy
        payload = order.payload(is_local=False)
        running = {}
        for name, node in self.nodes.items():
            pinned = task.options(scheduling_strategy=on_node(node, soft=False))
            running[pinned.remote(python, BOOTSTRAP, payload)] = name, Answer(order)

        patience = 2 * order.request.slow_timeout
        while running:
            ready, _ = self.ray.wait(list(running), timeout=patience)
            if not ready:
                break
            name, answer = running[ready[0]]
            if outcome := self._heard(ready[0], answer):
                del running[ready[0]]
                yield name, outcome
        for name, _ in running.values():
            yield name, f"it gave no answer in {patience:g} s"
        self.ray.shutdown()

    def _heard(self, stream: Iterator[object], answer: Answer) -> Fingerprint | str | None:
        """Take a node's next lines. At its end, return its fingerprint or why there is none."""
        try:
            answer.hear(self.ray.get(next(stream)))
            return answer.fingerprint() if answer.is_complete else None
        except StopIteration:
            return "it stopped midway"
        except (self.ray.exceptions.RayError, EnvauditError) as error:
            return f"{type(error).__name__}: {str(error).strip().splitlines()[-1]}"
