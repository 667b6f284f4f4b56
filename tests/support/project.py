"""A folder of user files, and `pins` run in it as a real process."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

from support.warm_start import run_forked


@dataclass
class Run:
    code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)

    @property
    def findings(self):
        return self.json["findings"]

    @property
    def codes(self):
        return sorted(finding["code"] for finding in self.findings)


def run_cold(arguments, folder, environment):
    command = [sys.executable, "-m", "engine_pins", *arguments]
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, encoding="utf-8", check=False
    )
    return done.returncode, done.stdout, done.stderr


class Project:
    def __init__(self, root):
        self.root = Path(root)
        self.root.mkdir(parents=True, exist_ok=True)

    def write(self, files):
        """Text is dedented; bytes are written as they are."""
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            data = content if isinstance(content, bytes) else dedent(content).lstrip("\n").encode()
            path.write_bytes(data)
        return self

    def read(self, name):
        return (self.root / name).read_text(encoding="utf-8")

    def snapshot(self):
        """Every file's bytes, to show that a command changed nothing."""
        paths = (path for path in self.root.rglob("*") if path.is_file())
        return {path.relative_to(self.root).as_posix(): path.read_bytes() for path in paths}

    def pins(self, *arguments, env=None):
        # Python reads its own variables only when it starts.
        needs_new_python = any(name.startswith("PYTHON") for name in env or {})
        start = run_cold if needs_new_python or not hasattr(os, "fork") else run_forked
        run = Run(*start(list(map(str, arguments)), self.root, {**os.environ, **(env or {})}))
        assert "Traceback" not in run.stderr, run.stderr
        return run

    def json(self, *arguments, env=None):
        return self.pins(*arguments, "--format", "json", env=env)
