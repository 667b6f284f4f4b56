import subprocess
from pathlib import Path

import pytest

from engine_pins.findings import InputError
from engine_pins.workspace.walk import walk


@pytest.fixture(params=["git", "no git"])
def tree(request, project):
    if request.param == "git":
        subprocess.run(["git", "init", "-q"], cwd=project.root, check=True)
    names = "a.sh build/b.sh sub/c.log sub/keep.log sub/é.sh sub/build.sh node_modules/x/d.sh"
    environments = "env/pyvenv.cfg env/bin/e.sh conda/conda-meta/history conda/bin/f.sh"
    project.write(dict.fromkeys(f"{names} {environments}".split(), ""))
    ignores = {
        ".gitignore": b"build/\r\n*.log\r\n!\r\n.gitignore\r\n",
        "sub/.gitignore": "!keep.log",
    }
    return project.write(ignores).root


def names(root, *paths, **options):
    found = walk(root, [Path(path) for path in paths], **options)
    return [path.relative_to(root).as_posix() for path in found]


def test_ignored_and_installed_files_are_left_out(tree):
    assert names(tree) == ["a.sh", "sub/build.sh", "sub/keep.log", "sub/é.sh"]


def test_rules_from_above_hold_in_a_folder(tree):
    assert names(tree, "sub", named=lambda name: name.endswith(".log")) == ["sub/keep.log"]


def test_a_path_that_is_given_is_never_ignored(tree):
    assert names(tree, "build", "sub/c.log") == ["build/b.sh", "sub/c.log"]


def test_links_give_no_file_twice_and_no_loop(tree):
    before = names(tree)
    (tree / "again.sh").symlink_to("a.sh")
    (tree / "loop").symlink_to(".")
    (tree / "broken.sh").symlink_to("gone")
    assert names(tree) == before


def test_a_missing_path_is_bad_input(tree):
    with pytest.raises(InputError, match="no such file"):
        names(tree, "gone")


def test_pinsignore_hides_files_unless_they_are_named(project):
    project.write({".pinsignore": "/fixtures/\n", "fixtures/old.sh": "", "serve.sh": ""})
    root = project.root

    assert [path.name for path in walk(root)] == [".pinsignore", "serve.sh"]
    assert walk(root, [root / "fixtures"]) == [root / "fixtures/old.sh"]
