"""Real wheels of the engines, and real deployments of them."""

import json
from hashlib import sha256

import pytest
from support.shared import shared

from engine_pins.engines import known_engines
from engine_pins.engines.vllm import ENGINE
from engine_pins.index.access import load_access
from engine_pins.index.client import Index
from engine_pins.progress import no_progress
from engine_pins.scan.launch import LaunchScan
from engine_pins.scan.launch.releases import Releases
from engine_pins.workspace.files import Files

pytestmark = pytest.mark.network


@pytest.fixture
def real_index(tmp_path):
    return Index(load_access(tmp_path))


@pytest.fixture
def check(real_index):
    def run(name, version, previous=None):
        place = shared(name)
        paths = [path for path in sorted([place, *place.rglob("*")]) if path.is_file()]
        report = LaunchScan(paths, Files(place.parent)).check(real_index, "vllm", version, previous)
        assert not report.could_not_look, report.unchecked
        return report.findings

    return run


def test_the_flags_equal_the_real_parsers(real_index):
    releases = Releases(ENGINE, real_index, no_progress)
    for version, flags in json.loads(shared("cases/vllm-flags.json").read_text()).items():
        options = releases.options(version)
        assert (set(options.flags), list(options.gaps)) == (set(flags), []), version


# Of the installed release: how many option strings `ServerArgs.add_cli_args` gives a parser,
# a digest of those, and a digest of the fields of `ServerArgs`.
SGLANG_PARSERS = {
    "0.4.6": (128, "f1d17ecf82f6", "360a50376db8"),
    "0.4.9.post2": (174, "392b5bf9f069", "86c0c077fb50"),
    "0.5.1": (206, "09021fc9dadf", "c918555fb4b6"),
    "0.5.19": (521, "7e5856c755a9", "3208526e1cd2"),
    "0.5.21": (532, "d756e5cbed5d", "15174833395c"),
    "0.5.23": (559, "036bceb812f6", "59452ce9b463"),
    "1.0.1": (620, "4d017209eddf", "3ff0429bd7dc"),
}


def digest(names):
    return sha256(" ".join(sorted(names)).encode()).hexdigest()[:12]


def test_sglangs_flags_and_keywords_equal_the_real_ones(real_index):
    releases = Releases(known_engines()["sglang"], real_index, no_progress)
    for version, expected in SGLANG_PARSERS.items():
        options = releases.options(version)
        flags = [*options.flags, *(name for name in options.farewells if name.startswith("-"))]
        fields = {name for name, option in options.keywords.items() if not option.renamed_to}
        assert (len(flags), digest(flags), digest(fields - {"server_args"})) == expected, version
        assert not options.gaps


def test_the_oldest_and_the_newest_release_are_read_in_full(real_index):
    releases = Releases(ENGINE, real_index, no_progress)
    for version in (ENGINE.oldest, str(real_index.releases("vllm")[-1].version)):
        options = releases.options(version)
        assert not options.gaps
        assert options.find("--compilation-config", ["pass_config"]).config
        assert "VLLM_LOGGING_LEVEL" in options.variables
        assert all(releases.may_have(version, n) for n in (*options.flags, *options.variables))
        assert not releases.may_have(version, "--never-was-a-flag")


def test_a_recipe_gets_its_stale_keys_with_their_replacements(check):
    assert check("corpus/dynamo", "0.11.2") == ()
    findings = check("corpus/dynamo", "0.14.1")
    replacements = {
        "enable_fusion": "fuse_norm_quant and fuse_act_quant",
        "enable_attn_fusion": "fuse_attn_quant",
        "enable_noop": "eliminate_noops",
    }
    for found, (key, replacement) in zip(findings, replacements.items(), strict=True):
        assert (found.code, found.line) == ("unknown-config-key", 87)
        assert key in found.message and "removed in 0.13.0" in found.message
        assert replacement in found.hint


def test_a_slurm_job_gets_exactly_its_two_faults(check):
    assert [found.code for found in check("cases/launch", "0.27.1")] == ["deprecated"] * 2
    flag, variable, default = check("cases/launch", "0.29.0", "0.27.1")
    assert (default.code, default.subject) == ("default-changed", "--dcp-comm-backend")
    assert (flag.code, flag.path.name, flag.line) == ("unknown-flag", "role-args.sh", 9)
    assert "removed in 0.28.0" in flag.message
    assert (variable.code, variable.path.name, variable.line) == (
        "unknown-env-var",
        "sbatch.sh",
        12,
    )
    assert "VLLM_TRITON_USE_TD" in variable.hint


@pytest.mark.parametrize(
    ("name", "version"),
    [
        ("nemo-gym", "0.26.0"),
        ("opea-genaicomps", "0.10.0"),
        ("production-stack", "0.26.0"),
        ("vllm-recipes/Llama", "0.12.0"),
        ("vllm-recipes", "0.27.1"),
        ("vllm-0.29.0", "0.29.0"),
    ],
)
def test_no_false_alarm_on_a_deployment_at_its_own_release(check, name, version):
    assert [found for found in check(f"corpus/{name}", version) if found.code != "deprecated"] == []
