"""Reusing a verdict while all that it was reached from is the same."""

from __future__ import annotations

import hashlib
import marshal
import os
import re
import stat
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import astuple, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import packaging

from engine_pins.findings import Finding, Report, Unchecked, redact
from engine_pins.formats.text import MAX_FILE_BYTES, absolute
from engine_pins.index.cache import Cache, cache_folder
from engine_pins.workspace.discover import load_workspace, native_configs
from engine_pins.workspace.transaction import pending_write

if TYPE_CHECKING:
    from engine_pins.workspace.files import Files
    from engine_pins.workspace.model import Workspace

_CACHE_KIND = "verdicts"
_SETTINGS = ("UV_", "PIP_", "XDG_", "HOME", "USERPROFILE", "APPDATA", "PROGRAMDATA", "TZ")


class Verdict(NamedTuple):
    """What was found, in how many locks."""

    report: Report
    locks: int


class _Sources(NamedTuple):
    """What one verdict was reached from."""

    paths: list[str]
    """Every file that was read or looked for, from the root."""
    variables: list[str]
    """Those that the files name as `${NAME}`."""
    is_tied_to_root: bool
    """A copy of the workspace in another place could lead to other files."""


def remembered(
    question: str,
    root: Path,
    config: Path | None,
    judge: Callable[[Workspace, Files], Verdict],
    listing: Sequence[Path] = (),
) -> Verdict:
    """The verdict of `judge` on the workspace, or the one without errors that it gave before.

    `judge` must consult files through `files` alone. `listing` is what it finds by searching.
    """
    memory, configs = _Memory(root, listing), native_configs(root)
    key = f"{question} {config} {configs}"
    if verdict := memory.recall(key):
        return verdict

    from engine_pins.workspace.files import Files

    files = Files(root)
    watcher = _Watcher(files)
    workspace = load_workspace(files, config)
    if workspace.was_searched_for or list(workspace.configs) != configs:
        # A search can't be proven from files, so it is always made, and its result is the key.
        key += repr(workspace)
        if verdict := memory.recall(key):
            return verdict
    verdict = judge(workspace, files)
    memory.keep(key, verdict, watcher)
    return verdict


class _Memory:
    """The verdicts in the cache. A copy of a workspace in another place shares them."""

    def __init__(self, root: Path, listing: Sequence[Path]) -> None:
        self._root, self._listing = root, listing
        self._cache = Cache(cache_folder(os.environ))
        found = [str(path).removeprefix(str(root)) for path in listing]
        day, place = time.strftime("%Y-%m-%d %z"), os.path.relpath(root)
        self._context = _installed_code(), day, place, found, pending_write(root)

    def recall(self, key: str) -> Verdict | None:
        if entry := self._cache.get(_CACHE_KIND, self._portable(key)):
            fields, digest, packed, locks = marshal.loads(entry)
            sources = _Sources(*fields)
            if digest == self._digest(sources, _fingerprints(sources, self._root)):
                return Verdict(_unpacked(packed, self._root), locks)
        return None

    def keep(self, key: str, verdict: Verdict, watcher: _Watcher) -> None:
        report, root = verdict.report, self._root
        if report.has_errors or report.could_not_look or any(it.fix for it in report.findings):
            return
        sources, fingerprints = watcher.sources(), list(watcher.fingerprints.values())
        # A file that changed during the run may have been judged in either state.
        if fingerprints == _fingerprints(sources, root) and all(map(os.path.exists, self._listing)):
            digest = self._digest(sources, fingerprints)
            entry: Any = tuple(sources), digest, _packed(report, root), verdict.locks
            self._cache.put(_CACHE_KIND, self._portable(key), marshal.dumps(entry))

    def _portable(self, key: str) -> str:
        return sys.version + key.replace(self._root.as_posix(), "")

    def _digest(self, sources: _Sources, fingerprints: list[bytes]) -> bytes:
        place = sources.is_tied_to_root and self._root
        state = self._context, place, _environment(sources.variables), fingerprints
        return hashlib.sha256(ascii(state).encode()).digest()


class _Watcher:
    """Notes each file that loading or judging consults, as it is just before."""

    def __init__(self, files: Files) -> None:
        self.files, files.watch = files, self._watch
        self.fingerprints: dict[Path, bytes] = {}
        self._variables: set[str] = set()
        self._is_tied_to_root = False

    def sources(self) -> _Sources:
        paths = list(map(self.files.name, self.fingerprints))
        variables = sorted(self._variables)
        values = map(os.fsencode, _environment(variables).values())
        is_outside = any(map(os.path.isabs, paths)) or any(map(self._leads_outside, values))
        return _Sources(paths, variables, self._is_tied_to_root or is_outside)

    def _watch(self, path: Path) -> None:
        if path in self.fingerprints:
            return
        data = _contents(path)
        self.fingerprints[path] = hashlib.sha256(data).digest()
        text = data.replace(b"\0", b"")  # ASCII in UTF-16 is then ASCII.
        if b"$" in text:
            self._variables.update(map(bytes.decode, re.findall(rb"\$\{(\w+)\}", text)))
        self._is_tied_to_root = self._is_tied_to_root or self._leads_outside(text)

    def _leads_outside(self, text: bytes) -> bool:
        return bool(re.search(rb"\.\.[/\\]", text)) or os.fsencode(self.files.root) in text


def _environment(named: Iterable[str]) -> dict[str, str]:
    names = {*named, *(name for name in os.environ if name.startswith(_SETTINGS))}
    return {name: os.environ[name] for name in sorted(names) if name in os.environ}


def _installed_code() -> list[tuple[int, int]]:
    """Changes when `pins` or a library beside it is installed again, and when `pins` is edited."""
    libraries, package = Path(packaging.__file__).parents[1], Path(__file__).parents[1]
    paths = [str(libraries)]
    if package.parent != libraries:  # An editable install changes with no installer at work.
        for folder, subfolders, names in os.walk(package):
            subfolders[:] = sorted(set(subfolders) - {"__pycache__"})
            paths += [f"{folder}{os.sep}{name}" for name in sorted(names)]
    return [(status.st_mtime_ns, status.st_size) for status in map(os.stat, paths)]


def _fingerprints(sources: _Sources, root: Path) -> list[bytes]:
    return [hashlib.sha256(_contents(os.path.join(root, it))).digest() for it in sources.paths]


def _contents(path: Path | str) -> bytes:
    """Or, after a NUL that no text has, why there are none."""
    try:
        status = os.stat(path)
        if stat.S_ISDIR(status.st_mode):
            return b"\0a folder"
        if not stat.S_ISREG(status.st_mode):
            return os.urandom(16)  # A pipe is never the same twice.
        if status.st_size > MAX_FILE_BYTES:
            return b"\0too large to be read"
        with open(path, "rb") as file:
            return file.read()
    except (OSError, ValueError) as error:
        return b"\0" + type(error).__name__.encode()


def _packed(report: Report, root: Path) -> Any:
    """As plain values, and without a credential."""

    def plain(value: object) -> object:
        if isinstance(value, Path):
            return os.path.relpath(value, root)
        return redact(value) if isinstance(value, str) else value

    groups = (report.findings, report.unchecked)
    return [[list(map(plain, astuple(item))) for item in group] for group in groups]


def _unpacked(packed: Any, root: Path) -> Report:
    findings = [Finding(*values) for values in packed[0]]
    findings = [replace(it, path=it.path and absolute(it.path, root)) for it in findings]
    return Report(tuple(findings), tuple(Unchecked(*values) for values in packed[1]))
