"""`pins bump`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from engine_pins.cli.common import Invocation, Outcome, pins_command
from engine_pins.findings import InputError, Report

if TYPE_CHECKING:
    from engine_pins.upgrade.plan import Plan


@pins_command("bump")
@click.argument("package")
@click.argument("version", metavar="VERSION|latest")
@click.option("--dry-run", is_flag=True, help="Do everything but write the workspace.")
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
    from engine_pins.formats.text import absolute
    from engine_pins.index.access import load_access
    from engine_pins.upgrade.bump import plan_bump
    from engine_pins.upgrade.plan import Goal

    moves = frozenset(map(_package_name, move))
    cutoff = _cutoff(exclude_newer)
    goal = Goal(_package_name(package), version, moves, cutoff, not no_scan, run_hooks=not dry_run)
    workspace, files = run.workspace(writing=not dry_run, required=False)
    report_path = absolute(report_path) if report_path else None
    access = load_access(workspace.root, offline=run.offline)
    plan = plan_bump(workspace, files, access, goal, run.progress)
    if report_path in files.seen and report_path and report_path.suffix != ".md":
        raise InputError.at(report_path, None, "the report would overwrite this file")
    if not dry_run and not plan.blocked:
        plan = replace(plan, report=plan.report + Report(written=run.write(files)))
    if report_path:
        from engine_pins.upgrade.report import render_report
        from engine_pins.workspace.atomic import write_file

        write_file(report_path, render_report(plan, workspace.root).encode(errors="replace"))
    data = {
        "package": plan.package,
        "old": plan.old,
        "new": plan.new,
        "blocked": plan.blocked,
        "entries": plan.records,
        "planned": () if plan.blocked else plan.files,
    }
    return Outcome(plan.report, _text(plan, workspace.root), _summary(plan, workspace.root), data)


def _package_name(text: str) -> str:
    import re

    from engine_pins.formats.entry import PACKAGE_NAME, normalise

    name = re.fullmatch(rf"({PACKAGE_NAME})(?:\[[\w,.-]*\])?", text)
    if name is None:
        raise InputError.at(None, None, f"`{text}` is not a package name")
    return normalise(name[1])


def _cutoff(text: str | None) -> str | None:
    from engine_pins.workspace.native_schema import utc_timestamp

    timestamp = None if text is None else utc_timestamp(text)
    if text is not None and timestamp is None:
        raise InputError.at(None, None, f"`{text}` is not a date", "write it as 2026-09-15")
    return timestamp


def _text(plan: "Plan", root: Path) -> str:
    from engine_pins.cli.changes import changes_by_backend
    from engine_pins.cli.render import table
    from engine_pins.formats.text import relative

    old = ", ".join(version for version in plan.old if version != plan.new)
    title = f"{plan.package} {old} -> {plan.new}" if old else f"{plan.package} {plan.new}"
    rows = [
        (relative(record.path, root), _edit(record.old, record.new, record.reason))
        for record in plan.records
    ]
    inputs = f"Inputs:\n{table(rows, indent='  ')}" if rows else ""
    return "\n\n".join(filter(None, [title, changes_by_backend(plan.report.changes), inputs]))


def _edit(old: str | None, new: str | None, reason: str | None) -> str:
    if new is None:
        return f"dropped {old}: {reason}"
    return f"{old} -> {new}" if old else f"added {new}"


def _summary(plan: "Plan", root: Path) -> str:
    from engine_pins.cli.render import tally, written_line

    if plan.blocked:
        why = "Could not look at everything" if plan.report.could_not_look else "Blocked"
        return f"{why}: nothing was written."
    if not plan.files:
        line = "Nothing to change."
    else:
        line = written_line(
            plan.files, root, "Wrote" if plan.report.written else "Dry run: would write"
        )
    return f"{line}\nWork remains: {tally(plan.report)}." if plan.report.has_errors else line
