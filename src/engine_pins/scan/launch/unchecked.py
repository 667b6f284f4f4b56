"""Say in few lines what was not checked."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from engine_pins.findings import Location, Unchecked
from engine_pins.formats.shell_text import Traced
from engine_pins.scan.launch.launch import is_example
from engine_pins.scan.wording import counted, some
from engine_pins.workspace.files import Files

_SHOWN = 5


def by_file(files: Files, words: Iterable[Traced], noun: str, why: str) -> Iterator[Unchecked]:
    """One entry a file, which counts the words and shows the first few."""
    labels: dict[Path, dict[str, None]] = defaultdict(dict)
    for word in words:
        if not is_example(word.origin):
            labels[word.origin.path][f"{_label(word)} (line {word.origin.line})"] = None
    for path, found in labels.items():
        shown = list(found)
        if len(shown) > _SHOWN:
            shown[_SHOWN:] = ["..."]
        what = f"{counted(len(found), noun)} in {files.name(path)}"
        yield Unchecked(what, f"{why}: {', '.join(shown)}")


def in_image(files: Files, image: str, places: Iterable[Location], why: str) -> Iterator[Unchecked]:
    """One entry for all that runs in an image."""
    names = sorted({files.name(place.path) for place in places if not is_example(place)})
    if names:
        yield Unchecked(f"the options and variables for {image}", f"{why}: {some(names)}")


def run_time_name(word: Traced) -> Traced:
    """Only a variable's name is shown: the rest of a value may be a secret."""
    name = re.search(r"\$[{(]?(?:\w+|\.\.\.)[})]?", word.shown)
    return Traced.at(name[0] if name else "a blank", word.origin)


def _label(word: Traced) -> str:
    return " ".join(word.shown.split())[:60]
