"""`pins` as users get it: built, installed elsewhere, and run outside the checkout."""

import json
import shutil
import subprocess
import sys

import pytest
from support.scenario import EMPTY_INPUTS, ONE_DEPSET, publish
from support.shared import REPOSITORY
from uv import find_uv_bin


def run(*command, cwd):
    return subprocess.run(command, cwd=cwd, check=True, capture_output=True, text=True).stdout


def source_copy(folder):
    shutil.copytree(
        REPOSITORY / "src", folder / "src", ignore=shutil.ignore_patterns("__pycache__")
    )
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(REPOSITORY / name, folder)
    return folder


def as_wheel(source):
    run(find_uv_bin(), "build", "--wheel", "--python", sys.executable, cwd=source)
    return next(source.glob("dist/*.whl"))


def as_git_url(source):
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for arguments in (["init"], ["add", "."], [*author, "commit", "-m", "Source"]):
        run("git", *arguments, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.network
@pytest.mark.parametrize("package", [as_wheel, as_git_url])
def test_an_installed_copy_bumps_as_the_checkout_does(package, project, tmp_path, request):
    uv, environment = find_uv_bin(), tmp_path / "environment"
    run(uv, "venv", "--python", sys.executable, environment, cwd=tmp_path)
    requirement = package(source_copy(tmp_path / "source"))
    run(uv, "pip", "install", "--python", environment, requirement, cwd=tmp_path)
    pins = next(environment.glob("*/pins*"))

    index = request.getfixturevalue("index")
    publish(index, {"vllm 1": ["lib"], "vllm 2": ["lib>=2"], "lib 1": [], "lib 2": []})
    project.write({"depsets/pins.toml": ONE_DEPSET, **EMPTY_INPUTS})
    project.write({"app.in": "vllm==1\n", "base.txt": "lib==1\n"})
    run(pins, "compile", cwd=project.root)
    bump = ["bump", "vllm", "2", "--dry-run"]

    installed = json.loads(run(pins, *bump, "--format", "json", cwd=project.root))

    assert installed == project.json(*bump).json
    assert [finding["package"] for finding in installed["findings"]] == ["lib"]
