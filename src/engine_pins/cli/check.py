"""`pins check`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from engine_pins.cli.common import Invocation, Outcome, pins_command
from engine_pins.findings import InputError, Report, Unchecked

if TYPE_CHECKING:
    from engine_pins.checks.run import Check
    from engine_pins.workspace.files import Files
    from engine_pins.workspace.model import Workspace


@pins_command("check")
@click.argument("locks", metavar="[LOCK]...", nargs=-1, type=click.Path(path_type=Path))
@click.option("--agree", is_flag=True, help="The locks must hold the same versions.")
@click.option("--deep", is_flag=True, help="Also check against the index's metadata and wheels.")
@click.option(
    "--with",
    "upgrade",
    metavar="PACKAGE==VERSION",
    help="Ask instead whether this upgrade would resolve, and what blocks it.",
)
@click.option("--strict", is_flag=True, help="Treat warnings as errors.")
def command(
    run: Invocation,
    locks: tuple[Path, ...],
    agree: bool,
    deep: bool,
    upgrade: str | None,
    strict: bool,
) -> Outcome:
    """Check the workspace's locks, or the ones named. Never writes.

    Without --deep or --with it needs no network, and runs neither uv nor a pre-hook.

    \b
    Example:
      pins check
      pins check --agree locks/cpu.txt locks/cuda.txt
      pins check --with vllm==0.29.0
    """
    from engine_pins.cli.render import tally

    if upgrade is None:
        report, subject = _check(run, locks, agree=agree, deep=deep)
    elif locks or agree or deep:
        message = "--with asks about the whole workspace, and takes no LOCK, --agree or --deep"
        raise InputError.at(None, None, message, "run the two checks one after the other")
    else:
        report, subject = _preview(run, upgrade)
    if strict:
        report = _with_warnings_as_errors(report)
    verb = "Could not fully check" if report.could_not_look else "Checked"
    return Outcome(report, summary=f"{verb} {subject}: {tally(report)}.")


def _with_warnings_as_errors(report: Report) -> Report:
    findings = []
    for finding in report.findings:
        is_warning = finding.severity == "warning"
        findings.append(replace(finding, severity="error") if is_warning else finding)
    return replace(report, findings=tuple(findings))


def _check(
    run: Invocation, locks: tuple[Path, ...], *, agree: bool, deep: bool
) -> tuple[Report, str]:
    from engine_pins.checks.remembered import Verdict, remembered
    from engine_pins.cli.render import count
    from engine_pins.formats.text import absolute
    from engine_pins.workspace.discover import find_root
    from engine_pins.workspace.sites.file_kinds import site_files

    def judge(workspace: "Workspace", files: "Files") -> Verdict:
        from engine_pins.checks.agreement import check_all_agree
        from engine_pins.checks.run import run_checks
        from engine_pins.checks.scope import read_scope

        if not (locks or workspace.locks):
            workspace, files = run.workspace()  # This says why there are none.
        scope = read_scope(workspace, files, list(map(absolute, locks)))
        total = len(scope.locks) + len(scope.absent)
        if agree and total < 2:
            raise InputError.at(None, None, "--agree needs at least two locks")
        more: list[Check] = [check_all_agree] if agree else []
        if deep:
            more += _deep_checks(run)
        return Verdict(run_checks(replace(scope, is_deep=deep), more), total)

    if locks:
        verdict = judge(*_workspace_if_any(run))
    elif deep:
        verdict = judge(*run.workspace())
    else:
        run.root = find_root(Path.cwd(), run.config)
        verdict = remembered(f"check {agree}", run.root, run.config, judge, site_files(run.root))
    return verdict.report, count(verdict.locks, "lock")


def _deep_checks(run: Invocation) -> "list[Check]":
    from engine_pins.checks.deep.run import check_deep
    from engine_pins.index.access import load_access
    from engine_pins.index.client import Index
    from engine_pins.scan.dependencies.deep import check_packages

    index = Index(load_access(run.root, offline=run.offline))
    checks = [check_deep, check_packages]
    return [partial(check, index=index, progress=run.progress) for check in checks]


def _workspace_if_any(run: Invocation) -> "tuple[Workspace, Files]":
    """Locks that are named can be checked beside a configuration that doesn't load."""
    from engine_pins.workspace.files import Files
    from engine_pins.workspace.model import Workspace

    try:
        return run.workspace(required=False)
    except InputError as error:
        if run.config:
            raise
        gap = Unchecked("the workspace around the locks", f"it doesn't load: {error}")
        return Workspace(run.root, notes=Report(unchecked=(gap,))), Files(run.root)


def _preview(run: Invocation, upgrade: str) -> tuple[Report, str]:
    from engine_pins.formats.requirements import parse_entry
    from engine_pins.index.access import load_access

    try:
        wanted = parse_entry(upgrade, Path(), 1)
    except InputError:
        wanted = None
    if not (wanted and wanted.name and wanted.version) or wanted.marker or wanted.options:
        message = f"--with needs one exact version, not `{upgrade}`"
        raise InputError.at(None, None, message, "write it as `vllm==0.29.0`")

    from engine_pins.upgrade.preview import preview

    workspace, files = run.workspace()
    access = load_access(workspace.root, offline=run.offline)
    report = preview(workspace, files, access, wanted.name, wanted.version, run.progress)
    return report, f"the upgrade to {wanted.name} {wanted.version}"
