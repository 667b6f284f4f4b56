"""Moving wheel URLs, index URLs and git tags. One is written only after it was seen to exist."""

import re
from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote, unquote

from engine_pins.findings import CouldNotLook, Finding, Location, Report, Unchecked
from engine_pins.index.client import Index
from engine_pins.index.pages import Link, Page
from engine_pins.index.urls import origin
from engine_pins.upgrade.sites.changes import (
    Rewrite,
    SiteChanges,
    Step,
    manual_edit,
    stage_rewrites,
)
from engine_pins.upgrade.sites.hosts import Hosts, listing_beside
from engine_pins.upgrade.sites.policy import Policy
from engine_pins.upgrade.sites.wheels import build_label, successor
from engine_pins.workspace.files import Files
from engine_pins.workspace.sites.site import Site, Url
from engine_pins.workspace.sites.site_file import quotable
from engine_pins.workspace.sites.versions import as_version, whole

_AT_ONCE = 8
_MAX_NAMES_SHOWN = 8


class _Stays(Exception):
    """The URL can't be moved. The message says why."""

    def __init__(
        self, why: str, hint: str | None = None, unchecked: Unchecked | None = None
    ) -> None:
        super().__init__(why)
        self.hint, self.unchecked = hint, unchecked


class _Unrelated(Exception):
    """An index that holds the old version's number, but not the package."""


