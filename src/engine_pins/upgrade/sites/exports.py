"""Files that `uv export` wrote from a uv.lock. They are written again when the lock moves."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from engine_pins.findings import Finding, InputError, PinsError, Report, redact
from engine_pins.formats.command_header import CommandHeader
from engine_pins.formats.export_command import ExportCommand, parse_export
from engine_pins.formats.text import to_lf
from engine_pins.resolve.mirror import mirror_of
from engine_pins.resolve.uv import Uv
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import LockSpec, Workspace
from engine_pins.workspace.sources.compiled import header_of, may_be_a_lock, starts_like_a_lock
from engine_pins.workspace.sources.draft import path_of
from engine_pins.workspace.walk import walk


class _Export(NamedTuple):
    """An exported file, and the project or workspace member that it was exported from."""

    path: Path
    header: CommandHeader
    command: ExportCommand
    project: Path


def refresh_exports(workspace: Workspace, files: Files, uv: Uv) -> Report:
    moved = [spec for spec in workspace.locks if spec.output in files.changed]
    if not moved:
        return Report()
    findings = []
    for export in _find_exports(workspace.locks, files):
        lock = _nearest(export.project, "uv.lock", files)
        spec = next((spec for spec in moved if spec.output == lock), None)
        if spec is None:
            continue
        try:
            _stage(export, spec, files, uv)
        except PinsError as error:
            message = f"this export of {files.name(spec.output)} was not made again: {error}"
            path, line, hint = export.path, export.header.line, "run the command in its header"
            findings.append(Finding("manual-edit", "warning", message, None, path, line, hint))
    return Report(tuple(findings))


def _find_exports(locks: Sequence[LockSpec], files: Files) -> Iterator[_Export]:
    for path in walk(files.root, named=may_be_a_lock):
        header = header_of(path, files) if starts_like_a_lock(path) else None
        if header and header.is_export:
            command = parse_export(header.quoted)
            if project := _project_of(path, command, locks, files):
                yield _Export(path, header, command, project)


def _project_of(
    path: Path, command: ExportCommand, locks: Sequence[LockSpec], files: Files
) -> Path | None:
    """A header doesn't say where its command ran, but its paths only fit in some places."""
    above = [folder for folder in path.parents if folder.is_relative_to(files.root)]
    for typed_in in (*above, *(spec.output.parent for spec in locks)):
        folder = path_of(command.directory, typed_in)
        start = path_of(command.project, folder)
        fits = command.output is None or path_of(command.output, folder) == path
        if fits and start.is_dir() and (project := _nearest(start, "pyproject.toml", files)):
            return project.parent
    return None


def _nearest(folder: Path, name: str, files: Files) -> Path | None:
    return next(filter(files.exists, (each / name for each in (folder, *folder.parents))), None)


def _stage(export: _Export, spec: LockSpec, files: Files, uv: Uv) -> None:
    path = export.path
    if export.command.refused:
        word = redact(export.command.refused[0])
        raise InputError.at(path, None, f"`{word}` is not an option that `pins` passes to uv")
    if not path.resolve().is_relative_to(files.root.resolve()):
        raise InputError.at(path, None, "it is a link that leads out of the workspace")
    # The member's own file is copied too, or uv would follow a link out of the mirror.
    contents = {each: files.read(each) for each in spec.requirements} | files.changed
    hidden = [path, spec.output.with_name(".python-version")]
    with mirror_of([files.root, *spec.requirements], contents, hidden, ()) as mirror:
        output = mirror.path(path)
        arguments = [
            "--frozen",
            "--no-header",
            *export.command.arguments,
            f"--output-file={output}",
        ]
        uv.run(["export", *arguments], cwd=mirror.path(export.project), project_settings=True)
        body = mirror.with_real_paths(output.read_text(encoding="utf-8"))
    old = files.text(path)
    files.stage(path, old.encode(to_lf(export.header.text + body).replace("\n", old.newline)))
