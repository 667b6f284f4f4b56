import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import assume, given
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


def has_modern_bash():
    probe = ["bash", "-c", "A=x; : ${A@Q}"]
    return shutil.which("bash") and not subprocess.run(probe, capture_output=True).returncode


def commands(script):
    recorder = Recorder()
    Shell(recorder).run(Traced.of_file(script, Path("a.sh")))
    return recorder.commands


@pytest.mark.skipif(not has_modern_bash(), reason="needs bash 4.4 or newer")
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
        r"""A=(1 2 3); A[1]="x y"; A[3]=z; A[0]+=w; show "${A[@]}" "${A[@]:1:2}" "${A[3]}" """,
        r"""f() { show "${@:2}" ${*:1:1} "${@:9}"; }; f a "b c" d""",
        r"""A=("it's" "b c"); eval "show ${A[*]@Q} $(printf '%q ' "${A[@]}")" """,
        r"""A=x; N=A; S="-a  b"; read -ra B <<< "$S"; show ${!N} "${B[@]}" """,
        'show a\\\nb "c\\\nd" \\\n  e',
    ],
)
def test_words_are_those_that_bash_makes(script):
    real = ["bash", "-c", "show() { printf '%s\\0' \"$@\"; }\n" + script]
    printed = subprocess.run(real, capture_output=True, text=True, check=True).stdout
    assert commands(script) == [["show", *printed.split("\0")[:-1]]]


@given(st.lists(st.text("ab -=$\"'\\{}#é\n", max_size=6), max_size=4))
def test_quoted_words_come_back_as_they_were(words):
    # The grammar takes a bare `==` for an operator.
    assume(not any(word.startswith("==") for word in words))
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


def test_one_command_can_not_grow_without_limit():
    shown = commands("A=x\n" + "A=$A$A\n" * 15 + "show " + "$A" * 1000)[0][1]
    assert len(shown) < 100_000


def test_many_large_values_are_refused():
    with pytest.raises(InputError, match="steps"):
        commands("A=x\n" + "A=$A$A\n" * 15 + "".join(f"B{n}=$A\n" for n in range(1000)))


def test_calls_past_the_depth_limit_are_refused_rather_than_dropped():
    with pytest.raises(InputError, match="deep"):
        commands("".join(f"f{n}() {{ f{n + 1}; }}\n" for n in range(40)) + "f0")


def test_endless_calls_are_refused(monkeypatch):
    monkeypatch.setattr("engine_pins.formats.shell.MAX_STEPS", 1000)
    functions = "".join(f"f{n}() {{ {f'f{n + 1}; ' * 9} }}\n" for n in range(9))
    with pytest.raises(InputError, match="steps"):
        commands(functions + "f0")
