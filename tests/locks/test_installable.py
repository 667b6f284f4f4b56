"""A lock that `pins` writes installs with pip and with uv, or is `not-installable`."""

import hashlib
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support.distributions import build_wheel, core_metadata
from support.one_lock import KINDS, PYTHON, TARGET, compiled, native, raydepsets, require, start
from support.other_tools import uv
from support.project import Project
from support.scenario import locked, publish
from uv import find_uv_bin

CAP = f">=3.8,<{PYTHON}"
X86, ARM = "py3-none-manylinux_2_28_x86_64", "py3-none-manylinux_2_28_aarch64"
LOCAL = {"tool/pyproject.toml": '[project]\nname = "tool"\nversion = "1"\n'}


@pytest.fixture
def installs(project, index, tmp_path_factory):
    """Really install the lock, and say whether that worked."""

    def run(installer, lock="lock.txt", *options):
        command = {
            "pip": [sys.executable, "-m", "pip", "install", "--isolated", "--no-cache-dir"],
            "uv": [find_uv_bin(), "pip", "install", "--python", sys.executable],
        }[installer]
        command += ["--disable-pip-version-check", "--index-url", index.url, "-r", lock]
        command += ["--target", tmp_path_factory.mktemp("installed"), *options]
        return subprocess.run(command, cwd=project.root, capture_output=True).returncode == 0

    return run


def refusals(run):
    found = [finding for finding in run.findings if finding["code"] == "not-installable"]
    return [(finding["severity"], finding["path"], finding["package"]) for finding in found]


def test_hashes_beside_a_folder_stop_a_compile_until_one_of_the_cures(project, index):
    index.add("lib", "1")
    require(project.write({**native().files, **LOCAL}), native(), ["lib", "./tool"])
    before = project.snapshot()
    run = project.json("compile")
    assert (run.code, refusals(run), run.findings[0]["line"]) == (1, [("error", "app.in", None)], 2)
    assert project.snapshot() == before

    ignore = '[[ignore]]\ncode = "not-installable"\nreason = "uv installs it"'
    for cure in (native(settings="hashes = false"), native("pylock.toml"), native(settings=ignore)):
        assert project.write(cure.files).json("compile").findings == []
    assert refusals(project.write(native().files).json("check")) == [("error", "lock.txt", None)]


def test_the_bytes_of_a_lock_that_uv_makes_are_kept_with_a_warning(project, index):
    index.add("lib", "1", python=CAP)
    require(project.write({**compiled().files, **LOCAL}), compiled(), ["lib", "./tool"])
    run = project.json("compile")
    assert (run.code, {*refusals(run)}) == (0, {("warning", "app.in", it) for it in (None, "lib")})
    ours = project.read("lock.txt")
    uv(project.root, f"pip compile app.in -o lock.txt --generate-hashes {TARGET}")
    assert project.read("lock.txt") == ours
    assert len(refusals(project.json("check", "--deep"))) == 2


@pytest.mark.parametrize("wanted", [["app"], ["app", "heavy"]])
def test_an_omitted_package_that_another_needs(project, index, installs, wanted):
    publish(index, {"app 1": ["heavy"], "heavy 1": []})
    kind = native(settings='omit = ["heavy"]')
    run = require(project.write(kind.files), kind, wanted).json("compile")
    assert (run.code, [(it[0], it[2]) for it in refusals(run)]) == (0, [("warning", "heavy")])
    assert refusals(project.json("check", "--deep")) == [("warning", "lock.txt", "heavy")]
    if wanted == ["app"]:
        assert refusals(project.json("check")) == [("note", "lock.txt", "heavy")]
        assert not installs("pip")
        assert installs("pip", "lock.txt", "--no-deps")


def test_an_omitted_package_that_nothing_needs_is_no_finding(project, index):
    publish(index, {"app 1": [], "heavy 1": []})
    kind = native(settings='omit = ["heavy"]')
    assert require(project.write(kind.files), kind, ["app", "heavy"]).json("compile").findings == []


def test_a_bump_names_what_raydepsets_leaves_out(project, index):
    publish(index, {"app 1": [], "app 2": ["setuptools"], "setuptools 80": []})
    start(project, raydepsets(), ["app==1"])
    run = project.json("bump", "app", "2", "--no-scan")
    assert (run.code, refusals(run)) == (0, [("warning", "app.depsets.yaml", "setuptools")])


@pytest.mark.parametrize("name", ["native", "pylock", "pip-compile"])
def test_a_release_that_caps_python_is_passed_over_as_pip_would(project, index, installs, name):
    index.add("lib", "1")
    index.add("lib", "2", python=CAP).python = None  # Its metadata alone tells.
    index.add("lib", "3", python=CAP)
    start(project, KINDS[name], ["lib"])
    assert locked(project, KINDS[name].lock) == {"lib": "1"}
    assert project.json("compile", "--upgrade").json["changes"] == []
    assert installs("pip" if name == "native" else "uv", KINDS[name].lock)

    run = require(project, KINDS[name], ["lib>=2"]).json("compile")
    assert (run.code, refusals(run)) == (1, [("error", "app.in", "lib")])


