import pytest
from support.loopback import LoopbackIndex

CONFIG = """
    engines = ["engine"]
    [defaults]
    python = "3.12"
    platform = "linux"
    [depsets.app]
    requirements = ["app.in"]
    output = "app-{backend}.txt"
    [backends.a]
    [backends.b]
"""
ENGINE = {
    "engine/__init__.py": "",
    "engine/model.py": "from lib import old",
    "engine/user.py": "from . import model",
    "engine/optional.py": "try:\n    from . import model\nexcept ImportError:\n    pass",
    "engine/tests/test_it.py": "from lib import never",
}


@pytest.fixture(autouse=True)
def releases(index):
    index.add("engine", "1.0", ["lib"], files={**ENGINE, "engine/api.py": "dropped = 1"})
    index.add("engine", "2.0", ["lib"], files={**ENGINE, "engine/api.py": ""})
    for version, text in {"1.0": "old = 1", "1.1": "old = 1", "2.0": "", "2.1": ""}.items():
        index.add("lib", version, files={"lib/__init__.py": text})


def locked(project, first, second):
    files = {"depsets/app.toml": CONFIG, "app.in": "engine"}
    return project.write({**files, "app-a.txt": first, "app-b.txt": second})


def test_without_a_workspace_and_past_an_unreadable_file(project):
    project.write({"a.py": "import engine as", "b.py": "from engine.api import dropped"})
    run = project.pins("scan", "--with", "engine==2.0")
    assert run.code == 1
    assert run.stdout.splitlines() == [
        "b.py:1: error[broken-import] `engine.api` has no `dropped` in engine 2.0",
        "not checked: a.py: this Python can't parse it: line 1: invalid syntax",
        "",
        "Scanned 2 files against engine 2.0: 1 error, 0 warnings.",
    ]


def test_each_locked_version_is_scanned_and_a_cause_is_told_once(project):
    locked(project, "engine==1.0\nlib==1.0", "engine==2.0\nlib==1.0")
    project.write({"b.py": "from engine.api import never\nfrom engine.api import dropped"})
    run = project.json("scan")
    assert [finding["line"] for finding in run.findings] == [1, 2]
    assert [release["version"] for release in run.json["scanned"]] == ["1.0", "2.0"]


def test_paths_and_ignores(project):
    line = "from engine.api import dropped"
    project.write({"in/a.py": f"{line}\n{line}  # pins: ignore[broken-import]", "out/b.py": line})
    run = project.json("scan", "in", "--with", "engine==2.0")
    assert [(finding["path"], finding["line"]) for finding in run.findings] == [("in/a.py", 1)]


def test_dependencies_at_their_locked_versions(project):
    locked(project, "engine==2.0\nlib==1.0", "engine==2.0\nlib==2.1")
    [finding] = project.json("scan", "--dependencies").findings
    assert (finding["path"], finding["line"], finding["package"]) == ("app-b.txt", 2, "lib")
    assert finding["message"] == (
        "engine 2.0 imports `lib.old` (engine/model.py:1), which lib 2.1 lacks; "
        "it takes down 2 of 5 modules; last good 1.1, first bad 2.0"
    )
    assert project.pins("scan", "--dependencies", "--with", "lib==1.1").code == 0


def test_with_no_lock_the_newest_is_taken_and_a_warm_scan_needs_no_index(project, index):
    project.write({"serve.py": "import engine.model"})
    arguments = "scan", "--with", "engine==2.0", "--dependencies"
    cold = project.json(*arguments)
    index.close()
    assert "lib 2.1 lacks" in cold.findings[0]["message"]
    assert project.json(*arguments, "--offline").json == cold.json


@pytest.mark.parametrize(("name", "severities"), [("vllm", ["warning"]), ("other", [])])
def test_a_script_that_nothing_imports_is_no_error(project, index, name, severities):
    script = "from lib import old\nif __name__ == '__main__':\n    old()"
    index.add(name, "1", ["lib"], files={f"{name}/__init__.py": "", f"{name}/convert.py": script})
    run = project.json("scan", "--with", f"{name}==1", "--dependencies", "-v")
    assert (run.code, [finding["severity"] for finding in run.findings]) == (0, severities)
    assert severities or "not reached: other 1 imports `lib.old` (other/convert.py:1)" in run.stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((), "found no version of sglang or of vllm"),
        (("--with", "engine>=1"), "takes PACKAGE==VERSION"),
        (("--with", "engine==1.*"), "takes PACKAGE==VERSION"),
        (("--with", "engine==9"), "not on the index"),
        (("--with", "engine==1", "--with", "engine==2"), "two versions"),
        (("--with", "engine==1", "--from", "lib==1"), "found no version of lib"),
        (("--with", "engine==1", "absent.py"), "no such file"),
    ],
)
def test_bad_usage(project, arguments, words):
    run = project.pins("scan", *arguments)
    assert run.code == 2
    assert words in run.stderr


