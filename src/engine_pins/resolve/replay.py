"""What it takes to run another tool's command on the staged files, whichever the tool."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from engine_pins.formats.locks import parse_lock
from engine_pins.formats.text import Text, printable, to_lf
from engine_pins.index.view import IndexView
from engine_pins.resolve.problem import any_goes_back
from engine_pins.resolve.uv import Uv
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import LockSpec
from engine_pins.workspace.project_inputs import needs_a_build
from engine_pins.workspace.sources.draft import path_of
from engine_pins.workspace.sources.uv_project import local_projects
from engine_pins.workspace.sources.uv_settings import read_settings


def with_current_pages(
    run: Callable[[list[str]], str], spec: LockSpec, files: Files, uv: Uv
) -> str:
    """Call `run`, which takes more flags for uv and gives the lock's text."""

    def went_back(content: str) -> bool:
        old = files.lock(spec.output)
        if old is None or content == to_lf(files.text(spec.output).content):
            return False
        return any_goes_back(old.entries, parse_lock(content.encode(), spec.output).entries)

    return uv.with_current_pages(run, went_back, once_for=spec.output)


def like_the_old_lock(content: str, spec: LockSpec, files: Files) -> bytes:
    """In its encoding and newlines."""
    old = files.text(spec.output) if files.exists(spec.output) else Text("")
    return old.encode(to_lf(content).replace("\n", old.newline))


def as_uv_reads(path: Path, files: Files) -> bytes:
    """In UTF-8 with LF newlines, however it was saved."""
    return printable(to_lf(files.text(path).content)).encode()


def built_folders(projects: Iterable[Path], files: Files) -> list[Path]:
    """Of these project files and their path sources, the folders that uv may have to build."""
    return [folder for folder in local_projects(projects, files) if needs_a_build(folder, files)]


def paths_in_settings(spec: LockSpec, view: IndexView, files: Files) -> Iterator[Path]:
    """uv's settings, and what they name by a path that climbs: sources, and folders of wheels."""
    projects = [path for path in spec.requirements if path.name == "pyproject.toml"]
    for path in filter(files.exists, [*projects, *filter(None, [view.settings_file])]):
        yield path
        values: list[object] = [read_settings(path, files)]
        for value in values:
            if isinstance(value, dict):
                values += value.values()
            elif isinstance(value, list):
                values += value
            elif isinstance(value, str) and value.startswith(".."):
                yield path_of(value, path.parent)
