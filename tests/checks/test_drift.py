import pytest

from engine_pins.checks.drift import check_drift
from engine_pins.findings import Location
from engine_pins.formats.target import Target
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import LockSpec, Workspace


def drift(project, files, locked=("0.27.1",)):
    root = project.write({"llm.in": "-r engine.in\n", "engine.in": "vllm\n", **files}).root
    specs = []
    for version in locked:
        lock = root / f"lock-{version}.txt"
        lock.write_text(f"vllm=={version}\n")
        target = Target("3.12", None, None)
        specs.append(
            LockSpec("llm", version, lock, Location(lock), target, "native", (root / "llm.in",))
        )
    return check_drift(Workspace(root, tuple(specs)), Files(root)).findings


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("Dockerfile", "FROM vllm/vllm-openai:v0.20.0-cu130"),
        ("a.sh", "pip install https://example.org/vllm-0.20.0%2Bcpu-cp38-abi3-any.whl"),
        ("engine.in", "--extra-index-url https://wheels.vllm.ai/0.20.0/cpu"),
        ("setup.py", "REQUIRES = ['vllm>=0.10,<0.21']"),
        ("values.yaml", "{repository: vllm/vllm-openai, tag: v0.20.0}"),
    ],
)
def test_a_site_that_disagrees_is_a_warning(project, name, content):
    (finding,) = drift(project, {name: f"\n\n{content}".encode()})
    assert (finding.code, finding.severity, finding.package) == ("version-drift", "warning", "vllm")
    assert (finding.path.name, finding.line) == (name, 3)
    assert "lock-0.27.1.txt has vllm 0.27.1" in finding.message


def test_no_false_alarms(project):
    script = """
        VLLM_VERSION=0.27.1 VLLM_TAG=v0.28 VLLM_ROUTER_VERSION=0.1.0 VLLM_REF=main
        pip install "vllm>=0.20" vllm-omni==0.1.0  # vllm==0.1.0
        docker pull vllm/vllm-openai:latest lmcache/vllm-openai:v0.3.9
        echo "needs vllm<0.20"
        echo "usage: VLLM_VERSION=0.20.0 $0" >&2
        pip install "vllm>=0.10.*"
    """
    files = {"a.sh": script, "engine.in": "vllm==0.31.0", "README.md": "VLLM_VERSION=0.1.0"}
    assert drift(project, files, locked=("0.27.1+cpu", "0.28.0")) == ()


def test_nothing_drifts_from_no_lock(project):
    assert drift(project, {"a.sh": "VLLM_VERSION=0.1.0"}, locked=()) == ()
