"""Remaking another tool's lock as that tool would, from the staged files."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from engine_pins.findings import InputError, did_you_mean, redact
from engine_pins.formats.compile_command import FILE_OPTIONS, CompileCommand, Flag, spell
from engine_pins.formats.includes import Flat, flatten
from engine_pins.formats.markers import applies
from engine_pins.formats.pip_compile_layout import in_pip_compile_layout
from engine_pins.formats.relax import relax
from engine_pins.formats.requirements import parse_requirements_text
from engine_pins.formats.target import LATE_PATCH
from engine_pins.formats.text import Text, printable, to_lf
from engine_pins.resolve.mirror import Mirror, mirror_of
from engine_pins.resolve.pre_hooks import stage_generated
from engine_pins.resolve.uv import Uv
from engine_pins.workspace.files import Files
from engine_pins.workspace.inputs import read_inputs
from engine_pins.workspace.model import LockSpec
from engine_pins.workspace.project_inputs import PROJECT_FILES, needs_a_build
from engine_pins.workspace.recipe import Recipe, Relax
from engine_pins.workspace.sources.draft import path_of
from engine_pins.workspace.sources.uv_project import local_projects
from engine_pins.workspace.sources.uv_settings import read_settings

# `pins` sees to these itself.
_REPLACED = ("--output-file", "--directory", "--no-config", "--header", "--no-header")
_PIP_COMPILE_LAYOUT = ("--no-emit-package", "--emit-index-url", "--emit-find-links")
_NO_PYTHON = r"No interpreter found for (.+?) in "


def replay(
    spec: LockSpec, files: Files, uv: Uv, upgrades: Sequence[str] = (), upgrade_all: bool = False
) -> bytes:
    """The lock's new bytes, in its old encoding and newlines. `upgrades` are values of `-P`."""
    if spec.recipe and spec.recipe.relax:
        return relax_lock(spec, files)
    remake = replay_command if spec.recipe and spec.recipe.command else lock_project
    return remake(spec, files, uv, upgrades, upgrade_all)


def lock_project(
    spec: LockSpec, files: Files, uv: Uv, upgrades: Sequence[str] = (), upgrade_all: bool = False
) -> bytes:
    """Run `uv lock` on the staged files. `upgrades` are values of `-P`."""
    assert spec.recipe
    with _errors_at(spec):
        content = _locked(spec, spec.recipe, files, uv, _moves(upgrades, upgrade_all))
    return _like_the_old_lock(content, spec, files)


def replay_command(
    spec: LockSpec, files: Files, uv: Uv, upgrades: Sequence[str] = (), upgrade_all: bool = False
) -> bytes:
    """Run the lock's own command on the staged files. `upgrades` are values of `-P`."""
    assert spec.recipe and spec.recipe.command
    moves = _moves(upgrades, upgrade_all)
    with _errors_at(spec):
        content = _compiled(spec, spec.recipe, spec.recipe.command, files.fork(), uv, moves)
    return _like_the_old_lock(content, spec, files)


def relax_lock(spec: LockSpec, files: Files) -> bytes:
    """The source's lock without the relaxed packages."""
    assert spec.recipe and spec.recipe.relax
    return _like_the_old_lock(_relaxed(spec, spec.recipe.relax, files), spec, files)


def _moves(upgrades: Sequence[str], upgrade_all: bool) -> list[str]:
    return [*(f"--upgrade-package={item}" for item in upgrades), *["--upgrade"] * upgrade_all]


@contextmanager
def _errors_at(spec: LockSpec) -> Iterator[None]:
    """uv's own complaints name no file."""
    try:
        yield
    except InputError as error:
        path, line = spec.origin.path, spec.origin.line
        placed = (p if p.path else replace(p, path=path, line=line) for p in error.problems)
        raise InputError(*placed) from error


def _like_the_old_lock(content: str, spec: LockSpec, files: Files) -> bytes:
    old = files.text(spec.output) if files.exists(spec.output) else Text("")
    return old.encode(to_lf(content).replace("\n", old.newline))


