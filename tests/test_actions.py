"""The scheduled workflow's own shell steps, against a bare repository and a stand-in for `gh`."""

import os
import shutil
import subprocess

import pytest
import yaml
from support.scenario import EMPTY_INPUTS, ONE_DEPSET, publish
from support.shared import REPOSITORY

pytestmark = pytest.mark.skipif(not shutil.which("jq"), reason="the workflow needs jq")

GH = """#!/bin/sh
[ "$1" = auth ] || printf "%s\\n" "$@" >> "$RUNNER_TEMP/gh.log"
"""


def run_workflow(project, temp):
    job = yaml.safe_load((REPOSITORY / "hooks/github-actions-bump.yml").read_text())["jobs"]["bump"]
    exported = temp / "env"
    exported.write_text("")
    environment = {**os.environ, "ENGINE": "app", "RUNNER_TEMP": temp, "GITHUB_ENV": exported}
    environment["PATH"] = f"{temp}{os.pathsep}{environment['PATH']}"
    for step in job["steps"]:
        environment.update(line.split("=", 1) for line in exported.read_text().splitlines())
        if "name" in step and ("if" not in step or environment["VERSION"]):
            command = ["bash", "-e", "-c", step["run"]]
            subprocess.run(command, cwd=project.root, env=environment, check=True)


def test_it_opens_one_pull_request_from_the_report(project, index, tmp_path):
    def git(*arguments):
        command = ["git", "-c", "user.name=test", "-c", "user.email=t@example.org", *arguments]
        return subprocess.check_output(command, cwd=project.root, text=True)

    publish(index, {"app 1": [], "app 2": []})
    project.write({"depsets/pins.toml": ONE_DEPSET, **EMPTY_INPUTS, "app.in": "app==1"})
    project.pins("compile")
    git("init", "--bare", tmp_path / "origin")
    git("init", "--initial-branch=main")
    git("remote", "add", "origin", tmp_path / "origin")
    git("add", ".")
    git("commit", "-m", "Start")
    (tmp_path / "gh").write_text(GH)
    (tmp_path / "gh").chmod(0o755)

    run_workflow(project, tmp_path)
    git("switch", "main")
    run_workflow(project, tmp_path)

    assert git("show", "origin/pins/app-2:app.in") == "app==2"
    *arguments, body = (tmp_path / "gh.log").read_text().splitlines()
    assert arguments.count("create") == 1
    assert body == str(tmp_path / "report.md")
    assert "app" in (tmp_path / "report.md").read_text()
