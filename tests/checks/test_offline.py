"""A seeded fault and a near miss for each code that needs no index."""

import pytest

from engine_pins.workspace.transaction import JOURNAL_NAMES

APP = "app==1.0\n    # via -r app.in\n"
LIB = "lib==2.0\n    # via app\n"
HASH = "--hash=sha256:" + "ab" * 32
WINDOWS = "sys_platform == 'win32'"


def found(run):
    return [(it["code"], it["package"], it["path"], it["line"]) for it in run.findings]


FAULTS = {
    "new requirement": ({"app.in": "app\nnew\n"}, ("stale-lock", "new", "app.in", 2)),
    "narrowed requirement": ({"app.in": "app>=2\n"}, ("stale-lock", "app", "app.in", 1)),
    "requirement moved to a URL": (
        {"app.in": "app @ https://files.example/app-1.0-py3-none-any.whl\n"},
        ("stale-lock", "app", "app.in", 1),
    ),
    "included requirement": (
        {"app.in": "-r more.in\n", "more.in": "app\nnew ; python_version >= '3.12'\n"},
        ("stale-lock", "new", "more.in", 2),
    ),
    "dropped requirement, with its dependency": (
        {"app.in": "# nothing\n"},
        ("stale-lock", "app", "lock.txt", 1),
    ),
    "entry added by hand": (
        {"lock.txt": APP + LIB + "six==1.0\n"},
        ("stale-lock", "six", "lock.txt", 5),
    ),
    "orphans that need each other": (
        {"lock.txt": APP + "x==1\n    # via y\ny==1\n    # via x\n"},
        ("stale-lock", "x", "lock.txt", 3),
    ),
    "unmet override": ({"overrides.txt": "lib==1.0\n"}, ("stale-lock", "lib", "overrides.txt", 1)),
    "constraint": (
        {"constraints.txt": "other==1\nLib==1.0\n"},
        ("constraint-violated", "lib", "constraints.txt", 2),
    ),
    "bound": ({"bounds.txt": "lib<2\n"}, ("constraint-violated", "lib", "bounds.txt", 1)),
    "repin": ({"repins.txt": "lib==3\n"}, ("constraint-violated", "lib", "repins.txt", 1)),
    "bound against override": (
        {"bounds.txt": "lib<2\n", "overrides.txt": "lib==2.0\n"},
        ("constraint-blocks-override", "lib", "bounds.txt", 1),
    ),
    "two versions": (
        {"lock.txt": APP + LIB + "lib==1.0\n    # via app\n", "constraints.txt": "lib==2.0\n"},
        ("duplicate-pin", "lib", "lock.txt", 5),
    ),
    "one hash missing": (
        {"lock.txt": f"app==1.0 {HASH}\n    # via -r app.in\n" + LIB},
        ("missing-hash", "lib", "lock.txt", 3),
    ),
    "override of nothing": (
        {"overrides.txt": "gone==1\n"},
        ("unused-override", "gone", "overrides.txt", 1),
    ),
    "expired bound": (
        {"bounds.txt": "# until app>=1.0\nlib<3\n"},
        ("expired", "lib", "bounds.txt", 2),
    ),
}

NEAR_MISSES = {
    "nothing changed": {},
    "requirement for another platform": {"app.in": f"app\nnew ; {WINDOWS}\n"},
    "requirement spelled otherwise": {"app.in": "APP ==1.0.0  # why\n"},
    "dependency named directly too": {"app.in": "app\nlib\n"},
    "dependency of an omitted package": {"lock.txt": APP + "lib==2.0\n    # via setuptools\n"},
    "override beats the requirement": {"app.in": "app\nlib<2\n", "overrides.txt": "lib==2.0\n"},
    "override removes the requirement": {
        "app.in": "app\nnew\n",
        "overrides.txt": f"new ; {WINDOWS}\n",
    },
    "constraint on an absent package": {"constraints.txt": "other==1\n"},
    "constraint for another Python": {"constraints.txt": "lib==1 ; python_version < '3.12'\n"},
    "constraint met by a local build": {
        "constraints.txt": "lib==2.0\n",
        "lock.txt": APP + "lib==2.0+cpu\n    # via app\n",
    },
    "repinned constraint": {"constraints.txt": "lib==1.0\n", "repins.txt": "lib==2.0\n"},
    "overridden constraint": {"constraints.txt": "lib==1.0\n", "overrides.txt": "lib==2.0\n"},
    "bound that overlaps the override": {"bounds.txt": "lib<3\n", "overrides.txt": "lib>=2\n"},
    "two versions for two platforms": {"lock.txt": APP + LIB + f"lib==1.0 ; {WINDOWS}\n"},
    "bound not yet expired": {"bounds.txt": "lib<3  # until app>=1.1\n"},
    "silenced on its line": {"bounds.txt": "lib<2  # pins: ignore[constraint-violated]\n"},
}


