import pytest
from support.other_tools import found, uv_header
from support.shared import shared

from engine_pins.formats.target import Target
from engine_pins.locks.cutoff import stage_cutoff
from engine_pins.workspace.files import Files
from engine_pins.workspace.found import load_found, marks_root

HOOKS = """
    repos:
      - repo: https://github.com/astral-sh/uv-pre-commit
        hooks:
          - id: uv-lock
          - id: pip-compile
            args: [a.in, -o, a.txt, --python-version, 3.10,
              --exclude-newer,  # held back
              2026-01-01]
"""


@pytest.mark.parametrize(
    ("arguments", "folder"),
    [
        ("app/in/a.in -o app/locks/a.txt", "."),
        ("in/a.in -o locks/a.txt", "app"),
        ("a.in -o ../locks/a.txt", "app/in"),
        ("in/a.in", "app"),
        ("in\\a.in -o locks\\a.txt", "app"),
        ("in/a.in -o /src/locks/a.txt", "app"),
    ],
)
def test_the_folder_of_the_run_is_worked_out(project, arguments, folder):
    root = project.write({"app/locks/a.txt": uv_header(arguments), "app/in/a.in": ""}).root
    spec = found(root)[1]["a"]
    assert (spec.recipe.folder, spec.requirements) == (root / folder, (root / "app/in/a.in",))


def test_layers_come_from_flags_and_from_lines_in_the_inputs(project):
    root = project.write(
        {
            "base.txt": uv_header("base.in more.in -o base.txt"),
            "slim.txt": uv_header("base.in -c base.txt -o slim.txt"),
            "dev.txt": uv_header("dev.in -o dev.txt"),
            "dev.in": "-c base.txt\npytest\n",
        }
    ).root
    workspace, specs = found(root)
    assert workspace.locks[0].depset == "base"
    assert (specs["slim"].subset_of, specs["slim"].constraints) == (root / "base.txt", ())
    assert specs["dev"].parents == (root / "base.txt",)


def test_a_lock_that_cannot_be_followed_is_unchecked_and_the_rest_load(project):
    project.write(
        {
            "a.in": "",
            "a.txt": uv_header("a.in -o a.txt").encode("utf-16"),
            "copy.txt": uv_header("a.in -o a.txt"),
            "cut.txt": uv_header("").splitlines()[0],
            "piped.txt": uv_header("- -o piped.txt"),
            "own.txt": uv_header("").replace("uv pip compile ", "make lock"),
            ".gitignore": "build/\n",
            "build/b.txt": uv_header("a.in -o build/b.txt"),
        }
    )
    workspace, specs = found(project.root)
    assert list(specs) == ["a"]
    skipped = [item.what for item in workspace.notes.unchecked]
    assert skipped == ["copy.txt", "cut.txt", "own.txt", "piped.txt"]


def test_a_hook_outranks_the_header_and_needs_no_lock(project):
    project.write({".pre-commit-config.yaml": HOOKS})
    assert marks_root(project.root)
    assert found(project.root)[1]["a"].target == Target("3.10")
    project.write({"a.txt": uv_header("a.in -o a.txt --python-version 3.9")})
    [spec] = found(project.root)[0].locks
    assert (spec.target, spec.origin.line) == (Target("3.10"), 5)


def test_the_repositorys_uv_settings_are_part_of_the_command(project):
    settings = '[pip]\npython-version = "3.13"\ngenerate-hashes = true\nresolution = "lowest"\n'
    project.write({"uv.toml": settings, "a.txt": uv_header("a.in --resolution highest")})
    spec = found(project.root)[1]["a"]
    assert (spec.target.python, spec.hashes) == ("3.13", True)
    assert spec.uv_args == ("--resolution=highest",)


