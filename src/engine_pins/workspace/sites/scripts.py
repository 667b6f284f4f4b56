"""Dockerfiles, shell and Slurm scripts, Makefiles and .env files: text without a structure."""

import re
from collections.abc import Iterator

from engine_pins.workspace.sites.images import image_sites
from engine_pins.workspace.sites.install_lines import install_line_sites
from engine_pins.workspace.sites.site import Site
from engine_pins.workspace.sites.site_file import SiteFile
from engine_pins.workspace.sites.urls import url_sites
from engine_pins.workspace.sites.variables import setting_sites, value_sites, variable_sites
from engine_pins.workspace.sites.versions import VERSION, before_squashed

_LINES_AFTER_CLONE = 3
_CHECKOUT = rf"""(?:\bcheckout|\bswitch|--branch|\s-b)[ =]+["']?(?:tags/)?v?({VERSION})"""
_ENTERS_REPOSITORY = r"\b(?:clone|cd|WORKDIR|git -C)\b(?:\\ *\n|[^\n&;])*"
_WEB_PAGE = r"//docs\.|://.*/(?:blob|tree|tag)/"


def script_sites(file: SiteFile) -> Iterator[Site]:
    """The surest readers come first: of two sites in one place, the first counts."""
    for site in (*url_sites(file), *image_sites(file), *install_line_sites(file)):
        if site.kind == "derived":
            yield from setting_sites(file, site)
        yield site
    yield from variable_sites(file)
    yield from _workflow_fallbacks(file)
    if file.old:
        yield from _checkouts(file)
        yield from _helm_settings(file)
        yield from _named_after_version(file)


def _workflow_fallbacks(file: SiteFile) -> Iterator[Site]:
    """`${{ inputs.vllm-version || 'v0.27.1' }}`."""
    for found in file.search(r"([\w-]++) *\|\| *'([^'\n]+)'"):
        yield from value_sites(file, found[1], found.span(2))


def _checkouts(file: SiteFile) -> Iterator[Site]:
    """`git checkout v0.27.1`, soon after a command that enters the package's repository."""
    for found in file.search(_CHECKOUT, "checkout|switch|-b"):
        start, end = file.statement(found.start())
        first_line = max(file.line_at(start) - _LINES_AFTER_CLONE, 1)
        rest_of_command = re.split("[&;|]", file.code[found.end() : end])[0]
        nearby = file.code[file.start_of_line(first_line) : found.end()] + rest_of_command
        entered = re.findall(_ENTERS_REPOSITORY, nearby)
        if entered and file.is_named_alone_in(entered[-1]):
            why = "the repository may be a fork, or take patches that suit this version"
            yield file.site("mention", found[0], found.span(1), found[1], why)


def _helm_settings(file: SiteFile) -> Iterator[Site]:
    """`--set image.tag=v0.27.1`, in a command that names the package."""
    for found in file.search(rf"""(?<=\.)tag=["']?v?({VERSION})""", r"\.tag="):
        if file.is_named_in(file.at(file.statement(found.start()))):
            why = "the chart decides which image it tags"
            yield file.site("mention", found[0], found.span(1), found[1], why)


def _named_after_version(file: SiteFile) -> Iterator[Site]:
    """Words such as `/images/vllm-0.27.1.sqsh` and `trainer-v0271-cu130`."""
    squashed = rf"[-_:]{before_squashed(file.package)}\d{{3}}"
    for word in file.search(r"[\w./:+@#-]++", rf"{file.name}|{squashed}"):
        text = word[0]
        if not re.search(r"\d", text) or re.search(_WEB_PAGE, text):
            continue
        if file.is_named_alone_in(text) or re.search(squashed, text):
            yield file.site("mention", text, word.span(), text, "it may be named after the version")
