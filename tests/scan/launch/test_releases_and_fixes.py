"""Which release a launch is judged against, who else may own a flag, and what is mended."""

import pytest
from support.fake_engine import add_releases, engine_files

from engine_pins.index.access import load_access
from engine_pins.index.client import Index
from engine_pins.scan.launch import LaunchScan
from engine_pins.workspace.files import Files
from engine_pins.workspace.walk import walk


@pytest.fixture(autouse=True)
def releases(index):
    add_releases(index)


def faults(report):
    return [(found.path.name, found.line, found.code) for found in report.findings]


def service(image, more=""):
    return f"services:\n  a:\n    image: {image}\n    command: --old-flag 1\n{more}"


IN_RELEASE_1_0 = {
    "compose.yaml": service("vllm/vllm-openai:v1.0", "    environment: [VLLM_OLD=1]"),
    "values.yaml": "image: {repository: vllm/vllm-openai, tag: v1.0-cu13}\nextraArgs: [--old-flag]",
    "pod.yaml": "image: mirror/vllm/vllm-openai:v1.0\ncommand: [sh, -c, vllm serve m --old-flag 1]",
    "docker.sh": "docker run -e VLLM_OLD=1 vllm/vllm-openai:v1.0 m --old-flag 1",
    "job.sh": "srun --container-image=vllm/vllm-openai:v1.0 vllm serve m --old-flag 1",
    "Dockerfile": 'FROM vllm/vllm-openai:v1.0\nENV VLLM_OLD=1\nENTRYPOINT ["/entry.sh"]',
    "run.sh": "docker run vllm/vllm-openai:v1.0 --config m.yaml",
    "m.yaml": "max-model-len: 1\nmax-num-seqs: 1\nold-flag: 1",
    "entry.sh": "exec vllm serve m --old-flag 1",
}


def test_a_container_is_judged_against_its_own_tag(scan):
    report = scan(IN_RELEASE_1_0, "2.0", "1.2")
    assert report.findings == ()
    assert {item.why.partition(":")[0] for item in report.unchecked} == {
        "checked against vllm 1.0, not 2.0"
    }


def test_an_image_of_the_previous_release_moves_with_the_scan(scan):
    flagged = {name for name, _, code in faults(scan(IN_RELEASE_1_0, "2.0", "1.0"))}
    assert flagged == set(IN_RELEASE_1_0) - {"run.sh"}


def test_a_newer_image_is_judged_too_and_an_engine_installed_anew_is_the_locks(scan):
    files = {
        "compose.yaml": service("vllm/vllm-openai:v2.0"),
        "Dockerfile": 'FROM vllm/vllm-openai:v2.0\nRUN pip install vllm\nCMD ["--old-flag", "1"]',
    }
    assert faults(scan(files, "1.0")) == [("compose.yaml", 4, "unknown-flag")]


@pytest.mark.parametrize(
    "image", ["opea/vllm-gaudi:1.3", "vllm/vllm-openai:nightly", "vllm/vllm-openai:v7.7"]
)
def test_a_build_whose_options_are_not_known_is_said_once(scan, image):
    compose = service(image, "    environment: [VLLM_OLD=1]")
    report = scan({"a.yaml": compose, "b.yaml": compose}, "2.0", "1.0")
    assert report.findings == ()
    assert [item.what for item in report.unchecked] == [f"the options and variables for {image}"]


def test_a_folder_that_is_kept_for_another_version_only_warns(scan):
    names = ("install/v0.16.0/run.sh", "install/v2.0.0/run.sh", "llama-3.1.8/run.sh")
    report = scan(dict.fromkeys(names, "vllm serve m --old-flag 1"), "2.0", "1.0")
    assert [finding.severity for finding in report.findings] == ["warning", "error", "error"]


BASE = {
    "base/kustomization.yaml": "resources: [llm.yaml]",
    "base/llm.yaml": "metadata: {name: llm}\ncontainers:\n- name: server\n"
    "  image: vllm/vllm-openai:v2.0\n  args:\n  - --old-flag=1\n  - --dtype\n  - half",
}


