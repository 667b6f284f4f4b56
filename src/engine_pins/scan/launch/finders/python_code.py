"""Launches in Python: argument lists, command strings, engine keywords and `os.environ`."""

import ast
import json
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence

from engine_pins.engines.engine import Certainty
from engine_pins.findings import InputError
from engine_pins.formats.shell_text import Traced
from engine_pins.python.source import (
    FunctionNode,
    Unparsable,
    dotted_name,
    last_name,
    parse_source,
    statements,
)
from engine_pins.scan.launch.finders.keywords import KEYWORDS, holds_keywords
from engine_pins.scan.launch.finders.python_words import Entries, Held, PythonWords, Words
from engine_pins.scan.launch.finders.scripts import Scripts
from engine_pins.scan.launch.finders.search import Search
from engine_pins.scan.launch.launch import Form

_RUNS = re.compile(
    r"(?i)(?:\w*_)?(?:popen|run|system|call|check_output|getoutput|exec\w*|spawn\w*|shell|launch)"
    r"(?:_\w+)?"
)
_ONLY_TELLS = re.compile(
    r"(?i).*(?:print|log|warn|info|debug|error|exception|exit|skip|echo|add_arg).*"
)
_COMMAND_START = re.compile(r"\s*(?:#!|(?:\w+=\S* +)*\S+ +(?:serve|run|-u?m) )")
_COMMAND_NAME = re.compile(r"(?i)(?:cmd|command|script|entrypoint)s?$")
_FILLED_HOLDER = (
    rf"""_?(?=(?:\w*_)?{KEYWORDS}\b)(?:\w*kwargs["'\]]* ?[=:]"""
    r"""|\w+["'\]]* ?(?::[^=\n]*=|[=:])\s*(?:\{|dict\())"""
)
"""What follows `engine` in the name of a dictionary of keywords that is given a value."""
_BLOCKS = ("body", "handlers", "orelse", "finalbody", "cases")


def telling_lines(search: Search, content: str) -> list[int]:
    """Where the text suggests a launch. Only the functions around these lines are read."""
    engine = search.engine
    patterns = []
    # Each pattern starts with plain text, or is tried after a substring: others are slow.
    lowered = content.lower()
    offsets = []
    for word in ("engine", engine.name):
        offsets += [match.start() for match in re.finditer(word + _FILLED_HOLDER, lowered)]
    if search.looks_like_launch(content) or engine.image in content:
        patterns += [engine.command_pattern, re.escape(engine.image), r"""["' ]--[a-z]"""]
    for prefix in engine.variable_prefixes:
        if prefix in content:
            patterns.append(rf"""{prefix}\w+["']\s*(?:\]\s*=|[:,])""")
    if engine.keyword_calls and engine.name in content:
        for name, alias in set(re.findall(r"\b([A-Z][a-z]\w+)(?: as (\w+)|\()", content)):
            if re.fullmatch(engine.keyword_calls, f"{engine.name}.{name}"):
                patterns.append(rf"\b{alias or name}\(")
    offsets += [match.start() for pattern in patterns for match in re.finditer(pattern, content)]
    line_ends = [match.start() for match in re.finditer("\n", content)] if offsets else []
    return sorted({bisect_left(line_ends, offset) + 1 for offset in offsets})


