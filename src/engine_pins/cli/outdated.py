"""`pins outdated`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from engine_pins.cli.bump import cutoff_timestamp, package_name
from engine_pins.cli.common import Invocation, Outcome, pins_command

if TYPE_CHECKING:
    from engine_pins.upgrade.outdated import Candidate, Outdated

_HEADINGS = ("release", "resolves", "blocked by", "bounds", "new errors")
_RESOLVES = {True: "yes", False: "no", None: "unknown"}


@pins_command("outdated")
@click.argument("packages", nargs=-1, metavar="[PACKAGE]...")
@click.option("--exclude-newer", metavar="DATE", help="Look as far as this cut-off.")
@click.option("--no-scan", is_flag=True, help="Skip the scan of imports and launch options.")
def command(
    run: Invocation, packages: tuple[str, ...], exclude_newer: str | None, no_scan: bool
) -> Outcome:
    """Say what the engines, or these packages, can be upgraded to.

    Each newer release is tried as `pins bump` would. Nothing is written.

    \b
    Example:
      pins outdated vllm
    """
    from engine_pins.index.access import load_access
    from engine_pins.resolve.resolver import open_resolver
    from engine_pins.upgrade.outdated import Outlook
    from engine_pins.upgrade.plan import Goal

    names = list(dict.fromkeys(map(package_name, packages)))
    cutoff = cutoff_timestamp(exclude_newer)
    workspace, files = run.workspace(required=False)
    results = []
    with open_resolver(load_access(workspace.root, offline=run.offline, fresh=True)) as resolver:
        outlook = Outlook(workspace, files, resolver, run.progress)
        for name in names or outlook.engines():
            results.append(outlook.of(Goal(name, "latest", exclude_newer=cutoff, scan=not no_scan)))
    text = "\n\n".join(_table(each, run.root, not no_scan) for each in results if each.releases)
    summary = "\n".join(map(_verdict, results))
    return Outcome(outlook.report, text, summary, {"packages": results}, text_is_answer=True)


def _table(outdated: "Outdated", root: Path, scanned: bool) -> str:
    """A pin that blocks several releases is placed once, below them."""
    from engine_pins.cli.render import table
    from engine_pins.formats.text import relative

    rows = [_HEADINGS, *(_row(release, scanned) for release in outdated.releases)]
    causes: dict[tuple[object, ...], str] = {}
    for release in outdated.releases:
        for finding in (*release.blockers, *release.obstacles):
            place = f"{relative(finding.path, root)}:{finding.line or 1}: " if finding.path else ""
            reason = f" (reason: {finding.reason})" if finding.reason else ""
            line = f"  {place}{finding.message.splitlines()[0]}{reason}"
            causes.setdefault((finding.code, finding.path, finding.line), line)
    title = f"{outdated.package} {', '.join(outdated.current)}".rstrip()
    return "\n".join(
        [f"{title}:", table(rows, indent="  "), *[""] * bool(causes), *causes.values()]
    )


def _row(release: "Candidate", scanned: bool) -> tuple[str, ...]:
    behind = [item for item in release.obstacles if item.code == "companion-behind"]
    blockers = ", ".join(dict.fromkeys(item.package or "" for item in (*release.blockers, *behind)))
    errors = str(len(release.errors)) if scanned else "unknown"
    if release.fixable:
        errors += f" (--fix mends {release.fixable})"
    bounds = "unknown" if release.bounds is None else " ".join(release.bounds)
    resolves = _RESOLVES[release.resolves]
    if release.blockers and release.resolves_with_move:
        resolves = "with --move"
    return release.version, resolves, blockers or "-", bounds or "-", errors


def _verdict(outdated: "Outdated") -> str:
    name = outdated.package
    if not outdated.releases:
        return f"{name} {outdated.current[-1]} is the newest release."
    if outdated.best:
        return (
            f"{name} {outdated.best} is the newest that needs no work by hand: {outdated.command}"
        )
    verdict = f"No newer {name} is ready without work by hand."
    within_reach = [release for release in outdated.releases if release.resolves_with_move]
    release = within_reach[-1] if within_reach else outdated.releases[0]
    return (
        f"{verdict}\nNext: see the work for {release.version} with `{release.command} --dry-run`."
    )
