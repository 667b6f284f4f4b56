import codecs
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.markers import Marker
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from engine_pins.findings import InputError
from engine_pins.formats.requirements import (
    MAX_LINES,
    MAX_PROBLEMS,
    parse_entry,
    parse_requirements,
    read_requirements,
)
from engine_pins.formats.text import MAX_FILE_BYTES, Edit

PATH = Path("/project/requirements.txt")
ENCODINGS = [
    (b"", "utf-8"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
]
NEWLINES = ["\n", "\r\n", "\r"]
ENTRIES = [
    "click==8.3.2\n",
    "  Fast_API [standard] >= 0.1 , < 2  # café 挎 👩\n",
    "a==1 \\\n    --hash=sha256:aa \\\n    --hash=sha256:bb\n",
    "b ; python_version < '3.12'\n",
    "-e ./local[dev]\n",
    "c @ https://example.test/c.zip#sha256=aa\n",
]
OTHER_LINES = ["\n", " \t\n", "# a comment \\\n", "    # via a\n", "--pre\n", "not a requirement\n"]


def parse(text):
    return parse_requirements(text if isinstance(text, bytes) else text.encode(), PATH)


def only(text):
    (entry,) = parse(text).valid().entries
    return entry


def meaning(file):
    return [entry._replace(start=0, end=0, block_end=0, options="") for entry in file.entries]


saved_files = st.tuples(
    st.lists(st.sampled_from(ENTRIES + OTHER_LINES), max_size=8),
    st.sampled_from(NEWLINES),
    st.sampled_from(ENCODINGS),
)


def save(lines, newline, encoding):
    return encoding[0] + "".join(lines).replace("\n", newline).encode(encoding[1])


@given(st.sampled_from([b"", b"# coding: cp932\n", b"# coding: utf-8-sig\n"]), st.binary())
def test_any_bytes_come_back_unchanged_or_are_refused(declaration, rest):
    try:
        file = parse(declaration + rest)
    except InputError:
        assert b"\0" in rest or rest.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    else:
        assert file.text.edited([]) == declaration + rest


@given(saved_files)
def test_a_file_means_the_same_however_it_was_saved(saved):
    file, clean = parse(save(*saved)), parse("".join(saved[0]).removesuffix("\n"))
    assert file.text.encode() == save(*saved)
    assert meaning(file) == meaning(clean)
    assert [entry.hashes for entry in file.entries] == [entry.hashes for entry in clean.entries]
    assert file.problems == clean.problems


@given(saved_files)
def test_an_edit_touches_only_its_own_characters(saved):
    lines, newline, encoding = saved
    file = parse(save(*saved))
    places = [number for number, line in enumerate(lines) if line in ENTRIES]
    for place, entry in zip(places, file.entries, strict=True):
        edited = file.text.edited([Edit(entry.start, entry.end, f"new==2{newline}")])
        assert edited == save([*lines[:place], "new==2\n", *lines[place + 1 :]], newline, encoding)
        assert entry.line == "".join(lines[:place]).count("\n") + 1


def joined(*parts):
    return st.tuples(*(st.sampled_from(p) if isinstance(p, list) else p for p in parts)).map(
        "".join
    )


clauses = joined(
    ["==", "==", "==", ">=", ">=", "<", "!=", "~=", "===", "="],
    ["1", "2.6.0", "1.0rc1", "1.post2", "1.dev3", "2.6+cpu", "1.*", "01.2", "1.", "1\u0661"],
)
comparisons = joined(
    ["python_version", "sys_platform", "os_name", "platform_machine", "extra", "typo"],
    [" == ", " < ", " != ", " = ", " ! ", " in ", "=="],
    ['"3.9"', "'linux'", "'3.*'", "\"mixed'", "'a and b'"],
)
markers = st.recursive(
    comparisons,
    lambda inner: joined(["", "("], inner, [" and ", " or ", " && ", " "], inner, ["", ")"]),
    max_leaves=4,
)
lines = joined(
    ["a", "Py_Spy.x", "a-", "9"],
    ["", "", "[b]", "[b-c]", "[B,a]", "[]", "[b.c]"],
    st.lists(clauses, max_size=3).map(",".join) | st.just(" @ git+https://example.test/a@v1"),
    st.just("") | joined([";", " ; ", "; "], markers),
)


@given(st.lists(lines, min_size=4, max_size=4))
def test_the_fast_pattern_agrees_with_packaging(lines):
    for line in lines:
        try:
            expected = Requirement(re.sub(r"(@ \S+); ", r"\1 ; ", line))  # As uv reads it.
        except InvalidRequirement:
            assert parse(line).problems, line
            continue
        entry = only(line)
        assert entry.name == canonicalize_name(expected.name)
        assert set(entry.extras) == set(map(canonicalize_name, expected.extras))
        assert SpecifierSet(entry.specifier) == expected.specifier
        assert (entry.marker and Marker(entry.marker)) == expected.marker
        assert entry.url == expected.url


@pytest.mark.parametrize(
    ("line", "name", "extras", "url", "editable"),
    [
        ("-e .", "", (), ".", True),
        ("-e.[dev,Test]", "", ("dev", "test"), ".", True),
        ('--editable="./my project"', "", (), "./my project", True),
        (
            "-e git+ssh://git@h/a.git#egg=A_b[c]",
            "a-b",
            ("c",),
            "git+ssh://git@h/a.git#egg=A_b",
            True,
        ),
        ("bzr+lp:Project#egg=Project", "project", (), "bzr+lp:Project#egg=Project", False),
        (
            "dist/My_Pkg-1.0-py3-none-any.whl[x]",
            "my-pkg",
            ("x",),
            "dist/My_Pkg-1.0-py3-none-any.whl",
            False,
        ),
        ("C:\\wheels\\a-1-py3-none-any.whl", "a", (), "C:\\wheels\\a-1-py3-none-any.whl", False),
        ("a-1.0.tar.gz", "", (), "a-1.0.tar.gz", False),
        ("https://h/a;b.zip ; os_name == 'nt'", "", (), "https://h/a;b.zip", False),
        ("a[b]@file:///a", "a", ("b",), "file:///a", False),
    ],
)
def test_urls_and_paths(line, name, extras, url, editable):
    entry = only(line)
    assert (entry.name, entry.extras, entry.url, entry.editable) == (name, extras, url, editable)


def test_options_in_every_spelling():
    text = (
        "-ihttps://a\n--extra=https://b --pre\n-f 'my wheels'\n--no-bin \\\n :all:\n-c base.txt\n"
    )
    assert [(option.line, option.name, option.value) for option in parse(text).valid().options] == [
        (1, "--index-url", "https://a"),
        (2, "--extra-index-url", "https://b"),
        (2, "--pre", None),
        (3, "--find-links", "my wheels"),
        (4, "--no-binary", ":all:"),
        (6, "--constraint", "base.txt"),
    ]


def test_variables_expand_but_a_url_keeps_its_secret_out(monkeypatch):
    monkeypatch.setenv("VERSION", "1.2")
    monkeypatch.setenv("TOKEN", "hunter2")
    file = parse("a==${VERSION}\nb @ https://${TOKEN}@h/b.zip\n-i https://${TOKEN}@h/$VERSION\n")
    assert [str(entry) for entry in file.entries] == ["a==1.2", "b @ https://${TOKEN}@h/b.zip"]
    assert file.options[0].value == "https://hunter2@h/$VERSION"
    assert "hunter2" not in str(file.options[0])


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"# -*- coding: latin-1 -*-\na  # caf\xe9\n", "caf\ufffd"),
        (b"#!/bin/pip\n# coding=cp1251\na  # slow \xe4\xe0\n", "slow \ufffd\ufffd"),
        ("# encoding: tiktoken\n\na  # café\n".encode(), "café"),
        (b"a  # caf\xe9\n", "caf\ufffd"),
    ],
)
def test_coding_comments_and_stray_bytes(data, reason):
    assert only(data).reason == reason
    assert parse(data).text.encode() == data


