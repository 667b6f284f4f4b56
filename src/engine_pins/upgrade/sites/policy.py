"""Whether a bump moves a site, leaves it to a person, or has no business with it."""

import re
from collections.abc import Sequence
from enum import Enum, auto

from engine_pins.formats.entry import specifier_set
from engine_pins.formats.specifiers import move_specifier
from engine_pins.upgrade.sites.changes import Step
from engine_pins.workspace.files import Files
from engine_pins.workspace.sites.declared import is_project_file
from engine_pins.workspace.sites.names import PLUGIN_WORDS, name_pattern
from engine_pins.workspace.sites.site import Site
from engine_pins.workspace.sites.site_file import read_site_file
from engine_pins.workspace.sites.versions import as_version, series, spells, whole

_FOLDER_OF_RECORDS = r"(?i)(?:^|[/_-])(?:results|logs|outputs|mlruns|wandb)/"


class Standing(Enum):
    """How a site relates to the bump."""

    BEHIND = auto()
    """It is at the old version, so it must change."""
    OTHER_VERSION = auto()
    """It is at neither version, as an archived Dockerfile is."""
    FINE = auto()


class Policy:
    """Judges each site in the light of the repository's other sites."""

    def __init__(self, step: Step, sites: Sequence[Site], files: Files) -> None:
        self._step, self._sites, self._files = step, sites, files
        self._requirements = [site for site in sites if site.kind == "requirement"]

    def standing(self, site: Site) -> Standing:
        step = self._step
        if site.version:
            if step.reaches(site.version):
                return Standing.FINE
            return Standing.BEHIND if step.leaves(site.version) else Standing.OTHER_VERSION
        if site.is_range:
            return self._standing_of_range(site)
        if site.kind == "supported":
            return Standing.BEHIND if self._newly_refuses(site) else Standing.FINE
        if any(spells(site.value, step.package, old) for old in step.old):
            return Standing.BEHIND
        if site.kind != "foreign" or spells(site.value, step.package, step.new):
            return Standing.FINE
        # A commit, unlike a vendor's tag, does not show that it is at some other version.
        is_numbered = re.search(r"\d[.-]\d|[a-z]0\d\d", site.value) and not site.url
        return Standing.OTHER_VERSION if is_numbered else Standing.BEHIND

    def installs_new_version(self, site: Site) -> bool:
        """Or will, once a person has made the edits that are left."""
        if site.kind not in ("requirement", "version", "url") or site.is_generated:
            return False
        return self.standing(site) is not Standing.OTHER_VERSION

    def why_manual(self, site: Site) -> str | None:
        """Why a person must change a site that is behind."""
        step, files = self._step, self._files
        if site.why_manual:
            return site.why_manual
        if not site.path.resolve().is_relative_to(files.root.resolve()):
            return "the file is a link that leads out of the workspace"
        if any(spells(files.name(site.path), step.package, old) for old in step.old):
            return "its file or folder is named after the old version"
        if re.search(_FOLDER_OF_RECORDS, files.name(site.path)):
            return "its folder holds results, so it may record a past run"
        if plugin := self._plugin_at_old_version(site):
            return f"this image also has {plugin} at the old version, and the two go together"
        if site.kind == "supported" and not self._repeats_declared_cap(site):
            # Such a test is often there to make someone look again at a patch.
            return f"this test will refuse {step.package} {step.new}"
        return None

    def moved(self, site: Site, written: str) -> str:
        """The new text for the site's span, which holds `written`."""
        if site.kind != "requirement":
            return self._step.new
        specifier, mark, comment = written.partition("#")
        # Of several old versions a range follows one, or its floor would rise to meet its cap.
        followed = max(self._admitted_old(site), key=as_version, default=None)
        moved = move_specifier(specifier, followed, self._step.new)
        for old in self._step.old:
            # `>old` means any release after the one in use.
            moved = re.sub(rf"(?<=>)(\s*v?){whole(old)}", rf"\g<1>{self._step.new}", moved)
        return moved + mark + comment

    def _standing_of_range(self, site: Site) -> Standing:
        if self.moved(site, site.value) == site.value:
            return Standing.FINE
        sits_on_old = any(re.search(whole(old), site.value) for old in self._step.old)
        if not self._step.old or self._admitted_old(site) or (sits_on_old and ">" in site.value):
            return Standing.BEHIND
        # A project's only range moves, even where its images have already passed it.
        own = [other for other in self._requirements if self._is_projects_own(other)]
        if site in own and not any(self._suits_a_version(other) for other in own):
            return Standing.BEHIND
        return Standing.OTHER_VERSION

    def _plugin_at_old_version(self, site: Site) -> str | None:
        """Such as vllm-ascend. A Dockerfile is one environment; other files may serve several."""
        if not re.search(r"(?i)(?:docker|container)file", site.path.name):
            return None
        package = self._step.package
        file = read_site_file(site.path, self._files.text(site.path), package)
        for found in file.search(
            rf"(?i){name_pattern(package)}[-_]({'|'.join(PLUGIN_WORDS)})", file.name
        ):
            line = file.code[file.start_of_line(file.line_at(found.start())) :].partition("\n")[0]
            if any(spells(line, package, old) for old in self._step.old):
                return f"{package}-{found[1].lower()}"
        return None

    def _is_projects_own(self, site: Site) -> bool:
        return is_project_file(self._files.name(site.path))

    def _suits_a_version(self, site: Site) -> bool:
        return bool(self._admitted_old(site)) or _admits(site.value, self._step.new)

    def _admitted_old(self, site: Site) -> list[str]:
        return [old for old in self._step.old if _admits(site.value, old)]

    def _newly_refuses(self, site: Site) -> bool:
        """A list of supported versions gives a site for each, and one of them may be the new."""
        test = [
            other for other in self._sites if (other.path, other.shown) == (site.path, site.shown)
        ]
        if any(_supports(other.value, self._step.new) for other in test):
            return False
        return any(_supports(site.value, old) for old in self._step.old)

    def _repeats_declared_cap(self, site: Site) -> bool:
        if not site.value.startswith("<=") or not self._step.leaves(site.value[2:]):
            return False
        # The bump may have moved a lock's input already.
        caps = {site.value, f"<={self._step.new}"}
        return any(caps & set(other.value.split(",")) for other in self._requirements)


def _admits(specifier: str, version: str) -> bool:
    try:
        return specifier_set(specifier).contains(version, prereleases=True)
    except ValueError:
        return False  # It holds a variable.


def _supports(cap: str, version: str) -> bool:
    """Code that tests against `0.27` compares two numbers, so 0.27.1 passes."""
    return _admits(cap, series(version) if cap.count(".") == 1 else version)
