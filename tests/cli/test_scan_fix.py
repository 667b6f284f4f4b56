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


def test_a_namesake_with_nothing_in_common_stays_a_hint(project, index):
    old = "class Config:\n    def load(self): ...\ndef main(path): ...\ndef step(a, b): ...\n"
    new = "class Config:\n    def draw(self): ...\ndef main(): ...\ndef step(a): ...\n"
    index.add("kit", "1", files={"kit/__init__.py": old})
    index.add("kit", "2", files={"kit/__init__.py": "", "kit/plot.py": new})
    project.write({"app.py": "from kit import Config, main, step\n"})
    project.pins("scan", "--with", "kit==2", "--from", "kit==1", "--fix")
    expected = "from kit import Config, main\nfrom kit.plot import step\n"
    assert (project.root / "app.py").read_text() == expected


def test_a_module_with_one_new_home_is_followed_however_it_is_used(project, index):
    tools = "import os\nLIMIT = 1\ndef load(): ...\ndef save(): ...\n"
    old = {"tools": tools + "def gone(): ...", "twin": "def f(): ...", "utils": "def g(): ..."}
    new = {"io/tools": tools, "a/twin": old["twin"], "b/twin": old["twin"], "a/utils": "h = 1"}
    for version, modules in (("1", old), ("2", new)):
        files = {f"kit/{name}.py": text for name, text in {"__init__": "", **modules}.items()}
        index.add("kit", version, files=files)
    mended = {
        "unused.py": "from kit import tools  # noqa\n",
        "handed_on.py": "from kit import tools as t\nprint(t, t.load())\n",
        "variables.py": "from kit import tools\nprint(tools.LIMIT, tools.os)\n",
    }
    left = {
        "a.py": "from kit import twin, utils\n",
        "b.py": "from kit import tools\ntools.gone()\n",
    }
    project.write(mended | left).pins("scan", "--with", "kit==2", "--from", "kit==1", "--fix")
    expected = left | {name: text.replace("kit", "kit.io") for name, text in mended.items()}
    assert {name: (project.root / name).read_text() for name in expected} == expected


@pytest.mark.parametrize(
    ("other_file", "home_of_moved"),
    [
        ("import lib.core\nlib.core.moved = lambda: 1\n", "new"),
        ("import lib.old\nlib.old.A = lambda: 1\n", "new"),
        ("from lib import core, new\ncore.moved = new.moved\n", "core"),
    ],
)
def test_a_shim_in_another_file_holds_back_a_fix_but_a_monkeypatch_does_not(
    project, other_file, home_of_moved
):
    patches = "from unittest.mock import patch\npatch('lib.{}.moved')\npatch('lib.{}.A.run')\n"
    project.write({"a.py": patches.format("core", "old"), "b.py": other_file}).pins(*SCAN, "--fix")
    assert (project.root / "a.py").read_text() == patches.format(home_of_moved, "new")


def test_a_name_that_a_star_import_no_longer_gives_is_an_error(project):
    run = project.write({"app.py": "from lib.core import *\nkept(), len([])\nmoved()\n"}).json(
        *SCAN
    )
    assert [(found["line"], found["subject"]) for found in run.findings] == [(3, "lib.core.moved")]


@pytest.mark.parametrize("in_one_step", [True, False])
def test_a_bump_makes_the_fixes_or_names_the_command_that_does(project, in_one_step):
    config = 'engines = ["lib"]\n'
    project.write({"app.py": BEFORE, "requirements.txt": "lib==1\n", "depsets/pins.toml": config})
    if in_one_step:
        project.pins("bump", "lib", "2", "--fix")
    else:
        next_step = project.pins("bump", "lib", "2").stdout.rpartition("Next: run `pins ")[2]
        project.pins(*next_step.partition("`")[0].split())
    assert (project.root / "requirements.txt").read_text() == "lib==2\n"
    assert (project.root / "app.py").read_text() == AFTER
