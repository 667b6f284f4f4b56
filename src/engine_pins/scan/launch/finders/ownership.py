"""Whose arguments a part of a YAML file holds, going by its keys, its image and its labels."""

import re
from dataclasses import dataclass

import yaml

from engine_pins.engines.engine import Certainty
from engine_pins.formats.shell_text import Traced
from engine_pins.formats.yaml_nodes import get, pairs, scalar
from engine_pins.scan.launch.finders.patches import Place
from engine_pins.scan.launch.finders.search import Search
from engine_pins.scan.launch.finders.yaml_text import YamlText
from engine_pins.scan.launch.finders.yaml_words import WordReader

_SERVER_ARGUMENTS = re.compile(r"(?i)(?:extra|additional)[-_]?args")
_NAMES_A_PROGRAM = re.compile(r"(?i)name|type|.*(?:command|engine|runtime|backend|framework)")


@dataclass(frozen=True, slots=True)
class Context:
    """What the enclosing nodes say of a node."""

    reader: WordReader
    place: Place
    certainty: Certainty | None = Certainty.GUESS
    """That an argument list here is the engine's. None under another program."""
    keys: tuple[str, ...] = ()


def certainty_under(search: Search, key: str, above: Context) -> Certainty | None:
    name, certainty = search.engine.name, above.certainty
    if search.names_another_program(key):
        return None
    if key.lower() in (name, f"{name}config") and certainty is not Certainty.LIKELY:
        return Certainty.ENGINE
    if certainty is Certainty.ENGINE and not _SERVER_ARGUMENTS.fullmatch(key):
        # A chart's image says little of the other programs that it configures.
        return Certainty.LIKELY
    if certainty is Certainty.GUESS and _SERVER_ARGUMENTS.fullmatch(key):
        file = search.files.name(above.reader.source.path)
        return Certainty.LIKELY if search.mentions_engine(file) else certainty
    if search.mentions_engine(key):
        is_its_own = key.lower().startswith(name) or certainty is Certainty.LIKELY
        return Certainty.LIKELY if is_its_own else Certainty.GUESS
    return certainty


def certainty_of(
    search: Search, mapping: yaml.Node, image: Traced | None, context: Context
) -> Certainty | None:
    """Going by the image, else by what the mapping calls itself."""
    engine = search.engine
    if image and (certainty := engine.judge_image(image.shown)):
        return certainty
    # KServe's Hugging Face runtime passes on the flags that are not its own.
    model_format = (scalar(get(mapping, "modelFormat", "name")) or "").lower()
    if model_format in (engine.name, "huggingface"):
        return Certainty.LIKELY if model_format == engine.name else Certainty.WRAPPER
    if image and search.names_another_program(image.text.rpartition("/")[2]):
        return None
    labels = []
    for name, (_, value) in pairs(mapping).items():
        if _NAMES_A_PROGRAM.fullmatch(name):
            labels.append((scalar(value) or "").lower())
    if engine.name in labels or f"{engine.name}serve" in labels:
        return Certainty.LIKELY
    if image and image.is_known:
        names = [context.keys[-1], context.place.workload, *labels]
        return Certainty.GUESS if any(map(search.mentions_engine, names)) else None
    return context.certainty


def image_of(text: YamlText, mapping: yaml.Node) -> Traced | None:
    """With its tag, which a chart gives apart."""
    image = get(mapping, "image")
    places = (image, get(image, "repository"), get(image, "name"), get(mapping, "repository"))
    name = next(filter(None, map(text.text, places)), None)
    tag = text.text(get(image, "tag") or get(mapping, "tag") or get(mapping, "imageTag"))
    if name and tag and ":" not in name.text.rpartition("/")[2]:
        return Traced.join([name, tag], ":")
    return name
