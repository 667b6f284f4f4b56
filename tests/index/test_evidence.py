"""A locked release that the indexes don't serve stops the run, for every kind of lock."""

import subprocess

import pytest
from support.other_tools import uv
from support.workspaces import (
    KINDS,
    PIP_HEADER,
    TARGET,
    depset,
    inputs,
    locked,
    make_lock,
    publish,
    pyproject,
    uv_index,
)


def stops(project, *command, env=None):
    """What the run says, once it has stopped with exit 3 and written nothing."""
    before = project.snapshot()
    run = project.json(*command, env=env)
    assert (run.code, project.snapshot()) == (3, before), run.stdout
    return " ".join(f"{item['what']}: {item['why']}" for item in run.json["unchecked"])


def commit(project):
    for command in ("init -q", "add .", "-c user.name=a -c user.email=a@a.test commit -qm locked"):
        subprocess.run(["git", *command.split()], cwd=project.root, check=True)


@pytest.mark.parametrize("kind", KINDS)
def test_a_stranger_never_takes_the_place_of_a_private_package(
    index, other, project, monkeypatch, kind
):
    publish(index, "lib 99.0", "motor 1.0", "motor 2.0", "tool 1.0")
    publish(other, "lib 1.0")
    with monkeypatch.context() as shell:
        shell.setenv("UV_INDEX", other.url)
        make_lock(project.write(inputs(kind, "lib<2 motor==1.0")), kind)
    project.write(inputs(kind, "lib motor==1.0 tool"))

    said = stops(project, "compile")
    assert all(word in said for word in ("lib==1.0", index.url, "lib==99.0", "-P lib"))
    if kind in ("native", "uv-project"):
        assert "lib==1.0" in stops(project, "compile", "--upgrade")
    assert "lib==1.0" in stops(project, "bump", "motor", "2.0", "--no-scan")
    assert project.pins("compile", "-P", "lib").code == 0
    assert locked(project)["lib"] == "99.0"


@pytest.mark.parametrize("kind", ["native", "uv-header", "uv-project"])
def test_nothing_goes_back_to_do_without_a_private_package(
    index, other, project, monkeypatch, kind
):
    publish(index, "top 1.0", "top 2.0 middle", "middle 1.0 lib", "motor 1.0", "motor 2.0")
    publish(other, "lib 1.0")
    with monkeypatch.context() as shell:
        shell.setenv("UV_INDEX", other.url)
        make_lock(project.write(inputs(kind, "top motor==1.0")), kind)

    assert "lib==1.0" in stops(project, "compile", "-P", "top")
    assert "lib==1.0" in stops(project, "bump", "motor", "2.0", "--no-scan")
    assert project.write(inputs(kind, "top<2 motor==1.0")).pins("compile").code == 0
    assert locked(project) == {"top": "1.0", "motor": "1.0"}


@pytest.mark.parametrize("kind", ["native", "uv-header", "uv-project"])
def test_another_file_under_a_locked_version_needs_refresh_hashes(index, project, kind):
    publish(index, "lib 1.0", "tool 1.0")
    make_lock(project.write(inputs(kind, "lib")), kind)
    replaced = index.add("lib", "1.0", files={"lib.py": "changed = True"})
    project.write(inputs(kind, "lib tool"))

    assert "--refresh-hashes" in stops(project, "compile")
    assert project.pins("compile", "--refresh-hashes").code == 0
    assert replaced.sha256 in project.read("uv.lock" if kind == "uv-project" else "lock.txt")


@pytest.mark.parametrize("kind", ["native", "uv-header"])
def test_a_file_that_the_index_adds_to_a_release_changes_no_hash(index, project, kind):
    publish(index, "lib 1.0", "tool 1.0")
    make_lock(project.write(inputs(kind, "lib")), kind)
    added = index.add("lib", "1.0", sdist=True)
    assert project.write(inputs(kind, "lib tool")).pins("compile").code == 0
    assert added.sha256 not in project.read("lock.txt")


@pytest.mark.parametrize("metadata_files", [True, False])
def test_a_sign_in_page_in_place_of_the_wheel_takes_no_pin_back(
    index, project, tmp_path, metadata_files
):
    index.metadata_files = metadata_files
    index.add("lib", "1.0")
    wheel = index.add("lib", "2.0")
    make_lock(project.write(inputs("native", "lib")), "native")
    wheel.data = wheel.metadata = b"<html>Please sign in</html>"
    project.write({"app.in": "lib>=1"})
    assert "sign-in page" in stops(project, "compile", env={"UV_CACHE_DIR": str(tmp_path / "new")})


def test_a_missing_release_is_not_taken_for_a_conflict(index, project):
    publish(index, "lib 1.0", "lib 2.0", "tool 1.0")
    make_lock(project.write(inputs("native", "lib==2.0")), "native")
    index.remove("lib", "2.0")
    assert "lib==2.0" in stops(project.write({"app.in": "lib==2.0\ntool"}), "compile")
    assert project.write({"app.in": "lib==1.0"}).pins("compile").code == 0


def test_a_cut_off_does_not_hide_a_private_index_without_dates(index, other, project):
    publish(index, "lib 0.1")
    publish(other, "lib 1.0")
    other.upload_times = False
    make_lock(project.write(inputs("raydepsets", "lib", other)), "raydepsets")
    said = stops(project, "compile", env={"UV_EXCLUDE_NEWER": "2026-06-01"})
    assert "no upload times" in said


