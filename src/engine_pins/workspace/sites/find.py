"""Finding the sites of a package in the user's files."""

import codecs
import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from engine_pins.findings import Finding, InputError, Unchecked
from engine_pins.formats.entry import normalise
from engine_pins.formats.text import decode, read_bytes
from engine_pins.workspace.files import Files
from engine_pins.workspace.sites.file_kinds import kind_of, reader_for, site_files
from engine_pins.workspace.sites.site import Site
from engine_pins.workspace.sites.site_file import SiteFile, read_site_file
from engine_pins.workspace.sites.versions import series, squashed

MAX_SITE_FILE_BYTES = 8 * 1024 * 1024


class Found(NamedTuple):
    """A package's sites, by file and position, and the files that could not be read."""

    sites: list[Site]
    unchecked: list[Unchecked]


def find_sites(
    files: Files,
    package: str,
    *,
    skip: Collection[Path] = (),
    only: Collection[Path] | None = None,
    old: Collection[str] = (),
) -> Found:
    """A bump gives the `old` versions, which adds mentions of them, and sites in programs."""
    package = normalise(package)
    sites: list[Site] = []
    unchecked: list[Unchecked] = []
    staged = files.changed
    for path in site_files(files.root, with_programs=bool(old)) if only is None else sorted(only):
        kind = kind_of(path.name)
        if path in skip or kind == "prose":
            continue
        files.watch(path)
        try:
            data = staged.get(path) or files.seen.get(path) or _read_unless_data(path, kind)
        except InputError as error:
            unchecked.append(_unread(error.problems[0], path, package, files))
            continue
        if _may_have_site(data, kind, package, old):
            found, problem = _read_sites(path, data, package, tuple(old))
            sites += found
            if problem:
                unchecked.append(_unread(problem, path, package, files))
    sites.sort(key=lambda site: (site.path, site.start))
    return Found(sites, unchecked)


def files_with_word(files: Files, word: str) -> Iterator[Path]:
    """The scripts, manifests and requirements files that hold the word."""
    for path in site_files(files.root):
        with suppress(InputError):
            if word.encode() in _read_unless_data(path, kind_of(path.name)).replace(b"\0", b""):
                yield path


def sites_in(file: SiteFile) -> Iterator[Site]:
    """No two overlap. In one place the reader's first site counts, and a mention counts last."""
    taken: set[int] = set()
    for site in _mentions_last(file):
        span = range(site.start, site.end)
        if taken.isdisjoint(span):
            taken.update(span)
            yield site


@lru_cache(maxsize=4096)  # A bump asks before it resolves, and again after.
def _read_sites(
    path: Path, data: bytes, package: str, old: tuple[str, ...]
) -> tuple[list[Site], Finding | None]:
    """Those up to the file's first problem, and that problem."""
    sites: list[Site] = []
    try:
        sites.extend(sites_in(read_site_file(path, decode(data, path), package, old)))
    except InputError as error:
        return sites, error.problems[0]
    return sites, None


def _mentions_last(file: SiteFile) -> Iterator[Site]:
    mentions = []
    for site in reader_for(kind_of(file.path.name))(file):
        if site.kind == "mention":
            mentions.append(site)
        elif site.kind in ("version", "url") and file.is_only_printed(site.start):
            mentions.append(site._replace(kind="mention", why_manual="it is only printed"))
        else:
            yield site
    yield from mentions


def _read_unless_data(path: Path, kind: str) -> bytes:
    """Empty for data sets and binaries, which share their kind of name with what we look for."""
    try:
        if kind == "executable" and not _starts_like_a_script(path):
            return b""
        size = os.path.getsize(path)
    except OSError as error:
        raise InputError.at(path, None, f"can't read this file: {error.strerror}") from error
    if size <= MAX_SITE_FILE_BYTES:
        return read_bytes(path)
    if kind in ("requirements", "program"):
        return b""
    raise InputError.at(path, None, f"it is over the limit of {MAX_SITE_FILE_BYTES >> 20} MB")


def _starts_like_a_script(path: Path) -> bool:
    with open(path, "rb") as file:
        return file.read(5).removeprefix(codecs.BOM_UTF8).startswith(b"#!")


def _may_have_site(data: bytes, kind: str, package: str, old: Collection[str]) -> bool:
    """A quick test that spares most files the readers."""
    # Without its NUL bytes, ASCII in UTF-16 is ASCII.
    lowered = data.replace(b"\0", b"").lower()

    def has(*words: str) -> bool:
        return any(word.encode() in lowered for word in words)

    is_named = has(max(package.split("-"), key=len))
    if has(*old):
        # A chart's override gives a tag, and uv.toml an index, without the package's name.
        return is_named or has("index", "find-links") or (kind == "manifest" and has("tag"))
    if kind == "program":
        return is_named and has("version")
    run_together = [squashed(series(version)) for version in old]
    return is_named or any(has(f"v{digits}", package[:3] + digits) for digits in run_together)


def _unread(problem: Finding, path: Path, package: str, files: Files) -> Unchecked:
    line = f":{problem.line}" if problem.line else ""
    return Unchecked(f"{package}'s version in {files.name(path)}{line}", problem.message)
