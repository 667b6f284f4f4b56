"""One shell command: its words, its input and its output."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from tree_sitter import Node

from engine_pins.formats.shell_text import Traced
from engine_pins.formats.shell_words import Expander, Value, quoted


@dataclass(frozen=True, slots=True)
class Command:
    """A simple command, with its words expanded."""

    words: Value
    stdin: Traced | None = None
    """A here-document or here-string."""
    output: Traced | None = None
    """The file that it is redirected to."""


def read_command(node: Node, redirects: Sequence[Node], expander: Expander) -> Command:
    words = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
    stdin = output = None
    pending = [*node.children_by_field_name("redirect"), *redirects]
    for redirect in pending:
        if redirect.type == "heredoc_redirect":
            stdin = expander.heredoc(redirect)
            words += redirect.children_by_field_name("argument")
            pending += redirect.children_by_field_name("redirect")
        elif redirect.type == "herestring_redirect":
            stdin = expander.string(redirect.children[-1])
        elif targets := redirect.children_by_field_name("destination"):
            words += targets[1:]
            if redirect.children[0].type in (">", ">>"):
                output = expander.string(targets[0])
    return Command(expander.words(words), stdin, output)


def printed_by(words: Value) -> Traced | None:
    """The program that `which` finds, or the words that `printf` only joins into a command."""
    if words[0].text != "printf":
        return words[-1]
    form = re.fullmatch(r" ?%([qs]) ?", words[1].text) if words[2:] else None
    if not form or (" " not in form[0] and words[3:]):
        return None
    return Traced.join(map(quoted, words[2:]) if form[1] == "q" else words[2:], " ")
