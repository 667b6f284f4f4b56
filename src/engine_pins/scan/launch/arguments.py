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
_BLANK = re.compile(r"\$[\w{(]|<[-\w ]+>|__\w+__|%\w+%|@\w+@|\A\{\w+\}\Z|\A(?:\.\.\.|…|\?\?\?)\Z")


@dataclass(slots=True)
class Argument:
    """One flag or keyword, with its values."""

    word: Traced
    """Its name as written, without keys or value."""
    name: str
    """As the engine looks it up."""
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
    """A key of a JSON object, with its value if that is a string or another object."""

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
            keys = word.group(match, 2).sub(r"\+\Z", "").find_all(r"[^.]+")
            attached = word[match.end() :] if match[3] else None
            arguments.append(Argument(word.group(match, 1), match[1], keys, attached))
        elif arguments:
            arguments[-1].following.append(word)
    return arguments


def is_known(word: Traced) -> bool:
    """False also for a variable that nothing here expands, and for a blank that `sed` fills."""
    return word.is_known and not _BLANK.search(word.text)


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


def dotted_members(argument: Argument) -> Sequence[Member]:
    """The object that `--flag.a.b value` stands for."""
    value = argument.values[0] if argument.values else Traced()
    inner = json_members(value) if value.text.startswith("{") else None
    is_text = not re.fullmatch(r"(?s)null|true|false|[-\d\[{\"].*", value.text)
    members = [Member(argument.keys[-1], value if is_text else None, inner or ())]
    for key in reversed(argument.keys[:-1]):
        members = [Member(key, None, members)]
    return members


def _members(text: YamlText, node: yaml.Node) -> Iterator[Member]:
    for key, value in pairs(node).values():
        string = text.text(value) if value.tag.endswith(":str") else None
        yield Member(text.text(key), string, list(_members(text, value)))
