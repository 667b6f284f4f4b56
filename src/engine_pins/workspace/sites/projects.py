"""pyproject.toml, Pipfile, setup.py, setup.cfg and tox.ini."""

import re
from collections.abc import Iterator
from dataclasses import replace

from engine_pins.workspace.sites.install_lines import requirement_site
from engine_pins.workspace.sites.scripts import script_sites
from engine_pins.workspace.sites.site import Site, Span
from engine_pins.workspace.sites.site_file import SiteFile, blank_matches
from engine_pins.workspace.sites.urls import git_tag_site
from engine_pins.workspace.sites.variables import version_site
from engine_pins.workspace.sites.versions import VERSION

_STRING = r"""["'](?P<value>[^"'\n]+)["']"""
_INLINE_TABLE = r"""\{(?:"[^"\n]*"|'[^'\n]*'|[^}"'])*\}"""
_STANDARD_SPECIFIER = rf"(?:\s*(?:[=!~<>]=|[<>])\s*(?:{VERSION}|\d+)\s*(?:,|$))+"


def toml_sites(file: SiteFile) -> Iterator[Site]:
    """Also with the package as a key: Poetry's and Pipenv's dependencies, and uv's sources."""
    key = rf"""["']?{file.name}["']?"""
    assigned = rf"(?m)^[ \t]*(?:[\w-]+\.)*{key}[ \t]*=[ \t]*"
    for found in re.finditer(assigned + _STRING, file.code):
        yield from _constraint_sites(file, found.span("value"))
    for found in re.finditer(rf"{assigned}\[?(?:\s*{_INLINE_TABLE}\s*,?)+", file.code):
        for table in re.compile(_INLINE_TABLE).finditer(file.code, *found.span()):
            yield from _table_sites(file, table.span())
    table_with_header = rf"(?m)^\[\[?[\w.-]*(?:sources|dependencies)\.{key}\].*(?:\n(?!\[).*)*"
    for found in re.finditer(table_with_header, file.code):
        yield from _table_sites(file, found.span())
    yield from script_sites(file)


def ini_sites(file: SiteFile) -> Iterator[Site]:
    return script_sites(replace(file, code=blank_matches(r"(?m)^[ \t]*;.*", file.code)))


def setup_py_sites(file: SiteFile) -> Iterator[Site]:
    # An f-string's field reads as a shell variable does, once a `$` takes the place of its brace.
    code = re.sub(rf"({file.name}(?:\[[\w, -]*\])?==)\{{(?=\w+\}})", r"\1$", file.code)
    return script_sites(replace(file, code=code))


def _table_sites(file: SiteFile, table: Span) -> Iterator[Site]:
    fields = {}
    for field in re.compile(rf"(\w+)[ \t]*=[ \t]*{_STRING}").finditer(file.code, *table):
        fields[field[1]] = field.span("value")
    if "version" in fields:
        yield from _constraint_sites(file, fields["version"])
    for key in ("tag", "rev", "ref", "branch"):
        if "git" in fields and key in fields:
            shown = f'{file.package} {key} = "{file.at(fields[key])}"'
            yield git_tag_site(file, file.at(fields["git"]), fields[key], shown)


def _constraint_sites(file: SiteFile, span: Span) -> Iterator[Site]:
    value = file.at(span)
    shown = f'{file.package} = "{value}"'
    if re.fullmatch(_STANDARD_SPECIFIER, value):
        yield requirement_site(file, shown, span)
    elif re.fullmatch(VERSION, value):
        yield version_site(file, file.package, span)
    elif re.match(r"[\^~=]*\d", value):
        yield file.site("foreign", shown, span, value, "this is not a standard specifier")