@pytest.mark.parametrize(
    "data",
    [
        "a==1\n".encode("utf-32"),
        "a==1\n".encode("utf-16-le"),
        "a==1\n".encode("utf-16")[:-1],
        "a==1 # \ud8d8".encode("utf-16", "surrogatepass"),
    ],
)
def test_an_encoding_that_cannot_be_kept_is_named(data):
    with pytest.raises(InputError, match="UTF-16"):
        parse(data)


def test_a_stray_byte_from_another_file_leaves_utf_16_valid():
    assert parse("a\n".encode("utf-16")).text.encode("caf\udce9").decode("utf-16") == "caf\ufffd"


def test_joined_files_and_pasted_spaces():
    file = parse("a==1\n\ufeffb\u00a0==\u00a02\u00a0# why\n").valid()
    assert [(str(entry), entry.reason) for entry in file.entries] == [
        ("a==1", None),
        ("b==2", "why"),
    ]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("torch=2.6.0", "write `==`"),
        ("a==${UNSET_VERSION}", "set the variable UNSET_VERSION"),
        ("<<<<<<< HEAD", "finish the merge"),
        ("--index-uri x", "did you mean `--index-url`"),
        ("--no x", "not an option"),
        ("-r", "needs a value"),
        ("--pre=1", "takes no value"),
        ("--pre torch", "a line of its own"),
        ("--pre -e .", "must start its line"),
        ("--edible .", "not an option"),
        ("a --hash=crc:aa", "sha256:HEX"),
        ("a --hash=sha256:aa--hash=sha256:bb", "sha256:HEX"),
        ("-f 'open", "quote is not closed"),
        ("a_==1", "can't end in `_`"),
        ("a[b_]", "can't end in `_`"),
        ("pip install https://h/a.zip", "neither a requirement nor a URL"),
        ("a[b https://h/a]>=1", "neither a requirement nor a URL"),
        ("a ; python_version", "not a requirement"),
    ],
)
def test_a_broken_line_is_named_and_the_rest_is_read(line, said):
    file = parse(f"good \\\n ==1\n{line}\nlast\n")
    (problem,) = file.problems
    assert (problem.path, problem.line) == (PATH, 3)
    assert said in f"{problem.message} {problem.hint}"
    assert [entry.name for entry in file.entries] == ["good", "last"]


