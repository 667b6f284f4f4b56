"""`check --deep`: a seeded fault and a near miss for each code."""

import pytest

APP = "app==1.0\n    # via -r app.in\n"
LIB = "lib==2.0\n    # via app\n"
LINUX = "cp312-cp312-manylinux_2_28_x86_64"


def found(run):
    return [(it["code"], it["package"], it["severity"]) for it in run.findings]


@pytest.fixture
def deep(native, index, pins):
    """Publish app 1.0 and lib 2.0, unless the test has, and check."""

    def run(needs=("lib",), files=(), settings=""):
        index.add("app", "1.0", needs)
        if "lib" not in index.projects:
            index.add("lib", "2.0")
        native(files, settings)
        return pins("check", "--deep")

    return run


@pytest.mark.parametrize(
    ("needs", "requirement", "expected"),
    [
        (["lib<2"], "app", ("requirement-violated", "lib")),
        (["lib", "lib<2 ; extra == 'old'"], "app[old]", ("requirement-violated", "lib")),
        (["lib", "six"], "app", ("missing-dependency", "six")),
        (["lib", "six ; sys_platform == 'linux'"], "app", ("missing-dependency", "six")),
        (["lib[Big_X]"], "app", ("missing-dependency", "six")),
        (["lib<=2"], "app", None),
        (["lib", "lib<2 ; python_version < '3.12'"], "app", None),
        (["lib", "lib<2 ; extra == 'old'"], "app", None),
        (["lib", "six ; sys_platform == 'win32'"], "app", None),
    ],
)
def test_each_packages_own_requirements(deep, index, needs, requirement, expected):
    index.add("lib", "2.0", ["six ; extra == 'big-x'"])
    run = deep(needs, {"app.in": requirement})
    assert found(run) == ([(*expected, "error")] if expected else [])
    assert run.json["unchecked"] == []


def test_an_omitted_package_is_not_missing(deep, project, pins):
    assert deep(["lib", "six"], settings='omit = ["six"]').findings == []
    trailer = "\n# The following packages were excluded from the output:\n# six\n"
    project.write({"bare.txt": APP + LIB + trailer})
    assert pins("check", "--deep", "bare.txt").findings == []


@pytest.mark.parametrize(
    ("needs", "files", "code"),
    [
        (["lib<2"], {"overrides.txt": "lib==2.0"}, "override-breaks-requirement"),
        (
            ["lib"],
            {"overrides.txt": "lib ; sys_platform == 'win32'", "lock.txt": APP},
            "override-breaks-requirement",
        ),
        (["lib[big]"], {"overrides.txt": "lib==2.0"}, "override-drops-extra"),
        (["lib>=1"], {"overrides.txt": "lib==2.0"}, "unneeded-override"),
        (["lib>=1"], {"overrides.txt": "lib==2.0", "constraints.txt": "lib==1.0"}, None),
        (
            ["lib[big]"],
            {
                "overrides.txt": "lib[big]==2.0",
                "constraints.txt": "lib==1.0",
                "lock.txt": APP + LIB + "six==1\n    # via lib\n",
            },
            None,
        ),
    ],
)
def test_what_an_override_hides(deep, index, needs, files, code):
    index.add("lib", "2.0", ["six ; extra == 'big'"])
    index.add("six", "1")
    run = deep(needs, files)
    assert found(run) == ([(code, "lib", "warning")] if code else [])
    assert all(finding["path"] == "overrides.txt" for finding in run.findings)


def test_a_bare_lock_shows_its_overrides_in_its_annotations(index, project, pins):
    index.add("app", "1.0", ["lib<2"])
    index.add("lib", "2.0")
    project.write(
        {"lock.txt": APP + "lib==2.0\n    # via\n    #   --override o.txt\n    #   app\n"}
    )
    assert pins("check", "--deep", "lock.txt").codes == ["override-breaks-requirement"]


def test_every_hash_must_be_a_published_files(index, project, pins):
    wheel, sdist = index.add("lib", "2.0"), index.add("lib", "2.0", sdist=True)

    def codes(*digests):
        project.write({"lock.txt": "lib==2.0" + "".join(f" --hash=sha256:{it}" for it in digests)})
        return pins("check", "--deep", "lock.txt").codes

    assert codes(wheel.sha256, sdist.sha256) == codes(wheel.sha256) == []
    assert codes(wheel.sha256, "0" * 64) == codes("0" * 64) == ["hash-mismatch"]
    assert codes(sdist.sha256) == ["no-wheel"]


