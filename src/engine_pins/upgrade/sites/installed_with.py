"""What is installed together with the engine: in its list, in its file, or through `-r`."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from engine_pins.findings import InputError
from engine_pins.formats.text import absolute
from engine_pins.workspace.files import Files
from engine_pins.workspace.sites.file_kinds import kind_of
from engine_pins.workspace.sites.find import files_with_word
from engine_pins.workspace.sites.site import Site, Span
from engine_pins.workspace.sites.site_file import SiteFile, read_site_file

_REQUIREMENTS_PATH = r"[\w./-]+\.(?:txt|in)\b"
_LIST_OF_STRINGS = r"""\[\s*(?:(?:"[^"\n]*"|'[^'\n]*')\s*,?\s*)+\]"""


def linked_files(paths: Collection[Path], files: Files) -> set[Path]:
    """The requirements files that `paths` load, and the files that load one of `paths`."""
    linked = {loaded for path in paths for loaded in loaded_by(path, files)}
    for name in {path.name for path in paths if kind_of(path.name) == "requirements"}:
        for path in files_with_word(files, name):
            if not set(loaded_by(path, files)).isdisjoint(paths):
                linked.add(path)
    return linked


def install_list(file: SiteFile, site: Site) -> Span:
    """The requirements file, the array or the command that the site is part of."""
    if kind_of(file.path.name) == "requirements":
        return 0, len(file.code)
    for array in re.finditer(_LIST_OF_STRINGS, file.code):
        if array.start() <= site.start < array.end():
            return array.span()
    return file.statement(site.start)


def shares_list(file: SiteFile, site: Site, others: Iterable[Site]) -> bool:
    start, end = install_list(file, site)
    lines = range(file.line_at(start), file.line_at(end) + 1)
    return any(other.path == site.path and other.line in lines for other in others)


def loaded_by(path: Path, files: Files) -> Iterator[Path]:
    """The requirements files that this file names."""
    with suppress(InputError):
        code = read_site_file(path, files.text(path), "").code
        for name in re.findall(rf"(?<![\w./-]){_REQUIREMENTS_PATH}", code):
            # A Dockerfile's paths start at its build context, which is often the root.
            places = (absolute(name, path.parent), absolute(name, files.root))
            found = next((place for place in places if place.is_file()), None)
            if found and found.is_relative_to(files.root):
                yield found
