import pytest
from support.other_tools import uv


@pytest.fixture
def published(index):
    index.add("app", "1.0", ["lib>=1"])
    index.add("lib", "2.0")
    return index


def test_why_tells_who_needs_it_what_holds_it_and_what_stops_the_next(native, index, pins):
    index.add("app", "1.0", ["lib<2.1"])
    for version in ("2.0", "2.1rc1", "2.1", "3.0"):
        index.add("lib", version)
    index.add("lib", "2.0.1", yanked=True)
    native({"constraints.txt": "lib==1.0\n", "repins.txt": "# 1.0 leaks memory\nlib==2.0\n"})
    assert pins("why", "LIB", format="text").stdout == (
        "lib==2.0 in lock.txt\n"
        "  needed by   app\n"
        "  held by     repin lib==2.0 at repins.txt:2\n"
        "              reason: 1.0 leaks memory\n"
        "  stripped    lib==1.0 at constraints.txt:1\n"
        "  next        2.1 (newest: 3.0)\n"
        "  stopped by  the repin lib==2.0 (repins.txt:2)\n"
        "  stopped by  app==1.0 needs lib<2.1\n"
    )
    [lock] = pins("why", "lib").json["locks"]
    assert (lock["version"], lock["next"], lock["needed_by"]) == ("2.0", "2.1", ["app"])
    assert lock["lines"][0]["reason"] == "1.0 leaks memory"


@pytest.mark.parametrize(
    ("release", "words"),
    [
        (None, "this is the newest release"),
        ({}, "nothing: try `pins compile -P lib`"),
        ({"uploaded": "2026-07-01"}, "exclude-newer 2026-06-01"),
        ({"tag": "cp312-cp312-win_amd64"}, "no file for Python 3.12"),
        ({"requires": ["app>=2"]}, "it needs app>=2, so app==1.0 would have to move too"),
    ],
)
def test_other_things_that_stop_a_release(native, published, pins, release, words):
    if release is not None:
        published.add("lib", "2.1", **release)
    native(settings='exclude-newer = "2026-06-01"')
    assert words in pins("why", "lib", format="text").stdout


def test_without_the_index_the_files_still_answer(native, pins):
    native({"bounds.txt": "lib<3\n"})
    run = pins("why", "lib", "--offline", format="text")
    assert run.code == 3
    assert "bound lib<3 at bounds.txt:1" in run.stdout
    assert "could not check: the next release of lib" in run.stdout


def test_an_index_that_fails_is_exit_3(native, published, pins):
    native()
    published.fail(500)
    run = pins("why", "lib")
    assert (run.code, run.json["locks"][0]["version"]) == (3, "2.0")


def test_a_floor_in_the_requirements_holds_nothing(native, pins):
    native({"app.in": "app\nlib>=1\nlib>=1,<3\n", "bounds.txt": "lib>=2\n"})
    [lock] = pins("why", "lib", "--offline").json["locks"]
    assert [line["holds"] for line in lock["lines"]] == [False, True, True]


def test_a_package_that_is_in_no_lock(native, pins):
    native({"constraints.txt": "six==1\n"})
    run = pins("why", "six", format="text")
    assert (run.code, "constraints.txt:1" in run.stdout) == (0, True)
    run = pins("why", "libb")
    assert (run.code, run.findings[0]["hint"]) == (2, "did you mean `lib`?")


def test_each_fork_has_only_its_own_lines(project, index, pins):
    for version in ("1.0", "2.0", "3.0"):
        index.add("lib", version)
    wanted = "lib<2; os_name == 'nt'\nlib>=2,<3; os_name != 'nt'\n"
    uv(project.write({"a.in": wanted}).root, "pip compile a.in --universal -o a.txt")
    locks = pins("why", "lib").json["locks"]
    assert [[line["line"] for line in lock["lines"]] for lock in locks] == [[1], [2]]
    assert [[it["line"] for it in lock["stopped_by"]] for lock in locks] == [[1], [2]]
