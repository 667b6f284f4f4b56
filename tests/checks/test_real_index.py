"""`check --deep` on real locks, against the real index."""

import subprocess

import pytest
from support.shared import shared
from uv import find_uv_bin

pytestmark = pytest.mark.network


def packages(run, code):
    return {finding["package"] for finding in run.findings if finding["code"] == code}


def test_vllms_own_lock_has_no_error_and_one_true_overlap(project, pins):
    project.write({"vllm.in": "vllm==0.29.0\n"})
    target = ("--python-version=3.12", "--python-platform=x86_64-manylinux_2_31")
    options = (*target, "--exclude-newer=2026-09-15T00:00:00Z", "--generate-hashes")
    command = [find_uv_bin(), "pip", "compile", "vllm.in", "-o", "vllm.txt", *options]
    subprocess.run(command, cwd=project.root, capture_output=True, check=True)
    run = pins("check", "--deep")
    assert run.code == 0, run.stdout
    [overlap] = [it["message"] for it in run.findings if it["code"] == "file-overlap"]
    assert all(word in overlap for word in ("flashinfer-python", "build_backend.py"))


def test_a_large_uv_project_shows_what_its_override_breaks(pins):
    run = pins("check", "--deep", "-C", shared("corpus/openpipe-art-0.5.16"))
    assert run.code == 0, run.stdout
    assert packages(run, "override-breaks-requirement") == {"numpy", "transformer-engine"}
    assert packages(run, "unneeded-override") == set()
    assert packages(run, "file-overlap") == {"pycasbin"}
