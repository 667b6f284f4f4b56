"""The commands of containers in Kubernetes and Compose, and the patches that change them."""

import re
from collections import defaultdict
from collections.abc import Iterator

import yaml

from engine_pins.engines.engine import Certainty
from engine_pins.formats.shell_text import Traced
from engine_pins.formats.yaml_nodes import get, items, pairs, scalar
from engine_pins.scan.launch.finders.kustomize import Container, Operation
from engine_pins.scan.launch.finders.ownership import Context
from engine_pins.scan.launch.finders.patches import Owner, Place
from engine_pins.scan.launch.finders.scripts import Scripts
from engine_pins.scan.launch.finders.yaml_text import YamlText
from engine_pins.scan.launch.finders.yaml_words import names_no_program
from engine_pins.scan.launch.launch import Launch

ARGUMENTS_KEY = re.compile(r"(?i)(?:args|arguments|flags)$")

_LIST_PATH = re.compile(r"/containers/(\d{1,3})/(command|args)(?:/(\d{1,4}|-))?$")


class Containers:
    """Reads those of one YAML text."""

    def __init__(self, text: YamlText, scripts: Scripts) -> None:
        self._yaml = text
        self._scripts = scripts
        self._search = scripts.search

    def read(self, node: yaml.Node, image: Traced | None, context: Context) -> tuple[str, ...]:
        """Read a mapping's command, if it has one, and name the keys that this took care of."""
        known = len(self._search.launches)
        done = self._read_command(node, image, context)
        if context.place.is_container:
            self._offer_container(node, image, context, list(self._search.launches)[known:])
        return done

    def read_json_patch(self, node: yaml.Node, context: Context) -> Iterator[tuple[str, yaml.Node]]:
        """Yields the values that are more than arguments, each with the key that it goes to."""
        search, reader = self._search, context.reader
        appended: dict[Place, list[Traced]] = defaultdict(list)
        for operation in items(node):
            self._offer_operation(operation, context)
            path, value = scalar(get(operation, "path")) or "", get(operation, "value")
            key = re.sub(r"/(?:-|\d+)$", "", path).rpartition("/")[2]
            found = reader.words(value) if items(value) else reader.item(self._yaml.text(value))
            words = [word for word in found or () if word]
            is_launch = search.looks_like_launch(Traced.join(words, " ").text)
            if is_launch or not (key == "command" or ARGUMENTS_KEY.search(key)):
                search.add_variable(self._yaml.text(get(value, "name")))
                yield key, value or operation
                continue
            position = re.search(r"/containers/(\d{1,3})/", path)
            place = Place(context.place.workload, position=int(position[1]) if position else None)
            if path.endswith("/-"):
                # A flag and its value may come in two operations.
                appended[place] += words
            else:
                search.patches.add_arguments(place, words, context.certainty)
        for place, words in appended.items():
            search.patches.add_arguments(place, words, context.certainty)

    def _read_command(
        self, node: yaml.Node, image: Traced | None, context: Context
    ) -> tuple[str, ...]:
        reader, written = context.reader, get(node, "command")
        start = scalar(next(iter(items(written)), written)) or ""
        # To Docker, unlike Kubernetes, `command` is what follows the entry point.
        is_docker = reader.is_compose or "entrypoint" in pairs(node) or start.startswith("--")
        keys = ("entrypoint", "command") if is_docker else ("command", "args")
        first, second = get(node, keys[0]), get(node, keys[1])
        if context.place.is_container and self._is_patch(node, image, context):
            return keys
        has_list = isinstance(first, yaml.SequenceNode) or isinstance(second, yaml.SequenceNode)
        if not is_docker and (not has_list or (first is None and image is None)):
            return ()
        command, arguments = reader.words(first), reader.words(second)
        if command is None or arguments is None:
            return ()
        if is_docker and first is not None and first.value in ("", []):
            # Even an empty entry point replaces the image's.
            image = None
        self._run(image, command, arguments, context)
        return keys

    def _run(
        self, image: Traced | None, command: list[Traced], arguments: list[Traced], context: Context
    ) -> None:
        search, certainty = self._search, context.certainty
        launched = self._scripts.run_container(image, command, arguments, context.reader.variables)
        is_official = image and search.engine.judge_image(image.shown) is Certainty.ENGINE
        if launched or is_official or command or not certainty or not names_no_program(arguments):
            return
        # The image is a private one, or is named elsewhere.
        if certainty is Certainty.ENGINE:
            certainty = Certainty.LIKELY
        with search.inside(image.shown if image else None):
            search.add_arguments(arguments[0], arguments, certainty)

    def _is_patch(self, node: yaml.Node, image: Traced | None, context: Context) -> bool:
        """Note what a pod's container runs. True if it only gives arguments to another file's."""
        search, certainty = self._search, context.certainty
        command = context.reader.words(get(node, "command")) or []
        arguments = context.reader.words(get(node, "args")) or []
        if command:
            start = search.engine.find_start([word.shown for word in (*command, *arguments)])
            certainty = start.certainty if start else certainty and Certainty.GUESS
        if command or image or "modelFormat" in pairs(node):
            search.patches.add_container(context.place, Owner(certainty, search.image))
        elif names_no_program(arguments) or _starts_with_model(arguments):
            search.patches.add_arguments(context.place, list(filter(None, arguments)), certainty)
            return True
        return False

    def _offer_container(
        self, node: yaml.Node, image: Traced | None, context: Context, launches: list[Launch]
    ) -> None:
        """To the overlays, which may read it again as they patch it."""
        search, embedded = self._search, self._search.embedded

        def run(image: Traced | None, command: list[Traced], arguments: list[Traced]) -> None:
            search.embedded = embedded
            self._run(image, command, arguments, context)

        lists = {}
        for key in {"command", "args"} & pairs(node).keys():
            lists[key] = list(map(context.reader.item, self._yaml.texts(get(node, key))))
        if lists or image:
            container = Container(self._yaml.path, context.place, image, lists, launches, run)
            search.overlays.containers.append(container)

    def _offer_operation(self, node: yaml.Node, context: Context) -> None:
        verb, value = scalar(get(node, "op")), get(node, "value")
        aim = _LIST_PATH.search(scalar(get(node, "path")) or "")
        if aim is None or verb not in ("add", "replace", "remove"):
            return
        container, key, position = aim.groups("")
        texts = [self._yaml.text(value)] if position else self._yaml.texts(value)
        added = [] if verb == "remove" else list(map(context.reader.item, texts))
        place = Place(context.place.workload, position=int(container))
        operation = Operation(self._yaml.path, place, verb, key, position, added)
        self._search.overlays.operations.append(operation)


def _starts_with_model(words: list[Traced]) -> bool:
    """A path or a variable that flags follow. Where the image is known, that is its model."""
    if len(words) < 2 or not words[1].text.startswith("--"):
        return False
    return not words[0].is_known or bool(re.fullmatch(r"/\S+(?<!\.sh)(?<!\.py)", words[0].text))
