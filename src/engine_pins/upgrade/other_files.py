"""A bump's work on the files besides the locks: version sites, code and launches."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from engine_pins.findings import Change, Finding, Report, Unchecked
from engine_pins.index.client import Index
from engine_pins.locks.sets.lock_set import LockSet
from engine_pins.progress import Progress
from engine_pins.resolve.problem import Solution, exact_pin
from engine_pins.resolve.uv import Uv
from engine_pins.upgrade.backends import versions_of
from engine_pins.upgrade.moves import Move, SetUrl, SetVersion
from engine_pins.upgrade.plan import Goal
from engine_pins.upgrade.sites import SiteChanges, Sites
from engine_pins.workspace.discover import find_root, load_workspace
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import Workspace
from engine_pins.workspace.walk import walk

if TYPE_CHECKING:
    from engine_pins.scan.dependencies.lock import ScannedLock

Staged = tuple[list[Move], Report]


class OtherFiles:
    """The scan's modules are imported where they are used, since `--no-scan` needs none."""

    def __init__(
        self,
        workspace: Workspace,
        files: Files,
        index: Index,
        goal: Goal,
        old: Sequence[str],
        progress: Progress,
    ) -> None:
        self._workspace, self._files, self._index = workspace, files, index
        self._goal, self._old, self._progress = goal, old, progress
        self._sites = Sites(workspace, files, index, goal.package, old, goal.version)

    def move_urls(self) -> tuple[Staged, bool]:
        """And whether the locks can follow: one that takes the package from an old URL can't."""
        changes = self._sites.move_urls()
        return self._staged(changes), not changes.held

    def refresh_exports(self, uv: Uv) -> Staged:
        return self._staged(self._sites.refresh_exports(uv))

    def move_versions(
        self, lock_sets: Sequence[LockSet], left: Sequence[LockSet], changes: Sequence[Change]
    ) -> Staged:
        """`left` are the sets that `--only` leaves out."""
        package = self._goal.package
        for lock_set in left:
            if any(str(version) in self._old for version in versions_of(package, lock_set)):
                why = f"{lock_set.name} stays at their version, so they may belong to it"
                return [], Report(unchecked=(Unchecked("images and scripts", why),))
        inputs: set[Path] = set()
        for lock_set in lock_sets:
            inputs.update(path for spec in lock_set.specs for path in spec.requirements)
            inputs.update(spec.output for spec in lock_set.specs)
            inputs.update(e.path for pin in lock_set.pins for e in (pin.entry, *pin.replaces))
            inputs.update(path for spec in lock_set.specs for path in spec.constraints)
        moved = {change.package: (change.old, change.new) for change in changes}
        return self._staged(self._sites.move_versions(inputs, moved))

    def scanned_lock(self, lock_set: LockSet, solution: Solution) -> "ScannedLock":
        from engine_pins.upgrade.bounds import scanned_lock

        engines = self._workspace.engines
        return scanned_lock(lock_set, solution, self._goal, engines, self._user_modules)

    def scan(
        self, solutions: Mapping[LockSet, Solution], fix: bool
    ) -> tuple[Report, tuple[Finding, ...]]:
        """What the user's files gain in problems, and the findings that `fix` has mended."""
        from engine_pins.scan.run import fix_upgrade, scan_upgrade

        report = Report()
        fixed: tuple[Finding, ...] = ()
        for number, (index, old, new) in enumerate(self._upgrades(solutions)):
            arguments = self._workspace, self._files, index, old, new, self._progress
            if fix and number == 0:
                found, fixed = fix_upgrade(*arguments)
            else:
                found = scan_upgrade(*arguments)
            report += found
        return report, fixed

    def _upgrades(
        self, solutions: Mapping[LockSet, Solution]
    ) -> list[tuple[Index, dict[str, str], dict[str, str]]]:
        """The versions before and after, for each set with a move that no earlier one has."""
        from engine_pins.upgrade.bounds import installed

        package, version = self._goal.package, self._goal.version
        old_target = {package: self._old[-1]} if self._old else {}
        leaders = [each for each in solutions if each.holds(package)]
        upgrades = [] if leaders else [(self._index, old_target, {package: version})]
        covered: set[tuple[str, str | None, str]] = set()
        for lock_set in sorted(solutions, key=lambda s: (s not in leaders, -len(s.locked.entries))):
            old = installed(lock_set, lock_set.locked)
            new = installed(lock_set, solutions[lock_set], exact_pin(package, version))
            if lock_set in leaders:
                old = {**old_target, **old}
            if lock_set in leaders and solutions[lock_set] is lock_set.locked:
                new = {**old, package: version}
            moves = {(name, old.get(name), new[name]) for name in new if old.get(name) != new[name]}
            if moves - covered:
                upgrades.append((lock_set.index, old, new))
                covered |= moves
        return upgrades

    @cached_property
    def _user_modules(self) -> set[str]:
        from engine_pins.scan.code.user_code import imported_modules

        return imported_modules(walk(self._files.root), self._files)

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
