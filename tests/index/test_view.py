"""Which settings reach which kind of lock, for uv and for our own client alike."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support.other_tools import found, uv
from support.project import Project
from support.workspaces import (
    PIP_HEADER,
    TARGET,
    depset,
    inputs,
    locked,
    make_lock,
    publish,
    pyproject,
    uv_index,
)
from uv import find_uv_bin

from engine_pins.findings import InputError
from engine_pins.index.access import load_access
from engine_pins.index.client import Index
from engine_pins.index.uv_names import EFFECTS, Effect, effect_of, setting_for

SOURCE = '[tool.uv.sources]\nlib = { index = "own" }'


def client_of(project):
    [spec] = found(project.root)[0].locks
    return Index(load_access(project.root)).for_lock(spec)


def versions(client, name):
    return [str(release.version) for release in client.releases(name)]


def test_every_setting_of_the_installed_uv_is_classed(project):
    manual = uv(project.root, "help lock") + uv(project.root, "help pip compile")
    names = set(re.findall(r"(?m)^ +(?:-., )?--([a-z-]+)", manual))
    names.update(map(setting_for, re.findall(r"env: \W?(UV_[A-Z_]+)", manual)))
    project.write({"uv.toml": "no-such-setting = 1"})
    command = [find_uv_bin(), "cache", "dir"]
    refusal = subprocess.run(command, cwd=project.root, capture_output=True, text=True).stderr
    names.update(re.findall(r"`([a-z-]+)`", refusal.partition("expected one of")[2]))
    if "expected one of" not in refusal:
        # This uv lists its settings nowhere but in its own bytes, with nothing between them.
        program = Path(find_uv_bin()).read_bytes()
        run = re.search(rb"system-certs[a-z-]*?verify-hashes", program)[0].decode()
        assert re.fullmatch(f"(?:{'|'.join(EFFECTS)})+", run), run
    assert len(names) > 60
    assert names - EFFECTS.keys() == set()


def test_a_setting_of_a_later_uv_stays_out_of_native_locks():
    assert effect_of("UV_NOT_YET_INVENTED") is Effect.CHOICE
    assert effect_of("UV_INDEX_MY_CORP_PASSWORD") is Effect.REACH


@pytest.mark.parametrize("flag", ["--index", "--extra-index-url"])
def test_the_indexes_are_in_the_order_that_uv_gives_them(project, monkeypatch, flag):
    def url(name):
        (project.root / name).mkdir(exist_ok=True)
        return (project.root / name).as_uri()

    monkeypatch.delenv("UV_DEFAULT_INDEX")
    monkeypatch.setenv("UV_INDEX", f"a={url('variable')}")
    monkeypatch.setenv("UV_EXTRA_INDEX_URL", url("old-variable"))
    user = f'index-url = "{url("user-default")}"\nindex = [{{ url = "{url("user")}" }}]'
    Project(os.environ["HOME"]).write({".config/uv/uv.toml": user})
    settings = f"""
        extra-index-url = ["{url("project-extra")}"]
        index = [
            {{ name = "a", url = "{url("hidden")}" }},
            {{ name = "b", url = "{url("explicit")}", explicit = true }},
            {{ url = "{url("project")}" }},
        ]
        pip.extra-index-url = ["{url("pip")}"]
        """
    project.write({"uv.toml": settings, "app.in": f"--extra-index-url {url('input')}"})
    project.write({"limits.txt": f"--extra-index-url {url('constraints')}"})
    flag = flag and f"{flag} {url('flag')}"
    uv(project.root, f"pip compile app.in -c limits.txt -o lock.txt --emit-index-url {flag}")
    default, *extra = re.findall(r"(?m)^--(?:extra-)?index-url (.*)", project.read("lock.txt"))
    project.write({"lock.txt": re.sub(r"(?m)^--.*", "", project.read("lock.txt"))})

    assert [index.address for index in client_of(project).view.ordinary] == [*extra, default]


@pytest.mark.parametrize("kind", ["native", "pip-compile"])
def test_latest_is_that_of_the_index_in_the_inputs(index, other, project, kind):
    publish(index, "motor 1.0")
    publish(other, "motor 1.0", "motor 2.0", "motor 3.0")
    make_lock(project.write(inputs(kind, "motor==2.0", other)), kind)
    assert project.pins("bump", "motor", "latest", "--no-scan").code == 0
    assert locked(project) == {"motor": "3.0"}


def test_an_explicit_index_is_asked_for_its_own_packages_alone(index, other, project):
    publish(index, "lib 2.0", "motor 3.0")
    publish(other, "lib 1.0", "motor 1.0")
    source = SOURCE.replace(" }", """, marker = "sys_platform == 'linux'" }""")
    project.write(pyproject("lib motor", uv_index(other, "explicit = true") + source))
    make_lock(project, "uv-project")
    assert versions(client_of(project), "lib") == ["1.0", "2.0"]
    other.close()
    assert versions(client_of(project), "motor") == ["3.0"]
    assert client_of(project).metadata("lib", "2.0").reliable


@pytest.mark.parametrize("strategy", ["first-index", "unsafe-best-match"])
def test_a_depset_follows_the_sources_of_its_project(index, other, project, monkeypatch, strategy):
    publish(index, "lib 99.0", "lib 0.5")
    publish(other, "lib 1.0")
    other.auth = ("me", "s3cret")
    monkeypatch.setenv("UV_INDEX_OWN_USERNAME", "me")
    monkeypatch.setenv("UV_INDEX_OWN_PASSWORD", "s3cret")
    project.write(depset(requirements="pyproject.toml") | pyproject("lib")).pins("compile")
    project.write(pyproject("lib", uv_index(other, "explicit = true") + SOURCE))

    assert project.pins("compile", env={"UV_INDEX_STRATEGY": strategy}).code == 0
    assert f"--find-links {other.url}/lib/\n\nlib==1.0 " in project.read("lock.txt")


def test_a_depset_gets_what_says_where_packages_come_from(index, other, project):
    publish(index, "lib 2.0", "tool 1.0", "old 1.0")
    index.add("tool", "2.0", sdist=True, dynamic=True)
    index.add("old", "2.0", uploaded="2026-08-01")
    index.add("new", "2.0", uploaded="2026-08-01")
    publish(other, "lib 1.0")
    other.fail(403, "/tool/")
    settings = f"""
        no-build = true
        index-strategy = "unsafe-best-match"
        resolution = "lowest"
        exclude-newer = "2026-06-01"
        exclude-newer-package = {{ new = false }}
        index = [{{ url = "{other.url}", ignore-error-codes = [403] }}]
        """
    project.write(inputs("native", "lib tool old new") | {"uv.toml": settings})

    assert project.pins("compile", env={"UV_EXCLUDE_NEWER": "2020-01-01"}).code == 0
    assert locked(project) == {"lib": "2.0", "tool": "1.0", "old": "1.0", "new": "2.0"}
    assert "/files/tool-2.0.tar.gz" not in index.paths
    assert project.json("check", "--deep", "--strict").findings == []


def test_a_depset_follows_the_index_line_of_its_constraints(index, other, project):
    publish(index, "lib 99.0")
    publish(other, "lib 1.0")
    project.write({"app.in": "lib", "base.txt": f"--extra-index-url {other.url}"})
    project.write(depset('constraints = ["base.txt"]')).pins("compile")
    assert f"--extra-index-url {other.url}\n\nlib==1.0 " in project.read("lock.txt")


@pytest.mark.parametrize("where", ["variable", "file"])
def test_a_lock_of_pip_compile_gets_pip_s_settings_and_not_uv_s(
    index, other, project, monkeypatch, where
):
    publish(index, "lib 99.0")
    publish(other, "lib 1.0", "lib 2.0")
    if where == "variable":
        monkeypatch.setenv("PIP_INDEX_URL", other.url)
    else:
        conf = f"[global]\nindex-url = {index.url}\n[install]\nindex_url = {other.url}\n"
        Project(os.environ["HOME"]).write({".config/pip/pip.conf": conf})
    monkeypatch.setenv("PIP_FIND_LINKS", str(project.root / "absent"))
    project.write({"app.in": "lib", "lock.txt": PIP_HEADER, "uv.toml": 'resolution = "lowest"'})
    assert project.pins("compile").code == 0
    assert locked(project) == {"lib": "2.0"}
    assert versions(client_of(project), "lib") == ["1.0", "2.0"]


@pytest.mark.skipif(os.name != "posix", reason="the stand-in for uv is a script")
def test_the_torch_backend_reaches_uv_and_a_depset_s_accelerator_beats_it(
    index, other, project, tmp_path, monkeypatch
):
    publish(index, "torch 2.0")
    publish(other, "torch 2.0+cpu")
    stand_in = f"""
        #!{sys.executable}
        import os, sys
        flags = [word for word in sys.argv if word.startswith("--torch-backend=")]
        backend = os.environ.pop("UV_TORCH_BACKEND", None)
        if (flags[0].partition("=")[2] if flags else backend) == "cpu":
            os.environ["UV_INDEX"] = {other.url!r}
        os.execv({find_uv_bin()!r}, [word for word in sys.argv if word not in flags])
        """
    Project(tmp_path).write({"uv": stand_in})
    (tmp_path / "uv").chmod(0o755)
    monkeypatch.setenv("PINS_UV", str(tmp_path / "uv"))
    command = f"pip compile app.in -o lock.txt {TARGET} --index {other.url}"
    uv(project.write({"app.in": "torch"}).root, command)

    assert project.pins("compile", env={"UV_TORCH_BACKEND": "cpu"}).code == 0
    assert project.pins("compile").code == 3
    assert project.pins("compile", env={"UV_TORCH_BACKEND": "cu130"}).code == 3
    project.write(depset('accelerator = "cpu"'))
    assert project.pins("compile", env={"UV_TORCH_BACKEND": "cu130"}).code == 0
    assert locked(project) == {"torch": "2.0+cpu"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(project, new_run, monkeypatch, encoding):
    monkeypatch.delenv("UV_DEFAULT_INDEX")
    project.write({"uv.toml": '# é\r\nindex-url = "http://a.test"'.encode(encoding)})
    assert [index.url for index in new_run().view.indexes] == ["http://a.test"]


@pytest.mark.parametrize(
    ("name", "text", "line", "message"),
    [
        ("uv.toml", "offline = true\nindex-url = 3", 2, "`index-url` must be a string"),
        ("uv.toml", "[[index]]\nurl = ''", 1, "needs a `url`"),
        ("uv.toml", "[[index]]\nurl = 'a'\nignore-error-codes = 403", 1, "must be a list"),
        ("uv.toml", "offline = true\nindex-url =", 2, "not valid TOML"),
        ("pyproject.toml", "[tool.uv]\nfind-links = 'a'", 2, "`find-links` must be a list"),
        ("pyproject.toml", "[tool.uv.pip]\nx = 1\nindex-url = []", 3, "must be a string"),
    ],
)
def test_a_bad_setting_is_named_with_its_line(project, new_run, name, text, line, message):
    project.write({name: text})
    with pytest.raises(InputError, match=message) as raised:
        new_run()
    [problem] = raised.value.problems
    assert (problem.path.name, problem.line) == (name, line)
