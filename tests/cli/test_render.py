"""The three formats and the exit codes, through a command that reports what the test hands it."""

import json
import signal
from pathlib import Path

import pytest
from click.testing import CliRunner

from engine_pins.cli.common import Outcome, pins_command
from engine_pins.findings import (
    Change,
    CouldNotLook,
    Finding,
    InputError,
    Report,
    Unchecked,
    redact,
)
from engine_pins.workspace.files import Files

FORMATS = ["text", "json", "github"]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(result, format="text", *flags, color=False, charset="utf-8"):
    @pins_command("fake")
    def command(invocation):
        if isinstance(result, BaseException):
            raise result
        return result(invocation) if callable(result) else result

    runner = CliRunner(charset=charset)
    return runner.invoke(command, ["--format", format, *flags], color=color, catch_exceptions=False)


def reporting(severity="error", message="it blocks", name="a.txt", **fields):
    finding = Finding("blocker", severity, message, "torch", Path.cwd() / name, 3, **fields)
    return Outcome(Report((finding,)))


def test_text():
    outcome = reporting(message="it blocks\nthis", reason="slow", hint="move it")
    report = outcome.report + Report(unchecked=(Unchecked("b.py", "too large"),))
    assert run(Outcome(report, "Above.", "Below.")).stdout == (
        "Above.\n\n"
        "a.txt:3: error[blocker] it blocks\n    this\n  reason: slow\n  hint: move it\n"
        "not checked: b.py: too large\n\n"
        "Below.\n"
    )


UNKNOWNS = (Unchecked("a.py", "too large"), Unchecked("b.py", "too deep"))


@pytest.mark.parametrize("format", ["text", "github"])
def test_unknowns_are_counted_unless_they_stopped_the_run(format):
    outcome = Outcome(Report(unchecked=(*UNKNOWNS, Unchecked("vllm", "no answer", True))))
    cause, counted = run(outcome, format).stdout.splitlines()
    assert cause.endswith("could not check: vllm: no answer")
    assert counted.endswith("not checked: 2 items; `-v` lists them")
    listed = run(outcome, format, "-v").stdout
    assert "a.py: too large" in listed and "b.py: too deep" in listed


def test_quiet_keeps_what_needs_attention():
    fine = reporting("note").report + Report(unchecked=UNKNOWNS)
    assert run(Outcome(fine, "Above.", "Below."), "text", "-q").output == ""
    failing = Outcome(fine + reporting().report, "Above.", "Below.")
    assert run(failing, "text", "-q").output == "a.txt:3: error[blocker] it blocks\n\nBelow.\n"
    assert run(Outcome(text="A list.", text_is_answer=True), "text", "-q").output == "A list.\n"


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_just_past_the_write_hides_no_file(format, number):
    def command(invocation):
        files = Files(Path.cwd())
        files.stage(Path.cwd() / "lock.txt", b"new")
        invocation.write(files)
        signal.raise_signal(number)
        raise InputError.at(None, None, "and then this failed")

    done = run(command, format)
    assert done.exit_code == 130
    assert "lock.txt" in done.output


def test_a_signal_before_the_write_stops_the_command():
    done = run(lambda invocation: signal.raise_signal(signal.SIGTERM))
    assert (done.exit_code, done.stderr) == (130, "Interrupted.\n")


def test_json():
    lock = Path.cwd() / "locks/a.txt"
    more = Report((), (Unchecked("a", "b"),), (Change("click", "1", None, lock),), (lock,))
    document = json.loads(run(Outcome(reporting().report + more, "hidden"), "json").stdout)
    assert document == {
        "schema": 1,
        "written": ["locks/a.txt"],
        "changes": [
            {"package": "click", "old": "1", "new": None, "path": "locks/a.txt"}
            | {"backend": None, "why": None}
        ],
        "findings": [
            {"code": "blocker", "severity": "error", "message": "it blocks", "package": "torch"}
            | {"path": "a.txt", "line": 3, "hint": None, "reason": None}
            | dict.fromkeys(["column", "end_line", "end_column", "subject", "fix"])
        ],
        "unchecked": [{"what": "a", "why": "b"}],
    }


