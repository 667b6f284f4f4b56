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
from engine_pins.scan.launch.finders.manifests import Manifest, read_nested_yaml
from engine_pins.scan.launch.finders.recipes import makefile_as_shell, unit_as_shell
from engine_pins.scan.launch.finders.scripts import Scripts
from engine_pins.scan.launch.finders.search import Search
from engine_pins.scan.launch.finders.yaml_text import without_templates

_TEMPLATE = r"(?:\.(?:j2|jinja2?|tpl|tmpl|template|gotmpl|in|example))?"
_KINDS = {
    "yaml": rf".*\.ya?ml{_TEMPLATE}",
    "shell": rf".*\.(?:sh|bash|zsh|ksh|slurm|sbatch|sub|pbs|lsf|job|run|envrc){_TEMPLATE}",
    "unit": rf".*\.service{_TEMPLATE}",
    "other": r".*\.(?:py|json|toml|tf|tftpl|hcl|nomad|ipynb|ps1|bat|go|ts|js|nix|tpl|conf|ini|def"
    r"|container)|justfile",
    "prose": r".*\.(?:md|rst|txt|dockerignore)|readme|changelog|licen[cs]e",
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
_SHEBANG = re.compile(r"#!.*\b(?:ba|z|k|da)?sh\b|#SBATCH")


def search_files(search: Search, paths: Sequence[Path], progress: Progress) -> None:
    finder = _Finder(search)
    for done, path in enumerate(paths, 1):
        match = _KIND.fullmatch(path.name.lower())
        if match and match.lastgroup != "prose":
            finder.search_file(path, match.lastgroup or "")
        elif not match and _starts_as_script(path):
            finder.search_file(path, "shell")
        progress("Finding launches", done, len(paths))
    finder.search_callers()
    finder.search_overlays()
    finder.list_suspects()


class _Finder:
    def __init__(self, search: Search) -> None:
        self.search = search
        self.scripts: Scripts = Scripts(search, lambda text: read_nested_yaml(text, self.scripts))
        self._read: dict[Path, None] = {}
        self._callers: dict[str, list[tuple[Path, str]]] = defaultdict(list)
        """The files that never mention the engine, by the scripts that they may run."""
        self._overlays: dict[Path, None] = {}
        """YAML that never mentions it, but may add arguments to another file's container."""
        self._suspects: dict[Path, list[int]] = {}
        """The lines that look like launches."""

    def search_file(self, path: Path, kind: str, *, is_caller: bool = False) -> None:
        search, content = self.search, ""
        try:
            content = search.read(path)
            if kind == "bare":
                kind = "shell" if _SHEBANG.match(content) else "other"
            elif path.suffix == ".json" and _JSON_MANIFEST.search(content):
                kind = "yaml"
            elif path.parent.name.endswith(".service.d"):
                kind = "unit"
            if not (is_caller or self._is_worth_reading(path, kind, content)):
                for name in {*_SCRIPT_NAME.findall(content)} if kind != "other" else ():
                    self._callers[name].append((path, kind))
                if kind == "yaml" and _may_be_overlay(content):
                    self._overlays[path] = None
                return
            if kind != "other":
                self._read[path] = None
                search.embedded = {}
                search.mounts = {inside: outside for outside, inside in _MOUNT.findall(content)}
                _read(self.scripts, search.traced(content, path), kind)
        except (InputError, RecursionError) as error:
            is_unread = not content and kind not in ("bare", "other")
            if (
                (is_caller and path not in self._overlays)
                or is_unread
                or _may_hold_launch(search, content)
            ):
                line = error.problems[0].line if isinstance(error, InputError) else None
                why = str(error) if isinstance(error, InputError) else "it is nested too deeply"
                search.skip(Location(path, line), f"not searched for launches: {why}")
            return
        reads = re.findall(rf"\$[{{(]?({search.prefix}\w+)(?!\w*:?[-=])", content)
        search.own_variables.update(reads)
        self._suspects[path] = _suspects(search, content, kind)

    def search_callers(self) -> None:
        names = [path.name for path in self._read]
        for name in names:
            for path, kind in self._callers.pop(name, ()):
                if path not in self._read:
                    self.search_file(path, kind, is_caller=True)
                    names.append(path.name)

    def search_overlays(self) -> None:
        search = self.search
        if search.launches or search.has_server:
            for path in self._overlays:
                if path not in self._read:
                    self.search_file(path, "yaml", is_caller=True)
        for words, certainty in search.patches.joined():
            if len(words) == 1 and not words[0].text.startswith("-"):
                search.skip(words[0].origin, "this patch sets a value apart from its flag")
            search.add_arguments(words[0], words, certainty)

    def list_suspects(self) -> None:
        search = self.search
        for path, suspects in self._suspects.items():
            if lines := [n for n in suspects if Location(path, n) not in search.understood]:
                why = f"this looks like a launch of {search.engine.name}, in a form not read"
                more = f" (lines {', '.join(map(str, lines))})" if lines[1:] else ""
                search.skip(Location(path, lines[0]), why + more)

    def _is_worth_reading(self, path: Path, kind: str, content: str) -> bool:
        mentions = self.search.mentions_engine
        return mentions(content) or (
            kind == "yaml"
            and bool(mentions(self.search.files.name(path)) or _MANY_WORD_KEY.search(content))
        )


def _may_be_overlay(content: str) -> bool:
    is_patch = re.search(r"(?m)^patches\w*:|/(?:args|command)[/\"'\s]", content)
    has_list = "--" in content and re.search(r"[aA]rgs:|(?m:^services:)", content)
    return bool(is_patch or (has_list and re.search(r"--\w", content)))


def _starts_as_script(path: Path) -> bool:
    """Sites name their job scripts in many ways, but a file of unknown kind may be huge."""
    try:
        with open(path, "rb") as file:
            return bool(_SHEBANG.match(file.read(80).decode("utf-8-sig", errors="ignore")))
    except OSError:
        return False


def _read(scripts: Scripts, source: Traced, kind: str) -> None:
    match kind:
        case "yaml":
            Manifest(source, scripts).read()
        case "dockerfile":
            read_dockerfile(source, scripts)
        case "makefile":
            scripts.run(makefile_as_shell(source))
        case "unit":
            scripts.run(unit_as_shell(source))
        case "env":
            for name in source.find_all(r"(?m)(?:(?<=^export )|^)\w+(?==)"):
                scripts.search.add_variable(name)
        case _:
            script = without_templates(source) if _is_template(source) else source
            known = len(scripts.search.launches)
            scripts.run(script)
            for line in script.find_all(r"(?m)^#SBATCH\s+--export\b.*"):
                for item in line.find_all(r"(?<=[=, ])\w+"):
                    scripts.search.add_variable(item)
            if len(scripts.search.launches) > known or scripts.search.looks_like_launch(
                script.text
            ):
                _report_syntax_error(scripts.search, script)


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
            if kind == "other":
                # Outside a command, the words are as often prose: ask for a flag close by.
                is_image = Certainty.ENGINE in map(search.engine.judge_image, _IMAGE.findall(code))
                has_flag = re.search(r"--\w", "".join(lines[number - 1 : number + 7]))
                is_launch = (is_launch or is_image) and bool(has_flag)
            if is_launch:
                suspects.append(number)
    return suspects
