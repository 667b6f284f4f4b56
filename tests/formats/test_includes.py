import pytest

from engine_pins.findings import InputError
from engine_pins.formats.includes import MAX_INCLUDE_DEPTH, flatten
from engine_pins.formats.requirements import read_requirements


def flat(project, files):
    return flatten(project.write(files).root / "top.txt", read_requirements)


def test_includes_are_relative_to_the_including_file(project):
    result = flat(
        project,
        {
            "top.txt": f"a\n-r sub\\one.txt\n-r {(project.root / 'sub/two.txt').as_uri()}\n",
            "sub/one.txt": "b\n--pre\n-r two.txt\n-c ../base.txt\n",
            "sub/two.txt": "c\n",
            "base.txt": "d==1\n--no-index\n-r more.txt\n",
            "more.txt": "e==1\n",
        },
    )
    assert [entry.name for entry in result.entries] == ["a", "b", "c"]
    assert [entry.name for entry in result.constraints] == ["d", "e"]
    assert [str(option) for option in result.options] == ["--pre"]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("-r top.txt", "include each other: top.txt -> one.txt -> top.txt"),
        ("-c gone.txt", "no such file: gone.txt"),
        ("-r .", "a folder"),
        ("-r https://example.test/a.txt", "remote file"),
        ("-r file://[", "remote file"),
        ("a b", "not a requirement"),
    ],
)
def test_a_bad_include_is_named_at_its_line(project, line, said):
    with pytest.raises(InputError, match=said) as raised:
        flat(project, {"top.txt": "-r one.txt\n", "one.txt": f"a\n{line}\n"})
    (problem,) = raised.value.problems
    assert (problem.path.name, problem.line) == ("one.txt", 2)


def test_depth_is_limited_and_a_file_named_twice_is_read_once(project):
    def chain(depth):
        files = {f"{n}.txt": f"-r {n + 1}.txt\n" * 2 for n in range(2, depth)}
        return {"top.txt": "-r 2.txt\n", **files, f"{depth}.txt": "a\n"}

    assert len(flat(project, chain(MAX_INCLUDE_DEPTH)).entries) == 1
    with pytest.raises(InputError, match="deeper than the limit of 32"):
        flat(project, chain(MAX_INCLUDE_DEPTH + 1))
