"""Requirements files that no lock reads, and locks that the workspace does not know."""

import re
from collections.abc import Iterator

from engine_pins.findings import InputError
from engine_pins.formats.entry import Entry
from engine_pins.formats.requirements import parse_requirements_text
from engine_pins.workspace.sites.pins import requirement_site
from engine_pins.workspace.sites.site import VERSION, Site, Source
from engine_pins.workspace.sites.urls import url_sites

_COMPILED = "this file is a compiled lock, which only its own tool should write"
_GENERATED_HEADER = (
    r"(?i)^#.*(?:auto-?generated|generated (?:by|with|from)|compiled by|do not edit)"
)


def is_requirements_name(name: str) -> bool:
    return re.search(r"(?i)req(?:uire|s)|constraint|override|\.(?:pip|lock)$", name) is not None


def requirements_sites(source: Source) -> Iterator[Site]:
    file = parse_requirements_text(source.text, source.path)
    if file.problems and not is_requirements_name("/".join(source.path.parts[-2:])):
        return  # Prose, or data.
    yield from url_sites(source)
    is_compiled = any(entry.via for entry in file.entries) or any(
        re.match(_GENERATED_HEADER, line) for line in source.text.content[:1000].splitlines()[:5]
    )
    for entry in file.entries:
        if entry.name == source.package:
            yield from _entry_sites(source, entry, is_compiled)
    lines = source.code.split("\n")
    for problem in file.problems:
        if re.match(rf"\s*{source.name}(?![\w.-])", lines[(problem.line or 1) - 1]):
            raise InputError(problem)


def toml_lock_sites(source: Source) -> Iterator[Site]:
    """uv.lock, pylock.toml, poetry.lock and pdm.lock write a package alike."""
    entry = rf'(?m)^name = "{source.name}" *\nversion = "({VERSION})'
    for found in re.finditer(entry, source.code):
        shown = f"{source.package}=={found[1]}"
        yield source.site("version", shown, found.span(1), found[1], _COMPILED)


def _entry_sites(source: Source, entry: Entry, is_compiled: bool) -> Iterator[Site]:
    if entry.url:
        why = "it is installed from an address, not by version"
        yield source.site("foreign", str(entry), (entry.start, entry.end), doubt=why)
        return
    specifier = re.compile(r"[^=!~<>]*((?:(?!\s--)[^;])*)").match(
        source.code, entry.start, entry.end
    )
    if not entry.specifier or not specifier:
        return
    doubt = None
    if is_compiled:
        doubt = _COMPILED
    elif entry.hashes:
        doubt = "its hashes belong to this version"
    elif "$" in specifier[1]:
        doubt = "its version comes from the environment"
    elif re.search(r"[^\s,]\\ ?\n[^\s,]", specifier[1]):
        doubt = "a backslash splits its version"
    site = requirement_site(source, str(entry), specifier.span(1), doubt)
    yield site._replace(line=entry.line, value=entry.specifier)
