"""In these files, `HOST` is a server on loopback and `@@` is a version that must move."""

import subprocess

import pytest
from support.project import Project
from support.sites import NEW, OLD, bump_sites, places, serving

from engine_pins.upgrade.sites.wheels import successor

X86 = "cp38-abi3-manylinux_2_35_x86_64.whl"
NEWER_X86 = "cp38-abi3-manylinux_2_28_x86_64.whl"
ARM = "cp38-abi3-manylinux_2_28_aarch64.whl"


@pytest.fixture
def host(tmp_path):
    served = Project(tmp_path / "host")
    with serving(served.root) as served.url:
        yield served


def links(*hrefs):
    return "".join(f'<a href="{href}">file</a>\n' for href in hrefs)


def bump(project, host, files):
    project.write({name: text.replace("HOST", host.url) for name, text in files.items()})
    changed, changes = bump_sites(project.root)
    texts = {name: data.decode().replace(host.url, "HOST") for name, data in changed.items()}
    return texts, changes


def at(version, files):
    return {name: text.replace("@@", version) for name, text in files.items()}


def test_urls_that_exist_move_in_every_kind_of_file(project, host):
    wheel = f"v@@/vllm-@@+cu130-{X86}"
    served = [wheel, "sdists/vllm-@@.tar.gz", f"flat/@@/vllm-@@-{X86}", "vllm/v@@/chat.jinja"]
    host.write({name.replace("@@", NEW): "x" for name in served})
    host.write({f"{NEW}/cu130/vllm/index.html": links(f"../../../{wheel}".replace("@@", NEW))})
    files = {
        "requirements.txt": f"-i HOST/@@/cu130\nvllm[a] @ HOST/{wheel} ; os_name == 'posix'\n",
        "Dockerfile": (
            f"ARG WHEEL=HOST/{wheel.replace('+', '%2B')}\n"
            "RUN pip install vllm==@@ \\\n  -f HOST/flat/@@/ --extra-index-url=HOST/@@/cu130/\n"
            "ADD HOST/vllm/v@@/chat.jinja .\n"
        ),
        "install.sh": 'SDIST="${SDIST:-HOST/sdists/vllm-@@.tar.gz}"\n',
        "pyproject.toml": (
            f'dependencies = ["vllm@HOST/{wheel}"]\n'
            f'[tool.uv.sources]\nvllm = [\n  {{ url = "HOST/{wheel}", extra = "gpu" }},\n]\n'
            '[[tool.uv.index]]\nname = "engine"\nurl = "HOST/@@/cu130"\n'
        ),
        "uv.toml": '[[index]]\nurl = "HOST/@@/cu130"\n',
    }
    changed, changes = bump(project, host, at(OLD, files))
    assert changed == at(NEW, files)
    assert changes.report.findings == ()


@pytest.mark.parametrize("listing", ["folder", "release page"])
def test_a_listing_shows_the_wheel_whose_tags_changed(project, host, listing):
    folder = f"vllm/releases/download/v{NEW}"
    names = [f"vllm-{NEW}{rest}" for rest in (f"-{NEWER_X86}", f"-{ARM}", f"+cu129-{NEWER_X86}")]
    host.write({f"{folder}/{name}": "x" for name in names})
    if listing == "release page":
        page = links(*(f"/{folder}/{name}" for name in names))
        host.write({f"vllm/releases/expanded_assets/v{NEW}": page})
    else:
        folder = folder.replace("download", "all")
        host.write({f"{folder}/{name}": "x" for name in names})
    old_name = f"vllm-{OLD}+cu130-{X86}"
    script = "wget HOST/{0}/{1}\npip install ./{1}\n"
    changed, changes = bump(
        project, host, {"a.sh": script.format(folder.replace(NEW, OLD), old_name)}
    )
    assert changed == {"a.sh": script.format(folder, names[0])}
    assert {(f.severity, "+cu130" in f.message) for f in changes.report.findings} == {
        ("note", True)
    }


