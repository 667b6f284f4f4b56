"""Launches in YAML: containers, charts' argument lists, CI steps and files of options."""

import re
from dataclasses import dataclass, replace

import yaml

from engine_pins.findings import InputError
from engine_pins.formats.shell_text import Traced
from engine_pins.formats.shell_words import Expander, Variables, split_words
from engine_pins.formats.yaml_nodes import get, items, pairs, scalar
from engine_pins.scan.launch.engine import Certainty
from engine_pins.scan.launch.finders.scripts import Scripts
from engine_pins.scan.launch.finders.yaml_text import YamlText

_ARGUMENTS = re.compile(r"(?i)(?:args|arguments|flags)$")
_SERVER_ARGUMENTS = re.compile(r"(?i)(?:extra|additional)[-_]?args")
_PROSE = re.compile(r"(?i)name|title|description|summary|notes?|guide|help|message|body|label")
_OTHER_PROGRAM = re.compile(
    r"(?i)router|proxy|gateway|sidecar|controller|docker|build|bench|eval|client|pip\b|slurm|srun"
    r"|sbatch|sglang|tgi|trtllm|tensorrt|probe|healthcheck|hooks|lint"
    r"|text-generation|text-embeddings|llama.?cpp|lmdeploy|aphrodite|tritonserver"
)
_FLAG_OR_MODEL = re.compile(r"-|\w[-\w]*/(?=.*\d)[-\w.]+(?<!\.sh)(?<!\.py)\Z")
_NAMES_A_PROGRAM = re.compile(r"(?i)name|type|.*(?:command|engine|runtime|backend|framework)")


@dataclass(frozen=True, slots=True)
class _Scope:
    variables: Variables
    certainty: Certainty | None = Certainty.GUESS
    """That an argument list here is the engine's. None under another program."""
    is_compose: bool = False


