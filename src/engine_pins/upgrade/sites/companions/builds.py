"""Wheels, indexes and images whose names say what they were built for."""

import re
from collections.abc import Iterator

from engine_pins.findings import Finding
from engine_pins.upgrade.sites.changes import Step
from engine_pins.upgrade.sites.companions.installed_with import is_for_another_engine
from engine_pins.workspace.sites.names import name_pattern
from engine_pins.workspace.sites.site_file import SiteFile
from engine_pins.workspace.sites.versions import series, squashed

_WORD = r"""[^\s"'`,;()\[\]\\]++"""
_NAMES_A_BUILD = r"://|\.whl|\+|/.*:"


def builds_left_behind(file: SiteFile, moved: Step) -> Iterator[Finding]:
    """As `attn-2.8+torch2.10-cp312.whl` is, when torch moves to 2.11."""
    if series(moved.new) in map(series, moved.old):
        return
    built_for = _built_for(moved)
    for word in file.search(_WORD, built_for):
        if not re.search(built_for, word[0]) or not re.search(_NAMES_A_BUILD, word[0]):
            continue
        site = file.site("mention", word[0], word.span())
        if not is_for_another_engine(file, site, file.package):
            message = f"`{site.shown}` is built for {moved}"
            hint = f"take a build for {moved.package} {series(moved.new)}"
            yield site.finding("companion-behind", moved.package, message, hint)


def _built_for(moved: Step) -> str:
    """A pattern for `torch2.10`, `pytorch-2.10.0`, `torch210` and `torch2100`."""
    spellings = []
    for old in map(series, moved.old):
        spellings += [re.escape(old), rf"{squashed(old)}\d?"]
    name = name_pattern(moved.package)
    return rf"(?i:(?<![a-z])(?:py)?{name}[-_]?v?(?:{'|'.join(spellings)})(?!\d))"
