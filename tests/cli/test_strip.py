import codecs
import os
import re
import subprocess
import sys
import time

import pytest
from click.testing import CliRunner
from support.shared import shared

from engine_pins.cli.main import main

RAY = "corpus/pinterest-ray/python/requirements_compiled.txt"
BASE = """\
# Base pins.
--index-url https://example.test/simple
-f ./wheels
--prefer-binary

click==8.3.2 \\
    --hash=sha256:aa \\
    --hash=sha256:bb
    # via
    #   click-plugins
    #   flask
    # from https://example.test/simple
# Kept for the plugins.
click-plugins==1.1   # odd  spacing
    # via click
Ruamel.YAML==0.17  # via a
uvicorn[standard]==0.30 ; os_name != "nt"  # see [1]
"""
STRIPPED = """\
# Base pins.
--prefer-binary

# Kept for the plugins.
click-plugins==1.1   # odd  spacing
    # via click
uvicorn==0.30 ; os_name != "nt"  # see [1]
click==8.5.0
"""


@pytest.fixture
def strip(project):
    """The bytes that `pins strip base.txt` prints."""

    def run(base, overrides="", repins="", *more):
        project.write({"base.txt": base, "overrides.txt": overrides, "repins.txt": repins})
        named = ["base.txt", "--overrides", "overrides.txt", "--repins", "repins.txt"]
        result = CliRunner().invoke(main, ["strip", "-C", str(project.root), *named, *more])
        assert result.exit_code == 0, result.output
        return result.stdout_bytes

    return run


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [(b"", "utf-8"), (codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_BE, "utf-16-be")],
)
def test_whole_entries_go_and_the_rest_stays_byte_for_byte(strip, newline, mark, encoding):
    base, expected = (mark + t.replace("\n", newline).encode(encoding) for t in (BASE, STRIPPED))
    assert strip(base, "ruamel_yaml>=0.18\nabsent==1\n", "Click[x]==8.5.0  # why\n") == expected


def test_index_options_stay_on_request(strip):
    base = b"--no-index --pre -f wheels\n--extra-index-url \\\n  https://h\n--trusted-host h\na==1"
    assert strip(base) == b"--pre\na==1"
    assert strip(base, "", "", "--keep-index-options") == base


@pytest.mark.parametrize(
    ("override", "left"),
    [
        ("a==3", []),
        ("a==3 ; platform_system == 'Linux'", [b"a==1"]),
        ("a==3 ; python_version < '3.9'", []),
        ("a==3 ; os_name == 'nt'", [b"a==1", b"a==2"]),
    ],
)
def test_an_entry_whose_marker_cannot_overlap_stays(strip, override, left):
    base = "a==1 ; sys_platform == 'darwin'\na==2 ; sys_platform == 'linux'\n"
    assert re.findall(rb"a==\d", strip(base, override)) == left


def test_only_the_brackets_of_extras_go(strip):
    base = "http://[::1]/a.zip#egg=a[x]\nb[x, \\\n y]==1  # [z]\n"
    assert strip(base) == b"http://[::1]/a.zip#egg=a\nb==1  # [z]\n"


@pytest.mark.parametrize("base", [b"a==1", b"a==1 \\", b"a==1 \\\n", b"a==1 \\\n\n"])
def test_a_repin_starts_a_line_of_its_own(strip, base):
    expected = b"a==1 \\\n\nb==2\n" if b"\\" in base else b"a==1\nb==2\n"
    assert strip(base, "", "b==2\n") == expected


def test_an_override_wins_over_a_repin(strip):
    assert strip("a==1\nb==1\n", "a==3\n", "a==2\nb==2 ; os_name == 'nt'\n") == (
        b"b==2 ; os_name == 'nt'\n"
    )


def test_constraints_named_by_an_overrides_file_override_nothing(strip):
    assert strip("a==1\nb==1\n", "-c base.txt\na==2\n") == b"b==1\n"


def test_an_include_that_holds_a_stripped_pin_is_written_out(strip, project):
    project.write(
        {
            "sub/one.txt": b"-c two.txt\r\n-c three.txt\r\nb==1",
            "sub/two.txt": "a==1\nc==1\n",
            "sub/three.txt": "d==1\n",
        }
    )
    base = "-c sub/one.txt\n-c sub/two.txt\ne==1\n"
    assert strip(base, "a==2\n") == b"c==1\nd==1\nb==1\ne==1\n"
    assert strip(base, "e==2\n") == b"-c sub/one.txt\n-c sub/two.txt\n"