class UrlMover:
    """Finds the new text of each URL that is at the old version."""

    def __init__(self, step: Step, policy: Policy, files: Files, index: Index) -> None:
        self._step, self._policy, self._files, self._index = step, policy, files, index
        self._hosts = Hosts(index.access)

    def move(self, sites: Sequence[Site], inputs: Collection[Path]) -> SiteChanges:
        """A URL in `inputs` that stays holds its lock back."""
        written = [self._files.text(site.path).content[site.start : site.end] for site in sites]
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            lookups = [
                pool.submit(self._new_text, site, text, sites)
                for site, text in zip(sites, written, strict=True)
            ]
        rewrites: list[Rewrite] = []
        changes = SiteChanges()
        for site, old_text, lookup in zip(sites, written, lookups, strict=True):
            try:
                rewrites.append(Rewrite(site, self._step.package, lookup.result()))
                changes += self._note_lost_label(site, old_text, lookup.result())
            except _Stays as stays:
                changes += self._left(site, stays, is_input=site.path in inputs)
            except _Unrelated:
                continue
        return replace(changes, edits=stage_rewrites(rewrites, self._files))

    def _left(self, site: Site, stays: _Stays, *, is_input: bool) -> SiteChanges:
        """Where the host gave no answer, the bump is not refused: it could not look."""
        finding = manual_edit(site, self._step, str(stays), stays.hint)
        if not is_input:
            return SiteChanges(report=Report((finding,)))
        held = (Location(site.path, site.line),)
        if stays.unchecked:
            return SiteChanges(report=Report((finding,), (stays.unchecked,)), held=held)
        hint = f"{finding.hint}, then run the bump again: a lock takes the package from here"
        return SiteChanges(
            report=Report((replace(finding, severity="error", hint=hint),)), held=held
        )

    def _note_lost_label(self, site: Site, old: str, new: str) -> SiteChanges:
        label = build_label(_filename(old))
        if not label or build_label(_filename(new)):
            return SiteChanges()
        step = self._step
        message = (
            f"{step.package} {step.new} has no +{label} wheel, so this now takes the plain one"
        )
        hint = f"check in its release notes that the plain wheel is built for {label}"
        note = Finding("manual-edit", "note", message, step.package, site.path, site.line, hint)
        return SiteChanges(report=Report((note,)))

    def _new_text(self, site: Site, written: str, others: Sequence[Site]) -> str:
        url = site.url
        if (why := self._policy.why_manual(site)) or url is None:
            raise _Stays(str(why))
        if "$" in url.address or "{" in url.address:
            raise _Stays("it holds a variable, so `pins` can't see whether the new one exists")
        try:
            if url.form == "git":
                return self._new_tag(url, self._with_new_version(written, site))
            if url.form == "index":
                return self._new_index(url, self._with_new_version(written, site))
            if "://" in written:
                return self._new_file(written, site)
            return self._new_local_file(written, site, others)
        except CouldNotLook as error:
            why = f"`pins` could not see whether the new one exists ({error.unchecked.why})"
            raise _Stays(why, unchecked=error.unchecked) from error

    def _with_new_version(self, text: str, site: Site) -> str:
        """A host's name or a password may hold the same digits."""
        start = re.match(r"(?:[\w+]+://[^/]*)?", text)
        host = start[0] if start else ""
        return host + re.sub(whole(site.value), self._step.new, text[len(host) :])

    def _new_tag(self, url: Url, tag: str) -> str:
        if not self._hosts.has_tag(url.address, tag):
            raise _Stays(f"the repository has no tag {tag}")
        return tag

    def _new_index(self, url: Url, address: str) -> str:
        if self._serves(address, self._step.new):
            return address
        if not url.names_package and not any(self._serves(url.address, v) for v in self._step.old):
            raise _Unrelated
        raise _Stays(f"{quotable(address)} does not list {self._step.package} {self._step.new}")

    def _serves(self, address: str, version: str) -> bool:
        """As an index, or as a page of links."""
        package = self._step.package
        for page_url in (f"{address.rstrip('/')}/{package}/", address):
            page = Page.of(package, page_url, self._hosts.listing(page_url))
            if as_version(version) in map(as_version, page.packed):
                return True
        return False

    def _new_file(self, written: str, site: Site) -> str:
        old_url, mark, fragment = written.partition("#")
        url = self._with_new_version(old_url, site)
        link = Link(_filename(url), url)
        has_hash = re.match(r"(?:sha\d+|md5)=", fragment) is not None
        if has_hash or not self._hosts.has_file(url):
            link = self._listed_successor(old_url, url)
        if has_hash and not link.sha256:
            raise _Stays("its hash belongs to the old file, and no listing gives the new one's")
        fragment = re.sub(r"^(?:sha\d+|md5)=\w+", f"sha256={link.sha256}", fragment)
        return link.href + mark + fragment

    def _listed_successor(self, old_url: str, url: str) -> Link:
        """`url` is the old one with nothing but the version replaced."""
        step = self._step
        links = self._hosts.listing(listing_beside(url)) or self._index_links(old_url)
        by_name = {link.filename: link for link in links}
        name = _filename(url)
        if name not in by_name:
            name = successor(_filename(old_url), by_name, step.new) or ""
        if not name:
            raise _Stays(f"there is no {_filename(url)} in its place", _listed(by_name, step))
        link = by_name[name]
        # Beside the old one's folder, the URL keeps its login and its way of writing `+`.
        sibling = f"{url.rpartition('/')[0]}/{quote(name, safe='' if '%2B' in url else '+')}"
        for address in (sibling, link.href):
            if self._hosts.has_file(address):
                return link._replace(href=address)
        raise _Stays(f"{name} is listed, but can't be downloaded")

    def _index_links(self, old_url: str) -> list[Link]:
        """An index keeps each file in its own folder, so only the package's page lists them."""
        with suppress(CouldNotLook):
            release = self._index.release(self._step.package, self._step.new)
            own = (
                [file for file in release.files if origin(file.url) == origin(old_url)]
                if release
                else []
            )
            return [Link(file.filename, file.url, file.sha256) for file in own]
        return []

    def _new_local_file(self, written: str, site: Site, others: Sequence[Site]) -> str:
        """A path, or the name under which the same script has downloaded a URL."""
        name = _filename(written)
        for other in others:
            address = other.url.address if other.url else ""
            if other.path == site.path and "://" in address and _filename(address) == name:
                return written.replace(name, _filename(self._new_text(other, address, ())))
        path = self._with_new_version(written, site)
        if not any((folder / path).is_file() for folder in (site.path.parent, self._files.root)):
            raise _Stays(f"there is no {path} here")
        return path


def _filename(url: str) -> str:
    return unquote(re.split("[?#]", url)[0].rpartition("/")[2])


def _listed(names: Iterable[str], step: Step) -> str | None:
    wheels = [name for name in names if name.endswith(".whl") and re.search(whole(step.new), name)]
    return f"choose one of {', '.join(wheels[:_MAX_NAMES_SHOWN])}" if wheels else None
