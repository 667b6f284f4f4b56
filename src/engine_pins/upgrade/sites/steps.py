"""The three steps that a bump takes on the version sites."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from engine_pins.checks.ignores import is_ignored
from engine_pins.index.client import Index
from engine_pins.resolve.uv import Uv
from engine_pins.upgrade.sites.changes import SiteChanges
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import Workspace
from engine_pins.workspace.sites import bump_sites


@dataclass
class Sites:
    """The sites of one package, on their way from the `old` versions to the `new` one."""

    workspace: Workspace
    files: Files
    index: Index
    package: str
    old: Collection[str]
    new: str

    def move_urls(self) -> SiteChanges:
        """Before the locks are resolved, since they may take the package from these URLs."""
        return SiteChanges()

    def move_versions(
        self, inputs: Collection[Path], locked: Mapping[str, tuple[str | None, str | None]]
    ) -> SiteChanges:
        """The caller edits the `inputs`. `locked` has the old and new version of what moved."""
        if self.workspace.locks and self.package not in self.workspace.engines:
            return SiteChanges()
        report = bump_sites(
            self.workspace,
            self.files,
            self.package,
            self.old,
            self.new,
            skip=inputs,
            is_ignored=lambda finding: is_ignored(finding, self.workspace, self.files),
        )
        return SiteChanges(report=report)

    def refresh_exports(self, uv: Uv) -> SiteChanges:
        """After a uv.lock is staged."""
        return SiteChanges()
