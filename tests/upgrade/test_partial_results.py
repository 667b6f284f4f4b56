"""What a bump shows when it writes nothing, and what it leaves alone."""

import subprocess

import pytest
from support.loopback import LoopbackIndex
from support.other_tools import uv

DEPSET = '[depsets.app]\nrequirements = ["app.in"]\noutput = "app.txt"\n'
PROJECT = '[project]\nname = "mine"\nversion = "1"\nrequires-python = ">=3.9"\n'
USER_FILES = {
    "serve.py": "from vllm.old import Engine\n",
    "Dockerfile": "FROM vllm/vllm-openai:v1.0\n",
}


@pytest.fixture
def releases(index):
    """The second release moves a class, and needs another kernel."""
    for version, module in (("1.0", "old"), ("2.0", "new")):
        index.add("kernel", version)
        files = {"vllm/__init__.py": "", f"vllm/{module}.py": "class Engine: ..."}
        index.add("vllm", version, [f"kernel=={version}"], files=files)


def compiled(project, requirements, folder=""):
    files = {"depsets/pins.toml": DEPSET, "app.in": requirements, **USER_FILES}
    project.write({folder + name: text for name, text in files.items()})
    assert project.pins("compile", "-C", folder or ".").code == 0
    return project.snapshot()


def edits(run):
    return [(item["path"], item["line"]) for item in run.json["entries"]]


def test_a_blocked_bump_shows_its_edits_and_its_scan(project, releases):
    before = compiled(project, "vllm==1.0\nkernel==1.0\n")

    run = project.pins("bump", "vllm", "2.0", "--fix")

    assert (run.code, project.snapshot()) == (1, before)
    for text in ("app.in:1 ", "Dockerfile:1 ", "app.in:2: error[blocker]", "serve.py:1"):
        assert text in run.stdout
    assert run.stdout.splitlines()[-2:] == [
        "Blocked: nothing was written.",
        "Next: change the pins in the way, or run `pins bump vllm 2.0 --move kernel --fix`.",
    ]


def test_an_obstacle_is_named_beside_the_blockers_that_metadata_proves(project, releases):
    text = PROJECT + 'dependencies = [\n"vllm==1.0",\n"kernel==1.0",\n"side"]\n'
    text += '[tool.uv.sources]\nside = { path = "side" }\n'
    modules = '[submodule "side"]\n\tpath = side\n\turl = https://git.example/side\n'
    side = PROJECT.replace("mine", "side")
    project.write({"pyproject.toml": text, "side/pyproject.toml": side, ".gitmodules": modules})
    uv(project.write(USER_FILES).root, "lock")
    (project.root / "side/pyproject.toml").unlink()

    run = project.json("bump", "vllm", "2.0")

    assert (run.code, run.codes) == (2, ["bad-input", "blocker", "broken-import"])
    assert "git submodule update --init" in run.stdout
    assert edits(run) == [("pyproject.toml", 6), ("Dockerfile", 1)]


def test_an_index_that_is_down_still_leaves_the_edits_to_show(project, index, releases):
    before = compiled(project, "vllm==1.0\n")
    index.fail(403)
    run = project.json("bump", "vllm", "2.0")
    assert (run.code, run.codes, project.snapshot()) == (3, [], before)
    assert edits(run) == [("app.in", 1), ("Dockerfile", 1)]


def test_the_diff_is_what_the_bump_writes_with_its_fixes(project, releases):
    before = compiled(project, "vllm==1.0\n")
    patch = project.pins("bump", "vllm", "2.0", "--fix", "--diff").stdout
    assert project.snapshot() == before

    assert project.pins("bump", "vllm", "2.0", "--fix").code == 0

    assert project.read("serve.py") == "from vllm.new import Engine\n"
    subprocess.run(["git", "apply", "-R"], input=patch.encode(), cwd=project.root, check=True)
    assert project.snapshot() == before


def test_a_report_that_cannot_be_written_changes_nothing(project, releases):
    before = compiled(project, "vllm==1.0\n")
    run = project.pins("bump", "vllm", "2.0", "--no-scan", "--report", "app.in/report.md")
    assert (run.code, project.snapshot()) == (2, before)


def test_a_workspace_further_down_is_left_to_its_own_bump(project, releases):
    before = compiled(project, "vllm==1.0\n", "service/")
    run = project.pins("bump", "vllm", "2.0", "--no-scan")
    assert project.snapshot() == before
    assert "pins bump vllm 2.0 -C service" in run.stdout + run.stderr


def test_looking_for_a_blocker_builds_no_sdist(project, index):
    index.add("vllm", "0.1", sdist=True, dynamic=True)
    index.add("vllm", "1.0", ["web<2"])
    index.add("web", "1")
    index.add("web", "2")
    compiled(project, "vllm==1.0\nweb==1\n")

    run = project.json("bump", "web", "2", "--no-scan")

    assert [(item["code"], item["package"]) for item in run.findings] == [("blocker", "vllm")]
    assert not any(".tar.gz" in str(request) for request in index.requests)


def test_a_uv_project_is_locked_three_times_at_most(project, index):
    names = [f"lib{number}" for number in range(6)]
    for version in "123":
        index.add("hub", version, [f"{name}>={version}" for name in names])
        index.add("web", version, [f"hub=={version}"])
        for name in names:
            index.add(name, version)
        if version == "1":
            index.add("vllm", "1", ["hub"])
            text = PROJECT + 'dependencies = ["vllm==1", "web==1"]\n'
            uv(project.write({"pyproject.toml": text}).root, "lock --no-cache")
    index.add("vllm", "2", ["hub>=2"])

    run = project.pins("bump", "vllm", "2", "--no-scan", "--move", "web", "-v")

    assert run.code == 0
    assert '"web==2"' in project.read("pyproject.toml")
    assert 0 < sum(" lock " in line and "(exit" in line for line in run.stderr.splitlines()) <= 3
    assert "metadata rules out web==1" in run.stderr
    uv(project.root, "lock --check")


@pytest.mark.parametrize("reason", ["", "  # ours"])
def test_a_pin_whose_locked_release_is_missing_neither_moves_nor_blocks(project, index, reason):
    index.add("vllm", "1", ["lib"])
    index.add("lib", "1")
    before = compiled(project.write({"base.txt": f"lib==1{reason}\n"}), "vllm==1\n-c base.txt\n")
    index.remove("lib", "1")
    index.add("lib", "99")
    index.add("vllm", "2", ["lib"])

    run = project.json("bump", "vllm", "2", "--no-scan")

    assert (run.code, run.codes, project.snapshot()) == (3, [], before)
    assert "no index in use serves it" in run.stdout


def test_an_engine_whose_own_index_is_down_is_scanned_from_the_default_one(project, releases):
    with LoopbackIndex() as own:
        own.add("vllm", "1.0", ["kernel==1.0"])
        text = PROJECT + 'dependencies = ["vllm==1.0", "kernel==1.0"]\n[tool.uv.sources]\n'
        text += 'vllm = { index = "own" }\n[[tool.uv.index]]\nname = "own"\nexplicit = true\n'
        uv(
            project.write({"pyproject.toml": f'{text}url = "{own.url}"\n', **USER_FILES}).root,
            "lock",
        )
        own.fail(403)
        run = project.json("bump", "vllm", "2.0")
    assert (run.code, run.codes) == (3, ["blocker", "broken-import"])
    assert "the default index's was read in its place" in run.stdout
