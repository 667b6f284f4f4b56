"""Requirements files, and locks that the workspace does not know."""

import re
from collections.abc import Iterator

from engine_pins.findings import InputError
from engine_pins.formats.entry import Entry
from engine_pins.formats.requirements import RequirementsFile, parse_requirements_text
from engine_pins.workspace.sites.install_lines import requirement_site
from engine_pins.workspace.sites.site import Site
from engine_pins.workspace.sites.site_file import SiteFile
from engine_pins.workspace.sites.urls import url_sites
from engine_pins.workspace.sites.versions import VERSION

IS_COMPILED = "this file is a compiled lock, which only its own tool should write"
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
    why_manual = IS_COMPILED if _is_compiled(parsed) else None
    entries = [entry for entry in parsed.entries if entry.name == file.package]
    for site in url_sites(file):
        has_hashes = any(
            entry.hashes and entry.start <= site.start < entry.end for entry in entries
        )
        why = why_manual or (_HAS_HASHES if has_hashes else site.why_manual)
        yield site._replace(why_manual=why)
    for entry in entries:
        yield from _entry_sites(file, entry, why_manual)
    for problem in parsed.problems:
        start = file.start_of_line(problem.line or 1)
        if re.compile(rf"[ \t]*{file.name}(?![\w.-])").match(file.code, start):
            raise InputError(problem)


def toml_lock_sites(file: SiteFile) -> Iterator[Site]:
    """uv.lock, pylock.toml, poetry.lock and pdm.lock write a package alike."""
    for found in re.finditer(rf'(?m)^name = "{file.name}" *\nversion = "({VERSION})', file.code):
        shown = f"{file.package}=={found[1]}"
        yield file.site("version", shown, found.span(1), found[1], IS_COMPILED)


def _is_compiled(parsed: RequirementsFile) -> bool:
    header = parsed.text.content[:1000].splitlines()[:_HEADER_LINES]
    says_so = any(re.match(_GENERATED_HEADER, line) for line in header)
    return says_so or any(entry.via for entry in parsed.entries)


def _entry_sites(file: SiteFile, entry: Entry, why_manual: str | None) -> Iterator[Site]:
    if entry.url:
        why = "it is installed from an address, not by version"
        yield file.site("foreign", str(entry), (entry.start, entry.end), why_manual=why)
        return
    specifier = re.compile(_SPECIFIER).match(file.code, entry.start, entry.end)
    if entry.specifier and specifier:
        why_manual = why_manual or _why_manual(entry, specifier[1])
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
