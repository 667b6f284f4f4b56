"""A failure of uv is reported as what stands in the way, at its line and with its cure."""

import os
import shutil
import sys

import pytest
from support.loopback import LoopbackIndex
from support.project import Project
from support.workspaces import depset, inputs, locked, make_lock, publish, pyproject, uv_index

SIDE = {"deps/side/pyproject.toml": '[project]\nname = "side"\nversion = "0"\n'}
GITMODULES = {".gitmodules": '[submodule "side"]\n\tpath = deps/side\n\turl = ../side\n'}
MEMBER = '[tool.uv.workspace]\nmembers = ["deps/*"]\n[tool.uv.sources]\nside = { workspace = true }'


def errors(run):
    return [finding for finding in run.findings if finding["severity"] == "error"]


@pytest.mark.parametrize(
    ("kind", "files", "place"),
    [
        (
            "uv-project",
            pyproject("motor==1.0 side", '[tool.uv.sources]\nside = { path = "deps/side" }'),
            ("pyproject.toml", 7),
        ),
        ("uv-project", pyproject("motor==1.0 side", MEMBER), ("pyproject.toml", 7)),
        ("uv-header", {"app.in": "motor==1.0\n./deps/side\n"}, ("app.in", 2)),
        ("native", {"app.in": "motor==1.0\n./deps/side"} | depset("hashes = false"), ("app.in", 2)),
    ],
)
def test_a_submodule_that_is_not_checked_out(index, project, kind, files, place):
    publish(index, "motor 1.0", "motor 2.0")
    make_lock(project.write(files | SIDE | GITMODULES), kind)
    (project.root / "deps/side/pyproject.toml").unlink()

    [finding] = errors(project.json("bump", "motor", "2.0", "--no-scan"))

    assert (finding["code"], finding["path"], finding["line"]) == ("bad-input", *place)
    assert "git submodule update --init" in finding["hint"]


@pytest.mark.parametrize("kind", ["native", "uv-project"])
def test_an_index_that_is_down_is_named_with_its_line(index, project, kind):
    publish(index, "tool 1.0")
    with LoopbackIndex() as own:
        own.add("lib", "1.0")
        make_lock(project.write(inputs(kind, "lib", own)), kind)
    run = project.write(inputs(kind, "lib tool", own)).json("compile")
    [item] = run.json["unchecked"]
    place = "app.in:1" if kind == "native" else "pyproject.toml:8"
    assert (run.code, item["what"]) == (3, f"the index {own.url} ({place})")


def test_two_spellings_of_an_index_are_both_named(index, project):
    publish(index, "torch 1.0", "tool 1.0")
    source = '[tool.uv.sources]\ntorch = { index = "own" }\n'
    table = uv_index(index, "explicit = true")
    side = pyproject("torch", table + source)["pyproject.toml"].replace('"app"', '"side"')
    root = pyproject("torch side", f'{table}{source}side = {{ path = "side" }}')
    make_lock(project.write(root | {"side/pyproject.toml": side}), "uv-project")
    project.write({"side/pyproject.toml": side.replace("127.0.0.1", "localhost")})

    findings = errors(project.json("compile"))

    places = sorted((finding["path"], finding["line"]) for finding in findings)
    assert places == [("pyproject.toml", 8), ("side/pyproject.toml", 8)]
    assert all("pyproject.toml:8" in finding["message"] for finding in findings)


@pytest.mark.skipif(os.name != "posix", reason="the failing shim is a shell script")
def test_a_pinned_python_that_is_absent_and_a_failing_shim_are_no_obstacle(
    index, project, tmp_path, monkeypatch
):
    publish(index, "motor 1.0", "motor 2.0")
    make_lock(project.write(pyproject("motor==1.0")), "uv-project")
    project.write({".python-version": "3.27.1\n"})
    for name in ("python", "python3", "python3.27"):
        Project(tmp_path).write({f"shims/{name}": "#!/bin/sh\necho not installed >&2\nexit 1\n"})
        (tmp_path / "shims" / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "shims"), prepend=os.pathsep)
    wishes = {"UV_PYTHON": "3.27", "UV_PYTHON_PREFERENCE": "only-managed"}
    assert project.pins("bump", "motor", "2.0", "--no-scan", env=wishes).code == 0
    assert locked(project) == {"motor": "2.0"}


def test_a_python_that_nothing_can_supply_is_named_at_its_line(index, project):
    make_lock(project.write(pyproject("")), "uv-project")
    [finding] = project.write(pyproject("", python=">=3.27")).json("compile").findings
    assert (finding["path"], finding["line"]) == ("pyproject.toml", 4)
    assert "needs a Python >=3.27" in finding["message"]


def test_a_python_that_uv_fails_to_fetch_is_named(index, project):
    make_lock(project.write(pyproject("")), "uv-project")
    project.write(pyproject("", python="==3.10.2"))
    downloads = {"UV_PYTHON_DOWNLOADS": "automatic", "UV_PYTHON_INSTALL_MIRROR": index.origin}
    [finding] = project.json("compile", env=downloads).findings
    assert "needs a Python ==3.10.2" in finding["message"]


@pytest.mark.skipif(os.name != "posix", reason="the other uv is a script")
def test_a_project_that_requires_another_uv_gets_the_one_on_path(index, project, tmp_path):
    make_lock(project.write(pyproject("")), "uv-project")
    project.write(pyproject("", '[tool.uv]\nrequired-version = "==0.0.1"'))
    [finding] = project.json("compile", env={"PATH": str(tmp_path)}).findings
    assert "PINS_UV" in finding["hint"]
    Project(tmp_path).write({"uv": f"#!{sys.executable}\n"})
    shutil.copymode(sys.executable, tmp_path / "uv")
    assert project.pins("compile", env={"PATH": str(tmp_path)}).code == 0


def test_verbose_shows_each_run_of_uv_and_no_password(index, project):
    index.auth = ("me", "s3cret")
    index.add("lib", "1.0")
    url = index.url_with(*index.auth)
    project.write({"app.in": "lib"})
    make_lock(project, "uv-header", f"--default-index {url} --emit-index-url")
    run = project.pins("compile", "-v")
    [line] = [line for line in run.stderr.splitlines() if " pip compile " in line]
    assert index.url in line
    assert "(exit 0, " in line
    assert "s3cret" not in run.stderr


@pytest.mark.parametrize("include", ["-r other.txt", ""])
def test_two_default_indexes_in_the_inputs_are_both_named(index, project, include):
    project.write({"app.in": f"{include}\n--index-url {index.url}", "other.txt": ""})
    make_lock(project, "uv-header", "" if include else "-c other.txt")
    project.write({"other.txt": f"--index-url {index.url.replace('127.0.0.1', 'localhost')}"})
    assert {finding["path"] for finding in project.json("compile").findings} == {
        "app.in",
        "other.txt",
    }


def test_a_folder_that_is_gone_is_named_at_its_line(index, project):
    files = pyproject("side", '[tool.uv.sources]\nside = { path = "deps/side" }')
    make_lock(project.write(files | SIDE), "uv-project")
    shutil.rmtree(project.root / "deps")
    [finding] = project.json("compile").findings
    assert (finding["line"], finding["message"]) == (7, "deps/side is not there, and uv needs it")
