import pytest
from support.sites import NEW, OLD, bump_sites, places

KERNEL = "https://wheels.invalid/attn-2.8+cu130torch2.10cxx11-cp312-cp312-linux_x86_64.whl"


@pytest.fixture(autouse=True)
def releases(index):
    for version, torch, flashinfer, floor in (
        (OLD, "2.10.0", "0.6.1", 4),
        (NEW, "2.11.0", "0.6.2", 5),
    ):
        needs = [f"torch=={torch}", f"flashinfer-python=={flashinfer}", f"transformers>={floor}"]
        needs += [
            "numba==0.61",
            f"librosa=={floor}; extra == 'audio'",
            "vllm[audio]; extra == 'all'",
        ]
        index.add("vllm", version, needs, extras=["audio", "all"])
    for version in ("4.5", "5.0"):
        index.add("transformers", version)


def test_a_pin_that_repeats_the_engines_own_moves_with_it(project):
    files = {
        "Dockerfile": "RUN pip install vllm=={0} \\\n  'torch == {1}' numba==0.61 transformers\n",
        "a.sh": "pip install 'vllm=={0}; sys_platform == \"linux\"' torch=={1}\n",
        "requirements.txt": "torch=={1}\nvllm=={0}\n",
        "setup.py": 'A = [\n"vllm[all]=={0}",\n"torch=={1}",\n]\nB = ["sglang", "torch==2.10.0"]\n',
    }
    project.write({name: text.format(OLD, "2.10.0") for name, text in files.items()})
    changed, changes = bump_sites(project.root)
    assert changed == {name: text.format(NEW, "2.11.0").encode() for name, text in files.items()}
    assert changes.report.findings == ()
    assert ("torch==2.10.0", "torch==2.11.0") in [(edit.old, edit.new) for edit in changes.edits]


@pytest.mark.parametrize(
    ("line", "package"),
    [
        ("pip install torch==2.10.0", "torch"),
        (f"pip install vllm=={OLD} torch==2.10.0  # 2.11 is slow here", "torch"),
        (f"pip install vllm=={OLD} torch==2.10.0+cpu", "torch"),
        (f"pip install vllm=={OLD} torch==2.9.0", "torch"),
        (f"a/pip install vllm=={OLD} && b/pip install torch==2.10.0", "torch"),
        (f"a/pip install vllm=={OLD}; b/pip install torch==2.10.0", "torch"),
        ("TORCH_VERSION=2.10.0", "torch"),
        ("pip install 'transformers>=4,<5'", "transformers"),
        ("pip install vllm[all] librosa==4 vllm[all]==0.27.1  # for speech", "librosa"),
        ("pip install flashinfer-jit-cache==0.6.1", "flashinfer-jit-cache"),
        ("FI=0.6.1\npip install flashinfer_cubin==${FI}", "flashinfer-cubin"),
        (f"pip install vllm-ascend=={OLD}", "vllm-ascend"),
        (f"pip install {KERNEL}", "torch"),
        ("pip install attn -f https://wheels.invalid/cu129_torch2101", "torch"),
    ],
)
def test_any_other_companion_is_named(project, line, package):
    changed, changes = bump_sites(project.write({"a.sh": f"pip install vllm=={OLD}\n{line}"}).root)
    expected = f"pip install vllm=={OLD}\n{line}".replace(f"vllm=={OLD}", f"vllm=={NEW}")
    assert changed == {"a.sh": expected.replace(f"[all]=={OLD}", f"[all]=={NEW}").encode()}
    behind = [f for f in changes.report.findings if f.code == "companion-behind"]
    assert [(f.line, f.package) for f in behind] == [(2, package)]


def test_companions_are_looked_for_where_the_engine_is_installed(project):
    project.write(
        {
            "requirements/engine.txt": f"-c base.txt\nvllm=={OLD}\n",
            "requirements/base.txt": "torch==2.10.0\nnumba==0.60\ntransformers>=4\nlibrosa==4\n",
            "docker/Dockerfile": f"RUN pip install -r requirements/engine.txt {KERNEL}\n",
            "old.Dockerfile": "RUN pip install -r requirements/engine.txt vllm==0.8 torch==2.6",
            "trainer/requirements.txt": f"torch==2.10.0\nattn @ {KERNEL}\n",
        }
    )
    changed, changes = bump_sites(project.root)
    assert list(changed) == ["requirements/engine.txt"]
    assert places(changes.report) == [
        ("manual-edit", "old.Dockerfile", 1),
        ("companion-behind", "Dockerfile", 1),
        ("companion-behind", "base.txt", 1),
    ]


def test_a_companion_that_was_renamed(project, index):
    index.add("sglang", OLD, ["sgl-kernel==0.3"])
    index.add("sglang", NEW, ["sglang-kernel==0.4"])
    project.write({"a.in": f"sglang=={OLD}\nsgl-kernel==0.3\n"})
    [finding] = bump_sites(project.root, package="sglang")[1].report.findings
    assert (finding.line, finding.hint) == (2, "replace it with sglang-kernel==0.4")


def test_the_default_index_answers_while_an_extra_one_is_down(project):
    project.write({"uv.toml": 'extra-index-url = ["http://127.0.0.1:9/simple"]'})
    changed, _ = bump_sites(project.write({"a.in": f"vllm=={OLD}\ntorch==2.10.0\n"}).root)
    assert changed == {"a.in": f"vllm=={NEW}\ntorch==2.11.0\n".encode()}


def test_a_nightly_is_read_as_the_release_before_it(project, index):
    for version, source in (("0.27.2", "def gone(): ..."), ("0.29.1", "")):
        index.add("vllm", version, files={"vllm/__init__.py": source})
    project.write({"a.sh": "pip install vllm==0.28.0.dev5", "a.py": "from vllm import gone, never"})
    run = project.json("bump", "vllm", "0.29.1")
    assert (run.code, [finding["subject"] for finding in run.findings]) == (1, ["vllm.gone"])
