"""Send each file to the finder for its kind, and list what looks like a launch but isn't read."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from engine_pins.engines.engine import Certainty
from engine_pins.findings import InputError, Location
from engine_pins.formats.shell_text import Traced
from engine_pins.formats.shell_words import parse
from engine_pins.formats.text import to_lf
from engine_pins.progress import Progress
from engine_pins.scan.launch.finders.dockerfiles import read_dockerfile
from engine_pins.scan.launch.finders.helm import Defines
from engine_pins.scan.launch.finders.keywords import holder_pattern
from engine_pins.scan.launch.finders.kustomize import KUSTOMIZATION_NAMES
from engine_pins.scan.launch.finders.manifests import Manifest, read_nested_yaml
from engine_pins.scan.launch.finders.markdown import fenced_shell
from engine_pins.scan.launch.finders.profiles import read_profile, unused_flag_variables
from engine_pins.scan.launch.finders.python_code import PythonCode, telling_lines
from engine_pins.scan.launch.finders.recipes import makefile_as_shell, unit_as_shell
from engine_pins.scan.launch.finders.scripts import Scripts
from engine_pins.scan.launch.finders.search import MAX_CHARACTERS, Search
from engine_pins.scan.launch.finders.yaml_text import without_templates
from engine_pins.scan.launch.finders.yaml_words import split_flags

_TEMPLATE = r"(?:\.(?:j2|jinja2?|tpl|tmpl|template|gotmpl|in|example))?"
_KINDS = {
    "yaml": rf".*\.ya?ml{_TEMPLATE}|kustomization",
    "shell": rf".*\.(?:sh|bash|zsh|ksh|slurm|sbatch|sub|pbs|lsf|job|run|envrc){_TEMPLATE}",
    "unit": rf".*\.service{_TEMPLATE}",
    "python": r".*\.py",
    "helpers": r".*\.tpl",
    "data": r".*\.(?:json|jsonnet|libsonnet|promql|rules|tf|tftpl|hcl|toml)",
    "other": r".*\.(?:nomad|ipynb|ps1|bat|go|ts|js|nix|conf|ini|def|container)|justfile",
    "prose": r".*\.(?:rst|txt|dockerignore)|readme"
    r"|(?:change|history|release|news|licen[cs]e)[-\w]*\.md|changelog|licen[cs]e",
    "markdown": r".*\.(?:md|mdx|markdown)",
    "dockerfile": r"(?:.*\.)?(?:docker|container)file(?:[-_.].*)?",
    "env": r".*\.env(?:\..*)?",
    "makefile": r"(?:gnu)?makefile|.*\.mk",
    "bare": r"[^.]*",
}
_KIND = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _KINDS.items()))
_MANY_WORD_KEY = re.compile(r"(?m)^[a-z\d]+(?:-[a-z\d]+){2,}:")
_SCRIPT_NAME = re.compile(r"(?<![-\w.])[-\w.]+\.(?:sh|bash|slurm|sbatch)\b")
_MOUNT = re.compile(r"(?<![-\w./])([-\w./]+\.\w+):(/[-\w./]+)")
_JSON_MANIFEST = re.compile(r'"apiVersion"|"containerDefinitions"|"op"\s*:\s*"(?:add|replace)"')
_IMAGE = re.compile(r"(?<![-\w./])[-\w./]++")
_MAY_SERVE = re.compile(
    r"(?i)\bserve\b|_server\b|docker|podman|nerdctl|apptainer|singularity|kubectl|helm|image:"
)
_SHEBANG = re.compile(r"#!.*\b(?:ba|z|k|da)?sh\b|#SBATCH")


_NOT_READ = ("data", "other")


def search_files(search: Search, paths: Sequence[Path], progress: Progress) -> None:
    finder = _Finder(search)
    kinds = {path: _kind_of(path) for path in paths}
    for path in paths:
        if kinds[path] == "helpers" or (kinds[path] == "yaml" and path.name.startswith("_")):
            finder.take_defines(path)
    for done, path in enumerate(paths, 1):
        if kinds[path] != "prose":
            finder.search_file(path, kinds[path])
        progress("Finding launches", done, len(paths))
    finder.search_callers()
    finder.search_defines()
    finder.search_overlays()
    finder.search_profiles()
    finder.list_suspects()


def _kind_of(path: Path) -> str:
    if match := _KIND.fullmatch(path.name.lower()):
        return match.lastgroup or ""
    return "shell" if _starts_as_script(path) else "prose"


class _Finder:
    """Reads each file that speaks of the engine, and then those that such files lead to."""

    def __init__(self, search: Search) -> None:
        self.search = search
        self.scripts: Scripts = Scripts(search, lambda text: read_nested_yaml(text, self.scripts))
        self._defines = Defines(self._has_options)
        self._read: dict[Path, None] = {}
        self._launchers: list[str] = []
        """The names of the files that may start it, so that their callers matter."""
        self._callers: dict[str, list[tuple[Path, str]]] = defaultdict(list)
        """The files that never mention the engine, by the scripts that they may run."""
        self._overlays: dict[Path, None] = {}
        """YAML that never mentions it, but may change another file's container."""
        self._profiles: dict[Path, set[str]] = {}
        """The variables that a file fills with flags, but does not use."""
        self._suspects: dict[Path, list[int]] = {}
        """The lines that look like launches."""

    def take_defines(self, path: Path) -> None:
        content = self.search.read_if_possible(path)
        if "define" in content and len(content) <= MAX_CHARACTERS:
            self._defines.take_from(Traced.of_file(content, path))

    def search_file(self, path: Path, kind: str) -> None:
        search = self.search
        try:
            content = search.read(path)
        except InputError as error:
            if kind not in ("bare", "python", "markdown", "helpers", *_NOT_READ):
                self._skip(path, error)
            return
        kind = _kind_by_content(path, kind, content)
        if kind != "markdown" and search.mentions_engine(content):
            search.metrics.search(content, path, is_data=kind in ("yaml", "data", "helpers"))
        if kind in ("shell", "env") and (names := unused_flag_variables(content)):
            self._profiles[path] = names
        if self._is_worth_reading(path, kind, content):
            known = len(search.launches)
            self._follow(path, kind, content, must_read=_may_hold_launch(search, content))
            if len(search.launches) > known or self._may_serve(content):
                self._launchers.append(path.name)
        elif kind not in ("python", "markdown", *_NOT_READ):
            for name in set(_SCRIPT_NAME.findall(content)):
                self._callers[name].append((path, kind))
            if kind == "yaml" and _may_be_overlay(path, content):
                self._overlays[path] = None

    def search_callers(self) -> None:
        names = list(self._launchers)
        for name in names:
            for path, kind in self._callers.pop(name, ()):
                if path not in self._read:
                    self._follow(path, kind, self.search.read_if_possible(path), must_read=True)
                    names.append(path.name)

    def search_defines(self) -> None:
        """Those that no template includes in a way that can be followed."""
        for name, body in self._defines.never_included():
            self.search.understood.update(body.lines)
            try:
                _read_define(name, body, self.scripts)
            except InputError as error:
                if self.search.mentions_engine(name + body.text):
                    self.search.skip(body.origin, f"not searched for launches: {error}")

    def search_overlays(self) -> None:
        search = self.search
        if search.launches or search.has_server:
            for path in self._overlays:
                self._read_overlay(path)
            # Only now is it known which files are patches.
            for path in search.overlays.targets:
                self._read_overlay(path)
        search.overlays.apply(search.forget)
        for words, certainty, image in search.patches.joined(
            search.overlays.targets, search.overlays.applied
        ):
            if len(words) == 1 and not words[0].text.startswith("-"):
                search.skip(words[0].origin, "this patch sets a value apart from its flag")
            with search.inside(image):
                search.add_arguments(words[0], words, certainty, is_whole=False)

    def search_profiles(self) -> None:
        for path, names in self._profiles.items():
            try:
                source = self.search.traced(self.search.read(path), path)
                read_profile(source, names, self.scripts)
            except (InputError, RecursionError) as error:
                self._skip(path, error)

    def list_suspects(self) -> None:
        search = self.search
        for path, suspects in self._suspects.items():
            if lines := [n for n in suspects if Location(path, n) not in search.understood]:
                why = f"this looks like a launch of {search.engine.name}, in a form not read"
                more = f" (lines {', '.join(map(str, lines))})" if lines[1:] else ""
                search.skip(Location(path, lines[0]), why + more)

    def _read_overlay(self, path: Path) -> None:
        content = self.search.read_if_possible(path) if path not in self._read else ""
        if content:
            is_patch = path in self.search.overlays.targets or _is_patch(path, content)
            if not self._follow(path, "yaml", content, must_read=is_patch) and not is_patch:
                # A kustomization that is read later may show it to be one.
                del self._read[path]

    def _follow(self, path: Path, kind: str, content: str, *, must_read: bool) -> bool:
        """False if it can't be read. That is listed only where it must be."""
        search = self.search
        if kind not in (*_NOT_READ, "helpers"):
            self._read[path] = None
            search.embedded = {}
            search.mounts = {inside: outside for outside, inside in _MOUNT.findall(content)}
            try:
                self._read_source(search.traced(content, path), kind)
            except (InputError, RecursionError) as error:
                if must_read:
                    self._skip(path, error)
                return False
        if kind != "markdown":
            search.read_back.update(
                re.findall(rf"\$[{{(]?({search.prefix}\w+)(?!\w*:?[-=])", content)
            )
            self._suspects[path] = _suspects(search, content, kind)
        return True

    def _read_source(self, source: Traced, kind: str) -> None:
        scripts = self.scripts
        match kind:
            case "yaml":
                self._read_yaml(source)
            case "python":
                PythonCode(source, scripts).read()
            case "markdown":
                for block in fenced_shell(source):
                    if self.search.mentions_engine(block.text):
                        scripts.run(block)
            case "dockerfile":
                read_dockerfile(source, scripts)
            case "makefile":
                scripts.run(makefile_as_shell(source))
            case "unit":
                scripts.run(unit_as_shell(source))
            case "env":
                for name in source.find_all(r"(?m)(?:(?<=^export )|^)\w+(?==)"):
                    self.search.add_variable(name)
            case _:
                _read_script(source, scripts)

    def _read_yaml(self, source: Traced) -> None:
        path = source.origin.path
        source = self._defines.take_from(source) if "define" in source.text else source
        if not source:
            return
        manifest = Manifest(self._defines.expand(source), self.scripts)
        if path.name.lower() in KUSTOMIZATION_NAMES:
            for document in manifest.yaml.documents:
                self.search.overlays.add_kustomization(path, document)
        manifest.read()

    def _skip(self, path: Path, error: InputError | RecursionError) -> None:
        line, why = None, "it is nested too deeply"
        if isinstance(error, InputError):
            line, why = error.problems[0].line, str(error)
        self.search.skip(Location(path, line), f"not searched for launches: {why}")

    def _may_serve(self, content: str) -> bool:
        return bool(_MAY_SERVE.search(content)) or self.search.looks_like_launch(content)

    def _has_options(self, text: str) -> bool:
        has_settings = re.search(rf"(?<![-\w])--[a-z]|{self.search.prefix}", text)
        return bool(has_settings) or self.search.looks_like_launch(text)

    def _is_worth_reading(self, path: Path, kind: str, content: str) -> bool:
        search = self.search
        if kind == "python":
            return bool(telling_lines(search, content))
        if search.mentions_engine(content):
            settings = f"{holder_pattern(search.engine.name)}|(?-i:{search.prefix})"
            return kind != "shell" or bool(self._may_serve(content) or re.search(settings, content))
        if kind != "yaml":
            return False
        if search.mentions_engine(search.files.name(path)) or self._defines.is_used_by(content):
            return True
        return bool(
            _MANY_WORD_KEY.search(content) or re.search(holder_pattern(search.engine.name), content)
        )


