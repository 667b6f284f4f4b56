"""Companions: the packages and wheels that must move when the engine does.

- A pin that the new engine's own requirements no longer allow, such as its torch.
- A package that is released in step with one that moves, as flashinfer-cubin is.
- A wheel whose name says which torch it was built for.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from packaging.specifiers import SpecifierSet

from engine_pins.engines import known_engines
from engine_pins.findings import CouldNotLook, Finding, InputError
from engine_pins.formats.entry import Entry, normalise, specifier_set
from engine_pins.index.client import Index
from engine_pins.upgrade.sites.changes import Rewrite, Step
from engine_pins.upgrade.sites.installed_with import install_list, shares_list
from engine_pins.upgrade.sites.needs import Need
from engine_pins.workspace.files import Files
from engine_pins.workspace.sites.file_kinds import kind_of
from engine_pins.workspace.sites.find import sites_in
from engine_pins.workspace.sites.names import is_other_product, name_pattern
from engine_pins.workspace.sites.site import Site
from engine_pins.workspace.sites.site_file import SiteFile, read_site_file
from engine_pins.workspace.sites.versions import squashed

_NAME = r"[a-z][a-z0-9]*(?:[-_][a-z][a-z0-9]*)*"
_WORD = r"""[^\s"'`,;()\[\]\\]++"""
_NAMES_A_BUILD = r"://|\.whl|\+|/.*:"


@dataclass
class Companions:
    """Judges what is installed beside the bumped package."""

    step: Step
    needs: Mapping[str, Need]
    moving: Sequence[Step]
    """Every package that goes from one known version to another, the bumped one too."""
    files: Files
    index: Index

    def in_file(self, path: Path, engine_sites: Collection[Site]) -> Iterator[Rewrite | Finding]:
        """For a file that no lock reads. `engine_sites` are those that the bump has moved."""
        for file, site in self._pins(path):
            if self._is_for_another_engine(file, site):
                continue
            need = self.needs.get(file.package)
            if need and need.is_changed and self._conflicts(site, file.package, need.new):
                is_beside_engine = shares_list(file, site, engine_sites)
                # What the old engine refused too is in another extra, or is there on purpose.
                if is_beside_engine or not self._conflicts(site, file.package, need.old):
                    yield self._follow_need(file, site, is_beside_engine)
            elif site.version and (behind := self._tie(file.package, site.version)):
                yield _behind(site, file.package, *behind)

    def in_inputs(self, entries: Iterable[Entry], locked: Mapping[str, str]) -> Iterator[Finding]:
        """For what a lock is asked to hold. A conflict there is the resolver's to find."""
        for entry in entries:
            version = entry.version or locked.get(entry.name)
            if version and (behind := self._tie(entry.name, version)):
                message, hint = behind
                yield entry.finding("companion-behind", "warning", f"`{entry}` {message}", hint)

    def builds_in(self, path: Path) -> Iterator[Finding]:
        """Words such as `flash_attn-2.8+torch2.10-cp312.whl` and `/wheels/cu129_torch290`."""
        file = read_site_file(path, self.files.text(path), self.step.package)
        for step in self.moving:
            is_engine = step.package == self.step.package and step.package in known_engines()
            if is_engine or _series(step.new) in map(_series, step.old):
                continue
            built_for = _built_for(step)
            for word in re.finditer(_WORD, file.code) if re.search(built_for, file.code) else ():
                if re.search(built_for, word[0]) and re.search(_NAMES_A_BUILD, word[0]):
                    site = file.site("mention", word[0], word.span())
                    if not self._is_for_another_engine(file, site):
                        message = f"is built for {_goes(step)}"
                        hint = f"take a build for {step.package} {_series(step.new)}"
                        yield _behind(site, step.package, message, hint)

    def _pins(self, path: Path) -> Iterator[tuple[SiteFile, Site]]:
        """The sites of each package in the file that the bump may bear on."""
        text = self.files.text(path)
        content = text.content.lower()
        families = {_family(step.package) for step in self.moving}
        names = {normalise(word) for word in re.findall(_NAME, content)}
        names = {name for name in names if _family(name) in families}
        names.update(name for name in self.needs if re.search(name_pattern(name), content))
        for name in sorted(names - {self.step.package}):
            file = read_site_file(path, text, name)
            with suppress(InputError):
                for site in sites_in(file):
                    if site.version or site.is_range:
                        yield file, site

    def _is_for_another_engine(self, file: SiteFile, site: Site) -> bool:
        """As the torch in a project's `sglang` extra is, when vLLM is bumped."""
        start, end = install_list(file, site)
        listed = file.lower_code[file.code.rfind("\n", 0, start) + 1 : end]
        return self.step.package not in listed and any(name in listed for name in known_engines())

    def _conflicts(self, site: Site, package: str, wanted: Sequence[SpecifierSet]) -> bool:
        """Whether no version that the site allows is in one of the `wanted` ranges."""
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

    def _follow_need(self, file: SiteFile, site: Site, is_beside_engine: bool) -> Rewrite | Finding:
        """A pin moves where it only repeated the old engine's, on the same install line."""
        package, need = file.package, self.needs[file.package]
        repeats_old = site.version and self._moved_from(package, site.version)
        is_plain = (
            site.kind == "requirement" and not site.why_manual and not _has_reason(file, site)
        )
        if is_beside_engine and repeats_old and is_plain and need.new_pin:
            written = file.text.content[site.start : site.end]
            return Rewrite(site, package, written.replace(str(site.version), need.new_pin, 1))
        wanted = " or ".join(f"{package}{allowed}" for allowed in dict.fromkeys(need.new))
        message = f"conflicts with {self.step.package} {self.step.new}, which needs {wanted}"
        return _behind(site, package, message, f"change it to suit {wanted}")

    def _tie(self, package: str, version: str) -> tuple[str, str] | None:
        """A message and a hint, if the package should have moved with another."""
        need = self.needs.get(package)
        if (need and need.new) or any(step.package == package for step in self.moving):
            return None
        if need and (renamed := self._new_name(package)):
            engine = f"{self.step.package} {self.step.new}"
            return f"is no longer used: {engine} needs {renamed}", f"replace it with {renamed}"
        if step := self._moved_from(package, version):
            hint = f"move it to {step.new}, or check that the two still work together"
            return f"was at the same version as {_goes(step)}", hint
        return None

    def _moved_from(self, package: str, version: str) -> Step | None:
        """The move away from this version of the package, or of one that is released with it."""
        for step in self.moving:
            is_tied = package == step.package or self._are_released_together(package, step.package)
            if is_tied and step.leaves(version):
                return step
        return None

    def _companions(self) -> Sequence[Sequence[str]]:
        engine = known_engines().get(self.step.package)
        return engine.companions if engine else ()

    def _new_name(self, package: str) -> str | None:
        for names in self._companions():
            for name in names if package in names else ():
                if name in self.needs and self.needs[name].new:
                    return f"{name}{self.needs[name].new[0]}"
        return None

    def _are_released_together(self, package: str, other: str) -> bool:
        companions = {name for names in self._companions() for name in names}
        if {package, other} <= companions:
            return True
        return _family(package) == _family(other) and not is_other_product(package.split("-")[1:])


def _behind(site: Site, package: str, message: str, hint: str) -> Finding:
    return site.finding("companion-behind", package, f"`{site.shown}` {message}", hint)


def _goes(step: Step) -> str:
    return f"{step.package} {' or '.join(step.old)}, which moves to {step.new}"


def _family(package: str) -> str:
    return package.partition("-")[0]


def _series(version: str) -> str:
    return ".".join(version.split(".")[:2])


def _built_for(step: Step) -> str:
    """A pattern for `torch2.10`, `torch-2.10.0`, `torch210` and `torch2100`."""
    spellings = []
    for old in step.old:
        spellings += [re.escape(_series(old)), squashed(_series(old)), squashed(old)]
    return (
        rf"(?i)(?<![a-z])(?:py)?{name_pattern(step.package)}[-_]?v?(?:{'|'.join(spellings)})(?!\d)"
    )


def _has_reason(file: SiteFile, site: Site) -> bool:
    """A comment on its line, or in a requirements file directly above it."""
    start = file.start_of_line(site.line)
    lines = file.text.content[start:].splitlines()[:1]
    if kind_of(file.path.name) == "requirements":
        above = file.text.content[:start].splitlines()[-1:]
        lines += [line for line in above if line.startswith("#")]
    return any(re.search(r"(?:^|\s)#", line) for line in lines)