def _relaxed(spec: LockSpec, recipe: Relax, files: Files) -> str:
    source = files.requirements(recipe.source)
    names = [entry.name for entry in source.entries]
    for package in recipe.packages:
        if package not in names:
            message = f"can't relax `{package}`, which is not in {files.name(recipe.source)}"
            hint = did_you_mean(package, names) or "take it out of `packages`"
            raise InputError.at(spec.origin.path, spec.origin.line, message, hint)
    return relax(source, recipe.packages)


def _locked(spec: LockSpec, recipe: Recipe, files: Files, uv: Uv, moves: list[str]) -> str:
    paths = (*spec.requirements, spec.output, *filter(None, [recipe.settings]))
    contents = {path: _utf8(files.text(path)) for path in paths if files.exists(path)}
    reach = [files.root, *paths, *_paths_upward(spec, recipe, files)]
    built = _built(spec.requirements, files)

    def lock(*hidden: Path) -> str:
        with mirror_of(reach, files.changed | contents, [spec.output, *hidden], built) as mirror:
            uv.run(["lock", *moves], cwd=mirror.path(recipe.folder), project_settings=True)
            return mirror.with_real_paths(mirror.path(spec.output).read_text(encoding="utf-8"))

    # pyenv finds its Python by .python-version. But the lock is the same for any Python, so where
    # that one is not installed, another will do.
    for hidden in ((), [item / ".python-version" for item in (recipe.folder, files.root)]):
        try:
            return lock(*hidden)
        except InputError as error:
            if not (missing := re.search(_NO_PYTHON, str(error))):
                raise
            message = f"`uv lock` needs {missing[1]}, and finds none"
    raise InputError.at(None, None, message, "install one, as with `uv python install`")


def _compiled(
    spec: LockSpec, recipe: Recipe, command: CompileCommand, files: Files, uv: Uv, moves: list[str]
) -> str:
    stage_generated([spec], files)
    contents, flat = _inputs(spec, recipe, command, files)
    seeded = files.seeded(spec.output)
    if seeded.exists(spec.output):
        contents[spec.output] = _utf8(seeded.text(spec.output))
    written = [
        *(entry.url or "" for entry in flat.everything),
        *(option.value or "" for option in flat.options),
        *command.values("--find-links", "--project"),
    ]
    upward = [path_of(word, recipe.folder) for word in written if word.startswith("..")]
    reach = [files.root, recipe.folder, *upward, *_paths_upward(spec, recipe, files)]
    projects = [path for path in spec.requirements if path.name in PROJECT_FILES]
    projects += [
        path_of(entry.url, recipe.folder) / "setup.py" for entry in flat.entries if entry.url
    ]
    built = _built(projects, files)
    with mirror_of(reach, files.changed | contents, [spec.output], built) as mirror:
        output = mirror.path(spec.output)
        arguments = [*spell(list(_flags(spec, command, mirror))), *moves, f"--output-file={output}"]
        arguments += [_mirrored(source, mirror) for source in command.sources]
        packages = "".join(f"{entry.requirement()}\n" for entry in spec.inline)
        uv.run(
            ["pip", "compile", "--no-header", *arguments, *["-"] * bool(packages)],
            cwd=mirror.path(recipe.folder),
            stdin=packages,
            project_settings=recipe.settings is not None,
        )
        body = redact(mirror.with_real_paths(output.read_text(encoding="utf-8")))
    if command.tool == "pip-compile":
        body = _as_pip_compile(body, spec, command, files)
    if spec.source == "raydepsets" and _drops_index_line(spec, files):
        body = re.sub(r"\A--index-url .*\n+", "", body)
    return recipe.header + body


def _drops_index_line(spec: LockSpec, files: Files) -> bool:
    """Newer raydepsets leave the default index to the installer. Only their locks tell."""
    lock = files.lock(spec.output)
    if not lock or files.text(lock.path).content.startswith("#"):
        return False
    is_compiled = all(it.via for it in lock.entries) and any(it.hashes for it in lock.entries)
    return is_compiled and all(option.name != "--index-url" for option in lock.options)


