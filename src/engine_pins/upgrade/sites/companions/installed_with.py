"""What is installed together with the engine: in its list, in its file, or through `-r`."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from engine_pins.engines import known_engines
from engine_pins.findings import InputError
from engine_pins.formats.text import absolute
from engine_pins.workspace.files import Files
from engine_pins.workspace.sites.file_kinds import kind_of
from engine_pins.workspace.sites.find import files_with_word
from engine_pins.workspace.sites.names import name_pattern
from engine_pins.workspace.sites.site import Site, Span
from engine_pins.workspace.sites.site_file import SiteFile, read_site_file

_REQUIREMENTS_PATH = r"[\w./-]+\.(?:txt|in)\b"
# A `;` before a marker is part of a requirement.
_COMMAND_SEPARATOR = r"&&|\|\||;(?![\s(]*(?:python|sys|platform|os|implementation)_)"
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
    start, end = file.statement(site.start)
    for separator in re.compile(_COMMAND_SEPARATOR).finditer(file.code, start, end):
        if separator.start() > site.start:
            return start, separator.start()
        start = separator.end()
    return start, end


def shares_list(file: SiteFile, site: Site, package: str, its_sites: Iterable[Site]) -> bool:
    """Edits have shifted the offsets of `its_sites`, but not their lines."""
    start, end = install_list(file, site)
    lines = range(file.line_at(start), file.line_at(end) + 1)
    is_on_its_lines = any(other.path == site.path and other.line in lines for other in its_sites)
    return (
        is_on_its_lines and re.search(name_pattern(package), file.lower_code[start:end]) is not None
    )


def is_for_another_engine(file: SiteFile, site: Site, engine: str) -> bool:
    """As the torch in a project's `sglang` extra is, when vLLM is bumped."""
    start, end = install_list(file, site)
    listed = file.lower_code[file.start_of_line(file.line_at(start)) : end]
    return engine not in listed and any(name in listed for name in known_engines())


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
