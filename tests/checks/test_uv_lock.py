"""A uv.lock against its project. `test_uv_agreement` does the same at random."""

import re
import subprocess

import pytest
from support.loopback import LoopbackIndex
from uv import find_uv_bin

PYPROJECT = """
[project]
name = "demo"
version = "1.0"
requires-python = ">=3.11"
dependencies = [
    "lib>=1.0,<3",
    "Old_Only ; python_version < '3.9'",
    "win ; platform_system == 'Windows' and python_version >= '3.8'",
    "part",
]

[project.optional-dependencies]
Fast_Path = ["app[x]==1.0 ; python_version > '3.11' or os_name == 'nt'"]
all = ["demo[fast-path]"]

[dependency-groups]
lint = ["six"]
dev = [{ include-group = "lint" }]

[tool.uv]
override-dependencies = ["six>=1"]
constraint-dependencies = ["lib<5"]
exclude-newer = "2026-06-01"
exclude-newer-package = { lib = "2026-05-01T00:00:00Z" }
required-environments = ["platform_system == 'Linux' and python_version >= '3.8'"]

[tool.uv.workspace]
members = ["packages/*"]

[tool.uv.sources]
part = { workspace = true }
"""
MEMBER = '[project]\nname = "part"\nversion = "1"\ndependencies = ["lib"]\n'


def uv_lock(project, *options):
    command = [find_uv_bin(), "lock", *options]
    return subprocess.run(command, cwd=project.root, capture_output=True, check=False).returncode


EDITS = [
    ('"lib>=1.0,<3",', '"LIB <3, >=1",  # same', False),
    ("python_version > '3.11'", "python_version >= '3.12'", False),
    ('"lib>=1.0,<3"', '"lib>=1.0,<4"', True),
    ('"lib>=1.0,<3",', "", True),
    ('"part",', '"part", "six",', True),
    ("app[x]", "app", True),
    ("== 'Windows'", "== 'Linux'", True),
    ('lint = ["six"]', "lint = []", True),
    ('"six>=1"', '"six>=0.5"', True),
    ('["lib<5"]', "[]", True),
    ('version = "1.0"', 'version = "1.1"', True),
    ('">=3.11"', '">=3.10"', True),
    ("2026-06-01", "2025-06-01", True),
    ('["lib"]', '["lib>=1"]', True),
    ("[tool.uv]", '[tool.uv]\nresolution = "highest"', False),
    ("[tool.uv]", '[tool.uv]\nresolution = "lowest"', True),
    ("[tool.uv]", '[tool.uv]\nprerelease = "allow"', True),
    ("[tool.uv]", '[tool.uv]\nexclude-dependencies = ["win"]', True),
    ("[tool.uv]", "[tool.uv]\nenvironments = [\"os_name == 'nt'\"]", True),
    ('lib = "2026-05-01', 'lib = "2025-05-01', True),
    ("required-environments", "# required-environments", True),
]


def test_a_uv_lock_is_stale_when_uv_says_so(project, index, pins):
    for name in ("lib", "win", "six", "old-only"):
        index.add(name, "1.0")
    index.add("app", "1.0", extras=["x"])
    files = {"pyproject.toml": PYPROJECT, "packages/part/pyproject.toml": MEMBER}
    assert uv_lock(project.write(files)) == 0
    assert pins("check").findings == []
    for old, new, stale in EDITS:
        project.write({name: text.replace(old, new) for name, text in files.items()})
        assert (uv_lock(project, "--check") != 0) == stale, new
        assert pins("check").codes == ["stale-lock"] * stale, new


@pytest.mark.parametrize(
    ("old", "new", "package"),
    [
        (r'(?s)\[\[package\]\]\nname = "lib".*', "", "lib"),
        ('"app"\nversion = "1.0"', '"app"\nversion = "2.0"', "app"),
    ],
)
def test_a_uv_lock_that_a_merge_damaged_is_stale(project, index, pins, old, new, package):
    index.add("app", "1.0", ["lib"])
    index.add("lib", "1.0")
    table = '[project]\nname = "demo"\nversion = "1"\ndependencies = ["app<2"]\n'
    assert uv_lock(project.write({"pyproject.toml": table})) == 0
    project.write({"uv.lock": re.sub(old, new, project.read("uv.lock"))})
    assert [(it["code"], it["package"]) for it in pins("check").findings] == [
        ("stale-lock", package)
    ]


def test_a_uv_toml_counts_as_the_projects_settings(project, pins):
    table = '[project]\nname = "demo"\nversion = "1"\n'
    assert uv_lock(project.write({"pyproject.toml": table})) == 0
    project.write({"uv.toml": '\n# old\nresolution = "lowest"\n'})
    assert [(it["path"], it["line"]) for it in pins("check").findings] == [("uv.toml", 2)]


PLAIN = '[project]\nname = "demo"\nversion = "1"\nrequires-python = ">=3.11"\n'