def _inputs(
    spec: LockSpec, recipe: Recipe, command: CompileCommand, files: Files
) -> tuple[dict[Path, bytes], Flat]:
    """Every file that the command reads, as UTF-8, and all that is in them."""
    contents: dict[Path, bytes] = {}
    flat = Flat(spec.inline)
    stripped = [hook.output for hook in recipe.strip_hooks]
    words = (*command.sources, *command.values(*(set(FILE_OPTIONS) - {"--project"})))
    for word in words:
        path = path_of(word, recipe.folder)
        if not files.exists(path):
            if path not in (*spec.generated, *stripped):
                place = spec.mentions.get(path, spec.origin)
                raise InputError.at(place.path, place.line, f"no such file: {files.name(path)}")
            contents[path] = _stand_in(word, spec, files)
        elif path.name in PROJECT_FILES:
            contents[path] = files.read(path) if path.suffix == ".py" else _utf8(files.text(path))
        else:
            flat = flat.joined(flatten(path, files.requirements))
    return contents | {path: _utf8(files.requirements(path).text) for path in flat.paths}, flat


def _stand_in(word: str, spec: LockSpec, files: Files) -> bytes:
    """The names that an absent file gave the lock, so that the annotations stay as they are."""
    lock = files.lock(spec.output)
    entries = [entry for entry in lock.entries if entry.name] if lock else []
    # On Windows, uv writes backslashes in the header and slashes in annotations.
    mentions = {f"{option} {word}".replace("\\", "/") for option in ("-c", "-r")}
    named = (entry for entry in entries if mentions.intersection(entry.via))
    return "".join(f"{entry.name}>=0\n" for entry in named).encode()


def _flags(spec: LockSpec, command: CompileCommand, mirror: Mirror) -> Iterator[Flag]:
    is_pip_compile = command.tool == "pip-compile"
    for name, value in command.uv_flags():
        if name in FILE_OPTIONS and value:
            yield name, _mirrored(value, mirror)
        elif name == "--index-url" and not command.value("--default-index"):
            # Under its old name, it would give way to the user's own default index.
            yield "--default-index", value
        elif name not in (*_REPLACED, *_PIP_COMPILE_LAYOUT * is_pip_compile):
            yield name, value
    if is_pip_compile and not {"--strip-extras", "--no-strip-extras"} & dict(command.flags).keys():
        yield "--no-strip-extras", None
    if command.python and not command.value("--python-version"):
        yield "--python-version", _python_of_run(command)
    if command.python or spec.target.python:
        yield "--python", sys.executable


def _python_of_run(command: CompileCommand) -> str | None:
    if not command.is_patch_unknown:
        return command.python
    is_running = command.python == "{}.{}".format(*sys.version_info)
    return f"{command.python}.{sys.version_info.micro if is_running else LATE_PATCH}"


def _built(projects: Iterable[Path], files: Files) -> list[Path]:
    return [folder for folder in local_projects(projects, files) if needs_a_build(folder, files)]


def _mirrored(word: str, mirror: Mirror) -> str:
    return str(mirror.path(Path(word))) if os.path.isabs(word) else word.replace("\\", "/")


def _as_pip_compile(body: str, spec: LockSpec, command: CompileCommand, files: Files) -> str:
    target = replace(spec.target, python=_python_of_run(command))
    wanted = [it for it in read_inputs(spec, files).requirements if applies(it.marker, target)]
    new = parse_requirements_text(Text(body), spec.output)
    return in_pip_compile_layout(new, files.requirements(spec.output), command, wanted)


def _paths_upward(spec: LockSpec, recipe: Recipe, files: Files) -> Iterator[Path]:
    """What uv's settings name by a path that climbs: sources, and folders of wheels."""
    projects = [path for path in spec.requirements if path.name == "pyproject.toml"]
    for path in filter(files.exists, [*projects, *filter(None, [recipe.settings])]):
        values: list[object] = [read_settings(path, files)]
        for value in values:
            if isinstance(value, dict | list):
                values += value.values() if isinstance(value, dict) else value
            elif isinstance(value, str) and value.startswith(".."):
                yield path_of(value, path.parent)


def _utf8(text: Text) -> bytes:
    return printable(to_lf(text.content)).encode()
