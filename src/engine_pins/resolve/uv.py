"""The one place that runs uv."""

import logging
import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from engine_pins.findings import InputError, redact
from engine_pins.formats.target import Target
from engine_pins.index.access import Access
from engine_pins.resolve.failures import NoSolution, OtherUvRequired, failure_of

if TYPE_CHECKING:
    from engine_pins.index.client import Index

__all__ = ["NoSolution", "Uv"]

_log = logging.getLogger(__name__)
_Result = TypeVar("_Result")


class Uv:
    """Runs uv with this user's access to the indexes. Safe to share between threads."""

    def __init__(self, access: Access) -> None:
        self.access = access
        self.yanked: dict[tuple[str, str], str] = {}
        """uv's warnings so far, by name and version."""
        self.interpreters: dict[Path, str | None] = {}
        """The Python that `uv lock` gets, by project."""
        self.fitting_targets: dict[Path, Target] = {}
        """By lock, the target that was found for one that names none."""
        # Found now, because `find_uv_bin` is not safe to call from two threads.
        self._executable = _find_uv()
        self._index: Index | None = None
        self._distrusts_cache = access.fresh
        self._refreshed: set[Path] = set()
        self._running: set[subprocess.Popen[bytes]] = set()
        self._guard = threading.Lock()
        self._stopped = False

    @property
    def index(self) -> "Index":
        """Our own client, for what uv doesn't tell."""
        from engine_pins.index.client import Index

        with self._guard:
            self._index = self._index or Index(self.access)
            return self._index

    def run(
        self,
        arguments: Sequence[str],
        *,
        cwd: Path,
        stdin: str | None = None,
        project_settings: bool = False,
        offline: bool = False,
        environment: Mapping[str, str] | None = None,
        may_download_python: bool = False,
    ) -> str:
        """Return uv's stdout. With `project_settings`, uv reads its own files and variables."""
        variables = self.access.uv_environment(project_settings=project_settings)
        variables |= {**(environment or {}), "UV_NO_WRAP": "1"}
        variables["PATH"] = _with_our_python(variables.get("PATH"))
        if offline:
            variables["UV_OFFLINE"] = "1"
        if not may_download_python:
            variables["UV_PYTHON_DOWNLOADS"] = "never"
        words = [*arguments] if project_settings else ["--no-config", *arguments]
        try:
            return self._run(self._executable, words, cwd, stdin, variables)
        except OtherUvRequired:
            users_own = _users_uv(self._executable)
            if users_own is None:
                raise
            return self._run(users_own, words, cwd, stdin, variables)

    def with_current_pages(
        self,
        resolve: Callable[[list[str]], _Result],
        went_back: Callable[[_Result], bool],
        once_for: Path | None = None,
    ) -> _Result:
        """Call `resolve`, which takes more flags for uv, so that no cached page sways it.

        A page that uv may still keep can lack a new release. That matters in a search for new
        ones, and else only if the resolve fails or takes a pin back. With `once_for`, the pages
        of that lock are fetched in only one successful resolve of the run.
        """
        if self.access.offline or once_for in self._refreshed:
            return resolve([])
        if not self._distrusts_cache:
            with suppress(NoSolution):
                result = resolve([])
                if not went_back(result):
                    return result
            self._distrusts_cache = True
        result = resolve(["--refresh"])
        if once_for:
            self._refreshed.add(once_for)
        return result

    def stop(self) -> None:
        """End every running uv, and start no more: threads get no Ctrl-C of their own."""
        with self._guard:
            self._stopped = True
            for process in self._running:
                process.kill()

    def _run(
        self, program: str, words: list[str], cwd: Path, stdin: str | None, env: dict[str, str]
    ) -> str:
        started = time.perf_counter()
        process = self._start([program, "--color", "never", "--no-progress", *words], cwd, env)
        try:
            stdout, stderr = process.communicate((stdin or "").encode())
        except BaseException:
            process.kill()
            process.wait()
            raise
        finally:
            with self._guard:
                self._running.discard(process)
        if self._stopped:
            raise KeyboardInterrupt
        seconds = time.perf_counter() - started
        shown = shlex.join(map(redact, [*words, *["--offline"] * (env["UV_OFFLINE"] == "1")]))
        _log.info("uv %s (exit %d, %.2f s)", shown, process.returncode, seconds)
        messages = stderr.decode(errors="replace")
        if process.returncode:
            raise failure_of(messages, process.returncode)
        for name, version, why in re.findall(r"`([\w.-]+)==([^`]+)` is yanked(.*)", messages):
            self.yanked[name, version] = why
        return stdout.decode(errors="replace")

    def _start(
        self, command: list[str], cwd: Path, variables: dict[str, str]
    ) -> "subprocess.Popen[bytes]":
        with self._guard:
            if self._stopped:
                raise KeyboardInterrupt
            pipe = subprocess.PIPE
            try:
                process = subprocess.Popen(
                    command, cwd=cwd, env=variables, stdin=pipe, stdout=pipe, stderr=pipe
                )
            except OSError as error:
                message = f"can't run uv at {command[0]}: {error.strerror}"
                raise InputError.at(None, None, message, "check PINS_UV") from error
            self._running.add(process)
            return process


def _with_our_python(path: str | None) -> str:
    """uv needs a Python even to resolve, and `uv lock` one outside a virtual environment."""
    folder = sys.base_prefix if os.name == "nt" else os.path.join(sys.base_prefix, "bin")
    return os.pathsep.join(filter(None, (path, folder)))


def _find_uv() -> str:
    if named := os.environ.get("PINS_UV"):
        return named
    from uv import find_uv_bin

    try:
        return find_uv_bin()
    except FileNotFoundError as error:
        hint = "reinstall engine-pins, or name a uv in PINS_UV"
        raise InputError.at(None, None, "can't find uv", hint) from error


def _users_uv(ours: str) -> str | None:
    """The first uv on PATH that isn't the one that came with `pins`."""
    if os.environ.get("PINS_UV"):
        return None
    for folder in os.get_exec_path():
        found = shutil.which("uv", path=folder) if os.path.isabs(folder) else None
        if found and not os.path.samefile(found, ours):
            return found
    return None
