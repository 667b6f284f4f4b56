"""Remaking another tool's lock as that tool would, from the staged files."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from engine_pins.findings import CouldNotLook, InputError, did_you_mean, redact
from engine_pins.formats.compile_command import (
    FILE_OPTIONS,
    RESOLUTION_OPTIONS,
    CompileCommand,
    Flag,
    spell,
)
from engine_pins.formats.includes import Flat, flatten
from engine_pins.formats.locks import parse_lock
from engine_pins.formats.markers import applies
from engine_pins.formats.pip_compile_layout import in_pip_compile_layout
from engine_pins.formats.relax import relax
from engine_pins.formats.requirements import RequirementsFile, parse_entry, parse_requirements_text
from engine_pins.formats.target import LATE_PATCH, Target
from engine_pins.formats.text import Text, printable, to_lf
from engine_pins.index.declared import ROLES, from_lines
from engine_pins.index.gather import gather_view
from engine_pins.index.urls import is_local
from engine_pins.index.view import IndexView
from engine_pins.resolve.hashes import with_locked_hashes, without_hashes
from engine_pins.resolve.interpreter import interpreter_for, missing_python
from engine_pins.resolve.mirror import Mirror, mirror_of
from engine_pins.resolve.obstacles import true_obstacles
from engine_pins.resolve.pre_hooks import stage_generated
from engine_pins.resolve.problem import any_goes_back
from engine_pins.resolve.recorded_indexes import refuse_other_default, refuse_replaced
from engine_pins.resolve.unnamed_target import without_losses
from engine_pins.resolve.uv import Uv
from engine_pins.resolve.uv_view import view_arguments, view_variables
from engine_pins.workspace.files import Files
from engine_pins.workspace.inputs import read_inputs
from engine_pins.workspace.model import LockSpec
from engine_pins.workspace.project_inputs import PROJECT_FILES, needs_a_build
from engine_pins.workspace.recipe import Recipe, Relax
from engine_pins.workspace.repository_python import requires_python
from engine_pins.workspace.sources.draft import path_of
from engine_pins.workspace.sources.uv_project import local_projects
from engine_pins.workspace.sources.uv_settings import read_settings

# `pins` sees to these itself.
_REPLACED = ("--output-file", "--directory", "--header", "--no-header")
_PIP_COMPILE_ONLY = ("--no-config", "--no-emit-package", "--emit-index-url", "--emit-find-links")
_NO_PYTHON = r"No interpreter found|No download found|Failed to download|[Pp]ython downloads"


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
    view, old = gather_view(spec, files, uv.access.environ), files.lock(spec.output)
    if old:
        refuse_other_default(old, view, files)
    moves = _moves(upgrades, upgrade_all)
    with true_obstacles(spec, files, view):
        content = _locked(spec, spec.recipe, view, files, uv, moves)
    if old and any(index.origin and not index.is_committed for index in view.all_indexes):
        refuse_replaced(old, parse_lock(content.encode(), spec.output), view, files)
    return _like_the_old_lock(content, spec, files)


def replay_command(
    spec: LockSpec, files: Files, uv: Uv, upgrades: Sequence[str] = (), upgrade_all: bool = False
) -> bytes:
    """Run the lock's own command on the staged files. `upgrades` are values of `-P`."""
    assert spec.recipe and spec.recipe.command
    recipe, command, files = spec.recipe, spec.recipe.command, files.fork()
    stage_generated([spec], files)
    view = gather_view(spec, files, uv.access.environ)
    moves = _moves(upgrades, upgrade_all)

    def remake(target: Target) -> str:
        flags = [*moves, *_target_flags(target, spec, command)]
        return _with_current_pages(
            lambda more: _compiled(spec, recipe, command, view, files, uv, [*flags, *more]),
            spec,
            files,
            uv,
        )

    with true_obstacles(spec, files, view):
        body = without_losses(spec, files, uv, remake)
    seed = files.seeded(spec.output).lock(spec.output)
    if seed and seed.format == "requirements" and not upgrade_all:
        renewed = {parse_entry(upgrade, spec.output, 0).name for upgrade in upgrades}
        body = with_locked_hashes(body, spec.output, seed.entries, renewed)
    if command.tool == "pip-compile":
        body = _as_pip_compile(body, spec, command, view, files)
    if spec.source == "raydepsets" and _drops_index_line(spec, files):
        body = re.sub(r"\A--index-url .*\n+", "", body)
    return _like_the_old_lock(recipe.header + body, spec, files)


