"""`pins bump`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from engine_pins.cli.common import Invocation, Outcome, pins_command
from engine_pins.findings import InputError, Report

if TYPE_CHECKING:
    from engine_pins.upgrade.moves import Move
    from engine_pins.upgrade.plan import Goal, Plan
    from engine_pins.workspace.files import Files


@pins_command("bump")
@click.argument("package")
@click.argument("version", metavar="VERSION|latest")
@click.option("--dry-run", is_flag=True, help="Do everything but write the workspace.")
@click.option("--diff", is_flag=True, help="Print the edits as a patch, and write nothing.")
@click.option("--fix", is_flag=True, help="Also make the mechanical fixes to code and launches.")
@click.option(
    "--only", multiple=True, metavar="NAME", help="Bump only this backend, depset or lock."
)
@click.option(
    "--move", multiple=True, metavar="NAME", help="Let this package's deliberate pins move."
)
@click.option("--exclude-newer", metavar="DATE", help="Rewrite the configured cut-off.")
@click.option("--no-scan", is_flag=True, help="Skip the scan of imports and launch options.")
@click.option(
    "--report",
    "report_path",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE.md",
    help="Write a pull request description, on a dry run too.",
)
def command(
    run: Invocation,
    package: str,
    version: str,
    dry_run: bool,
    diff: bool,
    fix: bool,
    only: tuple[str, ...],
    move: tuple[str, ...],
    exclude_newer: str | None,
    no_scan: bool,
    report_path: Path | None,
) -> Outcome:
    """Move a package to a version in every lock, and say what that breaks.

    Pins that must move are repinned; pins that a person chose stop the bump.
    Every file is written, or none.

    \b
    Example:
      pins bump vllm 0.29.0 --dry-run
    """
    from engine_pins.index.access import load_access
    from engine_pins.resolve.resolver import open_resolver
    from engine_pins.upgrade.pipeline import plan_bump
    from engine_pins.upgrade.plan import Goal
    from engine_pins.workspace.patch import staged_patch

    if fix and no_scan:
        raise InputError.at(None, None, "--fix needs the scan", "drop `--no-scan`")
    writing = not (dry_run or diff)
    moves = frozenset(map(package_name, move))
    cutoff = cutoff_timestamp(exclude_newer)
    goal = Goal(package_name(package), version, moves, only, cutoff, not no_scan, fix, writing)
    workspace, files = run.workspace(writing=writing, required=False)
    with open_resolver(load_access(workspace.root, offline=run.offline, fresh=True)) as resolver:
        plan = plan_bump(workspace, files, resolver, goal, run.progress)
    if writing and not plan.blocked and plan.files:
        # A report that can't be written has to fail before the workspace changes.
        if report_path and (report_path.is_file() or not report_path.exists()):
            _write_report(plan, report_path, files)
        plan = replace(plan, report=plan.report + Report(written=run.write(files)))
    if report_path:
        _write_report(plan, report_path, files)
    data = {
        "package": plan.package,
        "old": plan.old,
        "new": plan.new,
        "blocked": plan.blocked,
        "entries": plan.moves,
        "planned": () if plan.blocked else plan.files,
        "fixed": plan.fixed,
    }
    patch = staged_patch(files) if diff else None
    return Outcome(plan.report, _text(plan, files), _summary(plan, goal, run), data, patch)


def _write_report(plan: "Plan", path: Path, files: "Files") -> None:
    from engine_pins.formats.text import absolute
    from engine_pins.upgrade.report import render_report
    from engine_pins.workspace.atomic import write_file

    path = absolute(path)
    if path in files.seen and (path.suffix != ".md" or path in files.changed):
        raise InputError.at(path, None, "the report would overwrite this file")
    write_file(path, render_report(plan, files.root).encode(errors="replace"))


def package_name(text: str) -> str:
    """Normalised, and without extras."""
    import re

    from engine_pins.formats.entry import PACKAGE_NAME, normalise

    name = re.fullmatch(rf"({PACKAGE_NAME})(?:\[[\w,.-]*\])?", text)
    if name is None:
        raise InputError.at(None, None, f"`{text}` is not a package name")
    return normalise(name[1])


def cutoff_timestamp(text: str | None) -> str | None:
    from engine_pins.workspace.native_schema import utc_timestamp

    timestamp = None if text is None else utc_timestamp(text)
    if text is not None and timestamp is None:
        raise InputError.at(None, None, f"`{text}` is not a date", "write it as 2026-09-15")
    return timestamp


def _text(plan: "Plan", files: "Files") -> str:
    from engine_pins.cli.changes import changes_by_backend
    from engine_pins.cli.render import table

    old = ", ".join(version for version in plan.old if version != plan.new)
    title = f"{plan.package} {old} -> {plan.new}" if old else f"{plan.package} {plan.new}"
    sections = [title, changes_by_backend(plan.report.changes)]
    rows = []
    for move in plan.moves:
        rows.append((files.name(move.path) + (f":{move.line}" if move.line else ""), _edit(move)))
    if rows:
        heading = "Edits" if plan.report.written else "Edits that it would make"
        sections.append(f"{heading}:\n{table(rows, indent='  ')}")
    if plan.fixed:
        from engine_pins.scan.fixing import describe_fixes

        sections.append("\n".join(describe_fixes(plan.fixed, files)))
    return "\n\n".join(filter(None, sections))


def _edit(move: "Move") -> str:
    if move.new is None:
        return f"dropped {move.old}: {move.reason}"
    return f"{move.old} -> {move.new}" if move.old else f"added {move.new}"


def _summary(plan: "Plan", goal: "Goal", run: Invocation) -> str:
    """The verdict, and then the next step."""
    from engine_pins.cli.render import count, tally, written_line

    report = plan.report
    if plan.blocked:
        why = "Could not look at everything" if report.could_not_look else "Blocked"
        step = "mend what is named above, and run the bump again"
        if plan.next_command:
            step = f"change the pins in the way, or run `{plan.next_command}`"
        return f"{why}: {run.nothing_written.lower()}\nNext: {step}."
    if not plan.files:
        return (
            f"Nothing to change. Found {tally(report)}."
            if report.has_errors
            else "Nothing to change."
        )
    lines = [
        written_line(plan.files, run.root, "Wrote" if report.written else "Dry run: would write")
    ]
    fixable = sum(bool(finding.fix) for finding in report.findings)
    if report.has_errors:
        lines.append(f"Work remains: {tally(report)}.")
    if not report.written:
        goal = replace(goal, version=plan.new, fix=goal.fix or bool(fixable))
        lines.append(f"Next: run `{goal.command()}`.")
    elif fixable:
        lines.append(f"Next: run `{_fix_command(plan)}`, which mends {count(fixable, 'finding')}.")
    elif report.has_errors:
        lines.append("Next: fix the errors, and confirm with `pins scan`.")
    else:
        lines.append("Next: review the changes, run your tests, and commit.")
    return "\n".join(lines)


def _fix_command(plan: "Plan") -> str:
    """Once the bump is written, only `--from` tells a scan what the code was written for."""
    from engine_pins.formats.entry import public

    left = [public(version) for version in plan.old if version != plan.new]
    return f"pins scan --fix --from {plan.package}=={left[-1]}" if left else "pins scan --fix"
