import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine_pins.findings import InputError
from engine_pins.formats.shell import Shell
from engine_pins.formats.shell_text import Traced


class Recorder:
    def __init__(self):
        self.commands = []

    def command(self, command, shell):
        self.commands.append([word.shown for word in command.words])

    def export(self, name):
        pass

    def load(self, path):
        return None


def commands(script):
    recorder = Recorder()
    Shell(recorder).run(Traced.of_file(script, Path("a.sh")))
    return recorder.commands


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize(
    "script",
    [
        r"""show a\ b "c\"d\$e\f" 'g\h' --i="j k"l '' "" """,
        r"""A="x  y"; show $A "$A" pre$A"$A" "  $A " ${A}z""",
        r"""A=(1 "2 3" ""); A+=(4); show "${A[@]}" ${A[@]} "${A[1]}" $A""",
        r"""A=(); E=; show "${A[@]}" $E ${E:-a b} "${E:-a b}" ${E:+no} ${E-no}""",
        r"""A=x; show ${A:+--f "$A y"} "{\"k\": \"$A\"}" '{"k": '"$A"'}'""",
        r"""f() { local A=$1; shift; show "$A" "$@"; }; f a "b c" d""",
        r"""A='"x y" z'; eval "show $A" """,
        'A=x; B=$(cat <<EOF\n  "$A" \\$A \'${A}\' \\"\n  $A\nEOF\n); show "$B"',
        'show a\\\nb "c\\\nd" \\\n  e',
    ],
)
def test_words_are_those_that_bash_makes(script):
    real = ["bash", "-c", "show() { printf '%s\\0' \"$@\"; }\n" + script]
    printed = subprocess.run(real, capture_output=True, text=True, check=True).stdout
    assert commands(script) == [["show", *printed.split("\0")[:-1]]]


@given(st.lists(st.text("ab -=$\"'\\{}#é\n", max_size=6), max_size=4))
def test_quoted_words_come_back_as_they_were(words):
    assert commands(shlex.join(["show", *words])) == [["show", *words]]


@given(st.lists(st.sampled_from([*"$(){}[]\"'`\\ \n;=<&|#a1@", "<<E", "\nE\n", "if ", "eval "])))
def test_no_text_is_a_crash(pieces):
    assert all(commands("".join(pieces)))


def test_many_branches_do_not_multiply():
    branches = "".join(f"if x; then A+=(-a{n}); else A+=(-b{n}); fi\n" for n in range(30))
    shown = [words for words in commands(branches + 'show "${A[@]}"') if words[0] == "show"]
    assert len(shown) <= 60
    assert len({word for words in shown for word in words[1:]}) == 60


def test_a_value_that_keeps_doubling_becomes_unknown():
    assert len(commands("A=x\n" + "A=$A$A\n" * 20 + "show $A")[0][1]) < 1000


def test_endless_calls_are_refused(monkeypatch):
    monkeypatch.setattr("engine_pins.formats.shell.MAX_STEPS", 1000)
    functions = "".join(f"f{n}() {{ {f'f{n + 1}; ' * 9} }}\n" for n in range(9))
    with pytest.raises(InputError, match="steps"):
        commands(functions + "f0")