def relax_lock(spec: LockSpec, files: Files) -> bytes:
    """The source's lock without the relaxed packages."""
    assert spec.recipe and spec.recipe.relax
    return _like_the_old_lock(_relaxed(spec, spec.recipe.relax, files), spec, files)


def _moves(upgrades: Sequence[str], upgrade_all: bool) -> list[str]:
    return [*(f"--upgrade-package={item}" for item in upgrades), *["--upgrade"] * upgrade_all]


def _with_current_pages(
    run: Callable[[list[str]], str], spec: LockSpec, files: Files, uv: Uv
) -> str:
    def went_back(content: str) -> bool:
        old = files.lock(spec.output)
        if old is None or content == to_lf(files.text(spec.output).content):
            return False
        return any_goes_back(old.entries, parse_lock(content.encode(), spec.output).entries)

    return uv.with_current_pages(run, went_back, once_for=spec.output)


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


def _locked(
    spec: LockSpec, recipe: Recipe, view: IndexView, files: Files, uv: Uv, moves: list[str]
) -> str:
    paths = (*spec.requirements, spec.output, *filter(None, [view.settings_file]))
    contents = {path: _utf8(files.text(path)) for path in paths if files.exists(path)}
    reach = [files.root, *paths, *_paths_upward(spec, view, files)]
    built = _built(spec.requirements, files)
    python = interpreter_for(recipe.folder, files, uv)
    allowed = requires_python(recipe.folder, files)

    def lock(flags: list[str]) -> str:
        with mirror_of(reach, files.changed | contents, [spec.output], built) as mirror:
            uv.run(
                ["lock", f"--python={python or allowed}", *moves, *flags],
                cwd=mirror.path(recipe.folder),
                project_settings=True,
                may_download_python=python is None,
            )
            return mirror.with_real_paths(mirror.path(spec.output).read_text(encoding="utf-8"))

    try:
        return _with_current_pages(lock, spec, files, uv)
    except (InputError, CouldNotLook) as error:
        if python is None and re.search(_NO_PYTHON, str(error)):
            raise missing_python(spec.origin.path, files) from error
        raise


def _compiled(
    spec: LockSpec,
    recipe: Recipe,
    command: CompileCommand,
    view: IndexView,
    files: Files,
    uv: Uv,
    flags: list[str],
) -> str:
    """uv's output, without a header."""
    contents, flat = _inputs(spec, recipe, command, files)
    seeded = files.seeded(spec.output)
    if seeded.exists(spec.output):
        contents[spec.output] = without_hashes(_utf8(seeded.text(spec.output)).decode()).encode()
    written = [
        *(entry.url or "" for entry in flat.everything),
        *(option.value or "" for option in flat.options),
        *command.values("--find-links", "--project"),
    ]
    upward = [path_of(word, recipe.folder) for word in written if word.startswith("..")]
    reach = [files.root, recipe.folder, *upward, *_paths_upward(spec, view, files)]
    projects = [path for path in spec.requirements if path.name in PROJECT_FILES]
    projects += [
        path_of(entry.url, recipe.folder) / "setup.py" for entry in flat.entries if entry.url
    ]
    built = _built(projects, files)
    reads_own_settings = command.tool == "uv"
    with mirror_of(reach, files.changed | contents, [spec.output], built) as mirror:
        output = mirror.path(spec.output)
        arguments = [*spell(list(_flags(command, mirror))), *flags, f"--output-file={output}"]
        arguments += [_mirrored(source, mirror) for source in command.sources]
        if not reads_own_settings:
            arguments += [*view_arguments(view, mirror.aside), *view.arguments, "--no-sources"]
        elif own_lines := _own_index_lines(spec, view):
            (mirror.aside / "indexes.txt").write_text(own_lines, "utf-8")
            arguments.append(str(mirror.aside / "indexes.txt"))
        packages = "".join(f"{entry.requirement()}\n" for entry in spec.inline)
        uv.run(
            ["pip", "compile", "--no-header", *arguments, *["-"] * bool(packages)],
            cwd=mirror.path(recipe.folder),
            stdin=packages,
            project_settings=reads_own_settings,
            environment=None if reads_own_settings else view_variables(view),
        )
        return redact(mirror.with_real_paths(output.read_text(encoding="utf-8")))


def _own_index_lines(spec: LockSpec, view: IndexView) -> str:
    """The indexes that only the lock itself names. uv reads no options from its output."""
    own = [it for it in view.indexes if it.origin and it.origin.place == spec.output]
    return "".join(f"{index.line}\n" for index in own if not index.is_committed)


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


