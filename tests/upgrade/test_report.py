from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from engine_pins.findings import Change, Finding, Report, Unchecked
from engine_pins.upgrade.moves import AddBound, SetVersion
from engine_pins.upgrade.plan import Plan
from engine_pins.upgrade.report import render_report

ROOT = Path("/repo")
LOCK = ROOT / "lock.txt"
DONE = Plan("vllm", ("0.27.1",), "0.29.0", Report(written=(LOCK,)), files=(LOCK,), scanned=True)
FLAG = Finding("unknown-flag", "error", "`--x` is gone", "vllm", ROOT / "a.sh", 7, "use `--y`")


def test_a_whole_report():
    changes = [
        Change(package, old, new, LOCK, backend)
        for backend in ("cuda", "cpu", "cpu")
        for package, old, new in (("vllm", "0.27.1", "0.29.0"), ("lib", None, "1.0"))
    ]
    report = Report((FLAG,), (Unchecked("b.py", "it does not parse"),), tuple(changes), (LOCK,))
    bound = AddBound("lib", ROOT / "bounds.txt", "lib<1.1", "1.1 lacks `some_name`")
    assert render_report(replace(DONE, report=report, moves=(bound,)), ROOT).split("\n\n") == [
        "# Bump vllm from 0.27.1 to 0.29.0",
        "**Needs work.** Fix 1 error before merging.",
        "## Version changes",
        "### cpu, cuda",
        "| package | from | to | why |\n| --- | --- | --- | --- |\n| vllm | 0.27.1 | 0.29.0 |  |",
        "Added: lib 1.0.",
        "## Edits",
        "| kind | file | was | now | reason |\n| --- | --- | --- | --- | --- |\n"
        "| bound | `bounds.txt` |  | `lib<1.1` | 1.1 lacks `some_name` |",
        "## Remaining work",
        "- [ ] `a.sh:7` **error** `unknown-flag`: `--x` is gone\n  - Hint: use `--y`",
        "## Not checked",
        "- b.py: it does not parse\n"
        "- Speed and model output: nothing was run. `pins bench` compares benchmark results.",
        "## Files",
        "- `lock.txt`\n",
    ]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({}, "**Ready for review.**"),
        ({"blocked": True}, "**Blocked.**"),
        ({"scanned": False}, "**Not scanned.**"),
        ({"files": ()}, "**Nothing to change.**"),
        ({"report": Report()}, "no file was written"),
        ({"report": Report(unchecked=(Unchecked("a", "b", True),))}, "**Incomplete.**"),
    ],
)
def test_the_verdict_comes_first(fields, words):
    assert words in render_report(replace(DONE, **fields), ROOT).split("\n\n")[1]


def test_a_workspace_without_backends_gets_no_heading_for_one():
    report = Report(changes=(Change("vllm", "1", "2", LOCK, "default"),))
    assert "## Version changes\n\n| package" in render_report(replace(DONE, report=report), ROOT)


def test_long_lists_are_cut_to_fit_a_pull_request():
    findings = tuple(replace(FLAG, line=line, hint="x" * 900) for line in range(1, 101))
    markdown = render_report(replace(DONE, report=Report(findings)), ROOT)
    assert len(markdown) < 20_000
    assert f"And {100 - markdown.count('- [ ]')} more" in markdown


def with_text(text):
    finding = Finding("blocker", "error", text, "a", ROOT / f"a{text}", 1, text, text)
    change = Change(text, f"1{text}", f"2{text}", LOCK, text, text)
    record = SetVersion("repin", "a", LOCK, 1, text, text, text)
    report = Report((finding,), (Unchecked(text, text),), (change,), (LOCK,))
    return render_report(replace(DONE, report=report, moves=(record,)), ROOT)


def structure(markdown):
    blocks = MarkdownIt().enable(["table", "strikethrough"]).parse(markdown)
    tokens = (token for block in blocks for token in (block, *(block.children or ())))
    return [token.type for token in tokens if token.type not in ("text", "code_inline")]


PIECES = [*"`*_|\\\n#>-~ a<[]!", "<b>", "<!--", "[a](b)", "```", "1. ", "&lt;", "<a@b.c>"]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join))
@example("1. a")
@example(" # a")
@example("<1@b.c>")
def test_no_text_becomes_markup(text):
    assert structure(with_text(text)) == structure(with_text("plain"))


def test_no_text_mentions_anyone_or_shows_a_secret():
    finding = replace(FLAG, reason="ask @team, fixes #12, https://me:secret@example.org/a")
    markdown = render_report(replace(DONE, report=Report((finding,))), ROOT)
    assert "ask @&#8203;team, fixes #&#8203;12, https://example.org/a" in markdown
