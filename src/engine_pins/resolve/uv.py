"""The one place that runs uv, and that tells a conflict from an index it could not read."""

import os
import re
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from engine_pins.findings import CouldNotLook, InputError, PinsError, redact
from engine_pins.index.access import Access

# uv exits 1 for all of these, as it does for a conflict, so only its words tell them apart.
_CACHE_MISS = (
    r"network (?:was|is) disabled|connectivity is disabled|not found in the cache"
    r"|needs to be downloaded from a registry"
)
_INDEX_FAULT = (
    r"Failed to fetch|Failed to download(?! and build)|Request failed|error sending request"
    r"|could not be queried|\b40[13] (?:Unauthorized|Forbidden)|HTTP status|Git operation failed"
    r"|error decoding response body|Received some unexpected|timed out|network timeout"
    r"|Failed to (?:unzip|extract)|Unsupported `Content-Type`|Missing `Content-Type`"
)
_CONFLICT = r"No solution found|Failed to (?:download and )?build|conflicting URLs"
_MAX_QUOTED = 900


class NoSolution(PinsError):
    def __init__(self, explanation: str) -> None:
        super().__init__(explanation)
        self.explanation = explanation

    @property
    def quoted(self) -> str:
        """For a message. A long explanation keeps its start and its conclusion."""
        text, half = self.explanation, _MAX_QUOTED // 2
        if len(text) > _MAX_QUOTED:
            text = f"{text[:half]} ... {text[-half:]}"
        return f"uv says:\n{text}"


class Uv:
    def __init__(self, access: Access) -> None:
        self.access = access
        # Found now, because `find_uv_bin` is not safe to call from two threads.
        self._executable = _find_uv()
        self.yanked: dict[tuple[str, str], str] = {}
        """uv's warnings so far, by name and version."""
        self._running: set[subprocess.Popen[bytes]] = set()
        self._guard = threading.Lock()
        self._stopped = False

    def run(
        self,
        arguments: Sequence[str],
        *,
        cwd: Path,
        stdin: str | None = None,
        project_settings: bool = False,
        offline: bool = False,
        environment: Mapping[str, str] | None = None,
    ) -> str:
        """Return uv's stdout. With `project_settings`, uv reads its own configuration files."""
        command = [self._executable, "--color", "never", "--no-progress"]
        command += [] if project_settings else ["--no-config"]
        variables = self.access.uv_environment(project_settings=project_settings)
        variables |= {**(environment or {}), "UV_NO_WRAP": "1"}
        variables["PATH"] = _with_our_python(variables.get("PATH"))
        if offline or self.access.offline:
            variables["UV_OFFLINE"] = "1"
        process = self._start([*command, *arguments], cwd, variables)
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
        messages = stderr.decode(errors="replace")
        if process.returncode:
            raise _failure(messages, process.returncode)
        for name, version, why in re.findall(r"`([\w.-]+)==([^`]+)` is yanked(.*)", messages):
            self.yanked[name, version] = why
        return stdout.decode(errors="replace")

    def stop(self) -> None:
        """End every running uv, and start no more: threads get no Ctrl-C of their own."""
        with self._guard:
            self._stopped = True
            for process in self._running:
                process.kill()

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


def interpreter_arguments(python: str | None) -> list[str]:
    """Resolve for this Python version without searching the machine for an interpreter."""
    return ["--python", sys.executable, *(["--python-version", python] if python else [])]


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


def _failure(stderr: str, code: int) -> PinsError:
    start = re.search(r"(?m)^(?:error:|\s*\N{MULTIPLICATION SIGN})", stderr)
    text = redact(stderr[start.start() :] if start else stderr)
    text = re.sub(r"(?m)^\W*(?:error|cause|Caused by): |^[ \u00d7\u2500-\u25ff]+", "", text)
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    brief = "; ".join(dict.fromkeys(lines))[:600] or f"uv ended with code {code}"
    if re.search(_CACHE_MISS, text):
        return CouldNotLook("the resolve", f"uv's cache lacks what it needs offline: {brief}")
    if re.search(_INDEX_FAULT, text) and "Build backend failed" not in text:
        return CouldNotLook("the resolve", f"uv could not read the index: {brief}")
    if re.search(_CONFLICT, text):
        return NoSolution("\n".join(line for line in lines if "No solution found" not in line))
    if code < 0:
        return CouldNotLook("the resolve", f"uv was ended by signal {-code}")
    return InputError.at(None, None, f"uv refused its input: {brief.partition('; Usage:')[0]}")
