"""Send each file to the finder for its kind, and list what looks like a launch but isn't read."""

import re
from collections.abc import Sequence
from pathlib import Path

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

MAX_CHARACTERS = 2_000_000

_TEMPLATE = r"(?:\.(?:j2|jinja2?|tpl|tmpl|template|gotmpl|in|example))?"
_KINDS = {
    "yaml": rf".*\.ya?ml{_TEMPLATE}",
    "shell": rf".*\.(?:sh|bash|zsh|ksh|slurm|sbatch|sub|pbs|lsf|job|run|envrc){_TEMPLATE}",
    "other": r".*\.(?:py|json|toml|tf|hcl|nomad|ipynb|ps1|bat|go|ts|js|nix|tpl|conf|ini)|justfile",
    "prose": r".*\.(?:md|rst|txt|dockerignore)|readme|changelog|licen[cs]e",
    "dockerfile": r"(?:.*\.)?(?:docker|container)file(?:[-_.].*)?",
    "env": r".*\.env(?:\..*)?",
    "makefile": r"(?:gnu)?makefile|.*\.mk",
    "unit": rf".*\.service{_TEMPLATE}",
    "bare": r"[^.]*",
}
_KIND = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _KINDS.items()))
_MANY_WORD_KEY = re.compile(r"(?m)^[a-z\d]+(?:-[a-z\d]+){2,}:")
_SHEBANG = re.compile(r"#!.*\b(?:ba|z|k|da)?sh\b|#SBATCH")


def search_files(search: Search, paths: Sequence[Path], progress: Progress) -> None:
    scripts = Scripts(search, lambda text: read_nested_yaml(text, scripts))
    suspects: list[Location] = []
    for done, path in enumerate(paths, 1):
        match = _KIND.fullmatch(path.name.lower())
        if match and match.lastgroup != "prose":
            suspects += _search_file(scripts, path, match.lastgroup or "")
        progress("Finding launches", done, len(paths))
    for line in suspects:
        if line not in search.understood:
            search.skip(
                line, f"this looks like a launch of {search.engine.name}, in a form not read"
            )


def _search_file(scripts: Scripts, path: Path, kind: str) -> list[Location]:
    """Returns the lines that look like launches."""
    search, content = scripts.search, ""
    search.embedded = {}
    try:
        content = search.read(path)
        mentions = search.mentions_engine(content) or (
            kind == "yaml" and search.mentions_engine(search.files.name(path))
        )
        if not (mentions or (kind == "yaml" and _MANY_WORD_KEY.search(content))):
            return []
        if kind == "bare":
            kind = "shell" if _SHEBANG.match(content) else "other"
        if kind != "other":
            if len(content) > MAX_CHARACTERS:
                raise InputError.at(path, None, f"it is over {MAX_CHARACTERS:,} characters long")
            _read(scripts, Traced.of_file(content, path), kind)
    except (InputError, RecursionError) as error:
        if _may_hold_launch(search, content) or (not content and kind not in ("bare", "other")):
            line = error.problems[0].line if isinstance(error, InputError) else None
            why = str(error) if isinstance(error, InputError) else "it is nested too deeply"
            search.skip(Location(path, line), f"not searched for launches: {why}")
        return []
    reads = re.findall(rf"\$[{{(]?({search.engine.variable_prefix}\w+)(?!\w*:?[-=])", content)
    search.own_variables.update(reads)
    return _suspects(search, path, content, kind)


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
    has_settings = re.search(rf"--\w|{search.engine.variable_prefix}", content)
    return search.looks_like_launch(content) or bool(
        search.mentions_engine(content) and has_settings
    )


def _suspects(search: Search, path: Path, content: str, kind: str) -> list[Location]:
    if not search.looks_like_launch(content):
        return []
    lines = to_lf(content).split("\n")
    return [
        Location(path, number)
        for number, line in enumerate(lines, 1)
        # Elsewhere than in a command, the words are as often prose: ask for a flag close by.
        if search.looks_like_launch(re.split(r"(?:^|\s)(?:#|//)", line)[0])
        and (kind != "other" or "--" in "".join(lines[number - 1 : number + 4]))
    ]
