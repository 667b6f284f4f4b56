from pathlib import Path

import pytest
import yaml

from engine_pins.findings import InputError
from engine_pins.formats.text import Text, decode
from engine_pins.formats.yaml_nodes import compose, descend, get, line_of, load, scalar

PATH = Path("a.yaml")


@pytest.fixture(autouse=True, params=["libyaml", "python"])
def parser(request, monkeypatch):
    if request.param == "python":
        monkeypatch.delattr(yaml, "CSafeLoader", raising=False)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_marks_are_offsets_into_the_text(encoding):
    text = decode("# é😀\u2028\r\na: 1\r\n---\r\nb: {c: 3.10}".encode(encoding), PATH)
    node = get(compose(text, PATH)[1], "b", "c")
    assert text.content[node.start_mark.index : node.end_mark.index] == scalar(node) == "3.10"
    assert line_of(node) == 4


def test_own_keys_win_over_merged_ones_and_earlier_merges_over_later():
    text = Text("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {x: 3, <<: [*a, *b]}\n")
    assert load(text, PATH)["c"] == {"x": 3, "y": 1, "z": 2}


def test_keys_dates_and_unknown_tags_stay_text():
    text = Text("on: !Ref x\n1: 2026-13-45\nb: [true, ~, 1.5]\n")
    assert load(text, PATH) == {"on": "x", "1": "2026-13-45", "b": [True, None, 1.5]}


def test_an_anchor_may_be_defined_again():
    assert load(Text("[&a 1, *a, &a 2, *a]"), PATH) == [1, 1, 2, 2]


def test_descend_gives_an_aliased_node_once():
    nodes = descend(compose(Text("a: &a [x, y]\nb: *a\nc: z"), PATH))
    assert list(filter(None, map(scalar, nodes))) == ["x", "y", "z"]


def chain(links, width):
    lines = (f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * width)}]\n" for n in range(links))
    return "a0: &a0 x\n" + "".join(lines)


@pytest.mark.parametrize(
    ("content", "line", "words"),
    [
        ("a: 1\nb: [\n", 2, "not valid YAML"),
        ("a: 1\nb: *gone\n", 2, "undefined alias"),
        ("a: 1\nb: \x1b\n", 2, "control character"),
        ("a: &a [*a]", 1, "its own anchor"),
        ("a: 1\n---\nb: 2\n", 3, "one YAML document"),
        pytest.param("[" * 50_000, 1, "nest", id="deep"),
        pytest.param(chain(200, 1), 100, "100 levels", id="deep through aliases"),
        pytest.param(chain(9, 10), 6, "aliases expand", id="wide through aliases"),
        pytest.param(f"a: &a {'x' * 50_000}\nb: [{'*a,' * 50}]", 2, "aliases expand", id="long"),
    ],
)
def test_a_refusal_names_its_line(content, line, words):
    with pytest.raises(InputError, match=words) as caught:
        load(Text(content), PATH)
    assert caught.value.problems[0].line == line
