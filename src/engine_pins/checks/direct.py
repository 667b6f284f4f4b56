"""Requirements that name a URL or a folder, and the entries that they became."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from engine_pins.checks.model import CheckedLock, Gap
from engine_pins.formats.entry import Entry
from engine_pins.formats.implication import all_of
from engine_pins.formats.text import absolute
from engine_pins.workspace.files import Files

_COMMIT = "[0-9a-f]{40}"


class Remote(NamedTuple):
    """A URL, without what tools spell in different ways."""

    place: str
    revision: str = ""
    """The commit, tag or branch of a repository."""


def remote(url: str | None) -> Remote | None:
    """None for a local path."""
    if not url or "://" not in url or url.startswith("file:"):
        return None
    parts = urlsplit(url)
    path, revision = unquote(parts.path), ""
    if parts.scheme.startswith("git+"):
        path, _, revision = path.partition("@")
    path = path.rstrip("/").removesuffix(".git")
    return Remote(f"{parts.hostname or ''}{path}".lower(), revision)


class LocalProjects:
    """The folders and archives that one lock, and its inputs, name by their paths."""

    def __init__(self, checked: CheckedLock, files: Files) -> None:
        self.checked, self.files = checked, files
        self.folder = checked.spec.folder or files.root
        """Where the paths start."""
        self.gaps: list[Gap] = []

    @cached_property
    def _locked(self) -> list[Entry]:
        return [entry for entry in self.checked.entries if entry.url]

    def is_locked(self, wanted: Entry) -> bool:
        """For a requirement whose name is not in the lock: one of the two may have no name."""
        if wanted.name:
            return any(self.name_of(entry) == wanted.name for entry in self._locked) or any(
                self.is_same_place(wanted, entry) for entry in self._locked if not entry.name
            )
        return any(self.is_same_place(wanted, entry) for entry in self._locked)

    def may_hide(self, wanted: Entry) -> bool:
        """Whether a folder in the lock, whose name only a build can tell, may be this package."""
        if not wanted.name:
            return False
        asked = [entry for entry in self.checked.inputs.requirements if entry.url]
        unknown = [entry for entry in self._locked if not self.name_of(entry)]
        return any(not any(self.is_same_place(it, entry) for it in asked) for entry in unknown)

    def is_same_place(self, wanted: Entry, locked: Entry) -> bool:
        """True where it can't be told: a URL with a variable, or a path of another machine."""
        if not wanted.url or not locked.url:
            return False
        if "${" in wanted.url + locked.url:
            return True
        new, old = remote(wanted.url), remote(locked.url)
        if new or old:
            return _is_same_remote(new, old, self.checked)
        path, locked_path = self._path(wanted), self._path(locked)
        if path == locked_path:
            return True
        if locked.url.startswith(("file:", "/")) and not wanted.url.startswith(("file:", "/")):
            written = [part for part in Path(wanted.url).parts if part not in (".", "..")]
            return written == list(locked_path.parts)[len(locked_path.parts) - len(written) :]
        # A pylock's paths start at its own folder.
        return path == absolute(locked.url, locked.path.parent)

    def name_of(self, entry: Entry) -> str:
        """Empty where only a download or a build could tell."""
        if entry.name or not (project := self._project_file(entry)):
            return entry.name
        from engine_pins.workspace.project_inputs import read_declarations

        return read_declarations(project, self.files).name

    def requirements(self) -> Iterator[Entry]:
        """What the folders among the inputs declare, which can change while the inputs stay."""
        for wanted in self.checked.inputs.requirements:
            project = self._project_file(wanted)
            if not project or wanted.name in self.checked.overrides:
                continue
            from engine_pins.workspace.project_inputs import folder_requirements

            entries = folder_requirements(project, wanted.extras, self.files)
            if entries is None:
                self.gaps.append(Gap(str(wanted), "only a build can tell its requirements"))
            for entry in entries or ():
                yield entry._replace(marker=all_of(wanted.marker, entry.marker))

    def _project_file(self, entry: Entry) -> Path | None:
        if not entry.url or remote(entry.url) or "${" in entry.url:
            return None
        candidates = (self._path(entry) / name for name in ("pyproject.toml", "setup.py"))
        return next(filter(self.files.exists, candidates), None)

    def _path(self, entry: Entry) -> Path:
        written = (entry.url or "").partition("#")[0].replace("\\", "/")
        if written.startswith("file:"):
            written = re.sub(r"^/(?=\w:)", "", unquote(urlsplit(written).path))
        return absolute(written, self.folder)


def changed_url(rule: Entry, locked: Entry, local: LocalProjects) -> bool:
    """Whether the rule's URL is new, is another one, or is gone."""
    if rule.url:
        return not local.is_same_place(rule, locked)
    # A package or a constraint may bring a URL too, and would be in its annotations.
    is_ours_alone = bool(locked.via) and all(via.startswith("-r ") for via in locked.via)
    if "://" not in (locked.url or "") or not is_ours_alone or local.checked.inputs.unread:
        return False
    inputs = local.checked.inputs
    return not any(entry.url for entry in inputs.requirements if entry.name in ("", rule.name))


def unresolved_revision(rule: Entry, checked: CheckedLock) -> Entry | None:
    """The entry for a tag or branch, where the lock has a commit and not what it stood for."""
    wanted = remote(rule.url)
    if not wanted or not wanted.revision:
        return None
    for entry in checked.entries:
        locked = remote(entry.url)
        is_same = locked and locked.place == wanted.place and rule.name in ("", entry.name)
        if locked and is_same and _same_revision(wanted, locked, checked) is None:
            return entry
    return None


def _is_same_remote(wanted: Remote | None, locked: Remote | None, checked: CheckedLock) -> bool:
    if not wanted or not locked or wanted.place != locked.place:
        return False
    return _same_revision(wanted, locked, checked) is not False


def _same_revision(wanted: Remote, locked: Remote, checked: CheckedLock) -> bool | None:
    """None where only the repository could tell."""
    if not re.fullmatch(_COMMIT, locked.revision):
        return wanted.revision == locked.revision  # pip-compile keeps it as it was written.
    if locked.revision.startswith(wanted.revision.lower()):
        return True
    if requested := checked.notes.revisions.get(locked.revision):
        return wanted.revision == requested
    is_commit = re.fullmatch("(?=.*[a-f])[0-9a-f]{7,}", wanted.revision)
    return False if is_commit or re.fullmatch(_COMMIT, wanted.revision) else None
