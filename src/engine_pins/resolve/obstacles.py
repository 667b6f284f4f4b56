"""From a failure of uv to what really stands in the way, at its line and with its cure."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from engine_pins.findings import CouldNotLook, Finding, InputError, Location, bad_input
from engine_pins.formats.pyproject import table_at
from engine_pins.formats.text import absolute, read_text
from engine_pins.formats.urls import index_address, without_login
from engine_pins.index.urls import is_local, local_path
from engine_pins.index.view import IndexView, PackageIndex
from engine_pins.resolve.failures import SeveralDefaults, TwoSources, Unreachable
from engine_pins.workspace.files import Files
from engine_pins.workspace.inputs import read_inputs
from engine_pins.workspace.model import LockSpec
from engine_pins.workspace.sources.uv_project import local_projects
from engine_pins.workspace.sources.uv_settings import read_settings


@contextmanager
def true_obstacles(spec: LockSpec, files: Files, view: IndexView) -> Iterator[None]:
    """uv's own complaints name no file, and often not the cause."""
    try:
        yield
    except Unreachable as failure:
        raise _index_down(failure, spec, files, view) from failure
    except TwoSources as failure:
        if findings := _two_spellings(failure, spec, files):
            raise InputError(*findings) from failure
        raise
    except InputError as error:
        causes = list(_absent_folders(spec, files, error.problems[0].message))
        if isinstance(error, SeveralDefaults):
            causes += _default_lines(spec, files)
        placed = [problem for problem in error.problems if problem.path]
        if not causes and not placed:
            here = spec.origin
            placed = [
                replace(problem, path=here.path, line=here.line) for problem in error.problems
            ]
        raise InputError(*causes, *placed) from error


def place_of(index: PackageIndex, files: Files) -> str:
    """Where an index is set, for a message: `pyproject.toml:12`, or `UV_INDEX`."""
    if index.origin is None:
        return "uv's default"
    if isinstance(index.origin.place, str):
        return index.origin.place
    path = index.origin.place
    lines = _lines_with(index.written or index.address, path)
    return _shown(Location(path, lines[0] if lines else None), files)


def _index_down(
    failure: Unreachable, spec: LockSpec, files: Files, view: IndexView
) -> CouldNotLook:
    url = without_login(failure.url or "")
    # The longest address first, since one index may lie below another.
    for index in sorted(view.all_indexes, key=lambda index: -len(index.address)):
        if f"{url}/".startswith(f"{index.address}/"):
            what = f"the index {index} ({place_of(index, files)})"
            cause = failure.cause.replace(index.address, str(index))
            return CouldNotLook(what, f"uv can't read it ({cause}); {_cure(failure)}")
    source = url.removeprefix("git+").partition("@")[0]
    for path in _declaring_files(spec, files) if source else ():
        if lines := _lines_with(source, path):
            what = f"{source} ({_shown(Location(path, lines[0]), files)})"
            return CouldNotLook(what, f"uv can't read it ({failure.cause}); {_cure(failure)}")
    return failure


def _cure(failure: Unreachable) -> str:
    if re.search(r"\b40[13]\b|authentication", failure.cause):
        return "give uv a login for it"
    if "certificate" in failure.cause:
        return "name its authority in SSL_CERT_FILE, or set UV_SYSTEM_CERTS=1"
    return "run this again from where it can be reached"


def _two_spellings(failure: TwoSources, spec: LockSpec, files: Files) -> list[Finding]:
    """A finding at each line that sends the package somewhere, which names the others."""
    places: dict[Location, str] = {}
    for url in failure.urls:
        # A closing quote tells `.../cu129` from `.../cu129/`.
        for text in (f'{url}"', f"{url}'", index_address(url).removeprefix("git+")):
            found = [
                Location(path, line)
                for path in _declaring_files(spec, files)
                for line in _lines_with(text, path)
            ]
            if fresh := [place for place in found if place not in places]:
                places[fresh[0]] = url
                break
    findings = []
    for place, url in places.items() if len(places) > 1 else ():
        others = [f"{it} at {_shown(at, files)}" for at, it in places.items() if at != place]
        message = f"{failure.package} comes from {url} here, and from {' and '.join(others)}"
        hint = "uv takes one source for a package: make the lines agree"
        finding = bad_input(place.path, place.line, message, hint)
        findings.append(replace(finding, package=failure.package))
    return findings


