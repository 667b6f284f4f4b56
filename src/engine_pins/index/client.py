"""The indexes as one lock sees them: its routes, its target and its cut-off."""

import copy
import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from packaging.specifiers import SpecifierSet
from packaging.utils import InvalidName, canonicalize_name
from packaging.version import Version

from engine_pins.findings import CouldNotLook, InputError, Location
from engine_pins.formats.locks import Lock
from engine_pins.formats.target import Target
from engine_pins.formats.urls import index_address, without_login
from engine_pins.index.access import Access
from engine_pins.index.archive import Archive
from engine_pins.index.cache import Cache, cache_folder
from engine_pins.index.catalog import Catalog, Endpoint
from engine_pins.index.gather import gather_view
from engine_pins.index.metadata import Metadata
from engine_pins.index.pages import Page, parse_time
from engine_pins.index.releases import File, Release
from engine_pins.index.routing import routed_page
from engine_pins.index.store import Store
from engine_pins.index.transport import NOT_CACHED, Transport
from engine_pins.index.urls import is_local, local_path
from engine_pins.index.view import IndexView, PackageIndex
from engine_pins.workspace.atomic import write_file
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import LockSpec

__all__ = ["Archive", "File", "Index", "Metadata", "Release", "UnknownPackage", "UnknownRelease"]

_Read = TypeVar("_Read")
_Lookup = Callable[[Endpoint, str], Page]


class UnknownPackage(CouldNotLook):
    """The indexes answered, and none has this package. Catch it before CouldNotLook."""


class UnknownRelease(UnknownPackage):
    """They have the package, but not this version."""


