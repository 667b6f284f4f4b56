"""`pins compile` on a lock that git's merge left with conflict markers."""

import subprocess
from pathlib import Path

import pytest
from support.one_lock import KINDS, native, raydepsets, start
from support.other_tools import uv, uv_header
from support.scenario import locked, publish

from engine_pins.findings import InputError
from engine_pins.formats.conflict_markers import split_sides

NAMES = ["alpha", "beta", "gamma"]


@pytest.fixture(autouse=True)
def packages(index):
    publish(index, {f"{name} 2": [] for name in NAMES})


def git(project, line):
    command = ["git", "-c", "user.name=a", "-c", "user.email=a@example.invalid", *line.split()]
    return subprocess.run(command, cwd=project.root, capture_output=True).returncode


def merge(project, index, kind, ours, theirs, style="merge"):
    """From version 2 of each package, two branches move pins with `-P`, and are merged."""
    start(project, kind, NAMES)
    publish(index, {f"{name} {version}": [] for name in NAMES for version in (1, 3, 4, 5)})
    for line in ("init -b main", "add .", "commit -m start"):
        assert git(project, line) == 0
    for branch, moves in (("theirs", theirs), ("ours", ours)):
        git(project, f"checkout -b {branch} main")
        assert project.pins("compile", *(f"-P{move}" for move in moves)).code == 0
        git(project, "commit -am move")
    assert git(project, f"-c merge.conflictStyle={style} merge theirs") == 1


def versions(project, kind):
    return [locked(project, kind.lock)[name] for name in NAMES]


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_what_both_sides_moved_is_kept(project, index, kind):
    merge(project, index, kind, ["alpha==1", "beta==3"], ["beta==4", "gamma==1"])

    [refusal] = project.json("check").findings
    assert (refusal["path"], "conflict markers" in refusal["message"]) == (kind.lock, True)
    assert project.read(kind.lock).splitlines()[refusal["line"] - 1].startswith("<<<<<<<")

    run = project.json("compile")
    assert (run.code, [finding["package"] for finding in run.findings]) == (0, ["beta"])
    assert versions(project, kind) == ["1", "4", "1"]
    assert project.pins("compile", "--check").code == 0
    if kind.lock == "uv.lock":
        uv(project.root, "lock --check")


@pytest.mark.parametrize("style", ["merge", "diff3"])
def test_a_move_down_beside_the_other_sides_move_is_kept(project, index, style):
    kind = KINDS["uv pip compile"]
    plain = {"lock.txt": uv_header("app.in -o lock.txt --no-annotate --python-version=3.12")}
    merge(project, index, kind._replace(files=plain), ["alpha==1"], ["beta==1"], style)
    if style == "diff3":
        git(project, "commit -am markers")  # The markers alone now tell of the base.
    project.write({"lock.txt": project.read("lock.txt").replace("\n", "\r\n").encode()})

    assert project.json("compile").findings == []
    assert (project.root / "lock.txt").read_bytes().endswith(b"alpha==1\r\nbeta==1\r\ngamma==2\r\n")


def test_a_pre_hook_sees_the_settled_lock_and_a_failure_leaves_the_markers(project, index):
    kind = raydepsets("pre_hooks: [sh -c '! grep -s ======= lock.txt']")
    merge(project, index, kind, ["beta==3"], ["beta==4"])
    before = project.write({"app.in": "beta>9\n"}).snapshot()
    assert project.json("compile").codes == ["locks-disagree", "no-solution"]
    assert project.snapshot() == before


@pytest.mark.parametrize(
    ("theirs", "code"),
    [("beta==3  # pins: auto", 0), ("beta==3", 2), ("alpha==4  # pins: auto", 2)],
)
def test_repins_of_two_bumps_are_joined_but_not_a_persons(project, index, theirs, code):
    project.write({"repins.txt": "gamma==2\n"})
    start(project, native(settings='repins = ["repins.txt"]'), NAMES)
    publish(index, {"alpha 3": [], "beta 3": []})
    ours = "alpha==3  # pins: auto"
    project.write({"repins.txt": f"gamma==2\n<<<<<<< a\n{ours}\n=======\n{theirs}\n>>>>>>> b\n"})
    assert project.pins("compile").code == code
    assert (project.read("repins.txt") == f"gamma==2\n{ours}\n{theirs}\n") == (code == 0)


def test_different_commands_are_left_to_a_person(project):
    ours, theirs = (uv_header(f"app.in -o lock.txt {flag}") for flag in ("--pre", "--universal"))
    lock = f"<<<<<<< HEAD\n{ours}=======\n{theirs}>>>>>>> other\n"
    run = project.write({"app.in": "", "lock.txt": lock}).json("compile")
    assert (run.code, "different commands" in run.findings[0]["message"]) == (2, True)


def test_an_older_conflict_in_the_base_is_passed_over():
    base = "<<<<<<<<< one\nx\n=========\ny\n>>>>>>>>> two\n"
    text = f"top\n<<<<<<< HEAD\na\n||||||| base\n{base}=======\nb\n>>>>>>> other"
    assert split_sides(text, Path()) == ("top\na\n", "top\nb\n", None)


@pytest.mark.parametrize("text", ["a\n<<<<<<< x\nb\n", "a\n>>>>>>> x\n", "<<<<<<<\n>>>>>>>\n"])
def test_a_marker_without_its_partners_is_refused_at_its_line(text):
    with pytest.raises(InputError) as error:
        split_sides(text, Path("lock.txt"))
    assert error.value.problems[0].line == 2
