"""The URLs of wheels, indexes and git repositories that hold the package's version."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

from engine_pins.formats.command_header import read_command_header
from engine_pins.formats.text import Text
from engine_pins.workspace.sites.site import Site, Span, Url
from engine_pins.workspace.sites.site_file import SiteFile
from engine_pins.workspace.sites.versions import VERSION, whole

_WORD = r"""(?:\$\{\{[^}\n]*\}\}|\$\(\w+\)|[^\s"'`,;()<>\[\]\\])++"""
_BEFORE_ADDRESS = r"(?:[\w.-]+[?:]?=|\$\{\w+:-|[\w.-]*@(?=[\w+]+://))*"
_VERSION_OR_STAND_IN = (
    rf"(?:(?P<version>{VERSION})|(?P<commit>[0-9a-f]{{40}}\b)|(?P<variable>\$[{{( ]*[\w.]+))"
)
_ARCHIVE = r"\.(?:whl|tar\.gz|zip)\b"
_FILE_NAME = r"\.(?!html|dev|post)[a-z]{2,}(?:[?#]|$)"
_WEB_PAGE = r"//docs\.|/(?:blob|tree|tag|commit|pull|issues)/"
_BEFORE_INDEX = r"""(?ix)
    (?: index (?:[-_]?urls?)? | find[-_]links | (?<!\S)-[if] )
    [\s\\=:,\["'-]* (?:\S+://\S+[ ])* $
    | \burl [ ]*=[ ]* ["'] $  # In a TOML table of an index.
"""
_BRANCH_OPTION = rf"""(?:--branch|\s-b)[ =]+["']?(?P<tag>v?(?P<version>{VERSION}))(?![\w.+-])"""
_LOOK_BACK = 300


def url_sites(file: SiteFile) -> Iterator[Site]:
    lines = "|".join([file.name, *map(whole, file.old)]) if file.old else ""
    for word in file.search(_WORD, lines):
        is_address = "://" in word[0] or re.search(_ARCHIVE, word[0])
        if not is_address or re.search(_WEB_PAGE, word[0]):
            continue
        span = _address_in(word)
        site = _git_site(file, span) or _file_site(file, span) or _index_site(file, span)
        if site:
            yield site


def header_sites(path: Path, text: Text, package: str, old: Collection[str]) -> list[Site]:
    """The URLs in the command that a compiled lock's header quotes, which is its configuration."""
    header = read_command_header(text.content)
    if header is None:
        return []
    code = text.content.replace("\r", " ")
    sites = url_sites(SiteFile(path, text, package, code[: 2 * len(header.text)], old))
    return [site for site in sites if site.line == header.line]


def git_tag_site(file: SiteFile, repository: str, span: Span, shown: str) -> Site:
    """The site of the tag, branch or commit at `span`."""
    tag = file.at(span)
    version = re.fullmatch(rf"(?:[\w/-]*?[-/])?v?({VERSION})", tag)
    if not version:
        site = file.site("foreign", shown, span, tag, "it names a commit or a branch")
    else:
        site = file.site("url", shown, span, version[1])
    return site._replace(url=Url("git", repository))


def _address_in(word: re.Match[str]) -> Span:
    """Without what stands before it in `--index-url=URL`, `${NAME:-URL}` and `name@URL`."""
    before = re.match(_BEFORE_ADDRESS, word[0])
    prefix = before[0] if before else ""
    closing_brace = "${" in prefix and word[0].endswith("}")
    return word.start() + len(prefix), word.end() - closing_brace


def _git_site(file: SiteFile, span: Span) -> Site | None:
    """`git+URL@v0.27.1`, and `git clone --branch v0.27.1 URL`."""
    repository = rf"(?:git\+)?(?P<repository>\S*/{file.name}(?:\.git)?)"
    pinned = re.compile(rf"{repository}@(?P<tag>[^#]+)").match(file.code, *span)
    if pinned and "$" not in pinned["tag"]:
        return git_tag_site(file, pinned["repository"], pinned.span("tag"), file.at(span))
    cloned = re.compile(rf"{repository}/?").fullmatch(file.code, *span)
    if not cloned:
        return None
    start, end = file.statement(span[0])
    for command in re.compile(r"\bclone\b[^&;|]*").finditer(file.code, start, end):
        branch = re.compile(_BRANCH_OPTION).search(file.code, *command.span())
        if branch and command.start() < span[0] < command.end():
            shown = f"{cloned['repository']} at {branch['tag']}"
            return git_tag_site(file, cloned["repository"], branch.span("tag"), shown)
    return None


def _file_site(file: SiteFile, span: Span) -> Site | None:
    """A wheel, an sdist, or a file of the repository."""
    address = file.at(span)
    if not re.search(_FILE_NAME, address) or "*" in address:
        return None
    in_file_name = rf"(?<![\w.-]){file.name}-{_VERSION_OR_STAND_IN}"
    found = re.search(in_file_name, address) or re.search(_in_folder_name(file), address)
    return found and _url_site(file, span, found, Url("file", address))


def _index_site(file: SiteFile, span: Span) -> Site | None:
    address = file.at(span)
    if "://" not in address or re.search(_FILE_NAME, address):
        return None
    if found := re.search(_in_folder_name(file), address):
        return _url_site(file, span, found, Url("index", address))
    before = file.code[max(span[0] - _LOOK_BACK, 0) : span[0]]
    if not re.search(_BEFORE_INDEX, before):
        return None
    path = address.partition("://")[2].partition("/")[2]
    for version in file.old:
        if re.search(whole(version), path):
            url = Url("index", address, names_package=file.is_named_alone_in(address))
            return file.site("url", address, span, version)._replace(url=url)
    return None


def _in_folder_name(file: SiteFile) -> str:
    """A pattern for a version that follows the name of the package's repository or host."""
    repository = (
        rf"/{file.name}/(?:releases/(?:download|expanded_assets)/|archive/)?(?:refs/tags/)?"
    )
    host = rf"//wheels\.{file.name}\.\w+/(?:[a-z]+/)?"
    return rf"(?:{repository}|{host})v?{_VERSION_OR_STAND_IN}"


def _url_site(file: SiteFile, span: Span, found: re.Match[str], url: Url) -> Site | None:
    if found["version"]:
        site = file.site("url", url.address, span, found["version"])
    elif found["commit"]:
        site = file.site("foreign", url.address, span, why_manual="it names a commit")
    elif file.is_named_in(found["variable"]):
        why = "more than the version can change in such a URL, as a build or platform tag does"
        site = file.site("derived", url.address, span, found["variable"], why)
    else:
        return None
    return site._replace(url=url)
