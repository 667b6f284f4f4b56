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

MAX_VALUE_CHARACTERS = 50_000
"""What variables may add to one command or value. Past it, they count as unknown."""

_WORD_COST = 10  # An element is as much work as this many characters.
_WORD = re.compile(r"\S+")
_PARAMETER = re.compile(
    r"(?s)\$\{?(!?)(\w+|[@*])(?:\[([^]]*)\])?(?::(\d{1,6})(?::(\d{1,6}))?)?(@Q|:?[-=+?])?(.*?)\}?"
)
_BREAK = "\ue002"  # Ends a word.
_QUOTED = "\ue003"  # Keeps a word that is otherwise empty.
_EXPANSIONS = ("simple_expansion", "expansion", "command_substitution", "arithmetic_expansion")


@cache
def _bash() -> Language:
    return Language(tree_sitter_bash.language())


def parse(script: Traced) -> Node:
    # The grammar misreads a comment in backticks, which is how people annotate a long command.
    source = re.sub(rb"`#[^`\n]*`", lambda match: b" " * len(match[0]), script.for_parser())
    # In arithmetic, it would take the mark of a run-time value for a syntax error.
    source = re.sub(rb"\(\([^()\n]*\)\)", lambda match: match[0].replace(b".", b"_"), source)
    return Parser(_bash()).parse(source).root_node


def source_of(node: Node, script: Traced) -> Traced:
    return script[node.start_byte : node.end_byte]