def _kind_by_content(path: Path, kind: str, content: str) -> str:
    if kind == "bare":
        return "shell" if _SHEBANG.match(content) else "other"
    if path.suffix == ".json" and _JSON_MANIFEST.search(content):
        return "yaml"
    return "unit" if path.parent.name.endswith(".service.d") else kind


def _is_patch(path: Path, content: str) -> bool:
    has_operation = re.search(r"\bpath\W+/\S*/(?:args|command)[/\"'\s]", content)
    return bool(has_operation) or path.name.lower() in KUSTOMIZATION_NAMES


def _may_be_overlay(path: Path, content: str) -> bool:
    has_list = re.search(r"[aA]rgs:|(?m:^services:)", content) and re.search(r"--\w", content)
    return bool(has_list) or _is_patch(path, content)


def _starts_as_script(path: Path) -> bool:
    """Sites name their job scripts in many ways, but a file of unknown kind may be huge."""
    try:
        with open(path, "rb") as file:
            return bool(_SHEBANG.match(file.read(80).decode("utf-8-sig", errors="ignore")))
    except OSError:
        return False


def _read_script(source: Traced, scripts: Scripts) -> None:
    search = scripts.search
    script = without_templates(source) if _is_template(source) else source
    known = len(search.launches)
    scripts.run(script)
    for line in script.find_all(r"(?m)^#SBATCH\s+--export\b.*"):
        for item in line.find_all(r"(?<=[=, ])\w+"):
            search.add_variable(item)
    if len(search.launches) > known or search.looks_like_launch(script.text):
        _report_syntax_error(search, script)


