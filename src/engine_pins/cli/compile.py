"""`pins compile`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from engine_pins.cli.common import Invocation, Outcome, pins_command
from engine_pins.findings import Finding, InputError, Report

if TYPE_CHECKING:
    from engine_pins.resolve.request import Request
    from engine_pins.workspace.files import Files
    from engine_pins.workspace.model import Workspace


@pins_command("compile")
@click.argument("depsets", nargs=-1, metavar="[DEPSET]...")
@click.option("--check", is_flag=True, help="Resolve and show the difference; write nothing.")
@click.option(
    "-P",
    "--upgrade-package",
    "upgrades",
    multiple=True,
    metavar="NAME[==V]",
    help="Move this package to its newest allowed release, or to V.",
)
@click.option("--upgrade", "upgrade_all", is_flag=True, help="Move every package that may move.")
@click.option("--refresh-hashes", is_flag=True, help="Take every hash from the index again.")
@click.option(
    "-j", "--jobs", type=click.IntRange(min=1), metavar="N", help="Run N resolves at once."
)
def command(
    run: Invocation,
    depsets: tuple[str, ...],
    check: bool,
    upgrades: tuple[str, ...],
    upgrade_all: bool,
    refresh_hashes: bool,
    jobs: int | None,
) -> Outcome:
    """Compile the locks, or those of the named depsets and the layers below them.

    Existing pins stay unless an input forces a move. Every lock is written, or none.

    \b
    Example:
      pins compile llm -P transformers
    """
    wanted = dict(map(_upgrade, upgrades))
    is_plain = not (check or wanted or upgrade_all or refresh_hashes)
    if is_plain and (outcome := _if_up_to_date(run, depsets)):
        return outcome

    from engine_pins.cli.changes import changes_by_backend
    from engine_pins.resolve.request import Request

    request = Request(wanted, upgrade_all, refresh_hashes, resolve_all=check)
    report, summary = _compile(run, depsets, request, jobs)
    return Outcome(report, changes_by_backend(report.changes), summary)


def _compile(
    run: Invocation, depsets: tuple[str, ...], request: "Request", jobs: int | None
) -> tuple[Report, str]:
    """The report and its summary."""
    from engine_pins.checks.ignores import apply_ignores, is_ignored
    from engine_pins.cli.render import written_line
    from engine_pins.index.access import load_access
    from engine_pins.locks.compile import compile_locks
    from engine_pins.locks.merge import settle_conflicts
    from engine_pins.locks.outcome import stale_locks, unmoved_upgrades, without_changed_files
    from engine_pins.locks.select import select_locks
    from engine_pins.resolve import pre_hooks
    from engine_pins.resolve.resolver import open_resolver

    only_checks = request.resolve_all
    workspace, disk = run.workspace(writing=not only_checks)
    specs = select_locks(workspace, depsets, disk)
    files, notes = disk.fork(), workspace.notes
    if not only_checks:
        notes += settle_conflicts(specs, files)
    notes += pre_hooks.prepare(specs, files, run=True, in_copy=only_checks)

    seeks_new = request.upgrade_all or bool(request.upgrades)
    access = load_access(workspace.root, offline=run.offline, fresh=seeks_new)
    resolver = run.stack.enter_context(open_resolver(access))
    report = compile_locks(
        specs,
        files,
        resolver,
        request,
        workers=jobs,
        progress=run.progress,
        is_ignored=lambda finding: is_ignored(finding, workspace, files),
    )
    if report.has_errors:
        return notes + replace(report, changes=()), run.nothing_written
    report = notes + report + unmoved_upgrades(specs, files, request.upgrades, report)

    if only_checks:
        from engine_pins.checks.deep.published import wrong_hashes
        from engine_pins.checks.scope import read_scope

        if not request.refresh_hashes:
            scope = read_scope(workspace, disk, [spec.output for spec in specs])
            report = without_changed_files(report, disk, files)
            report += wrong_hashes(scope, files, resolver.index, run.progress)
        report += stale_locks(specs, disk, files, report)
    else:
        pre_hooks.stage_generated(specs, files)
        report += Report(written=run.write(files))
    report = apply_ignores(report, workspace, files)

    summary = run.nothing_written if report.has_errors else _up_to_date(len(specs))
    if report.written:
        summary = written_line(report.written, workspace.root)
    moved = {change.package for change in report.changes if change.old != change.new}
    if unmoved := sorted(request.upgrades.keys() - moved):
        summary = f"Did not move: {', '.join(unmoved)}.\n{summary}"
    return report, summary


def _if_up_to_date(run: Invocation, depsets: tuple[str, ...]) -> Outcome | None:
    """With nothing to do, there is no need to become the writer or to load what resolves."""
    from engine_pins.checks.remembered import Verdict, remembered
    from engine_pins.workspace.discover import find_root
    from engine_pins.workspace.transaction import pending_write

    def judge(workspace: "Workspace", files: "Files") -> Verdict:
        from engine_pins.locks.select import all_current, select_locks

        specs = select_locks(workspace, depsets, files)
        if specs and not pending_write(workspace.root) and all_current(specs, files):
            return Verdict(workspace.notes, len(specs))
        return Verdict(Report((Finding("stale-lock", "error", "some lock is due"),)), len(specs))

    try:
        run.root = find_root(Path.cwd(), run.config)
        report, locks = remembered(f"compile {depsets}", run.root, run.config, judge)
    except InputError:
        return None  # Finishing a write that was cut short may mend it.
    return None if report.has_errors else Outcome(report, summary=_up_to_date(locks))


def _up_to_date(locks: int) -> str:
    from engine_pins.cli.render import count

    return f"{count(locks, 'lock')} up to date."


def _upgrade(text: str) -> tuple[str, str]:
    from engine_pins.formats.requirements import parse_entry

    try:
        entry = parse_entry(text, Path(), 0)
    except InputError as error:
        raise InputError.at(None, None, f"-P: {error}", error.problems[0].hint) from error
    if not entry.name or entry.url or entry.marker:
        raise InputError.at(None, None, f"-P takes NAME or NAME==VERSION, not `{text}`")
    return entry.name, entry.specifier
