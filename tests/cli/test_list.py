import pytest

CONFIG = """
    [backends.cuda]
    accelerator = "cu130"
    [backends.cpu]
    [depsets.llm]
    backends = ["cuda"]
    extends = ["base", "tools"]
    output = "locks/llm.txt"
    [depsets.base]
    requirements = ["a.in"]
    output = "locks/base-{backend}.txt"
    [depsets.tools]
    backends = ["cuda"]
    requirements = ["a.in"]
    output = "locks/tools.txt"
    [depsets.small]
    backends = ["cpu"]
    subset-of = "base"
    requirements = ["a.in"]
    output = "locks/small.txt"
"""


@pytest.fixture
def workspace(project):
    return project.write({"depsets/pins.toml": CONFIG, "a.in": "lib\n"})


def test_text_is_the_same_from_any_folder(workspace):
    run = workspace.pins("list", "-C", "depsets")
    assert (run.code, run.stderr) == (0, "")
    assert run.stdout == (
        "DEPSET  BACKEND  LOCK                 TARGET                                     LAYER\n"
        "base    cuda     locks/base-cuda.txt  Python 3.12, x86_64-manylinux_2_28, cu130\n"
        "tools   cuda     locks/tools.txt      Python 3.12, x86_64-manylinux_2_28, cu130\n"
        "llm     cuda     locks/llm.txt        Python 3.12, x86_64-manylinux_2_28, cu130  "
        "extends base, tools\n"
        "base    cpu      locks/base-cpu.txt   Python 3.12, x86_64-manylinux_2_28\n"
        "small   cpu      locks/small.txt      Python 3.12, x86_64-manylinux_2_28         "
        "subset of base\n"
    )


def test_a_group_of_the_matrix_compiles_alone(workspace, index):
    document = workspace.json("list").json
    assert document["groups"] == [
        {
            "name": "base-cuda",
            "depsets": ["base", "tools", "llm"],
            "locks": ["locks/base-cuda.txt", "locks/tools.txt", "locks/llm.txt"],
        },
        {
            "name": "base-cpu",
            "depsets": ["base", "small"],
            "locks": ["locks/base-cpu.txt", "locks/small.txt"],
        },
    ]
    small = next(lock for lock in document["locks"] if lock["depset"] == "small")
    assert (small["subset_of"], small["requirements"]) == ("locks/base-cpu.txt", ["a.in"])
    index.add("lib", "1.0")
    locks = document["groups"][1]["locks"]
    assert sorted(workspace.json("compile", *locks).json["written"]) == locks


def test_bad_configuration_is_exit_2_on_stderr(project):
    run = project.write({"depsets/pins.toml": "[defaults]\npyhton = 1\n"}).pins("list")
    assert (run.code, run.stdout) == (2, "")
    assert run.stderr == (
        "depsets/pins.toml:2: error[bad-input] unknown key `pyhton` in [defaults]\n"
        "  hint: did you mean `python`?\n"
    )