@pytest.mark.parametrize("kind", KINDS)
def test_changing_the_index_in_a_committed_file_lets_the_pin_go(index, other, project, kind):
    publish(index, "lib 1.0")
    publish(other, "lib 1.0+cpu" if kind in ("raydepsets", "pip-compile") else "lib 2.0")
    make_lock(project.write(inputs(kind, "lib")), kind)
    commit(project)
    index.remove("lib", "1.0")

    assert project.write(inputs(kind, "lib>=1", other)).pins("compile").code == 0
    assert locked(project)["lib"] != "1.0"


@pytest.mark.parametrize("kind", ["native", "uv-header", "uv-project"])
def test_an_index_that_was_always_there_lifts_nothing(index, other, project, kind):
    publish(index, "lib 99.0", "tool 1.0")
    publish(other, "lib 1.0")
    make_lock(project.write(inputs(kind, "lib", other)), kind)
    commit(project)
    del other.projects["lib"]
    assert "lib==1.0" in stops(project.write(inputs(kind, "lib tool", other)), "compile")
    assert project.write(inputs(kind, "lib tool")).pins("compile").code == 0
    assert locked(project)["lib"] == "99.0"


def test_a_new_route_for_one_package_lifts_nothing_for_another(index, other, project):
    publish(index, "lib 99.0", "torch 2.0")
    publish(other, "lib 1.0", "torch 2.0+cpu")
    project.write(inputs("native", "lib")).pins("compile", env={"UV_INDEX": other.url})
    project.write(depset(f'indexes = [{{ url = "{other.url}", packages = ["torch"] }}]'))
    assert "lib==1.0" in stops(project, "compile")


def test_the_lock_s_own_index_line_is_followed_until_an_input_names_another(index, other, project):
    publish(index, "lib 99.0", "tool 1.0")
    publish(other, "lib 1.0")
    project.write({"app.in": "lib\ntool\n"})
    project.write({"lock.txt": f"{PIP_HEADER}--index-url {other.url}\n\nlib==1.0\n"})
    other.add("tool", "0.5")
    assert project.pins("compile").code == 0
    assert locked(project) == {"lib": "1.0", "tool": "0.5"}

    assert project.write({"app.in": f"--index-url {index.url}\nlib\n"}).pins("compile").code == 0
    assert project.read("lock.txt").startswith(f"{PIP_HEADER}--index-url {index.url}\n\nlib==99.0")


def test_a_line_that_uv_emitted_for_a_variable_is_followed(index, other, project, monkeypatch):
    publish(index, "lib 99.0")
    publish(other, "lib 1.0")
    with monkeypatch.context() as shell:
        shell.setenv("UV_INDEX", other.url)
        command = f"pip compile app.in -o lock.txt {TARGET} --emit-index-url"
        uv(project.write({"app.in": "lib"}).root, command)
    before = project.snapshot()
    assert (project.pins("compile").code, project.snapshot()) == (0, before)


@pytest.mark.parametrize("variable", ["UV_DEFAULT_INDEX", "UV_INDEX"])
def test_one_developer_s_mirror_stays_out_of_uv_lock(index, other, project, variable):
    for server in (index, other):
        publish(server, "motor 1.0", "motor 2.0")
    make_lock(project.write(pyproject("motor==1.0")), "uv-project")
    before = project.snapshot()

    run = project.json("bump", "motor", "2.0", "--no-scan", env={variable: other.url})

    [message] = [it["message"] for it in run.findings if it["code"] == "bad-input"]
    assert all(word in message for word in (index.url, other.url, variable))
    assert (run.code, project.snapshot()) == (2, before)


def test_a_shell_that_repeats_the_project_s_new_index_is_no_mirror(index, other, project):
    for server in (index, other):
        publish(server, "motor 1.0")
    make_lock(project.write(pyproject("motor")), "uv-project")
    project.write(pyproject("motor", uv_index(other, "default = true")))
    assert project.pins("compile", env={"UV_DEFAULT_INDEX": other.url}).code == 0
    assert other.url in project.read("uv.lock")


def test_offline_the_evidence_comes_from_the_cache_of_uv(index, project):
    publish(index, "lib 1.0", "lib 2.0", "tool 1.0 lib>=2")
    uv(project.write({"app.in": "tool"}).root, f"pip compile app.in {TARGET}")
    uv(project.write({"app.in": "lib<2"}).root, f"pip compile app.in -o lock.txt {TARGET}")
    assert project.write({"app.in": "lib\ntool"}).pins("compile", "--offline").code == 0
    assert locked(project) == {"lib": "2.0", "tool": "1.0"}


@pytest.mark.parametrize(
    ("kind", "limit"),
    [("native", "lib==1.0"), ("uv-header", "lib==1.0  # ours"), ("uv-project", "lib==1.0  # ours")],
)
def test_a_bump_neither_moves_nor_blames_a_pin_that_the_indexes_lack(
    index, other, project, monkeypatch, kind, limit
):
    publish(index, "lib 99.0", "motor 1.0 lib", "motor 2.0 lib")
    publish(other, "lib 1.0")
    if kind == "uv-project":
        pin, _, reason = limit.partition("  ")
        limits = f'[tool.uv]\nconstraint-dependencies = [\n"{pin}", {reason}\n]'
        project.write(pyproject("motor==1.0", limits))
    else:
        project.write(inputs(kind, "motor==1.0") | {"base.txt": limit})
        project.write(depset('constraints = ["base.txt"]') if kind == "native" else {})
    with monkeypatch.context() as shell:
        shell.setenv("UV_INDEX", other.url)
        make_lock(project, kind, "-c base.txt" if kind == "uv-header" else "")
    assert "lib==1.0" in stops(project, "bump", "motor", "2.0", "--no-scan")
