"""In these files, `@@` is a version that must move, and any other text must stay."""

import shutil
from textwrap import dedent

import pytest
from support.shared import shared
from support.sites import NEW, OLD, bump_sites, places

from engine_pins.workspace.files import Files
from engine_pins.workspace.model import Workspace
from engine_pins.workspace.sites.declared import declared_versions


def bump(root, **options):
    """Offline, so that no URL is seen to exist."""
    changed, changes = bump_sites(root, offline=True, **options)
    return changed, changes.report


def unread(report):
    return [item.what.split()[-1] for item in report.unchecked if "companions" not in item.what]


MOVES = {
    "requirements.txt": """
        # vllm==0.27.1 is the last one tested
        vLLM[audio] == @@ ; sys_platform == "linux"  # not 0.27.1, nor vllm==0.27.1
        vllm-router==0.27.1
        other==0.27.1
    """,
    "envs/gpu.txt": "vllm>=@@,<1\n",
    "pyproject.toml": """
        [project]
        version = "0.27.1"
        description = "Needs vllm>=0.27.1 to run"
        dependencies = ["uvicorn==0.27.1", "vllm[audio]==@@; python_version >= '3.10'"]
        [dependency-groups]
        gpu = [
            'vllm >= @@',  # "vllm==0.27.1"
            "vllm>=0.10",
        ]
        [tool.poetry.dependencies]
        vllm = { version = "@@", optional = true }
    """,
    "setup.py": '''
        """Install with pip install vllm==0.27.1."""
        ENGINE = "@@"
        VLLM_REQUIRES = ["tensordict", "vllm>=0.8.5,<=@@"]
        setup(version="0.27.1", extras_require={"a": ["vllm==@@"], "b": [f"vllm=={ENGINE}"]})
        setup(description="A plugin", install_requires=["vllm>=@@"], extras={"help": ["vllm==@@"]})
        setup(description="vllm>=0.27.1", version=print("needs", "vllm>=0.27.1"))
        if vllm.__version__ >= "0.27.1": pass
    ''',
    "setup.cfg": """
        [options]
        install_requires =
            ; vllm==0.27.1
            vllm==@@
        [options.extras_require]
        gpu = vllm~=@@
    """,
    "docker/Dockerfile.cuda": """
        ARG VLLM_VERSION=@@
        ARG TAG="v@@"
        ARG UVICORN_VERSION=0.27.1 VLLM_OMNI_REF=v0.27.1 MIN_VLLM_VERSION=0.27.1
        FROM docker.io/vllm/vllm-openai:v@@ AS base
        FROM vllm/vllm-openai:${TAG}
        FROM vllm/vllm-router:v0.27.1
        ENV VLLM_REF v@@
        RUN apt-get update && uv pip install --system \\
            # vllm==0.27.1
            ray "vllm[audio]==@@" \\
            vllm==${VLLM_VERSION} && echo "needs vllm>=0.27.1"
    """,
    "docker/split.Dockerfile": """
        ARG BASE=vllm/vllm-openai OTHER=acme/web
        ARG BASE_TAG=v@@
        FROM ${BASE}:${BASE_TAG}
        FROM $BASE:v@@
        FROM $OTHER:v0.27.1
    """,
    "run.sbatch": """
        #!/bin/bash
        #SBATCH --container-image=docker://vllm/vllm-openai:v@@
        export VLLM_VER=v@@  # was VLLM_VER=v0.27.1
        : "${VLLM_VERSION:=@@}"
        IMAGE="${IMAGE:-vllm/vllm-openai:v@@}"
        VLLM_REF="${1:-v@@}"
        echo "VLLM_VERSION=@@" >> "$GITHUB_ENV"
        [ "$VLLM_VER" = "v0.27.1" ] || [ $VLLM_VER = v0.27.1 ] || [[ ${VLLM_VER} = v0.27.1 ]]
        docker build --build-arg VLLM_VERSION=@@ . && ./install --vllm-version @@
        python -c 'import vllm; assert vllm.__version__ >= "0.27.1"'
        echo "see https://docs.vllm.ai/en/v0.27.1/ for vLLM 0.27.1"
    """,
    "bin/serve": "#!/bin/sh\nuvx --from vllm==@@ vllm serve m\n",
    "Makefile": "VLLM_VERSION ?= @@\nVERSION := 0.27.1\nall:\n\t$(PIP) install vllm==@@\n",
    ".env": "VLLM_IMAGE_TAG='v@@'\nVLLM_PORT=8000",
    "chart/values.yaml": """
        vllmVersion: "@@"
        models:
          - repository: "vllm/vllm-openai"
            tag: "v@@"  # é
          - {tag: v@@, registry: docker.io, repository: vllm/vllm-openai}
          - repository: acme/web
            tag: v0.27.1
          - repository: vllm/vllm-openai
            tag: latest
        min_vllm_version: "0.27.1"
    """,
    "chart/templates/pod.yaml": """
        {{- if .Values.enabled }}
        name: {{ .Release.Name }}-engine
        env:
          {{- toYaml .Values.env | nindent 2 }}
          - name: VLLM_VERSION
            value: "@@"
          - {name: APP_VERSION, value: 0.27.1}
        {{- end }}
    """,
    "kustomization.yaml": "images:\n- name: engine\n  newName: vllm/vllm-openai\n  newTag: v@@\n",
    "compose.yml": "services:\n  a:\n    image: vllm/vllm-openai:${TAG:-v@@}\n",
    "recipe.yaml": """
        packages:
          - ray
          - vllm>=@@
        guide: |
          Prerequisites:
          - vLLM >= 0.27.1
    """,
    "llm.service": "[Service]\nExecStart=docker run vllm/vllm-openai:v@@ m\n",
    "llm.container": "[Container]\nImage=docker.io/vllm/vllm-openai:v@@\n",
    "env.example": "VLLM_VERSION=@@\n",
    "job.sh.tpl": "pip install vllm==@@\n",
    "pixi.toml": '[pypi-dependencies]\nvllm = "==@@"\n',
    "sky.yaml": "resources:\n  image_id: docker:vllm/vllm-openai:v@@\n",
    "templates/a.yaml": """
        a: "{{ registry }}/vllm/vllm-openai:v@@"
        b: vllm/vllm-openai:{{ .Values.tag | default "v@@" }}
        c: {registry: docker.io/vllm, name: vllm-openai, version: v@@}
    """,
    "application.yaml": """
        helm:
          values: |
            image:
              repository: vllm/vllm-openai
              tag: v@@
            web: {image: {repository: acme/web, tag: v0.27.1}}
    """,
    "environment.yml": "dependencies:\n  - pip:\n      - vllm==@@\n",
    ".github/workflows/ci.yml": """
        on:
          workflow_dispatch:
            inputs:
              vllm_version: {default: "@@"}
        env:
          VLLM_VERSION: @@
          REF: ${{ inputs.vllm_version || 'v@@' }}
        jobs:
          test:
            steps:
              - name: Install vLLM 0.27.1
                run: |
                  pip install vllm==@@
                  pip install vllm==${{ env.VLLM_VERSION }}
    """,
}
SAVED_AS = {
    "plain": str.encode,
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "latin-1": lambda text: text.rstrip().encode("latin-1"),
}


