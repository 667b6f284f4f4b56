"""`pins compile` on other tools' locks, against what those tools write."""

import re
from pathlib import Path

import pytest
from support.other_tools import PYTHON, RAYDEPSETS_FLAGS, found, uv, uv_header
from support.shared import shared

from engine_pins.formats.relax import relax
from engine_pins.formats.requirements import parse_requirements
from engine_pins.locks.raydepsets import relaxed as relaxed_text
from engine_pins.workspace.files import Files


@pytest.fixture(autouse=True)
def packages(index):
    index.add("app", "1.0", ["lib", "setuptools", "fast; extra == 'speed'"])
    index.add("tool", "1.0", ["lib; os_name != 'java'"])
    for name in ("lib", "fast", "setuptools"):
        index.add(name, "1.0")
        index.add(name, "2.0")


def test_raydepsets_locks_come_out_byte_for_byte(project, tmp_path):
    outside = tmp_path / "ray-deps" / "c.txt"
    project.write(
        {
            "z.in": "app\n",
            "a.in": "tool\n",
            "pins.txt": "lib==1.0\nfast==1.0\n",
            "repins.txt": "fast==2.0\n",
            "bounds.txt": "lib<3\n",
            "ci/x.depsets.yaml": f"""
                depsets:
                  - name: base
                    operation: compile
                    requirements: [z.in]
                    packages: [fast]
                    constraints: [{outside}, bounds.txt]
                    output: locks/base.txt
                    pre_hooks: [pins strip pins.txt --repins repins.txt -o {outside.as_posix()}]
                  - {{name: all, operation: expand, depsets: [base], requirements: [a.in],
                     constraints: [locks/base.txt], output: locks/all.txt}}
                  - {{name: slim, operation: subset, source_depset: all, requirements: [a.in],
                     output: locks/slim.txt}}
                  - {{name: loose, operation: relax, source_depset: all, packages: [lib],
                     output: locks/loose.txt}}
                  - {{name: next, operation: expand, depsets: [loose], output: locks/next.txt}}
            """,
        }
    )
    assert project.pins("compile").code == 0
    ours = project.snapshot()
    assert outside.read_text() == "lib==1.0\nfast==2.0\n"
    assert "lib==1.0" in project.read("locks/slim.txt")
    assert "lib==2.0" in project.read("locks/next.txt")

    for name in ("base", "all", "slim", "next"):
        (project.root / f"locks/{name}.txt").unlink()
    compile = f"pip compile {RAYDEPSETS_FLAGS}"
    uv(project.root, f"{compile} -c {outside} -c bounds.txt z.in - -o locks/base.txt", "fast\n")
    uv(project.root, f"{compile} -c locks/base.txt a.in z.in -o locks/all.txt")
    uv(project.root, f"{compile} -c locks/all.txt a.in -o locks/slim.txt")
    uv(project.root, f"{compile} locks/loose.txt -o locks/next.txt")
    assert project.snapshot() == ours


def test_a_raydepsets_that_drops_the_default_index_is_followed(project, index):
    config = "depsets: [{name: a, operation: compile, requirements: [a.in], output: a.txt}]"
    assert project.write({"a.depsets.yaml": config, "a.in": "lib\n"}).pins("compile").code == 0
    line, lock = project.read("a.txt").split("\n\n", 1)
    assert line == f"--index-url {index.url}"
    assert project.write({"a.txt": lock, "a.in": "lib\nfast\n"}).pins("compile").code == 0
    assert project.read("a.txt").startswith("fast==2.0")


def test_a_raydepsets_header_quotes_the_command_as_uv_does(project):
    config = """
        depsets:
          - {name: a, operation: compile, requirements: [a.in], packages: [lib], output: a.txt,
             append_flags: [--header]}
    """
    assert project.write({"a.depsets.yaml": config, "a.in": "app\n"}).pins("compile").code == 0
    ours = project.snapshot()
    uv(project.root, f"pip compile {RAYDEPSETS_FLAGS} --header a.in - -o a.txt", "lib\n")
    assert project.snapshot() == ours


