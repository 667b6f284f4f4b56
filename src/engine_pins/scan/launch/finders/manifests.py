"""Launches in YAML: containers, charts' argument lists, CI steps and files of options."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace

import yaml

from engine_pins.engines import known_engines
from engine_pins.engines.engine import Certainty
from engine_pins.findings import InputError
from engine_pins.formats.shell_text import Traced
from engine_pins.formats.yaml_nodes import get, items, pairs, scalar
from engine_pins.scan.launch.finders.keywords import holds_keywords
from engine_pins.scan.launch.finders.kustomize import Container, Operation
from engine_pins.scan.launch.finders.patches import Owner, Place
from engine_pins.scan.launch.finders.scripts import Scripts
from engine_pins.scan.launch.finders.yaml_text import YamlText
from engine_pins.scan.launch.finders.yaml_words import WordReader, names_no_program, split_flags
from engine_pins.scan.launch.launch import Launch

_ARGUMENTS = re.compile(r"(?i)(?:args|arguments|flags)$")
_SERVER_ARGUMENTS = re.compile(r"(?i)(?:extra|additional)[-_]?args")
_PROSE = re.compile(r"(?i)name|title|description|summary|notes?|guide|help|message|body|label")
_ONE_COMMAND = re.compile(r"(?i)(?:command|cmd|entrypoint)$")
_HOLDS_YAML = re.compile(r".*\.ya?ml|values(?:Content)?|patch(?:esStrategicMerge)?")
_NAMES_A_PROGRAM = re.compile(r"(?i)name|type|.*(?:command|engine|runtime|backend|framework)")


@dataclass(frozen=True, slots=True)
class _Scope:
    """What the enclosing nodes say of a node."""

    reader: WordReader
    place: Place
    certainty: Certainty | None = Certainty.GUESS
    """That an argument list here is the engine's. None under another program."""
    keys: tuple[str, ...] = ()