@pytest.mark.parametrize("saved_as", SAVED_AS)
@pytest.mark.parametrize("name", MOVES)
def test_only_the_version_moves(project, name, saved_as):
    if name == "bin/serve" and saved_as == "utf-16":
        pytest.skip("no system runs such a script")
    template, encode = dedent(MOVES[name]).lstrip("\n"), SAVED_AS[saved_as]
    project.write({name: encode(template.replace("@@", OLD))})
    changed, report = bump(project.root)
    assert changed == {name: encode(template.replace("@@", NEW))}
    assert (places(report), unread(report)) == ([], [])


WHEEL = "https://example.org/vllm/releases/download/v0.27.1/vllm-0.27.1+cu130-cp38-abi3-any.whl"


@pytest.mark.parametrize(
    ("name", "content", "line"),
    [
        ("a.sh", f"pip install {WHEEL}", 1),
        ("a.sh", "pip install vllm --extra-index-url https://wheels.vllm.ai/0.27.1/cu130", 1),
        ("a.sh", "pip install git+https://example.org/vllm-project/vllm.git@v0.27.1", 1),
        ("a.sh", "git clone https://example.org/x/vllm.git\ncd vllm\ngit checkout v0.27.1", 3),
        ("a.sh", "VLLM_VER=v0.6.6.post1+Gaudi-1.20.0", 1),
        ("a.sh", "VLLM_ROCM_VERSION=0.27.1", 1),
        ("a.sh", "VLLM_VERSION=0.20.0", 1),
        ("a.sh", 'echo "upgraded from vllm/vllm-openai:v0.27.1"', 1),
        ("a.sh", "pip install 'vllm>=0.27.*'", 1),
        ("Pipfile", 'vllm = "~=1"', 1),
        ("a.sh", "srun --container-image=/images/trainer-v0271-cu13.sqsh", 1),
        ("a.sh", "helm install vllm chart \\\n  --set image.tag=v0.27.1", 2),
        ("a.sh", "apptainer run vllm_0.27.1.sif", 1),
        ("a.sh", "sed -i 's/x/ vllm==0.27.1 /' a", 1),
        ("Dockerfile", "FROM acme/trainer:vllm027.dev7", 1),
        ("Dockerfile", "FROM rocm/vllm:rocm7.0_vllm_0.11.2_20251210", 1),
        ("Dockerfile", "FROM quay.io/ascend/vllm-ascend:v0.27.1", 1),
        ("Dockerfile", "FROM vllm/vllm-openai-rocm:v0.27.1", 1),
        ("Dockerfile", "FROM vllm/vllm-openai:v0.27.1-cu130", 1),
        ("Dockerfile", "FROM vllm/vllm-openai:v0.27.1@sha256:abc", 1),
        ("Dockerfile", "ARG V=0.27.1\nFROM vllm/vllm-openai:v$V\nFROM acme/web:$V", 1),
        ("compose.yaml", "image: vllm/vllm-openai:${TAG}", 1),
        ("values.yaml", "repository: vllm/vllm-openai\ntag: v0.27.1\ndigest: sha256:abc", 2),
        ("values.yaml", "v: &v v0.27.1\nimage: {repository: vllm/vllm-openai, tag: *v}", 1),
        ("values.yaml", "vllm:\n  image:\n    tag: v0.27.1", 3),
        ("prod.yaml", "image:\n  tag: v0.27.1", 2),
        ("app.yaml", "parameters:\n- name: image.tag\n  value: v0.27.1", 3),
        ("kustomization.yaml", "- {name: vllm/vllm-openai, newName: my/llm, newTag: v0.27.1}", 1),
        ("job.nomad", 'image = "vllm/vllm-openai:v0.27.1"', 1),
        ("_helpers.tpl", '{{ default "vllm/vllm-openai:v0.27.1" .Values.image }}', 1),
        ("ci.yml", "matrix:\n  vllm-version: [main, 0.27.1]", 2),
        ("ci.yml", "matrix:\n  vllm: ['0.27.1']", 2),
        ("requirements.txt", f"vllm @ {WHEEL}", 1),
        ("requirements.txt", "vllm==0.27.1+rocm700", 1),
        ("requirements.txt", "vllm==0.31.0", 1),
        ("requirements.txt", "vllm<=0.27.\\\n1", 1),
        ("requirements.txt", "a==1\nvllm==0.27.1 \\\n  --hash=sha256:abc", 2),
        ("requirements.txt", "vllm==0.27.1\n    # via -r requirements.in", 1),
        ("poetry.lock", '[[package]]\nname = "vllm"\nversion = "0.27.1"', 3),
        ("pyproject.toml", '[tool.poetry.dependencies]\nvllm = "^0.27.1"', 2),
        ("a.sh", "MAX_VLLM_VERSION=0.27.1", 1),
        ("ci.yml", "image: acme/trainer:vll027.dev7", 1),
        ("Dockerfile.vllm027", "RUN pip install vllm==0.27.1", 1),
        ("fixtures.py", 'IMAGE = "acme/vllm-cpu-release-repo:v0.27.1"', 1),
        ("deploy.py", 'image = Image().pip_install("vllm==0.27.1")', 1),
    ],
)
def test_what_is_unsure_is_a_manual_edit(project, name, content, line):
    changed, report = bump(project.write({name: content}).root)
    assert changed == {}
    assert places(report) == [("manual-edit", name, line)]


