from textwrap import dedent

import pytest

from engine_pins.findings import InputError
from engine_pins.formats.target import Target
from engine_pins.workspace.discover import find_root, load_workspace
from engine_pins.workspace.files import Files
from engine_pins.workspace.graph import downstream, upstream
from engine_pins.workspace.model import Ignore, IndexSpec

CONFIG = "depsets/pins.toml"
MINIMAL = '[depsets.app]\nrequirements = ["a.in"]\noutput = "app.txt"\n'


def load(project, files, config=None, start="."):
    project.write({"a.in": "", **files})
    config = config and project.root / config
    return load_workspace(Files(find_root(project.root / start, config)), config)


def locks(project, config):
    return {f"{s.depset}/{s.backend}": s for s in load(project, {CONFIG: config}).locks}


def names(paths):
    return [path.name for path in paths]


def problems(project, files):
    with pytest.raises(InputError) as raised:
        load(project, files)
    return [(p.path.name, p.line, f"{p.message}; {p.hint}") for p in raised.value.problems]


def assert_problems(project, text, name=CONFIG, **others):
    """A `#!` comment marks each line that is at fault, with words from its message."""
    text = dedent(text).lstrip("\n")
    marked = [
        (number, line.partition("#! ")[2])
        for number, line in enumerate(text.splitlines(), 1)
        if "#! " in line
    ]
    found = sorted(problems(project, {name: text, **others}))
    assert [(file, line) for file, line, _ in found] == [
        (name.rpartition("/")[2], line) for line, _ in marked
    ], found
    for (_, _, message), (_, words) in zip(found, marked, strict=True):
        assert words in message


def test_defaults_do_not_depend_on_the_machine(project):
    workspace = load(project, {CONFIG: MINIMAL})
    (spec,) = workspace.locks
    assert (spec.backend, spec.target) == ("default", Target("3.12", "x86_64-manylinux_2_28"))
    assert (spec.hashes, spec.exclude_newer) == (True, None)
    assert workspace.engines == ("sglang", "vllm")
    assert spec.output == project.root / "app.txt"


def test_every_key_lists_add_up_and_the_narrowest_value_wins(project, monkeypatch):
    monkeypatch.setenv("HOST", "example.test")
    config = """
        engines = ["SGLang"]
        [defaults]
        python = "3.10"
        platform = "linux"
        accelerator = "cu130"
        exclude-newer = 2026-09-15
        constraints = ["base.txt"]
        repins = ["repins-{backend}.txt"]
        bounds = ["bounds.txt"]
        omit = ["Set_Up"]
        uv-args = ["--only-binary", ":all:"]
        [backends.cuda]
        [backends.cpu]
        python = "3.11"
        accelerator = "cpu"
        hashes = false
        overrides = ['overrides\\cpu.txt']
        bounds = ["cpu.txt", "bounds.txt"]
        indexes = [{ url = "https://${HOST}/cpu", packages = ["Torch"] }]
        [depsets.app]
        python = "3.13"
        requirements = ["a.in", "{backend}.in"]
        bounds = ["app.txt"]
        omit = ["pip"]
        uv-args = ["--no-sources"]
        output = "locks/{backend}/app.txt"
        [[ignore]]
        code = "yanked"
        package = "Py_Spy"
        path = "locks/*"
        reason = "Known."
    """
    workspace = load(project, {CONFIG: config})
    cuda, cpu = workspace.locks
    assert (cuda.target, cpu.target) == (
        Target("3.13", "linux", "cu130"),
        Target("3.13", "linux", "cpu"),
    )
    assert (cuda.hashes, cuda.overrides, cuda.indexes) == (True, (), ())
    assert (cpu.hashes, cpu.overrides) == (False, (project.root / "overrides/cpu.txt",))
    assert cpu.indexes == (IndexSpec("https://example.test/cpu", ("torch",)),)
    assert names(cpu.bounds) == ["bounds.txt", "cpu.txt", "app.txt"]
    assert names([*cpu.requirements, *cpu.constraints]) == ["a.in", "cpu.in", "base.txt"]
    assert names(cpu.repins) == ["repins-cpu.txt"]
    assert cpu.output == project.root / "locks/cpu/app.txt"
    assert (cpu.omit, cpu.exclude_newer) == (("set-up", "pip"), "2026-09-15T00:00:00Z")
    assert cpu.uv_args == ("--only-binary", ":all:", "--no-sources")
    assert workspace.engines == ("sglang",)
    assert workspace.ignores == (Ignore("yanked", "Known.", "py-spy", "locks/*"),)


