"""YAML within limits. Keys are in lower case, and scalars stay text so that 2.10 is not 2.1."""

from collections.abc import Iterator
from itertools import count
from typing import Any

import yaml

MOST_NODES, DEEPEST = 100_000, 20
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def parse_plain(text: str) -> Any:
    """Return lists, dicts, text and None, or raise ValueError with the cause."""
    try:
        _require_small(text)
        return _plain(yaml.compose(text, _LOADER), count())
    except yaml.YAMLError as error:
        cause = " ".join(str(error).replace('in "<unicode string>",', "at").split())
        raise ValueError(f"not valid YAML: {cause}") from error


def _require_small(text: str) -> None:
    """Check the limits before composing, which reads all of the text and recurses in C."""
    depth = nodes = 0
    for event in yaml.parse(text, _LOADER):
        if isinstance(event, yaml.NodeEvent):
            nodes += 1
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        _require_within_limits(nodes, depth)


def _require_within_limits(nodes: int, depth: int) -> None:
    if nodes > MOST_NODES or depth > DEEPEST:
        limits = f"more than {MOST_NODES} entries or {DEEPEST} levels"
        raise ValueError(f"{limits}, counting what aliases expand to")


def _plain(node: yaml.Node | None, counter: Iterator[int], depth: int = 0) -> Any:
    _require_within_limits(next(counter), depth)
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, counter, depth + 1) for item in node.value]
    if node is None or node.value in ("", "~", "null"):
        return None
    if not isinstance(node, yaml.MappingNode):
        return node.value.strip()
    mapping: dict[str, Any] = {}
    for key, value in node.value:
        name = str(_plain(key, counter, depth + 1)).lower()
        if name in mapping:
            raise ValueError(f"line {key.start_mark.line + 1}: {name} is given twice")
        mapping[name] = _plain(value, counter, depth + 1)
    return mapping