def test_an_image_stays_with_its_hardware_plugin(project):
    arguments = "ARG VLLM_VERSION=0.27.1\nARG VLLM_ASCEND_VERSION=0.27.1rc1\n"
    changed, report = bump(project.write({"Dockerfile": arguments, "all.env": arguments}).root)
    assert list(changed) == ["all.env"]
    assert places(report)[:2] == [("manual-edit", "Dockerfile", line) for line in (1, 2)]


@pytest.mark.parametrize("name", ["serve-3.1", "job.srun"])
def test_a_script_with_an_unusual_suffix_is_known_by_its_first_line(project, name):
    changed, _ = bump(project.write({name: "#!/bin/sh\nVLLM_TAG=0.27.1"}).root)
    assert changed == {name: b"#!/bin/sh\nVLLM_TAG=0.29.0"}


def test_prose_stays_and_is_listed_in_one_note(project):
    names = ["CHANGELOG.txt", "notes.txt", "build/a.sh", "a.egg-info/b.sh"]
    project.write({**dict.fromkeys(names, "pip install vllm==0.27.1\n"), ".gitignore": "build"})
    readme = "vLLM 0.27.1\nuvicorn==0.27.1\n\n\n\nAt 0.27.1.\n\n\n\nvllm 0.27.10\nvllm:v0.27.1"
    project.write({"README.md": readme, "a.sh": "VLLM_TAG=0.27.1\n# as vLLM 0.27.1 needs"})
    changed, report = bump(project.root)
    assert list(changed) == ["a.sh"]
    [note] = report.findings
    assert note.severity == "note"
    assert note.message.splitlines()[1:] == ["README.md:1,11", "a.sh:2", "notes.txt:1"]


