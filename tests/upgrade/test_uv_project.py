import re
from types import SimpleNamespace

import pytest
from support.other_tools import uv
from support.shared import shared

from engine_pins.index.access import load_access
from engine_pins.index.client import Index

HEAD = '[project]\nname = "mine"\nversion = "1"\nrequires-python = ">=3.9"\n'
MAKER = """
import pathlib

def prepare_metadata_for_build_wheel(folder, config_settings=None):
    lines = ["Metadata-Version: 2.1", "Name: mine", "Version: 1"]
    lines += [f"Requires-Dist: {need}" for need in pathlib.Path("needs.txt").read_text().split()]
    pathlib.Path(folder, "mine-1.dist-info").mkdir()
    pathlib.Path(folder, "mine-1.dist-info/METADATA").write_text("\\n".join(lines))
    return "mine-1.dist-info"

prepare_metadata_for_build_editable = prepare_metadata_for_build_wheel
"""


def bump(project, version, *move, package="app"):
    moves = [word for name in move for word in ("--move", name)]
    run = project.json("bump", package, version, "--no-scan", *moves)
    changes, findings = (
        [SimpleNamespace(**i) for i in run.json[k]] for k in ("changes", "findings")
    )
    return SimpleNamespace(changes=changes, findings=findings, has_errors=run.code != 0)


def moved(report):
    return {change.package: (change.old, change.new) for change in report.changes}


def blockers(report):
    return [(item.severity, item.package, item.line) for item in report.findings]


@pytest.fixture
def locked(project, index):
    """Locks these files at the 1.0 releases, and then publishes the 2.0 ones."""

    def lock(files):
        index.add("app", "1.0", ["lib", "hub"])
        index.add("plugin", "1.0", ["lib<2"])
        for name in ("lib", "hub", "cli", "idle"):
            index.add(name, "1.0")
        uv(project.write(files).root, "lock --no-cache")
        index.add("app", "2.0", ["lib>=2", "hub>=2"], uploaded="2026-06-01")
        index.add("hub", "2.0", ["cli>=2"])
        for name in ("lib", "cli", "idle", "plugin"):
            index.add(name, "2.0")
        return project

    return lock


def test_every_declaration_moves_and_nothing_else_does(locked):
    root = HEAD + (
        "dependencies = ['app == 1.0', \"idle\"]  # serving\n"
        "optional-dependencies.gpu = [\"App>=1.0,<2 ; os_name == 'posix'\"]\n"
        '[dependency-groups]\ndev = ["app==1.0"]\n'
        '[tool.uv]\nconstraint-dependencies = ["app==1.0"]\noverride-dependencies = ["app==1.0"]\n'
        '[tool.uv.workspace]\nmembers = ["libs/*"]\n'
    )
    member = HEAD.replace("mine", "part") + 'dependencies = ["app==1.0"]\n'
    crlf = member.replace("\n", "\r\n").encode()
    project = locked({"pyproject.toml": root, "libs/part/pyproject.toml": crlf})
    report = bump(project, "2.0")
    both = ("1.0", "2.0")
    assert moved(report) == {"app": both, "lib": both, "hub": both, "cli": (None, "2.0")}
    assert report.findings == []
    assert project.read("pyproject.toml") == root.replace("1.0", "2.0").replace("<2", "<3")
    assert project.snapshot()["libs/part/pyproject.toml"] == crlf.replace(b"1.0", b"2.0")
    uv(project.root, "lock --check")
    assert bump(project, "2.0").changes == []


BLOCKED = HEAD + (
    "dependencies = [\n"
    '  "app==1.0",\n'
    '  "lib>=1,<2",  # 2 is slower\n'
    '  "cli==1.0",\n'
    '  "plugin==1.0",\n'
    '  "idle==1.0",\n'
    "]\n"
    '[tool.uv]\nconstraint-dependencies = ["hub==1.0"]\n'
)