def overlay(*operations):
    patch = ", ".join(f"{{op: {verb}, path: /containers/0/{rest}}}" for verb, rest in operations)
    return f"resources: [../base]\npatches:\n- target: {{name: llm}}\n  patch: '[{patch}]'"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a/kustomization.yaml": overlay(("remove", "args/0"))}, []),
        (
            {
                "a/kustomization.yaml": overlay(("remove", "args/0")),
                "b/kustomization.yaml": "resources: [../base]",
            },
            [("llm.yaml", 6, "unknown-flag")],
        ),
        (
            {
                "a/kustomization.yaml": overlay(
                    ("remove", "args/0"), ("replace", "args/1, value: x")
                )
            },
            [("kustomization.yaml", 4, "bad-flag-value")],
        ),
        (
            {
                "a/kustomization.yaml": "resources: [../base]\npatches: [{path: p.yaml}]",
                "a/p.yaml": "metadata: {name: llm}\ncontainers: [{name: server, args: [m]}]",
            },
            [],
        ),
        (
            {
                "a/kustomization.yaml": "resources: [../base]\n"
                "images: [{name: vllm/vllm-openai, newTag: v1.0}]"
            },
            [],
        ),
    ],
)
def test_a_kustomization_is_applied(scan, files, expected):
    report = scan({**BASE, **files})
    assert (faults(report), report.unchecked) == (expected, ())


def test_a_patch_that_is_not_yaml_is_listed(scan):
    kustomization = "resources: [../base]\npatches:\n- path: p.yaml\n- patch: 'a: [b'"
    report = scan({**BASE, "a/kustomization.yaml": kustomization, "a/p.yaml": "a: [b"})
    assert sorted(item.what for item in report.unchecked) == [
        "a/kustomization.yaml:4",
        "a/p.yaml:1",
    ]


PLUGIN = 'parser.add_argument("--shard-count")'
ENTRY_POINTS = '[project.entry-points."vllm.general_plugins"]'


@pytest.mark.parametrize(
    ("files", "is_reported"),
    [
        ({"plugin.py": PLUGIN}, True),
        ({"plugin.py": PLUGIN, "pyproject.toml": ENTRY_POINTS}, False),
        ({"plugin.py": "", "pyproject.toml": ENTRY_POINTS}, True),
        ({"more.patch": f"+++ b/vllm/engine/arg_utils.py\n+{PLUGIN}"}, False),
        ({"a.sh": "VLLM_PLUGINS=mine vllm serve m --shard-count 2"}, False),
    ],
)
def test_a_flag_that_the_repository_adds_is_not_unknown(scan, files, is_reported):
    assert bool(scan({"a.sh": "vllm serve m --shard-count 2", **files}).findings) == is_reported


def test_a_flag_of_a_locked_plugin_is_not_unknown(project, index):
    table = "[vllm.platform_plugins]\nshards = shards:register"
    files = {"shards.py": PLUGIN, "shards-1.dist-info/entry_points.txt": table}
    index.add("shards", "1", requires=["vllm"], files=files)
    root = project.write({"a.sh": "vllm serve m --shard-count 2 --never-seen"}).root
    launches = LaunchScan(walk(root), Files(root))
    report = launches.check(Index(load_access(root)), "vllm", "2.0", locked={"shards": "1"})
    assert [found.subject for found in report.findings] == ["--never-seen"]


def test_a_parser_must_be_registered_unless_a_plugin_is_given(scan, index):
    arguments = """
        for flag in ("--tool-call-parser", "--tool-parser-plugin"):
            parser.add_argument(flag)
    """
    table = {"vllm/tool_parsers/__init__.py": '_TOOL_PARSERS_TO_REGISTER = {"hermes": ()}'}
    index.add("vllm", "3.0", files={**engine_files(arguments=arguments), **table})
    lines = ("hermes", "nope", "mine --tool-parser-plugin mine.py")
    report = scan({"a.sh": "".join(f"vllm serve m --tool-call-parser {x}\n" for x in lines)}, "3.0")
    assert faults(report) == [("a.sh", 2, "bad-flag-value")]


def test_a_declared_rename_is_mended_in_each_spelling(project):
    def files(flag, key):
        return {
            "a.sh": f"vllm serve m --config m.yaml\nvllm serve m --{flag}=half  # keep\n"
            f"""vllm serve m -cc '{{"pass_config": {{"{key}": true}}}}'\n""",
            "m.yaml": f"port: 1\n{flag}: half\n",
            "rl.yaml": f"vllm_kwargs:\n  {flag.replace('-', '_')}: half\n",
        }

    project.write(files("old-flag", "enable_fusion"))
    run = project.pins("scan", "--with", "vllm==2.0", "--from", "vllm==1.2", "--fix")
    assert run.code == 0, run
    expected = files("dtype", "fuse_norm")
    assert {name: (project.root / name).read_text() for name in expected} == expected


