"""Running a lock's own `uv pip compile` or `pip-compile` command on the staged files."""

import os
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from engine_pins.findings import InputError, redact
from engine_pins.formats.compile_command import (
    FILE_OPTIONS,
    RESOLUTION_OPTIONS,
    CompileCommand,
    Flag,
    spell,
)
from engine_pins.formats.includes import Flat, flatten
from engine_pins.formats.target import LATE_PATCH, Target
from engine_pins.index.declared import ROLES
from engine_pins.index.gather import gather_view
from engine_pins.resolve import replay
from engine_pins.resolve.hashes import with_locked_hashes, without_hashes
from engine_pins.resolve.mirror import Mirror, mirror_of
from engine_pins.resolve.obstacles import true_obstacles
from engine_pins.resolve.pip_compile import as_pip_compile
from engine_pins.resolve.pre_hooks import stage_generated
from engine_pins.resolve.request import Request, upgrade_flags
from engine_pins.resolve.unnamed_target import without_losses
from engine_pins.resolve.uv import Uv
from engine_pins.resolve.uv_view import view_arguments, view_variables
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import LockSpec
from engine_pins.workspace.project_inputs import PROJECT_FILES
from engine_pins.workspace.sources.draft import path_of

# `pins` sees to these itself.
_REPLACED = ("--output-file", "--directory", "--header", "--no-header")
# Of pip-compile's flags, those that the view of the indexes or our own layout stands for.
_NOT_FOR_UV = (
    *("--no-config", "--no-emit-package", "--emit-index-url", "--emit-find-links"),
    *RESOLUTION_OPTIONS,
    *(f"--{name}" for name in ROLES),
)


def replay_command(spec: LockSpec, files: Files, uv: Uv, request: Request) -> str:
    """The lock's new text, with its header. Raises NoSolution."""
    assert spec.recipe and spec.command
    files = files.fork()
    stage_generated([spec], files)
    seeded = files.seeded(spec.output)
    upgrades = upgrade_flags(spec, seeded, request)
    command = _StagedCommand(spec, spec.command, files, uv)

    def remake(target: Target) -> str:
        flags = [*upgrades, *command.target_flags(target)]
        return replay.with_current_pages(lambda more: command.run(flags + more), spec, files, uv)

    with true_obstacles(spec, files, command.view):
        body = without_losses(spec, files, uv, remake)
    seed = seeded.lock(spec.output)
    renews_hashes = request.upgrade_all or request.takes_new_hashes
    if seed and seed.format == "requirements" and not renews_hashes:
        body = with_locked_hashes(body, spec.output, seed.entries, request.upgrades)
    if spec.command.tool == "pip-compile":
        target = replace(spec.target, python=_python_of_run(spec.command))
        body = as_pip_compile(body, replace(spec, target=target), command.view, files)
    return spec.recipe.header + body