def test_the_seven_real_relax_outputs_are_reproduced():
    root = shared("corpus/anyscale-templates")
    relaxed = [spec for spec in found(root)[0].locks if spec.recipe.relax]
    assert len(relaxed) == 7
    for spec in relaxed:
        assert (
            relaxed_text(spec, spec.recipe.relax, Files(root)).encode() == spec.output.read_bytes()
        )


def test_relax_spells_urls_and_comments_as_raydepsets_does():
    lock = (
        b"-e ./x\n\nb @ https://h.example/b.zip ; os_name == 'nt'\nc==1   # via b\nd==1  # gone\n"
    )
    assert relax(parse_requirements(lock, Path("a.txt")), ["d"]) == (
        '--editable ./x\nb@https://h.example/b.zip ; os_name == "nt"\nc==1 # via b\n# gone\n'
    )


@pytest.mark.parametrize(
    "arguments",
    [
        "in/a.in -o locks/a.txt",
        "in/a.in -c ../pins.txt --generate-hashes --universal -p 3.11 -o locks/a.txt",
        "pyproject.toml --extra x --annotation-style line -o locks/a.txt",
        "in/a.in --override ../pins.txt -o pylock.toml",
    ],
)
def test_a_header_is_followed_to_the_bytes_that_uv_writes(project, arguments):
    def inputs(wanted):
        table = f'[project]\nname = "m"\nversion = "1"\noptional-dependencies.x = {wanted}\n'
        return {"sub/in/more.in": "\n".join(wanted), "sub/pyproject.toml": table}

    project.write({"sub/in/a.in": "-r more.in\n", "pins.txt": "lib<2\n", **inputs(["tool"])})
    (project.root / "sub/locks").mkdir()
    uv(project.root / "sub", f"pip compile {arguments}")
    project.write(inputs(["tool", "app"]))
    assert project.pins("compile").code == 0
    ours = project.snapshot()
    assert "setuptools" in project.read(f"sub/{arguments.split()[-1]}")
    uv(project.root / "sub", f"pip compile {arguments}")
    assert project.snapshot() == ours


def test_a_hooks_lock_is_made_with_the_header_and_settings_that_uv_would_use(project):
    project.write(
        {
            "a.in": "app\n",
            "pyproject.toml": '[tool.uv]\nconstraint-dependencies = ["lib<2"]\n',
            ".pre-commit-config.yaml": """
                repos:
                  - repo: https://github.com/astral-sh/uv-pre-commit
                    hooks: [{id: pip-compile, args: [a.in, -q, -o, a.txt]}]
            """,
        }
    )
    assert project.pins("compile").code == 0
    ours = project.snapshot()
    assert "lib==1.0" in project.read("a.txt")
    uv(project.root, "pip compile a.in -q -o a.txt")
    assert project.snapshot() == ours


def test_encoding_newlines_and_pins_are_kept(project):
    lock = uv_header("a.in -o a.txt") + "lib==1.0\n    # via -r a.in\n"
    crlf = lock.replace("\n", "\r\n")
    project.write({"a.in": "lib\nfast".encode("utf-16"), "a.txt": crlf.encode("utf-16")})
    assert project.pins("compile").code == 0
    expected = crlf.replace("lib==", "fast==2.0\r\n    # via -r a.in\r\nlib==")
    assert project.snapshot()["a.txt"] == expected.encode("utf-16")


def test_pip_compiles_layout_is_kept(project, index):
    header = (
        "#\n# This file is autogenerated by pip-compile with Python 3.12\n"
        "# by the following command:\n#\n#    pip-compile --allow-unsafe\n#\n"
        f"--index-url {index.url}\n\n"
    )
    wanted = "app[speed,zip]; python_full_version > '3.12.0'\nfast===2.0\n"
    project.write({"requirements.in": wanted, "requirements.txt": header + "lib==1.0\n"})
    assert project.pins("compile").code == 0
    assert project.read("requirements.txt") == header + (
        'app[speed,zip]==1.0 ; python_full_version > "3.12.0"\n    # via -r requirements.in\n'
        "fast===2.0\n    # via\n    #   -r requirements.in\n    #   app\n"
        "lib==1.0\n    # via app\n\n"
        "# The following packages are considered to be unsafe in a requirements file:\n"
        "setuptools==2.0\n    # via app\n"
    )