@pytest.mark.parametrize(
    "value", ['"2026-09-15"', '"2026-09-15T02:00:00+02:00"', "2026-09-15 00:00:00", "2026-09-15"]
)
def test_a_cutoff_is_utc(project, value):
    spec = locks(project, f"{MINIMAL}exclude-newer = {value}")["app/default"]
    assert spec.exclude_newer == "2026-09-15T00:00:00Z"


LAYERS = """
    [depsets.small]
    subset-of = "top"
    requirements = ["small.in"]
    output = "pylock.small.toml"
    hashes = false
    [depsets.top]
    extends = ["base"]
    requirements = ["top.in"]
    overrides = ["top-overrides.txt"]
    output = "top.txt"
    [depsets.base]
    python = "3.11"
    exclude-newer = 2026-09-15
    requirements = ["base.in"]
    constraints = ["constraints.txt"]
    bounds = ["bounds.txt"]
    repins = ["repins.txt"]
    overrides = ["overrides.txt"]
    indexes = [{ url = "https://example.test" }]
    omit = ["pip"]
    uv-args = ["--no-sources"]
    hashes = false
    output = "base.txt"
"""


def test_what_a_layer_inherits(project):
    base, top, small = locks(project, LAYERS).values()
    assert (top.parents, small.parents, small.subset_of) == ((base.output,), (), top.output)
    assert (names(top.requirements), names(small.requirements)) == (
        ["base.in", "top.in"],
        ["small.in"],
    )
    assert names(small.inherited_overrides) == ["overrides.txt", "top-overrides.txt"]
    for layer in (top, small):
        assert (layer.target, layer.exclude_newer) == (base.target, base.exclude_newer)
        assert (layer.repins, layer.indexes) == (base.repins, base.indexes)
        assert layer.constraints + layer.bounds + layer.omit + layer.uv_args == ()
        assert layer.hashes


def test_upstream_and_downstream(project):
    workspace = load(project, {CONFIG: LAYERS})
    base, top, small = workspace.locks
    assert upstream(workspace, [top]) == (base, top)
    assert downstream(workspace, [top]) == (top, small)


def test_files_share_names_but_not_defaults(project):
    first = '[defaults]\npython = "3.10"\n[backends.mac]\nplatform = "macos"\n'
    workspace = load(project, {"depsets/a.toml": first, CONFIG: f'{MINIMAL}backends = ["mac"]'})
    assert [spec.target for spec in workspace.locks] == [Target("3.12", "macos")]
    ((name, line, message),) = problems(project, {"depsets/b.toml": first})
    assert (name, line) == ("pins.toml", 4)
    assert "backend `mac` is defined in a.toml and b.toml" in message


@pytest.mark.parametrize(
    "table",
    [
        "[tool.pins]\ninclude = [{}]",
        '[ tool . "pins" ]\r\ninclude = [{}]',
        "[tool]\npins = {{ include = [{}] }}",
        "tool.pins.include = [{}]",
    ],
)
def test_pyproject_includes_files_elsewhere(project, table):
    files = {
        "pyproject.toml": table.format('"teams/**/*.toml"'),
        "teams/a/b/pins.toml": f'include = ["teams/a/b/*.toml"]\n{MINIMAL}',
    }
    workspace = load(project, files, start="teams/a")
    assert names(workspace.configs) == ["pyproject.toml", "pins.toml"]
    assert workspace.locks[0].output == project.root / "app.txt"


def test_the_root_is_the_nearest_folder_with_a_configuration(project):
    project.write(
        {
            CONFIG: MINIMAL,
            "inner/depsets/x.toml": MINIMAL,
            "plain/pyproject.toml": "[tool.pinstripe]\npins = 1\n",
            "plain/depsets/pylock.toml": "",
            "checkout/.git/HEAD": "",
        }
    )
    root = project.root
    assert find_root(root / "depsets") == find_root(root / "plain") == root
    assert find_root(root / "inner/deep/er") == root / "inner"
    assert find_root(root / "checkout/src") == root / "checkout/src"


@pytest.mark.parametrize(
    ("config", "root"),
    [("other/depsets/x.toml", "other"), ("other/depsets", "other"), ("x.toml", "")],
)
def test_a_chosen_configuration_replaces_the_found_one(project, config, root):
    files = {CONFIG: "broken", "other/depsets/x.toml": MINIMAL, "x.toml": MINIMAL}
    assert load(project, files, config).locks[0].output == project.root / root / "app.txt"


