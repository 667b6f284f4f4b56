"""Sites in YAML where the package's name and its version are under separate keys."""

import re
from collections.abc import Iterator

from yaml import MappingNode, Node

from engine_pins.formats.text import Text
from engine_pins.formats.yaml_nodes import compose, descend, get, items, pairs, scalar
from engine_pins.workspace.sites.images import tag_sites
from engine_pins.workspace.sites.site import Site, Span
from engine_pins.workspace.sites.site_file import SiteFile, blank, blank_matches
from engine_pins.workspace.sites.variables import value_sites
from engine_pins.workspace.sites.versions import whole

_TEMPLATE_ACTION = r"\{\{(?:(?!\}\}).)*+\}\}|\{%(?:(?!%\}).)*+%\}"
_NO_IMAGE = "nothing here names the image"


def key_sites(file: SiteFile) -> Iterator[Site]:
    text = _without_templates(_relevant_documents(file))
    for mapping in _mappings(file, text):
        yield from _mapping_sites(file, mapping)
        if values := _chart_values(file, text, mapping):
            for inner in _mappings(file, values):
                yield from _mapping_sites(file, inner)


def _relevant_documents(file: SiteFile) -> str:
    """The rest is blanked: an operator's bundle has megabytes of other documents."""
    sign = "|".join([file.name, *map(whole, file.old)])
    documents = re.split(r"(?m)^(?=---\s)", file.text.content)
    return "".join(text if re.search(sign, text) else blank(text) for text in documents)


def _without_templates(content: str) -> str:
    """Helm's and Jinja's actions, covered at the same offsets so that the rest is YAML."""
    content = blank_matches(rf"(?ms)^(?:[ \t]*(?:{_TEMPLATE_ACTION}))+[ \t\r]*$", content)
    return re.sub(_TEMPLATE_ACTION, lambda action: "x" * len(action[0]), content)


def _mappings(file: SiteFile, text: str) -> list[Node]:
    nodes = descend(compose(Text(text), file.path))
    return [node for node in nodes if isinstance(node, MappingNode)]


def _chart_values(file: SiteFile, text: str, mapping: Node) -> str | None:
    """Argo CD and k3s hold a chart's values in a string. Gives it at its own offsets."""
    values = get(mapping, "values") or get(mapping, "valuesContent")
    if values is None or getattr(values, "style", None) != "|":
        return None
    start = text.find("\n", values.start_mark.index) + 1
    inner = text[start : values.end_mark.index]
    return blank(text[:start]) + inner if start and file.is_named_in(inner) else None


def _mapping_sites(file: SiteFile, mapping: Node) -> Iterator[Site]:
    for key, (_, value) in pairs(mapping).items():
        yield from _image_sites(file, mapping, key, value)
        yield from _variable_sites(file, mapping, key, value)
        if file.old:
            yield from _mentions(file, mapping, key, value)


def _image_sites(file: SiteFile, mapping: Node, key: str, tag: Node) -> Iterator[Site]:
    image = _image_tagged_by(key, mapping)
    span = _span(file, tag) if image else None
    if image and span:
        has_digest = bool(_text(mapping, "digest")) or "@sha256" in tag.value
        for site in tag_sites(file, image, span, has_digest=has_digest):
            yield _unless_shared(file, tag, site)


def _image_tagged_by(key: str, mapping: Node) -> str | None:
    """Helm's `repository` beside `tag`, Kustomize's `newName`, `x_image` beside `x_image_tag`."""
    tag_key = re.fullmatch(r"(.*?)[-_]?(?:[Tt]ag|TAG)", key)
    if not tag_key and key != "version":
        return None
    registry = _text(mapping, "registry")
    stem = tag_key[1] if tag_key else ""
    keys = [stem, f"{stem}Name", f"{stem}Repository", f"{stem}_repository"]
    keys += ["repository", "repo", "image"]
    if tag_key or registry:
        keys.append("name")
    for other in keys:
        if repository := _text(mapping, other):
            image = f"{registry}/{repository}".strip("/")
            return image if "/" in image else None
    return None


def _variable_sites(file: SiteFile, mapping: Node, key: str, value: Node) -> Iterator[Site]:
    """An `env` item, a workflow's input, and `version` below a key named for the package."""
    settings: list[tuple[str, Node | None]] = []
    if key == "value":
        settings = [(_text(mapping, "name"), value)]
    elif file.is_named_in(key):
        settings = [(key, get(value, "default")), (f"{key}.version", get(value, "version"))]
    for variable, node in settings:
        if node and (span := _span(file, node)):
            for site in value_sites(file, variable, span):
                yield _unless_shared(file, node, site)


def _mentions(file: SiteFile, mapping: Node, key: str, value: Node) -> Iterator[Site]:
    """Tags and versions that nothing beside them shows to be the package's."""
    name, repository = _text(mapping, "name"), _text(mapping, "repository")
    if file.is_named_alone_in(key):
        for tag in (get(value, "tag"), get(value, "image", "tag")):
            yield from _mention(file, key, tag, _NO_IMAGE)
        for item in (*items(value), *items(get(value, "options"))):
            yield from _mention(file, key, item, "it is one of a list of versions")
    elif key == "image" and not any(get(value, other) for other in ("repository", "repo", "name")):
        yield from _mention(file, "image.tag", get(value, "tag"), _NO_IMAGE)
    elif key == "value" and name.endswith("image.tag"):
        yield from _mention(file, name, value, _NO_IMAGE)
    elif key == "newTag" and file.is_named_alone_in(name):
        yield from _mention(file, key, value, "another image replaces the package's")
    elif key == "ref" and re.search(rf"/{file.name}$", repository):
        yield from _mention(file, repository, value, "the repository may be a fork")
    elif key == "appVersion" and file.is_named_in(file.code):
        yield from _mention(file, key, value, "it may be the default tag")


def _mention(file: SiteFile, key: str, node: Node | None, why_manual: str) -> Iterator[Site]:
    if node and (span := _span(file, node)) and re.match(r"v?\d", node.value):
        yield file.site("mention", f"{key}: {node.value}", span, node.value, why_manual)


def _unless_shared(file: SiteFile, node: Node, site: Site) -> Site:
    is_anchored = file.code[node.start_mark.index] == "&"
    return site._replace(why_manual="other keys may share its anchor") if is_anchored else site


def _text(mapping: Node, key: str) -> str:
    return scalar(get(mapping, key)) or ""


def _span(file: SiteFile, node: Node) -> Span | None:
    """Where a scalar's own characters are, inside any quotes."""
    if not isinstance(node.value, str) or not node.value:
        return None
    start = file.code.rfind(node.value, node.start_mark.index, node.end_mark.index)
    return (start, start + len(node.value)) if start >= 0 else None
