"""Files that `uv export` wrote from a uv.lock. They are written again when the lock moves."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from engine_pins.findings import Finding, PinsError, Report
from engine_pins.formats.command_header import CommandHeader
from engine_pins.formats.text import to_lf
from engine_pins.resolve.mirror import mirror_of
from engine_pins.resolve.uv import Uv
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import LockSpec, Workspace
from engine_pins.workspace.sources.compiled import header_of, may_be_a_lock, starts_like_a_lock
from engine_pins.workspace.sources.draft import path_of
from engine_pins.workspace.walk import walk

# Only these reach uv, so a header can't make it run a program or write elsewhere.
_SWITCHES = (
    *("--all-packages", "--all-extras", "--all-groups", "--no-all-extras", "--no-default-groups"),
    *("--dev", "--no-dev", "--only-dev", "--annotate", "--no-annotate", "--hashes", "--no-hashes"),
    *("--editable", "--no-editable", "--emit-index-url", "--emit-find-links"),
    *("--no-emit-project", "--no-emit-workspace", "--no-emit-local"),
)
_WITH_VALUE = (
    *("--format", "--package", "--prune", "--extra", "--no-extra", "--no-emit-package"),
    *("--group", "--no-group", "--only-group", "--no-editable-package"),
)
# These say where or how one run went. The export is the same without them.
_DROPPED_SWITCHES = (
    *("--frozen", "--locked", "--offline", "--quiet", "-q", "--no-cache", "-n", "--no-progress"),
    *("--refresh", "--native-tls", "--system-certs", "--managed-python", "--no-python-downloads"),
)
_DROPPED_WITH_VALUE = (
    *("--output-file", "-o", "--project", "--directory", "--python", "-p", "--cache-dir"),
    *("--color", "--link-mode"),
)

_Options = list[tuple[str, str | None]]


class _Unusable(PinsError):
    """The header's command can't be repeated safely."""


def refresh_exports(workspace: Workspace, files: Files, uv: Uv) -> Report:
    moved = [spec for spec in workspace.locks if spec.output in files.changed]
    if not any(spec.output.name == "uv.lock" for spec in moved):
        return Report()
    findings = []
    for path, header in _exports(files):
        words = header.quoted.split()
        lock = _lock_of(path, words, files)
        for spec in moved:
            if spec.output != lock:
                continue
            try:
                _export(path, header, spec, files, uv)
            except PinsError as error:
                message = f"this export of {files.name(spec.output)} was not made again: {error}"
                hint = "run the command in its header"
                findings.append(
                    Finding("manual-edit", "warning", message, None, path, header.line, hint)
                )
    return Report(tuple(findings))


def _exports(files: Files) -> Iterator[tuple[Path, CommandHeader]]:
    for path in walk(files.root, named=may_be_a_lock):
        header = header_of(path, files) if starts_like_a_lock(path) else None
        if header and header.is_export:
            yield path, header


def _lock_of(export: Path, words: Sequence[str], files: Files) -> Path | None:
    """The uv.lock that uv finds from where the command ran, which its paths tell."""
    output, project = _value(words, "--output-file", "-o"), _value(words, "--project")
    directory = _value(words, "--directory") or "."
    folders = [folder for folder in export.parents if folder.is_relative_to(files.root)]
    folders += [lock.parent for lock in files.changed if lock.name == "uv.lock"]
    for typed_in in folders:
        folder = path_of(directory, typed_in)
        if output and path_of(output, folder) != export:
            continue
        start = path_of(project or ".", folder)
        for parent in (start, *start.parents) if start.is_dir() else ():
            if files.exists(parent / "uv.lock"):
                return parent / "uv.lock"
    return None


def _value(words: Sequence[str], *names: str) -> str | None:
    for word, following in zip(words, [*words[1:], None], strict=True):
        name, equals, value = word.partition("=")
        if name in names:
            return value if equals else following
    return None


def _arguments(header: CommandHeader) -> list[str]:
    try:
        words = iter(shlex.split(header.quoted.replace("\\", "/"))[1:])
    except ValueError as error:
        raise _Unusable("a quote in its command is not closed") from error
    arguments = []
    for word in words:
        name, equals, value = word.partition("=")
        if name in (*_WITH_VALUE, *_DROPPED_WITH_VALUE) and not equals:
            value = next(words, "")
        if name in _WITH_VALUE:
            arguments.append(f"{name}={value}")
        elif word in _SWITCHES:
            arguments.append(word)
        elif name not in ("export", *_DROPPED_SWITCHES, *_DROPPED_WITH_VALUE):
            raise _Unusable(f"`{name}` is not an option that `pins` passes to uv")
    return arguments


def _export(path: Path, header: CommandHeader, spec: LockSpec, files: Files, uv: Uv) -> None:
    if not path.resolve().is_relative_to(files.root.resolve()):
        raise _Unusable("it is a link that leads out of the workspace")
    arguments = ["export", "--frozen", "--no-header", *_arguments(header)]
    project = spec.output.parent
    # Run in a member of a uv workspace, the command exports that member.
    output = _value(header.quoted.split(), "--output-file", "-o")
    members = [file.parent for file in spec.requirements]
    ran_in = next((each for each in members if output and path_of(output, each) == path), project)
    hidden = [path, project / ".python-version"]
    with mirror_of([files.root, *spec.requirements], files.changed, hidden, ()) as mirror:
        arguments.append(f"--output-file={mirror.path(path)}")
        uv.run(arguments, cwd=mirror.path(ran_in), project_settings=True)
        body = mirror.with_real_paths(mirror.path(path).read_text(encoding="utf-8"))
    old = files.text(path)
    files.stage(path, old.encode(to_lf(header.text + body).replace("\n", old.newline)))
