"""Find an engine's launches once, and judge each against the release that it runs on."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import MappingProxyType

from engine_pins.engines import known_engines
from engine_pins.findings import CouldNotLook, Finding, Location, Report, Unchecked
from engine_pins.formats.shell_text import Traced
from engine_pins.index.client import Index
from engine_pins.progress import Progress, no_progress
from engine_pins.scan.launch.advice import Advisor
from engine_pins.scan.launch.finders.files import search_files
from engine_pins.scan.launch.finders.search import Search
from engine_pins.scan.launch.images import judge_release
from engine_pins.scan.launch.judge import Judge
from engine_pins.scan.launch.launch import Launch
from engine_pins.scan.launch.plugins import Plugins
from engine_pins.scan.launch.releases import Releases
from engine_pins.scan.launch.renames import withhold_doubtful_renames
from engine_pins.scan.launch.unchecked import in_image
from engine_pins.scan.launch.written import Written
from engine_pins.scan.memory import fewer_collections
from engine_pins.workspace.files import Files
from engine_pins.workspace.sites.versions import same_version

_NO_LOCK: Mapping[str, str] = MappingProxyType({})
_VERSION_FOLDER = re.compile(r"(?<![^/])v?(\d+\.\d+\.\d+)(?:-?rc\d+)?/")


@dataclass
class _Contents:
    """What runs in one image, or outside any."""

    launches: list[Launch] = field(default_factory=list)
    variables: list[Traced] = field(default_factory=list)

    @property
    def places(self) -> list[Location]:
        words = [launch.program for launch in self.launches] + self.variables
        return [word.origin for word in words]


class LaunchScan:
    """The launches in some files, found once and then checked against any number of releases."""

    def __init__(
        self, paths: Sequence[Path], files: Files, progress: Progress = no_progress
    ) -> None:
        self._paths = paths
        self._files = files
        self._progress = progress
        self._searches: dict[str, Search] = {}

    def check(
        self,
        index: Index,
        engine: str,
        version: str,
        previous: str | None = None,
        locked: Mapping[str, str] = _NO_LOCK,
    ) -> Report:
        """They were written for `previous`. Among the `locked` packages may be plugins."""
        return self._check(index, engine, version, previous, {version, previous or version}, locked)

    def check_before(
        self,
        index: Index,
        engine: str,
        version: str,
        previous: str,
        locked: Mapping[str, str] = _NO_LOCK,
    ) -> Report:
        """What was wrong already at `previous`, with the launches that now move to `version`."""
        return self._check(index, engine, previous, None, {version, previous}, locked)

    def _check(
        self,
        index: Index,
        engine: str,
        version: str,
        previous: str | None,
        moving: set[str],
        locked: Mapping[str, str],
    ) -> Report:
        if engine not in known_engines():
            why = f"only those of {' and '.join(known_engines())} can be read"
            return Report(unchecked=(Unchecked(f"the launch options of {engine}", why),))
        search = self._search(engine)
        releases = Releases(search.engine, index, self._progress)
        plugins = Plugins(search, index, locked)
        advisor = Advisor(releases, Written(search.read), plugins, version, previous)
        try:
            report = _judge_all(search, advisor, moving)
        except CouldNotLook as error:
            report = Report(unchecked=(error.unchecked,))
        unchecked = (*report.unchecked, *search.unchecked, *releases.unchecked)
        findings = withhold_doubtful_renames(_in_order(report.findings), search, version, previous)
        return Report.merge([Report(tuple(findings), unchecked)])

    @fewer_collections()
    def _search(self, engine: str) -> Search:
        if engine not in self._searches:
            search = Search(known_engines()[engine], self._files, self._paths)
            search_files(search, self._paths, self._progress)
            self._searches[engine] = search
        return self._searches[engine]


def _judge_all(search: Search, advisor: Advisor, moving: set[str]) -> Report:
    by_release: dict[str | None, _Contents] = defaultdict(_Contents, {None: _Contents()})
    unchecked: list[Unchecked] = []
    for image, contents in _by_image(search).items():
        release, why = judge_release(image, advisor.releases, moving)
        if why is None:
            by_release[release].launches += contents.launches
            by_release[release].variables += contents.variables
        if release and advisor.previous:
            why = f"checked against {advisor.package} {release}, not {advisor.version}"
        if image and why:
            unchecked += in_image(search.files, image, contents.places, why)

    reports = []
    for release, contents in by_release.items():
        own = replace(advisor, version=release, previous=None) if release else advisor
        judge = Judge(search, own)
        judge.launches(contents.launches)
        judge.variables(contents.variables)
        if release is None:
            judge.metrics()
            reports.append(_lenient_to_archives(judge.report, search.files, advisor.version))
        else:
            reports.append(judge.report)
    return Report.merge([*reports, Report(unchecked=tuple(unchecked))])


def _lenient_to_archives(report: Report, files: Files, version: str) -> Report:
    """What lies in `install/v0.16.0/` ran with the engine of its day, whatever that was."""
    findings = []
    for finding in report.findings:
        spelt = _VERSION_FOLDER.findall(files.name(finding.path)) if finding.path else []
        if spelt and not any(same_version(each, version) for each in spelt):
            severity = "warning" if finding.severity == "error" else finding.severity
            findings.append(replace(finding, severity=severity, fix=None))
        else:
            findings.append(finding)
    return replace(report, findings=tuple(findings))


def _by_image(search: Search) -> dict[str | None, _Contents]:
    """A script is read alone too, but where a container runs it, that container's image counts."""
    contents: dict[str | None, _Contents] = defaultdict(_Contents)
    contained = {launch.program for launch in search.launches if launch.image}
    for launch in search.launches:
        if launch.image or launch.program not in contained:
            contents[launch.image].launches.append(launch)

    contained = {name for name, image in search.variables if image}
    # What a script exports for a fork's container is the fork's too.
    forks = {n.text: i for n, i in search.variables if i and search.engine.is_own_build(i)}
    for name, image in search.variables:
        if image or name not in contained:
            contents[image or forks.get(name.text)].variables.append(name)
    return contents


def _in_order(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """One for each fault, though several launches may share the word."""
    by_fault: dict[object, Finding] = {}
    for finding in findings:
        fault = finding.code, finding.path, finding.line, finding.subject, finding.message
        first = by_fault.setdefault(fault, finding)
        if finding.severity == "error":
            first = replace(first, severity="error")
        # A rename must suit every launch that gets the word.
        by_fault[fault] = first if first.fix == finding.fix else replace(first, fix=None)
    return tuple(sorted(by_fault.values(), key=lambda each: (each.path or Path(), each.line or 0)))
