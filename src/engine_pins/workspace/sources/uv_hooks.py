"""uv's `pip-compile` hooks in .pre-commit-config.yaml."""

import re
from pathlib import Path

from engine_pins.findings import Location
from engine_pins.formats.command_header import uv_header
from engine_pins.formats.compile_command import CompileCommand, UnusableCommand, parse_command
from engine_pins.workspace.files import Files
from engine_pins.workspace.recipe import Recipe
from engine_pins.workspace.sources.compiled import header_of
from engine_pins.workspace.sources.draft import Draft, Remarks, path_of

PRE_COMMIT_CONFIG = ".pre-commit-config.yaml"
_REPOSITORY = "uv-pre-commit"


def has_uv_hooks(content: str) -> bool:
    return _REPOSITORY in content and bool(re.search(r"""id["']?:\s*["']?pip-compile""", content))


def load_uv_hooks(config: Path, files: Files, remarks: Remarks) -> list[Draft]:
    text = files.text(config)
    if not has_uv_hooks(text.content):
        return []
    from engine_pins.formats.yaml_nodes import compose, get, items, line_of, scalar

    hooks = [
        hook
        for document in compose(text, config)
        for repository in items(get(document, "repos"))
        if _REPOSITORY in (scalar(get(repository, "repo")) or "")
        for hook in items(get(repository, "hooks"))
        if scalar(get(hook, "id")) == "pip-compile"
    ]
    drafts = []
    for hook in hooks:
        lines = [(scalar(item) or "", line_of(item)) for item in items(get(hook, "args"))]
        words = [word for word, _ in lines]
        origin = Location(config, line_of(hook))
        try:
            command = parse_command(words)
        except UnusableCommand as error:
            remarks.skip(_named_output(words, config), origin, error)
            continue
        folder = path_of(command.value("--directory") or ".", config.parent)
        if not (output := command.value("--output-file")):
            continue
        lock = path_of(output, folder)
        if not any(map(lock.is_relative_to, (files.root, config.parent))):
            remarks.skip(lock, origin, "it lies outside the repository")
        else:
            mentions = {path_of(word, folder): Location(config, line) for word, line in lines}
            recipe = Recipe(folder, command, _header(lock, words, command, files))
            drafts.append(Draft("compiled", lock, origin, recipe, mentions=mentions))
    return drafts


def _header(lock: Path, words: list[str], command: CompileCommand, files: Files) -> str:
    """The lock's own while it quotes the same command: the hook's uv may word it differently."""
    header = header_of(lock, files)
    try:
        quoted = header.command() if header else None
    except UnusableCommand:
        quoted = None
    is_same = quoted and (quoted.sources, quoted.uv_flags()) == (
        command.sources,
        command.uv_flags(),
    )
    return header.text if header and is_same else uv_header(words, command)


def _named_output(words: list[str], config: Path) -> Path:
    output = re.search(r"(?:^| )(?:-o|--output-file)[ =](\S+)", " ".join(words))
    return path_of(output[1], config.parent) if output else config