class Index:
    """Reads releases under one view of the indexes.

    Thread-safe. The clients that one Index makes for locks share its connections and caches.
    """

    def __init__(self, access: Access) -> None:
        self.access = access
        self.cache = Cache(cache_folder(access.environ))
        if not access.offline:
            self.cache.prune_once_a_day()
        self.target = Target()
        self._transport = Transport(access)
        self._catalog = Catalog(self._transport, self.cache)
        self._store = Store(self._transport, self.cache)
        self._disk = Files(access.root)
        self._lock: Callable[[], Lock | None] = lambda: None
        no_lock = LockSpec("", "", access.root, Location(access.root), self.target)
        self.view = gather_view(no_lock, self._disk, access.environ)
        self._transport.learn(self.view)

    @property
    def bytes_downloaded(self) -> int:
        return self._transport.bytes_downloaded

    @property
    def exclude_newer(self) -> str | None:
        return self.view.cutoff

    def for_lock(self, spec: LockSpec, files: Files | None = None) -> "Index":
        """The client for this lock. Without `files`, its settings are read from the disk."""
        known = files or self._disk
        client = self.with_view(gather_view(spec, known, self.access.environ), spec.target)
        client._lock = lambda: known.lock(spec.output)
        return client

    def with_view(self, view: IndexView, target: Target | None = None) -> "Index":
        client = copy.copy(self)
        client.view, client.target = view, target or self.target
        self._transport.learn(view)
        return client

    def with_options(
        self,
        *,
        target: Target | None = None,
        exclude_newer: str | None = None,
        search_all: bool = False,
    ) -> "Index":
        """With `search_all`, every index adds its releases, as in pip."""
        strategy = "unsafe-best-match" if search_all else self.view.strategy
        view = replace(self.view, cutoff=exclude_newer or self.view.cutoff, strategy=strategy)
        return self.with_view(view, target)

    def releases(
        self, name: str, *, within: SpecifierSet | None = None, ignore_cutoff: bool = False
    ) -> tuple[Release, ...]:
        """Those that uv can choose from, ascending, with pre-releases and yanked ones."""
        name = _valid_name(name)
        found: dict[Version, dict[str, File]] = {}
        for index, page in self._pages_in_use(name):
            for version in page.packed:
                if within and not within.contains(version, prereleases=True):
                    continue
                for file in page.files(version):
                    if ignore_cutoff or self.is_before_cutoff(name, file, index):
                        found.setdefault(Version(version), {}).setdefault(file.filename, file)
        return tuple(Release(name, each, tuple(found[each].values())) for each in sorted(found))

    def read_ahead(self, name: str) -> None:
        """Fetch a package's pages and unpack nothing. A failure shows when they are needed."""
        with suppress(CouldNotLook):
            self._pages_in_use(_valid_name(name))

    def offers(self, name: str, version: str) -> dict[PackageIndex, list[File]]:
        """Each index that uv would take the package from, with its files of this version."""
        try:
            pages = self._pages_in_use(_valid_name(name))
            return {index: _files_of(page, Version(version)) for index, page in pages}
        except UnknownPackage:
            return {}

    def is_before_cutoff(self, name: str, file: File, index: PackageIndex) -> bool:
        cutoff = parse_time(self.view.cutoff_for(name, index))
        if cutoff is None:
            return True
        if file.upload_time is None:
            # uv hides such a file of an index. We exempt routed packages from that.
            return index.is_flat or name in self.view.routes
        return file.upload_time < cutoff

    def verify_served(self, file: File) -> None:
        """Raises CouldNotLook unless the file can be downloaded now."""
        self._store.verify_served(file)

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
        for name in self.view.routes:
            files = [file for release in self.releases(name) for file in release.files]
            page = routed_page(files, self._transport.credentials.put_into)
            write_file(folder / name / "index.html", page)

    def _endpoint(self, index: PackageIndex) -> Endpoint:
        asked = self.view.asked_for(index)
        if asked.url is None:
            return Endpoint(None)
        url = without_login(asked.url) if asked.is_flat else asked.address
        return Endpoint(url, asked.is_flat, tuple(asked.table.get("ignore-error-codes", ())))

    def _pages(
        self, name: str, indexes: Sequence[PackageIndex], look_up: _Lookup
    ) -> Iterator[tuple[PackageIndex, Page]]:
        """Those that list the package, in order. Each is fetched only when it is needed."""
        listed = False
        for index in indexes:
            page = look_up(self._endpoint(index), name)
            if page.packed:
                listed = True
                yield index, page
        if not listed:
            asked = " or ".join(map(str, indexes)) or "any index, since none is in use"
            raise UnknownPackage(name, f"it is not on {asked}")

    def _pages_in_use(self, name: str) -> Iterator[tuple[PackageIndex, Page]]:
        for index, page in self._pages(name, self.view.indexes_for(name), self._catalog.fresh):
            yield index, page
            if self.view.ends_search(name, index):
                return

    def _find(self, name: str, version: str, look_up: _Lookup) -> Release | None:
        """Later indexes are asked too, because a lock may come from a tool that searches all."""
        try:
            wanted = Version(version)
        except ValueError:
            return None
        indexes = self._recorded(name, version) or self.view.indexes_for(name)
        files: dict[str, File] = {}
        for index, page in self._pages(name, indexes, look_up):
            for file in _files_of(page, wanted):
                files.setdefault(file.filename, file)
            if page.spellings(wanted) and index.role != "find-links" and not self.view.searches_all:
                break
        return Release(name, wanted, tuple(files.values())) if files else None

    def _recorded(self, name: str, version: str) -> list[PackageIndex]:
        """Where the lock says that a release is from, so that no other index need be up."""
        candidates = self.view.indexes_for(name)
        lock = self._lock() if len(candidates) > 1 else None
        entries = lock.by_name.get(name, ()) if lock else ()
        recorded = {
            index_address(it.registry) for it in entries if it.registry and it.version == version
        }
        return [index for index in candidates if recorded and index.address in recorded]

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


def _files_of(page: Page, version: Version) -> list[File]:
    return [file for spelling in page.spellings(version) for file in page.files(spelling)]


def _with_hash(file: File) -> File:
    """A folder of wheels lists no hashes."""
    if file.sha256 is None and is_local(file.url):
        with suppress(OSError), local_path(file.url).open("rb") as content:
            return replace(file, sha256=hashlib.file_digest(content, "sha256").hexdigest())
    return file
