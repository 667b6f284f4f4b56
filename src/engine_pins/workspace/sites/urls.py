"""Wheel, index and source URLs. No bump edits one: more than the version changes in them."""

import re
from collections.abc import Iterator

from engine_pins.workspace.sites.site import VERSION, Site, Source

_DOUBT = "more than the version can change in such an address, as a build or platform tag does"


def url_sites(source: Source) -> Iterator[Site]:
    name = source.name
    version = rf"(?P<version>{VERSION})|(?P<commit>[0-9a-f]{{40}}\b)|(?P<variable>\$[{{( ]*[\w.]+)"
    before_version = (
        rf"(?<![\w.-]){name}-(?=\S*\.(?:whl|tar\.gz|zip))"  # a wheel or an sdist
        rf"|/{name}(?:\.git)?(?:@|/releases/download/|/archive/|/)(?:refs/tags/)?v?"
        rf"|//wheels\.{name}\.\w+/(?:[a-z]+/)?v?"
    )
    for word in source.search(r"""(?:\$\{\{[^}\n]*\}\}|[^\s"',;])++"""):
        address = word[0]
        if not ("://" in address or ".whl" in address or ".tar.gz" in address):
            continue
        found = re.compile(rf"(?:{before_version})(?:{version})").search(source.code, *word.span())
        if not found:
            continue
        shown = re.sub(r"^[\w-]+[?:]?=", "", address)
        if found["version"]:
            yield source.site("version", shown, found.span("version"), found["version"], _DOUBT)
        elif found["commit"]:
            yield source.site("foreign", shown, found.span("commit"), doubt="it names a commit")
        elif source.mentions(found["variable"]) and not re.search(r"@[v$]", found[0]):
            yield source.site("derived", shown, found.span("variable"), doubt=_DOUBT)
