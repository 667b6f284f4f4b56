"""Whole bumps, with the real uv, where a lock depends on a site or a site on a lock."""

import subprocess
import sys

import pytest
from support.project import Project
from support.sites import serving

PYTHON = "{}.{}".format(*sys.version_info)
PROJECT = f'[project]\nname = "app"\nversion = "0"\nrequires-python = ">={PYTHON}"\n'

# A build backend that needs nothing installed. It reads a file, as setuptools would.
BACKEND = """
    import pathlib

    def prepare_metadata_for_build_wheel(folder, config_settings=None):
        info = pathlib.Path(folder, "app-0.dist-info")
        info.mkdir()
        needs = pathlib.Path("needs.txt").read_text().split()
        lines = ["Metadata-Version: 2.1", "Name: app", "Version: 0"]
        (info / "METADATA").write_text("\\n".join(lines + [f"Requires-Dist: {n}" for n in needs]))
        return info.name

    prepare_metadata_for_build_editable = prepare_metadata_for_build_wheel
"""
BUILD_SYSTEM = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'


@pytest.fixture
def host(tmp_path, index):
    """Has vllm 1.0 and 2.0, each in an index of its own. The default index has them too."""
    served = Project(tmp_path / "host")
    for version in ("1.0", "2.0"):
        index.add("kernel", version)
        index.add("kernel-cache", version)
        wheel = index.add("vllm", version, [f"kernel=={version}"])
        served.write({f"{version}/vllm/{wheel.filename}": wheel.data})
    with serving(served.root) as served.url:
        yield served


def uv(project, command, folder="."):
    subprocess.run(["uv", "-q", *command.split()], cwd=project.root / folder, check=True)


def bump(project):
    return project.json("bump", "vllm", "2.0", "--no-scan")


@pytest.mark.parametrize(
    "source",
    [
        'vllm = { url = "HOST/1.0/vllm/vllm-1.0-py3-none-any.whl" }',
        'vllm = { index = "a" }\n[[tool.uv.index]]\nname = "a"\nurl = "HOST/1.0"\nexplicit = true',
    ],
)
def test_a_project_follows_its_url_and_its_exports_follow_the_lock(project, host, source):
    source = source.replace("HOST", host.url)
    settings = f'{PROJECT}dependencies = ["vllm>=1.0"]\n[tool.uv.sources]\n{source}\n'
    project.write({"pyproject.toml": settings, "deploy/.keep": ""})
    exports = [("export --no-hashes -o deploy/a.txt", "."), ("export -o pylock.toml", "deploy")]
    for command, folder in exports:
        uv(project, command, folder)

    run = bump(project)
    assert (run.code, run.findings) == (0, [])
    assert "/2.0" in project.read("pyproject.toml")
    assert '"vllm>=2.0"' in project.read("pyproject.toml")
    assert "kernel==2.0" in project.read("deploy/a.txt")
    written = project.snapshot()
    for command, folder in exports:
        uv(project, command, folder)
    assert project.snapshot() == written


def test_a_url_that_can_not_move_stops_the_bump_at_its_own_line(project, host):
    wheel = f"{host.url}/1.0/vllm/vllm-1.0-py3-none-any.whl"
    project.write({"pyproject.toml": f'{PROJECT}dependencies = [\n"vllm @ {wheel}",\n]\n'})
    uv(project, "lock")
    (host.root / "2.0/vllm/vllm-2.0-py3-none-any.whl").unlink()
    before = project.snapshot()
    run = bump(project)
    assert [(f["code"], f["line"]) for f in run.findings] == [("manual-edit", 6)]
    assert (run.code, project.snapshot()) == (1, before)


def test_an_index_in_the_header_of_a_compiled_lock(project, host):
    project.write({"a.in": "vllm==1.0\nkernel-cache\n"})
    (project.root / "a.txt").write_text("kernel-cache==1.0\n")
    uv(project, f"pip compile a.in -o a.txt --emit-index-url --extra-index-url {host.url}/1.0")
    run = bump(project)
    assert [(f["code"], f["path"], f["line"]) for f in run.findings] == [
        ("companion-behind", "a.in", 2)
    ]
    assert project.read("a.txt").count(f"{host.url}/2.0") == 2


@pytest.mark.parametrize(
    ("table", "script"),
    [
        ('[tool.setuptools.dynamic]\ndependencies = { file = ["needs.txt"] }', {}),
        ('[tool.hatch.metadata.hooks.requirements_txt]\nfiles = ["needs.txt"]', {}),
        ("", {"setup.py": 'setup(install_requires=open("needs.txt").read().split())'}),
    ],
)
def test_dynamic_requirements_move_in_their_own_file(project, host, table, script):
    settings = f'{PROJECT}dynamic = ["dependencies"]\n{BUILD_SYSTEM}{table}\n'
    project.write({"pyproject.toml": settings, "backend.py": BACKEND, "needs.txt": "vllm==1.0\n"})
    uv(project.write(script), "lock")
    run = bump(project)
    assert (run.code, run.findings) == (0, [])
    assert project.read("needs.txt") == "vllm==2.0\n"
    assert 'name = "vllm"\nversion = "2.0"' in project.read("uv.lock")


def test_each_export_of_a_workspace_keeps_its_own_member(project, host):
    member = PROJECT.replace("app", "member") + 'dependencies = ["vllm==1.0"]\n'
    root = f'{PROJECT}[tool.uv.workspace]\nmembers = ["member"]\n'
    project.write({"pyproject.toml": root, "member/pyproject.toml": member})
    uv(project, "export -o needs.txt", "member")
    uv(project, "export --package member --no-config -o unknown-option.txt")
    unknown = project.read("unknown-option.txt")
    run = bump(project)
    assert "vllm==2.0" in project.read("member/needs.txt")
    assert project.read("unknown-option.txt") == unknown
    assert {(f["code"], f["path"]) for f in run.findings} == {("manual-edit", "unknown-option.txt")}
    assert "member/needs.txt" not in [item["what"] for item in run.json["unchecked"]]
