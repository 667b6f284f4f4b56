import json
import os
import shlex
import shutil
import subprocess
import sysconfig

import pytest
from click.testing import CliRunner

from engine_pins.cli import progress
from engine_pins.cli.main import COMMANDS, main


def invoke(*arguments):
    return CliRunner().invoke(main, arguments, prog_name="pins", catch_exceptions=False)


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_the_shared_options_and_an_example_that_parses(name):
    text = invoke(name, "--help").stdout
    assert all(option in text for option in ("-C DIR", "--config", "--offline", "--format"))
    examples = text.partition("Example:")[2].partition("Options:")[0].replace("\\\n", " ")
    commands = [line for line in examples.splitlines() if line.strip().startswith(f"pins {name}")]
    assert commands
    command = main.get_command(None, name)
    known = {option for parameter in command.params for option in parameter.opts}
    for line in commands:
        assert {word for word in shlex.split(line, comments=True) if word[0] == "-"} <= known


def test_the_top_help_lists_every_command():
    text = invoke("-h").stdout
    assert "Example:" in text
    assert all(f"\n  {name} " in text for name in COMMANDS)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("compiel --format json", "did you mean `compile`"),
        ("strip --format=json", "Missing argument"),
        ("list --nope --format json", "--nope"),
        ("list -C nowhere --format json", "nowhere"),
        ("list --config nowhere.toml --format json", "no such configuration"),
        ("--format json list", "after the command's name"),
        ("list https://me:hunter2@example.test --format json", "https://example.test"),
    ],
)
def test_a_usage_error_is_one_json_object_and_exit_2(arguments, said):
    result = invoke(*arguments.split())
    (finding,) = json.loads(result.stdout)["findings"]
    assert (result.exit_code, finding["code"]) == (2, "bad-input")
    assert said in finding["message"]
    assert "hunter2" not in result.output


SHELLS = {
    "bash": 'eval "$(_PINS_COMPLETE=bash_source pins)"; COMP_WORDS=(pins strip --ov); COMP_CWORD=2;'
    ' _pins_completion pins; echo "${COMPREPLY[@]}"',
    # zsh completes only in its line editor, so print what the script would offer it.
    "zsh": "compdef() { :; }; _describe() { echo $completions_with_descriptions; };"
    ' eval "$(_PINS_COMPLETE=zsh_source pins)";'
    " words=(pins strip --ov); CURRENT=3; _pins_completion",
    "fish": "_PINS_COMPLETE=fish_source pins | source; complete -C 'pins strip --ov'",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_completion_in_a_real_shell(shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    done = subprocess.run(
        [shell, "-c", SHELLS[shell]],
        env={**os.environ, "PATH": path},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.stdout.startswith("--overrides"), done.stderr


def test_without_a_terminal_only_long_work_prints_progress(capsys, monkeypatch):
    with progress.progress_display() as update:
        update("Compiling", 1, 3)
        monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0)
        update("Compiling", 2, 3)
    assert capsys.readouterr() == ("", "Compiling: 2/3\n")


def test_a_terminal_gets_a_bar_on_stderr(capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    with progress.progress_display() as update:
        update("Reading a[b]", 1, 3)
    out, err = capsys.readouterr()
    assert (out, "Reading a[b]" in err, "1/3" in err) == ("", True, True)
