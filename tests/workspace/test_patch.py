import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.project import Project

from engine_pins.workspace.files import Files
from engine_pins.workspace.patch import staged_patch

LOGIN = b"--extra-index-url https://me:hunter2@example.test/simple\n"


def patch_of(project, contents, below=""):
    files = Files(project.root / below)
    for name, data in contents.items():
        files.stage(project.root / name, data)
    return staged_patch(files)


def git_apply(project, patch):
    subprocess.run(["git", "apply"], cwd=project.root, input=patch, check=True)


lines = st.lists(st.sampled_from([b"a\n", b"b\r\n", b"\n", b"caf\xe9\n", b"--- c", b"d\r"]))


@settings(max_examples=40)
@given(old=lines, new=lines)
def test_git_applies_any_change(tmp_path_factory, old, new):
    project = Project(tmp_path_factory.mktemp("patch")).write({"a file.txt": b"".join(old)})
    wanted = {"a file.txt": b"".join(new), "new/é.txt": b"x"}
    git_apply(project, patch_of(project, wanted))
    assert project.snapshot() == wanted


def test_paths_start_at_the_top_of_the_checkout(project):
    subprocess.run(["git", "init", "-q", project.root], check=True)
    project.write({"svc/app.in": "lib==1\n".encode("utf-16")})
    new = "lib==2\n".encode("utf-16")
    git_apply(project, patch_of(project, {"svc/app.in": new}, below="svc"))
    assert (project.root / "svc/app.in").read_bytes() == new


@pytest.mark.parametrize("old", [LOGIN + b"lib==1\nb\n", b"lib==1\nb\n" + LOGIN])
def test_a_credential_near_a_change_stays_out_of_the_patch(project, old):
    wanted = {"app.in": old.replace(b"lib==1", b"lib==2")}
    patch = patch_of(project.write({"app.in": old}), wanted)
    assert b"hunter2" not in patch
    git_apply(project, patch)
    assert project.snapshot() == wanted


def test_a_credential_on_a_changed_line_is_redacted(project):
    patch = patch_of(project.write({"app.in": LOGIN}), {"app.in": LOGIN.replace(b"simple", b"2")})
    assert b"+--extra-index-url https://example.test/2\n" in patch
    assert b"hunter2" not in patch
