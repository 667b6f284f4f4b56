"""YAML, templated or not, whose scalars keep their lines."""

import json
import re

import yaml

from engine_pins.findings import InputError
from engine_pins.formats import yaml_nodes
from engine_pins.formats.pasted import find_pasted, with_plain_spaces
from engine_pins.formats.shell_text import Traced
from engine_pins.formats.text import Text

_ACTION = r"""\$?\{\{(?>"[^"\n]*"|[^{]|\{(?!\{)){0,2000}?\}\}|\{%.{0,2000}?%\}"""
_CONTROL = r"\{%|\{\{-?\s*(?:(?:if|else|end|range|with|define)\b|/\*|\$\w+\s*:?=)"


class YamlText:
    """The documents of some YAML, and the traced text of each of their nodes."""

    def __init__(self, source: Traced) -> None:
        """Raises InputError if it is not YAML."""
        self.path = source.origin.path
        self.source = without_templates(source)
        try:
            self.documents = yaml_nodes.compose(Text(self.source.text), self.path)
        except InputError as error:
            raise _blaming_pasted(error, self.source) from error

    def text(self, node: yaml.Node | None) -> Traced:
        """A scalar's value. Empty for any other node."""
        value = yaml_nodes.scalar(node)
        if node is None or not value:
            return Traced()
        written = self.source[node.start_mark.index : node.end_mark.index]
        if getattr(node, "style", None) in ("|", ">"):
            written = written[written.text.find("\n") + 1 :]
        return written.decoded_as(value)

    def texts(self, node: yaml.Node | None) -> list[Traced]:
        return [self.text(item) for item in yaml_nodes.items(node)]

    def as_json(self, node: yaml.Node) -> Traced:
        origin = self.source.origins[min(node.start_mark.index, len(self.source) - 1)]
        if not isinstance(node, yaml.MappingNode):
            is_text = node.tag.endswith(":str")
            return Traced.at(json.dumps(node.value if is_text else 0, ensure_ascii=False), origin)
        members = (
            self.as_json(key) + Traced.at(":", origin) + self.as_json(value)
            for key, value in yaml_nodes.pairs(node).values()
            if key.tag.endswith(":str")
        )
        return Traced.at("{", origin) + Traced.join(members, ",") + Traced.at("}", origin)

    def as_keywords(self, node: yaml.Node) -> list[tuple[Traced, Traced]]:
        """A mapping's keys and values. Frameworks drop a null before the engine sees it."""
        keywords = []
        for key, value in yaml_nodes.pairs(node).values():
            if not value.tag.endswith(":null"):
                is_mapping = isinstance(value, yaml.MappingNode)
                keywords.append(
                    (self.text(key), self.as_json(value) if is_mapping else self.text(value))
                )
        return keywords

    def as_flags(self, node: yaml.Node | None) -> list[Traced]:
        """A mapping of options, as the command line that it stands for."""
        words = []
        for key, value in yaml_nodes.pairs(node).values():
            name = self.text(key)
            if not name:
                continue
            flag = name if name.text.startswith("-") else Traced.at("--", name.origin) + name
            if value.tag.endswith(":bool"):
                # The engine drops a false option, or negates it: either way it can't be wrong.
                words += [flag] if value.value.lower() in ("true", "yes", "on") else []
            elif isinstance(value, yaml.MappingNode):
                words += [flag, self.as_json(value)]
            elif isinstance(value, yaml.SequenceNode):
                words += [flag, *self.texts(value)] if value.value else []
            else:
                words += [flag, self.text(value)]
        return words


def _blaming_pasted(error: InputError, source: Traced) -> InputError:
    """YAML takes an odd space for a letter, and then complains of something else."""
    odd = [each for each in find_pasted(source.text) if each.typed == " "]
    if not odd:
        return error
    try:
        yaml_nodes.compose(Text(with_plain_spaces(source.text)), source.origin.path)
    except InputError:
        return error
    line = source.text.count("\n", 0, odd[0].offset) + 1
    return InputError.at(source.origin.path, line, f"this is not valid YAML: it has {odd[0]}")


def without_templates(source: Traced) -> Traced:
    """Keep every branch of a Helm or Jinja template. What it fills in is known only at run time."""
    if "{{" not in source.text and "{%" not in source.text:
        return source
    source = source.sub(r"\{\{-? */\*(?s:.*?)\*/ *-?\}\}", "")
    # No blank line may be left, since it would end a command that a `\` continues.
    source = source.sub(rf"(?m)^[ \t]*(?=(?:{_CONTROL}))(?:{_ACTION})[ \t]*\n", "")

    def replacement(match: re.Match[str]) -> Traced:
        text, start, end = source.text, match.start(), match.end()
        before = text[text.rfind("\n", 0, start) + 1 : start]
        after = text[end : text.find("\n", end) + 1 or len(text)]
        is_alone = not before.strip() and not after.strip()
        if re.match(_CONTROL, match[0]) or (is_alone and not match[0].startswith("$")):
            return Traced()
        if re.search(r"\bnindent\b", match[0]):
            return Traced()
        return Traced.unknown("", source.origins[start])

    return source.sub(_ACTION, replacement)
