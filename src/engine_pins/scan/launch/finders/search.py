"""What a search of the user's files has found so far, and how one file reaches another."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from engine_pins.engines import known_engines
from engine_pins.engines.engine import Certainty, Engine
from engine_pins.findings import InputError, Location, Unchecked
from engine_pins.formats.shell_text import Traced
from engine_pins.formats.text import absolute, decode, read_bytes
from engine_pins.scan.launch.finders.kustomize import Overlays
from engine_pins.scan.launch.finders.metrics import Metrics
from engine_pins.scan.launch.finders.patches import Patches
from engine_pins.scan.launch.finders.retype import Retyped, retype
from engine_pins.scan.launch.finders.yaml_text import YamlText
from engine_pins.scan.launch.launch import Form, Launch, Variable, is_example, keyword_argument
from engine_pins.workspace.files import Files

MAX_CHARACTERS = 2_000_000

_OTHER_SERVERS = (
    r"tgi(?<![a-z]tgi)|trtllm|tensorrt|text-generation|text-embeddings|llama.?cpp|lmdeploy|aphrodite"
    r"|tritonserver"
)
_OTHER_PROGRAMS = re.compile(
    r"(?i)router|proxy|gateway|sidecar|controller|docker|build|bench|eval|client|pip\b|slurm|srun"
    r"|sbatch|probe|healthcheck|hooks|lint"
)
_SCHEMA = re.compile(r"(\n( +)openAPIV3Schema:\r?\n)((?:\2 .*\n|\r?\n)*+)")
_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")


class Search:
    """One engine's launches, variables and metrics, as the finders record them."""

    def __init__(self, engine: Engine, files: Files, paths: Sequence[Path]) -> None:
        self.engine = engine
        self.prefix = f"(?:{'|'.join(engine.variable_prefixes)})"
        self.files = files
        self.launches: dict[Launch, None] = {}
        self.variables: dict[Variable, None] = {}
        self.read_back: set[str] = set()
        """The variables that some file reads, and which therefore may be the repository's own."""
        self.metrics = Metrics(engine.name)
        self.understood: set[Location] = set()
        """Lines whose command was followed, whether or not it launched anything."""
        self.passed_on: set[Location] = set()
        """Lines with a flag that some command, of any program, was seen to get."""
        self.given_to_others: set[tuple[Location, str]] = set()
        """The flags that a program other than the engine gets, each with its line."""
        self.embedded: dict[str, Traced] = {}
        """Files that the file at hand creates, as a ConfigMap or a here-document does."""
        self.mounts: dict[str, str] = {}
        """The files that it mounts into a container, by their path there."""
        self.image: str | None = None
        """The engine's image, while what runs in it is being read."""
        self.has_server = False
        """Whether some container runs the engine, with or without arguments."""
        self.patches = Patches()
        self.overlays = Overlays()
        self.unchecked: list[Unchecked] = []
        self._ceiling: Certainty | None = None
        others = [name for name in known_engines() if name != engine.name]
        self._other_engines = re.compile("|".join([_OTHER_SERVERS, *others]))
        self._launch_lines: set[Location] = set()
        self._staged = files.changed
        self._paths = paths
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        for path in paths:
            self._by_name[path.name].append(path)

    @contextmanager
    def inside(self, image: str | None) -> Iterator[None]:
        """What is recorded meanwhile runs in this image. None keeps the one in force."""
        outer = self.image
        if image is not None:
            self.image = image if self.engine.judge_image(image) else None
        try:
            yield
        finally:
            self.image = outer

    @contextmanager
    def at_most(self, ceiling: Certainty | None) -> Iterator[None]:
        """No launch that is recorded meanwhile is surer than this."""
        outer, self._ceiling = self._ceiling, ceiling
        try:
            yield
        finally:
            self._ceiling = outer

    def extensions(self) -> Iterator[tuple[Path, str]]:
        """The code by which the repository adds to the engine: its plugins, and its patches."""
        for path in self._paths:
            if path.suffix in (".patch", ".diff"):
                patch = self.read_if_possible(path)
                if re.search(rf"(?m)^\+\+\+ .*\b{self.engine.name}/", patch):
                    yield path, "\n".join(re.findall(r"(?m)^\+.*", patch))
            elif path.name in _PROJECT_FILES and self.engine.declares_plugin(
                self.read_if_possible(path)
            ):
                for other in self._paths:
                    if other.suffix == ".py" and other.is_relative_to(path.parent):
                        yield other, self.read_if_possible(other)

    def read_if_possible(self, path: Path) -> str:
        try:
            return self.read(path)
        except InputError:
            return ""

    def read(self, path: Path) -> str:
        # Not through `files`, which would keep every file of the repository in memory.
        return _without_schemas(decode(self._staged.get(path) or read_bytes(path), path).content)

    def traced(self, content: str, path: Path) -> Traced:
        if len(content) > MAX_CHARACTERS:
            raise InputError.at(path, None, f"it is over {MAX_CHARACTERS:,} characters long")
        return Traced.of_file(content, path)

    def mentions_engine(self, text: str) -> bool:
        return self.engine.name in text.lower()

    def mentions_another_engine(self, text: str) -> bool:
        return bool(self._other_engines.search(text.lower()))

    def names_another_program(self, name: str) -> bool:
        return bool(_OTHER_PROGRAMS.search(name)) or self.mentions_another_engine(name)

    def looks_like_launch(self, text: str) -> bool:
        may_start = self.engine.name in text and ("serve" in text or "-m" in text)
        return may_start and bool(re.search(self.engine.command_pattern, text))

    def pass_over(self, text: Traced) -> None:
        """Text that at most speaks of a launch."""
        if self.mentions_engine(text.text):
            self.understood.update(text.lines)

    def add_command(self, words: Sequence[Traced]) -> bool:
        """Record a command if it launches the engine, however many launchers come first."""
        typed = retype(words)
        start = self.engine.find_start([each.word.shown for each in typed])
        if start is None:
            return False
        program, arguments = typed[start.position - 1], typed[start.position :]
        launch = Launch(program.word, (), start.certainty, start.entry)
        self._add(launch, arguments, typed[max(start.position - 2, 0) :])
        self.understood.update(word.origin for word in words if word)
        return True

    def add_arguments(
        self,
        program: Traced,
        words: Sequence[Traced],
        certainty: Certainty,
        *,
        is_whole: bool = True,
    ) -> None:
        typed = retype(words)
        # `--port` and `--fix` could be anyone's.
        telling = {Certainty.GUESS: r"--\w+[-_]", Certainty.ENGINE: ""}.get(certainty, "-")
        if any(re.match(telling, each.word.text) for each in typed):
            self._add(Launch(program, (), certainty, is_whole=is_whole), typed, typed)

    def add_keywords(
        self,
        holder: Traced,
        pairs: Sequence[tuple[Traced, Traced]],
        certainty: Certainty,
        form: Form = Form.DICTIONARY,
    ) -> None:
        arguments = []
        for name, value in pairs:
            if re.fullmatch(r"[a-z][-a-z\d_]*", name.text):
                arguments.append(keyword_argument(name, value))
        if arguments:
            is_whole = certainty is Certainty.ENGINE
            launch = Launch(holder, tuple(arguments), certainty, form=form, is_whole=is_whole)
            self.launches[replace(launch, image=self.image)] = None

    def add_launch(self, launch: Launch) -> None:
        """With the options files that it names."""
        self.launches[launch] = None
        self._launch_lines.update(w.origins[-1] for w in (launch.program, *launch.arguments) if w)
        self.passed_on.update(word.origin for word in launch.arguments if word)
        flag = self.engine.config_flag
        for word, following in pairwise((*launch.arguments, Traced())):
            name = following if word.text == flag else word[len(flag) + 1 :]
            if name and word.text.partition("=")[0] == flag:
                self._add_options_file(launch, name)

    def forget(self, launch: Launch) -> None:
        self.launches.pop(launch, None)

    def add_loose_flags(self, first: Traced) -> None:
        """A line of flags that a shell would run as a command, which may be a launch's tail."""
        path, line = first.origin.path, first.origin.line or 0
        if any(Location(path, line - above) in self._launch_lines for above in (1, 2, 3)):
            self._launch_lines.add(first.origin)
            self.skip(first.origin, "no `\\` joins these flags to the launch above them")

    def add_variable(self, assignment: Traced) -> None:
        """Takes `NAME` or `NAME=value`."""
        for name in assignment.find_all(rf"\A{self.prefix}\w+(?==|\Z)"):
            self.variables[Variable(name, self.image)] = None

    def skip(self, where: Location, why: str) -> None:
        if not is_example(where):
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

    def _add(self, launch: Launch, arguments: Sequence[Retyped], whole: Sequence[Retyped]) -> None:
        if self._ceiling and launch.certainty is Certainty.ENGINE:
            launch = replace(launch, certainty=self._ceiling)
        self.add_launch(_with_words(replace(launch, image=self.image), arguments, whole))

    def _add_options_file(self, launch: Launch, name: Traced) -> None:
        source = self.load(name)
        if not source:
            if launch.certainty not in (Certainty.GUESS, Certainty.UNTRACED):
                self.skip(name.origin, f"the options file {name.shown} was not found")
            return
        try:
            text = YamlText(source)
        except InputError as error:
            self.skip_yaml(source, error)
            return
        for document in text.documents:
            typed = retype(text.as_flags(document))
            self.launches[_with_words(replace(launch, form=Form.OPTIONS_FILE), typed, typed)] = None

    def _is_ours(self, path: Path) -> bool:
        try:
            return path.is_relative_to(self.files.root) and path.is_file()
        except OSError:
            return False


def _without_schemas(content: str) -> str:
    """A custom resource's schema runs to megabytes and starts nothing. Lines keep their numbers."""
    if "openAPIV3Schema:" not in content:
        return content
    return _SCHEMA.sub(lambda found: found[1] + "\n" * found[3].count("\n"), content)


def _with_words(launch: Launch, arguments: Sequence[Retyped], whole: Sequence[Retyped]) -> Launch:
    """`whole` also has the words that name the program."""
    words = tuple(each.word for each in arguments if each.word or not each.pasted)
    pasted = tuple(dict.fromkeys(each.pasted for each in whole if each.pasted))
    return replace(launch, arguments=words, pasted=pasted)


def _may_be(path: Path, written: str) -> bool:
    """Any project may have an unrelated `config.yaml`, so that name needs its folder to match."""
    is_common = path.stem in ("config", "settings", "values", "activate")
    return not is_common or path.parent.name == Path(written).parent.name
