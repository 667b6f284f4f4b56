"""What scenarios can't express: second indexes, faults, ambient settings and signals."""

import os
import shutil
import signal
import subprocess
import sys
import time

import pytest
from support.loopback import LoopbackIndex
from support.project import Project
from support.scenario import EMPTY_INPUTS, ONE_DEPSET, locked, publish

ROUTED = """
[backends.cuda]
[backends.cpu]
indexes = [{{ url = "{url}", packages = ["torch"] }}]

[depsets.app]
exclude-newer = "2026-09-15"
requirements = ["app.in"]
output = "{output}"
"""


@pytest.fixture
def workspace(project, index):
    publish(index, {"app 1": ["lib"], "app 2": ["lib>=2"], "lib 1": [], "lib 2": []})
    return project.write({"depsets/pins.toml": ONE_DEPSET, **EMPTY_INPUTS, "app.in": "app==1\n"})


@pytest.fixture
def cpu_index(index):
    """Like PyTorch's: no upload times, and old copies of ordinary packages."""
    publish(index, {"app 1": ["torch", "lib"], "torch 2.6.0": [], "torch 2.7.0": [], "lib 2": []})
    with LoopbackIndex(json=False, upload_times=False, auth=("me", "s3cret")) as server:
        publish(server, {"torch 2.6.0+cpu": [], "lib 1": []})
        yield server


def routed(project, server, output="{backend}.txt"):
    config = ROUTED.format(url=server.url_with("me", "s3cret"), output=output)
    return project.write({"depsets/pins.toml": config, "app.in": "app\n"})


@pytest.mark.parametrize("output", ["{backend}.txt", "pylock.{backend}.toml"])
def test_a_routed_index_serves_its_packages_and_no_others(project, cpu_index, output):
    assert routed(project, cpu_index, output).pins("compile").code == 0

    cpu, cuda = (output.format(backend=name) for name in ("cpu", "cuda"))
    assert locked(project, cpu) == {"app": "1", "lib": "2", "torch": "2.6.0+cpu"}
    assert locked(project, cuda) == {"app": "1", "lib": "2", "torch": "2.7.0"}
    assert cpu_index.url.removesuffix("/").removesuffix("/simple") in project.read(cpu)
    assert not any(word in project.read(cpu) for word in ("s3cret", "pins-run-", "file:"))
    assert project.pins("compile", "--check").code == 0


def test_a_routed_package_never_falls_back(project, cpu_index):
    cpu_index.remove("torch", "2.6.0+cpu")
    cpu_index.fail(404, "torch")

    run = routed(project, cpu_index).pins("compile")

    assert (run.code, "torch" in run.stderr, "s3cret" in run.stderr) == (3, True, False)
    assert not (project.root / "cuda.txt").exists()


def test_an_index_is_written_once_and_keeps_its_variables(workspace, index):
    url = index.url.replace("simple", "${TOKEN}")
    config = f'{ONE_DEPSET}indexes = [{{ url = "{url}" }}]\n'
    with_password = url.replace("://", "://me:${TOKEN}@")
    workspace.write({"depsets/pins.toml": config})
    workspace.write({"app.in": f"--extra-index-url {with_password}\napp==1\n"})

    assert workspace.pins("compile", env={"TOKEN": "simple"}).code == 0

    options = [line for line in workspace.read("app.txt").splitlines() if line.startswith("--")]
    assert options == [f"--extra-index-url {url.rstrip('/')}"]


def test_hashes_are_renewed_when_the_index_changes(project, index):
    first = index.add("torch", "1")
    config = ROUTED.replace("indexes", "# indexes")
    project.write(
        {"depsets/pins.toml": config.format(url="", output="{backend}.txt"), "app.in": "torch"}
    )
    project.pins("compile")
    assert first.sha256 in project.read("cpu.txt")
    with LoopbackIndex() as other:
        second = other.add("torch", "1", files={"torch.py": "cpu = True"})
        project.write({"depsets/pins.toml": ROUTED.format(url=other.url, output="{backend}.txt")})
        project.pins("compile")
    assert second.sha256 in project.read("cpu.txt")
    assert first.sha256 not in project.read("cpu.txt")


def test_explaining_a_conflict_builds_no_release_that_the_inputs_exclude(workspace, index):
    index.add("app", "3", sdist=True, dynamic=True)
    run = workspace.write({"app.in": "app==2\nlib==1\n"}).json("compile")
    assert [finding["message"] for finding in run.findings] == [
        "app==2 (app.in:1) conflicts with lib==1 (app.in:2)",
        "lib==1 blocks app 2, which needs lib>=2",
    ]
    assert not [path for path in index.paths if path.endswith(".tar.gz")]


def test_hashes_stay_until_they_are_refreshed(workspace, index):
    workspace.pins("compile")
    late = index.add("lib", "2", tag="py2-none-any", sdist=True)
    assert workspace.pins("compile", "--check").code == 0
    workspace.pins("compile", "--refresh-hashes")
    assert late.sha256 in workspace.read("app.txt")


