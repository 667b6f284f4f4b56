"""The user's Python files, notebooks and patch files against the releases that they use."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from engine_pins.findings import CouldNotLook, Finding, InputError, Replacement, Report, Unchecked
from engine_pins.progress import Progress
from engine_pins.python.source import Unparsable
from engine_pins.scan.code.check import ModuleCheck
from engine_pins.scan.code.outlines import Outlines, read_outline
from engine_pins.scan.code.problems import Doubt, Problem, Results
from engine_pins.scan.code.releases import FOR_ANOTHER_RELEASE, vanished_modules
from engine_pins.scan.code.rules.patch_files import check_patch_files, is_patch_file
from engine_pins.scan.code.user_files import OWN, OwnModules, UserFiles, is_notebook, is_python
from engine_pins.scan.memory import fewer_collections, fingerprint, remembered
from engine_pins.scan.view.installation import Installation, blind_spot
from engine_pins.scan.view.modules import View
from engine_pins.scan.wording import counted, some
from engine_pins.workspace.files import Files

_SUPPLIED = "another file of yours puts it there"
_TEST_FILE = re.compile(r"(^|/)(tests?/|test_|conftest\.py)|_test\.py")


class UserCode:
    """The files to scan, sorted by kind once for any number of releases."""

    def __init__(
        self, paths: Sequence[Path], files: Files, importable: Sequence[Path] = ()
    ) -> None:
        """The `importable` files are read where a scanned one imports them."""
        self.files = files
        self.python = list(filter(is_python, paths))
        python = set(self.python)
        self.patches = [path for path in paths if is_patch_file(path) and path not in python]
        self.user_files = UserFiles([*importable, *self.python], files)

    @fewer_collections()
    def scan(
        self,
        installation: Installation,
        earlier: Mapping[str, str],
        progress: Progress,
        *,
        arrived: Collection[str] = (),
        only: Collection[Path] | None = None,
    ) -> Report:
        """`earlier` has the versions that the code worked with, for packages that moved or left.

        The `arrived` packages are new to the lock.
        """
        python = [path for path in self.python if only is None or path in only]
        patches = [path for path in self.patches if only is None or path in only]
        if not (python or patches) or not (installation.scanned or earlier):
            return Report()
        scan = _Scan(self.user_files, installation, earlier, arrived, progress)
        for done, path in enumerate(python, 1):
            progress("Scanning code", done, len(python))
            scan.add(path)
        try:
            patched = check_patch_files(patches, self.files, scan.releases)
        except CouldNotLook as error:
            patched = Report(unchecked=(blind_spot(error),))
        return scan.report() + patched


def imported_modules(paths: Sequence[Path], files: Files) -> set[str]:
    """The absolute dotted names that these files import: `from a.b import c` gives `a.b.c`."""
    user_files = UserFiles(filter(is_python, paths), files)
    names: set[str] = set()
    for path in user_files.modules:
        imports = read_outline(user_files, path).imports
        names.update(str(symbol) for symbol in imports if symbol.top_level != OWN)
    return names


class _Scan:
    """Checks file after file, or recalls what an earlier run found in it."""

    def __init__(
        self,
        user_files: UserFiles,
        now: Installation,
        earlier: Mapping[str, str],
        arrived: Collection[str],
        progress: Progress,
    ) -> None:
        self._user_files = user_files
        self._name = user_files.files.name
        self._now = now
        self._before = before = now.with_versions(earlier, earlier)
        now.open_scanned(progress)
        before.open_scanned(progress)
        vanished = vanished_modules(now, before, arrived)
        vanished = {top: layout for top, layout in vanished.items() if not user_files.has_name(top)}
        self._check = ModuleCheck(View(now), View(before) if earlier else None, vanished)
        self.releases = self._check.releases
        top_levels = self.releases.top_levels
        names = "|".join(map(re.escape, sorted(top_levels))) or "(?!)"
        self._names_a_package = re.compile(
            rf"(?:from|import|,|['\"/])[\s\\]*(?:{names})\b".encode()
        ).search
        self._outlines = Outlines(user_files, now, top_levels)
        self._key = [fingerprint(now), fingerprint(before), sorted(vanished)]

        self._problems: list[Problem] = []
        self._doubts: list[tuple[Path, Doubt]] = []
        self._supplied: set[str] = set()
        self._left_out: dict[str, list[str]] = defaultdict(list)
        self._unchecked: list[Unchecked] = []

    def add(self, path: Path) -> None:
        try:
            if self._is_concerned(path):
                self._keep(path, self._results(path))
        except InputError as error:
            self._unchecked.append(Unchecked(self._name(path), str(error)))
        except Unparsable as error:
            why = f"this Python can't parse it: {error}"
            self._unchecked.append(Unchecked(self._name(path), why))
        except CouldNotLook as error:
            self._unchecked.append(blind_spot(error))

    def report(self) -> Report:
        findings: dict[object, Finding] = {}
        for problem in self._problems:
            path, line = self._user_files.paths[problem.module], problem.span.line
            if problem.severity == "error" and self._is_supplied(problem.subject):
                doubt = Doubt(problem.subject, problem.package, line, _SUPPLIED)
                self._doubts.append((path, doubt))
            else:
                # A mixin's fault is one, however many classes it is mixed into.
                cause = path, line, problem.code, problem.subject.rpartition(".")[2]
                findings.setdefault(cause, self._finding(problem))
        ordered = sorted(findings.values(), key=lambda found: (str(found.path), found.line or 0))
        left_out = [Unchecked(some(names), why) for why, names in self._left_out.items()]
        unchecked = [*self._unchecked, *self._counted_doubts(), *left_out, *self._failures()]
        return Report(tuple(ordered), tuple(unchecked))

    def _is_concerned(self, path: Path) -> bool:
        data = self._user_files.data(path)
        # In UTF-16 no name would be found. Checking it says why Python can't read it either.
        if b"\0" in data:
            return True
        has_a_name = any(name.encode() in data for name in self.releases.top_levels)
        if has_a_name and self._names_a_package(data):
            return True
        return self._outlines.reaches_through_own_modules(path)

    def _results(self, path: Path) -> Results:
        user_files = self._user_files
        own = OwnModules(user_files, path, self.releases.top_levels)

        def check() -> list[Any]:
            results = self._check.run_in(own.importer_scope(), own)
            return [results, own.state(sorted(own.consulted))]

        def is_current(kept: list[Any]) -> bool:
            return bool(own.state(kept[1]) == kept[1])

        about = [*self._key, user_files.modules[path], path.name, user_files.digest(path)]
        try:
            return Results.from_json(remembered(self._now, "code", about, check, is_current)[0])
        except RecursionError as error:
            raise Unparsable("it is nested too deeply") from error

    def _keep(self, path: Path, results: Results) -> None:
        packages = {problem.package for problem in results.problems}
        packages.update(doubt.package for doubt in results.doubts)
        hidden = set()
        for package in sorted(packages):
            if why := self._why_not_meant(package, path):
                hidden.add(package)
                self._left_out[why].append(self._name(path))
        self._problems += [each for each in results.problems if each.package not in hidden]
        self._doubts += [(path, each) for each in results.doubts if each.package not in hidden]
        if not _TEST_FILE.search(self._name(path)):
            self._supplied.update(results.supplied)
        for line, cell in self._user_files.notebook(path).unparsable if is_notebook(path) else ():
            if any(name in cell for name in self.releases.top_levels):
                place = f"{self._name(path)}:{line}"
                self._unchecked.append(Unchecked(place, "this Python can't parse the cell"))

    def _why_not_meant(self, package: str, path: Path) -> str | None:
        """Why the file's imports of this package may not be of the release that is scanned."""
        if self.releases.is_for_another(package, self._name(path)):
            return FOR_ANOTHER_RELEASE
        layout = self._now.layout(package) if package in self._now.versions else None
        imports = self._outlines.of(path).imports
        for top_level in sorted(layout.top_levels) if layout else ():
            taken = [symbol for symbol in imports if symbol.top_level == top_level]
            if own := self._user_files.hiding(top_level, path, taken):
                return f"your own {self._name(own)} hides the package {package}"
        return None

    def _is_supplied(self, subject: str) -> bool:
        """A stand-in for a whole package is for when that isn't installed."""
        below_top = (name for name in self._supplied if "." in name)
        return any(f"{subject}.".startswith(f"{name}.") for name in below_top)

    def _finding(self, problem: Problem) -> Finding:
        path, span = self._user_files.paths[problem.module], problem.span
        stays_behind = self.releases.is_for_the_old(problem.package, self._name(path))
        finding = Finding(
            problem.code,
            "warning" if stays_behind and problem.severity == "error" else problem.severity,
            problem.message,
            problem.package,
            path,
            self._file_line(path, span.line),
            problem.hint,
            end_line=self._file_line(path, span.end_line),
            subject=problem.subject,
        )
        if is_notebook(path):
            return finding
        finding = replace(finding, column=span.column, end_column=span.end_column)
        if stays_behind:
            return finding
        fix = tuple(Replacement(path, *rewrite.span, rewrite.text) for rewrite in problem.fix)
        is_editable = all(self._user_files.is_utf8(path, each.line, each.end_line) for each in fix)
        return replace(finding, fix=fix) if fix and is_editable else finding

    def _file_line(self, path: Path, line: int) -> int:
        return self._user_files.notebook(path).file_lines[line - 1] if is_notebook(path) else line

    def _counted_doubts(self) -> list[Unchecked]:
        places: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        for path, doubt in self._doubts:
            place = f"{doubt.subject} ({self._name(path)}:{self._file_line(path, doubt.line)})"
            places[doubt.package, doubt.why][place] = None
        unchecked = []
        for (package, why), listed in places.items():
            release = f"{package} {self._before.versions[package]}"
            with suppress(KeyError):
                release = f"{package} {self._now.versions[package]}"
            unchecked.append(
                Unchecked(f"{counted(len(listed), 'use')} of {release}, {some(listed)}", why)
            )
        return unchecked

    def _failures(self) -> list[Unchecked]:
        """A package that was only read to follow a lead is no reason for the run to fail."""
        failures = []
        for installation in (self._now, self._before):
            for name, failure in installation.failures.items():
                is_needed = failure.could_not_look and name in installation.scanned
                failures.append(replace(failure, could_not_look=is_needed))
        return failures
