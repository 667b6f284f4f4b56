import json

import pytest


def serve(throughput, label=None, **more):
    return {
        "model_id": "org/model",
        "label": label,
        "num_prompts": 100,
        "completed": 100,
        "total_input_tokens": 102400,
        "request_rate": "inf",
        "max_concurrency": 8,
        "request_throughput": 5.0,
        "output_throughput": throughput,
        "mean_ttft_ms": 100.0,
        "p99_ttft_ms": 200.0,
        **more,
    }


def bench(project, before, after, *options):
    words = []
    for side, runs in (("before", before), ("after", after)):
        files = {f"{side}{number}.json": json.dumps(run) for number, run in enumerate(runs)}
        project.write(files)
        words += [f"--{side}", *files]
    return project.pins("bench", *words, *options)


def headlines(run):
    return [pair["metrics"][0]["percent"] for pair in run.json["comparisons"]]


def test_the_best_runs_are_not_listed_as_unchecked(project):
    run = bench(project, [serve(9, "a"), serve(8, "b")], [serve(9, "c")], "--format", "json")
    assert [item["what"].split()[0] for item in run.json["unchecked"]] == ["before1.json:1"]


def test_defaults_regress_while_best_against_best_holds(project):
    before = [serve(660.95, "default")]
    run = bench(project, before, [serve(549.96, "default")], "--max-regression", "5%")
    assert "| output throughput (tok/s) | 660.95 | 549.96 | -16.79% |" in run.stdout
    assert run.code == 1
    assert "error[regression]" in run.stdout

    before = [serve(618.06, "a"), serve(600, "b")]
    run = bench(project, before, [serve(620.38, "b"), serve(549.96, "a")])
    assert "### serve, org/model, concurrency 8, best against best (a to b)" in run.stdout
    assert "| 618.06 | 620.38 | +0.38% |" in run.stdout
    assert run.code == 0


@pytest.mark.parametrize(
    ("after", "codes"),
    [
        (serve(95), []),
        (serve(94.9), ["regression"]),
        (serve(200, mean_ttft_ms=50, p99_ttft_ms=900), []),
        (serve(100, mean_ttft_ms=106), ["regression"]),
    ],
)
def test_the_limit_knows_which_way_is_worse(project, after, codes):
    run = bench(project, [serve(100)], [after], "--max-regression=5", "--format", "json")
    assert (run.codes, run.code) == (codes, len(codes))


@pytest.mark.parametrize(
    ("before", "after", "path", "said"),
    [
        ([serve(9), serve(9, max_concurrency=64)], [serve(9)], "before1.json", "no run after"),
        ([serve(9)], [serve(9), serve(9, max_concurrency=64)], "after1.json", "no run before"),
        ([serve(0, completed=0)], [serve(9)], "before0.json", "measured nothing"),
        ([serve(9)], [serve(9), serve(9), serve(0)], "after2.json", "measured nothing"),
        ([{"avg_latency": 2}], [{"avg_latency": 0}], "after0.json", "measured nothing"),
        ([serve(9)], [serve(9, completed=99)], "after0.json", "from 0.00% to 1.00%"),
        ([serve(9)], [serve(9, failed=25)], "after0.json", "from 0.00% to 20.00%"),
        ([serve(9)], [serve(9, max_concurrency=64)], "after0.json", "the loads differ"),
        ([serve(9)], [serve(9, model_id="small")], "after0.json", "the models differ"),
        ([serve(9)], [serve(9, total_input_tokens=900)], "after0.json", "input tokens"),
    ],
)
def test_the_gate_passes_nothing_that_it_could_not_judge(project, before, after, path, said):
    run = bench(project, before, after, "--max-regression=5", "--format=json")
    (finding,) = run.findings
    assert (run.code, finding["code"], finding["path"]) == (1, "regression", path)
    assert said in finding["message"]
    assert bench(project, before, after).code == 0


def test_fewer_failures_pass_the_gate(project):
    before, after = [serve(9, completed=98)], [serve(9, completed=99)]
    assert bench(project, before, after, "--max-regression=5").code == 0


def test_sglangs_results_show_failures_only_as_fewer_successes(project):
    def runs(completed):
        serving = {"request_throughput": 5, "output_throughput": 100, "mean_e2e_latency_ms": 9}
        serving |= {"completed": completed, "request_rate": float("inf"), "tag": "tuned"}
        serving |= {"server_info": {"model_path": "org/model"}}
        offline = {"request_throughput": 5, "total_throughput": 100, "total_latency": 2}
        return [serving, offline | {"successful_requests": 10}]

    run = bench(project, runs(100), runs(60), "--max-regression=5", "--format=json")
    assert [pair["tool"] for pair in run.json["comparisons"]] == ["serve", "throughput"]
    assert [finding["message"] for finding in run.findings] == [
        "serve, org/model, tuned: completed requests fell from 100 to 60"
    ]


def test_three_formats_pair_with_their_own_kind(project):
    def runs(scale, **model):
        throughput = {"elapsed_time": 9.0, "tokens_per_second": 100 * scale, **model}
        latency = {"avg_latency": scale, "percentiles": {"50": 1, "99": 2}}
        return [serve(100 * scale), throughput, latency, [{"benchmark": {}, "metric": {}}]]

    run = bench(
        project, runs(1), runs(1.5, model_id="m")[::-1], "--format=json", "--max-regression=5"
    )
    assert headlines(run) == [50, 50, 50]
    assert [finding["message"].split(":")[0] for finding in run.findings] == ["latency"]


def test_runs_pair_by_load_and_size_and_repeats_give_their_median(project):
    long = {"total_input_tokens": 819200}
    before = [serve(100), serve(101), serve(99), serve(10, **long), serve(1, max_concurrency=1)]
    run = bench(project, before, [serve(20, **long), serve(110)], "--format=json")
    assert headlines(run) == [10, 100]
    assert [item["what"].split(":")[0] for item in run.json["unchecked"]] == ["before4.json"]


def test_failed_requests_and_unlike_runs_are_warned_of(project):
    after = serve(100, "new | <b>", completed=90, total_input_tokens=9000)
    run = bench(project, [serve(100, "old")], [after])
    assert "after0.json:1: 10 of its requests failed" in run.stdout
    assert "1024 against 100 input tokens a request" in run.stdout
    assert r"old to new \| &lt;b>" in run.stdout


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_appended_results(project, encoding):
    lines = "\r\n".join(json.dumps(serve(100, max_concurrency=number)) for number in (1, 2))
    project.write({"a.json": lines.encode(encoding)})
    assert headlines(project.json("bench", "--before=a.json", "--after", "a.json")) == [0, 0]


def test_every_bad_file_is_named_in_one_run(project):
    files = {"a": '{"avg_latency": 1}\n{"avg', "b": "{}", "c": '{"avg_latency": NaN}', "d": ""}
    run = project.write(files).json("bench", "--before", "a", "b", "--after", "c", "d", "gone")
    places = [(finding["path"], finding["line"]) for finding in run.findings]
    assert (run.code, places) == (2, [("a", 2), ("b", 1), ("c", 1), ("d", 1), ("gone", None)])


def test_nothing_to_compare_is_not_a_pass(project):
    run = bench(project, [serve(100)], [{"avg_latency": 1}], "--max-regression", "5")
    assert run.code == 2
    assert "no run before" in run.stderr
