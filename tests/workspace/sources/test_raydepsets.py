from pathlib import Path

import pytest
from support.other_tools import found
from support.shared import shared

from engine_pins.findings import InputError
from engine_pins.formats.target import Target
from engine_pins.workspace.model import IndexSpec, StripRule

CONFIG = "ci/a.depsets.yaml"
LAYERS = """
    build_arg_sets:
      cpu: {PY: "3.12", CODE: cpu, N: 7}
    .common: &common
      build_arg_sets: [cpu]
      append_flags:
        - --python-version=${PY} --python-platform linux
        - --index https://mirror.example/whl/$CODE
        - --exclude-newer 2026-09-15T02:00:00+02:00
        - --override overrides.txt
    depsets:
      - <<: *common
        name: base_${N}
        operation: compile
        depsets: [ignored]
        requirements: [base.in]
        packages: [extra>=1]
        constraints: [build/c.txt]
        output: base.lock
        override_flags: [--index-strategy first-index]
        pre_hooks:
          - HOOK pins.txt --overrides overrides.txt --repins=repins.txt -o build/c.txt
"""
ABOVE = """
    depsets:
      - {name: llm, operation: expand, depsets: [base_7], requirements: [llm.in], output: llm.lock,
         constraints: [base.lock, bounds.txt], include_setuptools: true}
      - {name: slim, operation: subset, source_depset: llm, requirements: [llm.in], output: s.lock}
      - {name: loose, operation: relax, source_depset: llm, packages: [Py_Arrow], output: r.lock}
      - {name: next, operation: expand, depsets: [loose], requirements: [n.in], output: n.lock}
"""


@pytest.mark.parametrize(
    "hook",
    [
        "pins strip",
        ".venv/bin/pins strip",
        "uvx --from ../engine-pins pins strip",
        "python3 -m engine_pins strip",
        "bash hooks/strip-constraints.sh",
    ],
)
def test_a_strip_hook_is_seen_through(project, hook):
    root = project.write({CONFIG: LAYERS.replace("HOOK", hook)}).root
    spec = found(root)[1]["base_7"]
    assert (spec.constraints, spec.repins) == ((root / "pins.txt",), (root / "repins.txt",))
    by = (root / "overrides.txt", root / "repins.txt")
    assert spec.strips == (StripRule(root / "pins.txt", by),)
    assert spec.generated == ()


def test_flags_fill_the_model_by_meaning(project):
    root = project.write({CONFIG: LAYERS.replace("HOOK", "pins strip")}).root
    spec = found(root)[1]["base_7"]
    assert (spec.backend, spec.target) == ("cpu", Target("3.12", "linux", "cpu"))
    assert spec.indexes == (IndexSpec("https://mirror.example/whl/cpu"),)
    assert (spec.exclude_newer, spec.hashes) == ("2026-09-15T00:00:00Z", True)
    assert (spec.omit, spec.overrides) == (("setuptools",), (root / "overrides.txt",))
    assert spec.uv_args == ("--index-strategy=first-index",)
    assert [(str(entry), entry.line) for entry in spec.inline] == [("extra>=1", 16)]


def test_the_four_operations_across_files(project):
    files = {CONFIG: LAYERS.replace("HOOK", "pins strip"), "ci/b.depsets.yaml": ABOVE}
    root = project.write(files).root
    specs = found(root)[1]
    llm, loose, following = specs["llm"], specs["loose"], specs["next"]
    assert llm.requirements == (root / "base.in", root / "llm.in")
    assert (llm.parents, llm.bounds) == ((root / "base.lock",), (root / "bounds.txt",))
    assert (llm.constraints, llm.inline, llm.omit, llm.target) == ((), (), (), Target())
    assert specs["slim"].subset_of == loose.subset_of == llm.output
    assert loose.omit == ("py-arrow",)
    assert following.requirements == (root / "n.in", loose.output)
    assert (following.held_to, following.after) == ((), (loose.output,))
    assert list(found(root, root / CONFIG)[1]) == ["base_7"]


@pytest.mark.parametrize(
    ("hook", "is_generated"),
    [
        ("./make.sh", True),
        ("./wheel.sh", False),
        ("make constraints", True),
        ("echo pins strip a -o b", True),
    ],
)
def test_constraints_that_a_script_may_write_are_generated(project, hook, is_generated):
    project.write(
        {
            "a.depsets.yaml": f"""
                depsets:
                  - {{name: a, operation: compile, requirements: [a.in], output: a.lock,
                     constraints: [derived.txt, /elsewhere/c.txt], pre_hooks: [{hook}]}}
            """,
            "make.sh": "sed /torch/d pins.txt > derived.txt",
            "wheel.sh": "build a wheel",
            "derived.txt": "",
            "a.in": "",
        }
    )
    generated = found(project.root)[1]["a"].generated
    assert Path(project.root.anchor, "elsewhere/c.txt") in generated
    assert (project.root / "derived.txt" in generated) == is_generated


def test_paths_start_in_the_folder_where_they_exist(project):
    config = "depsets: [{name: a, operation: compile, requirements: [a.in], output: a.lock}]"
    root = project.write({f"svc/{CONFIG}": config, "svc/a.in": ""}).root
    for start in (root, root / "svc", root / "svc/ci"):
        assert found(start)[1]["a"].output == root / "svc/a.lock"