@pytest.mark.parametrize(
    "line",
    [
        "a b @ https://me:hunter2@h/a.zip",
        f"a b @ https://me:hunter2{'x' * 200}@h/a.zip",
        "a b @ https:/me:hunter2@h/a.zip",
        "a b @ https://h/a.zip?token=hunter2",
        "--index-url https://me:my hunter2@h/simple",
        "--index-url=x https://me:hunter2@h/simple",
        "--index-url:https://me:hunter2@h/simple",
        "a --hash=${SECRET}",
        "a --hash=sha256:aa ${SECRET}",
        "a ${SECRET}",
    ],
)
def test_a_broken_line_shows_no_credential(line, monkeypatch):
    monkeypatch.setenv("SECRET", "hunter2")
    (problem,) = parse(line).problems
    assert "hunter2" not in f"{problem.message} {problem.hint}"


def test_an_entry_inside_another_format_is_never_an_option():
    with pytest.raises(InputError, match="is an option, not a requirement"):
        parse_entry("--index-url https://h/simple", PATH, 4)


@pytest.mark.parametrize(
    ("start", "repeated", "end"),
    [
        ("a", " ", "b"),
        ("a", "[", ""),
        ("./", "[", ""),
        ("./", "a-", ""),
        ("a;", "(", ""),
        ("a\\", " ", "b"),
        ("a # ", "pins: ignore[", ""),
        ("a # from ", "/", " x y"),
        ("a # ", "-*", ""),
    ],
)
def test_a_very_long_line_is_one_entry_or_one_short_problem(start, repeated, end):
    """A pattern that takes quadratic time would need many minutes for one of these."""
    file = parse(start + repeated * (400_000 // len(repeated)) + end)
    assert len(file.entries) + len(file.problems) == 1
    assert all(len(problem.message) < 400 for problem in file.problems)


def test_limits(tmp_path):
    with (tmp_path / "big.txt").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="over the limit of 32 MB"):
        read_requirements(tmp_path / "big.txt")
    with pytest.raises(InputError, match="over the limit of 500,000 lines"):
        parse("a\n" * (MAX_LINES + 1))
    with pytest.raises(InputError, match="over the limit of 500,000 characters"):
        parse("a" + ">=1," * 200_000)
    *listed, last = parse("not a requirement\n" * 100_000).problems
    assert (len(listed), last.message) == (MAX_PROBLEMS, "too many broken lines: stopped reading")


@pytest.mark.parametrize(
    ("data", "said"),
    [("a==1\n".encode("utf-16-le"), "NUL byte"), (codecs.BOM_UTF16_LE + b"a", "not valid UTF-16")],
)
def test_what_is_not_text_is_refused(data, said):
    with pytest.raises(InputError, match=said):
        parse(data)
