"""Whether a plugin or a patch may supply a flag or a value that the engine itself never had."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

from engine_pins.engines.source import python_texts
from engine_pins.findings import CouldNotLook
from engine_pins.formats.entry import normalise
from engine_pins.formats.shell_text import Traced
from engine_pins.index.archive import Archive
from engine_pins.index.client import Index
from engine_pins.scan.launch.finders.search import Search
from engine_pins.scan.launch.launch import Launch
from engine_pins.scan.view.installation import in_parallel


class Plugins:
    """Those of the lock and of the repository. Nothing is read until a name is in doubt."""

    def __init__(self, search: Search, index: Index, locked: Mapping[str, str]) -> None:
        self._search = search
        self._index = index
        self._locked = locked

    def is_loaded(self, flag: str, launch: Launch) -> bool:
        """Whether a launch, its options file or any other way through its script has the flag."""
        for other in self._search.launches:
            words = other.arguments if other.program == launch.program else ()
            if any(word.text.replace("_", "-").startswith(flag) for word in words):
                return True
        return False

    def may_supply(self, word: Traced) -> bool:
        search = self._search
        for variable in search.variables:
            is_beside = variable.name.origin.path == word.origin.path
            if is_beside and variable.name.text == search.engine.plugin_variable:
                return True
        # A plugin may make a flag of a field, so its dashes and quotes tell nothing.
        name = "[-_]".join(map(re.escape, re.split("[-_]", word.text.lstrip("-"))))
        spelt = re.compile(rf"""["'](?:--)?{name}["']|\b{name}: """)
        return any(spelt.search(text) for text in self._sources(word))

    def _sources(self, word: Traced) -> Iterator[str]:
        yield from (text for path, text in self._own if path != word.origin.path)
        for archive in self._archives:
            yield from (text for _, text in python_texts(archive, archive.names, ""))

    @cached_property
    def _own(self) -> list[tuple[Path, str]]:
        return list(self._search.extensions())

    @cached_property
    def _archives(self) -> list[Archive]:
        others = [name for name in self._locked if name != self._search.engine.name]
        return [archive for archive in in_parallel(self._plugin_named, others) if archive]

    def _plugin_named(self, name: str) -> Archive | None:
        engine, version = self._search.engine, self._locked[name]
        try:
            if engine.name not in name and not self._needs_engine(name, version):
                return None
            archive = self._index.open(name, version)
            tables = [path for path in archive.names if path.endswith("-info/entry_points.txt")]
            texts = [archive.read(path).decode(errors="replace") for path in tables]
        except CouldNotLook:
            # The scan of the lock's packages says which of them can't be read.
            return None
        return archive if any(map(engine.declares_plugin, texts)) else None

    def _needs_engine(self, name: str, version: str) -> bool:
        release = self._index.release(name, version)
        # To learn what an sdist requires, all of it would have to be fetched.
        if release is None or not any(file.is_wheel for file in release.files):
            return False
        required = self._index.metadata(name, version).requires
        return any(normalise(each.name) == self._search.engine.name for each in required)