def _read_define(name: str, body: Traced, scripts: Scripts) -> None:
    """A named template by itself is YAML, a command, or only flags."""
    search = scripts.search
    text = without_templates(body).sub(r"\A\s*\n", "")
    if re.match(r"\s*(?:- |[\w-]+:\s|\[)", text.text):
        Manifest(text, scripts).read(key=f"{name}.args")
    elif search.looks_like_launch(text.text):
        scripts.run(text)
    elif text.text.lstrip().startswith("--") and not search.names_another_program(name):
        words = split_flags(text)
        certainty = Certainty.LIKELY if search.mentions_engine(name) else Certainty.UNTRACED
        search.add_arguments(words[0], words, certainty, is_whole=False)


def _is_template(source: Traced) -> bool:
    return bool(re.search(r"\{\{ |\{%[- ]", source.text))


def _report_syntax_error(search: Search, script: Traced) -> None:
    node = parse(script)
    if node.has_error:
        while not node.is_error and (inner := [c for c in node.children if c.has_error]):
            node = inner[0]
        where = script.origins[min(node.start_byte, len(script) - 1)]
        search.skip(where, "can't parse the shell here, so a launch may be read only in part")


def _may_hold_launch(search: Search, content: str) -> bool:
    if _MANY_WORD_KEY.search(content):
        return True
    has_settings = re.search(rf"--\w|{search.prefix}", content)
    return search.looks_like_launch(content) or bool(
        search.mentions_engine(content) and has_settings
    )


def _suspects(search: Search, content: str, kind: str) -> list[int]:
    lines = to_lf(content).split("\n")
    suspects = []
    for number, line in enumerate(lines, 1):
        if search.mentions_engine(line):
            code = re.split(r"(?:^|\s)(?:#|//)", line)[0]
            is_launch = search.looks_like_launch(code)
            if kind in (*_NOT_READ, "helpers"):
                # Outside a command, the words are as often prose: ask for a flag close by.
                is_image = Certainty.ENGINE in map(search.engine.judge_image, _IMAGE.findall(code))
                has_flag = re.search(r"--\w", "".join(lines[number - 1 : number + 7]))
                is_launch = (is_launch or is_image) and bool(has_flag)
            if is_launch:
                suspects.append(number)
    return suspects