class Manifest:
    def __init__(self, source: Traced, scripts: Scripts) -> None:
        self.yaml = YamlText(source)
        self.scripts = scripts
        self.search = scripts.search
        self._seen: set[int] = set()

    def read(self) -> None:
        for document in self.yaml.documents:
            for name, (_, value) in pairs(get(document, "data")).items():
                self.search.embedded[name] = self.yaml.text(value)
        for document in self.yaml.documents:
            if _is_options_file(document):
                words = self.yaml.as_flags(document)
                self.search.add_arguments(self.yaml.source[:1], words, Certainty.GUESS)
            is_compose = "services" in pairs(document) and "apiVersion" not in pairs(document)
            self._visit("", document, _Scope({}, is_compose=is_compose))

    def _visit(self, key: str, node: yaml.Node, scope: _Scope) -> None:
        if id(node) in self._seen:
            return
        self._seen.add(id(node))
        scope = replace(scope, certainty=self._certainty_under(key, scope.certainty))
        if _ARGUMENTS.search(key) and self._argument_list(node, scope):
            return
        if isinstance(node, yaml.MappingNode):
            self._mapping(key, node, scope)
        elif isinstance(node, yaml.SequenceNode):
            self._sequence(key, node, scope)
        else:
            self._string(key, self.yaml.text(node), scope)

    def _certainty_under(self, key: str, above: Certainty | None) -> Certainty | None:
        name = self.search.engine.name
        if _OTHER_PROGRAM.search(key):
            return None
        if key.lower() in (name, f"{name}config") and above is not Certainty.LIKELY:
            return Certainty.ENGINE
        if above is Certainty.ENGINE and not _SERVER_ARGUMENTS.fullmatch(key):
            # A chart's image says little of the other programs that it configures.
            return Certainty.LIKELY
        if self.search.mentions_engine(key):
            is_its_own = key.lower().startswith(name) or above is Certainty.LIKELY
            return Certainty.LIKELY if is_its_own else Certainty.GUESS
        return above

    def _mapping(self, key: str, node: yaml.Node, scope: _Scope) -> None:
        members = pairs(node)
        scope = replace(scope, variables={**scope.variables, **self._environment(node)})
        image = self._image(node)
        if image and scope.is_compose:
            image = self._item(image, scope)[0]
        certainty = self._certainty(key, node, image, scope)
        may_be_wrapped = certainty is Certainty.ENGINE and "command" in members
        scope = replace(scope, certainty=Certainty.LIKELY if may_be_wrapped else certainty)
        done = self._container(node, image, scope)
        for name, (key_node, value) in members.items():
            self.search.add_variable(self.yaml.text(key_node))
            if name == "value":
                label = self.yaml.text(get(node, "name"))
                self._visit(label.text if _ARGUMENTS.search(label.text) else name, value, scope)
            elif name not in done:
                self._visit(name, value, scope)

    def _certainty(
        self, key: str, node: yaml.Node, image: Traced | None, scope: _Scope
    ) -> Certainty | None:
        """Whose arguments these are, going by the image, else by what the mapping calls itself."""
        engine = self.search.engine
        if image and (certainty := engine.judge_image(image.shown)):
            return certainty
        labels = [
            (scalar(value) or "").lower()
            for name, (_, value) in pairs(node).items()
            if _NAMES_A_PROGRAM.fullmatch(name)
        ]
        if image and _OTHER_PROGRAM.search(image.text.rpartition("/")[2]):
            return None
        if {engine.name, f"{engine.name}serve"} & {*labels}:
            return Certainty.LIKELY
        if image and image.is_known:
            is_named = any(map(self.search.mentions_engine, [key, *labels]))
            return Certainty.GUESS if is_named else None
        return scope.certainty

    def _container(self, node: yaml.Node, image: Traced | None, scope: _Scope) -> tuple[str, ...]:
        """Read a container's command, if it has one, and name the keys that this took care of."""
        is_compose = scope.is_compose or "entrypoint" in pairs(node)
        keys = ("entrypoint", "command") if is_compose else ("command", "args")
        first, second = (get(node, key) for key in keys)
        has_list = isinstance(first, yaml.SequenceNode) or isinstance(second, yaml.SequenceNode)
        if not (is_compose or has_list) or (first is None and image is None and not is_compose):
            return ()
        command, arguments = (self._words(part, scope) for part in (first, second))
        if command is None or arguments is None:
            return ()
        if is_compose and first is not None and first.value in ("", []):
            # Even an empty entry point replaces the image's.
            image = None
        launched = self.scripts.run_container(image, command, arguments, scope.variables)
        has_no_program = not command and arguments and _FLAG_OR_MODEL.match(arguments[0].text)
        if has_no_program and scope.certainty and not launched:
            # The image is a private one, or is named elsewhere.
            certainty = Certainty.GUESS if scope.certainty is Certainty.GUESS else Certainty.LIKELY
            self.search.add_arguments(arguments[0], arguments, certainty)
        return keys

    def _words(self, node: yaml.Node | None, scope: _Scope) -> list[Traced] | None:
        if isinstance(node, yaml.ScalarNode):
            text = self.yaml.text(node)
            words = split_words(text.sub(r"\$\$", r"\$") if scope.is_compose else text, {})
            return None if words is None else list(words)
        return [word for text in self.yaml.texts(node) for word in self._item(text, scope)]

    def _item(self, text: Traced, scope: _Scope) -> list[Traced]:
        """One item of an argument list, with the variables that Compose or Kubernetes fills in."""

        def kubernetes(match: re.Match[str]) -> Traced:
            values = scope.variables.get(match[1])
            return values[0][0] if values else Traced.unknown(match[1], text.origins[match.start()])

        def compose(match: re.Match[str]) -> Traced:
            if match[0] == "$$":
                return text.group(match)[1:]
            return Expander(text, {}).interpolate(text.group(match))

        if scope.is_compose:
            text = text.sub(r"\$\$|\$\w+|\$\{[^}]*\}", compose)
        else:
            text = text.sub(r"\$\(([A-Z_][A-Z\d_]*)\)", kubernetes)
        # Many charts join the items into a shell command, so that `--flag value` is one item.
        if re.match(r"--?[-\w.]+ +\S", text.text):
            return _split_flags(text)
        return [text]

    def _argument_list(self, node: yaml.Node, scope: _Scope) -> bool:
        if isinstance(node, yaml.MappingNode):
            # Unless its keys are spelt as flags, a mapping is as likely Python's keywords.
            words = self.yaml.as_flags(node) if any("-" in name for name in pairs(node)) else []
        else:
            is_string = isinstance(node, yaml.ScalarNode)
            found = _split_flags(self.yaml.text(node)) if is_string else self._words(node, scope)
            words = [word for word in found or () if word]
        if not words or not words[0].text.startswith("-"):
            return False
        if any(self.search.looks_like_launch(word.text) for word in words):
            return False
        if not self.search.add_command(words) and scope.certainty:
            certainty = Certainty.GUESS if isinstance(node, yaml.MappingNode) else scope.certainty
            self.search.add_arguments(words[0], words, certainty)
        return True

    def _sequence(self, key: str, node: yaml.Node, scope: _Scope) -> None:
        texts = self.yaml.texts(node)
        if re.search(r"(?i)env", key):
            for item, text in zip(items(node), texts, strict=True):
                self.search.add_variable(text or self.yaml.text(get(item, "name")))
        if all(texts) and any(self.search.looks_like_launch(text.text) for text in texts):
            self._string(key, Traced.join(texts, "\n"), scope)
        elif not self.search.add_command([w for text in texts for w in self._item(text, scope)]):
            for item in items(node):
                self._visit("" if _ARGUMENTS.search(key) else key, item, scope)

    def _string(self, key: str, text: Traced, scope: _Scope) -> None:
        if key.endswith((".yaml", ".yml")) and text:
            read_nested_yaml(text, self.scripts)
            return
        is_script = self.search.looks_like_launch(text.text) or (
            self.search.mentions_engine(text.text) and re.search(r"\b(?:export|run) ", text.text)
        )
        if not is_script and not re.search(r"\$\{?\w+.*\bserve\b", text.text):
            return
        if _PROSE.fullmatch(key) or "```" in text.text:
            self.search.pass_over(text)
        else:
            self.scripts.run(text.sub(r"\$\$", "$") if scope.is_compose else text, scope.variables)

    def _image(self, node: yaml.Node) -> Traced | None:
        image = get(node, "image")
        places = (image, get(image, "repository"), get(image, "name"), get(node, "repository"))
        return next(filter(None, map(self.yaml.text, places)), None)

    def _environment(self, node: yaml.Node) -> Variables:
        variables: Variables = {}
        for block in (get(node, "env"), get(node, "environment"), get(node, "envs")):
            named = [(name, self.yaml.text(value)) for name, (_, value) in pairs(block).items()]
            for item in items(block):
                name, equals, _ = (scalar(item) or "").partition("=")
                if equals:
                    named.append((name, self.yaml.text(item)[len(name) + 1 :]))
                else:
                    named.append(
                        (scalar(get(item, "name")) or "", self.yaml.text(get(item, "value")))
                    )
            variables.update(
                {name: ((value,),) for name, value in named if value and "$" not in value.text}
            )
        return variables