@pytest.mark.parametrize(
    ("old", "listed", "chosen"),
    [
        (f"+cu130-{X86}", [f"+cu130-{NEWER_X86}", f"-{NEWER_X86}"], 0),
        (f"-{X86}", [f"-{X86}", f"-{NEWER_X86}", f"+cpu-{X86}"], 1),
        ("-cp312-cp312-linux_x86_64.whl", ["-cp311-cp311-linux_x86_64.whl", f"-{X86}"], 1),
        (f"+cu126-{X86}", [f"+cu130-{X86}", f"-{X86}"], None),
        (f"+cpu-{X86}", [f"-{X86}"], None),
        (f"-{X86}", [f"+cu130-{X86}", f"-{ARM}", f"rc1-{X86}"], None),
    ],
)
def test_the_successor_is_the_same_build_for_the_same_machine(old, listed, chosen):
    names = [f"vllm-{NEW}{rest}" for rest in listed]
    assert successor(f"vllm-{OLD}{old}", names, NEW) == (None if chosen is None else names[chosen])


def test_a_hash_moves_with_its_wheel(project, host):
    name = f"vllm-{NEW}-{X86}"
    host.write({f"{NEW}/{name}": "x", f"{NEW}/index.html": links(f"{name}#sha256={'b' * 64}")})
    line = f"vllm @ HOST/@@/vllm-@@-{X86}#sha256="
    changed, _ = bump(project, host, {"a.in": line.replace("@@", OLD) + "a" * 64})
    assert changed == {"a.in": line.replace("@@", NEW) + "b" * 64}


def test_what_is_not_seen_to_exist_is_a_manual_edit(project, host):
    host.write({f"{NEW}/vllm-{NEW}+cu130-{X86}": "x", f"{NEW}/cu126/vllm/index.html": ""})
    host.write({f"{OLD}/cu126/vllm/index.html": links(f"vllm-{OLD}-{X86}")})
    lines = [
        f"vllm @ HOST/{OLD}/vllm-{OLD}+cpu-{X86}",
        f"--extra-index-url HOST/{OLD}/cu126",
        f"vllm @ http://me:secret@127.0.0.1:9/vllm-{OLD}-{X86}",
        f"vllm @ HOST/{OLD}/vllm-{OLD}+cu130-{X86}#sha256={'a' * 64}",
        f"vllm @ HOST/{OLD}/vllm-{OLD}+cu130-{X86} --hash=sha256:{'a' * 64}",
        f"./wheels/vllm-{OLD}-{X86}",
        f"--extra-index-url HOST/another-product/{OLD}",
    ]
    changed, changes = bump(project, host, {"requirements.txt": "\n".join(lines)})
    assert changed == {}
    assert places(changes.report) == [("manual-edit", "requirements.txt", n) for n in range(1, 7)]
    assert f"vllm-{NEW}+cu130-{X86}" in changes.report.findings[0].hint
    assert "secret" not in repr(changes)
    assert not changes.report.could_not_look


@pytest.mark.parametrize("has_tag", [True, False])
def test_a_git_tag_moves_if_the_repository_has_it(project, tmp_path, has_tag):
    repository = tmp_path / "vllm"
    commit = "-c user.name=a -c user.email=a@example.invalid commit -q --allow-empty -m a"
    repository.mkdir()
    for command in ("init -q", commit, f"tag v{NEW}" if has_tag else f"tag v{NEW}rc1"):
        subprocess.run(["git", *command.split()], cwd=repository, check=True)
    url = repository.as_uri()
    files = {
        "a.in": f"vllm @ git+{url}@v@@#subdirectory=python\n",
        "b.sh": f"git clone -b v{OLD} other && git clone --depth 1 -b v@@ {url}\n",
        "c/pyproject.toml": f'[tool.uv.sources]\nvllm = {{ tag = "v@@", git = "{url}" }}\n',
        "d/pyproject.toml": f'[[tool.uv.sources.vllm]]\ngit = "{url}"\nrev = "v@@"\n',
    }
    changed, changes = bump_sites(project.write(at(OLD, files)).root)
    moved = {name: text.encode() for name, text in at(NEW, files).items()}
    assert changed == (moved if has_tag else {})
    assert len(places(changes.report)) == (0 if has_tag else len(files))