def test_a_misspelt_key_is_a_warning(project):
    config = """
        depsets:
          - name: a
            operation: compile
            requirements: [a.in]
            constraint: [pins.txt]
            output: a.lock
    """
    run = project.write({CONFIG: config}).json("list")
    [warning] = run.findings
    assert (run.code, warning["severity"], warning["line"]) == (0, "warning", 5)
    assert warning["hint"] == "did you mean `constraints`?"


def test_all_errors_come_in_one_run_with_their_lines(project):
    config = """
        build_arg_sets: {cpu: {PY: "3.12"}}
        depsets:
          - {name: a, operation: complie, output: a}
          - {name: b, operation: expand, depsets: [nowhere], output: b}
          - {name: c, operation: compile, requirements: c.in, output: c}
          - {name: d, operation: compile, packages: [x], output: $PYY, build_arg_sets: [cpu]}
          - {name: e, operation: compile, packages: [x], output: e, build_arg_sets: [gpu]}
          - {name: f, operation: compile, packages: [x=1], output: f}
          - {name: g, operation: compile, packages: [x], output: g, append_flags: [--made-up]}
          - {name: g, operation: compile, packages: [y], output: h}
          - just text
          - {name: fine, operation: expand, depsets: [a], output: fine}
    """
    with pytest.raises(InputError) as error:
        found(project.write({CONFIG: config}).root)
    assert {problem.line for problem in error.value.problems} == set(range(3, 12))


def test_a_cycle_is_named(project):
    config = """
        depsets:
          - {name: a, operation: expand, depsets: [b], output: a}
          - {name: b, operation: expand, depsets: [a], output: b}
    """
    with pytest.raises(InputError, match=r"cycle: [ab] -> [ab] -> [ab]"):
        found(project.write({CONFIG: config}).root)


@pytest.mark.parametrize("corpus", ["ray", "anyscale-templates"])
def test_every_real_config_loads(corpus):
    root = shared(f"corpus/{corpus}")
    for config in root.rglob("*.depsets.yaml"):
        assert any(spec.origin.path == config for spec in found(root, config)[0].locks)
    workspace, _ = found(root)
    assert not any("test_data" in config.parts for config in workspace.configs)
    assert all(spec.target.python for spec in workspace.locks)


@pytest.mark.parametrize(
    ("hook", "script", "is_made"),
    [
        ("cp -f src.in a.in", "", True),
        ("sh hook.sh", 'sed 1d src.in > "$ROOT/a.in"', True),
        ("python hook.py -o ./a.in", "", True),
        ("cp -f a.in other.in", "", False),
        ("sh hook.sh", "sed 1d a.in > build/a.in", False),
        ("make", "", False),
    ],
)
def test_requirements_are_generated_where_a_hook_writes_them(project, hook, script, is_made):
    depset = f"name: a, operation: compile, requirements: [a.in], output: a, pre_hooks: [{hook}]"
    project.write({"a.depsets.yaml": f"depsets: [{{{depset}}}]", "a.in": "", "hook.sh": script})
    assert bool(found(project.root)[1]["a"].generated) is is_made


def test_a_relax_gives_its_lock_only_to_the_depset_right_above_it(project):
    config = """
        depsets:
          - {name: a, operation: compile, requirements: [a.in], output: a.lock}
          - {name: r, operation: relax, source_depset: a, packages: [x], output: r.lock}
          - {name: b, operation: expand, depsets: [r], requirements: [b.in], output: b.lock}
          - {name: c, operation: expand, depsets: [b], requirements: [c.in], output: c.lock}
          - {name: s, operation: subset, source_depset: c, requirements: [b.in], output: s.lock}
          - {name: d, operation: expand, depsets: [s], output: d.lock}
    """
    workspace, specs = found(project.write({CONFIG: config}).root)
    assert [specs[name].recipe.command.sources for name in "bcd"] == [
        ("b.in", "r.lock"),
        ("b.in", "c.in"),
        ("b.in",),
    ]
    assert workspace.notes.findings == ()


@pytest.mark.parametrize(
    ("flag", "option", "values"),
    [
        ("--unsafe-package ray", "--no-emit-package", ["ray"]),
        ("--unsafe-package=ray", "--no-emit-package", ["setuptools", "ray"]),
        ("--index-strategy=first-index", "--index-strategy", ["first-index"]),
        ("--emit-index-url", "--emit-find-links", []),
        ("--emit-find-links", "--no-emit-package", ["setuptools"]),
        ("--generate-hashes", "--index-strategy", ["unsafe-best-match"]),
    ],
)
def test_what_an_override_flag_replaces(project, flag, option, values):
    depset = f"name: a, operation: compile, packages: [x], output: a, override_flags: [{flag}]"
    spec = found(project.write({CONFIG: f"depsets: [{{{depset}}}]"}).root)[1]["a"]
    assert [value for name, value in spec.recipe.command.flags if name == option] == values


@pytest.mark.parametrize(("output", "lines"), [("c.txt", [8]), ("c-$B.txt", [])])
def test_two_strip_hooks_with_one_output_are_a_warning(project, output, lines):
    config = f"""
        build_arg_sets: {{cpu: {{B: cpu}}, cuda: {{B: cuda}}}}
        depsets:
          - name: a-$B
            operation: compile
            packages: [x]
            output: $B.lock
            build_arg_sets: [cpu, cuda]
            pre_hooks: [pins strip pins.txt --overrides $B.txt -o {output}]
    """
    notes = found(project.write({CONFIG: config}).root)[0].notes
    assert [finding.line for finding in notes.findings] == lines
