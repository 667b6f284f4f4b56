"""The three steps that a bump takes on the version sites."""

from collections.abc import Collection, Iterable
from pathlib import Path

from engine_pins.checks.ignores import is_ignored
from engine_pins.findings import Report
from engine_pins.formats.entry import normalise, public
from engine_pins.index.client import Index
from engine_pins.resolve.uv import Uv
from engine_pins.upgrade.sites.changes import LockedMoves, SiteChanges, Step
from engine_pins.upgrade.sites.companions.run import EnginePlaces, move_companions
from engine_pins.upgrade.sites.exports import refresh_exports
from engine_pins.upgrade.sites.lock_inputs import input_files, read_by_a_build
from engine_pins.upgrade.sites.policy import Policy, Standing
from engine_pins.upgrade.sites.urls import UrlMover
from engine_pins.upgrade.sites.versions import is_url, list_prose, move_versions
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import Workspace
from engine_pins.workspace.sites.find import Found, find_sites
from engine_pins.workspace.sites.site import Site
from engine_pins.workspace.sites.urls import header_sites
from engine_pins.workspace.sites.versions import same_version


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
        step, files, workspace = self._step, self._files, self._workspace
        inputs = {*workspace.configs, *input_files(workspace.locks, files)}
        sites = self._find(None if self._is_followed else inputs).sites
        for lock in filter(files.exists, workspace.by_output):
            sites += header_sites(lock, files.text(lock), step.package, step.old)
            inputs.add(lock)
        policy = Policy(step, sites, files)
        urls = self._not_ignored(filter(is_url, sites))
        behind = [site for site in urls if policy.standing(site) is Standing.BEHIND]
        changes = UrlMover(step, policy, files, self._index).move(behind, inputs)
        return changes + self._move_what_a_build_reads()

    def refresh_exports(self, uv: Uv) -> SiteChanges:
        """After a uv.lock is staged, and before `move_versions`."""
        return SiteChanges(report=refresh_exports(self._workspace, self._files, uv))

    def move_versions(self, inputs: Collection[Path], locked: LockedMoves) -> SiteChanges:
        """After the locks are resolved, or have failed to. The caller edits the `inputs`."""
        step, files = self._step, self._files
        if not self._is_followed:
            return self._move_companions(EnginePlaces((), (), inputs), locked)
        found = self._find()
        policy = Policy(step, found.sites, files)
        sites = self._not_ignored(found.sites)
        outside_inputs = [site for site in sites if site.path not in inputs]
        changes = move_versions(outside_inputs, step, policy, files)

        current = list(filter(policy.installs_new_version, sites))
        archived = {site.path for site in sites if policy.standing(site) is Standing.OTHER_VERSION}
        changes += self._move_companions(EnginePlaces(current, archived, inputs), locked)

        judged = [site for site in found.sites if policy.standing(site) is not Standing.FINE]
        prose = list_prose(step, judged, files, skip=self._workspace.by_output)
        return changes + SiteChanges(report=prose + Report(unchecked=tuple(found.unchecked)))

    def _move_what_a_build_reads(self) -> SiteChanges:
        """A setup.py that computes its requirements hides them from the bump, but not from uv."""
        step, files = self._step, self._files
        sites = self._not_ignored(self._find(read_by_a_build(self._workspace.locks, files)).sites)
        changes = move_versions(sites, step, Policy(step, sites, files), files)
        return SiteChanges(changes.edits)  # What is left is reported with the other sites.

    def _move_companions(self, places: EnginePlaces, locked: LockedMoves) -> SiteChanges:
        workspace, files = self._workspace, self._files
        return move_companions(self._step, places, locked, workspace, files, self._index)

    def _find(self, only: Collection[Path] | None = None) -> Found:
        step, locks = self._step, self._workspace.by_output
        return find_sites(self._files, step.package, skip=locks, only=only, old=step.old)

    def _not_ignored(self, sites: Iterable[Site]) -> list[Site]:
        """A site whose `version-drift` is ignored was held back on purpose."""
        kept = []
        for site in sites:
            drift = site.finding("version-drift", self._step.package, "")
            if not is_ignored(drift, self._workspace, self._files):
                kept.append(site)
        return kept