def test_github_annotations_are_escaped_and_start_at_the_checkout(monkeypatch, tmp_path):
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path.parent))
    outcome = reporting("note", "100%0A\r\n::error::x", "a,b:c.txt", hint="h")
    assert run(outcome, "github").stdout == (
        f"::notice file={tmp_path.name}/a%2Cb%3Ac.txt,line=3,title=blocker"
        f"::{tmp_path.name}/a,b:c.txt:3: 100%250A%0A::error::x%0Ahint: h\n"
    )


@pytest.mark.parametrize("failed", [False, True])
def test_quoted_text_is_never_a_workflow_command(failed):
    text = "a\n  ::add-mask::b"
    result = run(InputError.at(None, None, text) if failed else Outcome(text=text), "github")
    assert "add-mask" in result.output
    assert not any(line.strip().startswith("::add") for line in result.output.splitlines())


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    ("result", "code"),
    [
        (Outcome(), 0),
        (reporting("warning"), 0),
        (reporting("error"), 1),
        (InputError.at(None, None, "bad"), 2),
        (OSError(28, "No space left on device", "a.txt"), 2),
        (CouldNotLook("torch", "no answer"), 3),
        (Outcome(reporting().report + Report(unchecked=(Unchecked("a", "b", True),))), 3),
        (KeyboardInterrupt(), 130),
    ],
)
def test_exit_codes_and_streams(result, code, format):
    done = run(result, format)
    assert done.exit_code == code
    if format == "json":
        assert json.loads(done.stdout)["schema"] == 1
    else:
        assert bool(done.stderr) == isinstance(result, BaseException)
    if format == "text":
        assert not (done.stdout and done.stderr)


def test_colour_is_for_terminals_without_no_color(monkeypatch):
    assert "\x1b" not in run(reporting(), color=True).stdout
    monkeypatch.delenv("NO_COLOR")
    assert "\x1b[31merror" in run(reporting(), color=True).stdout
    assert "\x1b" not in run(reporting()).stdout


def test_text_that_the_terminal_cannot_show():
    outcome = reporting(reason="挎 caf\udce9 \x1b]0;title\x07")
    assert "reason: \\u630e caf\\ufffd ]0;title\n" in run(outcome, charset="cp1252").stdout


@pytest.mark.parametrize("format", FORMATS)
def test_no_field_shows_a_credential(format):
    url = "https://me:hunter2@example.test/a?token=hunter2"
    report = reporting(message=url, hint=url, reason=url).report
    report += Report(unchecked=(Unchecked(url, url),), changes=(Change("a", url, url, Path()),))
    output = run(Outcome(report, url, url, {"more": [{"url": url}]}), format).output
    assert "example.test/a" in output
    assert "hunter2" not in output


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("https://token@h/a and http://me:p@ss@h", "https://h/a and http://h"),
        ("https://me:a/b@h/simple", "https://h/simple"),
        ("git+ssh://me:secret@h/a", "git+ssh://h/a"),
        ("https://${USER}:secret@h", "https://h"),
        ("https://h/a?v=1&private_token=a.b#egg=c.", "https://h/a?v=1&private_token=***#egg=c."),
        ('"https://h?X-Amz-Signature=a%2F&sig=b"', '"https://h?X-Amz-Signature=***&sig=***"'),
        ("git+ssh://git@h/a.git@v1", None),
        ("git+https://h:8443/a.git@v1", None),
        ("git+https://h:${PORT}/a.git@v1", None),
        ("file://C:/a@b", None),
        ("https://me:${TOKEN}@h/a?token=${TOKEN}&monkey=1", None),
        ("a @ https://h/a.zip by me@example.test", None),
    ],
)
def test_redact(text, expected):
    assert redact(text) == (expected or text)
