"""Search the files, check what was found, and say what could not be checked."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from engine_pins.engines import known_engines
from engine_pins.engines.engine import SERVER, Certainty
from engine_pins.findings import CouldNotLook, Finding, Report, Unchecked
from engine_pins.formats.shell_text import Traced
from engine_pins.index.client import Index
from engine_pins.progress import Progress, no_progress
from engine_pins.scan.launch.advice import Advisor
from engine_pins.scan.launch.arguments import is_known
from engine_pins.scan.launch.check_flags import LaunchCheck
from engine_pins.scan.launch.check_variables import VariablesCheck
from engine_pins.scan.launch.finders.files import search_files
from engine_pins.scan.launch.finders.search import Search
from engine_pins.scan.launch.launch import Launch
from engine_pins.scan.launch.releases import Releases
from engine_pins.workspace.files import Files


class LaunchScan:
    """The launches in some files, found once and then checked against any number of releases."""

    def __init__(
        self, paths: Sequence[Path], files: Files, progress: Progress = no_progress
    ) -> None:
        self._paths = paths
        self._files = files
        self._progress = progress
        self._searches: dict[str, Search] = {}

    def check(self, index: Index, engine: str, version: str, previous: str | None = None) -> Report:
        """Check them against a release. They were written for `previous`."""
        if engine not in known_engines():
            return Report()
        search = self._search(engine)
        releases = Releases(search.engine, index, self._progress)
        advisor = Advisor(releases, version, previous)
        try:
            report = _check_launches(search, advisor) + _check_variables(search, advisor)
        except CouldNotLook as error:
            report = Report(unchecked=(error.unchecked,))
        findings = sorted(report.findings, key=lambda each: (each.path or Path(), each.line or 0))
        unchecked = (*report.unchecked, *search.unchecked, *releases.unchecked)
        return Report.merge([Report(tuple(findings), unchecked)])

    def check_before(self, index: Index, engine: str, version: str, previous: str) -> Report:
        """What was wrong already at `previous`, with the launches that now move to `version`."""
        return self.check(index, engine, previous)

    def _search(self, engine: str) -> Search:
        if engine not in self._searches:
            search = Search(known_engines()[engine], self._files, self._paths)
            search_files(search, self._paths, self._progress)
            self._searches[engine] = search
        return self._searches[engine]


def _check_launches(search: Search, advisor: Advisor) -> Report:
    findings: list[Finding] = []
    unchecked: list[Unchecked] = []
    foreign: list[Traced] = []
    reported: set[Traced] = set()
    run_time: list[Traced] = []
    patched: list[Traced] = []
    for launch in search.launches:
        options = advisor.releases.options(advisor.version, launch.entry)
        if not options.entry_exists:
            findings.append(_missing_entry(launch, advisor))
            continue
        what = f"the flags of {launch.entry or advisor.release}"
        unchecked += [Unchecked(what, f"{advisor.release}: {gap}") for gap in options.gaps]
        check = LaunchCheck(launch, options, advisor)
        if options.flags and check.is_the_engines():
            findings += check.findings()
            foreign += check.foreign
            reported.update(check.unknown)
            run_time += [word for word in launch.arguments if not is_known(word)]
        elif launch.certainty is Certainty.PATCH:
            patched += [argument.word[: len(argument.name)] for argument in check.arguments]
    # Another launch that shares the word may have been surer of it.
    foreign = [word for word in foreign if word not in reported]
    why = f"not known to be {advisor.release}'s, and may be a wrapper's or a plugin's"
    unchecked += _by_file(search, foreign, "flag", why + _try_from(advisor))
    unchecked += _by_file(search, patched, "flag", "for a container that may not run the engine")
    unchecked += _by_file(search, run_time, "launch argument", "known only at run time")
    return Report(tuple(findings), tuple(unchecked))


def _missing_entry(launch: Launch, advisor: Advisor) -> Finding:
    message = f"{advisor.release} has no module `{launch.entry}` to run"
    hint = f"start it with the `{advisor.package}` command"
    return advisor.finding("broken-import", launch.program, message, hint)


def _check_variables(search: Search, advisor: Advisor) -> Report:
    if not search.variables:
        return Report()
    if not advisor.releases.options(advisor.version, SERVER).variables:
        what = f"the environment variables of {advisor.release}"
        return Report(unchecked=(Unchecked(what, "found no complete table of them"),))
    check = VariablesCheck(search, advisor)
    findings = tuple(check.findings())
    why = f"not declared by {advisor.release}, and may be the script's own"
    return Report(
        findings, tuple(_by_file(search, check.foreign, "variable", why + _try_from(advisor)))
    )


def _try_from(advisor: Advisor) -> str:
    return "" if advisor.previous else " (--from would tell)"


def _by_file(search: Search, words: Iterable[Traced], noun: str, why: str) -> Iterator[Unchecked]:
    """One entry a file, which counts the words and shows the first few."""
    by_file: dict[Path, dict[str, None]] = defaultdict(dict)
    for word in words:
        text = " ".join(word.shown.split())
        # Only names are shown: the rest of a value may be a secret.
        names = re.findall(r"\$[{(]?(?:\w+|\.\.\.)[})]?", text)
        label = names[0] if names else text[:60] if noun != "launch argument" else "a blank"
        by_file[word.origin.path][f"{label} (line {word.origin.line})"] = None
    for path, labels in by_file.items():
        shown = ", ".join([*list(labels)[:5], *(["..."] if len(labels) > 5 else [])])
        count = f"{len(labels)} {noun}{'s' if len(labels) > 1 else ''}"
        yield Unchecked(f"{count} in {search.files.name(path)}", f"{why}: {shown}")