def test_a_hash_edited_by_hand_is_not_kept(workspace):
    workspace.pins("compile")
    good = workspace.read("app.txt")
    start = good.index("sha256:") + 7
    workspace.write({"app.txt": good[:start] + "0" * 64 + good[start + 64 :]})

    assert workspace.json("compile", "--check").codes == ["stale-lock"]
    assert workspace.pins("compile").code == 3
    workspace.pins("compile", "--refresh-hashes")
    assert workspace.read("app.txt") == good


def test_a_lock_is_the_same_in_any_folder_under_any_uv_settings(workspace, tmp_path):
    elsewhere = Project(shutil.copytree(workspace.root, tmp_path / "a b" / "copy"))
    Project(elsewhere.root.parent).write({"uv.toml": 'resolution = "lowest"', "o.txt": "lib==1"})
    ambient = {
        "UV_OVERRIDE": str(tmp_path / "o.txt"),
        "UV_CONSTRAINT": str(tmp_path / "o.txt"),
        "UV_RESOLUTION": "lowest",
        "TMPDIR": str(elsewhere.root.parent),
    }
    (tmp_path / "o.txt").write_text("lib==1")

    workspace.pins("compile")
    elsewhere.pins("compile", env=ambient)

    assert elsewhere.snapshot() == workspace.snapshot()


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig", "latin-1"])
def test_inputs_are_read_as_people_save_them(workspace, encoding):
    workspace.pins("compile")
    clean = workspace.read("app.txt")
    (workspace.root / "app.txt").unlink()
    workspace.write({"app.in": "# coding: latin-1\r\nAPP == 1  # caf\xe9".encode(encoding)})
    workspace.pins("compile")
    assert workspace.read("app.txt") == clean


def test_a_local_project_is_locked_by_its_relative_path(workspace):
    project_file = '[project]\nname = "mine"\nversion = "1"\ndependencies = ["lib<2"]\n'
    workspace.write({"mine/pyproject.toml": project_file, "app.in": "-e ./mine\napp==1\n"})
    workspace.write({"depsets/pins.toml": ONE_DEPSET + "hashes = false\n"})

    assert workspace.pins("compile").code == 0

    assert "\n-e ./mine\n" in workspace.read("app.txt")
    assert locked(workspace, "app.txt") == {"app": "1", "lib": "1"}


def test_a_current_workspace_asks_the_index_nothing(workspace, index):
    workspace.pins("compile")
    asked = len(index.requests)
    assert workspace.pins("compile", env={"PINS_UV": "no-such-uv"}).code == 0
    assert len(index.requests) == asked


@pytest.mark.parametrize("command", [["compile", "--upgrade"], ["bump", "app", "2"]])
@pytest.mark.parametrize("fault", ["down", "cut", 401, 404, 429, 500])
def test_an_index_that_fails_is_neither_a_conflict_nor_a_pass(workspace, index, command, fault):
    workspace.pins("compile")
    before = workspace.snapshot()
    {"down": index.close, "cut": index.cut}.get(fault, lambda: index.fail(fault))()

    run = workspace.json(*command)

    assert (run.code, run.findings, bool(run.json["unchecked"])) == (3, [], True)
    assert workspace.snapshot() == before


def test_offline_needs_the_cache(workspace):
    assert workspace.pins("compile", "--offline").code == 3
    assert workspace.pins("compile").code == 0
    assert workspace.pins("compile", "--check", "--offline").code == 0


def test_a_bad_uv_argument_is_reported_at_its_depset(workspace):
    workspace.write({"depsets/pins.toml": ONE_DEPSET + 'uv-args = ["--bogus"]\n'})
    run = workspace.json("compile")
    assert (run.code, run.findings[0]["path"]) == (2, "depsets/pins.toml")
    assert "--bogus" in run.findings[0]["message"]


def start_stalled_compile(workspace, index, scratch):
    scratch.mkdir(exist_ok=True)
    index.stall()
    process = subprocess.Popen(
        [sys.executable, "-m", "engine_pins", "compile"],
        cwd=workspace.root,
        env={**os.environ, "TMPDIR": str(scratch)},
        start_new_session=True,
    )
    while not index.requests and process.poll() is None:
        time.sleep(0.02)
    return process


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_ends_uv_too_and_leaves_nothing(workspace, index, tmp_path, name):
    before = workspace.snapshot()
    process = start_stalled_compile(workspace, index, tmp_path / "scratch")

    process.send_signal(getattr(signal, name))

    assert process.wait(timeout=20) == 130
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)
    assert workspace.snapshot() == before
    assert not list((tmp_path / "scratch").glob("pins-run-*"))


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
def test_the_next_run_clears_what_a_killed_one_left(workspace, index, tmp_path):
    process = start_stalled_compile(workspace, index, tmp_path / "scratch")
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    assert list((tmp_path / "scratch").glob("pins-run-*"))
    index.heal()

    assert workspace.pins("compile", env={"TMPDIR": str(tmp_path / "scratch")}).code == 0

    assert not list((tmp_path / "scratch").glob("pins-run-*"))