def test_the_note_leaves_out_the_variables_of_other_packages(project):
    ours = ["vllm version 0.27.1", "VLLM_VERSION=0.27.1", "appVersion: 0.27.1", "version: 0.27.1"]
    others = ["RAY_VERSION=0.27.1", 'rayVersion: "0.27.1"', "${UV_VER:-v0.27.1}"]
    others += ["ENV RAY_VERSION 0.27.1", "VLLM_ROUTER_VERSION=0.27.1"]
    text = "".join(f"{line}\n# vllm\n" for line in ours + others)
    _, report = bump(project.write({"README.md": text}).root)
    [note] = report.findings
    assert note.message.splitlines()[1:] == ["README.md:1,3,5,7"]


def test_sites_at_other_versions_stay_and_are_listed_once(project):
    archived = {
        "docker/old/Dockerfile": "FROM rocm/vllm:rocm6_vllm_0.6.3\nRUN pip install vllm==0.8.5\n",
        "docker/older/requirements.txt": "vllm>=0.6,<0.7\n",
        "next.sh": "VLLM_VERSION=0.31.0\n",
    }
    changed, report = bump(project.write({**archived, "a.in": "vllm==0.27.1"}).root)
    assert changed == {"a.in": b"vllm==0.29.0"}
    [listing] = report.findings
    assert listing.message.splitlines()[1:] == [
        "docker/old/Dockerfile:1,2",
        "docker/older/requirements.txt:1",
        "next.sh:1",
    ]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('"vllm==0.27.1", "vllm>0.27.1"', '"vllm==0.29.0", "vllm>0.29.0"'),
        ('"vllm>=0.8,<=0.20.0"', '"vllm>=0.8,<=0.29.0"'),
        ('"vllm>=0.27.1", "vllm<0.9"', '"vllm>=0.29.0", "vllm<0.9"'),
    ],
)
def test_the_projects_own_ranges(project, before, after):
    changed, _ = bump(project.write({"setup.py": f"REQUIRES = [{before}]"}).root)
    assert changed == {"setup.py": f"REQUIRES = [{after}]".encode()}


def test_a_url_built_from_a_moved_variable_needs_a_look(project):
    url = WHEEL.replace(OLD, "${VLLM_VERSION}").replace("//", "//me:secret@")
    changed, report = bump(project.write({"a.sh": f"VLLM_VERSION={OLD}\npip install {url}"}).root)
    assert changed["a.sh"].startswith(b"VLLM_VERSION=0.29.0\n")
    assert [(f.line, "secret" in f.message) for f in report.findings] == [(2, False)]


