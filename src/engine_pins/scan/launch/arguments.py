"""Split a launch's words into flags and their values, as the engine's parser would."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import yaml

from engine_pins.findings import InputError
from engine_pins.formats.shell_text import Traced
from engine_pins.formats.yaml_nodes import pairs
from engine_pins.scan.launch.finders.yaml_text import YamlText

_FLAG = re.compile(r"(--?[A-Za-z][^\s=.]*)((?:\.[^\s=.]*)*)(=|\Z)")


@dataclass(slots=True)
class Argument:
    word: Traced
    name: str
    """With dashes for underscores."""
    keys: list[Traced]
    """Of `--flag.a.b`."""
    attached: Traced | None
    """Of `--flag=value`."""
    following: list[Traced] = field(default_factory=list)
    """The words up to the next flag."""

    @property
    def values(self) -> list[Traced]:
        return self.following if self.attached is None else [self.attached]


@dataclass(frozen=True, slots=True)
class Member:
    key: Traced
    text: Traced | None = None
    members: Sequence["Member"] = ()


def split_arguments(words: Sequence[Traced]) -> list[Argument]:
    arguments: list[Argument] = []
    for word in words:
        # A chart may quote a value for the shell that it later joins the words for.
        word = word.sub(r"""(?s)(?:\A|(?<==))(['"])(.*)\1\Z""", partial(word.group, group=2))
        if word.text == "--":
            break
        if match := _FLAG.match(word.text):
            name = match[1].replace("_", "-") if match[1].startswith("--") else match[1]
            keys = word.group(match, 2).sub(r"\+\Z", "").find_all(r"[^.]+")
            arguments.append(Argument(word, name, keys, word[match.end() :] if match[3] else None))
        elif arguments:
            arguments[-1].following.append(word)
    return arguments


def is_known(word: Traced) -> bool:
    """False also for a variable that nothing here expands, and for a blank that `sed` fills."""
    return word.is_known and not re.search(
        r"\$[\w{(]|<[-\w ]+>|__\w+__|%\w+%|@\w+@|\A\{\w+\}\Z", word.text
    )


def json_members(value: Traced) -> Sequence[Member] | None:
    """The members of a JSON object, each at its own line. None if it is no valid object."""
    if is_known(value):
        try:
            # The engine lets a number have a unit, as in `8k`.
            json.loads(re.sub(r"(?<=\d)[kKmMgGtT]\b", "", value.text))
        except (ValueError, RecursionError):
            return None
    try:
        text = YamlText(value.sub(r"\s", " ").sub(r"\$\{\w+\}", "$x"))
    except InputError:
        return () if is_known(value) else None
    return list(_members(text, text.documents[0]))


def _members(text: YamlText, node: yaml.Node) -> Iterator[Member]:
    for key, value in pairs(node).values():
        string = text.text(value) if value.tag.endswith(":str") else None
        yield Member(text.text(key), string, list(_members(text, value)))
