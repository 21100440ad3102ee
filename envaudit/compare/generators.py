"""Follows the random generators of two recorded runs."""

from ..fingerprint.observation import Generator, Observation

_UNKNOWN = Generator("")
_OF_GPUS = ("cuda", "mps")


class Generators:
    def __init__(self, on_other_gpus: bool) -> None:
        self.on_other_gpus = on_other_gpus
        self._a: dict[str, Generator] = {}
        self._b: dict[str, Generator] = {}
        self._once_agreed: set[str] = set()

    def follow(self, a: Observation, b: Observation) -> str:
        """Take in the next two events, and return the name of a generator that has parted, if any.

        One that was never seeded differs from the start, and so has not parted.
        """
        self._a.update(a.generators)
        self._b.update(b.generators)
        for name in sorted(self._a.keys() & self._b.keys()):
            if self._a[name] == self._b[name]:
                self._once_agreed.add(name)
            elif self._was_seeded_alike(name) and not (name in _OF_GPUS and self.on_other_gpus):
                return name
        return ""

    def cannot_agree(self, a: Observation, b: Observation) -> bool:
        """Return whether a module drew from devices that each have a stream of their own."""
        if a.random and a.device != "cpu" and self.on_other_gpus:
            return True
        return (a.random or b.random) and a.device != b.device

    @property
    def torch_has_other_seeds(self) -> bool:
        return self._a.get("torch", _UNKNOWN).seed != self._b.get("torch", _UNKNOWN).seed

    @property
    def python_and_numpy_are_seeded(self) -> bool:
        return self._once_agreed >= {"random", "numpy"}

    def _was_seeded_alike(self, name: str) -> bool:
        seed = self._a[name].seed
        return name in self._once_agreed or (bool(seed) and seed == self._b[name].seed)
