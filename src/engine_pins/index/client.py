"""The indexes as one lock sees them: its routes, its target and its cut-off."""

import copy
import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from packaging.utils import InvalidName, canonicalize_name
from packaging.version import Version

from engine_pins.findings import CouldNotLook, InputError
from engine_pins.formats.target import Target
from engine_pins.index.access import Access
from engine_pins.index.archive import Archive
from engine_pins.index.cache import Cache, cache_folder
from engine_pins.index.catalog import Catalog, Source
from engine_pins.index.metadata import Metadata
from engine_pins.index.pages import Page, parse_time
from engine_pins.index.releases import File, Release
from engine_pins.index.routing import routed_page
from engine_pins.index.store import Store
from engine_pins.index.transport import NOT_CACHED, Transport
from engine_pins.index.urls import is_local, local_path, shown
from engine_pins.index.uv_config import as_url
from engine_pins.workspace.atomic import write_file
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import IndexSpec, LockSpec

__all__ = ["Archive", "File", "Index", "Metadata", "Release", "UnknownPackage", "UnknownRelease"]

_Read = TypeVar("_Read")
_Lookup = Callable[[Source, str], Page]


class UnknownPackage(CouldNotLook):
    """The indexes answered, and none has this package. Catch it before CouldNotLook."""


class UnknownRelease(UnknownPackage):
    """They have the package, but not this version."""


