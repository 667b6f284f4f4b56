import pytest
from support.loopback import LoopbackIndex
from support.other_tools import uv

RAYDEPSETS = """
    build_arg_sets: {py311: {N: py311, V: "3.11"}, py312: {N: py312, V: "3.12"}}
    .all: &all
      build_arg_sets: [py311, py312]
      append_flags: [--python-version $V, --python-platform linux]
    depsets:
      - {<<: *all, name: base_$N, operation: compile, requirements: [base.in], output: base-$N.txt,
         constraints: [build/c.txt], pre_hooks: [pins strip pins.txt -o build/c.txt]}
      - {<<: *all, name: llm_$N, operation: expand, depsets: [base_$N], requirements: [llm.in],
         constraints: [base-$N.txt], output: llm-$N.txt}
      - {<<: *all, name: loose_$N, operation: relax, source_depset: llm_$N, packages: [lib],
         output: loose-$N.txt}
      - {name: inline, operation: compile, packages: [lib<2], output: inline.txt,
         append_flags: [--python-version 3.12 --python-platform linux]}
      - {name: next, operation: expand, depsets: [loose_py311], output: next.txt}
"""


@pytest.fixture(autouse=True)
def packages(index):
    index.add("app", "1.0", ["lib"])
    index.add("lib", "1.0")
    index.add("lib", "2.0")


@pytest.mark.parametrize(
    ("files", "pins"),
    [
        ({}, 0),
        ({"requirements.txt": "app\n"}, 2),
        ({"pyproject.toml": '[project]\nname = "mine"\ndependencies = ["app"]\n'}, 2),
    ],
)
def test_the_starter_compiles_what_is_there(project, files, pins):
    assert project.write(files).pins("init").code == 0
    assert project.pins("compile").code == 0
    assert project.read("depsets/locks/main-default.txt").count("==") == pins


def test_found_locks_become_depsets_that_change_no_pin(project):
    inputs = {"base.in": "lib\n", "llm.in": "app\n", "pins.txt": "lib==1.0\n"}
    assert project.write({"a.depsets.yaml": RAYDEPSETS, **inputs}).pins("compile").code == 0
    run = project.json("init")
    assert sorted(run.json["written"]) == ["depsets/inline.in", "depsets/pins.toml"]
    assert "next.txt has no depset" in run.findings[0]["message"]
    listed = project.json("list").json["locks"]
    assert {lock["source"] for lock in listed} == {"native"}
    assert {lock["depset"] for lock in listed} == {"base", "llm", "loose", "inline"}
    compiled = project.json("compile")
    assert (compiled.code, compiled.json["changes"]) == (0, [])


def test_a_uv_project_stays_found(project):
    table = '[project]\nname = "mine"\nversion = "1"\ndependencies = ["app"]\n'
    uv(project.write({"pyproject.toml": table}).root, "lock")
    assert project.json("init").codes == ["manual-edit"]
    assert [lock["source"] for lock in project.json("list").json["locks"]] == ["uv-project"]
    assert project.pins("compile").code == 0


def test_it_never_overwrites(project):
    project.write({"depsets/main.in": "app\n"}).pins("init")
    before = project.snapshot()
    assert before["depsets/main.in"] == b"app\n"
    assert project.pins("init").code == 2
    assert project.snapshot() == before


def test_a_layer_with_no_target_takes_that_of_the_lock_below(project):
    project.write({"a.in": "lib\n", "b.in": "app\n"})
    uv(project.root, "pip compile a.in -o a.txt --python-version 3.9 --python-platform macos")
    uv(project.root, "pip compile a.in b.in -c a.txt -o b.txt")
    assert project.pins("init").code == 0
    assert project.read("depsets/pins.toml").count("python = ") == 1
    assert project.read("depsets/pins.toml").count("platform = ") == 1


def test_an_index_that_only_the_lock_names_is_carried_over(project, index):
    index.add("own", "99.0")
    with LoopbackIndex() as private:
        private.add("own", "1.0")
        command = "pip compile a.in -o a.txt --python-version 3.12 --emit-index-url"
        project.write({"a.in": f"--extra-index-url {private.url}\nown\n"})
        uv(project.root, command)
        assert project.write({"a.in": "own\n"}).pins("init").code == 0
        assert project.pins("compile").code == 0
    assert "own==1.0" in project.read("a.txt")