def test_every_blocker_is_named_in_one_run_and_no_byte_changes(locked):
    project = locked({"pyproject.toml": BLOCKED})
    before = project.snapshot()
    report = bump(project, "2.0")
    assert blockers(report) == [
        ("error", "lib", 7),
        ("error", "cli", 8),
        ("error", "plugin", 9),
        ("note", "hub", 13),
    ]
    lib, cli, plugin, _ = report.findings
    assert (lib.message, lib.reason) == (
        "lib>=1,<2 blocks app 2.0, which needs lib>=2",
        "2 is slower",
    )
    assert cli.message.endswith("needs cli>=2 through hub")
    assert plugin.message.endswith("plugin 1.0 needs lib<2")
    assert "`pins bump app 2.0 --move cli --move lib --move plugin`" in lib.hint
    assert project.snapshot() == before


def test_move_rewrites_the_blockers_alone(locked):
    project = locked({"pyproject.toml": BLOCKED})
    report = bump(project, "2.0", "lib", "cli", "plugin", "idle")
    assert not report.has_errors
    assert set(moved(report)) == {"app", "lib", "cli", "plugin", "hub"}
    expected = BLOCKED.replace("1.0", "2.0").replace("<2", "<3").replace("idle==2", "idle==1")
    assert project.read("pyproject.toml") == expected
    uv(project.root, "lock --check")


def test_a_freed_pin_goes_forward_where_it_can(locked, index):
    index.add("addon", "0.1")
    index.add("addon", "1.0", ["lib<2"])
    project = locked(
        {"pyproject.toml": HEAD + 'dependencies = ["idle", "addon==1.0", "app==1.0"]\n'}
    )
    index.add("addon", "2.0", ["idle>=2"])
    assert moved(bump(project, "2.0", "addon"))["addon"] == ("1.0", "2.0")


def test_an_override_blocks_only_where_it_newly_breaks_a_requirement(locked, index):
    text = HEAD + 'dependencies = ["app==1.0"]\n[tool.uv]\noverride-dependencies = ["lib==1.0"]\n'
    project = locked({"pyproject.toml": text})
    assert blockers(bump(project, "2.0")) == [("error", "lib", 7)]
    assert moved(bump(project, "2.0", "lib"))["lib"] == ("1.0", "2.0")
    assert project.read("pyproject.toml") == text.replace("1.0", "2.0")
    uv(project.root, "lock --check")

    uv(project.write({"pyproject.toml": text.replace("app==1.0", "app==2.0")}).root, "lock")
    index.add("app", "3.0", ["lib>=2", "new"])
    index.add("new", "1.0", ["lib>=2"])
    assert blockers(bump(project, "3.0")) == [("error", "lib", 7)]


def test_a_transitive_package_moves_up_and_down(locked):
    project = locked({"pyproject.toml": HEAD + 'dependencies = ["app==1.0"]\n'})
    assert moved(bump(project, "2.0", package="lib")) == {"lib": ("1.0", "2.0")}
    assert moved(bump(project, "1.0", package="lib")) == {"lib": ("2.0", "1.0")}


@pytest.mark.parametrize("pins", [[], ["lib==1.0", "hub==1.0"]])
def test_the_scan_adds_bounds_locks_the_nearest_good_and_drops_them_later(project, index, pins):
    def module(name, version, source, requires=()):
        index.add(name, version, requires, files={f"{name}/__init__.py": source})

    module("app", "1.0", "", ["lib", "hub"])
    module("lib", "1.0", "old = 1")
    module("hub", "1.0", "")
    text = HEAD + 'dependencies = ["app==1.0"]\n'
    text += f"[tool.uv]\nconstraint-dependencies = {pins}\n" if pins else ""
    uv(project.write({"pyproject.toml": text}).root, "lock --no-cache")
    module("app", "2.0", "from lib import old\nfrom hub import new", ["lib>=2", "hub"])
    module("app", "3.0", "import lib, hub", ["lib>=3", "hub"])
    module("lib", "2.0", "old = 1")
    module("lib", "3.0", "")
    module("hub", "2.0", "new = 1")
    module("hub", "3.0", "new = 1")

    run = project.json("bump", "app", "2.0")
    assert (run.code, run.codes) == (0, ["blocker"] * len(pins) + ["bound-added"] * 2)
    assert {item["package"]: item["new"] for item in run.json["changes"]} == dict.fromkeys(
        ("app", "lib", "hub"), "2.0"
    )
    lines = project.read("pyproject.toml").splitlines()
    added = [item for item in run.findings if item["code"] == "bound-added"]
    assert all("# pins: auto; app 2.0" in lines[item["line"] - 1] for item in added)
    uv(project.root, "lock --check")
    assert project.json("bump", "app", "2.0").json["written"] == []

    assert project.pins("bump", "app", "3.0").code == 0
    assert "auto" not in project.read("pyproject.toml")
    uv(project.root, "lock --check")


