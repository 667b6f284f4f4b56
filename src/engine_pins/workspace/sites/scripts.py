"""Dockerfiles, shell and Slurm scripts, Makefiles and .env files: text without a structure."""

import re
from collections.abc import Iterator

from engine_pins.workspace.sites.images import image_sites, names_other_product
from engine_pins.workspace.sites.pins import pin_sites
from engine_pins.workspace.sites.site import VERSION, Site, Source
from engine_pins.workspace.sites.urls import url_sites
from engine_pins.workspace.sites.variables import followed_sites, value_sites, variable_sites

_LINES_AFTER_CLONE = 3
_SQUASHED = r"[-_:]v\d{3}"


def script_sites(source: Source) -> Iterator[Site]:
    """The surest readers come first: of two sites in one place, the first counts."""
    yield from url_sites(source)
    for site in (*image_sites(source), *pin_sites(source)):
        if site.kind == "derived":
            yield from followed_sites(source, site)
        yield site
    yield from variable_sites(source)
    yield from _fallbacks(source)
    if source.wants_hints:
        yield from _checkouts(source)
        yield from _helm_settings(source)
        yield from _file_names(source)


def _checkouts(source: Source) -> Iterator[Site]:
    command = rf"""(?:\bcheckout|\bswitch|--branch|\s-b)[ =]+["']?(?:tags/)?v?({VERSION})"""
    for found in source.search(command, "checkout|switch|-b"):
        start, end = source.statement(found.start())
        above = source.code[:start].splitlines()[-_LINES_AFTER_CLONE:]
        nearby = "\n".join([*above, source.code[start:end]])
        target = re.findall(r"\b(?:clone|cd|WORKDIR|git -C)\b(?:\\ *\n|[^\n&;])*", nearby)[-1:]
        if target and source.mentions(target[0]) and not names_other_product(source, target[0]):
            doubt = "the repository may be a fork, or take patches that suit this version"
            yield source.site("hint", found[0], found.span(1), found[1], doubt)


def _fallbacks(source: Source) -> Iterator[Site]:
    """A workflow's `${{ inputs.vllm-version || 'v0.27.1' }}`."""
    for found in source.search(r"([\w-]++) *\|\| *'([^'\n]+)'"):
        yield from value_sites(source, found[1], found.span(2))


def _helm_settings(source: Source) -> Iterator[Site]:
    """`--set image.tag=v0.27.1`, in a command that names the package."""
    for found in source.search(rf"""\.tag=["']?v?({VERSION})""", r"\.tag="):
        if source.mentions(source.code[slice(*source.statement(found.start()))]):
            doubt = "the chart decides which image it tags"
            yield source.site("hint", found[0][1:], found.span(1), found[1], doubt)


def _file_names(source: Source) -> Iterator[Site]:
    """Words such as `/images/vllm-0.27.1.sqsh` and `trainer-v0271-cu130`."""
    pattern = r"[\w./:+@#-]++"
    for word in (*source.search(pattern), *source.search(pattern, _SQUASHED)):
        text = word[0]
        if not re.search(r"\d", text):
            continue
        is_page = re.search(r"//docs\.|/(?:blob|tree|tag)/", text) if "://" in text else False
        is_named = source.mentions(text) and not names_other_product(source, text)
        if not is_page and (is_named or re.search(_SQUASHED, text)):
            doubt = "it may be named after the version"
            yield source.site("hint", text, word.span(), text, doubt)
