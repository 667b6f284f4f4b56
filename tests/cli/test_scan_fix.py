import subprocess
from textwrap import dedent

import pytest

SCAN = "scan", "--with", "lib==2", "--from", "lib==1"
CLASSES = "class A:\n    def run(self): ...\nclass B: ...\n"
BEFORE = """\
import lib.cli
import lib.cli as cli  # noqa
from lib.old import A as Aliased  # why
from lib.core import (  # noqa: F401
    kept,  # stays
    # Goes with it.
    moved as other,  # and so does this
    twice,
)
from unittest import mock

lib.cli.parse(), cli.parse()
mock.patch('lib.old.A.run')


def later():
    from lib.core import moved, kept
    if lib.__version__ >= "1":
        from lib.old import B
"""
AFTER = """\
import lib.serve.cli
import lib.serve.cli as cli  # noqa
from lib.new import A as Aliased  # why
from lib.core import (  # noqa: F401
    kept,  # stays
    twice,
)
from lib.new import (  # noqa: F401
    # Goes with it.
    moved as other,  # and so does this
)
from unittest import mock

lib.serve.cli.parse(), cli.parse()
mock.patch('lib.new.A.run')


def later():
    from lib.new import moved
    from lib.core import kept
    if lib.__version__ >= "1":
        from lib.old import B
"""


@pytest.fixture(autouse=True)
def releases(index):
    kept, moved, twice = (f"def {name}(): ...\n" for name in ("kept", "moved", "twice"))
    old = {"core": kept + moved + twice, "old": CLASSES, "cli": "def parse(): ..."}
    new = {"core": kept, "new": CLASSES + moved + twice, "x": twice, "serve/cli": old["cli"]}
    for version, modules in (("1", old), ("2", new)):
        files = {
            f"lib/{name}.py": text
            for name, text in {"__init__": "__version__ = get()", **modules}.items()
        }
        index.add("lib", version, files=files)


@pytest.mark.parametrize(("mark", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_a_fix_keeps_layout_and_leaves_what_is_in_doubt(project, mark, newline):
    def saved(text):
        return (mark + text.replace("\n", newline)).encode()

    project.write({"app.py": saved(BEFORE)})
    run = project.json(*SCAN, "--fix")
    assert (project.root / "app.py").read_bytes() == saved(AFTER)
    assert [finding["subject"] for finding in run.findings] == ["lib.core.twice", "lib.old"]
    assert (run.code, run.json["written"]) == (1, ["app.py"])
    assert project.json(*SCAN, "--fix").json["written"] == []


def test_diff_writes_nothing_and_git_applies_it(project):
    project.write({"app.py": BEFORE})
    patch = project.pins(*SCAN, "--diff").stdout
    assert (project.root / "app.py").read_text() == BEFORE
    subprocess.run(["git", "apply"], input=patch, text=True, cwd=project.root, check=True)
    assert (project.root / "app.py").read_text() == AFTER


def test_nothing_is_rewritten_while_the_old_release_is_supported(project):
    line = "from lib.old import A\n"
    pyproject = dedent("""
        [project]
        name = "app"
        dependencies = ["lib>=1"]
    """)
    run = project.write({"app.py": line, "pyproject.toml": pyproject}).json(*SCAN, "--fix")
    assert (project.root / "app.py").read_text() == line
    assert "allows lib>=1" in run.findings[0]["hint"]


def test_a_file_in_another_encoding_keeps_its_bytes(project):
    text = "# coding: latin-1\n# é\nfrom lib.old import A\nfrom lib.core import kept, moved  # é\n"
    project.write({"app.py": text.encode("latin-1")}).pins(*SCAN, "--fix")
    assert (project.root / "app.py").read_bytes() == text.replace("old", "new").encode("latin-1")
