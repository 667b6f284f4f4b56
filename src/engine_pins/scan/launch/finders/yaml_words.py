"""The words of a command in YAML, with the variables that Compose or Kubernetes fills in."""

import re
from dataclasses import dataclass, field, replace

import yaml

from engine_pins.formats.pasted import as_typed
from engine_pins.formats.shell_text import Traced
from engine_pins.formats.shell_words import Expander, Variables, split_words
from engine_pins.formats.yaml_nodes import get, items, pairs, scalar
from engine_pins.scan.launch.finders.yaml_text import YamlText

_FLAG_OR_MODEL = re.compile(r"-|\w[-\w]*/(?=.*\d)[-\w.]+(?<!\.sh)(?<!\.py)\Z")


@dataclass(frozen=True, slots=True)
class WordReader:
    """Reads commands with the variables that the enclosing mappings set."""

    source: YamlText
    is_compose: bool
    variables: Variables = field(default_factory=dict)

    def inside(self, node: yaml.Node) -> "WordReader":
        """With the variables that a mapping sets."""
        named = []
        for block in (get(node, "env"), get(node, "environment"), get(node, "envs")):
            named += [(name, self.source.text(value)) for name, (_, value) in pairs(block).items()]
            for item in items(block):
                name, equals, _ = (scalar(item) or "").partition("=")
                if equals:
                    named.append((name, self.source.text(item)[len(name) + 1 :]))
                else:
                    value = self.source.text(get(item, "value"))
                    named.append((scalar(get(item, "name")) or "", value))
        own = {name: ((value,),) for name, value in named if value and "$" not in value.text}
        return replace(self, variables={**self.variables, **own})

    def words(self, node: yaml.Node | None) -> list[Traced] | None:
        """Of a list or of one string. None for a string that is a script."""
        if not isinstance(node, yaml.ScalarNode):
            return [word for text in self.source.texts(node) for word in self.item(text)]
        text = self.source.text(node)
        text = text.sub(r"\$\$", r"\$") if self.is_compose else text
        if (words := split_words(text, {})) is not None:
            return list(words)
        return split_flags(text) if names_no_program(text.find_all(r"\S+")) else None

    def item(self, text: Traced) -> list[Traced]:
        def kubernetes(match: re.Match[str]) -> Traced:
            values = self.variables.get(match[1])
            return values[0][0] if values else Traced.unknown(match[1], text.origins[match.start()])

        def compose(match: re.Match[str]) -> Traced:
            if match[0] == "$$":
                return text.group(match)[1:]
            return Expander(text, {}).interpolate(text.group(match))

        if self.is_compose:
            text = text.sub(r"\$\$|\$\w+|\$\{[^}]*\}", compose)
        else:
            text = text.sub(r"\$\(([A-Z_][A-Z\d_]*)\)", kubernetes)
        # Many charts join the items into a shell command, so that `--flag value` is one item.
        return split_flags(text) if re.match(r"--?[-\w.]+ +\S", text.text) else [text]


def names_no_program(words: list[Traced]) -> bool:
    return bool(words and _FLAG_OR_MODEL.match(as_typed(words[0].text).lstrip()))


def split_flags(text: Traced) -> list[Traced]:
    """Flags in one string. A shell may never see them, so bare JSON keeps its quotes."""

    def quoted(match: re.Match[str]) -> Traced:
        quote = Traced.at("'", text.origins[match.start()])
        return quote + text.group(match) + quote

    protected = text.sub(r"""(?:(?<=\w )|(?<=\w=))\{\s*"[^']*?\}(?=\s+-|\s*\Z)""", quoted)
    # What a shell would refuse, such as `<name>`, is only text here.
    return list(split_words(protected, {}) or text.find_all(r"""(?:"[^"]*"|'[^']*'|\S)++"""))