def test_a_cold_cache_offline_is_no_pass(project):
    locked(project, "engine==2.0", "engine==2.0").write({"b.py": "import engine"})
    assert project.pins("scan", "--offline").code == 3


def scanned(project, files):
    run = project.write(files).pins("scan", "--with", "engine==2.0", "--format", "json")
    return [finding["path"] for finding in run.findings], run.json["unchecked"]


@pytest.mark.parametrize(
    ("own", "user"),
    [
        ("engine/__init__.py", "tests/a.py"),
        ("src/engine/__init__.py", "a.py"),
        ("scripts/engine.py", "scripts/a.py"),
    ],
)
def test_the_users_own_module_hides_the_package(project, own, user):
    found, unchecked = scanned(project, {own: "mine = 1", user: "from engine import mine"})
    assert found == []
    assert unchecked == [{"what": user, "why": f"your own {own} hides the package engine"}]


def test_a_namesake_that_wraps_the_package_hides_nothing(project):
    broken = "from engine import gone"
    files = {
        "backends/engine.py": broken,
        "backends/other.py": "from engine.api import dropped",
        "mine/__init__.py": "",
        "mine/engine/__init__.py": broken,
        "mine/user.py": broken,
    }
    assert scanned(project, files) == ([name for name, text in files.items() if text], [])


def test_scripts_without_a_suffix_are_read_and_notebooks_too(project):
    notebook = '{"cells": [{"cell_type": "code", "source": ["import os, %s"]}]}'
    files = {
        "serve": "#!/usr/bin/env python3\nfrom engine import gone",
        "NOTES": "from engine import gone",
        "demo.ipynb": notebook % "engine.gone",
        "other.ipynb": notebook % "sys",
    }
    assert scanned(project, files) == (["demo.ipynb", "serve"], [])


def test_an_engine_that_the_index_has_lost_is_no_pass(project):
    run = locked(project, "engine==3.0", "engine==3.0").json("scan")
    assert (run.code, run.json["scanned"]) == (3, [])


def test_each_component_is_scanned_against_its_own_engine(project):
    config = CONFIG.replace("app-{backend}", "{backend}/app")
    project.write({"depsets/app.toml": config, "app.in": "engine"})
    for backend, version in (("a", "1.0"), ("b", "2.0")):
        code = "from engine.api import dropped"
        project.write({f"{backend}/app.txt": f"engine=={version}", f"{backend}/app.py": code})
    assert [finding["path"] for finding in project.json("scan").findings] == ["b/app.py"]


@pytest.mark.parametrize(
    ("beside", "expected"),
    [("tool/pyproject.toml", []), ("tool/main.py", []), ("tool/notes.txt", ["app.py"])],
)
def test_a_project_below_the_root_keeps_its_engine_to_itself(project, beside, expected):
    header = "# This file was autogenerated by uv via the following command:\n#    uv pip compile "
    for name, version in (("app", "1.0"), ("tool/app", "2.0")):
        lock = f"{header}{name}.in -o {name}.txt\nengine=={version}"
        project.write({f"{name}.in": "engine", f"{name}.txt": lock})
    project.write({"depsets/app.toml": 'engines = ["engine"]', beside: ""})
    project.write({"app.py": "from engine.api import dropped"})
    assert [finding["path"] for finding in project.json("scan").findings] == expected


def test_a_cuda_build_that_no_index_has_is_read_from_its_release(project):
    project.write({"depsets/app.toml": CONFIG, "app.in": "engine"})
    project.write({"app.py": "from engine.api import dropped", "app-a.txt": "engine==2.0+cu129"})
    run = project.json("scan")
    assert (run.code, run.json["scanned"]) == (1, [{"package": "engine", "version": "2.0"}])

    assert project.write({"app-a.txt": "engine==2.0+fork"}).json("scan").code == 3


def test_another_services_index_is_not_needed_for_a_named_release(project):
    with LoopbackIndex() as other:
        command = f"uv pip compile other/app.in -o other/app.txt --default-index {other.url}"
    lock = f"# This file was autogenerated by uv via the following command:\n#    {command}\n"
    project.write({"other/app.in": "engine", "other/app.txt": f"{lock}engine==1.0"})
    project.write({"src/a.py": "from engine import gone"})
    run = project.json("scan", "src", "--with", "engine==2.0")
    assert (run.code, [finding["path"] for finding in run.findings]) == (1, ["src/a.py"])
    assert other.origin.removeprefix("http://") in str(run.json["unchecked"])
