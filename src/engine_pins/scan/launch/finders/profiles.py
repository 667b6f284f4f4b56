"""Variables that hold flags, in a file that nothing is seen to load: `source "$PROFILE"`."""

import re
from collections.abc import Iterator
from dataclasses import replace

from engine_pins.engines.engine import Certainty
from engine_pins.formats.shell import Shell
from engine_pins.formats.shell_text import Traced
from engine_pins.scan.launch.finders.scripts import Scripts
from engine_pins.scan.launch.finders.search import Search
from engine_pins.scan.launch.finders.yaml_words import split_flags
from engine_pins.scan.launch.launch import Launch

_ASSIGNMENT = re.compile(
    r"""(?m)^[ \t]*(?:export +|declare +-\w+ +|readonly +)?(\w+)\+?=(\()?"""
    r"""(?:["'\s\\]|#.*\n|\$\{?\w+(?:\[@\])?\}?)*+--[a-z]"""
)
_FOR_FLAGS = re.compile(r"(?i)arg|flag|opt|param|extra")


def unused_flag_variables(content: str) -> set[str]:
    """The variables that a file fills with flags for another file to use."""
    filled = set()
    for match in _ASSIGNMENT.finditer(content) if "--" in content else ():
        if match[2] or _FOR_FLAGS.search(match[1]):
            filled.add(match[1])
    if not filled:
        return filled
    # `A="$A --more"` is no use of it.
    others = re.sub(r"(?m)^([ \t]*(?:export +)?(\w+)\+?=[^$\n]*)\$\{?\2\b", r"\1", content)
    return filled - set(re.findall(r"\$\{?(\w+)", others))


def read_profile(source: Traced, names: set[str], scripts: Scripts) -> None:
    """Call it once the launches are known."""
    search = scripts.search
    variables = Shell(scripts).run(source)
    for name in sorted(names):
        for value in variables.get(name, ()):
            words = _words(value)
            flags = [word for word in words if word.text.startswith("--")]
            if all(word.origin in search.passed_on for word in flags):
                continue
            takers = list(_launches_that_take(name, search))
            for launch in takers:
                search.add_launch(replace(launch, arguments=words, pasted=(), is_whole=False))
            if not takers and not _is_for_another_program(name, source, search):
                search.add_arguments(flags[0], words, Certainty.UNTRACED, is_whole=False)


def _words(value: tuple[Traced, ...]) -> tuple[Traced, ...]:
    words = []
    for item in value:
        words += split_flags(item) if re.match(r"\s*--[-\w.=]+\s", item.text) else [item]
    return tuple(words)


def _launches_that_take(name: str, search: Search) -> Iterator[Launch]:
    for launch in list(search.launches):
        if any(f"${{{name}}}" in word.shown for word in launch.arguments):
            # The file may be for a launch elsewhere, which uses the same name.
            is_sure = launch.certainty is Certainty.ENGINE
            yield replace(launch, certainty=Certainty.LIKELY) if is_sure else launch


def _is_for_another_program(name: str, source: Traced, search: Search) -> bool:
    if search.mentions_engine(name):
        return search.names_another_program(name)
    place = search.files.name(source.origin.path)
    if search.names_another_program(name):
        return True
    text = f"{place} {source.text}"
    return search.mentions_another_engine(text) and not search.mentions_engine(text)
