"""Pre-hooks that write the lock itself, and pre-hooks under `compile --check`."""

import subprocess

import pytest
from support.one_lock import raydepsets, start
from support.scenario import locked, publish


@pytest.fixture(autouse=True)
def packages(index):
    publish(index, {"lib 1": [], "lib 2": [], "lib 3": []})


@pytest.fixture
def seeded(project):
    project.write({"freeze.txt": "lib==1\nunrelated==7\n"})
    start(project, raydepsets("pre_hooks: [cp freeze.txt lock.txt]"), ["lib"])
    assert locked(project, "lock.txt") == {"lib": "1"}
    return project


def moves(run):
    return [(change["package"], change["old"], change["new"]) for change in run.json["changes"]]


def test_changes_are_counted_from_the_lock_before_the_hook(seeded):
    again = seeded.json("compile")
    assert (moves(again), again.json["written"]) == ([], [])

    before = seeded.write({"freeze.txt": "lib==2\n"}).snapshot()
    check = seeded.json("compile", "--check")
    assert (check.code, moves(check)) == (1, [("lib", "1", "2")])
    assert seeded.snapshot() == before
    assert moves(seeded.json("compile")) == [("lib", "1", "2")]


def test_a_seed_is_no_evidence(seeded):
    assert seeded.write({"freeze.txt": "lib==2+image\n"}).pins("compile").code == 0


def test_a_failed_compile_leaves_no_seed(seeded):
    before = seeded.write({"app.in": "lib>9\n"}).snapshot()
    assert seeded.pins("compile").code == 1
    assert seeded.snapshot() == before

    (seeded.root / "lock.txt").unlink()
    seeded.write(raydepsets("pre_hooks: [cp freeze.txt lock.txt, 'false']").files)
    assert seeded.pins("compile").code == 2
    assert not (seeded.root / "lock.txt").exists()


def test_a_check_sees_the_inputs_that_a_hook_would_write_and_writes_none(project):
    script = 'cd "$(git rev-parse --show-toplevel)"; mkdir -p build; cp pins.txt build/c.txt\n'
    project.write({"hook.sh": script, "pins.txt": "lib==1\n", ".gitignore": "build/\n"})
    subprocess.run(["git", "init", "-q"], cwd=project.root, check=True)
    start(project, raydepsets("pre_hooks: [sh hook.sh]\n  constraints: [build/c.txt]"), ["lib"])
    assert project.pins("compile", "--check").code == 0

    before = project.write({"pins.txt": "lib==2\n"}).snapshot()
    assert moves(project.json("compile", "--check")) == [("lib", "1", "2")]
    assert project.snapshot() == before
