"""`pins scan`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from engine_pins.cli.common import Invocation, Outcome, pins_command
from engine_pins.findings import Report

if TYPE_CHECKING:
    from engine_pins.workspace.files import Files


@pins_command("scan")
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path), metavar="[PATH]...")
@click.option(
    "--with",
    "wanted",
    multiple=True,
    metavar="PACKAGE==VERSION",
    help="Scan against this release instead of the locked one. Repeatable.",
)
@click.option(
    "--from",
    "origins",
    multiple=True,
    metavar="PACKAGE==VERSION",
    help="The release that the code was written for. Default: the locked one.",
)
@click.option(
    "--dependencies",
    is_flag=True,
    help="Also check the engine's and the --with packages' own imports.",
)
@click.option("--fix", is_flag=True, help="Rewrite what has exactly one right answer.")
@click.option("--diff", is_flag=True, help="Print the fixes as a patch, and write nothing.")
def command(
    run: Invocation,
    paths: tuple[Path, ...],
    wanted: tuple[str, ...],
    origins: tuple[str, ...],
    dependencies: bool,
    fix: bool,
    diff: bool,
) -> Outcome:
    """Find the imports, calls and launch options that a release breaks, without installing it.

    \b
    Example:
      pins scan src/ --with vllm==0.29.0 --from vllm==0.15.1
      pins scan --with vllm==0.29.0 --fix
      pins scan --with transformers==5.17.0 --dependencies
    """
    from engine_pins.cli.render import count, tally
    from engine_pins.formats.text import absolute
    from engine_pins.index.access import load_access
    from engine_pins.index.client import Index
    from engine_pins.scan.fixing import Fixed, describe_fixes, stage_verified_fixes
    from engine_pins.scan.request import Request, find_settings, parse_releases
    from engine_pins.scan.survey import survey
    from engine_pins.workspace.patch import staged_patch
    from engine_pins.workspace.walk import walk

    request = Request(
        [absolute(path) for path in paths],
        parse_releases("--with", wanted),
        parse_releases("--from", origins),
    )
    workspace, files = run.workspace(required=False, writing=fix and not diff)
    found = walk(workspace.root, request.paths)
    index = Index(load_access(workspace.root, offline=run.offline))
    settings = find_settings(workspace, files, index, request)

    def scan(edited: "Files") -> Report:
        return survey(workspace, edited, settings, found, run.progress, dependencies=dependencies)

    report, fixed = stage_verified_fixes(scan, files) if fix or diff else Fixed(scan(files))
    if fixed and not diff:
        report += Report(written=run.write(files))

    releases = sorted({(n, s.versions[n]) for s in settings.readable for n in s.subjects})
    summary = "Nothing was scanned."
    if releases:
        against = ", ".join(" ".join(release) for release in releases)
        summary = f"Scanned {count(len(found), 'file')} against {against}: {tally(report)}."
    if fix or diff:
        summary += f" {'Would fix' if diff else 'Fixed'} {count(len(fixed), 'finding')}."
    elif fixable := sum(finding.fix is not None for finding in report.findings):
        summary += f" `--fix` mends {fixable}."
    return Outcome(
        report,
        text="" if diff else "\n".join(describe_fixes(fixed, files)),
        summary=summary,
        data={"scanned": [{"package": name, "version": version} for name, version in releases]},
        patch=staged_patch(files) if diff else None,
    )
