"""The target is the repository's, and never the machine's at a lock's cost."""

import sys

import pytest
from support.other_tools import uv, uv_header
from support.workspaces import HERE, PIP_HEADER, depset, locked, publish, pyproject

from engine_pins.workspace.files import Files
from engine_pins.workspace.repository_python import repository_python

NEXT = f"3.{sys.version_info.minor + 1}"
ELSEWHERE = "linux" if sys.platform == "win32" else "windows"


@pytest.mark.parametrize(
    ("allowed", "pinned", "python"),
    [
        (None, None, "3.12"),
        (">=3.9", None, "3.12"),
        (">=3.10,<3.12", None, "3.10"),
        (">=3.13.2", None, "3.13.2"),
        (">=3.9", "3.10\n", "3.10"),
        (">=3.11", "3.10\n", "3.12"),
        (None, "# 3.8 is gone\r\ncpython@3.13.1\r\n3.9\r\n", "3.13"),
        (None, "\ufeffpypy3.10-7.3.12", "3.10"),
        ("not a range", "system", "3.12"),
    ],
)
def test_the_repository_s_python(project, allowed, pinned, python):
    project.write(pyproject("", python=allowed) if allowed else {})
    project.write({".python-version": pinned.encode()} if pinned else {})
    assert repository_python(project.root / "service", Files(project.root), "3.12") == python


@pytest.mark.parametrize("made_by", ["init", "hand"])
def test_a_depset_without_python_is_for_the_repository_s(index, project, made_by):
    publish(index, "lib 1.0 backport;python_version<'3.11'", "backport 1.0")
    project.write(pyproject("lib", python="==3.10.*"))
    if made_by == "init":
        project.pins("init")
    else:
        project.write(depset(requirements="pyproject.toml", python=""))
    [lock] = project.json("compile").json["written"]
    assert "backport==1.0" in project.read(lock)


@pytest.mark.parametrize(
    ("made_for", "flags"),
    [
        ("--python-version 3.10", ""),
        (f"--python-version {NEXT}", ""),
        (f"--python-version 3.10 --python-platform {ELSEWHERE}", "--no-annotate"),
        ("--python-version 3.10", "--universal"),
    ],
)
def test_a_lock_that_names_no_target_loses_nothing_here(index, project, made_for, flags):
    elsewhere = f"paint;sys_platform!='{sys.platform}'"
    publish(index, f"lib 1.0 backport;python_version<'3.11' {elsewhere} sums", "sums 1.0")
    publish(index, "backport 1.0 inner", "inner 1.0", "paint 1.0", "gone 1.0", "tool 1.0")
    index.add("sums", "2.0", python=f">={NEXT}")
    project.write({"app.in": "lib\ngone\n"})
    body = uv(project.root, f"pip compile app.in --no-header {made_for} {flags}")
    project.write({"lock.txt": uv_header(f"app.in -o lock.txt {flags}") + body})
    before = locked(project)
    del before["gone"]

    assert project.write({"app.in": "lib\ntool\n"}).pins("compile").code == 0
    assert locked(project) == {**before, "tool": "1.0"}


def test_a_bump_takes_nothing_back_for_the_python_of_this_machine(index, project):
    publish(index, "motor 1.0 sums", "motor 2.0 sums", "sums 1.0")
    index.add("sums", "2.0", python=f">={NEXT}")
    project.write({"app.in": "motor==1.0"})
    body = uv(project.root, f"pip compile app.in --no-header --python-version {NEXT}")
    project.write({"lock.txt": uv_header("app.in -o lock.txt") + body})
    assert project.pins("bump", "motor", "2.0", "--no-scan").code == 0
    assert locked(project) == {"motor": "2.0", "sums": "2.0"}


def test_what_a_new_release_no_longer_needs_still_goes(index, project):
    publish(index, "lib 1.0 backport", "lib 2.0 backport;python_version<'3.11'", "backport 1.0")
    project.write({"app.in": "lib==1.0"})
    uv(project.root, "pip compile app.in -o lock.txt")
    assert project.write({"app.in": "lib==2.0"}).pins("compile").code == 0
    assert locked(project) == {"lib": "2.0"}


def test_a_lock_that_fits_no_one_machine_is_refused(index, project):
    publish(index, "lib 1.0 one;os_name=='nt' two;sys_platform=='darwin'", "one 1.0", "two 1.0")
    project.write({"app.in": "lib", "lock.txt": f"{PIP_HEADER}lib==1.0\none==1.0\ntwo==1.0\n"})
    run = project.json("compile")
    assert (run.code, len(locked(project))) == (2, 3)
    assert "would lose" in run.findings[0]["message"]


def test_a_lock_that_names_no_python_is_remade_for_the_pinned_one(index, project):
    publish(index, f"lib 1.0 backport;python_version!='{HERE}'", "backport 1.0")
    project.write({"app.in": "lib", "lock.txt": uv_header("app.in -o lock.txt")})
    assert project.write({".python-version": "3.10"}).pins("compile").code == 0
    assert "backport" in locked(project)
