"""Cache headers never change which pins move."""

import pytest
from support.workspaces import depset, inputs, locked, make_lock, publish


@pytest.mark.parametrize(
    ("kind", "command"),
    [
        ("native", "compile --upgrade"),
        ("native", "compile -P motor"),
        ("native", "bump motor 2.0 --no-scan"),
        ("uv-header", "bump motor 2.0 --no-scan"),
        ("uv-project", "bump motor latest --no-scan"),
    ],
)
def test_an_upgrade_sees_a_release_of_a_minute_ago(index, project, kind, command):
    index.cache_control = "max-age=600"
    publish(index, "motor 1.0 wire", "wire 1.0")
    make_lock(project.write(inputs(kind, "motor")), kind)
    publish(index, "motor 2.0 wire>=2", "wire 2.0")
    assert project.pins(*command.split()).code == 0
    assert locked(project) == {"motor": "2.0", "wire": "2.0"}


@pytest.mark.parametrize("kind", ["native", "uv-header", "uv-project"])
def test_a_pin_that_a_colleague_just_moved_stays(index, project, tmp_path, monkeypatch, kind):
    index.cache_control = "max-age=600"
    publish(index, "motor 1.0", "tool 1.0")
    make_lock(project.write(inputs(kind, "motor")), kind)
    index.add("motor", "2.0")
    with monkeypatch.context() as colleague:
        colleague.setenv("UV_CACHE_DIR", str(tmp_path / "other-cache"))
        make_lock(project, kind, "--upgrade")
    assert project.write(inputs(kind, "motor tool")).pins("compile").code == 0
    assert locked(project) == {"motor": "2.0", "tool": "1.0"}


def test_a_page_that_may_not_be_cached_moves_no_more_pins(index, other, project, monkeypatch):
    publish(index, "motor 1.0 web", "web 1.0 wire", "wire 1.0", "wire 3.0")
    publish(index, "fresh 1.0", "fresh 2.0 wire>=3")
    publish(other, "motor 2.0 fresh web")
    other.json, other.cache_control = False, "no-store"
    monkeypatch.setenv("UV_FIND_LINKS", f"{other.url}/motor/")
    project.write({"app.in": "motor==1.0", "base.txt": "wire==1.0"})
    make_lock(project.write(depset('constraints = ["base.txt"]')), "native")
    assert project.pins("bump", "motor", "2.0", "--no-scan").code == 0
    assert locked(project) == {"motor": "2.0", "web": "1.0", "wire": "1.0", "fresh": "1.0"}
