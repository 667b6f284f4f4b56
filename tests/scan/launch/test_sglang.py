"""SGLang's reader, and what only its launches have."""

import pytest
from support.fake_sglang import add_sglang_releases

SERVER = "python -m sglang.launch_server"


@pytest.fixture
def check(scan, index):
    add_sglang_releases(index)

    def run(text, version="1.0.0", previous=None, name="a.sh", **more):
        return scan({name: text, **more}, version, previous, engine="sglang")

    return run


def faults(report):
    return [(found.line, found.code, found.subject) for found in report.findings]


@pytest.mark.parametrize("version", ["0.5.0", "1.0.0"])
def test_flags_choices_and_prefixes_are_read_in_each_layout(check, version):
    script = f"""
        {SERVER} --model m --tp 2 --tensor-parallel-size=2 --backend triton --tool-call-parser qwen
        {SERVER} --no-such-flag 1
        {SERVER} --model_path m
        {SERVER} --backend nope --tool-call-parser nope --page-size big
        python -m sglang.compile_kernels --timeout 1 --tp 2 --other
    """
    report = check(script, version)
    assert faults(report) == [
        (2, "unknown-flag", "--no-such-flag"),
        (3, "unknown-flag", "--model_path"),
        (4, "bad-flag-value", "--backend"),
        (4, "bad-flag-value", "--tool-call-parser"),
        (4, "bad-flag-value", "--page-size"),
        (5, "unknown-flag", "--other"),
    ]
    assert report.unchecked == ()


@pytest.mark.parametrize(
    ("version", "flag", "hint"),
    [
        ("0.5.0", "--ep-moe", "sglang 0.5.0 says: Use --ep instead"),
        ("1.0.0", "--enable-old-moe", "sglang 1.0.0 says: use --moe-runner old"),
    ],
)
def test_a_flag_that_the_parser_has_only_to_refuse_is_an_error(check, version, flag, hint):
    (found,) = check(f"{SERVER} {flag}", version).findings
    assert (found.code, found.severity, found.hint) == ("unknown-flag", "error", hint)


def test_only_a_flag_that_sets_the_same_field_is_a_new_name(check):
    renamed, replaced = check(f"{SERVER} --max-loras 4 --runner-kind x").findings
    assert (renamed.code, renamed.fix[0].text) == ("deprecated", "--max-device-loras")
    assert (replaced.code, replaced.fix) == ("deprecated", None)


def test_the_serve_command_has_flags_of_its_own_and_a_second_server(check):
    script = """
        sglang serve m --model-type llm --trust-remote-code
        sglang serve --model-path m --num-gpus 2
        sglang serve m --tp-size 2 --num-gpus 2
        python -m sglang_router.launch_server --router-policy x --tp-size 2
    """
    report = check(script)
    assert faults(report) == [(3, "unknown-flag", "--num-gpus")]
    assert "another kind of model" in report.unchecked[0].why
    assert faults(check("sglang serve m", "0.5.0")) == [(1, "broken-import", "sglang.cli.serve")]


def test_an_options_file_is_read_as_flags(check):
    options = "model-path: m\ntrust-remote-code: true\nlora-paths: [a, b]\npage_size: 1"
    report = check(f"{SERVER} --config m.yaml", **{"m.yaml": options})
    assert faults(report) == [(4, "unknown-flag", "--page_size")]


def test_keywords_are_the_fields_and_not_the_flags(check):
    code = """
        import sglang as sgl
        from sglang.srt.server_args import ServerArgs as Arguments
        from elsewhere import Engine

        def start(path):
            more = dict(stat_loggers={}, tensor_parallel_size=2)
            more["enable_old_moe"] = True
            if path:
                more["only_sometimes"] = 1
            sgl.Engine(model_path=path, backend="any", **more)
            Arguments(max_loras=1, backend="old")
            Engine(anything=1)
    """
    report = check(code, name="a.py")
    assert faults(report) == [
        (6, "unknown-flag", "tensor_parallel_size"),
        (7, "unknown-flag", "enable_old_moe"),
        (11, "deprecated", "max_loras"),
        (11, "bad-flag-value", "backend"),
    ]
    assert report.findings[2].fix[0].text == "max_device_loras"


def test_variables_that_were_renamed_or_removed(check):
    script = "export SGLANG_FAST_PATH=1 SGL_FAST_PATH=1 SGLANG_TOPK_COUNT=1 SGLANG_DELAY=1"
    assert [(found.code, found.hint) for found in check(script).findings] == [
        ("unknown-env-var", "did you mean `SGLANG_FAST_PATH`?"),
        ("deprecated", "sglang 1.0.0 says: use SGLANG_TOP_K instead"),
        ("unknown-env-var", "sglang 1.0.0 says: pass --delay"),
    ]
    assert not check("export SGL_FAST_PATH=1", "0.5.0").findings


def test_a_changed_default_is_noted_where_it_is_left_unset(check):
    script = f"{SERVER} --page 8\n{SERVER} --config m.yaml\n{SERVER} --tp 2\n{SERVER}"
    (found,) = check(script, previous="0.5.0", **{"m.yaml": "page-size: 2"}).findings
    assert (found.line, found.code, found.severity) == (3, "default-changed", "note")
    assert found.message == (
        "`--page-size` is not set here, and its default goes from `1` in sglang 0.5.0 to `64` "
        "in 1.0.0 (and in 1 other place)"
    )
    assert found.hint == "to keep the old behaviour, add `--page-size 1`"


def test_a_metric_that_is_no_longer_exported(check):
    rules = """
        - expr: rate(sglang:prompt_tokens_total[5m]) / sglang:queue_size
        - query: sum(sglang_queue_size)
        - expr: sglang:queue_size or sglang:queued_requests
        - record: sglang:own_rate
        - expr: sglang:own_rate > sglang:router_latency_seconds_bucket
        - image: sglang:queue_size
        # sglang:queue_size
        - metric:
            name: sglang_queue_size
    """
    report = check(rules, name="rules.yaml")
    assert faults(report) == [(line, "unknown-metric", "sglang:queue_size") for line in (1, 2, 9)]
    assert report.findings[0].hint == "sglang 0.5.0 says: use sglang:queued_requests instead"
    assert [item.what for item in report.unchecked] == ["1 metric in rules.yaml"]
    assert not check(rules.replace("queued_", "other_"), "0.5.0", name="rules.yaml").findings


def test_another_engines_options_are_left_alone(check):
    files = {
        "vllm.yaml": "tensor-parallel-size: 2\ntrust-remote-code: true\nbackend: old",
        "rl.yaml": "engine_kwargs:\n  vllm: {enable_old_moe: 1}\n  sglang: {page_size: 1}",
    }
    assert not check("vllm serve m --enable-old-moe", previous="0.5.0", **files).findings


def test_a_lost_keyword_is_one_finding_though_it_is_a_call_too(project, index):
    add_sglang_releases(index)
    code = "from sglang.srt.server_args import ServerArgs\nServerArgs(model_path='m', gone=1)"
    run = project.write({"a.py": code}).pins("scan", "--with", "sglang==0.5.0")
    assert (run.code, run.stdout.count("error[")) == (1, 1)