class _StagedCommand:
    """One lock's command, with its inputs as they are staged."""

    def __init__(self, spec: LockSpec, command: CompileCommand, files: Files, uv: Uv) -> None:
        self._spec, self._command, self._files, self._uv = spec, command, files, uv
        self._folder = spec.folder or files.root
        self.view = gather_view(spec, files, uv.access.environ)

    def run(self, flags: list[str]) -> str:
        """uv's output, without a header."""
        spec, is_uvs = self._spec, self._command.tool == "uv"
        contents, flat = self._inputs()
        contents = self._files.changed | contents
        with mirror_of(self._reach(flat), contents, [spec.output], self._built(flat)) as mirror:
            output = mirror.path(spec.output)
            arguments = [*spell(list(self._flags(mirror))), *flags, f"--output-file={output}"]
            arguments += [_mirrored(source, mirror) for source in self._command.sources]
            arguments += self._index_arguments(mirror)
            if spec.inline:
                arguments.append("-")
            self._uv.run(
                ["pip", "compile", "--no-header", *arguments],
                cwd=mirror.path(self._folder),
                stdin="".join(f"{entry.requirement()}\n" for entry in spec.inline),
                project_settings=is_uvs,
                environment=None if is_uvs else view_variables(self.view),
            )
            return redact(mirror.with_real_paths(output.read_text(encoding="utf-8")))

    def target_flags(self, target: Target) -> Iterator[str]:
        """For the parts of the target that the command and its settings don't give uv."""
        command, stated = self._command, self._spec.target
        if command.python and not command.value("--python-version"):
            yield f"--python-version={_python_of_run(command)}"
        elif target.python != stated.python and not command.python:
            yield f"--python-version={_late_patch(target.python or '')}"
        if target.platform != stated.platform:
            yield f"--python-platform={target.platform}"
        if command.python or target.python:
            yield f"--python={sys.executable}"

    def _inputs(self) -> tuple[dict[Path, bytes], Flat]:
        """Every file that the command reads, and all that is in them."""
        spec, files = self._spec, self._files
        contents: dict[Path, bytes] = {}
        flat = Flat(spec.inline)
        named = self._command.values(*(FILE_OPTIONS.keys() - {"--project"}))
        for word in (*self._command.sources, *named):
            path = path_of(word, self._folder)
            if not files.exists(path):
                contents[path] = self._stand_in(word, path)
            elif path.name == "setup.py":
                contents[path] = files.read(path)
            elif path.name in PROJECT_FILES:
                contents[path] = replay.as_uv_reads(path, files)
            else:
                flat = flat.joined(flatten(path, files.requirements))
        for path in flat.paths:
            contents[path] = replay.as_uv_reads(path, files)
        seeded = files.seeded(spec.output)
        if seeded.exists(spec.output):
            pins = replay.as_uv_reads(spec.output, seeded).decode()
            contents[spec.output] = without_hashes(pins).encode()
        return contents, flat

    def _stand_in(self, word: str, path: Path) -> bytes:
        """The names that an absent file gave the lock, so that the annotations stay as they are."""
        spec, files = self._spec, self._files
        stripped = [hook.output for hook in spec.recipe.strip_hooks] if spec.recipe else []
        if path not in (*spec.generated, *stripped):
            place = spec.mentions.get(path, spec.origin)
            raise InputError.at(place.path, place.line, f"no such file: {files.name(path)}")
        # On Windows, uv writes backslashes in the header and slashes in annotations.
        name = word.replace("\\", "/")
        lock, lines = files.lock(spec.output), []
        for entry in lock.entries if lock else ():
            if entry.name and (f"-c {name}" in entry.via or f"-r {name}" in entry.via):
                lines.append(f"{entry.name}>=0\n")
        return "".join(lines).encode()

    def _reach(self, flat: Flat) -> list[Path]:
        """The paths that the mirror must hold."""
        written = [entry.url or "" for entry in flat.everything]
        written += [option.value or "" for option in flat.options]
        written += self._command.values("--find-links", "--project")
        upward = [path_of(word, self._folder) for word in written if word.startswith("..")]
        settings = replay.paths_in_settings(self._spec, self.view, self._files)
        return [self._files.root, self._folder, *upward, *settings]

    def _built(self, flat: Flat) -> list[Path]:
        projects = [path for path in self._spec.requirements if path.name in PROJECT_FILES]
        for entry in flat.entries:
            if entry.url:
                projects.append(path_of(entry.url, self._folder) / "setup.py")
        return replay.built_folders(projects, self._files)

    def _flags(self, mirror: Mirror) -> Iterator[Flag]:
        command = self._command
        is_pips = command.tool == "pip-compile"
        for name, value in command.uv_flags():
            if name in FILE_OPTIONS and value:
                yield name, _mirrored(value, mirror)
            elif name not in _REPLACED and not (is_pips and name in _NOT_FOR_UV):
                yield name, value
        if is_pips and {"--strip-extras", "--no-strip-extras"}.isdisjoint(dict(command.flags)):
            yield "--no-strip-extras", None

    def _index_arguments(self, mirror: Mirror) -> list[str]:
        """uv finds its own settings, but not pip's, and reads no options from its output."""
        if self._command.tool != "uv":
            return [*view_arguments(self.view, mirror.aside), *self.view.arguments, "--no-sources"]
        lines = []
        for index in self.view.indexes:
            if index.origin and index.origin.place == self._spec.output and not index.is_committed:
                lines.append(f"{index.line}\n")
        if not lines:
            return []
        (mirror.aside / "indexes.txt").write_text("".join(lines), "utf-8")
        return [str(mirror.aside / "indexes.txt")]


def _python_of_run(command: CompileCommand) -> str | None:
    return _late_patch(command.python or "") if command.is_patch_unknown else command.python


def _late_patch(python: str) -> str:
    """To uv, 3.11 is 3.11.0. But a real interpreter made this lock, and had a patch level."""
    if python.count(".") > 1:
        return python
    is_running = python == "{}.{}".format(*sys.version_info)
    return f"{python}.{sys.version_info.micro if is_running else LATE_PATCH}"


def _mirrored(word: str, mirror: Mirror) -> str:
    return str(mirror.path(Path(word))) if os.path.isabs(word) else word.replace("\\", "/")
