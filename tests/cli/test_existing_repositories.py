"""`pins bump` on other tools' locks, from end to end."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.other_tools import PYTHON, RAYDEPSETS_FLAGS, uv
from support.shared import shared


@pytest.fixture(autouse=True)
def packages(request):
    if request.node.get_closest_marker("network"):
        return
    index = request.getfixturevalue("index")
    index.add("app", "1.0", ["lib"])
    index.add("app", "2.0", ["lib>=2"], uploaded="2026-06-01")
    for name in ("lib", "idle"):
        index.add(name, "1.0")
        index.add(name, "2.0")


def layers(hook, more=""):
    config = f"""
        depsets:
          - {{name: base, operation: compile, requirements: [base.in], output: base.txt,
             constraints: [build/c.txt], pre_hooks: ["{hook}"]}}
          - {{name: llm, operation: expand, depsets: [base], requirements: [llm.in],
             constraints: [base.txt], output: llm.txt}}
          {more}
    """
    inputs = {"base.in": "lib\nidle\n", "llm.in": "app==1.0\n", "repins.txt": ""}
    return {"a.depsets.yaml": config, "pins.txt": "idle==1.0\nlib==1.0\n", **inputs}


def bump(project, *options):
    return project.json("bump", "app", "2.0", "--no-scan", *options)


def moved(run):
    assert run.code == 0, run.stdout
    return {(item["path"], item["package"], item["new"]) for item in run.json["changes"]}


STRIP = "pins strip pins.txt --repins repins.txt -o build/c.txt"


def test_a_bump_repins_through_a_strip_hook_and_raydepsets_changes_nothing(project):
    assert project.write(layers(STRIP)).pins("compile").code == 0
    run = bump(project)
    assert moved(run) == {
        ("base.txt", "lib", "2.0"),
        ("llm.txt", "lib", "2.0"),
        ("llm.txt", "app", "2.0"),
    }
    assert [(item["path"], item["line"]) for item in run.findings] == [("pins.txt", 2)]
    assert project.read("repins.txt").startswith("lib==2.0  # pins: auto")
    ours = project.snapshot()
    assert project.pins(*STRIP.split()[1:]).code == 0
    uv(project.root, f"pip compile {RAYDEPSETS_FLAGS} -c build/c.txt base.in -o base.txt")
    uv(project.root, f"pip compile {RAYDEPSETS_FLAGS} -c base.txt base.in llm.in -o llm.txt")
    assert project.snapshot() == ours


def test_a_bump_reaches_the_locks_above_a_relax(project):
    more = """
          - {name: r, operation: relax, source_depset: llm, packages: [idle], output: loose.txt}
          - {name: n, operation: expand, depsets: [r], requirements: [n.in], output: n.txt}
    """
    assert project.write({**layers(STRIP, more), "n.in": "idle==2.0\n"}).pins("compile").code == 0
    changes = moved(bump(project))
    assert {("loose.txt", "app", "2.0"), ("n.txt", "app", "2.0"), ("n.txt", "lib", "2.0")} < changes
    assert not any(package == "idle" for _, package, _ in changes)
    assert project.json("check").codes == []


def test_constraints_that_a_script_makes_are_not_edited(project):
    script = "import os, shutil; os.makedirs('build', exist_ok=True); open('ran', 'w')\n"
    script += "shutil.copy('pins.txt', 'build/c.txt')\n"
    project.write({**layers(f"{PYTHON} hook.py"), "hook.py": script})
    assert project.pins("compile").code == 0
    (project.root / "ran").unlink()
    before = project.snapshot()
    dry = bump(project, "--dry-run")
    assert project.snapshot() == before
    assert any("pre-hook" in item["what"] for item in dry.json["unchecked"])
    run = bump(project)
    assert (run.code, project.snapshot()) == (1, {**before, "ran": b""})
    assert "lib==2.0" in run.stdout


def test_an_inline_package_and_the_cutoff_are_edited_in_the_config(project):
    config = (
        "depsets:\n  - name: a\n    operation: compile\n    packages: ['app==1.0']\n"
        "    append_flags: [--exclude-newer 2026-03-01T00:00:00Z]\n    output: a.txt\n"
    )
    assert project.write({"a.depsets.yaml": config}).pins("compile").code == 0
    assert moved(bump(project, "--exclude-newer", "2026-07-01")) == {("a.txt", "app", "2.0")}
    assert project.read("a.depsets.yaml") == config.replace("1.0", "2.0").replace("-03-", "-07-")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("llm.in", "app==1.0\n"),
        ("pyproject.toml", '[project]\nname = "m"\nversion = "0"\ndependencies = ["app==1.0"]\n'),
    ],
)
def test_compiled_layers_move_together_and_uv_changes_nothing(project, name, text):
    project.write({"base.in": "lib==1.0\nidle==1.0\n", "dev.in": "-c llm.txt\nlib\n", name: text})
    commands = [
        "pip compile base.in -o base.txt",
        f"pip compile {name} -c base.txt -o llm.txt --exclude-newer 2026-03-01T00:00:00Z",
        "pip compile dev.in -o dev.txt",
    ]
    for command in commands:
        uv(project.root, command)
    project.write({"base.in": "lib\nidle\n"})
    assert moved(bump(project, "--exclude-newer", "2026-07-01")) == {
        ("llm.txt", "app", "2.0"),
        *((lock, "lib", "2.0") for lock in ("base.txt", "llm.txt", "dev.txt")),
    }
    ours = project.snapshot()
    assert project.read(name) == text.replace("1.0", "2.0")
    for command in commands:
        uv(project.root, command.replace("-03-", "-07-"))
    assert project.snapshot() == ours


def test_absent_constraints_from_elsewhere_do_not_stop_a_bump(project, tmp_path):
    outside = tmp_path / "c.txt"
    outside.write_text("lib==1.0\nidle==1.0\n")
    project.write({"a.in": "app==1.0\nidle\n"})
    uv(project.root, f"pip compile a.in -c {outside} -o a.txt")
    outside.unlink()
    run = bump(project)
    assert moved(run) == {("a.txt", "app", "2.0"), ("a.txt", "lib", "2.0")}
    assert outside.as_posix() in [item["what"] for item in run.json["unchecked"]]


def test_a_uv_project_and_a_lock_compiled_from_it_move_in_one_run(project):
    table = '[project]\nname = "m"\nversion = "0"\ndependencies = ["app==1.0"]\n'
    uv(project.write({"pyproject.toml": table}).root, "lock")
    uv(project.root, "pip compile pyproject.toml -o a.txt")
    preview = project.json("check", "--with", "app==2.0")
    assert (preview.code, project.read("pyproject.toml")) == (0, table)
    assert moved(bump(project)) == {("uv.lock", "app", "2.0"), ("a.txt", "app", "2.0")}
    uv(project.root, "lock --check")
    assert project.json("check").codes == []


def test_a_lock_that_another_includes_is_no_deliberate_pin(project):
    project.write({"a.in": "app==1.0\nlib==1.0\n", "dev.in": "-r a.txt\nidle\n"})
    uv(project.root, "pip compile a.in -o a.txt")
    uv(project.root, "pip compile dev.in -o dev.txt")
    run = bump(project.write({"a.in": "app==1.0\n"}))
    assert {("dev.txt", "app", "2.0"), ("dev.txt", "lib", "2.0")} < moved(run)


@pytest.mark.network
def test_after_the_hard_bump_the_uv_calls_of_raydepsets_change_no_byte(project):
    def script(name, *arguments):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        command = ["bash", shared(f"cases/layered/{name}"), *arguments]
        subprocess.run(command, cwd=project.root, env={**os.environ, "PATH": path}, check=True)

    script("make.sh", "hard", "raydepsets", project.root)
    run = project.json("bump", "vllm", "0.29.0", "--no-scan")
    blockers = {item["package"] for item in run.findings if item["code"] == "blocker"}
    assert (run.code, blockers) == (0, {"aiohttp", "click", "fastapi", "protobuf", "starlette"})
    ours = project.snapshot()
    hook = "strip base-pins.txt --repins overrides/repins.txt -o build/constraints.txt"
    assert project.pins(*hook.split()).code == 0
    script("serial.sh", "2026-09-15", "build/constraints.txt")
    assert project.snapshot() == ours


def test_a_uv_lock_and_a_compiled_lock_of_one_project_move_together(project):
    needs = '["app==1.0", "lib==1.0"]'
    table = '[project]\nname = "mine"\nversion = "0"\nrequires-python = ">=3.11"\n'
    project.write({"pyproject.toml": f"{table}dependencies = {needs}\n"})
    for arguments in (["lock"], ["pip", "compile", "pyproject.toml", "-o", "all.txt"]):
        subprocess.run(["uv", *arguments], cwd=project.root, check=True, capture_output=True)

    assert project.pins("bump", "app", "2.0", "--move", "lib").code == 0

    assert '["app==2.0", "lib==2.0"]' in project.read("pyproject.toml")
    assert "app==2.0" in project.read("all.txt")
    assert project.json("check").findings == []
