import os
import time
from pathlib import Path

import pytest

from engine_pins.index.cache import KEEP_DAYS, Cache


@pytest.fixture
def folder():
    return Path(os.environ["PINS_CACHE_DIR"])


def age(folder, days):
    moment = time.time() - days * 24 * 60 * 60
    for path in folder.rglob("*"):
        os.utime(path, (moment, moment))


def held(folder):
    return [key for key in ("idle", "used") if Cache(folder).has("pages", key)]


@pytest.fixture
def old_cache(folder):
    """Two old entries, of which one has just been read."""
    for key in ("idle", "used"):
        Cache(folder).put("pages", key, b"data")
    age(folder, KEEP_DAYS + 1)
    assert Cache(folder).get("pages", "used") == b"data"


def test_dir_prints_the_folder_alone(project, folder):
    assert project.pins("cache", "dir", "-q").stdout == f"{folder}\n"
    assert project.json("cache", "dir").json["dir"] == str(folder)


def test_prune_keeps_what_was_used(project, folder, old_cache):
    assert project.json("cache", "prune").json["removed"] == 1
    assert held(folder) == ["used"]


def test_old_entries_go_by_themselves_but_not_offline(project, index, folder, old_cache):
    project.write({"lock.txt": "lib==1.0"})
    project.pins("check", "--deep", "lock.txt", "--offline")
    assert held(folder) == ["idle", "used"]
    project.pins("check", "--deep", "lock.txt")
    assert held(folder) == ["used"]


def test_clean_removes_every_entry_and_no_file_of_the_users(project, folder, old_cache):
    mine = [folder / "notes.txt", folder / "v1/pages/a/notes.txt"]
    for path in mine:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    assert "Removed 2 entries" in project.pins("cache", "clean").stdout
    assert held(folder) == []
    assert all(path.exists() for path in mine)


def test_an_absent_cache_is_already_clean(project):
    assert project.json("cache", "clean").json["removed"] == 0
