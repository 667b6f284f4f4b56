"""Workspaces that were made for other tools."""

import re
import shlex

import pytest
from support.other_tools import uv, uv_header
from support.shared import shared

RAYDEPSETS = """
depsets:
  - name: app
    operation: compile
    requirements: [app.in]
    constraints: [{constraints}]
    output: lock.txt
    append_flags: [--python-version=3.12, --python-platform=linux, --override=overrides.txt]
    override_flags: [--no-generate-hashes]
    pre_hooks: [{hook}]
"""
HASH = "--hash=sha256:" + "ab" * 32


@pytest.fixture
def raydepsets(project):
    def write(constraints, hook=""):
        return project.write(
            {
                "app.depsets.yaml": RAYDEPSETS.format(constraints=constraints, hook=hook),
                "app.in": "lib\n",
                "base.txt": "lib==1.0\n",
                "repins.txt": "",
                "overrides.txt": "lib==2.0\n",
                "lock.txt": f"lib==2.0 {HASH}\n    # via -r app.in\n",
            }
        )

    return write


@pytest.mark.parametrize(
    "before",
    [("base.txt",), ("build/c.txt", "pins strip base.txt --repins repins.txt -o build/c.txt")],
)
def test_the_hint_for_a_blocked_override_is_the_pre_hook_that_fixes_it(raydepsets, pins, before):
    raydepsets(*before)
    [finding] = pins("check").findings
    assert (finding["code"], finding["path"]) == ("constraint-blocks-override", "base.txt")
    hook = re.search(r"`(pins strip .*?)`", finding["hint"])[1]
    raydepsets(shlex.split(hook)[-1], hook)
    run = pins("check")
    assert (run.findings, run.json["unchecked"]) == ([], [])


def test_a_blocked_override_shows_before_there_is_a_lock(raydepsets, pins):
    (raydepsets("base.txt").root / "lock.txt").unlink()
    assert pins("check").codes == ["constraint-blocks-override", "stale-lock"]


def test_why_lists_constraints_that_it_could_not_read(raydepsets, pins):
    raydepsets("build/c.txt", "touch ran")
    assert "build/c.txt" in str(pins("why", "lib", "--offline").json["unchecked"])


def test_uv_takes_a_package_without_hashes_beside_others(project, pins):
    package = '[[package]]\nname = "{}"\nversion = "1"\nsource = {{ registry = "x" }}\n{}\n'
    files = {
        "pruned": "",
        "bare": 'sdist = { url = "a" }',
        "hashed": 'sdist = { url = "b", hash = "sha256:ab" }',
    }
    project.write(
        {"uv.lock": "version = 1\n" + "".join(map(package.format, files, files.values()))}
    )
    assert pins("check", "uv.lock").findings == []


def test_another_pre_hook_is_listed_and_not_run(raydepsets, pins):
    project = raydepsets("build/c.txt", "touch ran")
    run = pins("check")
    assert run.code == 0
    assert "touch ran" in str(run.json["unchecked"])
    assert "build/c.txt" in str(run.json["unchecked"])
    assert not (project.root / "ran").exists()


def test_a_hook_whose_options_changed_is_stale_until_the_next_compile(project, index, pins):
    index.add("lib", "1.0")
    config = """
        repos:
          - repo: https://github.com/astral-sh/uv-pre-commit
            hooks:
              - id: pip-compile
                args: [a.in, -o, a.txt, --python-version, "3.12", --quiet]
    """
    project.write({"a.in": "lib\n", ".pre-commit-config.yaml": config})
    uv(project.root, "pip compile a.in -o a.txt --python-version=3.12")
    assert pins("check").codes == []
    project.write({".pre-commit-config.yaml": config.replace("3.12", "3.13")})
    [finding] = pins("check").findings
    assert "without --python-version=3.13, and with --python-version=3.12" in finding["message"]
    assert pins("compile").code == pins("check").code == 0


