"""The three steps that a bump takes on the version sites."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from engine_pins.checks.ignores import is_ignored
from engine_pins.findings import CouldNotLook, Finding, InputError, Report, Unchecked
from engine_pins.formats.entry import Entry, normalise, public
from engine_pins.index.client import Index
from engine_pins.resolve.uv import Uv
from engine_pins.upgrade.sites.changes import (
    Rewrite,
    SiteChanges,
    Step,
    one_for_each_line,
    stage_rewrites,
)
from engine_pins.upgrade.sites.companions import Companions
from engine_pins.upgrade.sites.exports import refresh_exports
from engine_pins.upgrade.sites.installed_with import linked_files, loaded_by
from engine_pins.upgrade.sites.needs import Need, read_needs
from engine_pins.upgrade.sites.policy import Policy, Standing
from engine_pins.upgrade.sites.urls import UrlMover
from engine_pins.upgrade.sites.versions import is_url, list_prose, move_versions
from engine_pins.workspace.files import Files
from engine_pins.workspace.inputs import Inputs, read_inputs
from engine_pins.workspace.model import LockSpec, Workspace
from engine_pins.workspace.sites.file_kinds import kind_of
from engine_pins.workspace.sites.find import Found, find_sites
from engine_pins.workspace.sites.requirement_files import IS_COMPILED
from engine_pins.workspace.sites.site import Site
from engine_pins.workspace.sites.urls import header_sites
from engine_pins.workspace.sites.versions import same_version

LockedMoves = Mapping[str, tuple[str | None, str | None]]
"""The old and the new version of each package that moved in a lock."""


class Sites:
    """The sites of one package. Each step stages its own edits.

    Only an engine is followed across the repository, unless there is no lock. The URLs and
    companions of any other package are looked for in the locks' inputs.
    """

    def __init__(
        self,
        workspace: Workspace,
        files: Files,
        index: Index,
        package: str,
        old: Collection[str],
        new: str,
    ) -> None:
        self._workspace, self._files, self._index = workspace, files, index
        left = [public(version) for version in old if not same_version(version, new)]
        self._step = Step(normalise(package), tuple(dict.fromkeys(left)), public(new))
        self._is_followed = not workspace.locks or self._step.package in workspace.engines

    def move_urls(self) -> SiteChanges:
        """Before the locks are resolved, since they may take the package from these URLs."""
        step, files = self._step, self._files
        inputs = self._input_files()
        sites = self._find(None if self._is_followed else inputs).sites
        for lock in filter(files.exists, self._workspace.by_output):
            sites += header_sites(lock, files.text(lock), step.package, step.old)
            inputs.add(lock)
        policy = Policy(step, sites, files)
        urls = [site for site in sites if is_url(site) and not self._is_held_on_purpose(site)]
        behind = [site for site in urls if policy.standing(site) is Standing.BEHIND]
        changes = UrlMover(step, policy, files, self._index).move(behind, inputs)
        return changes + self._move_what_a_build_reads()

    def _move_what_a_build_reads(self) -> SiteChanges:
        """A setup.py that computes its requirements hides them from the bump, but not from uv."""
        paths: set[Path] = set()
        for spec in self._workspace.locks:
            for project in self._inputs_of(spec).unread:
                script = project.with_name("setup.py")
                paths.update([script], loaded_by(script, self._files))
        found = self._find(list(filter(self._files.exists, paths))).sites
        sites = [site for site in found if not self._is_held_on_purpose(site)]
        changes = move_versions(
            sites, self._step, Policy(self._step, sites, self._files), self._files
        )
        return SiteChanges(changes.edits)  # What is left is reported with the other sites.

    def refresh_exports(self, uv: Uv) -> SiteChanges:
        """After a uv.lock is staged, and before `move_versions`."""
        return SiteChanges(report=refresh_exports(self._workspace, self._files, uv))

    def move_versions(self, inputs: Collection[Path], locked: LockedMoves) -> SiteChanges:
        """After the locks are resolved, or have failed to. The caller edits the `inputs`."""
        step, files = self._step, self._files
        if not self._is_followed:
            return self._move_companions([], [], inputs, locked)
        found = self._find()
        policy = Policy(step, found.sites, files)
        sites = [site for site in found.sites if not self._is_held_on_purpose(site)]
        own = [site for site in sites if site.path not in inputs]
        changes = move_versions(own, step, policy, files)

        current = [site for site in sites if self._installs_new_version(site, policy)]
        archived = [site for site in own if policy.standing(site) is Standing.OTHER_VERSION]
        changes += self._move_companions(current, archived, inputs, locked)

        judged = [site for site in found.sites if policy.standing(site) is not Standing.FINE]
        prose = list_prose(step, judged, files, skip=self._workspace.by_output)
        return changes + SiteChanges(report=prose + Report(unchecked=tuple(found.unchecked)))

    def _find(self, only: Collection[Path] | None = None) -> Found:
        step, locks = self._step, self._workspace.by_output
        return find_sites(self._files, step.package, skip=locks, only=only, old=step.old)

    def _is_held_on_purpose(self, site: Site) -> bool:
        drift = site.finding("version-drift", self._step.package, "")
        return is_ignored(drift, self._workspace, self._files)

    def _installs_new_version(self, site: Site, policy: Policy) -> bool:
        """Or will, once a person has made the edits that are left."""
        if site.kind not in ("requirement", "version", "url") or site.why_manual == IS_COMPILED:
            return False
        return policy.standing(site) is not Standing.OTHER_VERSION

    def _move_companions(
        self,
        current: Sequence[Site],
        archived: Sequence[Site],
        inputs: Collection[Path],
        locked: LockedMoves,
    ) -> SiteChanges:
        files = self._files
        needs, report = self._needs(current)
        companions = Companions(self._step, needs, self._moving(needs, locked), files, self._index)
        outcomes: list[Rewrite | Finding] = []
        for spec in self._workspace.locks:
            lock = files.lock(spec.output)
            versions = lock.versions(spec.target) if lock else {}
            if not lock or self._step.package in lock.by_name:
                outcomes += companions.in_inputs(self._declared(spec), versions)

        with_engine = {site.path for site in current if kind_of(site.path.name) != "program"}
        beside = linked_files(with_engine, files) - {site.path for site in archived}
        beside |= with_engine | self._input_files(holding=self._step.package)
        editable = [site for site in current if not site.why_manual]
        for path in sorted(beside - self._workspace.by_output.keys()):
            with suppress(InputError):  # The search for the engine's own sites has listed it.
                if path not in inputs:
                    outcomes += companions.in_file(path, editable)
                outcomes += companions.builds_in(path)

        rewrites = [outcome for outcome in outcomes if isinstance(outcome, Rewrite)]
        findings = one_for_each_line(each for each in outcomes if isinstance(each, Finding))
        return SiteChanges(stage_rewrites(rewrites, files), report + Report(tuple(findings)))

    def _needs(self, current: Sequence[Site]) -> tuple[dict[str, Need], Report]:
        if not current:
            return {}, Report()
        extras: set[str] = set()
        for site in current:
            if listed := re.search(r"\[([\w, .-]+)\]", site.shown):
                extras.update(normalise(extra.strip()) for extra in listed[1].split(","))
        try:
            return read_needs(self._index, self._step, extras), Report()
        except CouldNotLook as error:
            unchecked = Unchecked(f"the companions of {self._step.package}", str(error))
            return {}, Report(unchecked=(unchecked,))

    def _moving(self, needs: Mapping[str, Need], locked: LockedMoves) -> list[Step]:
        """What the locks did. Without one, what the engine's exact requirements will do."""
        moves = locked or {name: (need.old_pin, need.new_pin) for name, need in needs.items()}
        steps = {self._step.package: self._step}
        for package, (old, new) in sorted(moves.items()):
            if old and new and not same_version(old, new):
                steps.setdefault(package, Step(package, (public(old),), public(new)))
        return list(steps.values())

    def _input_files(self, holding: str | None = None) -> set[Path]:
        """What the locks are made from, or those that hold one package."""
        paths = set() if holding else set(self._workspace.configs)
        for spec in self._workspace.locks:
            lock = self._files.lock(spec.output)
            if holding and lock and holding not in lock.by_name:
                continue
            paths.update(spec.requirements, (entry.path for entry in self._declared(spec)))
            paths.update(path.with_name("uv.toml") for path in spec.requirements)
        return set(filter(self._files.exists, paths))

    def _declared(self, spec: LockSpec) -> list[Entry]:
        inputs = self._inputs_of(spec)
        return [*inputs.requirements, *inputs.overrides]

    def _inputs_of(self, spec: LockSpec) -> Inputs:
        try:
            return read_inputs(spec, self._files)
        except InputError:
            return Inputs()  # Resolving reports it.
