"""Expand shell words as far as the script's own text allows. Nothing is run."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from engine_pins.formats.shell_text import Traced

Value = tuple[Traced, ...]
"""An array's elements. A plain variable has one."""

Variables = dict[str, tuple[Value, ...]]
"""The values that each variable may have, one for each way through the script."""

MAX_VALUE_CHARACTERS = 200_000

_WORD = re.compile(r"\S+")
_BREAK = "\ue002"  # Ends a word.
_QUOTED = "\ue003"  # Keeps a word that is otherwise empty.
_EXPANSIONS = ("simple_expansion", "expansion", "command_substitution", "arithmetic_expansion")


@cache
def _bash() -> Language:
    return Language(tree_sitter_bash.language())


def parse(script: Traced) -> Node:
    # The grammar misreads a comment in backticks, which is how people annotate a long command.
    source = re.sub(rb"`#[^`\n]*`", lambda match: b" " * len(match[0]), script.for_parser())
    return Parser(_bash()).parse(source).root_node


def source_of(node: Node, script: Traced) -> Traced:
    return script[node.start_byte : node.end_byte]


class Expander:
    """One reading of some words, which takes the `choice`-th value of every variable."""

    def __init__(
        self,
        script: Traced,
        variables: Variables,
        substitute: Callable[[Node, Traced], Traced | None] = lambda node, script: None,
        choice: int = 0,
    ) -> None:
        self.script = script
        self.variables = variables
        self.substitute = substitute
        """Gives the output of a command substitution, where that is known."""
        self.choice = choice
        self.choices = 1
        """How many readings it takes to see every value of the variables met so far."""

    def words(self, nodes: Sequence[Node]) -> Value:
        pieces, end = [], None
        for node in nodes:
            if node.type != "comment":
                if end is None or self.script.text[end : node.start_byte] not in ("", "\\\n"):
                    pieces.append(self._mark(_BREAK, node))
                pieces.append(self._expand(node, split=True))
                end = node.end_byte
        return tuple(word.sub(_QUOTED, "") for word in self._join(pieces).find_all(f"[^{_BREAK}]+"))

    def string(self, node: Node) -> Traced:
        return self._join([self._expand(node, split=False)]).sub(_QUOTED, "").sub(_BREAK, " ")

    def heredoc(self, redirect: Node) -> Traced:
        parts = {child.type: child for child in redirect.children}
        if "heredoc_body" not in parts or "heredoc_start" not in parts:
            return Traced()
        start = self.script.text.rfind("\n", 0, parts["heredoc_body"].start_byte) + 1
        body = self.script[start : parts["heredoc_body"].end_byte]
        if "<<-" in parts:
            body = body.sub(r"(?m)^\t+", "")
        if re.search(r"""['"\\]""", source_of(parts["heredoc_start"], self.script).text):
            return body
        return self.interpolate(body)

    def interpolate(self, text: Traced) -> Traced:
        """Expand text in which, as in a here-document, quotes are ordinary characters."""
        if not re.search(r"[$`\\]", text.text):
            return text
        quote, stand_in = Traced.at('"', text.origin), "\ue004"
        script = Traced.at(": ", text.origin) + quote + text.sub('"', stand_in) + quote
        command = parse(script).named_children[0]
        string = command.child_by_field_name("argument")
        if string is None or string.end_byte != len(script):
            return text
        inner = Expander(script, self.variables, self.substitute, self.choice)
        expanded = inner.string(string).sub(stand_in, '"')
        self.choices = max(self.choices, inner.choices)
        return expanded

    def lookup(self, name: str) -> Value | None:
        values = self.variables.get(name)
        if not values:
            return None
        self.choices = max(self.choices, len(values))
        return values[min(self.choice, len(values) - 1)]

    def _expand(self, node: Node, *, split: bool) -> Traced:
        source = source_of(node, self.script)
        match node.type:
            case "raw_string":
                return self._mark(_QUOTED, node) + source[1:-1]
            case "ansi_c_string":
                return source[2:-1].sub(r"\\[nt]", " ").unescaped(".")
            case "string":
                return self._double_quoted(node)
            case "concatenation" | "command_name" | "translated_string":
                return Traced.join(self._expand(child, split=split) for child in node.children)
            case "simple_expansion" | "expansion":
                return self._parameter(node, split=split)
            case "command_substitution" | "process_substitution" | "arithmetic_expansion":
                output = self.substitute(node, self.script)
                return self._unknown("", node) if output is None else _split(output, split)
        return source.unescaped(".")

    def _double_quoted(self, node: Node) -> Traced:
        pieces, position = [], node.start_byte + 1
        for child in node.children:
            if child.type in _EXPANSIONS:
                # The grammar counts the blanks before an expansion as part of it.
                start = child.end_byte - len(source_of(child, self.script).text.lstrip())
                pieces.append(self.script[position:start].unescaped(r'[$`"\\]'))
                pieces.append(self._expand(child, split=False))
                position = child.end_byte
        pieces.append(self.script[position : node.end_byte - 1].unescaped(r'[$`"\\]'))
        is_array = re.search(r"\$@|\[@\]", source_of(node, self.script).text)
        return Traced.join(pieces if is_array else [self._mark(_QUOTED, node), *pieces])

    def _parameter(self, node: Node, *, split: bool) -> Traced:
        text = source_of(node, self.script).text.strip()
        parts = re.fullmatch(r"(?s)\$\{?(\w+|[@*])(?:\[([^]]*)\])?(:?[-=+?])?(.*?)\}?", text)
        if parts is None:
            return self._unknown("", node)
        name, subscript, operator, rest = parts.groups()
        if rest and not operator:
            return self._unknown(name, node)
        value = self._elements(name, subscript, node, split=split)
        is_empty = value is not None and not value and (operator or "").startswith(":")
        if operator and operator[-1] == "+":
            return Traced() if is_empty else self._operand(node, split=split)
        if operator and operator[-1] in "-=" and rest and (value is None or is_empty):
            default = self._operand(node, split=split)
            if operator[-1] == "=":
                self.variables[name] = ((default.sub(_QUOTED, "").sub(_BREAK, " "),),)
            return default
        return self._unknown(name, node) if value is None else _split(value, split)

    def _elements(
        self, name: str, subscript: str | None, node: Node, *, split: bool
    ) -> Traced | None:
        if name in ("@", "*"):
            name, subscript = "@", name
        elif name.isdecimal():
            name, subscript = "@", str(int(name[:6]) - 1)
        value = self.lookup(name)
        if value is None:
            return None
        if subscript == "@" and not split:
            return Traced.join((item or self._mark(_QUOTED, node) for item in value), _BREAK)
        if subscript in ("@", "*"):
            return Traced.join(value, " ")
        position = subscript or "0"
        if not re.fullmatch(r"\d{1,6}", position):
            return None
        return value[int(position)] if int(position) < len(value) else Traced()

    def _operand(self, node: Node, *, split: bool) -> Traced:
        """The `word` of `${name:-word}`."""
        operator = node.child_by_field_name("operator")
        pieces, position = [], operator.end_byte if operator else node.end_byte
        for child in node.named_children:
            for part in child.children if child.type == "concatenation" else [child]:
                if part.start_byte >= position:
                    piece = self._expand(part, split=split)
                    pieces.append(_split(self.script[position : part.start_byte], split))
                    pieces.append(_split(piece, split and part.type == "word"))
                    position = part.end_byte
        return Traced.join(pieces)

    def _join(self, pieces: Iterable[Traced]) -> Traced:
        joined = Traced.join(pieces)
        return joined if len(joined) <= MAX_VALUE_CHARACTERS else Traced.unknown("", joined.origin)

    def _mark(self, mark: str, node: Node) -> Traced:
        return Traced(mark, (self.script.origins[min(node.start_byte, len(self.script) - 1)],))

    def _unknown(self, label: str, node: Node) -> Traced:
        return Traced.unknown(label, self._mark(" ", node).origin)


def split_words(text: Traced, variables: Variables) -> Value | None:
    """The words of a command that no shell runs, so a newline is a blank. None for a script."""
    if not text:
        return ()
    script = Traced.at("words=(", text.origin) + text + Traced.at("\n)", text.origin)
    root = parse(script)
    array = root.named_children[0].child_by_field_name("value")
    if root.has_error or array is None or array.end_byte != len(script):
        return None
    return Expander(script, variables).words(array.named_children)


def covering(values: Iterable[Value]) -> tuple[Value, ...]:
    """Drop each value whose words are all in others, so that branches don't multiply them."""
    distinct = list(dict.fromkeys(values))
    if len(distinct) < 2:
        return tuple(distinct)
    words = [
        {(m[0], item.origins[m.start()].line) for item in value for m in _WORD.finditer(item.text)}
        for value in distinct
    ]
    seen: set[object] = set()
    kept: list[int] = []
    for position in sorted(range(len(distinct)), key=lambda position: -len(words[position])):
        if not kept or not words[position] <= seen:
            kept.append(position)
            seen |= words[position]
    return tuple(distinct[position] for position in sorted(kept))


def _split(value: Traced, split: bool) -> Traced:
    return value.sub(r"\s+", _BREAK) if split else value