class Manifest:
    """Walks the documents of one YAML text."""

    def __init__(self, source: Traced, scripts: Scripts) -> None:
        self.yaml = YamlText(source)
        self.scripts = scripts
        self.search = scripts.search
        self._seen: set[int] = set()

    def read(self, workload: str = "", key: str = "") -> None:
        """`workload` is the target of a patch, and `key` what a part of a file stands under."""
        for document in self.yaml.documents:
            for name, (_, value) in pairs(get(document, "data")).items():
                self.search.embedded[name] = self.yaml.text(value)
        for document in self.yaml.documents:
            if _is_options_file(document) and not self._is_another_engines():
                words = self.yaml.as_flags(document)
                self.search.add_arguments(self.yaml.source[:1], words, Certainty.GUESS)
            is_compose = "services" in pairs(document) and "apiVersion" not in pairs(document)
            place = Place(workload or scalar(get(document, "metadata", "name")) or "")
            self._visit(key, document, _Scope(WordReader(self.yaml, is_compose), place))

    def _is_another_engines(self) -> bool:
        text = f"{self.search.files.name(self.yaml.source.origin.path)} {self.yaml.source.text}"
        return self.search.mentions_another_engine(text) and not self.search.mentions_engine(text)

    def _visit(self, key: str, node: yaml.Node, scope: _Scope) -> None:
        if id(node) in self._seen:
            return
        self._seen.add(id(node))
        certainty = self._certainty_under(key, scope.certainty)
        scope = replace(scope, certainty=certainty, keys=(*scope.keys, key))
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
        if self.search.names_another_program(key):
            return None
        if key.lower() in (name, f"{name}config") and above is not Certainty.LIKELY:
            return Certainty.ENGINE
        if above is Certainty.ENGINE and not _SERVER_ARGUMENTS.fullmatch(key):
            # A chart's image says little of the other programs that it configures.
            return Certainty.LIKELY
        if above is Certainty.GUESS and _SERVER_ARGUMENTS.fullmatch(key):
            file = self.search.files.name(self.yaml.source.origin.path)
            return Certainty.LIKELY if self.search.mentions_engine(file) else above
        if self.search.mentions_engine(key):
            is_its_own = key.lower().startswith(name) or above is Certainty.LIKELY
            return Certainty.LIKELY if is_its_own else Certainty.GUESS
        return above

    def _mapping(self, key: str, node: yaml.Node, scope: _Scope) -> None:
        members = pairs(node)
        scope = replace(scope, reader=scope.reader.inside(node))
        image = self._image(node)
        if image and scope.reader.is_compose:
            image = scope.reader.item(image)[0]
        certainty = self._certainty(key, node, image, scope)
        self.search.has_server |= certainty in (Certainty.ENGINE, Certainty.LIKELY)
        may_be_wrapped = certainty is Certainty.ENGINE and "command" in members
        scope = replace(scope, certainty=Certainty.LIKELY if may_be_wrapped else certainty)
        if key == "predictor":
            # KServe's one model is patched as a container is.
            scope = replace(scope, place=Place(scope.place.workload, key))
        elif "target" in members:
            scope = replace(scope, place=Place(scalar(get(node, "target", "name")) or ""))
        with self.search.inside(image.shown if image else None):
            self._keywords(node, scope)
            self._members(node, scope, done=self._container(node, image, scope))

    def _keywords(self, node: yaml.Node, scope: _Scope) -> None:
        certainty = holds_keywords(self.search, scope.keys, self.yaml.source.text)
        if certainty is None or (certainty is Certainty.WRAPPER and scope.reader.is_compose):
            return
        # A mapping for each engine may stand between the holder and the keywords.
        keywords = [
            each for each in self.yaml.as_keywords(node) if each[0].text not in known_engines()
        ]
        if certainty is Certainty.WRAPPER:
            keywords = [each for each in keywords if "_" in each[0].text]
        if keywords:
            self.search.add_keywords(keywords[0][0], keywords, certainty)

    def _members(self, node: yaml.Node, scope: _Scope, done: tuple[str, ...]) -> None:
        for name, (key_node, value) in pairs(node).items():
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
        # KServe's Hugging Face runtime passes on the flags that are not its own.
        model_format = (scalar(get(node, "modelFormat", "name")) or "").lower()
        if model_format in (engine.name, "huggingface"):
            return Certainty.LIKELY if model_format == engine.name else Certainty.WRAPPER
        labels = [
            (scalar(value) or "").lower()
            for name, (_, value) in pairs(node).items()
            if _NAMES_A_PROGRAM.fullmatch(name)
        ]
        if image and self.search.names_another_program(image.text.rpartition("/")[2]):
            return None
        if {engine.name, f"{engine.name}serve"} & {*labels}:
            return Certainty.LIKELY
        if image and image.is_known:
            is_named = any(map(self.search.mentions_engine, [key, scope.place.workload, *labels]))
            return Certainty.GUESS if is_named else None
        return scope.certainty

    def _container(self, node: yaml.Node, image: Traced | None, scope: _Scope) -> tuple[str, ...]:
        """Read a container's command, if it has one, and name the keys that this took care of."""
        known = len(self.search.launches)
        done = self._command(node, image, scope)
        if scope.place.name or scope.place.position is not None:
            self._offer_to_overlays(node, image, scope, list(self.search.launches)[known:])
        return done

    def _offer_to_overlays(
        self, node: yaml.Node, image: Traced | None, scope: _Scope, launches: list[Launch]
    ) -> None:
        search, embedded = self.search, self.search.embedded

        def run(image: Traced | None, command: list[Traced], arguments: list[Traced]) -> None:
            search.embedded = embedded
            self._run(image, command, arguments, scope)

        lists = {}
        for key in {"command", "args"} & pairs(node).keys():
            lists[key] = [scope.reader.item(text) for text in self.yaml.texts(get(node, key))]
        if lists or image:
            file = self.yaml.source.origin.path
            search.overlays.containers.append(
                Container(file, scope.place, image, lists, launches, run)
            )

    def _command(self, node: yaml.Node, image: Traced | None, scope: _Scope) -> tuple[str, ...]:
        written = get(node, "command")
        start = scalar(next(iter(items(written)), written)) or ""
        # To Docker, unlike Kubernetes, `command` is what follows the entry point.
        is_compose = (
            scope.reader.is_compose or "entrypoint" in pairs(node) or start.startswith("--")
        )
        keys = ("entrypoint", "command") if is_compose else ("command", "args")
        first, second = (get(node, key) for key in keys)
        if scope.place != Place(scope.place.workload) and self._is_patch(node, image, scope):
            return keys
        has_list = isinstance(first, yaml.SequenceNode) or isinstance(second, yaml.SequenceNode)
        if not (is_compose or has_list) or (first is None and image is None and not is_compose):
            return ()
        command, arguments = (scope.reader.words(part) for part in (first, second))
        if command is None or arguments is None:
            return ()
        if is_compose and first is not None and first.value in ("", []):
            # Even an empty entry point replaces the image's.
            image = None
        self._run(image, command, arguments, scope)
        return keys

    def _run(
        self, image: Traced | None, command: list[Traced], arguments: list[Traced], scope: _Scope
    ) -> None:
        launched = self.scripts.run_container(image, command, arguments, scope.reader.variables)
        launched |= bool(image and self.search.engine.judge_image(image.shown) is Certainty.ENGINE)
        if not command and names_no_program(arguments) and scope.certainty and not launched:
            # The image is a private one, or is named elsewhere.
            certainty = Certainty.LIKELY if scope.certainty is Certainty.ENGINE else scope.certainty
            with self.search.inside(image.shown if image else None):
                self.search.add_arguments(arguments[0], arguments, certainty)

    def _is_patch(self, node: yaml.Node, image: Traced | None, scope: _Scope) -> bool:
        """Note what a pod's container runs. True if it only gives arguments to another file's."""
        command, arguments = (scope.reader.words(get(node, k)) or [] for k in ("command", "args"))
        patches = self.search.patches
        if command:
            start = self.search.engine.find_start([word.shown for word in (*command, *arguments)])
            unsure = scope.certainty and Certainty.GUESS
            certainty = start.certainty if start else unsure
            patches.add_container(scope.place, Owner(certainty, self.search.image))
        elif image or "modelFormat" in pairs(node):
            patches.add_container(scope.place, Owner(scope.certainty, self.search.image))
        elif names_no_program(arguments) or _starts_with_model(arguments):
            patches.add_arguments(scope.place, list(filter(None, arguments)), scope.certainty)
            return True
        return False

    def _json_patch(self, node: yaml.Node, scope: _Scope) -> None:
        appended: dict[Place, list[Traced]] = defaultdict(list)
        for operation in items(node):
            path, value = scalar(get(operation, "path")) or "", get(operation, "value")
            key = re.sub(r"/(?:-|\d+)$", "", path).rpartition("/")[2]
            words = scope.reader.words(value) if items(value) else None
            words = list(filter(None, words or scope.reader.item(self.yaml.text(value))))
            self._offer_operation(operation, scope)
            is_launch = self.search.looks_like_launch(Traced.join(words, " ").text)
            if is_launch or not (key == "command" or _ARGUMENTS.search(key)):
                self.search.add_variable(self.yaml.text(get(value, "name")))
                self._visit(key, value or operation, scope)
                continue
            position = re.search(r"/containers/(\d{1,3})/", path)
            place = Place(scope.place.workload, position=int(position[1]) if position else None)
            if path.endswith("/-"):
                # A flag and its value may come in two operations.
                appended[place] += words
            else:
                self.search.patches.add_arguments(place, words, scope.certainty)
        for place, words in appended.items():
            self.search.patches.add_arguments(place, words, scope.certainty)

    def _offer_operation(self, node: yaml.Node, scope: _Scope) -> None:
        verb, path, value = scalar(get(node, "op")), scalar(get(node, "path")), get(node, "value")
        aim = re.search(r"/containers/(\d{1,3})/(command|args)(?:/(\d{1,4}|-))?$", path or "")
        if aim is None or verb not in ("add", "replace", "remove"):
            return
        texts = [self.yaml.text(value)] if aim[3] else self.yaml.texts(value)
        added = [] if verb == "remove" else [scope.reader.item(text) for text in texts]
        place, file = (
            Place(scope.place.workload, position=int(aim[1])),
            self.yaml.source.origin.path,
        )
        self.search.overlays.operations.append(
            Operation(file, place, verb, aim[2], aim[3] or "", added)
        )

    def _argument_list(self, node: yaml.Node, scope: _Scope) -> bool:
        if isinstance(node, yaml.MappingNode):
            # Unless its keys are spelt as flags, a mapping is as likely Python's keywords.
            words = self.yaml.as_flags(node) if any("-" in name for name in pairs(node)) else []
        else:
            is_string = isinstance(node, yaml.ScalarNode)
            found = split_flags(self.yaml.text(node)) if is_string else scope.reader.words(node)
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
        if items(node) and all({"op", "path"} <= pairs(item).keys() for item in items(node)):
            self._json_patch(node, scope)
            return
        texts = self.yaml.texts(node)
        if re.search(r"(?i)env|literals", key):
            for item, text in zip(items(node), texts, strict=True):
                self.search.add_variable(text or self.yaml.text(get(item, "name")))
        if all(texts) and any(self.search.looks_like_launch(text.text) for text in texts):
            self._string(key, Traced.join(texts, "\n"), scope)
            return
        words = scope.reader.words(node) or []
        if all(texts) and [word.text for word in words[1:2]] == ["run"]:
            self.scripts.run_container(None, words, (), scope.reader.variables)
        elif not self.search.add_command(words):
            for position, item in enumerate(items(node)):
                place = Place(scope.place.workload)
                if key == "containers":
                    place = Place(place.workload, scalar(get(item, "name")), position)
                inner = replace(scope, place=place)
                self._visit("" if _ARGUMENTS.search(key) else key, item, inner)

    def _string(self, key: str, text: Traced, scope: _Scope) -> None:
        if _HOLDS_YAML.fullmatch(key) and ":" in text.text:
            read_nested_yaml(text, self.scripts, scope.place.workload, is_patch="patch" in key)
            return
        is_script = self.search.looks_like_launch(text.text) or (
            self.search.mentions_engine(text.text) and re.search(r"\b(?:export|run) ", text.text)
        )
        if not is_script and not re.search(r"\$\{?\w+.*\bserve\b", text.text):
            return
        if _PROSE.fullmatch(key) or "```" in text.text:
            self.search.pass_over(text)
        else:
            script = text.sub(r"\$\$", "$") if scope.reader.is_compose else text
            if _ONE_COMMAND.search(key):
                # No shell may read it, so a line of flags needs no `\` before it.
                script = script.sub(r"(?<!\\)\n(?=[ \t]*--\w)", " ")
            self.scripts.run(script, scope.reader.variables)

    def _image(self, node: yaml.Node) -> Traced | None:
        image = get(node, "image")
        places = (image, get(image, "repository"), get(image, "name"), get(node, "repository"))
        name = next(filter(None, map(self.yaml.text, places)), None)
        tag = self.yaml.text(get(image, "tag") or get(node, "tag") or get(node, "imageTag"))
        if name and tag and ":" not in name.text.rpartition("/")[2]:
            return Traced.join([name, tag], ":")
        return name


def read_nested_yaml(
    source: Traced, scripts: Scripts, workload: str = "", *, is_patch: bool = False
) -> None:
    """YAML inside another file. If it is broken, the rest of that file is still read."""
    try:
        Manifest(source, scripts).read(workload)
    except InputError as error:
        if is_patch or scripts.search.mentions_engine(source.text):
            scripts.search.skip_yaml(source, error)


def _starts_with_model(words: list[Traced]) -> bool:
    """A path or a variable that flags follow. Where the image is known, that is its model."""
    if len(words) < 2 or not words[1].text.startswith("--"):
        return False
    return not words[0].is_known or bool(re.fullmatch(r"/\S+(?<!\.sh)(?<!\.py)", words[0].text))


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