def test_a_bound_under_an_exact_pin_is_not_dropped(project, index):
    index.add("app", "1.0", ["lib"], files={"app/__init__.py": "from lib import old"})
    index.add("lib", "1.0", files={"lib/__init__.py": "old = 1"})
    index.add("lib", "2.0", files={"lib/__init__.py": ""})
    bound = '"lib<2",  # pins: auto; app 1.0 imports old from lib, gone in lib 2.0'
    text = HEAD + 'dependencies = ["app==1.0", "lib==1.0"]\n'
    text += f"[tool.uv]\nconstraint-dependencies = [\n{bound}\n]\n"
    uv(project.write({"pyproject.toml": text}).root, "lock")
    assert project.json("bump", "app", "1.0").json["written"] == []


@pytest.fixture
def art(project):
    """Without its git sources and the extra that needs them, and on the real index."""
    source = shared("corpus/openpipe-art-0.5.16")
    text = re.sub(r"(?s)megatron = \[.*?\n\]\n", "", (source / "pyproject.toml").read_text())
    lock = re.sub(
        r'(?s)\[\[package\]\]\nname = "apex".*?\n\n', "", (source / "uv.lock").read_text()
    )
    index = Index(load_access(project.root))
    files = re.match(r"\w+://[^/]+", index.release("vllm", "0.15.1").files[0].url)[0]
    lock = lock.replace("https://index.example/simple", index.view.ordinary[-1].address.rstrip("/"))
    lock = re.sub(r'.*\{ name = "apex".*\n', "", lock.replace("https://files.example", files))
    project.write({"pyproject.toml": text.partition("[tool.uv.sources]")[0], "uv.lock": lock})
    uv(project.root, "lock")
    return project


@pytest.mark.network
def test_a_real_project_moves_two_packages_or_names_what_blocks_it(art):
    report = bump(art, "0.29.0", package="vllm")
    assert {"transformers", "unsloth", "unsloth-zoo"} <= {item.package for item in report.findings}
    assert report.has_errors
    assert set(moved(bump(art, "0.16.0", package="vllm"))) == {"vllm", "flashinfer-python"}
    uv(art.root, "lock --check")


def test_a_project_that_comes_by_path_is_edited_and_can_block(locked):
    side = HEAD.replace("mine", "side") + 'dependencies = ["app==1.0", "lib<2"]\n'
    root = HEAD + 'dependencies = ["side"]\n[tool.uv.sources]\nside = { path = "side" }\n'
    project = locked({"pyproject.toml": root, "side/pyproject.toml": side})
    run = project.json("bump", "app", "2.0", "--no-scan", "--exclude-newer", "2026-12-01")
    [blocker] = run.findings
    assert (blocker["package"], blocker["path"]) == ("lib", "side/pyproject.toml")
    assert "--move lib --exclude-newer 2026-12-01" in blocker["hint"]
    assert moved(bump(project, "2.0", "lib"))["app"] == ("1.0", "2.0")
    assert '["app==2.0", "lib<3"]' in project.read("side/pyproject.toml")
    uv(project.root, "lock --check")


@pytest.mark.parametrize("needs", ['"app==1.0", "idle", "addon"', '"idle", "addon"'])
def test_no_package_goes_back_to_keep_a_bystander(locked, index, needs):
    index.add("addon", "0.1")
    index.add("addon", "1.0", ["app<2"])
    project = locked({"pyproject.toml": HEAD + f"dependencies = [{needs}]\n"})
    index.add("addon", "2.0", ["app", "idle>=2"])
    assert moved(bump(project, "2.0"))["addon"] == ("1.0", "2.0")
    uv(project.root, "lock --check")


