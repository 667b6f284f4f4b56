"""Pins that stand beside the engine in files that no lock reads."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from packaging.specifiers import SpecifierSet

from engine_pins.findings import CouldNotLook, Finding, InputError
from engine_pins.formats.entry import normalise, specifier_set
from engine_pins.index.client import Index
from engine_pins.upgrade.sites.changes import Rewrite
from engine_pins.upgrade.sites.companions.installed_with import is_for_another_engine, shares_list
from engine_pins.upgrade.sites.companions.needs import Need
from engine_pins.upgrade.sites.companions.relatives import Behind, Relatives
from engine_pins.workspace.sites.file_kinds import kind_of
from engine_pins.workspace.sites.find import sites_in
from engine_pins.workspace.sites.names import name_pattern
from engine_pins.workspace.sites.site import Site
from engine_pins.workspace.sites.site_file import SiteFile

_NAME = r"[a-z][a-z0-9]*(?:[-_][a-z][a-z0-9]*)*"


@dataclass(frozen=True)
class Conflicts:
    """Judges a file's pins by the new engine's own requirements."""

    relatives: Relatives
    engine_sites: Collection[Site]
    """Those that the bump has moved."""
    index: Index

    def in_file(self, engine_file: SiteFile) -> Iterator[Rewrite | Finding]:
        for package in self._packages_in(engine_file):
            file = engine_file.for_package(package)
            with suppress(InputError):  # The search for the engine's own sites has listed it.
                for site in sites_in(file):
                    if outcome := self._judge(file, site):
                        yield outcome

    def _packages_in(self, file: SiteFile) -> list[str]:
        """Those that the bump may bear on."""
        words = set(map(normalise, re.findall(_NAME, file.lower_code)))
        packages = set(filter(self.relatives.has_one_moving, words))
        for name in self.relatives.needs:
            if re.search(name_pattern(name), file.lower_code):
                packages.add(name)
        return sorted(packages - {file.package})

    def _judge(self, file: SiteFile, site: Site) -> Rewrite | Finding | None:
        engine, package = self.relatives.engine, file.package
        if not (site.version or site.is_range) or is_for_another_engine(file, site, engine.package):
            return None
        need = self.relatives.needs.get(package)
        if not need or need.new == need.old or not self._excludes(need.new, site, package):
            behind = self.relatives.behind(package, site.version) if site.version else None
            return behind and _finding(site, package, behind)
        if shares_list(file, site, engine.package, self.engine_sites):
            return self._rewrite(file, site, need) or self._conflict(site, package, need)
        # What the old engine refused too is in another extra, or is there on purpose.
        return (
            None if self._excludes(need.old, site, package) else self._conflict(site, package, need)
        )

    def _rewrite(self, file: SiteFile, site: Site, need: Need) -> Rewrite | None:
        """A plain pin moves if it only repeated what the old engine asked for."""
        if site.kind != "requirement" or site.why_manual or _has_reason(file, site):
            return None
        if site.version and need.new_pin and self.relatives.move_from(file.package, site.version):
            written = file.text.content[site.start : site.end]
            return Rewrite(site, file.package, written.replace(site.version, need.new_pin, 1))
        return None

    def _conflict(self, site: Site, package: str, need: Need) -> Finding:
        engine = self.relatives.engine
        wanted = " or ".join(f"{package}{allowed}" for allowed in dict.fromkeys(need.new))
        message = f"conflicts with {engine.package} {engine.new}, which needs {wanted}"
        return _finding(site, package, Behind(message, "change it to suit"))

    def _excludes(self, wanted: Sequence[SpecifierSet], site: Site, package: str) -> bool:
        """Whether none of the `wanted` ranges has a version that the site allows."""
        if not wanted:
            return False
        allowed = [site.version] if site.version else self._releases_in(site.value, package)
        for version in allowed:
            if any(each.contains(version, prereleases=True) for each in wanted):
                return False
        return bool(allowed)

    def _releases_in(self, specifier: str, package: str) -> list[str]:
        """Empty where that can't be told."""
        try:
            versions = [str(release.version) for release in self.index.releases(package)]
            return list(specifier_set(specifier).filter(versions, prereleases=True))
        except (ValueError, CouldNotLook):
            return []


def _finding(site: Site, package: str, behind: Behind) -> Finding:
    return site.finding(
        "companion-behind", package, f"`{site.shown}` {behind.message}", behind.hint
    )


def _has_reason(file: SiteFile, site: Site) -> bool:
    """A comment on its line, or in a requirements file directly above it."""
    start = file.start_of_line(site.line)
    lines = file.text.content[start:].splitlines()[:1]
    if kind_of(file.path.name) == "requirements":
        above = file.text.content[:start].splitlines()[-1:]
        lines += [line for line in above if line.startswith("#")]
    return any(re.search(r"(?:^|\s)#", line) for line in lines)
