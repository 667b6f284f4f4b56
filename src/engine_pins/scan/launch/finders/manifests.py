"""Launches in YAML: containers, charts' argument lists, CI steps and files of options."""

import re
from dataclasses import replace

import yaml

from engine_pins.engines import known_engines
from engine_pins.engines.engine import Certainty
from engine_pins.findings import InputError
from engine_pins.formats.pasted import as_typed
from engine_pins.formats.shell_text import Traced
from engine_pins.formats.yaml_nodes import get, items, pairs, scalar
from engine_pins.scan.launch.finders.containers import ARGUMENTS_KEY, Containers
from engine_pins.scan.launch.finders.keywords import holds_keywords
from engine_pins.scan.launch.finders.ownership import (
    Context,
    certainty_of,
    certainty_under,
    image_of,
)
from engine_pins.scan.launch.finders.patches import Place
from engine_pins.scan.launch.finders.scripts import Scripts
from engine_pins.scan.launch.finders.yaml_text import YamlText
from engine_pins.scan.launch.finders.yaml_words import WordReader, split_flags

_PROSE = re.compile(r"(?i)name|title|description|summary|notes?|guide|help|message|body|label")
_ONE_COMMAND = re.compile(r"(?i)(?:command|cmd|entrypoint)$")
_HOLDS_YAML = re.compile(r".*\.ya?ml|values(?:Content)?|patch(?:esStrategicMerge)?")


