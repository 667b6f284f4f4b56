"""Pages by index and package: fetched at most once a run, and remembered between runs."""

import hashlib
import marshal
import os
import threading
from typing import NamedTuple
from urllib.parse import urlsplit

from engine_pins.findings import CouldNotLook
from engine_pins.index.cache import Cache
from engine_pins.index.once import Once
from engine_pins.index.pages import Link, Page, parse_links
from engine_pins.index.transport import Reply, Transport
from engine_pins.index.urls import is_local, local_path, origin, shown
from engine_pins.index.view import PUBLIC_INDEX

MAX_PAGE_BYTES = 128 * 1024 * 1024

_ACCEPT = (
    "application/vnd.pypi.simple.v1+json, "
    "application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.01"
)
_ABSENT = (404, 410)
_MARSHAL_VERSION = 4


class Endpoint(NamedTuple):
    """Where the pages of an index are fetched from."""

    url: str | None
    """Without credentials. None is the public index, whose URL takes long to import."""
    flat: bool = False
    """One listing for all packages, as `--find-links` names."""
    ignored: tuple[int, ...] = ()
    """Statuses that mean that it lacks a package, besides the usual ones."""


class _Stored(NamedTuple):
    """A page in the cache, with what tells whether it has changed."""

    page: Page
    """Without releases if the index lacks the package."""
    etag: str = ""
    digest: str = ""


class Catalog:
    """The pages of every index in a run. Thread-safe."""

    def __init__(self, transport: Transport, cache: Cache) -> None:
        self._transport = transport
        self._cache = cache
        self._parsing = threading.Lock()
        self._fresh: Once[Page] = Once()
        self._remembered: Once[_Stored | None] = Once()
        self._listings: Once[tuple[str, list[Link]]] = Once()

    def _address(self, endpoint: Endpoint) -> str:
        return endpoint.url or PUBLIC_INDEX.address

    def fresh(self, endpoint: Endpoint, name: str) -> Page:
        """The page as it is now, or offline as it was last seen."""
        return self._fresh.get((endpoint, name), lambda: self._load(endpoint, name))

    def any_age(self, endpoint: Endpoint, name: str) -> Page:
        """The page as it was last seen, if it ever was."""
        if (endpoint, name) not in self._fresh and not is_local(endpoint.url or ""):
            stored = self._remembered.get((endpoint, name), lambda: self._recall(endpoint, name))
            # The stored links lack their secrets, so they no longer lead anywhere.
            if stored and not stored.page.has_secrets:
                return stored.page
        return self.fresh(endpoint, name)

    def _load(self, endpoint: Endpoint, name: str) -> Page:
        if endpoint.url and is_local(endpoint.url):
            return self._load_local(endpoint.url, endpoint.flat, name)
        stored = self._recall(endpoint, name)
        if self._transport.access.offline and stored:
            return stored.page
        if endpoint.flat:
            latest = _Stored(Page.of(name, *self._listing(self._address(endpoint))))
        else:
            usable = stored if stored and not stored.page.has_secrets else None
            latest = self._fetch(endpoint, name, usable)
        if latest != stored:
            page = latest.page.without_secrets()
            fields = (page.base, page.packed, page.has_secrets, latest.etag, latest.digest)
            self._cache.put("pages", _key(endpoint, name), marshal.dumps(fields, _MARSHAL_VERSION))
        return latest.page

    def _recall(self, endpoint: Endpoint, name: str) -> _Stored | None:
        data = self._cache.get("pages", _key(endpoint, name))
        if data is None:
            return None
        base, packed, has_secrets, etag, digest = marshal.loads(data)
        return _Stored(Page(base, packed, has_secrets), etag, digest)

    def _fetch(self, endpoint: Endpoint, name: str, stored: _Stored | None) -> _Stored:
        index = self._address(endpoint)
        headers, tolerate = {"Accept": _ACCEPT}, [*_ABSENT, *endpoint.ignored]
        if stored and stored.etag:
            headers["If-None-Match"] = stored.etag
            tolerate.append(304)
        if "pytorch" in (origin(index)[1] or "").split("."):
            tolerate.append(403)  # Its answer for a package that it lacks, as uv knows too.
        path, mark, query = index.partition("?")
        url = f"{path.rstrip('/')}/{name}/{mark}{query}"
        reply = self._transport.get(url, MAX_PAGE_BYTES, headers, tolerate)
        if stored and reply.status == 304:
            return stored
        if reply.status != 200:
            return _Stored(Page("", {}))
        # Many mirrors send no ETag. Comparing the bytes at least spares the parsing.
        digest = hashlib.sha256(reply.body).hexdigest()
        same = stored and (stored.digest, stored.page.base) == (digest, reply.url)
        unchanged = stored.page if stored and same else None
        # Threads can't parse side by side anyway, and taking turns keeps the peak memory low.
        with self._parsing:
            page = unchanged or Page.of(name, reply.url, self._links(reply))
        return _Stored(page, reply.headers.get("ETag", ""), digest)

    def _load_local(self, url: str, flat: bool, name: str) -> Page:
        if flat:
            return Page.of(name, *self._listing(url))
        folder = local_path(url)
        if not folder.is_dir():
            raise CouldNotLook(url, "there is no such folder")
        page = (folder / name / "index.html").as_uri()
        reply = self._transport.get(page, MAX_PAGE_BYTES, tolerate=_ABSENT)
        return Page.of(name, page, self._links(reply) if reply.body else ())

    def _listing(self, url: str) -> tuple[str, list[Link]]:
        def read() -> tuple[str, list[Link]]:
            if is_local(url) and os.path.isdir(folder := local_path(url)):
                return url, [Link(path.name, path.as_uri()) for path in sorted(folder.iterdir())]
            reply = self._transport.get(url, MAX_PAGE_BYTES, {"Accept": _ACCEPT})
            return reply.url, self._links(reply)

        return self._listings.get(url, read)

    def _links(self, reply: Reply) -> list[Link]:
        try:
            links = parse_links(reply.body)
            for link in links:
                self._transport.credentials.take_from(link.href)
                if "[" in link.href or not link.href.isascii():
                    urlsplit(link.href)  # Only these can make it raise, and it is slow.
        except ValueError:
            raise CouldNotLook(shown(reply.url), "the reply is not a package's page") from None
        # A page from the network has no business pointing at this machine's files.
        return links if is_local(reply.url) else [link for link in links if not is_local(link.href)]


def _key(endpoint: Endpoint, name: str) -> str:
    return f"{endpoint.url} {endpoint.flat} {name}"