def read_nested_yaml(source: Traced, scripts: Scripts) -> None:
    """YAML inside another file. If it is broken, the rest of that file is still read."""
    try:
        Manifest(source, scripts).read()
    except InputError as error:
        if scripts.search.mentions_engine(source.text):
            scripts.search.skip_yaml(source, error)


def _split_flags(text: Traced) -> list[Traced]:
    """Flags in one string. A shell may never see them, so bare JSON keeps its quotes."""

    def quoted(match: re.Match[str]) -> Traced:
        quote = Traced.at("'", text.origins[match.start()])
        return quote + text.group(match) + quote

    protected = text.sub(r"""(?:(?<=\w )|(?<=\w=))\{\s*"[^']*?\}(?=\s+-|\s*\Z)""", quoted)
    return list(split_words(protected, {}) or [text])


def _is_options_file(document: yaml.Node) -> bool:
    """Whether it has the shape of a file of flags. The release's own flags then decide."""
    members = pairs(document)
    compound = [name for name in members if re.search(r"[-_]", name)]
    nested = [value for _, value in members.values() if not isinstance(value, yaml.ScalarNode)]
    return (
        all(re.fullmatch(r"[a-z][-_a-z\d.]*", name) for name in members)
        and len(compound) >= 2
        and any(len(re.findall(r"[-_]", name)) >= 2 for name in compound)
        and len(nested) * 2 <= len(members) <= len(compound) * 3
    )
