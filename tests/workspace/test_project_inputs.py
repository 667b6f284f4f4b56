import pytest
from support.other_tools import found, uv_header

from engine_pins.workspace.files import Files
from engine_pins.workspace.project_inputs import project_requirements

PYPROJECT = """
    [project]
    name = "mine"
    dependencies = ["app"]
    [project.optional-dependencies]
    gpu = ["torch"]
    all = ['mine[gpu]; os_name == "posix"', "docs"]
    [dependency-groups]
    test = ["pytest"]
    dev = [{ include-group = "test" }, "ruff"]
"""


def entries(project, arguments, files):
    project.write({"out.txt": uv_header(f"{arguments} -o out.txt"), **files})
    spec = found(project.root)[1]["out"]
    listed = project_requirements(spec.requirements[0], spec, Files(project.root))
    return listed and [f"{e.path.name}:{e.line} {e.requirement()}" for e in listed]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("pyproject.toml", ["3 app"]),
        ("pyproject.toml --extra gpu", ["3 app", "5 torch"]),
        ("pyproject.toml --extra all", ["3 app", "6 docs", '5 torch ; os_name == "posix"']),
        ("pyproject.toml --all-extras", ["3 app", "5 torch", "6 docs"]),
        ("--group dev", ["9 ruff", "8 pytest"]),
        ("pyproject.toml --group test", ["3 app", "8 pytest"]),
    ],
)
def test_extras_and_groups_follow_the_command(project, arguments, expected):
    listed = entries(project, arguments, {"pyproject.toml": PYPROJECT})
    assert listed == [f"pyproject.toml:{item}" for item in expected]


def test_dynamic_dependencies_are_read_from_their_file(project):
    files = {
        "pyproject.toml": """
            [project]
            name = "mine"
            dynamic = ["dependencies"]
            [tool.setuptools.dynamic]
            dependencies = { file = ["deps.in"] }
        """,
        "deps.in": b"\napp>=1\n",
    }
    assert entries(project, "pyproject.toml", files) == ["deps.in:2 app>=1"]


def test_setup_cfg(project):
    config = """
        [metadata]
        name = mine
        [options]
        install_requires =
            # a comment
            app>=1  # why
            win; os_name == "nt"
        [options.extras_require]
        gpu = torch
    """
    assert entries(project, "setup.cfg --extra gpu", {"setup.cfg": config}) == [
        "setup.cfg:6 app>=1",
        'setup.cfg:7 win ; os_name == "nt"',
        "setup.cfg:9 torch",
    ]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("setup(\ninstall_requires=[\n'app==1'])", ["setup.py:3 app==1"]),
        ("DEPS = ['app']\nsetuptools.setup(install_requires=DEPS)", ["setup.py:1 app"]),
        ("DEPS = ['app']\nDEPS.append('x')\nsetup(install_requires=DEPS)", None),
        ("setup(install_requires=read())", None),
        ("setup(**options)", None),
        ("print 'old'", None),
    ],
)
def test_setup_py_is_read_only_where_it_is_written_out(project, script, expected):
    assert entries(project, "setup.py", {"setup.py": script}) == expected