def test_a_bump_takes_no_capped_release(project, index):
    publish(index, {"app 1": [], "app 2": ["lib"], "lib 1": []})
    index.add("lib", "2", python=CAP)
    index.add("app", "3", python=CAP)
    start(project, native(), ["app==1"])
    assert project.pins("bump", "app", "2", "--no-scan").code == 0
    assert locked(project, "lock.txt") == {"app": "2", "lib": "1"}
    before = project.snapshot()
    assert refusals(project.json("bump", "app", "3", "--no-scan")) == [("error", "app.in", "app")]
    assert project.snapshot() == before


def test_a_new_platform_gets_the_hash_that_the_index_does_not_list(project, index, installs):
    index.add("kern", "1", tag=ARM)
    index.add("kern", "1", tag=X86).sha256 = None
    start(project, native(settings='platform = "aarch64-manylinux_2_28"'), ["kern"])
    assert project.write(native().files).json("compile").findings == []
    assert installs("uv", "lock.txt", "--python-platform=x86_64-manylinux_2_28", "--require-hashes")
    assert project.json("check").findings == []


def test_an_index_of_md5_sums_gives_a_lock_of_sha256(project, index, installs, tmp_path):
    wheel = index.add("lib", "1")
    link = f"{index.origin}/files/{wheel.filename}#md5={hashlib.md5(wheel.data).hexdigest()}"
    project.write({"old/lib/index.html": f'<a href="{link}">{wheel.filename}</a>'})
    start(
        project, native(settings=f'indexes = [{{ url = "{project.root.as_uri()}/old" }}]'), ["lib"]
    )
    assert "md5:" not in project.read("lock.txt")
    assert installs("pip")


def test_a_key_in_a_url_is_neither_leaked_nor_broken(project, index, installs, monkeypatch):
    url = f"{index.origin}/files/{index.add('lib', '1').filename}"
    run = require(project.write(native().files), native(), [f"lib @ {url}?key=v1"]).json("compile")
    assert (run.code, refusals(run)) == (1, [("error", "app.in", "lib")])

    monkeypatch.setenv("KEY", "v1")
    start(project, native(), [f"lib @ {url}?key=${{KEY}}"])
    assert "v1" not in project.read("lock.txt")
    assert installs("uv")


def test_a_key_that_uv_has_written_stays(project, index):
    url = f"{index.origin}/files/{index.add('lib', '1').filename}?key=v1"
    uv(project.write({"app.in": f"lib @ {url}\n"}).root, "pip compile app.in -o lock.txt")
    run = project.json("compile")
    assert (run.code, run.json["written"]) == (0, [])


@pytest.mark.parametrize("name", ["pylock.py3.12.toml", "lock.toml"])
def test_a_name_that_installers_refuse(project, name):
    run = require(project.write(native(name).files), native(name), ["lib"]).json("compile")
    assert (run.code, refusals(run)) == (2, [("error", "depsets/pins.toml", None)])
    assert run.findings[0]["line"] == 3


def test_a_pylock_finds_the_repositorys_wheels_in_any_checkout(project, index, installs):
    wheel = index.add("lib", "1")
    index.remove("lib", "1")
    project.write({f"wheels/{wheel.filename}": wheel.data})
    start(project, native("locks/pylock.toml"), ["--find-links wheels", "lib"])
    project.root = project.root.rename(project.root.with_name("elsewhere"))
    assert installs("uv", "locks/pylock.toml")


@pytest.mark.parametrize("url", ["{origin}/${{TOKEN}}/simple", "${{INDEX}}", None])
def test_a_token_in_an_indexs_path_reaches_no_pylock(project, tmp_path, url):
    token = "a1b2c3d4e5f6g7h8"
    wheel = build_wheel("lib", "1", core_metadata("lib", "1"), {})
    name = "lib-1-py3-none-any.whl"
    served = {"index.html": f'<a href="{name}">{name}</a>', name: wheel}
    Project(tmp_path / token / "simple" / "lib").write(served)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        origin = f"http://127.0.0.1:{server.server_port}"
        setting = f'indexes = [{{ url = "{url.format(origin=origin)}" }}]' if url else ""
        require(project.write(native("pylock.toml", setting).files), native(), ["lib"])
        variables = dict.fromkeys(["INDEX", "UV_DEFAULT_INDEX"], f"{origin}/{token}/simple")
        run = project.json("compile", env={"TOKEN": token, **variables})
        server.shutdown()
    assert (run.code, token in run.stdout) == (2, False)
    assert "in the path of a URL" in run.findings[0]["message"]
    assert "pylock.toml" not in project.snapshot()


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_a_check_accepts_a_rebuilt_wheel(project, index, kind):
    index.add("lib", "1")
    start(project, kind, ["lib"])
    index.add("lib", "1", tag="py2.py3-none-any")
    run = project.json("compile", "--check")
    assert (run.code, run.json["changes"]) == (0, [])


def test_a_pin_that_uv_leaves_without_a_hash_gets_one(project, index, installs):
    publish(index, {"lib 1": [], "app 1": []})
    start(project, native(), [f"--find-links {index.url}/lib/", "lib", "app"])
    assert installs("uv", "lock.txt", "--require-hashes")