@pytest.mark.parametrize(
    "files",
    [
        {".pre-commit-config.yaml": HOOKS},
        {"a.txt": uv_header("a.in --exclude-newer=2026-01-01T00:00:00Z")},
        {"a.txt": uv_header("a.in")},
        {"a.txt": uv_header("a.in"), "uv.toml": 'exclude-newer = "2026-01-01"'},
        {"uv.lock": "", "pyproject.toml": '[project]\nname = "a"\n'},
        {"uv.lock": "", "pyproject.toml": '[tool.uv]\nexclude-newer = "2 weeks"\n'},
        {
            "a.depsets.yaml": """
                build_arg_sets: {one: {DAY: "2026-01-01"}}
                depsets:
                  - {name: a, operation: compile, packages: [x], output: a.txt,
                     build_arg_sets: [one], append_flags: [--exclude-newer $DAY]}
            """
        },
    ],
)
def test_the_cutoff_is_rewritten_where_it_is_configured(project, files):
    staged = Files(project.write(files).root)
    stage_cutoff(load_found(staged), staged, "2026-09-15T00:00:00Z")
    assert [spec.exclude_newer for spec in load_found(staged).locks] == ["2026-09-15T00:00:00Z"]
    assert len(staged.changed) == 1


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_depsets_and_hooks_without_a_cutoff_are_given_one(project, newline):
    config = """\
.shared: &shared
  append_flags: &flags  # [for all]
    - --no-annotate
depsets:
  - {name: a, operation: compile, packages: [x], output: a.txt}
  - {name: b, operation: compile, packages: [x], output: b.txt, append_flags: []}
  - {name: c, operation: compile, packages: [x], output: c.txt, append_flags: *flags}
  - {name: d, operation: compile, packages: [x], output: d.txt, <<: *shared}
  - {name: r, operation: relax, packages: [x], output: r.txt, source_depset: a}
  - name: e
    operation: compile
    output: e.txt
    packages:
    - x
  - name: f
    append_flags:
    operation: expand
    requirements: [f.in]
    output: f.txt
"""
    hooks = HOOKS.replace("a.txt", "hook.txt").split(",\n")[0] + "]\n"
    files = {"a.depsets.yaml": config, ".pre-commit-config.yaml": hooks}
    project.write({name: text.replace("\n", newline).encode() for name, text in files.items()})
    staged = Files(project.root)
    stage_cutoff(load_found(staged), staged, "2026-09-15T00:00:00Z")
    locks = load_found(staged).locks
    assert [spec.exclude_newer for spec in locks] == ["2026-09-15T00:00:00Z"] * 8
    commands = [spec.recipe.command for spec in locks if spec.recipe.command]
    assert all(len(command.values("--exclude-newer")) == 1 for command in commands)


@pytest.mark.parametrize(
    "cutoff", ["7 days", "1 week 2 days ago", "24 h", "2026-01-01 12:00:00Z", "P7D"]
)
def test_a_cutoff_with_spaces_is_read_from_the_unquoted_header(project, cutoff):
    header = uv_header(f"--exclude-newer-package=x=3 days --exclude-newer {cutoff} 1.in -o a.txt")
    command = found(project.write({"a.txt": header}).root)[1]["a"].recipe.command
    assert (command.sources, command.value("--exclude-newer")) == (("1.in",), cutoff)


def test_vllm_is_understood():
    specs = found(shared("corpus/vllm-0.29.0"))[1]
    assert {name: str(spec.target) for name, spec in specs.items()} == {
        "cuda": "Python 3.12, x86_64-manylinux_2_28, cu130",
        "cpu": "Python 3.12, x86_64-manylinux_2_28, cpu",
        "rocm": "Python 3.12, x86_64-manylinux_2_28",
        "xpu": "Python 3.12, x86_64-manylinux_2_39",
        "docs": "Python 3.12, x86_64-manylinux_2_28",
    }
    assert "torch" in specs["rocm"].omit


@pytest.mark.parametrize("build", ["cpu", "cu124"])
def test_the_layers_of_a_ray_fork_are_understood(build):
    specs = found(shared("corpus/pinterest-ray"))[1]
    base, llm_test, ray, llm = (
        specs[f"requirements_compiled_{name}_py311_{build}"]
        for name in ("ray_test", "rayllm_test", "ray", "rayllm")
    )
    assert (len(specs), llm.target) == (8, Target("3.11", None, build))
    assert (llm_test.parents, ray.subset_of) == ((base.output,), base.output)
    assert (llm.subset_of, base.generated) == (llm_test.output, base.constraints)


@pytest.mark.parametrize(
    "rest",
    ["; touch x", " && touch x", " --python-version $(cat v)", " --extra `id`", "  # by make"],
)
def test_a_header_that_needs_a_shell_is_unchecked(project, rest):
    workspace, specs = found(project.write({"a.txt": uv_header(f"a.in -o a.txt{rest}")}).root)
    assert (specs, [item.what for item in workspace.notes.unchecked]) == ({}, ["a.txt"])


def test_a_hook_cannot_name_a_lock_outside_the_repository(project):
    project.write({".pre-commit-config.yaml": HOOKS.replace("a.txt", "../a.txt")})
    workspace, specs = found(project.root)
    assert (specs, len(workspace.notes.unchecked)) == ({}, 1)
