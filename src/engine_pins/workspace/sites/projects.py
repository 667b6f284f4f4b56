"""pyproject.toml, Pipfile, setup.py, setup.cfg and tox.ini."""

import re
from collections.abc import Iterator
from dataclasses import replace

from engine_pins.workspace.sites.pins import requirement_site
from engine_pins.workspace.sites.scripts import script_sites
from engine_pins.workspace.sites.site import VERSION, Site, Source, blank
from engine_pins.workspace.sites.variables import version_sites


def toml_sites(source: Source) -> Iterator[Site]:
    yield from _table_sites(source)
    yield from script_sites(source)


def ini_sites(source: Source) -> Iterator[Site]:
    code = re.sub(r"(?m)^[ \t]*;.*", lambda comment: blank(comment[0]), source.code)
    return script_sites(replace(source, code=code))


def setup_py_sites(source: Source) -> Iterator[Site]:
    # An f-string's field reads as a shell variable does, once a `$` takes the place of its brace.
    code = re.sub(rf"({source.name}(?:\[[\w, -]*\])?==)\{{(?=\w+\}})", r"\1$", source.code)
    return script_sites(replace(source, code=code))


def _table_sites(source: Source) -> Iterator[Site]:
    """The package as a key: Poetry's and Pipenv's dependencies, and `[tool.uv.sources]`."""
    key = rf"""(?m)^[ \t]*["']?{source.name}["']?[ \t]*=[ \t]*"""
    field = r"""(?:\{[^\n]*?\b(version|tag|rev|branch)[ \t]*=[ \t]*)?["']([^"'\n]+)["']"""
    for found in re.finditer(key + field, source.code):
        shown, value, span = f'{source.package} = "{found[2]}"', found[2], found.span(2)
        if found[1] not in (None, "version"):
            yield source.site("foreign", shown, span, value, "it is installed from a repository")
        elif re.fullmatch(rf"(?:\s*(?:[=!~<>]=|[<>])\s*(?:{VERSION}|\d+)\s*(?:,|$))+", value):
            yield requirement_site(source, shown, span)
        elif re.fullmatch(VERSION, value):
            yield from version_sites(source, source.package, span)
        elif re.match(r"[\^~=]*\d", value):
            yield source.site("foreign", shown, span, value, "this is not a standard specifier")