class Index:
    """Thread-safe. Every view of one Index shares its connections and caches."""

    def __init__(self, access: Access) -> None:
        self.access = access
        self.cache = Cache(cache_folder(access.environ))
        if not access.offline:
            self.cache.prune_once_a_day()
        self.target = Target()
        self.exclude_newer: str | None = None
        self._transport = Transport(access)
        self._catalog = Catalog(self._transport, self.cache)
        self._store = Store(self._transport, self.cache)
        self._search_all = False
        self._use_indexes(())

    @property
    def bytes_downloaded(self) -> int:
        return self._transport.bytes_downloaded

    def for_lock(self, spec: LockSpec, files: Files | None = None) -> "Index":
        view = self.with_options(target=spec.target, indexes=spec.indexes)
        view.exclude_newer = spec.exclude_newer
        view._search_all = any(re.search("unsafe-(best|first)-match", arg) for arg in spec.uv_args)
        return view

    def with_options(
        self,
        *,
        target: Target | None = None,
        exclude_newer: str | None = None,
        indexes: Sequence[IndexSpec] | None = None,
        search_all: bool | None = None,
    ) -> "Index":
        """A view with these replaced.

        With `search_all`, every index adds its releases, as in pip. Else the first that has the
        package is the only one, as in uv.
        """
        view = copy.copy(self)
        view.target = target or self.target
        view.exclude_newer = exclude_newer or self.exclude_newer
        view._search_all = self._search_all if search_all is None else search_all
        if indexes is not None:
            view._use_indexes(indexes)
        return view

    def releases(self, name: str, *, ignore_cutoff: bool = False) -> tuple[Release, ...]:
        """Ascending, with pre-releases and yanked ones."""
        name = _valid_name(name)
        cutoff = None if ignore_cutoff else parse_time(self.exclude_newer)
        found: dict[Version, dict[str, File]] = {}
        for source, page in self._pages(name, self._catalog.fresh):
            # uv hides a file without an upload time, unless it is told not to.
            undated_counts = source.flat or name in self._routes
            for version in page.packed:
                for file in page.files(version):
                    if _is_before(file, cutoff, undated_counts):
                        found.setdefault(Version(version), {}).setdefault(file.filename, file)
            if not (source.flat or self._search_all):
                break
        return tuple(Release(name, each, tuple(found[each].values())) for each in sorted(found))

    def release(self, name: str, version: str) -> Release | None:
        """As the index has it now, whatever the cut-off."""
        release = self._find(_valid_name(name), version, self._catalog.fresh)
        if release is None and self.access.offline:
            raise CouldNotLook(f"{name} {version}", NOT_CACHED)
        return release and replace(release, files=tuple(map(_with_hash, release.files)))

    def known_release(self, name: str, version: str) -> Release:
        """From a page of any age that lists it. Raises UnknownRelease."""
        name = _valid_name(name)
        with suppress(CouldNotLook):
            if release := self._find(name, version, self._catalog.any_age):
                return release
        if release := self.release(name, version):
            return release
        raise UnknownRelease(f"{name} {version}", "this version is not on the index")

    def metadata(self, name: str, version: str) -> Metadata:
        return self._read(name, version, self._store.metadata)

    def open(self, name: str, version: str) -> Archive:
        """The best wheel for the target, else any wheel, else the sdist."""
        return self._read(name, version, self._store.archive)

    def open_file(self, file: File) -> Archive:
        return self._store.archive(file)

    def sha256(self, file: File) -> str:
        """Downloads a file whose hash the index doesn't list."""
        return self._store.sha256(file)

    def write_routed_index(self, folder: Path) -> None:
        """An index of the routed packages alone, for uv to search first.

        The cut-off is applied here, so uv should be told to exempt these packages. Links carry
        their index's credentials: the folder must be private and temporary, and uv's output must
        be redacted, because uv copies links into a pylock file.
        """
        for name in self._routes:
            files = [file for release in self.releases(name) for file in release.files]
            page = routed_page(files, self._transport.credentials.put_into)
            write_file(folder / name / "index.html", page)

    def _use_indexes(self, indexes: Sequence[IndexSpec]) -> None:
        def sources(kind: str, users: Sequence[str | None]) -> list[Source]:
            own = [index.url for index in indexes if index.kind == kind and not index.packages]
            return [self._source(url, kind) for url in (*own, *users)]

        self._routes = {
            _valid_name(package): self._source(index.url, index.kind)
            for index in indexes
            for package in index.packages
        }
        ordered = (
            *sources("find-links", self.access.find_links),
            *sources("extra", self.access.extra_indexes),
            sources("default", [self.access.chosen_default])[0],
        )
        self._sources = tuple(dict.fromkeys(ordered))

    def _source(self, url: str | None, kind: str) -> Source:
        if url is None:
            return Source(None)
        url = re.sub(r"\$\{(\w+)\}", lambda name: self.access.environ.get(name[1], name[0]), url)
        url = self._transport.credentials.take_from(as_url(url, self.access.root))
        return Source(url, flat=True) if kind == "find-links" else Source(url.rstrip("/"))

    def _pages(self, name: str, look_up: _Lookup) -> Iterator[tuple[Source, Page]]:
        """Those that list the package, in order. A routed package has no fall back."""
        sources = (self._routes[name],) if name in self._routes else self._sources
        listed = False
        for source in sources:
            page = look_up(source, name)
            if page.packed:
                listed = True
                yield source, page
        if not listed:
            raise UnknownPackage(name, f"it is not on {self._addresses(sources)}")

    def _addresses(self, sources: Sequence[Source]) -> str:
        return " or ".join(shown(self._catalog.address(source)) for source in sources)

    def _find(self, name: str, version: str, look_up: _Lookup) -> Release | None:
        """Later indexes are asked too, because a lock may come from a tool that searches all."""
        try:
            wanted = Version(version)
        except ValueError:
            return None
        files: dict[str, File] = {}
        for source, page in self._pages(name, look_up):
            spellings = page.spellings(wanted)
            for file in (file for spelling in spellings for file in page.files(spelling)):
                files.setdefault(file.filename, file)
            if spellings and not (source.flat or self._search_all):
                break
        return Release(name, wanted, tuple(files.values())) if files else None

    def _read(self, name: str, version: str, read: Callable[[File], _Read]) -> _Read:
        """A release's content doesn't change, so a page of any age will do while its links work."""
        name = _valid_name(name)
        with suppress(CouldNotLook):
            if release := self._find(name, version, self._catalog.any_age):
                return read(release.best_file(self.target))
        release = self._find(name, version, self._catalog.fresh) or self._local_build(name, version)
        if release is None:
            if self.access.offline:
                raise CouldNotLook(f"{name} {version}", NOT_CACHED)
            raise UnknownRelease(f"{name} {version}", "this version is not on the index")
        return read(release.best_file(self.target))

    def _local_build(self, name: str, version: str) -> Release | None:
        """`torch==2.6.0` is met by 2.6.0+cpu."""
        builds = self.releases(name, ignore_cutoff=True)
        return next((each for each in reversed(builds) if each.version.public == version), None)


def _valid_name(name: str) -> str:
    """A name goes into URLs and paths, so nothing but a package's name may pass."""
    try:
        return canonicalize_name(name, validate=True)
    except InvalidName:
        raise InputError.at(None, None, f"{name!r} is not a package's name") from None


def _is_before(file: File, cutoff: datetime | None, undated_counts: bool) -> bool:
    if cutoff is None:
        return True
    return file.upload_time < cutoff if file.upload_time else undated_counts


def _with_hash(file: File) -> File:
    """A folder of wheels lists no hashes."""
    if file.sha256 is None and is_local(file.url):
        with suppress(OSError), local_path(file.url).open("rb") as content:
            return replace(file, sha256=hashlib.file_digest(content, "sha256").hexdigest())
    return file
