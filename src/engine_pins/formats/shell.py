"""Follow a shell script down every branch, and tell an observer of each command. Nothing is run."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Protocol, TypeVar

from tree_sitter import Node

from engine_pins.findings import InputError
from engine_pins.formats.shell_command import Command, printed_by, read_command
from engine_pins.formats.shell_text import Traced
from engine_pins.formats.shell_words import (
    Expander,
    Value,
    Variables,
    covering,
    parse,
    source_of,
)

MAX_STEPS = 100_000
MAX_DEPTH = 30
"""Of calls, sourced files and scripts inside strings."""
MAX_REPEATS = 100
"""Of one sourced file, counting only the times that may change something."""

_TESTS = ("test_command", "list", "negated_command")
_PRINTS = r"printf |(?:which|command -v) \w"
_Reading = TypeVar("_Reading")


class Observer(Protocol):
    """What a shell tells of a script, and asks about other files."""

    def command(self, command: Command, shell: "Shell") -> None: ...

    def export(self, name: Traced) -> None:
        """A variable was put in the environment."""

    def load(self, path: Traced) -> Traced | None:
        """The text of a sourced file, if it can be found."""


@dataclass
class _Effort:
    """Shared by a shell and its children, so that no script takes unbounded work."""

    steps: int = 0
    running: list[object] = field(default_factory=list)
    called: set[object] = field(default_factory=set)
    sourced: Counter[Traced] = field(default_factory=Counter)

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > MAX_STEPS:
            raise InputError.at(None, None, f"following it takes over {MAX_STEPS:,} steps")


class Shell:
    """The variables and functions of one shell, as far as the text fixes them."""

    def __init__(self, observer: Observer, variables: Variables | None = None) -> None:
        self.observer = observer
        self.variables: Variables = dict(variables or {})
        self._functions: dict[str, tuple[Node, Traced]] = {}
        self._assigned_at: dict[str, Traced] = {}
        self._hidden: Variables = {}
        """What the running function's `local` names hide."""
        self._references: dict[str, str] = {}
        """The variable that each of its `local -n` names stands for."""
        self._sourced: dict[Traced, Node] = {}
        self._settled: dict[Traced, object] = {}
        """For each sourced file, the variables and functions that it last left as they were."""
        self._exported = set(self.variables)
        self._export_all = False
        self._effort = _Effort()

    def run(self, script: Traced, arguments: Value = (), *, is_file: bool = False) -> Variables:
        """Follow a script in a child shell, and then the functions that it never calls.

        Returns the variables as the script leaves them.
        """
        # A string may be passed on with more than the environment, as by `declare -p`.
        names = self._exported & self.variables.keys() if is_file else self.variables
        child = Shell(self.observer, {name: self.variables[name] for name in names})
        child.variables["@"] = (arguments,) if arguments else ()
        child._functions, child._effort = dict(self._functions), self._effort
        child._enter(parse(script), script)
        for body, home in list(child._functions.values()):
            if home is script and (home, body.start_byte) not in self._effort.called:
                child._call(body, home, None)
        return child.variables

    def _enter(self, node: Node, script: Traced) -> None:
        running, key = self._effort.running, (script, node.start_byte, node.type)
        # A whole script has had to be found and parsed.
        self._effort.spend(100 + len(script) // 100 if node.parent is None else 10)
        if len(running) >= MAX_DEPTH:
            raise InputError.at(None, None, f"its calls and sourced files go over {MAX_DEPTH} deep")
        if key not in running:
            running.append(key)
            self._visit(node, script)
            running.pop()

    def _source(self, script: Traced) -> None:
        """Libraries that source each other would take exponential time if each were followed."""
        before = dict(self.variables), dict(self._functions)
        if self._settled.get(script) == before:
            return
        self._effort.sourced[script] += 1
        if self._effort.sourced[script] > MAX_REPEATS:
            name = script.origin.path.name
            raise InputError.at(None, None, f"it sources {name} over {MAX_REPEATS} times")
        if script not in self._sourced:
            self._sourced[script] = parse(script)
        self._enter(self._sourced[script], script)
        if (self.variables, self._functions) == before:
            self._settled[script] = before

    def _call(self, body: Node, script: Traced, arguments: Value | None) -> None:
        self._effort.called.add((script, body.start_byte))
        outer, self._hidden = self._hidden, {"@": self.variables.get("@", ())}
        self.variables["@"] = () if arguments is None else (arguments,)
        references, self._references = self._references, {}
        self._enter(body, script)
        written = {to: self.variables.get(name, ()) for name, to in self._references.items()}
        self.variables.update(self._hidden | written)
        self._hidden, self._references = outer, references

    def _visit(self, node: Node, script: Traced) -> None:
        self._effort.spend(1)
        children = node.named_children
        match node.type:
            case "command":
                self._command(node, [], script)
            case "redirected_statement":
                self._redirected(node, script)
            case "variable_assignment":
                self._assign(node, script, export=self._export_all)
            case "declaration_command":
                self._declare(node, script)
            case "unset_command":
                self.variables.update({source_of(name, script).text: ((),) for name in children})
            case "function_definition":
                self._functions[source_of(children[0], script).text] = (children[-1], script)
            case "if_statement":
                others = [[c] for c in children if c.type in ("elif_clause", "else_clause")]
                first = [child for child in children if [child] not in others]
                tests = [c for part in (node, *chain(*others)) for c in part.named_children[:1]]
                self._forget_markers([c for c in tests if c.type in _TESTS], script)
                is_total = children[-1].type == "else_clause"
                self._branch([first, *others] if is_total else [first, *others, []], script)
            case "case_statement":
                items = [child for child in children if child.type == "case_item"]
                patterns = [word for item in items for word in item.children_by_field_name("value")]
                self._forget_markers([children[0], *patterns], script)
                self._branch([*([item] for item in items), []], script)
            case "test_command":
                self._forget_markers([node], script)
            case "list":
                self._visit(children[0], script)
                self._branch([children[1:], []], script)
            case "for_statement" | "while_statement":
                self._loop(node, script)
            case _:
                for child in children:
                    self._visit(child, script)

    def _branch(self, branches: Sequence[Sequence[Node]], script: Traced) -> None:
        before, outcomes = self.variables, []
        for branch in branches:
            self.variables = dict(before)
            for node in branch:
                self._visit(node, script)
            outcomes.append(self.variables)
        self.variables = dict(before)
        changed = {name for end in outcomes for name in end if end[name] is not before.get(name)}
        for name in changed:
            self.variables[name] = covering(v for end in outcomes for v in end.get(name, ()))

    def _forget_markers(self, test: Sequence[Node], script: Traced) -> None:
        """A value that the script tests for, as in `[ $X != none ]`, may never be passed on."""
        text = " ".join(source_of(node, script).text for node in test)
        markers = {(word,) for word in re.findall(r"[-\w.]+", text)}
        for name in set(re.findall(r"\$\{?(\w+)", text)) & self.variables.keys():
            values = self.variables[name]
            kept = tuple(v for v in values if tuple(item.text for item in v) not in markers)
            self.variables[name] = values if len(kept) == len(values) else kept

    def _loop(self, node: Node, script: Traced) -> None:
        if name := node.child_by_field_name("variable"):
            items = node.children_by_field_name("value")
            readings = self._readings(script, lambda expander: expander.words(items))
            values = covering((word,) for words in readings for word in words)
            self.variables[source_of(name, script).text] = values
        if "shift" in source_of(node, script).text:
            self.variables["@"] = ()
        self._branch([node.named_children, []], script)

    def _declare(self, node: Node, script: Traced) -> None:
        keyword = node.children[0].type
        switches = "".join(re.findall(r"\A\w+ +-(\w+)", source_of(node, script).text))
        export = keyword == "export" or "x" in switches
        for child in node.named_children:
            name = source_of(child.child_by_field_name("name") or child, script)
            if keyword == "local":
                self._hidden.setdefault(name.text, self.variables.get(name.text, ()))
            if child.type == "variable_assignment":
                self._assign(child, script, export=export)
                if "n" in switches and keyword != "export":
                    target = Expander(script, self.variables).key(f"${name.text}")
                    self.variables[name.text] = self.variables.get(target, ())
                    if target.isidentifier():
                        self._references[name.text] = target
            elif export and (names := name.find_all(r"\A[\"']?\w+")):
                bare = names[0].sub("[\"']", "")
                self._export(self._assigned_at.get(bare.text, bare))

    def _export(self, name: Traced) -> None:
        self._exported.add(name.text)
        self.observer.export(name)

    def _assign(self, node: Node, script: Traced, *, export: bool) -> None:
        name, value = source_of(node.children[0], script), node.child_by_field_name("value")
        appends = node.children[1].type == "+="

        def assigned(expander: Expander) -> Value:
            return expander.assigned(name, value, appends=appends)

        self.variables[name.text.partition("[")[0]] = covering(self._readings(script, assigned))
        self._assigned_at[name.text] = name
        if export:
            self._export(name)

    def _redirected(self, node: Node, script: Traced) -> None:
        body, redirects = node.child_by_field_name("body"), node.children_by_field_name("redirect")
        # The grammar hangs a redirection on the whole of `a && b` or `a | b`; it belongs to `b`.
        while body and body.type in ("list", "pipeline"):
            *earlier, body = body.named_children
            for child in earlier:
                self._visit(child, script)
        if body and body.type == "command":
            self._command(body, redirects, script)
        elif body:
            self._visit(body, script)
        for redirect in redirects:
            if following := redirect.child_by_field_name("right"):
                self._visit(following, script)

    def _command(self, node: Node, redirects: Sequence[Node], script: Traced) -> None:
        self._effort.spend(node.child_count)
        outer = {}
        for prefix in node.named_children:
            if prefix.type == "variable_assignment":
                # The grammar also takes `a=1 b=2` on the line above for a prefix.
                is_prefix = not re.match(r"[^\n]*(?<!\\)\n", _until_name(prefix, node, script))
                name = source_of(prefix.children[0], script).text
                if is_prefix:
                    outer[name] = self.variables.get(name, ())
                self._assign(prefix, script, export=is_prefix)
        for command in self._readings(
            script, lambda expander: read_command(node, redirects, expander)
        ):
            if command.words:
                self._dispatch(command)
        self.variables.update(outer)

    def _dispatch(self, command: Command) -> None:
        program, arguments = command.words[0].text, command.words[1:]
        texts = [word.text for word in arguments]
        if program in self._functions:
            self._call(*self._functions[program], arguments)
        elif program in ("source", ".") and arguments:
            if sourced := self.observer.load(arguments[0]):
                self._source(sourced)
        elif program == "eval":
            script = Traced.join(arguments, " ")
            self._enter(parse(script), script)
        elif program == "shift":
            count = int(texts[0]) if texts and re.fullmatch(r"\d{1,3}", texts[0]) else 1
            self.variables["@"] = tuple(value[count:] for value in self.variables.get("@", ()))
        elif program == "set" and texts[:1] == ["--"]:
            self.variables["@"] = (arguments[1:],)
        elif program == "set" and (switch := re.search(r"([-+])(\w*a|o allexp)", " ".join(texts))):
            self._export_all = switch[1] == "-"
        elif program == "printf" and texts[:1] == ["-v"]:
            printed = printed_by((command.words[0], *arguments[2:]))
            self.variables.update(dict.fromkeys(texts[1:2], ((printed,),) if printed else ()))
        elif program in ("read", "mapfile", "readarray"):
            self.variables.update({text: () for text in texts if text.isidentifier()})
            if command.stdin and "-d" in texts:
                self.variables[texts[-1]] = ((command.stdin,),)
            elif command.stdin and re.search(r"(?:^| )-r?a \w+$", " ".join(texts)):
                is_flags = command.stdin.text.startswith("-") and " " in command.stdin.text
                words = tuple(command.stdin.find_all(r"\S+"))
                self.variables[texts[-1]] = (words,) if is_flags else ()
        else:
            self.observer.command(command, self)

    def _substitute(self, node: Node, expander: Expander) -> Traced | None:
        script = expander.script
        for child in node.named_children:
            heredocs = [part for part in child.children if part.type == "heredoc_redirect"]
            if heredocs and re.match(r"cat\s*<<", source_of(child, script).text):
                text = expander.heredoc(heredocs[0])
                return text[: len(text.text.rstrip("\n"))]
            is_alone = child.type == "command" and node.named_child_count == 1
            if is_alone and re.match(_PRINTS, source_of(child, script).text):
                return printed_by(read_command(child, [], expander).words)
        before, self.variables = self.variables, dict(self.variables)
        self._visit(node, script)
        self.variables = before
        return None

    def _readings(self, script: Traced, read: Callable[[Expander], _Reading]) -> list[_Reading]:
        """Enough readings to meet each value of each variable once; not every combination."""
        readings: list[_Reading] = []
        choices = 1
        while len(readings) < choices:
            expander = Expander(script, self.variables, self._substitute, len(readings))
            readings.append(read(expander))
            choices = max(choices, expander.choices)
            self._effort.spend(1 + expander.spent // 20)
        return readings


def _until_name(prefix: Node, command: Node, script: Traced) -> str:
    name = command.child_by_field_name("name") or command
    return script.text[prefix.end_byte : name.start_byte]