class Manifest:
    """Walks the documents of one YAML text."""

    def __init__(self, source: Traced, scripts: Scripts) -> None:
        self.yaml = YamlText(source)
        self.scripts = scripts
        self.search = scripts.search
        self._containers = Containers(self.yaml, scripts)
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
            self._visit(key, document, Context(WordReader(self.yaml, is_compose), place))

    def _is_another_engines(self) -> bool:
        text = f"{self.search.files.name(self.yaml.path)} {self.yaml.source.text}"
        return self.search.mentions_another_engine(text) and not self.search.mentions_engine(text)

    def _visit(self, key: str, node: yaml.Node, context: Context) -> None:
        if id(node) in self._seen:
            return
        self._seen.add(id(node))
        certainty = certainty_under(self.search, key, context)
        context = replace(context, certainty=certainty, keys=(*context.keys, key))
        if ARGUMENTS_KEY.search(key) and self._argument_list(node, context):
            return
        if isinstance(node, yaml.MappingNode):
            self._mapping(key, node, context)
        elif isinstance(node, yaml.SequenceNode):
            self._sequence(key, node, context)
        else:
            self._string(key, self.yaml.text(node), context)

    def _mapping(self, key: str, node: yaml.Node, context: Context) -> None:
        members = pairs(node)
        context = replace(context, reader=context.reader.inside(node))
        image = image_of(self.yaml, node)
        if image and context.reader.is_compose:
            image = context.reader.item(image)[0]
        certainty = certainty_of(self.search, node, image, context)
        self.search.has_server |= certainty in (Certainty.ENGINE, Certainty.LIKELY)
        may_be_wrapped = certainty is Certainty.ENGINE and "command" in members
        context = replace(context, certainty=Certainty.LIKELY if may_be_wrapped else certainty)
        if key == "predictor":
            # KServe's one model is patched as a container is.
            context = replace(context, place=Place(context.place.workload, key))
        elif "target" in members:
            context = replace(context, place=Place(scalar(get(node, "target", "name")) or ""))
        with self.search.inside(image.shown if image else None):
            self._keywords(node, context)
            self._members(node, context, done=self._containers.read(node, image, context))

    def _keywords(self, node: yaml.Node, context: Context) -> None:
        certainty = holds_keywords(self.search, context.keys, self.yaml.source.text)
        if certainty is None or (certainty is Certainty.WRAPPER and context.reader.is_compose):
            return
        # A mapping for each engine may stand between the holder and the keywords.
        keywords = []
        for name, value in self.yaml.as_keywords(node):
            is_telling = "_" in name.text or certainty is not Certainty.WRAPPER
            if is_telling and name.text not in known_engines():
                keywords.append((name, value))
        if keywords:
            self.search.add_keywords(keywords[0][0], keywords, certainty)

    def _members(self, node: yaml.Node, context: Context, done: tuple[str, ...]) -> None:
        for name, (key_node, value) in pairs(node).items():
            self.search.add_variable(self.yaml.text(key_node))
            if name == "value":
                label = self.yaml.text(get(node, "name"))
                self._visit(
                    label.text if ARGUMENTS_KEY.search(label.text) else name, value, context
                )
            elif name not in done:
                self._visit(name, value, context)

    def _argument_list(self, node: yaml.Node, context: Context) -> bool:
        if isinstance(node, yaml.MappingNode):
            # Unless its keys are spelt as flags, a mapping is as likely Python's keywords.
            words = self.yaml.as_flags(node) if any("-" in name for name in pairs(node)) else []
        else:
            is_string = isinstance(node, yaml.ScalarNode)
            found = split_flags(self.yaml.text(node)) if is_string else context.reader.words(node)
            words = [word for word in found or () if word]
        if not words or not as_typed(words[0].text).lstrip().startswith("-"):
            return False
        if any(self.search.looks_like_launch(word.text) for word in words):
            return False
        if not self.search.add_command(words) and context.certainty:
            certainty = Certainty.GUESS if isinstance(node, yaml.MappingNode) else context.certainty
            self.search.add_arguments(words[0], words, certainty)
        return True

    def _sequence(self, key: str, node: yaml.Node, context: Context) -> None:
        if items(node) and all({"op", "path"} <= pairs(item).keys() for item in items(node)):
            for inner_key, value in self._containers.read_json_patch(node, context):
                self._visit(inner_key, value, context)
            return
        texts = self.yaml.texts(node)
        if re.search(r"(?i)env|literals", key):
            for item, text in zip(items(node), texts, strict=True):
                self.search.add_variable(text or self.yaml.text(get(item, "name")))
        if all(texts) and any(self.search.looks_like_launch(text.text) for text in texts):
            self._string(key, Traced.join(texts, "\n"), context)
            return
        words = context.reader.words(node) or []
        if all(texts) and [word.text for word in words[1:2]] == ["run"]:
            self.scripts.run_container(None, words, (), context.reader.variables)
        elif not self.search.add_command(words):
            for position, item in enumerate(items(node)):
                place = Place(context.place.workload)
                if key == "containers":
                    place = Place(place.workload, scalar(get(item, "name")), position)
                inner = replace(context, place=place)
                self._visit("" if ARGUMENTS_KEY.search(key) else key, item, inner)

    def _string(self, key: str, text: Traced, context: Context) -> None:
        if _HOLDS_YAML.fullmatch(key) and ":" in text.text:
            read_nested_yaml(text, self.scripts, context.place.workload, is_patch="patch" in key)
            return
        is_script = self.search.looks_like_launch(text.text) or (
            self.search.mentions_engine(text.text) and re.search(r"\b(?:export|run) ", text.text)
        )
        if not is_script and not re.search(r"\$\{?\w+.*\bserve\b", text.text):
            return
        if _PROSE.fullmatch(key) or "```" in text.text:
            self.search.pass_over(text)
        else:
            script = text.sub(r"\$\$", "$") if context.reader.is_compose else text
            if _ONE_COMMAND.search(key):
                # No shell may read it, so a line of flags needs no `\` before it.
                script = script.sub(r"(?<!\\)\n(?=[ \t]*--\w)", " ")
            self.scripts.run(script, context.reader.variables)


def read_nested_yaml(
    source: Traced, scripts: Scripts, workload: str = "", *, is_patch: bool = False
) -> None:
    """YAML inside another file. If it is broken, the rest of that file is still read."""
    try:
        Manifest(source, scripts).read(workload)
    except InputError as error:
        if is_patch or scripts.search.mentions_engine(source.text):
            scripts.search.skip_yaml(source, error)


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
