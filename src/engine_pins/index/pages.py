"""A package's page, from PEP 691 JSON, PEP 503 HTML or a folder's listing.

Some pages list over ten thousand files and a run wants one release of them, so a page keeps
each release packed until it is asked for.
"""

import json
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import unquote, urljoin

from packaging.version import InvalidVersion, Version

from engine_pins.formats.urls import without_login
from engine_pins.index.releases import File
from engine_pins.index.urls import shown

_SDIST_SUFFIX = re.compile(r"\.(?:tar\.gz|tgz|zip|tar\.bz2|tar\.xz|tar)$")


class Link(NamedTuple):
    """A file as a page lists it."""

    filename: str
    href: str
    sha256: str | None = None
    size: int | None = None
    upload_time: str | None = None
    requires_python: str | None = None
    yanked: str | None = None
    """The reason, which may be empty."""
    metadata_sha256: str | None = None


@dataclass(frozen=True, slots=True)
class Page:
    """The releases of one package on one index."""

    base: str = field(repr=False)
    """The URL that links are relative to."""
    packed: dict[str, bytes] = field(repr=False)
    """Links, by normalised version."""
    has_secrets: bool = False
    """Some link holds a password or a signature."""

    @classmethod
    def of(cls, name: str, base: str, links: Iterable[Link]) -> "Page":
        """Leaves out what is not a wheel or an sdist of this package, as installers do."""
        words = "[-_.]+".join(map(re.escape, name.split("-")))
        prefix = re.compile(f"{words}-", re.IGNORECASE)
        by_version = defaultdict(list)
        has_secrets = shown(base) != base
        for link in links:
            start = prefix.match(link.filename)
            if start and (version := _version_of(link.filename[start.end() :])):
                by_version[version].append(link)
                has_secrets = has_secrets or shown(link.href) != link.href
        packed = {version: _pack(found) for version, found in by_version.items()}
        return cls(base, packed, has_secrets)

    def spellings(self, version: Version) -> list[str]:
        """The keys of `packed` that equal this version: 1.0 is also 1.0.0."""
        start = re.sub(r"(\.0)+$", "", version.base_version)
        return [key for key in self.packed if key.startswith(start) and Version(key) == version]

    def links(self, version: str) -> list[Link]:
        return [Link(*row) for row in json.loads(zlib.decompress(self.packed[version]))]

    def files(self, version: str) -> list[File]:
        return [self._file(link) for link in self.links(version)]

    def without_secrets(self) -> "Page":
        if not self.has_secrets:
            return self
        packed = {
            version: _pack([link._replace(href=shown(link.href)) for link in self.links(version)])
            for version in self.packed
        }
        return replace(self, base=shown(self.base), packed=packed)

    def _file(self, link: Link) -> File:
        is_absolute = link.href.startswith(("https://", "http://"))
        return File(
            link.filename,
            without_login(link.href if is_absolute else urljoin(self.base, link.href)),
            link.sha256,
            link.size,
            parse_time(link.upload_time),
            link.requires_python,
            link.yanked is not None,
            link.yanked or None,
            link.metadata_sha256,
        )


def parse_links(body: bytes) -> list[Link]:
    """Raises ValueError for what is not an index's page."""
    try:
        if body[:64].lstrip().startswith(b"{"):
            return list(_json_links(json.loads(body)))
    except (LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError("not a list of files") from error
    return list(_html_links(body))


def parse_time(text: str | None) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text or "")
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _json_links(page: Any) -> Iterator[Link]:
    # pypi-simple validates each file through pydantic, which is several times slower.
    if not str(page.get("meta", {}).get("api-version", "1.")).startswith("1."):
        raise ValueError("a later version of the API")
    for file in page["files"]:
        yanked, size = file.get("yanked"), file.get("size")
        metadata = file.get("core-metadata") or file.get("dist-info-metadata")
        yield Link(
            str(file["filename"]),
            file["url"].partition("#")[0],
            _sha256((file.get("hashes") or {}).get("sha256")),
            size if isinstance(size, int) and size > 0 else None,
            _text(file.get("upload-time")),
            _text(file.get("requires-python")),
            (_text(yanked) or "") if yanked else None,
            _metadata_hash(metadata),
        )


def _html_links(body: bytes) -> Iterator[Link]:
    from pypi_simple import UnsupportedRepoVersionError, parse_links_stream

    # A proxy can pass half a page on as a whole reply, and HTML's parser would not mind.
    if re.search(rb"(?i)<(?:html|a )", body) and not re.search(rb"(?i)>\s*\Z|</html>", body):
        raise ValueError("cut short")
    try:
        anchors = list(parse_links_stream([body.decode("utf-8", "replace")]))
    except (UnsupportedRepoVersionError, AssertionError) as error:
        raise ValueError("a later version of the API, or broken markup") from error
    for anchor in anchors:
        href, _, fragment = anchor.url.partition("#")
        attributes = {key: str(value) for key, value in anchor.attrs.items()}
        metadata = attributes.get("data-core-metadata", attributes.get("data-dist-info-metadata"))
        yield Link(
            unquote(href.partition("?")[0].rpartition("/")[2]),
            href,
            _sha256(fragment.partition("sha256=")[2][:64]),
            None,
            attributes.get("data-upload-time"),
            attributes.get("data-requires-python") or None,
            attributes.get("data-yanked"),
            None if metadata in (None, "false") else _metadata_hash(metadata or "true"),
        )


def _metadata_hash(declared: Any) -> str | None:
    """None without a metadata file, and empty for one that has no SHA-256."""
    if not declared:
        return None
    if isinstance(declared, dict):
        return _sha256(declared.get("sha256")) or ""
    return _sha256(str(declared).partition("sha256=")[2]) or ""


def _version_of(rest: str) -> str | None:
    """From what follows the package's name in a file's name."""
    if rest.endswith(".whl"):
        return _normalised(rest.partition("-")[0]) if rest.count("-") in (3, 4) else None
    suffix = _SDIST_SUFFIX.search(rest)
    return _normalised(rest[: suffix.start()]) if suffix else None


@lru_cache(maxsize=256)
def _normalised(version: str) -> str | None:
    try:
        return str(Version(version))
    except (InvalidVersion, ValueError):
        return None


def _pack(links: list[Link]) -> bytes:
    return zlib.compress(json.dumps(links).encode(), 1)


def _sha256(value: object) -> str | None:
    return value.lower() if isinstance(value, str) and len(value) == 64 else None


def _text(value: object) -> str | None:
    return value if isinstance(value, str) and value else None
