import errno
import itertools
import json
import os
import signal
import subprocess
import sys
from hashlib import sha256

import pytest
from support.project import Project

from engine_pins.findings import InputError
from engine_pins.workspace import journal
from engine_pins.workspace.files import Files
from engine_pins.workspace.transaction import exclusive, pending_write, recover, write_all

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork, signals, modes and symlinks")
pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")

OLD = {"a.txt": b"old a\n", "locks/b.txt": b"old b\n", "locks/c.txt": b"old c\n"}
NEW = {
    "a.txt": b"new a\n",
    "fresh/deep/d.txt": b"new d\n",
    "locks/b.txt": b"new b\n",
    "locks/c.txt": b"new c\n",
}


def staged(project, contents=NEW):
    files = Files(project.root)
    for name, data in contents.items():
        files.stage(project.root / name, data)
    return files


def settle(project):
    return list(recover(project.root).kept)


def assert_whole(project):
    """Returns whether it is new."""
    assert project.snapshot() in (OLD, NEW)
    assert (project.root / "fresh").exists() == (project.snapshot() == NEW)
    return project.snapshot() == NEW


def killed(action, when):
    """Run `action` in a child that is killed at the first file operation where `when()` holds."""
    child = os.fork()
    if child == 0:

        def watch(frame, event, function):
            touches_disk = event == "c_call" and function.__name__ in (
                *("open", "write", "flush", "chmod", "replace", "unlink", "mkdir", "rmdir"),
            )
            if touches_disk and when():
                os.kill(os.getpid(), signal.SIGKILL)

        try:
            os.fsync = lambda descriptor: None  # A killed process loses no written data.
            sys.setprofile(watch)
            action()
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(child, 0)[1])


def at_operation(number):
    count = itertools.count()
    return lambda: next(count) == number


def cut_after_the_first_file(project):
    files = staged(project.write(OLD))
    assert killed(lambda: write_all(files), lambda: project.read("a.txt") == "new a\n")


def refuse_to_replace(monkeypatch, name, error):
    def replace(source, target):
        if target.name == name:
            raise error
        os.replace(source, target)

    monkeypatch.setattr(journal, "replace", replace)


def test_writes_what_changed_and_leaves_nothing_else(project):
    files = staged(project.write(OLD), {**NEW, "a.txt": OLD["a.txt"]})
    with exclusive(project.root):
        written = write_all(files)
    assert written == tuple(project.root / name for name in list(NEW)[1:])
    assert project.snapshot() == {**NEW, "a.txt": OLD["a.txt"]}
    assert write_all(files) == ()


def test_the_lock_leaves_no_trace_in_the_workspace(project):
    with exclusive(project.root):
        assert not list(project.root.iterdir())


@posix
@pytest.mark.parametrize("undoing", [False, True])
def test_a_kill_at_any_point_leaves_all_old_or_all_new(tmp_path, monkeypatch, undoing):
    outcomes = set()
    for number in itertools.count():
        project = Project(tmp_path / str(number)).write(OLD)
        with monkeypatch.context() as patch:
            if undoing:
                refuse_to_replace(patch, "c.txt", PermissionError(errno.EPERM, "Not permitted"))
            if not killed(lambda: write_all(staged(project)), at_operation(number)):  # noqa: B023
                break
        before = project.snapshot()
        assert pending_write(project.root) == (before not in (OLD, NEW))
        assert project.snapshot() == before
        assert settle(project) == []
        outcomes.add(assert_whole(project))
    assert outcomes == {False, True}


@posix
def test_a_kill_during_recovery_is_recovered_too(tmp_path):
    for number in itertools.count():
        project = Project(tmp_path / str(number))
        cut_after_the_first_file(project)
        was_killed = killed(lambda: settle(project), at_operation(number))  # noqa: B023
        settle(project)
        assert assert_whole(project)
        if not was_killed:
            break
    assert number > 5


@posix
def test_recovery_keeps_an_edit_made_after_the_crash(project):
    cut_after_the_first_file(project)
    project.write({"locks/b.txt": b"mine\n"})
    assert settle(project) == [project.root / "locks/b.txt"]
    assert project.snapshot() == {**NEW, "locks/b.txt": b"mine\n"}


@posix
def test_a_cut_write_that_the_user_reverted_stays_reverted(project):
    cut_after_the_first_file(project)
    settle(project.write(OLD))
    assert not assert_whole(project)


@posix
def test_a_cut_write_is_finished_after_the_workspace_moves(project, tmp_path):
    cut_after_the_first_file(project)
    moved = Project(project.root.rename(tmp_path / "moved"))
    settle(moved)
    assert assert_whole(moved)


@posix
def test_a_write_that_runs_out_of_space_changes_nothing(project):
    script = """
import resource, sys
from pathlib import Path
from engine_pins.workspace.files import Files
from engine_pins.workspace.transaction import write_all
files = Files(Path.cwd())
files.stage(Path.cwd() / "a.txt", b"small")
files.stage(Path.cwd() / "fresh/big.txt", bytes(100_000))
resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
write_all(files)
"""
    command = [sys.executable, "-B", "-c", script]
    done = subprocess.run(command, cwd=project.write(OLD).root, capture_output=True, text=True)
    assert "InputError: can't write here: File too large" in done.stderr
    assert not assert_whole(project)