def _flags(command: CompileCommand, mirror: Mirror) -> Iterator[Flag]:
    is_pip_compile = command.tool == "pip-compile"
    for name, value in command.uv_flags():
        if name in FILE_OPTIONS and value:
            yield name, _mirrored(value, mirror)
        elif name not in _REPLACED and not (is_pip_compile and _is_not_for_uv(name)):
            yield name, value
    if is_pip_compile and not {"--strip-extras", "--no-strip-extras"} & dict(command.flags).keys():
        yield "--no-strip-extras", None


def _is_not_for_uv(flag: str) -> bool:
    """Of pip-compile's flags, those that the view or our own layout stands for."""
    return flag in (*_PIP_COMPILE_ONLY, *RESOLUTION_OPTIONS) or flag[2:] in ROLES


def _target_flags(target: Target, spec: LockSpec, command: CompileCommand) -> Iterator[str]:
    """For the parts of the target that the command and its settings don't give uv."""
    if command.python and not command.value("--python-version"):
        yield f"--python-version={_python_of_run(command)}"
    elif target.python != spec.target.python and not command.python:
        yield f"--python-version={_late_patch(target.python or '')}"
    if target.platform != spec.target.platform:
        yield f"--python-platform={target.platform}"
    if command.python or target.python:
        yield f"--python={sys.executable}"


def _python_of_run(command: CompileCommand) -> str | None:
    if not command.is_patch_unknown:
        return command.python
    return _late_patch(command.python or "")


def _late_patch(python: str) -> str:
    """To uv, 3.11 is 3.11.0. But a real interpreter made this lock, and had a patch level."""
    if python.count(".") > 1:
        return python
    is_running = python == "{}.{}".format(*sys.version_info)
    return f"{python}.{sys.version_info.micro if is_running else LATE_PATCH}"


def _built(projects: Iterable[Path], files: Files) -> list[Path]:
    return [folder for folder in local_projects(projects, files) if needs_a_build(folder, files)]


def _mirrored(word: str, mirror: Mirror) -> str:
    return str(mirror.path(Path(word))) if os.path.isabs(word) else word.replace("\\", "/")


def _as_pip_compile(
    body: str, spec: LockSpec, command: CompileCommand, view: IndexView, files: Files
) -> str:
    target = replace(spec.target, python=_python_of_run(command))
    wanted = [it for it in read_inputs(spec, files).requirements if applies(it.marker, target)]
    new = parse_requirements_text(Text(body), spec.output)
    old = files.requirements(spec.output)
    return in_pip_compile_layout(new, old, command, wanted, _pip_options(old, command, view))


def _pip_options(old: RequirementsFile, command: CompileCommand, view: IndexView) -> list[str]:
    """The lock's options as they are, but for the indexes that a committed file has changed."""
    lines = {option: old.text.content[option.start : option.end] for option in old.options}
    recorded = {it.address for it in from_lines(old.options, old.path.parent)}
    added = [it for it in view.ordinary if it.is_committed and it.address not in recorded]
    added = [it for it in added if it.role != "find-links" or not is_local(it.address)]
    if not command.switch("--emit-index-url", default=True):
        added = [index for index in added if index.role == "find-links"]
    if not command.switch("--emit-find-links", default=True):
        added = [index for index in added if index.role != "find-links"]
    in_use = {index.address for index in view.ordinary} if added else recorded
    replaced = {index.role for index in added}
    for option in old.options:
        for index in from_lines([option], old.path.parent):
            if index.role in replaced and index.address not in in_use:
                del lines[option]
    every = [*map(to_lf, lines.values()), *(f"{redact(index.line)}\n" for index in added)]
    return sorted(dict.fromkeys(every), key=lambda line: not line.startswith("--index-url"))


def _paths_upward(spec: LockSpec, view: IndexView, files: Files) -> Iterator[Path]:
    """uv's settings, and what they name by a path that climbs: sources, and folders of wheels."""
    projects = [path for path in spec.requirements if path.name == "pyproject.toml"]
    for path in filter(files.exists, [*projects, *filter(None, [view.settings_file])]):
        yield path
        values: list[object] = [read_settings(path, files)]
        for value in values:
            if isinstance(value, dict | list):
                values += value.values() if isinstance(value, dict) else value
            elif isinstance(value, str) and value.startswith(".."):
                yield path_of(value, path.parent)


def _utf8(text: Text) -> bytes:
    return printable(to_lf(text.content)).encode()
