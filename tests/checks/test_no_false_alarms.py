"""Whatever the real uv has just compiled is right, however it was asked."""

import subprocess

import pytest
from support.workspaces import make_lock, pyproject
from uv import find_uv_bin

INPUTS = {
    "app.in": """
        App[big]>=1
        lib<2 ; python_version < '3.10'
        lib>=2 ; python_version >= '3.10'
        win ; sys_platform == 'win32'
    """,
    "constraints.txt": "six==1 ; sys_platform == 'darwin'\nsix==2 ; sys_platform != 'darwin'\n",
    "excludes.txt": "app\nsix\n",
    "overrides.txt": "six==1\nlib ; sys_platform == 'never'\n",
    "pyproject.toml": """
        [project]
        name = "demo"
        version = "1"
        dependencies = ["lib"]
        optional-dependencies = { more = ["app[big]"], unused = ["win"] }
        [dependency-groups]
        dev = ["win"]
    """,
}


@pytest.mark.parametrize(
    "options",
    [
        "app.in",
        "app.in -c constraints.txt",
        "app.in -c constraints.txt --no-strip-markers --no-strip-extras --generate-hashes",
        "app.in -c constraints.txt --universal --python-version 3.9 --generate-hashes",
        "app.in --python-platform windows --python-version 3.9 --annotation-style line",
        "app.in --no-annotate",
        "app.in --no-deps",
        "app.in --no-emit-package app --emit-index-url --emit-index-annotation",
        "app.in --excludes excludes.txt",
        "app.in --override overrides.txt",
        "app.in --universal --python-version 3.9 -o pylock.toml",
        "pyproject.toml --extra more --group dev",
    ],
)
def test_a_fresh_lock_has_no_error(project, index, pins, options):
    index.add("app", "1", ["lib", "six ; extra == 'big'", "win ; os_name == 'nt'"])
    for name, version in (("lib", "1"), ("lib", "2"), ("six", "1"), ("six", "2"), ("win", "1")):
        index.add(name, version)
    words = options.split() if " -o " in options else [*options.split(), "-o", "lock.txt"]
    command = [find_uv_bin(), "pip", "compile", *words]
    subprocess.run(command, cwd=project.write(INPUTS).root, capture_output=True, check=True)
    in_place = pins("check", "--deep")
    (project.root / words[0]).unlink()
    alone = pins("check", "--deep", words[-1])
    assert (in_place.code, alone.code) == (0, 0), in_place.findings + alone.findings


def test_a_package_that_an_override_drops_from_a_uv_lock_is_not_judged(project, index):
    index.add("lib", "1", files={"lib/__init__.py": "old = 1"})
    index.add("lib", "2", files={"lib/__init__.py": ""})
    index.add("codec", "1", ["helper"], files={"codec/__init__.py": "import helper"})
    index.add("helper", "1", ["lib"], files={"helper/__init__.py": "from lib import old"})
    index.add("helper", "1", ["lib"], sdist=True)
    index.add("tool", "1", ["codec"], files={"tool/__init__.py": "import codec"})
    dropped = """[tool.uv]\noverride-dependencies = ["codec; sys_platform == 'never'"]"""
    make_lock(project.write(pyproject("lib==1 tool", dropped)), "uv-project")

    assert project.json("check", "--deep").findings == []
    assert project.json("bump", "lib", "2").findings == []
    assert project.json("scan", "--dependencies", "--with", "tool==1").findings == []