@pytest.mark.parametrize("error", [PermissionError(errno.EPERM, "In use"), KeyboardInterrupt()])
def test_a_failure_among_the_renames_is_undone_at_once(project, monkeypatch, error):
    refuse_to_replace(monkeypatch, "c.txt", error)
    with pytest.raises((InputError, KeyboardInterrupt)):
        write_all(staged(project.write(OLD)))
    assert not assert_whole(project)


@pytest.mark.parametrize("name", ["input.in", "locks/b.txt", "fresh/deep/d.txt"])
def test_a_file_edited_during_the_run_stops_the_write(project, name):
    files = staged(project.write({**OLD, "input.in": b"app\n"}))
    files.read(project.root / "input.in")
    before = project.write({name: b"edited\n"}).snapshot()
    with pytest.raises(InputError, match="changed while pins was running") as raised:
        write_all(files)
    assert [problem.path for problem in raised.value.problems] == [project.root / name]
    assert project.snapshot() == before


def test_a_file_deleted_during_the_run_stops_the_write(project):
    files = staged(project.write(OLD))
    (project.root / "a.txt").unlink()
    with pytest.raises(InputError, match="changed while"):
        write_all(files)
    assert "a.txt" not in project.snapshot()


@posix
def test_modes_and_symlinks_survive_and_new_files_follow_the_umask(project, tmp_path):
    outside = tmp_path / "outside.txt"
    outside.write_text("old")
    (project.write(OLD).root / "link.txt").symlink_to(outside)
    (project.root / "a.txt").chmod(0o755)
    umask = os.umask(0o027)
    try:
        write_all(staged(project, {**NEW, "link.txt": b"new"}))
    finally:
        os.umask(umask)
    assert (project.root / "link.txt").is_symlink()
    assert outside.read_text() == "new"
    assert (project.root / "a.txt").stat().st_mode & 0o777 == 0o755
    assert (project.root / "fresh/deep/d.txt").stat().st_mode & 0o777 == 0o640


@posix
def test_two_names_of_one_file_must_agree(project):
    (project.write(OLD).root / "link.txt").symlink_to("a.txt")
    with pytest.raises(InputError, match="gets other content"):
        write_all(staged(project, {"a.txt": b"one", "link.txt": b"two"}))
    assert len(write_all(staged(project, {"a.txt": b"one", "link.txt": b"one"}))) == 2
    assert project.read("link.txt") == "one"


@posix
@pytest.mark.parametrize("target", ["../victim.txt", "{outside}/victim.txt", "link/victim.txt"])
@pytest.mark.parametrize("token", ["0" * 16, "x/../project/payload"])
def test_a_journal_from_a_checkout_reaches_nothing_outside(project, tmp_path, target, token):
    (tmp_path / "victim.txt").write_bytes(b"safe")
    (tmp_path / "empty").mkdir()
    (project.root / "link").symlink_to(tmp_path)
    hashes = {"old": sha256(b"safe").hexdigest(), "new": sha256(b"evil").hexdigest()}
    steps = [
        {"target": "started.txt", "token": "1" * 16, **hashes},
        {"target": target.format(outside=tmp_path), "token": token, **hashes},
    ]
    planted = json.dumps({"files": steps, "new-folders": ["../empty", "link/empty"]})
    drafts = dict.fromkeys([f".pins-{'0' * 16}.tmp", "payload.tmp"], b"evil")
    settle(project.write({".pins-writing.json": planted, **drafts}))
    assert (tmp_path / "victim.txt").read_bytes() == b"safe"
    assert (tmp_path / "empty").is_dir()
    assert not pending_write(project.root)


@pytest.mark.parametrize("text", ["", "[]", '{"files": [{"target": 1}]}', "[" * 100_000])
def test_an_unreadable_journal_is_dropped(project, text):
    settle(project.write({**OLD, ".pins-writing.json": text}))
    assert project.snapshot() == OLD


def test_a_run_waits_for_another_process_until_that_one_dies(project, tmp_path):
    script = """
import pathlib, sys
from engine_pins.workspace.transaction import exclusive
with exclusive(pathlib.Path(sys.argv[1])):
    print("held", flush=True)
    sys.stdin.read()
"""
    environment = {**os.environ, "PINS_CACHE_DIR": str(tmp_path / "another-cache")}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, "-c", script, project.root]
    with subprocess.Popen(command, env=environment, **pipes) as holder:
        assert holder.stdout.readline() == "held\n"
        with exclusive(project.root, on_wait=holder.kill):
            assert holder.wait(timeout=10) != 0


@posix
@pytest.mark.parametrize("fails", [False, True])
def test_the_command_that_finishes_a_cut_write_names_its_files(project, fails):
    cut_after_the_first_file(project)
    project.write({"depsets/pins.toml": "not toml"} if fails else {})
    done = project.pins("init", "--format", "json")
    assert done.code == (2 if fails else 0)
    assert json.loads(done.stdout)["written"][:3] == list(NEW)[1:]


@posix
def test_the_text_names_them_too(project):
    cut_after_the_first_file(project)
    assert f"3 files: {', '.join(list(NEW)[1:])}" in project.pins("init").stdout
