"""The steps of a bump on the version sites, as moves and findings."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from engine_pins.findings import Change, Finding, Report, Unchecked
from engine_pins.index.client import Index
from engine_pins.resolve.uv import Uv
from engine_pins.upgrade.backends import Backends, versions_of
from engine_pins.upgrade.moves import Move, SetUrl, SetVersion
from engine_pins.upgrade.plan import Goal
from engine_pins.upgrade.sites import SiteChanges, Sites
from engine_pins.workspace.discover import find_root, load_workspace
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import Workspace

Staged = tuple[list[Move], Report]


class SiteSteps:
    """Keeps the sites' edits to what this workspace's bump answers for."""

    def __init__(
        self, workspace: Workspace, files: Files, index: Index, goal: Goal, old: Sequence[str]
    ) -> None:
        self._workspace, self._files, self._goal, self._old = workspace, files, goal, old
        self._sites = Sites(workspace, files, index, goal.package, old, goal.version)

    def move_urls(self) -> tuple[Staged, bool]:
        """And whether the locks can follow: one that takes the package from an old URL can't."""
        changes = self._sites.move_urls()
        return self._staged(changes), not changes.held

    def refresh_exports(self, uv: Uv) -> Staged:
        return self._staged(self._sites.refresh_exports(uv))

    def move_versions(self, backends: Backends, changes: Sequence[Change]) -> Staged:
        package = self._goal.package
        for lock_set in backends.left_out:
            if any(str(version) in self._old for version in versions_of(package, lock_set)):
                why = f"{lock_set.name} stays at their version, so they may belong to it"
                return [], Report(unchecked=(Unchecked("images and scripts", why),))
        inputs: set[Path] = set()
        for lock_set in backends.all:
            inputs.update(path for spec in lock_set.specs for path in spec.requirements)
            inputs.update(spec.output for spec in lock_set.specs)
            inputs.update(e.path for pin in lock_set.pins for e in (pin.entry, *pin.replaces))
            inputs.update(path for spec in lock_set.specs for path in spec.constraints)
        moved = {change.package: (change.old, change.new) for change in changes}
        return self._staged(self._sites.move_versions(inputs, moved))

    def _staged(self, changes: SiteChanges) -> Staged:
        """A workspace further down has locks that this bump doesn't make, so its files stay."""
        moves: list[Move] = []
        nested: set[Path] = set()
        for edit in changes.edits:
            if root := self._nested_root(edit.path):
                nested.add(root)
                self._files.stage(edit.path, self._files.seen[edit.path] or b"")
            elif edit.is_url:
                moves.append(SetUrl(edit.package, edit.path, edit.line, edit.old, edit.new))
            else:
                moves.append(
                    SetVersion("site", edit.package, edit.path, edit.line, edit.old, edit.new)
                )
        return moves, changes.report + Report(tuple(map(self._nested_finding, sorted(nested))))

    def _nested_root(self, path: Path) -> Path | None:
        root, specs = find_root(path.parent), self._workspace.locks
        if root == self._files.root or not root.is_relative_to(self._files.root):
            return None
        if any(spec.output.is_relative_to(root) or path in spec.requirements for spec in specs):
            return None
        return root if load_workspace(Files(root)).locks else None

    def _nested_finding(self, root: Path) -> Finding:
        name = self._files.name(root)
        message = f"{name} has locks of its own, so its files were left as they are"
        hint = f"run `{replace(self._goal, only=()).command()} -C {name}`"
        return Finding("manual-edit", "warning", message, self._goal.package, root, None, hint)
