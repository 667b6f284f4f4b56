"""`stale-lock` for a lock whose header quotes other options than its configuration now has."""

from collections.abc import Iterator

from engine_pins.checks.model import RUN_COMPILE, CheckedLock, LockFinding
from engine_pins.findings import Finding, listed
from engine_pins.formats.command_header import read_command_header
from engine_pins.formats.compile_command import (
    RESOLUTION_OPTIONS,
    CompileCommand,
    UnusableCommand,
    spell,
)
from engine_pins.workspace.files import Files

# Those that change the entries. uv leaves indexes out of its header.
_QUOTED = {
    *RESOLUTION_OPTIONS,
    *("--python-version", "--python-platform", "--exclude-newer", "--generate-hashes"),
    *("--extra", "--all-extras", "--group", "--no-emit-package"),
}


def check_options(
    checked: CheckedLock, command: CompileCommand, files: Files
) -> Iterator[LockFinding]:
    origin = checked.spec.origin
    if origin.path == checked.lock.path:
        return
    if command.value("--custom-compile-command") or not command.switch("--header", default=True):
        return
    header = read_command_header(files.text(checked.lock.path).content)
    try:
        then = _options(header.command()) if header else _options(command)
    except UnusableCommand:
        return
    now, changes = _options(command), []
    if added := listed(sorted(now - then)):
        changes.append(f"without {added}")
    if removed := listed(sorted(then - now)):
        changes.append(f"with {removed}")
    if changes:
        message = "{locks} was compiled " + ", and ".join(changes)
        finding = Finding(
            "stale-lock", "error", message, None, origin.path, origin.line, RUN_COMPILE
        )
        yield LockFinding(finding, checked.lock.path)


def _options(command: CompileCommand) -> set[str]:
    return set(spell([flag for flag in command.flags if flag[0] in _QUOTED]))
