"""Reading one `*.depsets.yaml`: a Depset for each entry and each of its build arg sets."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import NamedTuple

import yaml

from engine_pins.findings import InputError, Location, did_you_mean
from engine_pins.formats.yaml_nodes import compose, get, items, line_of, pairs, plain, scalar
from engine_pins.workspace.sources.draft import Search

_SINGLE_KEYS = ("name", "operation", "output", "source_depset")
_LIST_KEYS = (
    *("requirements", "constraints", "packages", "depsets"),
    *("append_flags", "override_flags", "pre_hooks", "build_arg_sets"),
)
_KEYS = (*_SINGLE_KEYS, *_LIST_KEYS, "include_setuptools")
_REQUIRED = {
    "compile": ("output",),
    "expand": ("output",),
    "subset": ("output", "source_depset", "requirements"),
    "relax": ("source_depset", "packages"),
}
# Inputs that raydepsets drops without a word.
_UNUSED = {
    "expand": ("packages",),
    "subset": ("constraints", "packages"),
    "relax": ("constraints",),
}


class Value(NamedTuple):
    """A string of the config, and where it stands."""

    text: str
    place: Location


@dataclass(frozen=True)
class Depset:
    """One entry of `depsets`, for one of its build arg sets."""

    place: Location
    build_arg_set: str | None
    values: Mapping[str, tuple[Value, ...]]
    """By key, with the build args put in, and without those that the operation doesn't use."""
    include_setuptools: bool
    is_valid: bool
    """One that isn't still has its name, so that those which name it raise no second error."""

    @property
    def name(self) -> str:
        return self.texts("name")[0]

    @property
    def operation(self) -> str:
        return "".join(self.texts("operation"))

    @property
    def links(self) -> tuple[Value, ...]:
        """The names of the depsets that it is made from."""
        key = {"expand": "depsets", "subset": "source_depset", "relax": "source_depset"}
        return self.values.get(key.get(self.operation, ""), ())

    def texts(self, key: str) -> list[str]:
        return [value.text for value in self.values.get(key, ())]


def read_depsets(path: Path, search: Search) -> Iterator[Depset]:
    try:
        documents = [node for node in compose(search.files.text(path), path) if node.value]
        yield from _Reader(path, search).depsets(documents)
    except InputError as error:
        search.findings += error.problems


class _Reader:
    """Reads one config, and reports what raydepsets would refuse or pass over."""

    def __init__(self, path: Path, search: Search) -> None:
        self.path, self.search = path, search

    def depsets(self, documents: list[yaml.Node]) -> Iterator[Depset]:
        for document in documents[1:]:
            self.search.error(self._at(document), "expected one YAML document, not several")
        for document in documents[:1]:
            if not isinstance(document, yaml.MappingNode):
                self.search.error(self._at(document), "expected a mapping with `depsets`")
            self._warn_of_misspelt_sections(document)
            build_arg_sets = {
                name: {key: self._argument(value) for key, (_, value) in pairs(table).items()}
                for name, (_, table) in pairs(get(document, "build_arg_sets")).items()
            }
            for entry in self._list(get(document, "depsets"), "depsets"):
                yield from self._expanded(entry, build_arg_sets)

    def _warn_of_misspelt_sections(self, document: yaml.Node) -> None:
        """Other keys at the top are free: they hold anchors."""
        absent = {"depsets", "build_arg_sets"} - set(pairs(document))
        for key, (node, _) in pairs(document).items():
            if key[:1].isalpha() and (hint := did_you_mean(key, absent)):
                self.search.warn(self._at(node), f"unknown key `{key}`", hint)

    def _argument(self, node: yaml.Node) -> str:
        # As raydepsets has it, so an unquoted 3.10 is 3.1.
        return str(plain(node, self.path))

    def _expanded(
        self, entry: yaml.Node, build_arg_sets: Mapping[str, Mapping[str, str]]
    ) -> Iterator[Depset]:
        problems = len(self.search.errors)
        values = self._values(entry)
        is_valid = len(self.search.errors) == problems
        if not values.get("name"):
            return
        flag = get(entry, "include_setuptools")
        setuptools = bool(flag and plain(flag, self.path))
        chosen = values.pop("build_arg_sets", ())
        if not chosen:
            yield Depset(self._at(entry), None, values, setuptools, is_valid)
        for name, place in chosen:
            if name not in build_arg_sets:
                message = f"no build arg set is named `{name}`"
                self.search.error(place, message, did_you_mean(name, build_arg_sets))
                continue
            filled = {
                key: tuple(self._filled(value, name, build_arg_sets[name]) for value in listed)
                for key, listed in values.items()
            }
            yield Depset(self._at(entry), name, filled, setuptools, is_valid)

    def _values(self, entry: yaml.Node) -> dict[str, tuple[Value, ...]]:
        values: dict[str, tuple[Value, ...]] = {}
        for key, (key_node, node) in pairs(entry).items():
            if key not in _KEYS:
                message = f"unknown key `{key}`, which raydepsets ignores"
                self.search.warn(self._at(key_node), message, did_you_mean(key, _KEYS))
            elif key != "include_setuptools":
                nodes = self._list(node, key) if key in _LIST_KEYS else [node]
                values[key] = tuple(filter(None, (self._text(item, key) for item in nodes)))
        operation = next(iter(values.get("operation", ())), None)
        if operation and operation.text not in _REQUIRED:
            hint = did_you_mean(operation.text, _REQUIRED) or f"use {', '.join(_REQUIRED)}"
            self.search.error(operation.place, f"unknown operation `{operation.text}`", hint)
        kind = operation.text if operation else ""
        for key in ("name", "operation", *_REQUIRED.get(kind, ())):
            if not values.get(key):
                self.search.error(self._at(entry), f"this depset has no `{key}`")
        for key in _UNUSED.get(kind, ()):
            if dropped := values.pop(key, ()):
                self.search.warn(dropped[0].place, f"raydepsets ignores `{key}` in `{kind}`")
        return values

    def _list(self, node: yaml.Node | None, key: str) -> list[yaml.Node]:
        if node and node.value and not isinstance(node, yaml.SequenceNode):
            if scalar(node) is not None or isinstance(node, yaml.MappingNode):
                self.search.error(self._at(node), f"`{key}` must be a list")
            return []
        return items(node)

    def _text(self, node: yaml.Node, key: str) -> Value | None:
        text = scalar(node)
        if not isinstance(node, yaml.ScalarNode) or "\0" in (text or ""):
            self.search.error(self._at(node), f"expected text in `{key}`")
            return None
        return Value(text, self._at(node)) if text else None

    def _filled(self, value: Value, name: str, arguments: Mapping[str, str]) -> Value:
        try:
            return value._replace(text=Template(value.text).substitute(arguments))
        except KeyError as error:
            message = f"build arg set `{name}` has no `{error.args[0]}`"
            self.search.error(value.place, message, did_you_mean(error.args[0], arguments))
        except ValueError:
            self.search.error(value.place, "this `$` starts no build arg", "write `$$` for a `$`")
        return value

    def _at(self, node: yaml.Node) -> Location:
        return Location(self.path, line_of(node))
