"""What a search of the user's files has found so far, and how one file reaches another."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from engine_pins.engines.engine import Certainty, Engine
from engine_pins.findings import InputError, Location, Unchecked
from engine_pins.formats.shell_text import Traced
from engine_pins.formats.text import absolute, decode, read_bytes
from engine_pins.scan.launch.finders.patches import Patches
from engine_pins.scan.launch.finders.yaml_text import YamlText
from engine_pins.scan.launch.launch import Launch
from engine_pins.workspace.files import Files

MAX_CHARACTERS = 2_000_000


class Search:
    def __init__(self, engine: Engine, files: Files, paths: Sequence[Path]) -> None:
        self.engine = engine
        self.prefix = f"(?:{'|'.join(engine.variable_prefixes)})"
        self.files = files
        self.launches: dict[Launch, None] = {}
        self.variables: dict[Traced, None] = {}
        """The names set in some environment that begin as the engine's do."""
        self.own_variables: set[str] = set()
        """Those that some file reads back, and which therefore may be the repository's own."""
        self.understood: set[Location] = set()
        """Lines whose command was followed, whether or not it launched anything."""
        self.embedded: dict[str, Traced] = {}
        """Files that the file at hand creates, as a ConfigMap or a here-document does."""
        self.mounts: dict[str, str] = {}
        """The files that it mounts into a container, by their path there."""
        self.has_server = False
        """Whether some container runs the engine, with or without arguments."""
        self.patches = Patches()
        self.unchecked: list[Unchecked] = []
        self._launch_lines: set[Location] = set()
        self._staged = files.changed
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        for path in paths:
            self._by_name[path.name].append(path)

    def read(self, path: Path) -> str:
        # Not through `files`, which would keep every file of the repository in memory.
        return decode(self._staged.get(path) or read_bytes(path), path).content

    def traced(self, content: str, path: Path) -> Traced:
        if len(content) > MAX_CHARACTERS:
            raise InputError.at(path, None, f"it is over {MAX_CHARACTERS:,} characters long")
        return Traced.of_file(content, path)

    def mentions_engine(self, text: str) -> bool:
        return self.engine.name in text.lower()

    def looks_like_launch(self, text: str) -> bool:
        return bool(re.search(self.engine.command_pattern, text))

    def pass_over(self, text: Traced) -> None:
        """Text that at most speaks of a launch."""
        if self.mentions_engine(text.text):
            self.understood.update(text.lines)

    def add_command(self, words: Sequence[Traced]) -> bool:
        """Record a command if it launches the engine, however many launchers come first."""
        start = self.engine.find_start([word.shown for word in words])
        if start:
            program, arguments = words[start.position - 1], tuple(words[start.position :])
            self._add(Launch(program, arguments, start.certainty, start.entry))
            self.understood.update(word.origin for word in words if word)
        return start is not None

    def add_arguments(self, program: Traced, words: Sequence[Traced], certainty: Certainty) -> None:
        # `--port` and `--fix` could be anyone's.
        telling = {Certainty.GUESS: r"--\w+[-_]", Certainty.ENGINE: ""}.get(certainty, "-")
        if any(re.match(telling, word.text) for word in words):
            self._add(Launch(program, tuple(words), certainty))

    def add_loose_flags(self, first: Traced) -> None:
        """A line of flags that a shell would run as a command, which may be a launch's tail."""
        path, line = first.origin.path, first.origin.line or 0
        if any(Location(path, line - above) in self._launch_lines for above in (1, 2, 3)):
            self._launch_lines.add(first.origin)
            self.skip(first.origin, "no `\\` joins these flags to the launch above them")

    def add_variable(self, assignment: Traced) -> None:
        """Takes `NAME` or `NAME=value`."""
        for name in assignment.find_all(rf"\A{self.prefix}\w+(?==|\Z)"):
            self.variables[name] = None

    def skip(self, where: Location, why: str) -> None:
        line = f":{where.line}" if where.line else ""
        self.unchecked.append(Unchecked(f"{self.files.name(where.path)}{line}", why))

    def load(self, name: Traced) -> Traced | None:
        """The file that a script names. Its folder at run time is often not the one it has here."""
        written = self.mounts.get(name.text, name.known_end)
        filename = written.rpartition("/")[2]
        if filename in self.embedded:
            return self.embedded[filename]
        candidates = self._by_name.get(filename, [])
        folder = name.origin.path.parent
        beside = [absolute(written.lstrip("/"), base) for base in (folder, self.files.root)]
        path = next((path for path in beside if self._is_ours(path)), None)
        if path is None and self._is_ours(folder / filename):
            path = folder / filename
        elif path is None and len(candidates) == 1 and _may_be(candidates[0], written):
            path = candidates[0]
        try:
            return self.traced(self.read(path), path) if path else None
        except InputError as error:
            self.skip(Location(path or folder), str(error))
            return None

    def skip_yaml(self, source: Traced, error: InputError) -> None:
        """The error's line counts from the start of `source`, which may be part of a file."""
        lines = source.find_all(r".*\n|.+")
        where = lines[min(error.problems[0].line or 1, len(lines)) - 1].origin
        self.skip(where, f"not searched for launch options: {error}")

    def _add(self, launch: Launch) -> None:
        self.launches[launch] = None
        self._launch_lines.update(w.origins[-1] for w in (launch.program, *launch.arguments) if w)
        flag = self.engine.config_flag
        for word, following in pairwise((*launch.arguments, Traced())):
            name = following if word.text == flag else word[len(flag) + 1 :]
            if name and word.text.partition("=")[0] == flag:
                self._add_options_file(launch, name)

    def _add_options_file(self, launch: Launch, name: Traced) -> None:
        source = self.load(name)
        if not source:
            if launch.certainty is not Certainty.GUESS:
                self.skip(name.origin, f"the options file {name.shown} was not found")
            return
        try:
            text = YamlText(source)
        except InputError as error:
            self.skip_yaml(source, error)
            return
        for document in text.documents:
            words = tuple(text.as_flags(document))
            self.launches[replace(launch, program=source[:1], arguments=words)] = None

    def _is_ours(self, path: Path) -> bool:
        try:
            return path.is_relative_to(self.files.root) and path.is_file()
        except OSError:
            return False


def _may_be(path: Path, written: str) -> bool:
    """Any project may have an unrelated `config.yaml`, so that name needs its folder to match."""
    is_common = path.stem in ("config", "settings", "values", "activate")
    return not is_common or path.parent.name == Path(written).parent.name