class Expander:
    """One reading of some words, which takes the `choice`-th value of every variable."""

    def __init__(
        self,
        script: Traced,
        variables: Variables,
        substitute: Callable[[Node, "Expander"], Traced | None] = lambda node, expander: None,
        choice: int = 0,
    ) -> None:
        self.script = script
        self.variables = variables
        self.substitute = substitute
        """Gives the output of a command substitution, where that is known."""
        self.choice = choice
        self.choices = 1
        """How many readings it takes to see every value of the variables met so far."""
        self.spent = 0
        """How many characters those variables have put in."""

    def words(self, nodes: Sequence[Node]) -> Value:
        pieces, end = [], None
        for node in nodes:
            if node.type != "comment":
                if end is None or self.script.text[end : node.start_byte] not in ("", "\\\n"):
                    pieces.append(self._mark(_BREAK, node))
                pieces.append(self._expand(node, split=True))
                end = node.end_byte
        words = Traced.join(pieces).find_all(f"[^{_BREAK}]+")
        return tuple(word.sub(_QUOTED, "") for word in words)

    def string(self, node: Node) -> Traced:
        return self._expand(node, split=False).sub(_QUOTED, "").sub(_BREAK, " ")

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
        outer, self.script = self.script, script
        expanded = self.string(string).sub(stand_in, '"')
        self.script = outer
        return expanded

    def assigned(self, name: Traced, node: Node | None, *, appends: bool) -> Value:
        """A variable after `name=`, `name+=` or `name[key]=`. Keyed elements are also put apart."""
        array, _, subscript = name.text.removesuffix("]").partition("[")
        old = (self.lookup(array) or ()) if appends or subscript else ()
        is_array = node is not None and node.type == "array"
        items = self.words(node.named_children) if node and is_array else ()
        new = self.string(node) if node and not is_array else Traced()
        if self.spent > MAX_VALUE_CHARACTERS:
            return (Traced.unknown(array, name.origin),)
        if is_array:
            return (*old, *(self._keyed(array, item) for item in items))
        if not subscript:
            return (Traced.join([*old[:1], new]),)
        key = self.key(subscript)
        if re.fullmatch(r"\d{1,6}", key) and int(key) < len(old):
            before, item, after = old[: int(key)], old[int(key)], old[int(key) + 1 :]
            return (*before, item + new if appends else new, *after)
        (replaced,) = self.lookup(f"{array}[{key}]") or (Traced(),)
        new = replaced + new if appends else new
        self.variables[f"{array}[{key}]"] = ((new,),)
        return (*(item for item in old if item != replaced), new)

    def _keyed(self, array: str, item: Traced) -> Traced:
        if key := re.match(r"\[([^]]+)\]=", item.text):
            item = item[key.end() :]
            self.variables[f"{array}[{key[1]}]"] = ((item,),)
        return item

    def lookup(self, name: str) -> Value | None:
        return self._choose(self.variables.get(name, ()))

    def key(self, subscript: str) -> str:
        """A subscript without its quotes, and with the variables that hold only one name."""

        def known(match: re.Match[str]) -> str:
            values = self.variables.get(match[1], ())
            text = " ".join(item.text[:100] for value in values for item in value)
            # A number may be a counter, which arithmetic changes unseen.
            return text if re.fullmatch(r"[A-Za-z_][-\w./]*", text) else match[0]

        return re.sub(r"\$\{?(\w+)\}?", known, re.sub("[\"']", "", subscript))

    def _choose(self, values: Sequence[Value]) -> Value | None:
        if not values or self.spent > MAX_VALUE_CHARACTERS:
            return None
        self.choices = max(self.choices, len(values))
        value = values[min(self.choice, len(values) - 1)]
        self.spent += sum(map(len, value)) + _WORD_COST * len(value)
        return value if self.spent <= MAX_VALUE_CHARACTERS else None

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
                output = self.substitute(node, self)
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
        is_array = re.search(r"\$\{?@|\[@\]", source_of(node, self.script).text)
        return Traced.join(pieces if is_array else [self._mark(_QUOTED, node), *pieces])

    def _parameter(self, node: Node, *, split: bool) -> Traced:
        text = source_of(node, self.script).text.strip()
        parts = _PARAMETER.fullmatch(text)
        if parts is None:
            return self._unknown("", node)
        is_indirect, name, subscript, offset, length, operator, rest = parts.groups()
        is_list = (subscript or name) in ("@", "*")
        if (rest and not operator) or (offset and not is_list) or (is_indirect and subscript):
            return self._unknown(name, node)
        if is_indirect:
            name = self.key(f"${name}")
        items = self._elements(name, subscript)
        if items and offset:
            items = items[max(int(offset) - (not subscript), 0) :][
                : int(length) if length else None
            ]
        if items and operator == "@Q":
            items = tuple(map(quoted, items))
        if items and (subscript or name) == "@" and not split:
            value: Traced | None = Traced.join(
                (item or self._mark(_QUOTED, node) for item in items), _BREAK
            )
        else:
            value = None if items is None else Traced.join(items, " ")
        is_empty = value is not None and not value and (operator or "").startswith(":")
        if operator and operator[-1] == "+":
            return Traced() if is_empty else self._operand(node, split=split)
        if operator and operator[-1] in "-=" and rest and (value is None or is_empty):
            default = self._operand(node, split=split)
            if operator[-1] == "=":
                self.variables[name] = ((default.sub(_QUOTED, "").sub(_BREAK, " "),),)
            return default
        return self._unknown(name, node) if value is None else _split(value, split)

    def _elements(self, name: str, subscript: str | None) -> Value | None:
        if name.isdecimal():
            name, subscript = "@", str(int(name[:6]) - 1)
        if (subscript or name) in ("@", "*"):
            return self.lookup(name if subscript else "@")
        key = self.key(subscript or "0")
        if self.variables.get(f"{name}[{key}]"):
            return self.lookup(f"{name}[{key}]")
        if re.fullmatch(r"\d{1,6}", key):
            value = self.lookup(name)
            return value and value[int(key) : int(key) + 1]
        # Any element may be meant. Only one with a flag tells what it is wherever it stands.
        items = dict.fromkeys(item for value in self.variables.get(name, ()) for item in value)
        return self._choose([(item,) for item in items if re.search(r"(?<!\S)--\w", item.text)])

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


def quoted(word: Traced) -> Traced:
    """As a shell must be given it, to read the same word again."""
    if not word:
        return word
    quote = Traced.at("'", word.origin)
    return quote + word.sub("'", "'\\''") + quote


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
    return value.sub(r"[ \t\n]+", _BREAK) if split else value
