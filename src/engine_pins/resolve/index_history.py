"""Whether a committed file has given a package another index since its lock was made."""

import re
import subprocess
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from engine_pins.formats.entry import Entry
from engine_pins.formats.locks import Lock
from engine_pins.formats.urls import index_address
from engine_pins.index import declared
from engine_pins.index.urls import as_url
from engine_pins.index.view import IndexView, PackageIndex
from engine_pins.workspace.digest import sources_digest
from engine_pins.workspace.files import Files
from engine_pins.workspace.inputs import read_inputs
from engine_pins.workspace.model import LockSpec

_INDEX_LINE = r"(?m)^\s*(?:--index-url|--extra-index-url|--find-links|-i|-f)[ =]+(\S+)"


def recorded_address(entry: Entry) -> str | None:
    return entry.registry and index_address(as_url(entry.registry, entry.path.parent))


class IndexHistory:
    """Compares a view with what the lock records, and else with the commit that last changed it.

    Where neither tells, the answer is no: a lost variable must not pass for a decision.
    """

    def __init__(self, lock: Lock, spec: LockSpec, files: Files, view: IndexView) -> None:
        self._lock, self._spec, self._files, self.view = lock, spec, files, view
        self._texts_then: dict[Path, str | None] = {}

    def changed_for(self, pin: Entry, suppliers: Sequence[PackageIndex]) -> bool:
        """`suppliers` are the indexes that the package would come from now."""
        if any(self._is_added(index, pin) for index in suppliers if index.is_committed):
            return True
        own = recorded_address(pin)
        if own and self._is_still_declared(own):
            # It is no longer asked for this package, which only a source can bring about.
            return own not in {index.address for index in self.view.indexes_for(pin.name)}
        return any(map(self._is_removed, [own] if own else self._lines_for(pin)))

    def _is_added(self, index: PackageIndex, pin: Entry) -> bool:
        own, route = recorded_address(pin), self.view.routes.get(pin.name)
        if own and route and not route.partial:
            return own not in {it.address for it in route.indexes}
        if self._sources_changed:
            return not {index.address, f"{index.address}/{pin.name}"} & self.recorded
        if index.address in self.recorded:
            return False
        assert index.origin and isinstance(index.origin.place, Path)
        then = self._text_then(index.origin.place)
        if then is not None:
            spelled = _bare(index.written or index.address)
            return spelled not in then and spelled in self._files.text(index.origin.place).content
        if own:
            # Nothing came from it, though it is asked first.
            return index.role != "default" and not self._is_before(own, index)
        return self._would_list(index)

    def _is_removed(self, address: str) -> bool:
        if self._sources_changed:
            return not self._is_still_declared(address)
        if self._is_still_declared(address):
            return False
        return any(_bare(address) in text for text in self._inputs_then())

    def _inputs_then(self) -> list[str]:
        spec = self._spec
        paths = {spec.origin.path, *spec.requirements, *spec.constraints} - {spec.output}
        paths.update(filter(None, [self.view.settings_file]))
        return [self._text_then(path) or "" for path in paths]

    def _is_before(self, address: str, index: PackageIndex) -> bool:
        order = [it.address for it in self.view.ordinary]
        return address in order and order.index(address) < order.index(index.address)

    def _is_still_declared(self, address: str) -> bool:
        known = {index.address for index in self.view.indexes}
        known.update(index_address(index.written or "") for index in self.view.indexes)
        for package, route in self.view.routes.items():
            for index in route.indexes:
                known |= {index.address, f"{index.address}/{package}"}
        return address in known

    def _lines_for(self, pin: Entry) -> list[str]:
        """The index lines that the lock was made under, without the pages of other packages."""
        lines = set(self.recorded)
        if not lines and self._spec.origin.path == self._spec.output:
            for text in self._inputs_then():
                lines.update(map(index_address, re.findall(_INDEX_LINE, text)))
        others = self._lock.by_name.keys() - {pin.name}
        return [line for line in lines if line.rpartition("/")[2] not in others]

    @cached_property
    def recorded(self) -> set[str]:
        """The addresses of the indexes that the lock names."""
        lines = declared.from_lines(self._lock.options, self._lock.path.parent)
        addresses = {line.address for line in lines}
        addresses.update(filter(None, map(recorded_address, self._lock.entries)))
        return addresses

    def _would_list(self, index: PackageIndex) -> bool:
        """Other tools write all their index lines or none, but some drop the default one."""
        names = {option.name for option in self._lock.options}
        signs = {"default": {"--index-url"}, "extra": {"--index-url", "--extra-index-url"}}
        return not self._lock.header and bool(names & signs.get(index.role, set()))

    @cached_property
    def _sources_changed(self) -> bool:
        """Our own header has a digest of the indexes that the workspace names."""
        header, spec = self._lock.header, self._spec
        if header is None or not header.sources:
            return False
        return header.sources != sources_digest(spec, read_inputs(spec, self._files))

    def _text_then(self, path: Path) -> str | None:
        """A file in the commit that last changed the lock. None if git doesn't know the lock."""
        if self._commit and path not in self._texts_then:
            self._texts_then[path] = _git(path.parent, "show", f"{self._commit}:./{path.name}")
        return self._texts_then.get(path)

    @cached_property
    def _commit(self) -> str:
        path = self._lock.path
        return _git(path.parent, "log", "-1", "--format=%H", "--", path.name).strip()


def _bare(url: str) -> str:
    """The part that a file spells the same with or without a login."""
    return index_address(url).rpartition("://")[2]


def _git(folder: Path, *arguments: str) -> str:
    try:
        command = ["git", *arguments]
        done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    except OSError:
        return ""
    return done.stdout.decode(errors="replace")