def test_all_errors_come_in_one_run_each_at_its_line(project):
    assert_problems(
        project,
        """
        python = "3.12"  #! settings go in [defaults]
        include = ["nowhere/*.toml"]  #! matches no file
        [defaults]
        constraint = ["a.in"]  #! did you mean `constraints`
        python = 3.10  #! a version in quotes
        indexes = [
          { url = "https://example.test" },
          { url = "example.test" },  #! must be a URL
          { url = "https://example.test", pakages = [] },  #! did you mean `packages`
        ]
        [depsets.a]
        extends = ["b"]  #! cycle: a -> b -> a
        output = "a.txt"
        [depsets.b]
        extends = [
          "a",
          "cc",  #! no depset is named `cc`; did you mean `c`
        ]
        output = "b.txt"
        [depsets.c]
        requirements = [  # "gone.in" is needed
          "a.in",
          "gone.in",  #! no such file: gone.in
        ]
        output = "./a.txt"  #! depsets `a` and `c` both write a.txt
        [depsets.d]  #! has no `output`
        requirements = "a.in"  #! a list of paths
        [[ignore]]
        code = "yanked"
        reason = "Fine."
        [[ignore]]  #! has no `reason`
        code = "yanked"
        """,
    )


def test_errors_of_several_files_come_together(project):
    files = {CONFIG: f"{MINIMAL}hashs = true", "depsets/z.toml": b"\n\nx = ["}
    found = problems(project, {**files, "a.in": "a\nb=1\n", "depsets/y.toml": MINIMAL})
    assert sorted(place[:2] for place in found) == [
        ("a.in", 2),
        ("pins.toml", 4),
        ("y.toml", 1),
        ("z.toml", 3),
    ]


@pytest.mark.parametrize(
    "line",
    [
        'platform = "amd64"  #! a platform as uv names it',
        'accelerator = "CPU"  #! lower-case',
        'exclude-newer = "15/09/2026"  #! a date such as',
        'hashes = "no"  #! true or false',
        'omit = ["pip==1"]  #! package names',
        'uv-args = "--pre"  #! a list of strings',
        'uv-args = ["--output-file=x"]  #! pins sets itself',
        'indexes = ["https://example.test"]  #! a list of tables',
        'extends = "app"  #! a list of names',
        'subset-of = ["app"]  #! must be a name',
        'subset-of = "app"  #! cycle: app -> app',
        "backends = []  #! one or more",
        'backends = ["gpu"]  #! no backend is named `gpu`',
    ],
)
def test_a_bad_value(project, line):
    assert_problems(project, MINIMAL + line)


@pytest.mark.parametrize(
    "line",
    [
        'output = "app.txt"  #! put `{backend}` in',
        'output = "a.in"  #! is an input too\nbackends = ["a"]',
        'output = "{backnd}.txt"  #! `{backnd}` means nothing\nbackends = ["a"]',
        'output = "uv.lock"  #! another name',
        'outptu = "x"  #! did you mean `output`',
        'output = "app.txt"\nbackend = ["a"]  #! did you mean `backends`',
        'output = "app.txt"\nbackends = "a"  #! a list of names',
    ],
)
def test_one_mistake_is_one_error(project, line):
    start = '[backends.a]\n[backends.b]\n[depsets.app]\nrequirements = ["a.in"]\n'
    assert_problems(project, start + line)


def test_a_layer_needs_its_base_on_each_backend(project):
    layer = '[depsets.top]\noutput = "{backend}.txt"\nextends = ["app"]  #! no lock for backend `b`'
    assert_problems(project, f'[backends.a]\n[backends.b]\n{MINIMAL}backends = ["a"]\n{layer}')


@pytest.mark.parametrize(
    "text",
    [
        "[tool.ruff]\nhashs = 1\n[tool.pins.defaults]\nhashs = true  #! did you mean `hashes`",
        "[project]\n[[tool.pins]]  #! must be a table",
        "[tool.pins]\nengines = [,]  #! not valid TOML",
    ],
)
def test_errors_in_pyproject(project, text):
    assert_problems(project, text, "pyproject.toml")


def test_an_ignore_with_a_misspelt_code_is_refused(project):
    project.write({"depsets/pins.toml": '[[ignore]]\ncode = "stale-lok"\nreason = "Why not."\n'})
    (problem,) = project.json("list").findings
    assert (problem["line"], "did you mean `stale-lock`?" in problem["message"]) == (2, True)
