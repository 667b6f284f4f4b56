"""Wrong hashes, under `compile --check` and `--refresh-hashes`, on every kind of lock."""

import pytest
from support.one_lock import KINDS, require, start
from support.scenario import locked

every_kind = pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)


@every_kind
def test_a_check_rejects_a_wrong_hash_beside_a_right_one(project, index, kind):
    index.add("lib", "1")
    other = index.add("lib", "1", tag="py2.py3-none-any")
    start(project, kind, ["lib"])
    project.write({kind.lock: project.read(kind.lock).replace(other.sha256, "0" * 64)})
    run = project.json("compile", "--check")
    has_digest = "pins-digest" in project.read(kind.lock)
    assert (run.code, run.codes) == (1, ["stale-lock" if has_digest else "hash-mismatch"])


@every_kind
def test_hashes_are_refreshed_while_an_input_moves_another_pin(project, index, kind):
    for name in ("lib", "web"):
        index.add(name, "1")
    start(project, kind, ["lib", "web"])
    for name in ("lib", "web"):
        index.add(name, "2")
    rebuilt = index.add("lib", "1", files={"lib/other.py": ""})
    assert project.json("compile", "--check").codes[0] == "hash-mismatch"

    assert require(project, kind, ["lib", "web>1"]).pins("compile", "--refresh-hashes").code == 0
    assert locked(project, kind.lock)["lib"] == "1"
    assert rebuilt.sha256 in project.read(kind.lock)
