"""What the first release stored opens whole. That release wrote the locks and repins here."""

import shutil
from pathlib import Path

import pytest
from support.loopback import LoopbackIndex
from support.scenario import locked, publish

STORED = Path(__file__).parent / "fixtures" / "first-release"
PACKAGES = {
    "motor 1": ["click", "torch"],
    "motor 2": ["click>=2", "torch"],
    "motor 3": ["click>=3", "torch"],
    "web 1": ["speed; extra == 'fast'"],
    **{name: [] for name in ("click 1", "click 2", "speed 1", "torch 2.6.0")},
}
CPU_PACKAGES = {"torch 2.6.0+cpu": []}


@pytest.fixture
def stored(project, monkeypatch):
    shutil.copytree(STORED, project.root, dirs_exist_ok=True)
    with LoopbackIndex() as cpu_index:
        publish(cpu_index, CPU_PACKAGES)
        monkeypatch.setenv("CPU_INDEX", cpu_index.url)
        yield project


def test_its_locks_are_current_without_an_index(stored):
    check = stored.json("check", "--strict")
    assert (check.code, check.findings) == (0, [])
    assert stored.pins("compile").stdout == "6 locks up to date.\n"
    assert "2.7 slows sampling" in stored.pins("why", "torch").stdout


def test_its_pins_stay_and_its_repins_move_on(stored, index):
    publish(index, {**PACKAGES, "click 3": [], "speed 2": [], "torch 2.7.0": []})
    # A pylock names its files' addresses, and a wheel's bytes depend on the zlib at hand.
    again = stored.json("compile", "--refresh-hashes")
    assert again.code == 0
    assert [change for change in again.json["changes"] if change["old"] != change["new"]] == []

    assert stored.pins("bump", "motor", "3", "--no-scan").code == 0
    assert stored.read("overrides/repins.txt").count("click==") == 1
    versions = {"click": "3", "motor": "3", "speed": "1", "torch": "2.6.0+cpu", "web": "1"}
    assert locked(stored, "locks/llm-cpu.txt") == versions
