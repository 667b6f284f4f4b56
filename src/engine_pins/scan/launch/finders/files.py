"""Read each file that speaks of the engine, and then those that such files lead to."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from engine_pins.engines.engine import Certainty
from engine_pins.findings import InputError, Location
from engine_pins.formats.shell_text import Traced
from engine_pins.progress import Progress
from engine_pins.scan.launch.finders import signs
from engine_pins.scan.launch.finders.kinds import Kind, kind_by_content, kind_by_name
from engine_pins.scan.launch.finders.profiles import read_profile, unused_flag_variables
from engine_pins.scan.launch.finders.readers import Readers
from engine_pins.scan.launch.finders.search import MAX_CHARACTERS, Search
from engine_pins.scan.launch.launch import Form

_SCRIPT_SUFFIX = re.compile(r"\.(?:sh|bash|slurm|sbatch)\b")
_SCRIPT_NAME = re.compile(rf"(?<![-\w.])[-\w.]+{_SCRIPT_SUFFIX.pattern}")


def search_files(search: Search, paths: Sequence[Path], progress: Progress) -> None:
    finder = _Finder(search)
    kinds = {path: kind_by_name(path) for path in paths}
    for path, kind in kinds.items():
        if kind is Kind.HELM_HELPERS or (kind is Kind.YAML and path.name.startswith("_")):
            finder.take_defines(path)
    for done, (path, kind) in enumerate(kinds.items(), 1):
        if kind is not Kind.PROSE:
            finder.search_file(path, kind)
        progress("Finding launches", done, len(paths))
    finder.search_callers()
    finder.readers.read_loose_defines()
    finder.search_overlays()
    finder.search_profiles()
    finder.drop_needless_guesses()
    finder.list_suspects()


def _scripts_named_in(content: str) -> set[str]:
    """Generated manifests run to megabytes, so only the lines with a suffix are searched."""
    lines = filter(_SCRIPT_SUFFIX.search, content.split("\n"))
    return {name for line in lines for name in _SCRIPT_NAME.findall(line)}


class _Finder:
    """Which files have been read, and which may matter once the launches are known."""

    def __init__(self, search: Search) -> None:
        self.search = search
        self.readers = Readers(search)
        self._read: set[Path] = set()
        self._launchers: list[str] = []
        """The names of the files that may start the engine, so that their callers matter."""
        self._callers: dict[str, list[tuple[Path, Kind]]] = defaultdict(list)
        """The files that were passed over, by the scripts that they may run."""
        self._overlays: list[Path] = []
        """YAML that was passed over, but may change another file's container."""
        self._profiles: dict[Path, set[str]] = {}
        """The variables that a file fills with flags, but does not use."""
        self._suspects: dict[Path, list[int]] = {}
        """The lines that look like launches."""

    def take_defines(self, path: Path) -> None:
        content = self.search.read_if_possible(path)
        if "define" in content and len(content) <= MAX_CHARACTERS:
            self.readers.defines.take_from(Traced.of_file(content, path))

    def search_file(self, path: Path, kind: Kind) -> None:
        search = self.search
        try:
            content = search.read(path)
        except InputError as error:
            if kind.is_for_deployment:
                self._skip(path, error)
            return
        kind = kind_by_content(path, kind, content)
        if kind is not Kind.MARKDOWN and search.mentions_engine(content):
            search.metrics.search(content, path, is_data=kind.is_data)
        if kind in (Kind.SHELL, Kind.ENV) and (names := unused_flag_variables(content)):
            self._profiles[path] = names

        uses_define = kind is Kind.YAML and self.readers.defines.is_used_by(content)
        if uses_define or signs.is_worth_reading(search, path, kind, content):
            known = len(search.launches)
            self._follow(path, kind, content, must_parse=signs.may_hold_launch(search, content))
            is_launcher = len(search.launches) > known
            if is_launcher or (kind is Kind.SHELL and signs.may_serve(search, content)):
                self._launchers.append(path.name)
        elif kind.is_for_deployment:
            for name in _scripts_named_in(content):
                self._callers[name].append((path, kind))
            if kind is Kind.YAML and signs.may_be_overlay(path, content):
                self._overlays.append(path)

    def search_callers(self) -> None:
        for name in self._launchers:
            for path, kind in self._callers.pop(name, ()):
                if path not in self._read:
                    self._follow(path, kind, self.search.read_if_possible(path), must_parse=True)
                    self._launchers.append(path.name)

    def search_overlays(self) -> None:
        search, overlays = self.search, self.search.overlays
        if search.launches or search.has_server:
            for path in self._overlays:
                self._read_overlay(path, is_patch=False)
            # Only now is it known which files the kustomizations take for patches.
            for path in overlays.targets:
                self._read_overlay(path, is_patch=True)
        overlays.apply(search.forget)
        for words, certainty, image in search.patches.joined(overlays.targets, overlays.applied):
            if len(words) == 1 and not words[0].text.startswith("-"):
                search.skip(words[0].origin, "this patch sets a value apart from its flag")
            with search.inside(image):
                search.add_arguments(words[0], words, certainty, is_whole=False)

    def search_profiles(self) -> None:
        for path, names in self._profiles.items():
            try:
                source = self.search.traced(self.search.read(path), path)
                read_profile(source, names, self.readers.scripts)
            except (InputError, RecursionError) as error:
                self._skip(path, error)

    def drop_needless_guesses(self) -> None:
        """An options file that a launch names is that launch's, in that launch's image."""
        launches = list(self.search.launches)
        named = {each.arguments for each in launches if each.form is Form.OPTIONS_FILE}
        for launch in launches:
            is_guess = launch.certainty is Certainty.GUESS and launch.form is Form.COMMAND
            if is_guess and launch.arguments in named:
                self.search.forget(launch)

    def list_suspects(self) -> None:
        search = self.search
        for path, suspects in self._suspects.items():
            lines = [line for line in suspects if Location(path, line) not in search.understood]
            if lines:
                why = f"this looks like a launch of {search.engine.name}, in a form not read"
                more = f" (lines {', '.join(map(str, lines))})" if lines[1:] else ""
                search.skip(Location(path, lines[0]), why + more)

    def _read_overlay(self, path: Path, *, is_patch: bool) -> None:
        if path not in self._read and (content := self.search.read_if_possible(path)):
            must_parse = is_patch or signs.is_patch(path, content)
            self._follow(path, Kind.YAML, content, must_parse=must_parse)

    def _follow(self, path: Path, kind: Kind, content: str, *, must_parse: bool) -> None:
        """A file that can't be parsed is listed only if it must be."""
        search = self.search
        if kind.has_reader:
            try:
                self.readers.read(search.traced(content, path), kind)
            except (InputError, RecursionError) as error:
                if must_parse:
                    self._read.add(path)
                    self._skip(path, error)
                return
            self._read.add(path)
        if kind is not Kind.MARKDOWN:
            expansion = rf"\$[{{(]?({search.prefix}\w+)(?!\w*:?[-=])"
            search.read_back.update(re.findall(expansion, content))
        # In these two, whatever else speaks of a launch is prose.
        if kind not in (Kind.MARKDOWN, Kind.PYTHON):
            self._suspects[path] = signs.lines_like_launches(search, content, kind)

    def _skip(self, path: Path, error: InputError | RecursionError) -> None:
        line, why = None, "it is nested too deeply"
        if isinstance(error, InputError):
            line, why = error.problems[0].line, str(error)
        self.search.skip(Location(path, line), f"not searched for launches: {why}")
