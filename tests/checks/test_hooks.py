"""The published hooks, under the real pre-commit and git."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from support.shared import REPOSITORY

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="runs shell scripts")


@pytest.fixture(autouse=True)
def pins_on_the_path(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "pre-commit"))


@pytest.fixture
def hooked(project, git, tmp_path):
    """Publish this checkout as a repository, and install one of its hooks in the project."""

    def install(hook, sources=()):
        published = tmp_path / "published"
        published.mkdir()
        for name in (".pre-commit-hooks.yaml", *sources):
            copy = shutil.copytree if (REPOSITORY / name).is_dir() else shutil.copy
            copy(REPOSITORY / name, published / name)
        for step in (["init"], ["add", "."], ["commit", "-m", "release"]):
            git(*step, cwd=published)
        revision = git("rev-parse", "HEAD", cwd=published).stdout.strip()
        config = {"repos": [{"repo": str(published), "rev": revision, "hooks": [hook]}]}
        project.write({".pre-commit-config.yaml": yaml.safe_dump(config)})
        git("init")
        command = [sys.executable, "-m", "pre_commit", "install"]
        subprocess.run(command, cwd=project.root, capture_output=True, check=True)

        def commit():
            git("add", "-A")
            done = git("commit", "-m", "change", check=False)
            return done.returncode, done.stdout + done.stderr

        return commit

    return install


@pytest.mark.parametrize(
    ("language", "sources"),
    [
        ("system", ()),
        pytest.param("python", ("pyproject.toml", "README.md", "src"), marks=pytest.mark.network),
    ],
)
def test_the_check_hook_stops_a_stale_lock_and_a_deleted_input(native, hooked, language, sources):
    project = native()
    commit = hooked({"id": "pins-check", "language": language}, sources)
    code, said = commit()
    assert code == 0, said
    assert "Passed" in said

    project.write({"app.in": "app\nsix\n"})
    code, said = commit()
    assert (code, "error[stale-lock] six" in said) == (1, True)

    (project.root / "app.in").unlink()
    code, said = commit()
    assert (code, "no such file: app.in" in said) == (1, True)


def test_the_compile_hook_rewrites_a_stale_lock(native, index, hooked):
    index.add("app", "1.0")
    project = native()
    commit = hooked({"id": "pins-compile", "language": "system"})
    assert commit()[0] == 1
    assert "lib" not in project.read("lock.txt")
    assert commit()[0] == 0


def test_the_pre_hook_strips_overridden_constraints(project):
    project.write({"base pins.txt": "lib==1\n    # via app\nsix==1\n", "o.txt": "Lib==2\n"})
    arguments = ["base pins.txt", "--overrides", "o.txt", "-o", "build/c.txt"]
    script = REPOSITORY / "hooks" / "strip-constraints.sh"
    subprocess.run([script, *arguments], cwd=project.root, check=True)
    assert project.read("build/c.txt") == "six==1\n"


def test_the_actions_example_uses_real_options(native, index, git, project):
    index.add("app", "1.0", ["lib<2"])
    index.add("lib", "2.0")
    native()
    for step in (["init"], ["add", "."], *[["commit", "--allow-empty", "-m", "step"]] * 2):
        git(*step)
    workflow = yaml.safe_load((REPOSITORY / "hooks" / "github-actions.yml").read_text())
    lines = [step.get("run", "").split() for step in workflow["jobs"]["check"]["steps"]]
    diff, check = (project.pins(*words[1:]) for words in lines if words[:1] == ["pins"])
    assert (diff.code, check.code) == (0, 1)
    assert "::error file=lock.txt,line=3,title=requirement-violated::" in check.stdout
