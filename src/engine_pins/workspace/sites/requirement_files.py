"""Requirements files, and locks that the workspace does not know."""

import re
from collections.abc import Iterator, Sequence

from engine_pins.findings import InputError
from engine_pins.formats.command_header import read_command_header
from engine_pins.formats.entry import Entry
from engine_pins.formats.requirements import RequirementsFile, parse_requirements_text
from engine_pins.workspace.sites.install_lines import requirement_site
from engine_pins.workspace.sites.site import Site
from engine_pins.workspace.sites.site_file import SiteFile
from engine_pins.workspace.sites.urls import url_sites
from engine_pins.workspace.sites.versions import VERSION

_IS_COMPILED = "this file is a compiled lock, which only its own tool should write"
_HAS_HASHES = "its hashes belong to this version"
_REQUIREMENTS_NAME = r"(?i)req(?:uire|s)|constraint|override|\.(?:pip|lock)$"
_GENERATED_HEADER = (
    r"(?i)^#.*(?:auto-?generated|generated (?:by|with|from)|compiled by|do not edit)"
)
_HEADER_LINES = 5
# From the first operator up to a marker or an option.
_SPECIFIER = r"[^=!~<>]*((?:(?!\s--)[^;])*)"


def requirements_sites(file: SiteFile) -> Iterator[Site]:
    parsed = parse_requirements_text(file.text, file.path)
    if parsed.problems and not re.search(_REQUIREMENTS_NAME, "/".join(file.path.parts[-2:])):
        return  # Prose, or data.
    why_generated = _why_generated(parsed)
    for site in _line_sites(
        file, [entry for entry in parsed.entries if entry.name == file.package]
    ):
        yield site._replace(why_manual=why_generated, is_generated=True) if why_generated else site
    for problem in parsed.problems:
        start = file.start_of_line(problem.line or 1)
        if re.compile(rf"[ \t]*{file.name}(?![\w.-])").match(file.code, start):
            raise InputError(problem)


def toml_lock_sites(file: SiteFile) -> Iterator[Site]:
    """uv.lock, pylock.toml, poetry.lock and pdm.lock write a package alike."""
    for found in re.finditer(rf'(?m)^name = "{file.name}" *\nversion = "({VERSION})', file.code):
        shown = f"{file.package}=={found[1]}"
        site = file.site("version", shown, found.span(1), found[1], _IS_COMPILED)
        yield site._replace(is_generated=True)


def _why_generated(parsed: RequirementsFile) -> str | None:
    content = parsed.text.content
    if (header := read_command_header(content)) and header.is_export:
        return "this file is an export, which follows once its uv.lock has moved"
    says_so = any(
        re.match(_GENERATED_HEADER, line) for line in content[:1000].splitlines()[:_HEADER_LINES]
    )
    return _IS_COMPILED if says_so or any(entry.via for entry in parsed.entries) else None


def _line_sites(file: SiteFile, entries: Sequence[Entry]) -> Iterator[Site]:
    hashed = [range(entry.start, entry.end) for entry in entries if entry.hashes]
    for site in url_sites(file):
        has_hashes = any(site.start in span for span in hashed)
        yield site._replace(why_manual=_HAS_HASHES) if has_hashes else site
    for entry in entries:
        yield from _entry_sites(file, entry)


def _entry_sites(file: SiteFile, entry: Entry) -> Iterator[Site]:
    if entry.url:
        why = "it is installed from an address, not by version"
        yield file.site("foreign", str(entry), (entry.start, entry.end), why_manual=why)
        return
    specifier = re.compile(_SPECIFIER).match(file.code, entry.start, entry.end)
    if entry.specifier and specifier:
        why_manual = _why_manual(entry, specifier[1])
        site = requirement_site(file, str(entry), specifier.span(1), why_manual)
        yield site._replace(line=entry.line, value=entry.specifier)


def _why_manual(entry: Entry, written: str) -> str | None:
    if entry.hashes:
        return _HAS_HASHES
    if "$" in written:
        return "its version comes from the environment"
    if re.search(r"[^\s,]\\ ?\n[^\s,]", written):
        return "a backslash splits its version"
    return None