@pytest.mark.parametrize(
    ("published", "severity"),
    [
        ([{"tag": "cp312-cp312-manylinux_2_31_x86_64"}], "error"),
        ([{"tag": "cp311-cp311-manylinux_2_28_x86_64"}], "error"),
        ([{"python": ">=3.13"}], "error"),
        ([{"version": "2.1"}], "error"),
        ([{"tag": "cp312-cp312-win_amd64"}, {"sdist": True}], "warning"),
        ([{"tag": LINUX}], None),
        ([{"tag": "cp38-abi3-manylinux2014_x86_64"}], None),
    ],
)
def test_a_wheel_must_fit_the_targets_python_and_glibc(deep, index, published, severity):
    for options in published:
        index.add("lib", **{"version": "2.0", **options})
    assert found(deep()) == ([("no-wheel", "lib", severity)] if severity else [])


def test_a_yanked_release_is_a_warning_with_its_reason(deep, index):
    index.add("lib", "2.0", yanked="it eats data")
    [finding] = deep().findings
    assert (finding["code"], finding["severity"]) == ("yanked", "warning")
    assert "it eats data" in finding["message"]


def test_one_yanked_file_or_a_yanked_neighbour_is_no_finding(deep, index):
    index.add("lib", "2.0")
    index.add("lib", "2.0", sdist=True, yanked=True)
    index.add("lib", "2.1", yanked=True)
    assert deep().findings == []


@pytest.mark.parametrize(
    ("files", "overlaps"),
    [
        ({"app/__init__.py": "other = 1"}, True),
        ({"lib-2.0.data/purelib/app/__init__.py": "other = 1"}, True),
        ({"app/__init__.py": "", "app/plugin.py": "x = 1"}, False),
    ],
)
def test_two_wheels_may_share_a_path_only_with_the_same_bytes(deep, index, files, overlaps):
    index.add("lib", "2.0", files=files)
    run = deep()
    assert found(run) == [("file-overlap", "lib", "warning")] * overlaps
    assert all("app/__init__.py" in finding["message"] for finding in run.findings)


def test_wheels_that_never_meet_and_stray_tests_are_no_overlap(index, project, pins):
    index.add("app", "1.0", tag=LINUX, files={"core.py": "1", "tests/__init__.py": "1"})
    index.add("app-windows", "1.0", tag="py3-none-win_amd64", files={"core.py": "2"})
    index.add("lib", "2.0", files={"tests/__init__.py": "2"})
    project.write({"lock.txt": "app==1.0\napp-windows==1.0\nlib==2.0\n"})
    assert pins("check", "--deep", "lock.txt").findings == []


def test_a_build_from_an_unnamed_index_is_unchecked_with_what_it_brings(index, project, pins):
    index.add("torch", "2.6.0")
    project.write({"lock.txt": "torch==2.6.0+xpu\ntriton-xpu==3\n    # via torch\ntypo==1\n"})
    run = pins("check", "--deep", "lock.txt")
    assert found(run) == [("no-wheel", "typo", "error")]
    assert "torch==2.6.0+xpu, triton-xpu==3" in [item["what"] for item in run.json["unchecked"]]


def test_an_sdist_that_hides_its_dependencies_is_listed(deep, index):
    index.add("lib", "2.0", ["six"], sdist=True, dynamic=True)
    run = deep()
    assert (run.code, run.codes) == (0, ["no-wheel"])
    assert any("built" in item["why"] for item in run.json["unchecked"])


@pytest.mark.parametrize("fault", ["close", "cut"])
def test_a_failing_index_is_exit_3_and_a_list(deep, index, fault):
    getattr(index, fault)()
    run = deep()
    assert (run.code, run.findings) == (3, [])
    assert all(pin in str(run.json["unchecked"]) for pin in ("app==1.0", "lib==2.0"))


def test_an_index_that_knows_no_package_is_the_wrong_index(native, index, pins):
    native()
    run = pins("check", "--deep")
    assert (run.code, run.findings) == (3, [])
    assert index.url in run.json["unchecked"][0]["why"]


def test_the_rest_is_checked_when_one_package_fails(deep, index):
    index.fail(500, path="/simple/lib")
    run = deep(["lib<2"])
    assert (run.code, run.codes) == (3, ["requirement-violated"])
    [failed] = run.json["unchecked"]
    assert failed["what"].startswith("lib==2.0") and "app" not in failed["what"]


def test_offline_needs_a_warm_cache(native, deep, index, pins):
    native()
    assert pins("check", "--deep", "--offline").code == 3
    assert deep().code == 0
    index.close()
    assert pins("check", "--deep", "--offline").code == 0
