"""Running `uv lock` on the staged files."""

import re
from collections.abc import Sequence

from engine_pins.findings import CouldNotLook, InputError
from engine_pins.index.gather import gather_view
from engine_pins.index.view import IndexView
from engine_pins.resolve import replay
from engine_pins.resolve.interpreter import interpreter_for, missing_python
from engine_pins.resolve.mirror import mirror_of
from engine_pins.resolve.obstacles import true_obstacles
from engine_pins.resolve.uv import Uv
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import LockSpec
from engine_pins.workspace.repository_python import requires_python

_NO_PYTHON = (
    r"No interpreter found|No download found"
    r"|Failed to (?:download|install) (?:(?!`)|`\S*\bcpython-\d)"
)


def lock_project(spec: LockSpec, files: Files, uv: Uv, flags: Sequence[str] = ()) -> bytes:
    """The new uv.lock, in the old one's encoding and newlines. Raises NoSolution."""
    view = gather_view(spec, files, uv.access.environ)
    with true_obstacles(spec, files, view):
        content = _run(spec, view, files, uv, flags)
    return replay.like_the_old_lock(content, spec, files)


def _run(spec: LockSpec, view: IndexView, files: Files, uv: Uv, flags: Sequence[str]) -> str:
    folder = spec.output.parent
    paths = (*spec.requirements, spec.output, *filter(None, [view.settings_file]))
    contents = {path: replay.as_uv_reads(path, files) for path in paths if files.exists(path)}
    reach = [files.root, *paths, *replay.paths_in_settings(spec, view, files)]
    built = replay.built_folders(spec.requirements, files)
    python = interpreter_for(folder, files, uv)

    def lock(more_flags: list[str]) -> str:
        asked_for = python or requires_python(folder, files)
        with mirror_of(reach, files.changed | contents, [spec.output], built) as mirror:
            uv.run(
                ["lock", f"--python={asked_for}", *dict.fromkeys([*flags, *more_flags])],
                cwd=mirror.path(folder),
                project_settings=True,
                may_download_python=python is None,
            )
            return mirror.with_real_paths(mirror.path(spec.output).read_text(encoding="utf-8"))

    try:
        return replay.with_current_pages(lock, spec, files, uv)
    except (InputError, CouldNotLook) as error:
        if python is None and re.search(_NO_PYTHON, str(error)):
            raise missing_python(spec.origin.path, files) from error
        raise
