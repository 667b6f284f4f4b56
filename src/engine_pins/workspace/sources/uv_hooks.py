"""uv's `pip-compile` hooks in .pre-commit-config.yaml."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from engine_pins.findings import Location
from engine_pins.formats.command_header import uv_header
from engine_pins.formats.compile_command import CompileCommand, UnusableCommand, parse_command
from engine_pins.formats.text import read_text
from engine_pins.workspace.files import Files
from engine_pins.workspace.recipe import Recipe
from engine_pins.workspace.sources.compiled import header_of
from engine_pins.workspace.sources.draft import Draft, Loader, Search, path_of

PRE_COMMIT_CONFIG = ".pre-commit-config.yaml"
_REPOSITORY = "uv-pre-commit"

Arguments = list[tuple[str, Location]]


def _has_uv_hooks(content: str) -> bool:
    return _REPOSITORY in content and bool(re.search(r"""id["']?:\s*["']?pip-compile""", content))


def _marks_root(folder: Path) -> bool:
    config = folder / PRE_COMMIT_CONFIG
    return config.is_file() and _has_uv_hooks(read_text(config).content)


def _load(search: Search) -> list[Draft]:
    drafts = []
    for config in search.paths:
        if config.name == PRE_COMMIT_CONFIG and _has_uv_hooks(search.files.text(config).content):
            for origin, arguments in _hooks(config, search.files):
                if draft := _draft(origin, arguments, search):
                    drafts.append(draft)
    return drafts


def _hooks(config: Path, files: Files) -> Iterator[tuple[Location, Arguments]]:
    from engine_pins.formats.yaml_nodes import compose, get, items, line_of, scalar

    for document in compose(files.text(config), config):
        for repository in items(get(document, "repos")):
            is_uvs = _REPOSITORY in (scalar(get(repository, "repo")) or "")
            for hook in items(get(repository, "hooks")):
                if is_uvs and scalar(get(hook, "id")) == "pip-compile":
                    nodes = items(get(hook, "args"))
                    arguments = [(scalar(it) or "", Location(config, line_of(it))) for it in nodes]
                    yield Location(config, line_of(hook)), arguments


def _draft(origin: Location, arguments: Arguments, search: Search) -> Draft | None:
    words, top = [word for word, _ in arguments], origin.path.parent
    try:
        command = parse_command(words)
    except UnusableCommand as error:
        named = re.search(r"(?:^| )(?:-o|--output-file)[ =](\S+)", " ".join(words))
        search.skip(path_of(named[1], top) if named else origin.path, origin, error)
        return None
    output = command.value("--output-file")
    if not output:
        return None
    folder = path_of(command.value("--directory") or ".", top)
    lock = path_of(output, folder)
    if not lock.is_relative_to(search.files.root) and not lock.is_relative_to(top):
        search.skip(lock, origin, "it lies outside the repository")
        return None
    mentions = {path_of(word, folder): place for word, place in arguments}
    recipe = Recipe(folder, command, _header(lock, words, command, search.files))
    return Draft("compiled", lock, origin, recipe, mentions=mentions)


def _header(lock: Path, words: list[str], command: CompileCommand, files: Files) -> str:
    """The lock's own while it quotes the same command: the hook's uv may word it differently."""
    if header := header_of(lock, files):
        with suppress(UnusableCommand):
            quoted = header.command()
            if quoted.sources == command.sources and quoted.uv_flags() == command.uv_flags():
                return header.text
    return uv_header(words, command)


LOADER = Loader(_load, at_root=(PRE_COMMIT_CONFIG,), marks_root=_marks_root)