def test_includes_still_work_from_another_folder(strip, project):
    project.write({"more.txt": "b==1\n"})
    assert strip("-c more.txt\na==1\n", "a==2\n", "", "-o", "new/deep/out.txt") == b""
    assert project.read("new/deep/out.txt") == "b==1\n"


def test_stripping_in_place_twice_changes_nothing_more(strip, project):
    for base in (BASE, STRIPPED):
        strip(base, "ruamel-yaml", "click==8.5.0", "-o", "base.txt")
        assert project.read("base.txt") == STRIPPED


def test_json_lists_what_went(project):
    project.write({"base.txt": "a==1\nb==1\n", "o.txt": "B==2\n"})
    document = project.json("strip", "base.txt", "--overrides", "o.txt").json
    assert document["stripped"] == [
        {"package": "b", "entry": "b==1", "path": "base.txt", "line": 2}
    ]
    assert document["text"] == "a==1\n"
    assert project.json("strip", "base.txt", "-o", "out.txt").json["written"] == ["out.txt"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("gone.txt -o out.txt", "gone.txt: error[bad-input] no such file"),
        ("broken.txt -o out.txt", "broken.txt:2: error[bad-input]"),
        ("base.txt --repins broken.txt -o out.txt", "broken.txt:2: error[bad-input]"),
        ("base.txt --overrides out.txt -o out.txt", "would overwrite this input"),
        ("base.txt -o base.txt/below", "base.txt/below: error[bad-input]"),
    ],
)
def test_bad_input_changes_nothing(project, arguments, said):
    project.write({"base.txt": "a==1\n", "broken.txt": "a==1\nb=2\n", "out.txt": "old==1\n"})
    before = project.snapshot()
    run = project.pins("strip", *arguments.split())
    assert (run.code, run.stdout) == (2, "")
    assert said in run.stderr
    assert project.snapshot() == before


def test_it_reads_no_configuration(project):
    project.write({"depsets/broken.toml": "[[[", "base.txt": "a==1\n"})
    assert project.pins("strip", "base.txt").stdout == "a==1\n"


def test_rays_whole_constraints_file(strip):
    data = shared(RAY).read_bytes()
    blocks = re.split(rb"(?m)^(?=[^ ])", data)
    gone = (b"--extra-index-url", b"--find-links", b"click==", b"pandas==", b"hyperopt @")
    kept = [block for block in blocks if not block.startswith(gone)]
    assert len(blocks) - len(kept) == len(gone)
    output = strip(data, "Pandas==2.2\nhyperopt\ngrpcio ; sys_platform == 'darwin'", "click==8.5.0")
    assert output == b"".join(kept) + b"click==8.5.0\n"
    assert strip(data, "", "", "--keep-index-options") == data


def test_rays_file_needs_none_of_the_slow_imports(project):
    project.write({"o.txt": "click==8.5.0\npandas==2.2.0\n"})
    arguments = ("strip", shared(RAY), "--overrides", "o.txt", "-o", "out.txt")
    imports = project.pins(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "engine_pins.formats.strip" in imports
    assert not re.search(r"\| +(packaging|json|tomllib|rich|requests)", imports)


def test_many_copies_at_once_never_show_a_partial_file(project):
    expected = "".join(f"p{n}==1\n" for n in range(2000))
    project.write({"base.txt": f"a==1\n{expected}", "o.txt": "a==2\n"})
    arguments = ["strip", "base.txt", "--overrides", "o.txt", "-o", "new/out.txt"]
    command = [sys.executable, "-m", "engine_pins", *arguments]
    copies = [subprocess.Popen(command, cwd=project.root) for _ in range(8)]
    while any(copy.poll() is None for copy in copies):
        if (project.root / "new/out.txt").exists():
            assert project.read("new/out.txt") == expected
        time.sleep(0.001)
    assert [copy.wait() for copy in copies] == [0] * 8
    assert project.read("new/out.txt") == expected
    assert os.listdir(project.root / "new") == ["out.txt"]
