"""Attempts to get a stale pass out of a remembered verdict."""

import os
import shutil
import subprocess
import sys
import time

import pytest
from support.other_tools import uv
from support.project import Project

from engine_pins.checks import remembered, run

DEPSET = '[depsets.a]\nrequirements = ["app.in"]\noutput = "lock.txt"\nhashes = false\n'
LOCK = "vllm==1.0\n    # via -r app.in\n"


@pytest.fixture
def judged(monkeypatch):
    """Grows with each run that judges the locks, and doesn't recall a verdict."""
    runs = []
    monkeypatch.setattr(run, "CHECKS", (*run.CHECKS, lambda scope: runs.append(scope) or ()))
    return runs


@pytest.fixture
def passed(native, pins):
    project = native({"app.in": "vllm\n-r more.in\n", "more.in": "", "lock.txt": LOCK})
    assert pins("check", "--strict").code == 0
    return project


def test_a_verdict_is_recalled_whole_also_in_a_copy(passed, pins, judged, tmp_path):
    passed.write({"Dockerfile": "FROM vllm/vllm-openai:v0.9\n", "lock.txt": "vllm==1.0\n"})
    first = pins("check")
    assert (first.codes, len(first.json["unchecked"])) == (["version-drift"], 1)
    passed.write({"main.py": "print()\n"})
    copy = shutil.copytree(passed.root, tmp_path / "elsewhere")
    assert pins("check").json == pins("check", "-C", copy).json == first.json
    assert pins("check", "--strict").code == 1
    assert len(judged) == 1


@pytest.mark.parametrize("is_native", [False, True])
def test_each_file_that_a_run_touches_counts(
    project, index, pins, monkeypatch, tmp_path, is_native
):
    """Damage each, or make it where it was absent. A fresh cache gives the right answer."""
    index.add("vllm", "1.0")
    table = '[project]\nname = "{}"\nversion = "1"\nrequires-python = ">=3.11"\n'
    sources = 'dependencies = ["vllm", "part"]\n[tool.uv.sources]\npart = { path = "../part" }'
    project.write(
        {
            "one/pyproject.toml": table.format("one") + sources,
            "part/pyproject.toml": table.format("part"),
            "app.in": "vllm\n./part\n-c limits.txt\n",
            "limits.txt": "vllm<2\n",
            "serve": "#!/bin/sh\npip install vllm==1.0\n",
        }
    )
    if is_native:
        assert project.write({"depsets/a.toml": DEPSET}) and pins("compile").code == 0
    else:
        uv(project.root, "pip compile app.in -o lock.txt")
        uv(project.root / "one", "lock")
    touched, real_stat = set(), os.stat

    def stat(path, **options):
        touched.add(str(path))
        return real_stat(path, **options)

    with monkeypatch.context() as patch:
        patch.setattr(os, "stat", stat)
        assert pins("check", "--strict").code == 0
    homes = (str(project.root), os.environ["HOME"] + "/.config")
    paths = [path for path in touched if path.startswith(homes) and not os.path.isdir(path)]
    outcomes = set()
    for path in (project.root / path for path in sorted(paths)):
        original = path.read_bytes() if path.exists() else None
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes((original or b"") + b"\nvllm==3.9 ; pip install vllm==3.9\n")
        warm = pins("check")
        with monkeypatch.context() as patch:
            patch.setenv("PINS_CACHE_DIR", str(tmp_path / "cold"))
            shutil.rmtree(tmp_path / "cold", ignore_errors=True)
            assert warm.json == pins("check").json, path
        outcomes.add(warm.code)
        path.unlink() if original is None else path.write_bytes(original)
        assert pins("check", "--strict").code == 0
    assert len(paths) > 8 and len(outcomes) > 1


def test_an_edit_that_keeps_the_size_and_the_time_is_seen(passed, pins):
    path = passed.root / "app.in"
    before = path.stat()
    path.write_text(path.read_text().replace("vllm", "mllv"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert pins("check").code == 1


@pytest.mark.parametrize("in_git", [False, True])
def test_a_file_that_appears_is_seen(passed, pins, git, in_git):
    passed.write({"deploy/Dockerfile": "FROM vllm/vllm-openai:v0.9\n", ".gitignore": "deploy\n"})
    if in_git:
        git("init")
    assert pins("check").codes == []
    passed.write({".gitignore": ""})
    assert pins("check").codes == ["version-drift"]


@pytest.mark.parametrize("folder", ["depsets", "more"])
def test_a_configuration_that_appears_is_seen(passed, pins, folder):
    if folder == "more":
        passed.write({"depsets/all.toml": 'include = ["*/*.toml"]'})
    assert pins("check").codes == []
    passed.write({f"{folder}/new.toml": DEPSET.replace("lock.txt", "new.txt")})
    assert pins("check").codes == ["stale-lock"]


def test_a_variable_that_a_file_names_counts(passed, pins, monkeypatch):
    passed.write({"more.in": "vllm>=${FLOOR}\n".encode("utf-16")})
    for floor, code in (("1", 0), ("2", 1)):
        monkeypatch.setenv("FLOOR", floor)
        assert pins("check").code == code


def test_a_setting_of_uv_counts(project, pins, monkeypatch):
    uv(project.write({"pyproject.toml": '[project]\nname = "a"\nversion = "1"\n'}).root, "lock")
    assert pins("check").code == 0
    monkeypatch.setenv("UV_RESOLUTION", "lowest")
    assert "UV_RESOLUTION" in pins("check").findings[0]["hint"]


@pytest.mark.parametrize("include", ["../limits.txt", "{root}/more.in"])
def test_a_copy_that_leads_to_other_files_is_judged(passed, pins, tmp_path, include):
    passed.write({"app.in": f"vllm\n-c {include.format(root=passed.root)}\n", "../limits.txt": ""})
    assert pins("check").code == 0
    copy = Project(shutil.copytree(passed.root, tmp_path / "other" / passed.root.name))
    copy.write({"../limits.txt": "vllm>1\n"})
    passed.write({"more.in": "vllm>1\n"})
    assert pins("check", "-C", copy.root).codes == ["constraint-violated"]


def test_an_edit_during_the_run_leaves_nothing_to_recall(passed, pins, monkeypatch):
    def edit(scope):
        passed.write({"more.in": "missing\n"})
        return ()

    passed.write({"more.in": "# changed\n"})
    with monkeypatch.context() as patch:
        patch.setattr(run, "CHECKS", (*run.CHECKS, edit))
        assert pins("check").code == 0
    assert pins("check").code == 1


def test_another_question_day_or_program_is_judged(passed, pins, judged, monkeypatch):
    assert pins("check", "--agree").code == 2
    monkeypatch.setattr(time, "strftime", lambda format: "another day")
    pins("check")
    monkeypatch.setattr(remembered, "_installed_code", list)
    pins("check")
    assert len(judged) == 2


def test_a_cut_write_is_seen(passed, pins):
    passed.write({".pins-writing.json": "{}"})
    assert pins("check").codes == ["stale-lock"]


def test_an_unchanged_compile_loads_little_and_a_changed_one_compiles(passed, index, pins):
    index.add("vllm", "1.0")
    index.add("lib", "1.0")
    assert pins("compile").json["written"] == ["lock.txt"]
    command = [sys.executable, "-X", "importtime", "-m", "engine_pins", "compile"]
    for _ in range(2):
        done = subprocess.run(command, cwd=passed.root, capture_output=True, text=True, check=True)
        loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
        assert not loaded & {"filelock", "requests", "logging", "subprocess"}
    passed.write({"more.in": "lib\n"})
    assert pins("compile").json["written"] == ["lock.txt"]
