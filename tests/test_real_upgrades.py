"""The main job on the real index."""

import shutil
import subprocess

import pytest
from support.scenario import locked
from support.shared import REPOSITORY

from engine_pins.formats.requirements import read_requirements

pytestmark = pytest.mark.network


def layered(project, case):
    make = REPOSITORY / "benchmarks/layered/make.sh"
    subprocess.run([make, case, "native", project.root], check=True, capture_output=True)
    return project


def own_workspace(project):
    for folder in ("depsets", "overrides"):
        shutil.copytree(REPOSITORY / folder, project.root / folder)
    return project


def entries(project, name):
    return {entry.name: entry for entry in read_requirements(project.root / name).entries}


def bounds(project):
    return sorted(map(str, entries(project, "overrides/bounds.txt").values()))


def test_the_easy_case_repins_click_and_later_drops_its_cap(project):
    assert layered(project, "easy").pins("bump", "vllm", "0.29.0").code == 0

    assert list(entries(project, "overrides/repins.txt")) == ["click"]
    assert bounds(project) == ["transformers<5.17"]
    assert (
        "PixtralRotaryEmbedding" in entries(project, "overrides/bounds.txt")["transformers"].reason
    )

    assert "--exclude-newer 2026-10-0" in project.pins("bump", "vllm", "0.31.0").stderr
    assert project.pins("bump", "vllm", "0.31.0", "--exclude-newer", "2026-10-06").code == 0
    # The cap goes. This release imports a model that the locked transformers 5.15.1 lacks.
    assert bounds(project) == ["transformers>=5.16"]
    # This workspace omits setuptools, as Ray's do.
    found = [(item["severity"], item["package"]) for item in project.json("check").findings]
    assert found == [("note", "setuptools")]


def test_the_hard_case_takes_one_run(project):
    run = layered(project, "hard").json("bump", "vllm", "0.29.0")

    five = ["aiohttp", "click", "fastapi", "protobuf", "starlette"]
    base = entries(project, "base-pins.txt")
    blockers = [finding for finding in run.findings if finding["code"] == "blocker"]
    assert run.code == 0
    assert sorted(entries(project, "overrides/repins.txt")) == five
    assert [(item["package"], item["line"]) for item in blockers] == [
        (n, base[n].line) for n in five
    ]
    assert all("blocks vllm 0.29.0, which needs" in item["message"] for item in blockers)
    assert bounds(project) == ["openai>=2.25", "transformers<5.17"]
    versions = locked(project, "locks/llm-py312.txt")
    assert (versions["vllm"], versions["openai"], versions["idna"]) == ("0.29.0", "2.25.0", "3.11")
    assert {"fastapi-cli", "email-validator"} <= versions.keys()

    before = project.snapshot()
    assert project.json("bump", "vllm", "0.29.0").json["written"] == []
    assert project.pins("compile", "--check").code == 0
    assert project.snapshot() == before


def test_this_workspace_is_current_and_gains_one_bound(project):
    assert own_workspace(project).pins("compile", "--check").code == 0
    cpu = locked(project, "depsets/locks/inference-cpu-x86.txt")
    assert (cpu["torch"], cpu["transformers"], "vllm" in cpu) == ("2.6.0", "4.52.4", False)

    assert project.pins("bump", "vllm", "0.29.0").code == 0

    assert list(entries(project, "overrides/repins.txt")) == ["click"]
    assert bounds(project) == ["transformers<5.17"]
    assert project.json("check").findings == []


def test_a_deliberate_torch_pin_stops_the_bump(project):
    own_workspace(project)
    assert project.pins("bump", "vllm", "0.12.0", "--no-scan").code == 0
    project.write({"depsets/llm.in": "vllm==0.12.0\ntorch==2.9.0  # our kernels\nnumba<0.62\n"})
    before = project.snapshot()

    run = project.json("bump", "vllm", "0.29.0")

    errors = {
        item["package"]: item["reason"] for item in run.findings if item["severity"] == "error"
    }
    assert (run.code, errors) == (1, {"torch": "our kernels", "numba": None})
    assert project.snapshot() == before