def test_skipped_and_held_sites_stay(project):
    held = "VLLM_REF=0.27.1  # pins: ignore[version-drift]\n"
    project.write({"a.in": "vllm==0.27.1\n", "a.sh": f"VLLM_TAG=0.27.1\n{held}"})
    changed, report = bump(project.root, inputs=[project.root / "a.in"])
    assert (changed, report.findings) == ({"a.sh": f"VLLM_TAG=0.29.0\n{held}".encode()}, ())


def test_a_range_follows_one_of_several_old_versions(project):
    project.write({"a.in": "vllm>=0.10.0,<=0.27.1\n", "b.in": "vllm>=0.10.0,<0.11\n"})
    assert bump(project.root, old=("0.10.0", OLD))[0] == {
        "a.in": b"vllm>=0.10.0,<=0.29.0\n",
        "b.in": b"vllm>=0.29.0,<0.30\n",
    }


def test_patterns_come_from_the_package_name(project):
    template = "MY_ENGINE_VERSION=@@\nVLLM_VERSION=0.27.1\npip install My.Engine==@@\n"
    project.write({"a.sh": template.replace("@@", OLD)})
    assert bump(project.root, package="my-engine")[0] == {
        "a.sh": template.replace("@@", NEW).encode()
    }


def test_an_unreadable_file_is_unchecked_and_the_rest_go_on(project):
    project.write({"a.yaml": "repository: vllm/vllm-openai\ntag: v0.27.1\n]"})
    project.write({"b.in": "vllm==0.27.1"})
    project.write({"c.sh": "vllm==0.27.1 " * 5000})
    changed, report = bump(project.root)
    assert changed == {"b.in": b"vllm==0.29.0"}
    assert unread(report) == ["a.yaml:3", "c.sh:1"]


@pytest.mark.parametrize(
    ("files", "versions"),
    [
        ({"a.in": "vllm==0.27.1", "a.sh": "VLLM_TAG=v0.9.0"}, ("0.27.1",)),
        ({"a.sh": "VLLM_TAG=v0.9.0\nVLLM_REF=v0.9.0\nVLLM_VER=0.10.0"}, ("0.10.0",)),
        ({"requirements.txt": "vllm==0.20.0", "next.sh": "VLLM_TAG=v0.27.1"}, ("0.20.0",)),
        ({"a.sh": "VLLM_TAG=v0.20.0", "examples/b.sh": "VLLM_TAG=v0.27.1"}, ("0.20.0",)),
        ({"requirements.txt": "vllm>=0.9,<=0.27.1", "a.sh": "VLLM_TAG=v0.10.0"}, ("0.27.1",)),
        ({"a.in": "vllm>=0.27.1,<0.28", "b.in": "vllm>=0.9"}, ("0.27.1",)),
        ({"Dockerfile": "ARG VLLM_VERSION=0.20.0", "a/b.yml": "vllm-release: v2.22"}, ("0.20.0",)),
        ({"a/b.sh": "VLLM_TAG=0.20.0", "a/v0.6/c.sh": "VLLM_TAG=0.27.1"}, ("0.20.0",)),
        ({"a.in": "vllm"}, ()),
    ],
)
def test_declared_versions(project, files, versions):
    root = project.write(files).root
    assert declared_versions(Workspace(root), Files(root), "vllm") == versions


def test_a_slurm_job_moves_its_variable_alone(tmp_path):
    root = shutil.copytree(shared("cases/launch"), tmp_path / "job")
    expected = (root / "sbatch.sh").read_bytes().replace(b"VERSION=0.27.1", b"VERSION=0.29.0")
    changed, report = bump(root)
    assert (changed, places(report)) == ({"sbatch.sh": expected}, [])


def test_the_record_of_a_past_run_is_named_and_not_rewritten(project):
    files = {"results/run.yaml": f"vllm_version: {OLD}\n", "results.sh": f"pip install vllm=={OLD}"}
    changed, report = bump(project.write(files).root)
    assert list(changed) == ["results.sh"]
    assert places(report) == [("manual-edit", "run.yaml", 1)]
