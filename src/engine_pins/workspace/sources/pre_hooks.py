"""Telling a pre-hook that is `pins strip` from one that can only be run."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from engine_pins.findings import InputError, Location
from engine_pins.formats.requirement_line import split_option
from engine_pins.workspace.recipe import Hook, ScriptHook, StripHook
from engine_pins.workspace.sources.draft import path_of

_LAUNCHER = r"(?:uvx?|pipx|python[\d.]*|py|bash|sh)"
_STRIP = re.compile(
    rf"(?:{_LAUNCHER}\n(?:(?!-c\n).*\n)*?)?"
    r"(?:(?:pins|engine[_-]pins)\nstrip|strip-constraints\.sh)\n"
)
_WITH_VALUE = ("--overrides", "--repins", "-o", "--output", "-C", "--format")


def read_pre_hook(line: str, place: Location, folder: Path) -> Hook:
    try:
        words = shlex.split(line)
    except ValueError as error:
        raise InputError.at(place.path, place.line, "a quote is not closed") from error
    if not words:
        raise InputError.at(place.path, place.line, "this pre-hook is empty")
    names = "".join(word.rpartition("/")[2].removesuffix(".exe") + "\n" for word in words)
    program = _STRIP.match(names)
    hook = _strip_hook(words[program[0].count("\n") :], place, folder) if program else None
    return hook or ScriptHook(tuple(words), folder, place)


def _strip_hook(arguments: Sequence[str], place: Location, folder: Path) -> StripHook | None:
    """None for arguments that `pins strip` should be left to complain of."""
    given: dict[str, list[str]] = {name: [] for name in ("", *_WITH_VALUE)}
    rest = iter(arguments)
    for word in rest:
        name, attached = split_option(word)
        if name in _WITH_VALUE:
            given[name].append(attached or next(rest, ""))
        elif word not in ("--keep-index-options", "--offline"):
            given[""].append(word)
    outputs = [name for name in (*given["-o"], *given["--output"]) if name not in ("", "-")]
    if len(given[""]) != 1 or len(outputs) != 1:
        return None
    folder = path_of(given["-C"][-1], folder) if given["-C"] else folder
    return StripHook(
        constraints=path_of(given[""][0], folder),
        overrides=tuple(path_of(name, folder) for name in given["--overrides"]),
        repins=tuple(path_of(name, folder) for name in given["--repins"]),
        output=path_of(outputs[0], folder),
        keep_index_options="--keep-index-options" in arguments,
        origin=place,
    )