@pytest.mark.parametrize("flags", ["--old-flag nope", "--old-flag half --dtype half"])
def test_a_rename_that_would_not_work_stays_a_hint(scan, flags):
    (found,) = scan({"a.sh": f"vllm serve m {flags}"}).findings
    assert (found.subject, found.column, found.end_column, found.fix) == (
        "--old-flag",
        14,
        24,
        None,
    )


def test_a_name_that_something_else_may_read_is_not_renamed(scan):
    serve = 'vllm serve m "${ARGS[@]}"\n'
    left = {
        "shared.sh": f'ARGS=(--old-flag half)\n{serve}python client.py "${{ARGS[@]}}"',
        "either.sh": f'if [ "$VLLM_VERSION" = 1.2 ]; then ARGS=(--old-flag half); fi\n{serve}',
        "profile.sh": "TRAIN_ARGS=(--old-flag half --max-model-len 1)",
        "framework.yaml": "vllm:\n  old_flag: half\n  max_model_len: 1",
        "omega.yaml": "vllm_kwargs:\n  old_flag: half\nname: ${vllm_kwargs.old_flag}",
        "read.py": "vllm_kwargs = {'old_flag': 'half'}\nprint(vllm_kwargs['old_flag'])",
    }
    mended = {
        "beside.sh": f"local ARGS=(--old-flag half)\n{serve}python client.py --old-flag half",
        "function.sh": 'start() { vllm serve m "$@"; }\nstart --old-flag half',
        "small.env": 'EXTRA="--old-flag half"',
        "set.sh": 'set -- --old-flag half\nvllm serve m "$@"',
        "docker.sh": "docker run vllm/vllm-openai m --old-flag half",
        "echo.sh": f'ARGS=(--old-flag half)\necho "${{ARGS[@]}}"\n{serve}',
        "pod.yaml": "image: vllm/vllm-openai\nargs: [m, --old-flag, half]",
        "Dockerfile": 'FROM vllm/vllm-openai\nCMD ["m", "--old-flag", "half"]',
        "run.py": "import subprocess\nsubprocess.run(['vllm', 'serve', '--old-flag', 'half'])",
    }
    job = {"job.sh": '. "$PROFILE"\nvllm serve m $EXTRA'}
    findings = scan(left | mended | job, "2.0", "1.2").findings
    assert {found.path.name for found in findings if found.fix} == set(mended)
    assert {found.path.name for found in findings if "left to you" in found.hint} == set(left)


def test_a_bump_renames_a_flag_only_where_every_image_that_gets_it_has_moved(project):
    def run(tag, flags="--old-flag half"):
        return f"docker run vllm/vllm-openai{tag} m {flags}\n"

    shared = 'ARGS=(--old-flag half)\nvllm serve m "${ARGS[@]}"\n'
    left = {
        "variant.sh": run(":v1.2-rocm630"),
        "digest.sh": run("@sha256:" + "0" * 64),
        "compose.yaml": service("vllm/vllm-openai:v1.2-rocm630").replace("flag 1", "flag half"),
        "older.sh": shared + run(":v1.0", '"${ARGS[@]}"'),
        "unchecked.sh": shared + run(":v0.1", '"${ARGS[@]}"'),
        "fork.sh": shared + run(":nightly", '"${ARGS[@]}"'),
    }
    project.write({**left, "moves.sh": run(":v1.2"), "requirements.txt": "vllm==1.2\n"})
    findings = project.json("bump", "vllm", "2.0", "--fix").findings
    assert (project.root / "moves.sh").read_text() == run(":v2.0", "--dtype half")
    assert {name: (project.root / name).read_text() for name in left} == left
    hints = [found["hint"] for found in findings if found["code"] == "unknown-flag"]
    assert len(hints) == len(left)
    assert all("left to you, since it is given to vllm/vllm-openai" in hint for hint in hints)


