import pytest
from support.fake_engine import add_releases, engine_files

from engine_pins.engines.vllm import reader


@pytest.fixture(autouse=True)
def releases(index):
    add_releases(index)


@pytest.fixture
def serve(scan):
    def run(arguments, *releases, command="vllm serve m"):
        report = scan({"a.sh": f"{command} {arguments}"}, *releases)
        return [(found.code, found.message, found.hint) for found in report.findings]

    return run


@pytest.mark.parametrize(
    "arguments",
    [
        "--help -h",
        "--no-enforce-eager --enforce_eager --disable-log-stats --host h --port=1",
        "--max-num-seq 1 -tp 2 -tp=2 -O3 -O 2 -O=1",
        "--max-model-len 32k --max-model-len -1 --max-model-len auto --port PORT",
        "--dtype float16 --tokenizer-mode mine --quantization mine",
        "--dtype $D --dtype '<dtype>' --dtype __DTYPE__ --$FLAG --max-$WHAT 1",
        """--hf-overrides '{"any": 1}' --hf-overrides.any.thing 1""",
        """-cc '{"inductor_config": {"any": 1}, "pass_config": {"fuse_norm": true}}'""",
        """-cc "{\\"custom_ops\\": $OPS, \\"$KEY\\": 1}" """,
        "-cc.custom_ops+ a,b --compilation_config.pass_config.fuse_norm=true",
        "--served-model-name a b c",
    ],
)
def test_what_the_parser_accepts_is_clean(serve, arguments):
    assert serve(arguments) == []


@pytest.mark.parametrize(
    ("arguments", "code", "message", "hint"),
    [
        (
            "--old-flag 1",
            "unknown-flag",
            "vllm 2.0 has no flag `--old-flag`: it was removed in 1.2.1",
            "vllm 1.2 says: Use --dtype instead",
        ),
        (
            "--disable-log-requests",
            "unknown-flag",
            "vllm 2.0 has no flag `--disable-log-requests`: it was removed in 1.1",
            "did you mean `--no-enable-log-requests`?",
        ),
        ("--dtpye x", "unknown-flag", "vllm 2.0 has no flag `--dtpye`", "did you mean `--dtype`?"),
        (
            "--no-disable-log-stats",
            "unknown-flag",
            "vllm 2.0 has no flag `--no-disable-log-stats`",
            "did you mean `--disable-log-stats`?",
        ),
        (
            "--max 1",
            "unknown-flag",
            "vllm 2.0 has no flag `--max`",
            "it is short for several: `--max-model-len`, `--max-num-seqs`",
        ),
        (
            "--mode slow",
            "bad-flag-value",
            "vllm 2.0 has no value `slow` for `--mode`: it was removed in 1.2.1",
            "it takes fast",
        ),
        (
            "--dtype=flaot16",
            "bad-flag-value",
            "vllm 2.0 has no value `flaot16` for `--dtype`",
            "did you mean `float16`? (it takes auto, half, float16)",
        ),
        ("-tp two", "bad-flag-value", "`-tp` takes a number in vllm 2.0, not `two`", None),
        (
            "--enforce-eager false",
            "bad-flag-value",
            "`--enforce-eager` takes no value in vllm 2.0",
            "write `--enforce-eager` alone, or `--no-enforce-eager`",
        ),
        (
            """-cc {"custom_ops":[]}""",
            "bad-flag-value",
            "the value of `-cc` is not valid JSON",
            "check its quotes, braces and commas",
        ),
        (
            "--hf-overrides image=4",
            "bad-flag-value",
            "the value of `--hf-overrides` is not valid JSON",
            """write `'{"key": value}'`, or `--hf-overrides.key value`""",
        ),
        (
            "-cc.cache_format zip",
            "bad-flag-value",
            "vllm 2.0 has no value `zip` for `--compilation-config.cache_format`",
            "it takes binary, unpacked",
        ),
        (
            "-cc.pass_config.enable_fusion=true",
            "unknown-config-key",
            "vllm 2.0 has no key `pass_config.enable_fusion` in `--compilation-config`: "
            "it was removed in 1.2.1",
            "vllm 1.2 says: Use fuse_norm instead",
        ),
        (
            """-cc '{"pass_config": {"custom_ops": []}}'""",
            "unknown-config-key",
            "vllm 2.0 has no key `pass_config.custom_ops` in `--compilation-config`",
            "it belongs at `--compilation-config.custom_ops`",
        ),
    ],
)
def test_a_fault_comes_with_what_to_do(serve, arguments, code, message, hint):
    assert serve(arguments) == [(code, message, hint)]


def test_a_key_is_reported_at_its_own_line(scan):
    script = """
        vllm serve m --config m.yaml -cc '{
          "custom_ops": [],
          "pass_config": {
            "enable_fusion": true}}'
    """
    options = "port: 1\ncompilation-config:\n  pass_config:\n    nothing: 1"
    report = scan({"a.sh": script, "m.yaml": options})
    assert [(found.path.name, found.line) for found in report.findings] == [
        ("a.sh", 4),
        ("m.yaml", 4),
    ]