def test_an_extra_that_an_override_newly_drops_is_named(locked, index):
    text = HEAD + 'dependencies = ["app==1.0"]\n[tool.uv]\noverride-dependencies = ["lib"]\n'
    project = locked({"pyproject.toml": text})
    index.add("lib", "3.0", ["idle; extra == 'fast'"])
    index.add("app", "3.0", ["lib[fast]"])
    bump(project, "3.0", package="lib")
    assert [item.code for item in bump(project, "3.0").findings] == ["override-drops-extra"]


def test_a_source_that_uv_ignores_does_not_sway_a_trial(locked):
    text = HEAD + 'dependencies = ["app==1.0"]\n[tool.uv.sources]\nlib = { path = "nowhere.whl" }\n'
    project = locked({"pyproject.toml": text, "uv.toml": "no-build = true\n"})
    assert moved(bump(project, "2.0"))["lib"] == ("1.0", "2.0")
    uv(project.root, "lock --check")


def test_an_extra_that_is_resolved_apart_keeps_its_own_pins(locked):
    text = HEAD + (
        "[project.optional-dependencies]\n"
        'serve = ["app==1.0", "lib==1.0"]\n'
        'train = ["plugin==1.0", "lib==1.0"]\n'
        '[tool.uv]\nconflicts = [[{ extra = "serve" }, { extra = "train" }]]\n'
    )
    project = locked({"pyproject.toml": text})
    assert blockers(bump(project, "2.0")) == [("error", "lib", 6)]
    assert moved(bump(project, "2.0", "lib"))["lib"] == ("1.0", "1.0, 2.0")
    assert project.read("pyproject.toml") == text.replace('1.0", "lib==1.0', '2.0", "lib==2.0', 1)
    uv(project.root, "lock --check")


def test_a_platform_that_is_held_behind_blocks(locked, index):
    index.add("app", "0.5")
    text = HEAD + (
        "dependencies = [\n"
        "\"app==1.0; sys_platform == 'linux'\",\n"
        "\"app==0.5; sys_platform != 'linux'\",  # no newer build\n]\n"
    )
    project = locked({"pyproject.toml": text})
    [finding] = bump(project, "2.0").findings
    assert (finding.code, finding.line, finding.reason) == ("blocker", 7, "no newer build")
    assert moved(bump(project, "2.0", "app"))["app"] == ("0.5, 1.0", "2.0")


def test_dynamic_requirements_are_edited_in_their_own_file(locked):
    static = HEAD + 'dependencies = ["app==1.0", "lib<2"]\n'
    project = locked({"pyproject.toml": static})
    dynamic = HEAD + (
        'dynamic = ["dependencies"]\n'
        '[build-system]\nrequires = []\nbuild-backend = "maker"\nbackend-path = ["."]\n'
        '[tool.setuptools.dynamic]\ndependencies = { file = ["needs.txt"] }\n'
    )
    project.write({"pyproject.toml": dynamic, "needs.txt": "app==1.0\nlib<2\n", "maker.py": MAKER})
    assert not bump(project, "2.0", "lib").has_errors
    assert project.read("needs.txt") == "app==2.0\nlib<3\n"
    uv(project.root, "lock --check")


@pytest.mark.parametrize(
    "command", ["lock", "pip compile pyproject.toml -o all.txt --universal --python-version 3.9"]
)
def test_the_higher_version_of_a_fork_does_not_go_back_to_keep_a_pin(project, index, command):
    index.add("app", "1.0", ["lib<2"])
    index.add("num", "1.0", sdist=True)
    index.add("num", "2.0", ["lib<2"], python=">=3.11")
    index.add("num", "3.0", ["cli>=2"], python=">=3.11")
    index.add("app", "2.0", ["lib>=2"])
    for name in ("lib", "cli"):
        index.add(name, "1.0")
        index.add(name, "2.0")
    wanted = 'dependencies = ["app==1.0", "num", "cli"]\n'
    settings = '[tool.uv]\nconstraint-dependencies = ["cli==1.0"]\n'
    uv(project.write({"pyproject.toml": HEAD + wanted + settings}).root, command)

    changes = moved(bump(project, "2.0"))
    assert (changes["num"], changes["cli"]) == (("1.0, 2.0", "1.0, 3.0"), ("1.0", "2.0"))
