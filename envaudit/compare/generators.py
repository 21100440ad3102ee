"""Follows the random generators of two recorded runs."""

from ..fingerprint.recording import Event


class Generators:
    def __init__(self, on_other_gpus: bool) -> None:
        self.on_other_gpus = on_other_gpus
        self._a: dict[str, str] = {}
        self._b: dict[str, str] = {}
        self._once_agreed: set[str] = set()

    def follow(self, a: Event, b: Event) -> str:
        """The one that has parted, if any. One that was never seeded differs from the start, and has not."""
        self._a.update(a.generators)
        self._b.update(b.generators)
        for name in sorted(self._a.keys() & self._b.keys()):
            if self._a[name] == self._b[name]:
                self._once_agreed.add(name)
            elif self._was_seeded_alike(name) and not (name == "cuda" and self.on_other_gpus):
                return name
        return ""

    def cannot_agree(self, a: Event, b: Event) -> bool:
        """Each kind of device has a stream of its own."""
        return (a.random and a.device != "cpu" and self.on_other_gpus) or (
            (a.random or b.random) and a.device != b.device
        )

    @property
    def torch_has_other_seeds(self) -> bool:
        return _seed(self._a.get("torch", "")) != _seed(self._b.get("torch", ""))

    @property
    def python_and_numpy_are_seeded(self) -> bool:
        return self._once_agreed >= {"random", "numpy"}

    def _was_seeded_alike(self, name: str) -> bool:
        tells_its_seed = ":" in self._a[name]
        return name in self._once_agreed or (tells_its_seed and _seed(self._a[name]) == _seed(self._b[name]))


def _seed(state: str) -> str:
    return state.partition(":")[0]