@pytest.mark.parametrize(("files", "expected"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_one_finding_at_its_line(native, pins, files, expected):
    project = native(files)
    before = project.snapshot()
    run = pins("check")
    assert found(run) == [expected]
    assert run.code == (0 if expected[0] in ("unused-override", "expired") else 1)
    assert project.snapshot() == before


def test_a_repository_misses_no_hash_though_pip_refuses_it(native, pins):
    git = "lib @ git+https://git.example/lib@0123\n    # via app\n"
    native({"lock.txt": f"app==1.0 {HASH}\n    # via -r app.in\n{git}"})
    assert pins("check").codes == ["not-installable"]


@pytest.mark.parametrize("files", NEAR_MISSES.values(), ids=NEAR_MISSES)
def test_a_near_miss_is_clean(native, pins, files):
    native(files)
    run = pins("check", "--strict")
    assert (run.code, run.findings) == (0, [])


def test_the_text_says_where_what_why_and_what_next(native, pins):
    native({"bounds.txt": "# lib 2 leaks memory\nlib<2\n"})
    assert pins("check", format="text").stdout == (
        "bounds.txt:2: error[constraint-violated] the bound lib<2 is broken by "
        "lib==2.0 in lock.txt\n"
        "  reason: lib 2 leaks memory\n"
        "  hint: run `pins compile`, or change the bound\n"
        "\n"
        "Checked 1 lock: 1 error, 0 warnings.\n"
    )


def test_strict_makes_a_warning_an_error(native, pins):
    native({"overrides.txt": "gone==1\n"})
    run = pins("check", "--strict")
    assert (run.code, run.findings[0]["severity"]) == (1, "error")


def test_a_missing_lock_is_stale_and_a_missing_input_is_bad_input(native, pins):
    project = native()
    (project.root / "lock.txt").unlink()
    assert found(pins("check")) == [("stale-lock", None, "lock.txt", None)]
    (project.root / "app.in").unlink()
    run = pins("check")
    assert (run.code, run.codes) == (2, ["bad-input"])


def test_configured_hashes_that_are_all_missing_are_one_finding(native, pins):
    native(settings="hashes = true")
    assert pins("check").codes == ["missing-hash"]


def test_a_lock_without_annotations_says_what_it_hides(native, pins):
    native({"lock.txt": "app==1.0\nlib==2.0\n"})
    run = pins("check")
    assert run.findings == []
    assert "`# via`" in run.json["unchecked"][0]["why"]


CUDA_12 = "nvidia-cublas-cu12==12.4\n    # via torch\n"
CUDA_13 = "nvidia-cudnn-cu13==9.1\n    # via torch\n"


@pytest.mark.parametrize(
    ("accelerator", "version", "more", "is_wrong"),
    [
        ("cpu", "2.6.0", CUDA_12, True),
        ("cpu", "2.6.0+cu124", "", True),
        ("cu130", "2.6.0+cpu", "", True),
        ("cu130", "2.6.0+cu124", CUDA_12, True),
        ("cu124", "2.6.0", CUDA_13, True),
        ("rocm6.3", "2.6.0", CUDA_12, True),
        ("cpu", "2.6.0+cpu", "triton==3\n    # via torch\n", False),
        ("cpu", "2.6.0+cpu", "nvidia-nccl-cu12==2\n    # via xgboost\n", False),
        ("cpu", "2.6.0", f"nvidia-cublas-cu12==12 ; {WINDOWS}\n    # via torch\n", False),
        ("cu130", "2.6.0+cu130", CUDA_13, False),
        ("cu130", "2.6.0", CUDA_12, False),
        ("cu12", "2.6.0", CUDA_12, False),
        ("rocm6.3", "2.6.0+rocm6.3.4", "", False),
    ],
)
def test_torch_must_be_built_for_the_accelerator(
    native, pins, accelerator, version, more, is_wrong
):
    lock = f"torch=={version}\n    # via -r app.in\n{more}"
    native({"app.in": "torch\n", "lock.txt": lock}, f'accelerator = "{accelerator}"')
    assert found(pins("check")) == [("wrong-backend-build", "torch", "lock.txt", 1)] * is_wrong


def test_a_torch_that_shows_no_build_is_not_passed_in_silence(native, pins):
    files = {"app.in": "torch\n", "lock.txt": "torch==2.6.0\n    # via -r app.in\n"}
    native(files, 'accelerator = "cpu"')
    assert "built for cpu" in pins("check").stdout
    native(files, 'accelerator = "tpu"')
    assert "built for tpu" in pins("check").stdout
    native(files, 'accelerator = "cpu"', platform="aarch64-manylinux_2_28")
    assert "built for" not in pins("check").stdout


@pytest.mark.parametrize("label", ["+cpu", "%2Bcpu"])
def test_a_wheels_address_tells_its_build(native, pins, label):
    torch = f"torch @ https://files.example/torch-2.6.0{label}-cp312-cp312-linux_x86_64.whl\n"
    for accelerator, codes in (("cu130", ["wrong-backend-build"]), ("cpu", [])):
        native({"app.in": torch, "lock.txt": torch}, f'accelerator = "{accelerator}"')
        assert pins("check").codes == codes


def test_nccl_alone_does_not_make_torch_a_cuda_build(native, pins):
    files = {"app.in": "torch\n", "lock.txt": "nvidia-nccl-cu12==2\ntorch==2.6.0\nxgboost==3\n"}
    native(files, 'accelerator = "cpu"', platform="aarch64-manylinux_2_28")
    assert pins("check").codes == []


LAYERS = """
[depsets.top]
extends = ["app"]
requirements = ["top.in"]
output = "top.txt"

[depsets.part]
subset-of = "app"
requirements = ["app.in"]
output = "part.txt"
"""


@pytest.fixture
def layers(native):
    def write(files=(), more=""):
        usual = {"top.in": "", "top.txt": APP + LIB, "part.txt": APP + LIB}
        return native({**usual, **dict(files)}, LAYERS + more)

    return write


@pytest.mark.parametrize("name", ["top.txt", "part.txt"])
def test_a_layer_and_a_subset_must_agree_with_their_base(layers, pins, name):
    layers({name: APP + LIB.replace("2.0", "2.1")})
    assert found(pins("check")) == [("locks-disagree", "lib", name, 3)]


def test_a_layer_may_add_a_package_and_a_subset_may_not(layers, pins):
    more = APP + LIB + "six==1\n    # via app\n"
    layers({"top.txt": more, "part.txt": more})
    assert found(pins("check")) == [("locks-disagree", "six", "part.txt", 5)]


def test_a_layer_that_overrides_a_package_need_not_agree_on_it(layers, pins):
    files = {"own.txt": "lib==2.1\n", "part.txt": APP + LIB.replace("2.0", "2.1")}
    layers(files, 'overrides = ["own.txt"]')
    assert pins("check").findings == []


def test_one_cause_is_one_finding_that_names_its_locks(layers, pins):
    layers({"bounds.txt": "lib<2\n"})
    [finding] = pins("check").findings
    assert all(name in finding["message"] for name in ("lock.txt", "top.txt", "part.txt"))


def test_a_broken_base_is_not_blamed_on_its_layers(layers, pins):
    layers({"lock.txt": APP + LIB + LIB.replace("2.0", "1.0")})
    assert found(pins("check")) == [("duplicate-pin", "lib", "lock.txt", 5)]
    layers({"app.in": "app\nlib\n", "lock.txt": ""})
    assert found(pins("check")) == [("stale-lock", None, "lock.txt", None)]


def test_an_ignore_for_one_lock_leaves_the_others(layers, pins):
    twice = APP + LIB + LIB
    ignore = '[[ignore]]\ncode = "duplicate-pin"\npath = "lock.txt"\nreason = "known"'
    layers({"lock.txt": twice, "top.txt": twice}, ignore)
    assert found(pins("check")) == [("duplicate-pin", "lib", "top.txt", 5)]


def test_an_override_that_any_lock_uses_is_used(layers, pins):
    layers({"overrides.txt": "six==1\n", "top.in": "six\n", "top.txt": APP + LIB + "six==1\n"})
    assert pins("check").findings == []
    assert pins("check", "lock.txt").findings == []


def test_a_named_lock_is_checked_against_its_inputs(layers, pins):
    layers({"top.in": "new\n"})
    assert pins("check", "top.txt").codes == ["stale-lock"]
    assert pins("check", "part.txt").codes == []


def test_a_write_that_was_cut_short_is_stale(native, pins):
    native({JOURNAL_NAMES[-1]: "{}"})
    [finding] = pins("check").findings
    assert (finding["code"], "cut short" in finding["message"]) == ("stale-lock", True)