def test_absent_constraints_from_elsewhere_are_unchecked_and_change_nothing(project, tmp_path):
    outside = tmp_path / "c.txt"
    outside.write_text("lib==1.0\n")
    uv(project.write({"a.in": "app\n"}).root, f"pip compile a.in -c {outside} -o a.txt")
    outside.unlink()
    before = project.snapshot()
    run = project.json("compile")
    assert (run.code, [Path(item["what"]) for item in run.json["unchecked"]]) == (0, [outside])
    assert project.snapshot() == before


def test_a_password_never_reaches_a_lock(project, index):
    index.auth = ("me", "secret")
    config = "depsets: [{name: a, operation: compile, packages: [lib], output: a.txt}]"
    project.write({"a.depsets.yaml": config})
    assert project.pins("compile", env={"UV_DEFAULT_INDEX": index.url_with(*index.auth)}).code == 0
    assert project.read("a.txt").startswith(f"--index-url {index.url}\n")


def test_a_uv_project_with_a_path_outside_it_is_locked_as_uv_locks_it(project):
    table = '[project]\nname = "{}"\nversion = "1"\nrequires-python = ">=3.9"\ndependencies = {}\n'
    sources = '[tool.uv.sources]\nside = { path = "../side" }\n'
    project.write({"../side/pyproject.toml": table.format("side", ["lib"])})
    project.write({"pyproject.toml": table.format("mine", ["side"]) + sources})
    uv(project.root, "lock")
    project.write({"pyproject.toml": table.format("mine", ["side", "tool"]) + sources})
    assert project.pins("compile").code == 0
    ours = project.snapshot()
    assert set(ours) == {"pyproject.toml", "uv.lock"}
    uv(project.root, "lock --check")


HOOKED = f"""
    depsets:
      - name: a
        operation: compile
        packages: [lib]
        constraints: [made.txt]
        output: a.txt
        pre_hooks:
          - pins strip pins.txt -o stripped.txt
          - {PYTHON} hook.py first
          - {PYTHON} hook.py 'and second'
      - {{name: b, operation: compile, packages: [lib], output: b.txt,
         pre_hooks: [{PYTHON} hook.py first]}}
"""
HOOK = """
    import shutil, sys
    shutil.copy("stripped.txt", "made.txt")
    print(sys.argv[1], file=open("log", "a"))
"""


def test_opaque_hooks_run_once_each_in_order_and_only_in_compile(project):
    project.write({"a.depsets.yaml": HOOKED, "hook.py": HOOK, "pins.txt": "lib==1.0\n"})
    before = project.snapshot()
    assert project.json("compile", "--check").codes == ["stale-lock", "stale-lock"]
    assert project.snapshot() == before
    assert project.pins("compile").code == 0
    unchecked = project.json("check").json["unchecked"]
    assert sum("pre-hook" in item["what"] for item in unchecked) == 2
    assert project.read("log") == "first\nand second\n"
    assert "lib==1.0" in project.read("a.txt")


def test_hooks_run_as_the_depsets_are_listed_not_layer_by_layer(project):
    depsets = {"a": "compile", "b": "expand, depsets: [a]", "c": "compile"}
    config = "depsets:\n" + "".join(
        f"- {{name: {name}, operation: {operation}, requirements: [a.in], output: {name}.txt,"
        f" pre_hooks: [{PYTHON} hook.py {name}]}}\n"
        for name, operation in depsets.items()
    )
    project.write({"a.depsets.yaml": config, "hook.py": HOOK, "stripped.txt": "", "a.in": "lib"})
    assert project.pins("compile").code == 0
    assert project.read("log").split() == ["a", "b", "c"]


def test_a_wrong_hash_shows_in_a_check_that_refreshes_hashes(project):
    uv(project.write({"a.in": "lib\n"}).root, "pip compile a.in --generate-hashes -o a.txt")
    assert project.pins("compile", "--check", "--refresh-hashes").code == 0
    project.write({"a.txt": re.sub("sha256:.{8}", "sha256:00000000", project.read("a.txt"))})
    assert project.json("compile", "--check", "--refresh-hashes").codes == ["stale-lock"]


