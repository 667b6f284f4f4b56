import subprocess

import pytest
from packaging.version import Version
from uv import find_uv_bin

from engine_pins.formats.target import Target
from engine_pins.index.releases import File, Release

TAGS = [
    "py3-none-any",
    "py2-none-any",
    "py3-none-manylinux1_x86_64",
    "cp38-abi3-manylinux_2_31_x86_64",
    "cp313-abi3-manylinux_2_28_x86_64",
    "cp312-cp312-manylinux_2_17_x86_64.manylinux2014_x86_64",
    "cp312-cp312-manylinux_2_28_aarch64",
    "cp312-cp312-linux_x86_64",
    "cp312-cp312-musllinux_1_2_x86_64",
    "cp313-cp313t-manylinux_2_28_x86_64",
    "pp311-pypy311_pp73-manylinux_2_28_x86_64",
    *(f"cp312-cp312-macosx_{major}_0_arm64" for major in range(11, 16)),
    "cp312-cp312-macosx_10_13_universal2",
    "cp312-cp312-macosx_10_13_x86_64",
    "cp312-cp312-win_amd64",
    "cp312-cp312-win32",
]


def release(*tags, **listing):
    files = (File(f"app-1-{tag}.whl", "", **listing) for tag in tags)
    return Release("app", Version("1"), tuple(files))


@pytest.mark.parametrize(
    ("python", "platform"),
    [
        ("3.12", "linux"),
        ("3.13", "x86_64-manylinux_2_31"),
        ("3.12", "x86_64-manylinux2014"),
        ("3.12", "aarch64-manylinux_2_28"),
        ("3.12", "x86_64-unknown-linux-musl"),
        ("3.12", "macos"),
        ("3.12", "x86_64-apple-darwin"),
        ("3.12", "windows"),
        ("3.12", "i686-pc-windows-msvc"),
    ],
)
def test_the_wheels_that_fit_are_those_that_uv_locks(index, python, platform):
    for tag in TAGS:
        index.add("app", "1", tag=tag)
    options = ["--python-version", python, "--python-platform", platform, "--format", "pylock.toml"]
    command = [find_uv_bin(), "pip", "compile", "-", "--no-config", *options]
    lock = subprocess.check_output(command, input="app", text=True)
    ours = release(*TAGS).wheels_for(Target(python, platform))
    assert {file.filename for file in ours} == {name for name in index.files if name in lock}


def test_the_most_specific_wheel_comes_first():
    best_first = [
        "cp312-cp312-manylinux_2_28_x86_64",
        "2-cp312-cp312-manylinux2014_x86_64",
        "1-cp312-cp312-manylinux2014_x86_64",
        "cp38-abi3-manylinux_2_28_x86_64",
        "py3-none-any",
    ]
    wheels = release(*reversed(best_first)).wheels_for(Target("3.12", "linux"))
    assert wheels == release(*best_first).files


def test_what_a_target_leaves_open_fits():
    assert len(release(*TAGS).wheels_for(Target())) == len(TAGS)
    both = release("cp312-cp312-win32", "cp312-cp312-manylinux_2_28_x86_64")
    assert "manylinux" in both.best_file(Target()).filename
    assert "win32" in both.best_file(Target("3.9", "i686-pc-windows-msvc")).filename


@pytest.mark.parametrize(
    ("requires", "fits"), [(">=3.13", False), (">=3.12.1", True), ("<3.12", True), ("?", True)]
)
def test_only_a_floor_on_python_rules_a_wheel_out(requires, fits):
    assert (
        bool(release("py3-none-any", requires_python=requires).wheels_for(Target("3.12"))) == fits
    )