def _default_lines(spec: LockSpec, files: Files) -> Iterator[Finding]:
    lines = [it for it in read_inputs(spec, files).options if it.name == "--index-url"]
    for line in lines if len(lines) > 1 else ():
        others = [f"{it.written} at {_shown(Location(it.path, it.line), files)}" for it in lines]
        del others[lines.index(line)]
        message = f"the default index is {line.written} here, and {' and '.join(others)}"
        yield bad_input(line.path, line.line, message, "uv takes one: keep one of the lines")


def _absent_folders(spec: LockSpec, files: Files, complaint: str) -> Iterator[Finding]:
    """A local project that is missing fails every resolve, whatever uv goes on to say."""
    named: set[Path] = set()
    for folder, place in _local_sources(spec, files):
        is_empty = folder.is_dir() and not any(folder.iterdir())
        submodule = _submodule_around(folder, files) if is_empty or not folder.exists() else None
        if submodule and submodule not in named:
            named.add(submodule)
            message = f"the submodule {files.name(submodule)} is not checked out, and uv needs it"
            hint = "run `git submodule update --init --recursive`"
            yield bad_input(place.path, place.line, message, hint)
        elif not submodule and not folder.exists() and folder.as_uri() in complaint:
            message = f"{files.name(folder)} is not there, and uv needs it"
            yield bad_input(place.path, place.line, message, "put it there, or correct the path")


def _local_sources(spec: LockSpec, files: Files) -> Iterator[tuple[Path, Location]]:
    """The paths in `[tool.uv.sources]`, in workspaces and in requirements."""
    for path in _projects(spec, files):
        settings = read_settings(path, files)
        written = list(table_at(settings, "workspace").get("members", ()))
        for value in table_at(settings, "sources").values():
            sources = value if isinstance(value, list) else [value]
            written += [it["path"] for it in sources if isinstance(it, dict) and "path" in it]
        for word in map(str, written):
            lines = _lines_with(f'{word}"', path) or _lines_with(word, path)
            place = Location(path, lines[0] if lines else None)
            matches = list(path.parent.glob(word)) if "*" in word else []
            for folder in matches or [absolute(word.partition("*")[0], path.parent)]:
                yield folder, place
    with suppress(InputError):
        base = spec.folder or files.root
        for entry in read_inputs(spec, files).requirements:
            if entry.url and (is_local(entry.url) or "://" not in entry.url):
                folder = local_path(entry.url) if is_local(entry.url) else Path(entry.url)
                yield absolute(folder, base), Location(entry.path, entry.line)


def _submodule_around(path: Path, files: Files) -> Path | None:
    """The submodule that would hold this path, if it has no files."""
    for folder in path.parents:
        if files.exists(listing := folder / ".gitmodules"):
            content = files.text(listing).content
            for name in re.findall(r'(?m)^\s*path\s*=\s*"?(.*?)"?\s*$', content):
                submodule = absolute(name, folder)
                is_empty = not submodule.is_dir() or not any(submodule.iterdir())
                if path.is_relative_to(submodule) and is_empty:
                    return submodule
    return None


def _projects(spec: LockSpec, files: Files) -> list[Path]:
    own = [path for path in spec.requirements if path.name == "pyproject.toml"]
    paths = [folder / "pyproject.toml" for folder in local_projects(own, files)]
    return list(filter(files.exists, paths))


def _declaring_files(spec: LockSpec, files: Files) -> list[Path]:
    paths = [*_projects(spec, files), *spec.requirements, *spec.constraints, *spec.overrides]
    return list(filter(files.exists, dict.fromkeys(paths)))


def _lines_with(text: str, path: Path) -> list[int]:
    """In the file as the user sees it: what a bump has staged may have more lines."""
    lines = read_text(path).content.splitlines() if path.is_file() else []
    numbered = enumerate(lines, start=1)
    return [number for number, line in numbered if text in line and line.lstrip()[:1] != "#"]


def _shown(place: Location, files: Files) -> str:
    name = files.name(place.path) if place.path.is_relative_to(files.root) else str(place.path)
    return f"{name}:{place.line}" if place.line else name
