"""Kubernetes, Helm, Compose and CI YAML."""

import re
from collections.abc import Iterator

from engine_pins.workspace.sites.names import name_pattern
from engine_pins.workspace.sites.scripts import script_sites
from engine_pins.workspace.sites.site import Site
from engine_pins.workspace.sites.site_file import SiteFile

_VERSION_VALUE = r"""["']?:\s+(?:\*|["']?v?\d+\.\d)"""
_TAG_KEY = r"""tag["']?:\s+(?:[>|]-?\s+|&\S+\s+)?"""
_VERSION_WORD = r"(?:(?<!ser)ver|versions?|tag|ref|release|branch|commit)"
_VALUE_IS_ELSEWHERE = r"""["']?(?::\s*[\n\[{]|\s*[\n,}])"""


def manifest_sites(file: SiteFile) -> Iterator[Site]:
    yield from script_sites(file)
    if _may_split_name_and_version(file):
        from engine_pins.workspace.sites.yaml_keys import key_sites

        yield from key_sites(file)


def _may_split_name_and_version(file: SiteFile) -> bool:
    """Most files show no sign of it, and are spared the YAML parser and its import."""
    name = name_pattern(file.package)
    signs = [
        rf"{_TAG_KEY}(?:\*|\S*\d\.\d)",
        rf"version(?<!\wversion){_VERSION_VALUE}",
        rf"{name}[\w-]*{_VERSION_WORD}{_VALUE_IS_ELSEWHERE}",
    ]
    if file.old:
        signs += [
            rf"{_TAG_KEY}\S*\d",
            rf"\b(?:appversion|ref){_VERSION_VALUE}",
            rf"{name}:\s+[-\[]",
            r"\.tag\b",
        ]
    return any(re.search(sign, file.lower_code) for sign in signs)
