"""Moving the cut-off of a workspace, wherever its kinds of lock keep it."""

from engine_pins.locks.kinds import maker_for
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import Workspace
from engine_pins.workspace.sources.cutoff import rewrite_cutoffs


def stage_cutoff(workspace: Workspace, files: Files, timestamp: str) -> None:
    """Where other tools' locks have cut-offs, only those move. Else each lock is given one."""
    if rewrite_cutoffs(workspace.locks, files, timestamp):
        return
    for maker in dict.fromkeys(map(maker_for, workspace.locks)):
        specs = [spec for spec in workspace.locks if maker_for(spec) is maker]
        maker.set_cutoff(specs, workspace, files, timestamp)