def test_a_relaxed_lock_loses_only_what_it_names(project, pins):
    entries = {name: f"{name}==1 {HASH}\n    # via app\n" for name in ("lib", "six")}
    app = f"app==1 {HASH}\n    # via -r app.in\n"
    config = """
        depsets:
          - {name: app, operation: compile, requirements: [app.in], output: app.txt}
          - {name: less, operation: relax, source_depset: app, packages: [app], output: less.txt}
    """
    both = "".join(entries.values())
    project.write(
        {"a.depsets.yaml": config, "app.in": "app", "app.txt": app + both, "less.txt": both}
    )
    assert pins("check").findings == []
    project.write({"less.txt": entries["lib"]})
    assert [(it["code"], it["package"]) for it in pins("check").findings] == [("stale-lock", "six")]


@pytest.mark.parametrize(
    ("python", "codes"),
    [("--python python3.11", []), ("--python 3.11", ["missing-dependency", *["stale-lock"] * 2])],
)
def test_a_lock_from_an_interpreter_may_be_for_any_patch(project, index, pins, python, codes):
    index.add("redis", "1.0", ["timeout; python_full_version < '3.11.3'"])
    index.add("new", "1.0")
    wanted = "redis\nold; python_full_version < '3.11.3'\nnew; python_full_version >= '3.11.3'\n"
    lock = "new==1.0\n    # via -r a.in\nredis==1.0\n    # via -r a.in\n"
    project.write({"a.in": wanted, "a.txt": uv_header(f"a.in -o a.txt {python}") + lock})
    assert pins("check", "--deep").codes == codes


WHEEL = "lib @ https://h.example/lib-1.0%2Bcpu-py3-none-any.whl"
GIT = "lib @ git+https://h.example/lib.git@"


@pytest.mark.parametrize(
    ("wanted", "locked", "is_stale"),
    [
        (WHEEL.replace("%2B", "+").replace("//", "//me:pw@") + "#sha256=ab", WHEEL, False),
        (WHEEL.replace("1.0", "${VERSION}"), WHEEL, False),
        (WHEEL.replace("1.0", "2.0"), WHEEL, True),
        ("lib==2.0", WHEEL, True),
        (f"lib\n{WHEEL}", WHEEL, False),
        ("lib @ git+https://h.example/lib@v1", GIT + "a" * 40, False),
        (GIT + "a" * 40, GIT + "a" * 40, False),
        (GIT + "b" * 40, GIT + "a" * 40, True),
        ("lib @ git+https://h.example/fork", GIT + "a" * 40, True),
        ("lib\n-e ./sub", "lib==1", True),
        ("-e sub", "-e ./sub", False),
    ],
)
def test_a_url_that_changed_is_stale(project, pins, wanted, locked, is_stale):
    lock = f"{uv_header('a.in -o a.txt')}{locked}\n    # via -r a.in\n"
    project.write({"a.in": wanted, "a.txt": lock})
    assert pins("check").codes == ["stale-lock"] * is_stale


@pytest.mark.parametrize(("options", "codes"), [("--no-strip-extras", ["stale-lock"]), ("", [])])
def test_a_new_extra_is_stale_where_the_lock_spells_extras(project, index, pins, options, codes):
    index.add("app", "1.0", extras=["x", "y"])
    uv(project.write({"a.in": "app[x]\n"}).root, f"pip compile a.in -o a.txt {options}")
    assert pins("check").codes == []
    project.write({"a.in": "app[x,y]\n"})
    assert pins("check").codes == codes


@pytest.mark.parametrize(
    ("name", "locks"),
    [("pinterest-ray", 8), ("vllm-0.29.0", 5), ("vllm-0.9.2", 1), ("openpipe-art-0.5.16", 1)],
)
def test_real_locks_that_are_right_pass(pins, name, locks):
    run = pins("check", "--strict", "-C", shared(f"corpus/{name}"), format="text")
    assert run.code == 0, run.stdout
    assert f"Checked {locks} lock" in run.stdout


def test_real_cpu_and_cuda_locks_agree(pins):
    folder = shared("corpus/pinterest-ray/python")
    run = pins("check", "--agree", *sorted(folder.glob("requirements_compiled_ray*.txt")))
    assert (run.code, run.findings) == (0, [])