def test_a_flag_that_python_takes_out_of_the_list_is_not_passed(scan):
    code = "command = ['vllm', 'serve', 'm', '--ours', '--nope']\ncommand.remove('--ours')\n"
    report = scan({"a.py": f"import subprocess\n{code}subprocess.run(command)"})
    assert [found.subject for found in report.findings] == ["--nope"]


def test_pasted_characters_are_named_unless_the_server_takes_them(scan):
    lines = [
        "vllm serve m --port 1\u00a0--old-flag 1",
        "vllm serve m \u2013enforce-eager",
        "vllm\u00a0serve m",
        "vllm serve m --max\u2011model-len 1",
        "vllm serve m -cc \u2018{}\u2019",
        "vllm serve m --dtype half\u00a0",
        "vllm serve m --port 1\u00a0 --host 'a\u00a0b \u2013 c' a\u2013b  # \u2013port",
    ]
    report = scan({"a.sh": "\n".join(lines)})
    assert [(found.line, found.subject) for found in report.findings] == [
        (1, "U+00A0"),
        (1, "--old-flag"),
        (2, "U+2013"),
        (3, "U+00A0"),
        (4, "U+2011"),
        (5, "U+2018"),
        (6, "U+00A0"),
    ]
    assert "U+00A0 (no-break space)" in report.findings[0].message


def test_pasted_characters_hide_nothing_in_other_files(scan):
    files = {
        "Dockerfile": 'FROM vllm/vllm-openai\nCMD ["m",\u00a0"--port", "1"]',
        "a.sh": "docker run vllm/vllm-openai\u00a0m\nvllm serve --config m.yaml --port=1\u00a0",
        "m.yaml": "max\u2013model-len: 1",
        "values.yaml": "image: vllm/vllm-openai\nextraArgs: [\u2013enforce-eager]",
        "z.yaml": "image: vllm/vllm-openai\nargs:\n- m\n-\u00a0--port",
    }
    report = scan(files)
    assert [(found.path.name, found.subject) for found in report.findings] == [
        ("Dockerfile", "U+00A0"),
        ("a.sh", "U+00A0"),
        ("m.yaml", "U+2013"),
        ("values.yaml", "U+2013"),
    ]
    (item,) = report.unchecked
    assert (item.what, "U+00A0" in item.why) == ("z.yaml:4", True)


def test_a_flag_without_its_value_is_found_where_the_text_shows_it(scan):
    files = {
        "a.sh": 'vllm serve m --port --enforce-eager\nvllm serve m --dtype\nP=""\n'
        "vllm serve m --port $P --enforce-eager",
        "a.yaml": "image: vllm/vllm-openai\nargs:\n- --port\n- --host\n{{- toYaml .host }}",
        "Dockerfile": 'FROM x\nENTRYPOINT ["vllm", "serve", "--model"]',
    }
    assert faults(scan(files)) == [
        ("a.sh", 1, "bad-flag-value"),
        ("a.sh", 2, "bad-flag-value"),
        ("a.yaml", 3, "bad-flag-value"),
    ]


def test_a_number_is_no_json_and_a_switch_takes_no_word(scan):
    script = """
        vllm serve m -cc 3
        vllm serve m --enforce-eager 1
        vllm serve m --enforce-eager always
        vllm serve --enforce-eager org/model -O 3
    """
    assert faults(scan({"a.sh": script})) == [("a.sh", n, "bad-flag-value") for n in (1, 2, 3)]


def test_a_command_in_markdown_is_a_warning(scan):
    manual = """
        Not `vllm serve m --old-flag 1`, but:

        1. Start it.

           ```console
           $ vllm serve <model> [options] \\
               --old-flag 1
           ```

        ```text
        vllm serve m --old-flag 1
        ```
    """
    report = scan({"README.md": manual, "CHANGELOG.md": manual})
    assert (faults(report), report.unchecked) == ([("README.md", 7, "unknown-flag")], ())
    assert report.findings[0].severity == "warning"


def test_flags_that_no_launch_is_seen_to_get_count_if_they_were_just_removed(scan):
    files = {
        "profile.sh": "OPTIONS=(--own-one --own-two --own-three\n--old-flag 1)",
        "router.sh": "ROUTER_ARGS=(--old-flag 1)",
    }
    assert faults(scan(files, previous="1.0")) == [("profile.sh", 2, "unknown-flag")]
    assert faults(scan(files)) == []