@pytest.mark.parametrize(
    ("hook", "line", "message"),
    [("exit('no pins')", 9, "exit code 1: no pins"), ("", 5, "no such file: made.txt")],
)
def test_a_hook_that_fails_or_makes_nothing_stops_the_run(project, hook, line, message):
    run = project.write({"a.depsets.yaml": HOOKED, "hook.py": hook, "pins.txt": ""}).json("compile")
    assert (run.code, run.findings[0]["line"]) == (2, line)
    assert message in run.findings[0]["message"]
    assert "a.txt" not in project.snapshot()


BACKEND = """
    import os

    def prepare_metadata_for_build_wheel(folder, config_settings=None):
        for made in ("src/mine.egg-info", f"{folder}/mine-1.dist-info"):
            os.makedirs(made, exist_ok=True)
            with open(f"{made}/METADATA", "w") as file:
                file.write("Metadata-Version: 2.1\\nName: mine\\nVersion: 1\\nRequires-Dist: lib")
        with open("src/version.py", "w") as file:
            file.write("built")
        return "mine-1.dist-info"

    prepare_metadata_for_build_editable = prepare_metadata_for_build_wheel
"""


@pytest.mark.parametrize(
    "command", ["lock", "pip compile pyproject.toml -o a.txt", "pip compile a.in -o a.txt"]
)
def test_a_build_for_metadata_writes_nothing_in_the_repository(project, command):
    table = """
        [project]
        name = "mine"
        dynamic = ["version", "dependencies"]
        [build-system]
        requires = []
        build-backend = "backend"
        backend-path = ["."]
    """
    project.write(
        {"pyproject.toml": table, "backend.py": BACKEND, "a.in": "-e .\n", "src/x.py": ""}
    )
    uv(project.root, command)
    made = {"src/version.py": "", "src/mine.egg-info/METADATA": ""}
    before = project.write({".gitignore": "version.py\n*.egg-info\n", **made}).snapshot()
    assert project.pins("compile", "--check").code == 0
    assert project.snapshot() == before


@pytest.mark.parametrize(
    ("name", "options", "is_locked"),
    [
        ("a_py312.txt", "", False),
        ("a.txt", "--python python3.12", False),
        ("a.txt", "--python 3.12", True),
        ("a.txt", "--python-version 3.12", True),
    ],
)
def test_an_interpreter_is_not_taken_for_its_first_patch(project, index, name, options, is_locked):
    index.add("redis", "1.0", ["lib; python_full_version == '3.12.0'"])
    project.write({"a.in": "redis\n", name: uv_header(f"a.in -o {name} {options}")})
    assert project.pins("compile").code == 0
    assert ("lib==" in project.read(name)) is is_locked


def test_a_python_that_is_not_installed_matters_only_where_it_is_required(project):
    table = '[project]\nname = "mine"\nversion = "1"\nrequires-python = ">={}"\n'
    uv(project.write({"pyproject.toml": table.format("3.9")}).root, "lock")
    assert project.write({".python-version": "3.98\n"}).pins("compile").code == 0
    [finding] = project.write({"pyproject.toml": table.format("3.98")}).json("compile").findings
    assert (finding["path"], "Python >=3.98" in finding["message"]) == ("pyproject.toml", True)


def test_no_python_on_the_path_is_needed(project, tmp_path):
    table = '[project]\nname = "mine"\nversion = "1"\nrequires-python = ">=3.9"\n'
    uv(project.write({"pyproject.toml": table}).root, "lock")
    project.write({"a.in": "lib\n", "a.txt": uv_header("a.in -o a.txt")})
    run = project.pins("compile", env={"PATH": str(tmp_path / "empty"), "VIRTUAL_ENV": ""})
    assert (run.code, "lib==2.0" in project.read("a.txt")) == (0, True)


def test_a_path_with_spaces_is_read_from_the_unquoted_header(project):
    header = uv_header("my dir/a b.in c.in --output-file=my dir/a b.txt")
    project.write({"my dir/a b.in": "lib\n", "c.in": "", "my dir/a b.txt": header})
    assert project.pins("compile").code == 0
    assert project.read("my dir/a b.txt") == header + "lib==2.0\n    # via -r my dir/a b.in\n"