def test_deprecations_are_warnings_with_the_engines_advice(scan):
    script = "VLLM_OLD=1 vllm serve m --old-flag 1 -cc.pass_config.enable_fusion true"
    findings = scan({"a.sh": script}, "1.1").findings
    assert {(found.code, found.severity, found.package) for found in findings} == {
        ("deprecated", "warning", "vllm")
    }
    assert [found.hint for found in findings] == [
        "vllm 1.1 says: Use --dtype instead",
        "vllm 1.1 says: Use fuse_norm instead",
        "vllm 1.1 says: Deprecated: renamed to VLLM_DP_SIZE",
    ]


def test_the_latest_removal_is_named(serve, index):
    index.add("vllm", "3.0", files=engine_files(arguments='parser.add_argument("--old-flag")'))
    for version in ("4.0", "5.0"):
        index.add("vllm", version, files=engine_files())
    assert serve("--old-flag 1", "3.0") == []
    assert serve("--old-flag 1", "5.0", "1.0")[0][1].endswith("removed in 4.0")


def test_a_removal_within_the_oldest_series_is_named(serve, index):
    index.add("vllm", "0.10.0", files=engine_files(arguments='parser.add_argument("--early")'))
    index.add("vllm", "0.10.1", files=engine_files())
    assert "removed in 0.10.1" in serve("--early 1")[0][1]


def test_a_removed_flag_is_not_taken_as_short_for_another(serve):
    assert [code for code, *_ in serve("--max-model 1", "2.0", "1.0")] == ["unknown-flag"]


def test_a_wrappers_flag_is_unknown_only_if_the_engine_had_it(scan):
    files = {"a.sh": "python -m dynamo.vllm --is-prefill-worker --old-flag 1 --dtype wrong"}
    alone, upgrade = scan(files), scan(files, previous="1.0")
    assert [found.code for found in alone.findings] == ["bad-flag-value"]
    assert [found.code for found in upgrade.findings] == ["unknown-flag", "bad-flag-value"]
    assert [item.what for item in alone.unchecked] == ["2 flags in a.sh"]
    assert [item.what for item in upgrade.unchecked] == ["1 flag in a.sh"]


def test_a_module_has_its_own_flags(serve):
    module = "python -m vllm.entrypoints.openai.api_server"
    assert serve("--only-as-module 1", command=module) == []
    assert [code for code, *_ in serve("--only-as-module 1")] == ["unknown-flag"]
    assert serve("--port 1", command="python -m vllm.entrypoints.gone") == [
        (
            "broken-import",
            "vllm 2.0 has no module `vllm.entrypoints.gone` to run",
            "if it is to start the server, use `vllm serve`",
        )
    ]


@pytest.mark.parametrize(
    ("script", "previous", "hints"),
    [
        ("export VLLM_LOGING_LEVEL=1", None, ["did you mean `VLLM_LOGGING_LEVEL`?"]),
        ("export VLLM_OLD=1", "1.0", ["vllm 1.2 says: Deprecated: renamed to VLLM_DP_SIZE"]),
        ("export VLLM_OLD=1", None, []),
        ("export VLLM_TP_SIZE=1 VLLM_VERSION=1 VLLM_DP_SIZE2=1", "1.0", []),
        ("export VLLM_LOGING_LEVEL=1; app $VLLM_LOGING_LEVEL", None, []),
        ("export VLLM_LOGGING_LEVELS=1  # read outside envs.py", "1.0", []),
    ],
)
def test_a_variable_is_reported_only_if_it_was_or_nearly_is_the_engines(
    scan, script, previous, hints
):
    assert [found.hint for found in scan({"a.sh": script}, previous=previous).findings] == hints


def test_a_second_run_reads_the_cache(scan, index):
    files = {"a.sh": "vllm serve m --old-flag 1"}
    first = scan(files)
    before = len(index.requests)
    assert scan(files) == first
    assert not [request for request in index.requests[before:] if ".whl" in request.path]


def test_an_index_that_fails_is_not_a_pass(scan, index):
    index.fail(401)
    report = scan({"a.sh": "vllm serve m --old-flag 1"})
    assert report.could_not_look
    assert not report.findings


def test_a_finding_stands_when_earlier_releases_cannot_be_read(scan, index):
    index.fail(401, path="vllm-1.2")
    report = scan({"a.sh": "vllm serve m --old-flag 1"})
    assert [found.message for found in report.findings] == ["vllm 2.0 has no flag `--old-flag`"]
    assert "which release" in report.unchecked[0].what
    assert not report.could_not_look


def test_a_release_that_never_says_a_name_is_not_parsed_for_it(serve, monkeypatch):
    parsed = []

    def read_options(source, entry):
        parsed.append(source)
        return reader.read_options(source, entry)

    monkeypatch.setattr(reader, "READER", reader.READER._replace(read_options=read_options))
    assert [code for code, *_ in serve("--never-seen")] == ["unknown-flag"]
    assert len(parsed) == 1
