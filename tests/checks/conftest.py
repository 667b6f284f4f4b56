import subprocess

import pytest
from click.testing import CliRunner
from support.project import Run

from engine_pins.cli.main import main


@pytest.fixture
def pins(project):
    """Run a command in this process, which is many times quicker than starting one."""

    def run(command, *arguments, format="json"):
        words = [command, "-C", str(project.root), "--format", format, *map(str, arguments)]
        result = CliRunner().invoke(main, words, catch_exceptions=False)
        return Run(result.exit_code, result.stdout, result.stderr)

    return run


@pytest.fixture
def native(project):
    """Write a workspace of one lock, lock.txt. Settings and files add to it or replace."""

    def write(files=(), settings="", platform="x86_64-manylinux_2_28"):
        config = f"""
[defaults]
python = "3.12"
platform = "{platform}"
constraints = ["constraints.txt"]
repins = ["repins.txt"]
bounds = ["bounds.txt"]
overrides = ["overrides.txt"]
{"" if "hashes" in settings else "hashes = false"}

[depsets.app]
requirements = ["app.in"]
output = "lock.txt"
{settings}
"""
        empty = dict.fromkeys(("constraints.txt", "repins.txt", "bounds.txt", "overrides.txt"), "")
        usual = {
            "app.in": "app\n",
            "lock.txt": "app==1.0\n    # via -r app.in\nlib==2.0\n    # via app\n",
        }
        return project.write({"depsets/app.toml": config, **empty, **usual, **dict(files)})

    return write


@pytest.fixture
def git(project):
    def run(*arguments, cwd=project.root, check=True):
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        command = ["git", *identity, *arguments]
        return subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=check)

    return run