def test_each_setting_that_the_lock_records_is_seen_to_come_and_go(project, index, pins):
    index.add("lib", "1.0")
    index.add("tool", "1.0")
    base = PLAIN + 'dependencies = ["lib"]\noptional-dependencies = { a = ["tool"], b = [] }\n'
    with LoopbackIndex() as own:
        own.add("lib", "1.0")
        table = f'index = [{{ name = "own", url = "{own.url}" }}]'
        for setting in (
            table,
            table.replace(" }", ", explicit = true }") + '\nsources.lib = { index = "own" }',
            'conflicts = [[{ extra = "a" }, { extra = "b" }]]',
            'dependency-metadata = [{ name = "lib", version = "v1", requires-dist = ["tool"] }]',
            'build-constraint-dependencies = ["tool<2"]',
            "package = true",
        ):
            (project.root / "uv.lock").unlink(missing_ok=True)
            assert uv_lock(project.write({"pyproject.toml": f"{base}[tool.uv]\n{setting}"})) == 0
            assert pins("check", "--strict").codes == [], setting
            project.write({"pyproject.toml": base})
            assert (uv_lock(project, "--check"), pins("check").codes) == (1, ["stale-lock"]), (
                setting
            )


def locked(packages, top=""):
    """A uv.lock of packages that are given as name, source and the rest of their table."""
    tables = (f'[[package]]\nname = "{it[0]}"\n{it[1]}\n{it[2]}\n' for it in packages)
    return f'version = 1\nrevision = 3\nrequires-python = ">=3.11"\n{top}\n' + "".join(tables)


REGISTRY = 'version = "1.0"\nsource = { registry = "https://index.example/simple" }'
LIB = ("lib", REGISTRY, 'sdist = { url = "https://files.example/lib-1.0.tar.gz" }')
NEEDS_LIB = '[package.metadata]\nrequires-dist = [{ name = "lib" }]'


@pytest.mark.parametrize(
    ("listing", "codes", "is_listed"),
    [("lib", [], False), ("lib>=1", ["stale-lock"], False), (None, [], True)],
)
def test_dynamic_requirements_are_read_where_no_build_is_needed(
    project, pins, listing, codes, is_listed
):
    table = PLAIN.replace('version = "1"', 'dynamic = ["version", "dependencies"]')
    if listing:
        table += '[tool.setuptools.dynamic]\ndependencies = { file = "needs.txt" }'
    lock = locked([("demo", 'source = { virtual = "." }', NEEDS_LIB), LIB])
    project.write({"pyproject.toml": table, "needs.txt": listing or "", "uv.lock": lock})
    run = pins("check")
    assert (run.codes, "dynamic" in str(run.json["unchecked"])) == (codes, is_listed)


def test_a_developers_mirror_is_listed_and_is_no_fault_of_the_lock(project, pins):
    lock = locked([("demo", 'version = "1"\nsource = { virtual = "." }', NEEDS_LIB), LIB])
    project.write({"pyproject.toml": PLAIN + 'dependencies = ["lib"]', "uv.lock": lock})
    run = pins("check", "--strict")
    assert run.code == 0 and "your own default index" in run.json["unchecked"][0]["what"]


def test_a_member_that_is_absent_is_stale_unless_it_is_a_submodule(project, pins):
    workspace = '[tool.uv]\nworkspace.members = ["sub/*"]\nsources.part = { workspace = true }'
    table = f'{PLAIN}dependencies = ["part"]\n{workspace}'
    member = PLAIN.replace("demo", "part").replace("3.11", "3.11.1")
    assert uv_lock(project.write({"pyproject.toml": table, "sub/part/pyproject.toml": member})) == 0
    (project.root / "sub/part/pyproject.toml").unlink()
    assert pins("check").codes == ["stale-lock"]
    project.write({".gitmodules": '[submodule "sub"]\n\tpath = sub\n'})
    run = pins("check")
    assert run.codes == [] and "submodule" in run.json["unchecked"][0]["why"]


def test_a_malformed_source_is_bad_input(project, pins):
    assert uv_lock(project.write({"pyproject.toml": PLAIN})) == 0
    source = 'dependencies = ["lib"]\n[tool.uv.sources]\nlib = { url = "http://[" }'
    assert pins("check", "-C", project.write({"pyproject.toml": PLAIN + source}).root).code == 2


def test_the_old_lock_of_a_workspace_member_is_not_judged(project, pins):
    assert uv_lock(project.write({"pyproject.toml": PLAIN.replace("demo", "part")})) == 0
    member = {"part/uv.lock": project.read("uv.lock"), "part/pyproject.toml": MEMBER}
    table = PLAIN + '[tool.uv]\nworkspace.members = ["part"]\nexclude-dependencies = ["lib"]'
    assert uv_lock(project.write({"pyproject.toml": table, **member})) == 0
    run = pins("check")
    assert (run.codes, run.json["unchecked"][0]["what"]) == ([], "part/uv.lock")


@pytest.mark.parametrize(("shared", "codes"), [(0, []), (1, ["duplicate-pin"])])
def test_many_forks_are_no_duplicates(project, pins, shared, codes):
    forks = [
        f"python_full_version == '3.{minor}.*' and platform_machine == 'm{n}' and os_name == 'o{n}'"
        for minor in range(11, 15)
        for n in range(12)
    ]
    packages = [
        ("lib", REGISTRY, f"resolution-markers = {forks[: 24 + shared]}"),
        ("lib", REGISTRY.replace("1.0", "2.0"), f"resolution-markers = {forks[24:]}"),
    ]
    assert (
        pins("check", project.write({"uv.lock": locked(packages)}).root / "uv.lock").codes == codes
    )
