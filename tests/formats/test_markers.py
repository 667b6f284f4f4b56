import subprocess
import sys
from importlib.metadata import version
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.markers import Marker
from packaging.version import Version
from uv import find_uv_bin

from engine_pins.formats.markers import always_applies, applies, overlap
from engine_pins.formats.target import Target

LINUX = Target("3.12", "x86_64-manylinux_2_28")


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (None, "os_name == 'nt'", True),
        ("python_version < '3.12'", "python_version >= '3.12'", False),
        ("python_version < '3.12'", "python_full_version >= '3.11.9'", True),
        ("python_version == '3.9'", "python_version > '3.10'", False),
        ("python_version in '3.8 3.9'", "python_version > '3.8'", True),
        ("sys_platform == 'darwin'", "platform_system == 'Linux'", False),
        ("sys_platform == 'win32'", "os_name == 'posix'", False),
        ("sys_platform != 'darwin'", "sys_platform != 'linux'", True),
        ("'bsd' in sys_platform", "os_name == 'posix'", True),
        ("platform_machine == 'x86_64'", "platform_machine == 'aarch64'", False),
        ("platform_machine != 'x86_64'", "platform_machine != 'aarch64'", True),
        ("platform_release > '20'", "platform_release < '22'", True),
        ("os_name == 'nt' or python_version < '3.9'", "os_name != 'nt'", True),
    ],
)
def test_overlap(first, second, expected):
    assert overlap(first, second) is overlap(second, first) is expected


comparisons = st.one_of(
    st.builds(f"{variable} {{}} '{{}}'".format, st.sampled_from(operators), st.sampled_from(values))
    for variable, operators, values in [
        ("python_version", ["<", ">", "<=", "==", "!=", "~="], ["3.9", "3.10", "3.12"]),
        ("python_full_version", ["<", ">", "=="], ["3.10.0", "3.10.4", "3.12.1"]),
        ("sys_platform", ["==", "!="], ["linux", "win32"]),
        ("platform_system", ["==", "!="], ["Darwin", "Linux"]),
        ("platform_machine", ["==", "!="], ["x86_64", "arm64"]),
    ]
)
markers = st.recursive(
    comparisons,
    lambda inner: st.builds("({} {} {})".format, inner, st.sampled_from(["and", "or"]), inner),
    max_leaves=3,
)
MACHINES = [
    Target(python, platform).environment()
    for python, platform in product(
        ["3.8.2", "3.9.7", "3.10.0", "3.10.2", "3.10.4", "3.11.5", "3.12.1", "3.12.8", "3.14.0"],
        ["linux", "aarch64-manylinux_2_28", "macos", "x86_64-apple-darwin", "windows"],
    )
]


@given(markers, markers)
def test_markers_that_one_real_machine_meets_overlap(first, second):
    both = Marker(f"{first} and {second}")
    assert overlap(first, second) or not any(map(both.evaluate, MACHINES))


def test_a_target_fixes_some_variables_and_leaves_the_rest_open():
    assert always_applies("sys_platform == 'linux' and python_version >= '3.12'", LINUX)
    assert not applies("platform_machine == 'aarch64'", LINUX)
    assert not overlap("python_version < '3.12'", None, LINUX)
    assert applies("platform_release > '6'", LINUX)
    assert not always_applies("platform_release > '6'", LINUX)
    assert applies("extra == 'a'", LINUX, ["a"])
    assert not applies("extra == 'a'", LINUX)


def test_a_marker_too_large_to_judge_may_hold():
    cases = (f"python_version == '3.{n}' and platform_machine == 'm{n}'" for n in range(60))
    assert overlap(" or ".join(cases), "os_name == 'a' and os_name == 'b'")


@pytest.mark.parametrize(
    "platform",
    [
        "linux",
        "macos",
        "windows",
        "aarch64-manylinux_2_28",
        "x86_64-unknown-linux-musl",
        "x86_64-apple-darwin",
        "aarch64-pc-windows-msvc",
        "i686-pc-windows-msvc",
        "aarch64-linux-android",
        "arm64-apple-ios",
        "wasm32-pyodide2024",
    ],
)
def test_a_target_has_the_values_that_uv_resolves_with(platform):
    """With no index, uv fails on a requirement whose marker holds, and skips any other."""
    values = Target("3.12", platform).environment()
    if platform == "windows" and Version(version("uv")) < Version("0.13.15"):
        pytest.skip("an older uv calls this machine x86_64, where Windows says AMD64")
    marker = " and ".join(f"{name} == '{value}'" for name, value in values.items())
    target = [
        "--python-version=3.12",
        f"--python-platform={platform}",
        f"--python={sys.executable}",
    ]
    done = subprocess.run(
        [find_uv_bin(), "--no-config", "pip", "compile", "-", "--no-index", *target],
        input=f"needed ; {marker}",
        capture_output=True,
        text=True,
        check=False,
    )
    assert "No solution" in done.stderr
