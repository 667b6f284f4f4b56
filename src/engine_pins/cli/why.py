"""`pins why`."""

from typing import TYPE_CHECKING, Any

import click

from engine_pins.cli.common import Invocation, Outcome, pins_command
from engine_pins.findings import CouldNotLook, Report

if TYPE_CHECKING:
    from engine_pins.checks.model import Scope
    from engine_pins.checks.next_release import Outlook
    from engine_pins.checks.why import Line, Presence
    from engine_pins.workspace.files import Files


@pins_command("why")
@click.argument("package")
def command(run: Invocation, package: str) -> Outcome:
    """Show a package's version in each lock, what holds it there, and what stops the next release.

    Only the last part needs the index. Without it the rest is shown, and the exit is 3.

    \b
    Example:
      pins why transformers
    """
    from engine_pins.checks.merge import one_per_reason
    from engine_pins.checks.model import Gap
    from engine_pins.checks.next_release import outlook
    from engine_pins.checks.scope import read_scope
    from engine_pins.checks.why import presences
    from engine_pins.formats.entry import normalise
    from engine_pins.index.access import load_access
    from engine_pins.index.client import Index
    from engine_pins.resolve.pre_hooks import prepare

    workspace, files = run.workspace()
    scope, name = read_scope(workspace, files), normalise(package)
    gaps = [Gap(checked.name, "it is missing or empty") for checked in scope.absent]
    index = Index(load_access(workspace.root, offline=run.offline))
    stories: list[tuple[Presence, Outlook | None]] = []
    for presence in presences(name, scope):
        ahead = None
        try:
            ahead = outlook(presence, index, files, run.progress)
        except CouldNotLook as error:
            gaps.append(Gap(f"the next release of {name}", error.unchecked.why, True))
        gaps += ahead.gaps if ahead else ()
        stories.append((presence, ahead))
    unseen = prepare([it.checked.spec for it, _ in stories], files, run=False)
    return Outcome(
        Report(unchecked=(*unseen.unchecked, *one_per_reason(gaps))),
        _text(stories, files) if stories else _absence(name, scope),
        data={"package": name, "locks": [_data(*story) for story in stories]},
        text_is_answer=True,
    )


def _text(stories: "list[tuple[Presence, Outlook | None]]", files: "Files") -> str:
    """Locks with the same story are told once."""
    from engine_pins.checks.model import pin
    from engine_pins.cli.render import table

    locks: dict[tuple[str, str], list[str]] = {}
    for presence, ahead in stories:
        rows = [("needed by", ", ".join(presence.needed_by))] if presence.needed_by else []
        rows += [row for line in presence.lines for row in _line_rows(line, files)]
        rows += _outlook_rows(ahead, presence, files) if ahead else []
        locked = presence.locked
        shown = pin(locked) if locked.name in pin(locked) else f"{locked.name} @ {locked.url}"
        locks.setdefault((shown, table(rows, "  ")), []).append(presence.checked.name)
    return "\n\n".join(
        f"{pin} in {', '.join(locks[pin, rows])}\n{rows}".rstrip() for pin, rows in locks
    )


def _line_rows(line: "Line", files: "Files") -> list[tuple[str, str]]:
    from engine_pins.checks.model import place

    label = "held by" if line.holds else "stripped" if line.kind == "stripped" else "named by"
    kind = "" if line.kind == "stripped" else f"{line.kind} "
    rows = [(label, f"{kind}{line.entry.requirement()} at {place(line.entry, files)}")]
    return [*rows, ("", f"reason: {line.entry.reason}")] if line.entry.reason else rows


def _outlook_rows(ahead: "Outlook", presence: "Presence", files: "Files") -> list[tuple[str, str]]:
    if ahead.next is None:
        return [("next", "none: this is the newest release")]
    rows = [("next", ahead.next + (f" (newest: {ahead.newest})" * (ahead.newest != ahead.next)))]
    for obstacle in ahead.obstacles:
        where = ":".join(
            map(str, filter(None, (obstacle.path and files.name(obstacle.path), obstacle.line)))
        )
        rows.append(("stopped by", f"{obstacle.message} ({where})" if where else obstacle.message))
    if not ahead.obstacles and not ahead.gaps:
        rows.append(("stopped by", f"nothing: try `pins compile -P {presence.locked.name}`"))
    return rows


def _absence(name: str, scope: "Scope") -> str:
    from engine_pins.checks.why import lines_naming
    from engine_pins.cli.render import table

    lines = dict.fromkeys(line for it in scope.locks for line in lines_naming(name, it))
    rows = [row for line in lines for row in _line_rows(line, scope.files)]
    if omitting := [it.name for it in scope.locks if name in it.spec.omit]:
        rows.append(("omitted from", ", ".join(omitting)))
    return f"{name} is in no lock\n{table(rows, '  ')}"


def _data(presence: "Presence", ahead: "Outlook | None") -> dict[str, Any]:
    lines = [
        {
            "kind": line.kind,
            "requirement": line.entry.requirement(),
            "path": line.entry.path,
            "line": line.entry.line,
            "reason": line.entry.reason,
            "holds": line.holds,
        }
        for line in presence.lines
    ]
    return {
        "path": presence.locked.path,
        "line": presence.locked.line,
        "backend": presence.checked.spec.backend,
        "version": presence.locked.version,
        "needed_by": presence.needed_by,
        "lines": lines,
        "next": ahead and ahead.next,
        "newest": ahead and ahead.newest,
        "stopped_by": ahead.obstacles if ahead else (),
    }
