"""`check --with`: the command around the upgrade's preview."""

import pytest


@pytest.fixture
def upgrade(native, index, pins):
    index.add("app", "1.0", ["lib"])
    index.add("app", "2.0", ["lib>=3"])
    for version in ("2.0", "3.0"):
        index.add("lib", version)

    def run(files, *options):
        project = native({"app.in": "app==1.0\n", **files})
        before = project.snapshot()
        done = pins("check", "--with", "App==2.0", *options)
        assert project.snapshot() == before
        return done.code, [(it["code"], it["severity"], it["path"]) for it in done.findings]

    return run


def test_an_upgrade_that_nothing_blocks(upgrade):
    assert upgrade({}) == (0, [])


def test_a_deliberate_pin_is_an_error(upgrade):
    assert upgrade({"bounds.txt": "lib<3\n"}) == (1, [("blocker", "error", "bounds.txt")])


def test_a_movable_pin_is_a_warning_unless_strict(upgrade):
    files = {"constraints.txt": "lib==2.0\n"}
    assert upgrade(files) == (0, [("blocker", "warning", "constraints.txt")])
    assert upgrade(files, "--strict") == (1, [("blocker", "error", "constraints.txt")])
