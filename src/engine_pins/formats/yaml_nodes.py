"""YAML with positions. A node's marks are offsets into `Text.content`, so it can be spliced."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import yaml
from yaml.composer import Composer
from yaml.constructor import SafeConstructor
from yaml.resolver import Resolver

from engine_pins.findings import InputError
from engine_pins.formats.text import Text

MAX_DEPTH = 100
MAX_ALIASED_NODES = 100_000
"""A long string counts once for every 20 characters."""

_MERGE_TAG = "tag:yaml.org,2002:merge"
_NULL_TAG = "tag:yaml.org,2002:null"
# Bytes that did not decode, and what YAML 1.1 but no editor takes for a line break.
_UNREADABLE = "[\ud800-\udfff\x7f-\x9f\u2028\u2029]"


def compose(text: Text, path: Path) -> list[yaml.Node]:
    """Every document. An alias is the node of its anchor, with the anchor's position."""
    content = text.content
    if not content.isascii():
        content = re.sub(_UNREADABLE, "\ufffd", content)
    try:
        composer = _LimitedComposer(content, path)
        return [node for _ in iter(composer.check_node, False) if (node := composer.get_node())]
    except yaml.YAMLError as error:
        raise _invalid(error, text, path) from error


def load(text: Text, path: Path) -> Any:
    """The plain data of a file with one document, or None for an empty file."""
    documents = [node for node in compose(text, path) if node.tag != _NULL_TAG]
    if len(documents) > 1:
        raise InputError.at(path, line_of(documents[1]), "expected one YAML document, not several")
    return plain(documents[0], path) if documents else None


def plain(node: yaml.Node, path: Path) -> Any:
    """A node as lists, dicts and scalars, with merge keys applied."""
    if isinstance(node, yaml.MappingNode):
        return {key: plain(value, path) for key, (_, value) in pairs(node).items()}
    if isinstance(node, yaml.SequenceNode):
        return [plain(item, path) for item in node.value]
    if node.tag.rpartition(":")[2] not in ("null", "bool", "int", "float"):
        return node.value
    try:
        return SafeConstructor().construct_object(node)
    except (yaml.YAMLError, LookupError, ValueError) as error:
        raise InputError.at(path, line_of(node), "can't read this YAML value") from error


def line_of(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1


def pairs(node: yaml.Node | None) -> dict[str, tuple[yaml.Node, yaml.Node]]:
    """A mapping's key and value nodes by key, with `<<` applied. Empty for any other node."""
    if not isinstance(node, yaml.MappingNode):
        return {}
    merged: dict[str, tuple[yaml.Node, yaml.Node]] = {}
    own: dict[str, tuple[yaml.Node, yaml.Node]] = {}
    for key, value in node.value:
        if key.tag == _MERGE_TAG:
            for source in items(value) or [value]:
                merged = {**pairs(source), **merged}
        elif isinstance(key, yaml.ScalarNode):
            own[key.value] = (key, value)
    return {**merged, **own}


def get(node: yaml.Node | None, *keys: str) -> yaml.Node | None:
    """The node at a path of keys, or None where the path ends early."""
    for key in keys:
        node = pairs(node).get(key, (None, None))[1]
    return node


def items(node: yaml.Node | None) -> list[yaml.Node]:
    """A sequence's items. Empty for any other node."""
    return list(node.value) if isinstance(node, yaml.SequenceNode) else []


def scalar(node: yaml.Node | None) -> str | None:
    """A scalar as written, so that `3.10` stays `3.10`. None for null and for any other node."""
    is_text = isinstance(node, yaml.ScalarNode) and node.tag != _NULL_TAG
    return str(node.value) if node and is_text else None


def descend(roots: Iterable[yaml.Node]) -> Iterator[yaml.Node]:
    """Every node but mapping keys, in the order written. An aliased node comes once."""
    stack, seen = list(roots)[::-1], set()
    while stack:
        node = stack.pop()
        if id(node) not in seen:
            seen.add(id(node))
            yield node
            is_mapping = isinstance(node, yaml.MappingNode)
            stack += reversed([value for _, value in node.value] if is_mapping else items(node))


class _LimitedComposer(Composer, Resolver):
    """PyYAML's composer over libyaml's events: the one in C has no limits, and crashes on depth."""

    def __init__(self, content: str, path: Path) -> None:
        Composer.__init__(self)
        Resolver.__init__(self)
        parser = getattr(yaml, "CSafeLoader", yaml.SafeLoader)(content)
        self.check_event = parser.check_event
        self.peek_event = parser.peek_event
        self.get_event = parser.get_event
        self._path = path
        self._depth = self._deepest = self._written = self._aliased = 0
        self._extents: dict[str, tuple[int, int]] = {}
        """The size and height of each finished anchor, with its own aliases expanded."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()
        if isinstance(event, yaml.AliasEvent):
            self._count_alias(event)
            return super().compose_node(parent, index)
        # YAML lets an anchor be defined again, though PyYAML does not.
        self.anchors.pop(event.anchor, None)
        self._extents.pop(event.anchor, None)
        before, deepest = self._written + self._aliased, self._deepest
        self._written += 1 + len(getattr(event, "value", "")) // 20
        self._depth = self._deepest = self._depth + 1
        self._check_limits(event)
        node = super().compose_node(parent, index)
        self._depth -= 1
        if event.anchor:
            size = self._written + self._aliased - before
            self._extents[event.anchor] = (size, self._deepest - self._depth)
        self._deepest = max(deepest, self._deepest)
        return node

    def _count_alias(self, event: Any) -> None:
        if event.anchor in self.anchors and event.anchor not in self._extents:
            raise self._refusal(event, f"the alias `*{event.anchor}` is inside its own anchor")
        size, height = self._extents.get(event.anchor, (0, 0))
        self._aliased += size
        self._deepest = max(self._deepest, self._depth + height)
        self._check_limits(event)

    def _check_limits(self, event: Any) -> None:
        if self._deepest > MAX_DEPTH:
            raise self._refusal(event, f"this YAML nests past the limit of {MAX_DEPTH} levels")
        if self._aliased > MAX_ALIASED_NODES:
            limit = f"{MAX_ALIASED_NODES:,} values"
            raise self._refusal(event, f"this YAML's aliases expand past the limit of {limit}")

    def _refusal(self, event: Any, message: str) -> InputError:
        return InputError.at(self._path, event.start_mark.line + 1, message)


def _invalid(error: yaml.YAMLError, text: Text, path: Path) -> InputError:
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        last = max(len(text.content.rstrip()) - 1, 0)
        line, why = text.line_at(min(error.problem_mark.index, last)), error.problem
    else:
        control = re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ufffe\uffff]", text.content)
        line, why = text.line_at(control.start() if control else 0), "it has a control character"
    return InputError.at(path, line, f"this is not valid YAML: {why}")
