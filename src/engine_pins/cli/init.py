"""`pins init`."""

from engine_pins.cli.common import Invocation, Outcome, pins_command
from engine_pins.findings import Report


@pins_command("init")
def command(run: Invocation) -> Outcome:
    """Write depsets/pins.toml from the locks that are here, or else a small starter.

    It overwrites nothing, and says what it could not carry over. The other commands work on an
    existing repository without it.

    \b
    Example:
      pins init && pins compile
    """
    from engine_pins.workspace.init.stage import stage_configuration

    workspace, files = run.workspace(writing=True, required=False)
    report = stage_configuration(workspace, files)
    written = run.write(files)
    summary = f"Wrote {', '.join(map(files.name, written))}. Read it, then run `pins compile`."
    return Outcome(workspace.notes + report + Report(written=written), summary=summary)