class PythonCode:
    """Goes through a file's statements in order, and through both sides of each branch."""

    def __init__(self, source: Traced, scripts: Scripts) -> None:
        self._scripts = scripts
        self._search = scripts.search
        self._words = PythonWords(source)
        self._telling = telling_lines(self._search, source.text)
        self._imports: dict[str, str] = {}
        self._commands: dict[Traced, bool] = {}
        """Strings that may be commands, and whether each is seen to be run."""
        self._dictionaries: dict[Entries, tuple[Traced, Certainty, Form]] = {}
        self._depth = 0
        """Of the branches around the statement in hand."""

    def read(self) -> None:
        source = self._words.source
        try:
            tree = parse_source("", False, source.text).tree
        except Unparsable as error:
            raise InputError.at(source.origin.path, None, f"can't parse it: {error}") from error
        self._imports = dict(_imported_names(tree))
        self._function(tree.body)
        self._record()

    def _function(self, body: Sequence[ast.stmt]) -> None:
        outer = self._words.variables
        self._words.variables, inner = dict(outer), list[ast.stmt]()
        self._block(body, inner)
        # They run later, and so see all that this body sets.
        for definition in inner:
            self._function(getattr(definition, "body", ()))
        self._words.variables = outer

    def _block(self, block: Sequence[ast.AST], definitions: list[ast.stmt]) -> None:
        for node in block:
            if isinstance(node, FunctionNode | ast.ClassDef):
                if any(node.lineno <= line <= (node.end_lineno or 0) for line in self._telling):
                    definitions.append(node)
                continue
            if isinstance(node, ast.If) and "version" in ast.unparse(node.test).lower():
                # Each side is for some releases only.
                continue
            self._statement(node)
            is_branch = not isinstance(node, ast.With | ast.AsyncWith)
            self._depth += is_branch
            for field in _BLOCKS:
                self._block(getattr(node, field, ()), definitions)
            self._depth -= is_branch

    def _statement(self, node: ast.AST) -> None:
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.expr | ast.withitem):
                self._expressions(child)
        match node:
            case (
                ast.Assign(targets=[target], value=value)
                | ast.AnnAssign(target=target, value=ast.expr() as value)
            ):
                self._assign(target, value)
            case ast.Return(value=ast.expr() as value):
                self._note_string(self._words.read(value))
            case ast.AugAssign(target=target, op=ast.Add(), value=value):
                self._extend(target, value)
            case ast.Expr(value=ast.Call(func=ast.Attribute() as method) as call):
                self._change(self._words.read(method.value), method.attr, call)
            case ast.Delete(targets=[ast.Subscript(value=owner, slice=key)]):
                if isinstance(entries := self._words.read(owner), Entries):
                    entries.items.pop(self._words.text(key).text, None)

    def _expressions(self, root: ast.AST) -> None:
        for node in ast.walk(root):
            if isinstance(node, ast.Call):
                self._call(node)
            elif isinstance(node, ast.Dict):
                self._note_entries(self._words.read(node))
            elif isinstance(node, ast.List | ast.Tuple | ast.BinOp) and _is_read(node):
                self._words.read(node)

    def _call(self, call: ast.Call) -> None:
        words, engine = self._words, self._search.engine
        keywords = words.keywords(call)
        self._note_entries(keywords)
        root, dot, rest = dotted_name(call.func).partition(".")
        callee = self._imports.get(root, root) + dot + rest
        if engine.keyword_calls and re.fullmatch(engine.keyword_calls, callee):
            self._dictionaries[keywords] = words.written(call.func), Certainty.ENGINE, Form.CALL
        if last_name(call.func) != "dict":
            # The scan of calls binds these to the callee's own parameters.
            for keyword in call.keywords:
                if keyword.arg is None and isinstance(spread := words.read(keyword.value), Entries):
                    self._dictionaries.pop(spread, None)
        if callee.endswith("environ.setdefault") and call.args:
            self._search.add_variable(words.text(call.args[0]))
        if not _RUNS.fullmatch(last_name(call.func)):
            words.read(call)
            for argument in () if _ONLY_TELLS.match(callee) else call.args:
                self._note_string(words.read(argument))
            return
        given = [words.read(argument) for argument in call.args]
        given += [value for _, value in keywords.items.values()]
        if len(call.args) > 1:
            # As for `create_subprocess_exec`, the arguments may be the words themselves.
            given.append(words.read(ast.List(call.args)))
        for held in given:
            if isinstance(held, Words):
                held.is_run = True
            elif isinstance(held, Traced):
                self._commands[held] = True

    def _assign(self, target: ast.expr, value: ast.expr) -> None:
        words = self._words
        held = words.read(value)
        if isinstance(target, ast.Subscript):
            key, owner = words.text(target.slice), words.read(target.value)
            if "env" in dotted_name(target.value).lower():
                self._search.add_variable(key)
            self._note(key, held)
            # A key that is set on some condition may be set only where the engine has it.
            if isinstance(owner, Entries) and key and key.is_known and not self._depth:
                owner.items[key.text] = key, held
        elif name := dotted_name(target):
            words.variables[name] = held
            self._note(Traced.at(last_name(target), words.written(target).origin), held)

    def _extend(self, target: ast.expr, value: ast.expr) -> None:
        words = self._words
        held = words.read(target)
        if isinstance(held, Words):
            held.items += words.spread(value)
        elif isinstance(held, Traced) and dotted_name(target) in words.variables:
            longer = words.variables[dotted_name(target)] = held + words.text(value)
            if held in self._commands:
                self._commands[longer] = self._commands.pop(held)

    def _change(self, held: Held, method: str, call: ast.Call) -> None:
        words = self._words
        match held, method, call.args:
            case Words(items), "append", [item]:
                items.append(words.text(item))
            case Words(items), "extend", [more]:
                items += words.spread(more)
            case Words(items), "remove", [item]:
                removed = words.text(item).text
                items[:] = [each for each in items if each.text != removed]
            case Entries(entries), "pop", [key, *_]:
                entries.pop(words.text(key).text, None)
            case Entries(entries), "update", arguments if not self._depth:
                for added in (*map(words.read, arguments), words.keywords(call)):
                    entries.update(added.items if isinstance(added, Entries) else {})

    def _note_entries(self, entries: Held) -> None:
        for name, value in entries.items.values() if isinstance(entries, Entries) else ():
            self._note(name, value)

    def _note(self, name: Traced, held: Held) -> None:
        """The name that a value is given may tell what it is for."""
        search = self._search
        if isinstance(held, Traced) and _COMMAND_NAME.search(name.text):
            self._commands.setdefault(held, False)
        if not isinstance(held, Entries):
            self._note_string(held)
            return
        if "env" in name.text.lower():
            for variable, _ in held.items.values():
                search.add_variable(variable)
        certainty = holds_keywords(search, [name.text], self._words.source.text)
        if certainty and certainty is not Certainty.WRAPPER:
            self._dictionaries[held] = name, certainty, Form.DICTIONARY

    def _note_string(self, held: Held) -> None:
        if isinstance(held, Traced) and _COMMAND_START.match(held.text):
            self._commands.setdefault(held, False)

    def _record(self) -> None:
        search = self._search
        for words in self._words.lists.values():
            if words.is_part and not words.is_run:
                continue
            # A test of the code that builds a command may make its flags up.
            with search.at_most(None if words.is_run else Certainty.LIKELY):
                if self._starts_engine(words.items):
                    self._scripts.run_container(None, words.items, (), {})
        for command, is_run in self._commands.items():
            if search.looks_like_launch(command.text):
                with search.at_most(None if is_run else Certainty.LIKELY):
                    self._scripts.run(command)
        for entries, (name, certainty, form) in self._dictionaries.items():
            pairs = [(key, _as_value(key, value)) for key, value in entries.items.values()]
            search.add_keywords(name, pairs, certainty, form)

    def _starts_engine(self, words: Sequence[Traced]) -> bool:
        text = " ".join(word.shown for word in words)
        is_container = " run " in text and self._search.mentions_engine(text)
        return is_container or self._search.looks_like_launch(text)


def _is_read(node: ast.expr) -> bool:
    return not isinstance(getattr(node, "ctx", None), ast.Store)


def _imported_names(tree: ast.Module) -> Iterator[tuple[str, str]]:
    for node in statements(tree.body):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                yield alias.asname or alias.name, prefix + alias.name


def _as_value(key: Traced, held: Held) -> Traced:
    """A string as it is, and a dictionary as JSON."""
    if isinstance(held, Traced):
        return held
    if isinstance(held, Words):
        return Traced.unknown("", key.origin)
    members = []
    for name, value in held.items.values():
        is_nested = isinstance(value, Entries)
        inner = _as_value(name, value) if is_nested else Traced.at("0", name.origin)
        members.append(Traced.at(f"{json.dumps(name.text)}:", name.origin) + inner)
    return Traced.at("{", key.origin) + Traced.join(members, ",") + Traced.at("}", key.origin)
