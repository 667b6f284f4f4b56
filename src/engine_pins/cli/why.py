"""`pins why`."""

import click

from engine_pins.cli.common import Invocation, Outcome, pins_command
from engine_pins.findings import Report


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
    from engine_pins.checks.next_release import next_release
    from engine_pins.checks.scope import read_scope
    from engine_pins.checks.why import locked_versions
    from engine_pins.cli.why_output import as_data, as_text
    from engine_pins.formats.entry import normalise
    from engine_pins.index.access import load_access
    from engine_pins.index.client import Index
    from engine_pins.resolve.pre_hooks import prepare

    workspace, files = run.workspace()
    scope, name = read_scope(workspace, files), normalise(package)
    index = Index(load_access(workspace.root, offline=run.offline))
    gaps = [Gap(checked.name, "it is missing or empty") for checked in scope.absent]
    answers = []
    for locked in locked_versions(name, scope):
        ahead = next_release(locked, index.for_lock(locked.checked.spec, files), run.progress)
        answers.append((locked, ahead))
        gaps += ahead.gaps
    unseen = prepare([locked.checked.spec for locked, _ in answers], files, run=False)
    return Outcome(
        Report(unchecked=(*unseen.unchecked, *one_per_reason(gaps))),
        as_text(name, answers, scope),
        data={"package": name, "locks": [as_data(*answer) for answer in answers]},
        text_is_answer=True,
    )
