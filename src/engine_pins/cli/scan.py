"""`pins scan`."""

from pathlib import Path

import click

from engine_pins.cli.common import Invocation, Outcome, pins_command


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
def command(
    run: Invocation,
    paths: tuple[Path, ...],
    wanted: tuple[str, ...],
    origins: tuple[str, ...],
    dependencies: bool,
) -> Outcome:
    """Find the imports, calls and launch options that a release breaks, without installing it.

    \b
    Example:
      pins scan src/ --with vllm==0.29.0 --from vllm==0.15.1
      pins scan --with transformers==5.17.0 --dependencies
    """
    from engine_pins.cli.render import count, tally
    from engine_pins.formats.text import absolute
    from engine_pins.index.access import load_access
    from engine_pins.index.client import Index
    from engine_pins.scan.request import find_settings, parse_pins
    from engine_pins.scan.survey import survey
    from engine_pins.workspace.walk import walk

    pins = parse_pins("--with", wanted), parse_pins("--from", origins)
    workspace, files = run.workspace(required=False)
    found = walk(workspace.root, [absolute(path) for path in paths])
    index = Index(load_access(workspace.root, offline=run.offline))
    settings = find_settings(workspace, files, index, *pins)
    report = survey(workspace, files, settings, found, run.progress, dependencies=dependencies)

    releases = sorted({(n, s.versions[n]) for s in settings for n in s.subjects})
    against = ", ".join(" ".join(release) for release in releases)
    return Outcome(
        report,
        summary=f"Scanned {count(len(found), 'file')} against {against}: {tally(report)}.",
        data={"scanned": [{"package": name, "version": version} for name, version in releases]},
    )
