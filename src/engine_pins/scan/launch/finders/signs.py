"""What a file's bare text suggests: that it is worth reading, or that a launch was missed."""

import re
from pathlib import Path

from engine_pins.engines.engine import Certainty
from engine_pins.formats.text import to_lf
from engine_pins.scan.launch.finders.keywords import holder_pattern
from engine_pins.scan.launch.finders.kinds import Kind
from engine_pins.scan.launch.finders.kustomize import KUSTOMIZATION_NAMES
from engine_pins.scan.launch.finders.python_code import telling_lines
from engine_pins.scan.launch.finders.search import Search

# Each starts with plain text and looks behind after it, which is far faster in a large file.
_FLAG = re.compile(r"--(?<![-\w]--)[a-z]")
_PATCH_OPERATION = re.compile(r"path(?<!\wpath)\W+/\S*/(?:args|command)[/\"'\s]")

_MANY_WORD_KEY = re.compile(r"(?m)^[a-z\d]+(?:-[a-z\d]+){2,}:")
_IMAGE = re.compile(r"(?<![-\w./])[-\w./]++")
_MAY_SERVE = re.compile(
    r"(?i)\bserve\b|_server\b|docker|podman|nerdctl|apptainer|singularity|kubectl|helm|image:"
)


def is_worth_reading(search: Search, path: Path, kind: Kind, content: str) -> bool:
    if kind is Kind.PYTHON:
        return bool(telling_lines(search, content))
    holder = holder_pattern(search.engine.name)
    if search.mentions_engine(content):
        if kind is not Kind.SHELL or may_serve(search, content):
            return True
        return bool(re.search(holder, content) or re.search(search.prefix, content))
    if kind is not Kind.YAML:
        return False
    has_telling_keys = _MANY_WORD_KEY.search(content) or re.search(holder, content)
    return bool(has_telling_keys) or search.mentions_engine(search.files.name(path))


def may_serve(search: Search, content: str) -> bool:
    return bool(_MAY_SERVE.search(content)) or search.looks_like_launch(content)


def has_options(search: Search, text: str) -> bool:
    has_settings = _FLAG.search(text) or re.search(search.prefix, text)
    return bool(has_settings) or search.looks_like_launch(text)


def may_hold_launch(search: Search, content: str) -> bool:
    """Whether it must be said if the file can't be parsed."""
    if _MANY_WORD_KEY.search(content):
        return True
    return search.mentions_engine(content) and has_options(search, content)


def is_patch(path: Path, content: str) -> bool:
    return bool(_PATCH_OPERATION.search(content)) or path.name.lower() in KUSTOMIZATION_NAMES


def may_be_overlay(path: Path, content: str) -> bool:
    has_list = re.search(r"[aA]rgs:|(?m:^services:)", content) and re.search(r"--\w", content)
    return bool(has_list) or is_patch(path, content)


def lines_like_launches(search: Search, content: str, kind: Kind) -> list[int]:
    lines = to_lf(content).split("\n")
    numbers = []
    for number, line in enumerate(lines, 1):
        if not search.mentions_engine(line):
            continue
        code = re.split(r"(?:^|\s)(?:#|//)", line)[0]
        is_launch = search.looks_like_launch(code)
        if not kind.has_reader:
            # Outside a command, the words are as often prose: ask for a flag close by.
            is_image = Certainty.ENGINE in map(search.engine.judge_image, _IMAGE.findall(code))
            has_flag = re.search(r"--\w", "".join(lines[number - 1 : number + 7]))
            is_launch = (is_launch or is_image) and bool(has_flag)
        if is_launch:
            numbers.append(number)
    return numbers
