"""Kubernetes, Helm, Compose and CI YAML, where a name and its version can be separate keys."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from engine_pins.formats.text import Text
from engine_pins.workspace.sites.images import names_other_product, tag_sites
from engine_pins.workspace.sites.scripts import script_sites
from engine_pins.workspace.sites.site import Site, Source, blank
from engine_pins.workspace.sites.variables import value_sites

if TYPE_CHECKING:
    from yaml import Node

_Pairs = dict[str, tuple["Node", "Node"]]
_NO_IMAGE = "nothing here names the image"


def manifest_sites(source: Source) -> Iterator[Site]:
    yield from script_sites(source)
    if not _has_split_site(source):
        return
    yield from _split_sites(source, _without_templates(source))


def _split_sites(source: Source, text: Text, *, is_nested: bool = False) -> Iterator[Site]:
    from engine_pins.formats.yaml_nodes import compose, descend, pairs

    for node in descend(compose(text, source.path)):
        mapping = pairs(node)
        yield from _split_images(source, mapping)
        yield from _split_variables(source, mapping)
        if source.wants_hints:
            yield from _split_hints(source, mapping)
        # Argo CD and k3s hold a chart's values in a string.
        _, values = mapping.get("values") or mapping.get("valuesContent") or (None, None)
        if values and getattr(values, "style", None) == "|" and not is_nested:
            start = text.content.find("\n", values.start_mark.index) + 1
            inner = blank(text.content[:start]) + text.content[start : values.end_mark.index]
            if start and source.mentions(inner):
                yield from _split_sites(source, Text(inner), is_nested=True)


def _has_split_site(source: Source) -> bool:
    """Most files show no sign of one, and are spared the parser and its import."""
    name, version = source.folded_name, r"""["']?:\s+(?:\*|["']?v?\d+\.\d)"""
    tag = r"""tag["']?:\s+(?:[>|]-?\s+|&\S+\s+)?"""
    signs = [
        rf"{tag}(?:\*|\S*\d\.\d)",
        rf"version(?<!\wversion){version}",
        rf"{name}[\w-]*(?:(?<!ser)ver|versions?|tag|ref|release|branch|commit)"
        r"""["']?(?::\s*[\n\[{]|\s*[\n,}])""",
    ]
    if source.wants_hints:
        signs += [
            rf"{tag}\S*\d",
            rf"\b(?:appversion|ref){version}",
            rf"{name}:\s+[-\[]",
            r"\.tag\b",
        ]
    return any(re.search(sign, source.folded) for sign in signs)


def _without_templates(source: Source) -> Text:
    """Helm's and Jinja's actions, blanked at the same offsets so that the rest is YAML."""
    action = r"\{\{(?:(?!\}\}).)*+\}\}|\{%(?:(?!%\}).)*+%\}"
    content = source.text.content
    content = re.sub(rf"(?ms)^(?:[ \t]*(?:{action}))+[ \t\r]*$", lambda m: blank(m[0]), content)
    return Text(re.sub(action, lambda found: "x" * len(found[0]), content))


def _split_images(source: Source, mapping: _Pairs) -> Iterator[Site]:
    """Helm's `repository` with `tag`, Kustomize's `newTag`, `x_image` with `x_image_tag`."""
    for key, (_, node) in mapping.items():
        tag = re.fullmatch(r"(.*?)[-_]?(?:[Tt]ag|TAG)|version", key)
        if not tag or not (span := _span(source, node)):
            continue
        stem = tag[1] or ""
        names = (stem, f"{stem}Name", f"{stem}Repository", f"{stem}_repository")
        is_image = tag[1] is not None or "registry" in mapping
        keys = (*names, "repository", "repo", "image") + (("name",) if is_image else ())
        repository = next(filter(None, (_text(mapping, name) for name in keys)), None)
        if repository and "/" in (image := f"{_text(mapping, 'registry')}/{repository}".strip("/")):
            has_digest = bool(_text(mapping, "digest")) or "@sha256" in node.value
            for site in tag_sites(source, image, span, has_digest=has_digest):
                yield _unless_shared(source, node, site)


def _split_variables(source: Source, mapping: _Pairs) -> Iterator[Site]:
    """`env` items, a workflow's inputs, and keys below one named for the package."""
    from engine_pins.formats.yaml_nodes import get

    if "value" in mapping and (span := _span(source, mapping["value"][1])):
        for site in value_sites(source, _text(mapping, "name"), span):
            yield _unless_shared(source, mapping["value"][1], site)
    for key, (_, node) in mapping.items():
        if not source.mentions(key):
            continue
        named = [(key, get(node, "default")), (f"{key}.version", get(node, "version"))]
        for variable, value in named:
            if value and (span := _span(source, value)):
                for site in value_sites(source, variable, span):
                    yield _unless_shared(source, value, site)


def _split_hints(source: Source, mapping: _Pairs) -> Iterator[Site]:
    """Tags and versions that nothing beside them shows to be the package's."""
    from engine_pins.formats.yaml_nodes import get, items

    def is_ours(name: str) -> bool:
        return source.mentions(name) and not names_other_product(source, name)

    name, repository = _text(mapping, "name"), _text(mapping, "repository")
    for key, (_, node) in mapping.items():
        if is_ours(key):
            for value in (get(node, "tag"), get(node, "image", "tag")):
                yield from _hints(source, key, value, _NO_IMAGE)
            for value in (*items(node), *items(get(node, "options"))):
                yield from _hints(source, key, value, "it is one of a list of versions")
        elif key == "image" and not any(get(node, k) for k in ("repository", "repo", "name")):
            yield from _hints(source, "image.tag", get(node, "tag"), _NO_IMAGE)
        elif key == "value" and name.endswith("image.tag"):
            yield from _hints(source, name, node, _NO_IMAGE)
        elif key == "newTag" and is_ours(name):
            yield from _hints(source, key, node, "another image replaces the package's")
        elif key == "ref" and re.search(rf"/{source.name}$", repository):
            yield from _hints(source, repository, node, "the repository may be a fork")
        elif key == "appVersion" and source.mentions(source.code):
            yield from _hints(source, key, node, "it may be the default tag")


def _hints(source: Source, key: str, node: "Node | None", doubt: str) -> Iterator[Site]:
    if node and (span := _span(source, node)) and re.match(r"v?\d", node.value):
        yield source.site("hint", f"{key}: {node.value}", span, node.value, doubt)


def _unless_shared(source: Source, node: "Node", site: Site) -> Site:
    is_anchored = source.code[node.start_mark.index] == "&"
    return site._replace(doubt="other keys may share its anchor") if is_anchored else site


def _text(mapping: _Pairs, key: str) -> str:
    from engine_pins.formats.yaml_nodes import scalar

    return scalar(mapping[key][1] if key in mapping else None) or ""


def _span(source: Source, node: "Node") -> tuple[int, int] | None:
    """Where a scalar's own characters are, inside any quotes."""
    if not isinstance(node.value, str) or not node.value:
        return None
    start = source.code.rfind(node.value, node.start_mark.index, node.end_mark.index)
    return (start, start + len(node.value)) if start >= 0 else None
