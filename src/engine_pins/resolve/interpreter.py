"""The Python that `uv lock` runs with. The lock is the same for any that the project allows."""

import os
import platform
import sys
from contextlib import suppress
from pathlib import Path

from engine_pins.findings import InputError
from engine_pins.formats.entry import specifier_set
from engine_pins.formats.toml import KeyLines
from engine_pins.resolve.uv import Uv
from engine_pins.workspace.files import Files
from engine_pins.workspace.repository_python import requires_python


def interpreter_for(project: Path, files: Files, uv: Uv) -> str | None:
    """None if this machine has no such Python."""
    if project not in uv.interpreters:
        uv.interpreters[project] = _find(project, requires_python(project, files) or "", uv)
    return uv.interpreters[project]


def missing_python(project: Path, files: Files) -> InputError:
    line = KeyLines(files.text(project)).line(("project", "requires-python"))
    allowed = requires_python(project.parent, files)
    message = f"`uv lock` needs a Python {allowed}; none is installed, and uv could fetch none"
    return InputError.at(project, line, message, f"run `uv python install '{allowed}'`")


def _find(project: Path, allowed: str, uv: Uv) -> str | None:
    # A build without isolation needs what is installed in the project's own environment.
    environment = project / uv.access.environ.get("UV_PROJECT_ENVIRONMENT", ".venv")
    own = _ask_uv(str(environment), uv) if environment.is_dir() else None
    if own and _is_allowed(_ask_uv(own, uv, "--show-version") or "", allowed):
        return own
    if _is_allowed(platform.python_version(), allowed):
        return sys.executable
    return _ask_uv(allowed, uv, "--system")


def _ask_uv(request: str, uv: Uv, *flags: str) -> str | None:
    arguments = ["python", "find", "--no-project", *flags, "--", request]
    with suppress(InputError):
        return uv.run(arguments, cwd=uv.access.root, environment={"PATH": _past_shims(uv)}).strip()
    return None


def _past_shims(uv: Uv) -> str:
    """PATH, with all the Pythons of pyenv and the like in the place of their shims.

    A shim fails unless its version is the selected one.
    """
    folders: list[str] = []
    for folder in map(Path, os.get_exec_path(dict(uv.access.environ))):
        if folder.name == "shims":
            for pattern in ("versions/*/bin", "installs/python/*/bin"):
                folders += sorted(map(str, folder.parent.glob(pattern)), reverse=True)
        else:
            folders.append(str(folder))
    return os.pathsep.join(folders)


def _is_allowed(version: str, allowed: str) -> bool:
    try:
        return specifier_set(allowed).contains(version.rstrip("+"), prereleases=True)
    except ValueError:
        return True  # uv will refuse the specifier in its own words.
