"""What an answer took from the lock, so that it holds in every lock that agrees on that.

A bump scans each backend, and again after each repair. Those locks differ in a few packages.
"""

import hashlib
from collections.abc import Mapping
from functools import lru_cache

from engine_pins.formats.entry import normalise
from engine_pins.index.client import Archive
from engine_pins.scan.view.installation import Installation
from engine_pins.scan.view.layout import Layout
from engine_pins.scan.view.modules import View

Facts = dict[str, str]
"""Each question that was put to a lock, with its answer."""

_MARKER, _MODULE, _VERSION = "marker ", "module ", "version "


class WatchedInstallation(Installation):
    """Notes whose top-level modules are asked for."""

    def __init__(self, base: Installation, scanned: list[str], facts: Facts) -> None:
        super().__init__(base.index, base.versions, scanned)
        self._layouts, self.failures = base._layouts, base.failures
        self.base, self.facts = base, facts

    def providers(self, top_level: str) -> list[Layout]:
        self.note(_MODULE + top_level)
        return self.base.providers(top_level)

    def note(self, question: str) -> None:
        if question not in self.facts:
            self.facts[question] = _answer(self.base, question)


class WatchedView(View):
    """Notes in `facts` all that its answers depend on."""

    def __init__(self, base: Installation, scanned: list[str], facts: Facts) -> None:
        self._watched = WatchedInstallation(base, scanned, facts)
        super().__init__(self._watched)

    def marker_value(self, variable: str) -> str | None:
        self._watched.note(_MARKER + variable)
        return super().marker_value(variable)

    def installed_version(self, distribution: str) -> str | None:
        self._watched.note(_VERSION + normalise(distribution))
        return super().installed_version(distribution)

    def forget_answers(self) -> None:
        """Let go of the syntax trees too, at once: they would wait for the cycle collector."""
        super().__init__(self._watched)


def still_hold(facts: Mapping[str, str], installation: Installation) -> bool:
    return all(_answer(installation, question) == answer for question, answer in facts.items())


def source_key(layout: Layout) -> str:
    """The same for a release's wheels for several Pythons, if their source is."""
    return f"{layout} {layout.builds_modules} {_source_digest(layout.archive)}"


@lru_cache(maxsize=2048)
def _source_digest(archive: Archive) -> str:
    digest = hashlib.sha256()
    for path in sorted(archive.names):
        if path.endswith((".py", ".pth")):
            digest.update(f"{path} {archive.fingerprint(path)}\n".encode())
        elif path.endswith((".so", ".pyd", ".pyc")):
            folder, _, filename = path.rpartition("/")
            digest.update(f"{folder} {filename.partition('.')[0]}\n".encode())
    return digest.hexdigest()


def _answer(installation: Installation, question: str) -> str:
    if question.startswith(_MODULE):
        layouts = installation.providers(question.removeprefix(_MODULE))
        return " ".join(map(source_key, layouts))
    if question.startswith(_VERSION):
        return installation.versions.get(question.removeprefix(_VERSION), "")
    return installation.index.target.environment().get(question.removeprefix(_MARKER), "")
