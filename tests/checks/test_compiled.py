"""Locks that `pins compile` wrote, with their digests."""

import os
import subprocess
import sys

import pytest

LAYER = '[depsets.top]\nextends = ["app"]\nrequirements = ["top.in"]\noutput = "top.txt"\n'


@pytest.fixture
def compiled(native, index, pins):
    index.add("app", "1.0", ["lib", "six ; extra == 'more'"])
    for name, version in (("lib", "1.0"), ("lib", "2.0"), ("six", "1.0")):
        index.add(name, version)
    project = native({"top.in": "", "bounds.txt": "lib<2\n"}, "hashes = true\n" + LAYER)
    (project.root / "lock.txt").unlink()
    assert pins("compile").code == 0
    index.requests.clear()
    return project


def test_comments_newlines_and_new_releases_are_not_stale(compiled, index, pins):
    index.add("app", "2.0")
    compiled.write({"app.in": "# why\napp  # really\n", "constraints.txt": "unrelated==1\n"})
    compiled.write({"lock.txt": compiled.read("lock.txt").replace("\n", "\r\n").encode("utf-16")})
    run = pins("check", "--strict")
    assert (run.code, run.findings, run.json["unchecked"], index.requests) == (0, [], [], [])
    assert pins("check", "--deep", "--strict").findings == []


@pytest.mark.parametrize(
    ("name", "old", "new", "words"),
    [
        ("app.in", "app", "app[more]", "inputs or settings of lock.txt and top.txt"),
        ("bounds.txt", "lib<2", "", "inputs or settings of lock.txt and top.txt"),
        ("depsets/app.toml", '"3.12"', '"3.13"', "inputs or settings of lock.txt and top.txt"),
        ("app.in", "app", "app\nsix", "six is required, but is not in lock.txt and top.txt"),
        ("lock.txt", "--hash=sha256:", "--hash=sha256:0", "lock.txt are not as compiled"),
    ],
)
def test_a_change_is_one_stale_finding_until_the_next_compile(
    compiled, pins, name, old, new, words
):
    compiled.write({name: compiled.read(name).replace(old, new)})
    [finding] = pins("check").findings
    assert finding["code"] == "stale-lock"
    assert words in finding["message"]
    assert pins("compile", *["--refresh-hashes"] * ("hash" in old)).code == 0
    assert pins("check").findings == []


def test_an_exact_finding_replaces_the_sign_of_an_edit(compiled, pins):
    compiled.write({"top.txt": compiled.read("top.txt").replace("app==1.0", "app==1.1")})
    assert pins("check").codes == ["locks-disagree"]


def test_an_edit_shows_in_a_lock_on_its_own(compiled, pins):
    compiled.write({"copy.txt": compiled.read("lock.txt").replace("app==1.0", "app==1.1")})
    assert pins("check", "copy.txt").codes == ["stale-lock"]


def test_the_offline_check_loads_nothing_heavy_and_needs_no_uv(compiled):
    command = [sys.executable, "-X", "importtime", "-m", "engine_pins", "check"]
    environment = {**os.environ, "PINS_UV": "no-such-uv"}
    done = subprocess.run(
        command, cwd=compiled.root, env=environment, capture_output=True, text=True, check=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "engine_pins.checks.stale" in loaded
    assert not loaded & {"requests", "yaml", "tomlkit", "tree_sitter", "rich", "uv", "pathspec"}
