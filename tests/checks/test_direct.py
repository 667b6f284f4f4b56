"""Extras, git tags and local folders in the locks of other tools, and lines that uv refuses."""

import pytest
from support.other_tools import uv, uv_header

PROJECT = '[project]\nname = "{}"\nversion = "1"\ndependencies = {}\n'
HASH = "--hash=sha256:" + "ab" * 32
COMMIT = "a" * 40


def unchecked(run):
    return " ".join(item["what"] for item in run.json["unchecked"])


@pytest.mark.parametrize("output", ["a.txt", "pylock.toml"])
def test_a_new_extra_is_listed_and_then_found_by_deep(project, index, pins, output):
    index.add("web", "1.0", ["forms; extra == 'full'"], extras=["full"])
    uv(project.write({"a.in": "web\n"}).root, f"pip compile a.in -o {output}")
    assert "web" not in unchecked(pins("check"))
    project.write({"a.in": "web[full]\n"})
    assert "web[full]" in unchecked(pins("check"))
    deep = pins("check", "--deep")
    assert deep.codes == ["missing-dependency"] and "web[full]" not in unchecked(deep)


def test_deep_sees_an_extra_that_is_no_longer_asked_for(project, index, pins):
    index.add("web", "1.0", ["forms; extra == 'full'"], extras=["full"])
    index.add("forms", "1.0")
    uv(project.write({"a.in": "web[full]\n"}).root, "pip compile a.in -o a.txt")
    assert pins("check", "--deep").codes == []
    project.write({"a.in": "web\n"})
    assert [it["package"] for it in pins("check", "--deep").findings] == ["forms"]


@pytest.mark.parametrize(("output", "offline"), [("a.txt", []), ("pylock.toml", ["stale-lock"])])
def test_a_changed_tag_is_seen(project, pins, git, tmp_path, output, offline):
    repository = project.write({"../one/pyproject.toml": PROJECT.format("one", [])}).root / "../one"
    git("init", cwd=repository)
    git("add", ".", cwd=repository)
    for tag in ("v1", "v2"):
        git("commit", "--allow-empty", "-m", tag, cwd=repository)
        git("tag", "-a", "-m", tag, tag, cwd=repository)
    line = f"one @ git+{(tmp_path / 'one').as_uri()}@"
    uv(project.write({"a.in": line + "v1"}).root, f"pip compile a.in -o {output}")
    assert pins("check").codes == pins("check", "--deep").codes == []
    project.write({"a.in": line + "v2"})
    run = pins("check")
    assert run.codes == offline and (offline or "@v2" in unchecked(run))
    assert pins("check", "--deep").codes == ["stale-lock"]


@pytest.mark.parametrize(
    ("wanted", "locked", "is_stale"),
    [
        ("v2", "v1", True),
        ("v1", "v1", False),
        ("aaaaaaa", COMMIT, False),
        ("aaaaaab", COMMIT, True),
        ("20260101", COMMIT, False),
    ],
)
def test_a_revision_is_compared_where_the_lock_tells(project, pins, wanted, locked, is_stale):
    url = "lib @ git+https://h.example/lib@"
    lock = f"{uv_header('a.in -o a.txt')}{url}{locked}\n    # via -r a.in\n"
    project.write({"a.in": url + wanted, "a.txt": lock})
    assert pins("check").codes == ["stale-lock"] * is_stale


@pytest.mark.parametrize("output", ["a.txt", "locks/pylock.toml", "native"])
def test_local_folders_and_what_they_declare_are_followed(project, index, pins, output):
    index.add("lib", "1.0")
    files = {f"{name}/pyproject.toml": PROJECT.format(name, ["lib"]) for name in ("one", "two")}
    project.write({"a.in": "./one\n", "locks/.keep": "", **files})
    if output == "native":
        config = '[depsets.a]\nrequirements = ["a.in"]\noutput = "a.txt"\nhashes = false\n'
        project.write({"depsets/a.toml": config})
        assert pins("compile").code == 0
    else:
        uv(project.root, f"pip compile a.in -o {output}")
    assert pins("check").codes == []
    for edit in (
        {"a.in": "./one\n./two\n"},
        {"a.in": "./two\n"},
        {"one/pyproject.toml": PROJECT.format("one", ["lib>1"])},
        {"one/pyproject.toml": PROJECT.format("one", ["lib", "six"])},
    ):
        project.write({"a.in": "./one\n", **files, **edit})
        assert set(pins("check").codes) == {"stale-lock"}, edit


def test_a_marker_may_follow_a_url_without_a_space_as_in_uv(project, pins):
    line = "lib @ git+https://h.example/lib@aaaaaaa; os_name == 'posix'"
    lock = f"lib @ git+https://h.example/lib@{COMMIT}\n    # via -r a.in\n"
    project.write({"a.in": line, "a.txt": uv_header("a.in -o a.txt") + lock})
    assert pins("check").codes == []


def test_a_path_that_pip_compile_made_absolute_elsewhere_is_the_same(project, pins):
    lock = "-e file:///home/ann/app/sub\n    # via -r a.in\n"
    project.write({"a.in": "-e ./sub\n", "a.txt": uv_header("a.in -o a.txt") + lock})
    assert pins("check").codes == []


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (f"lib==1.0 \\\n    {HASH}\n    {HASH}\n", 3, "belongs to no requirement"),
        (f"lib==1.0\n    {HASH}\nsix==1 \\\n    {HASH}\n", 2, "belongs to no requirement"),
        (f"lib==1.0 \\ \n    {HASH}\n", 1, "a space follows the backslash"),
        (f"lib==1.0 \\\n\u00a0\u00a0{HASH}\n", 2, "U+00A0"),
        ("lib==1.0\u200b\n", 1, "U+200B"),
        ("six==1\nmy\u2013lib==1.0\n", 2, "U+2013"),
    ],
)
def test_a_line_that_uv_refuses_is_named(project, pins, text, line, words):
    project.write({"lock.txt": text.encode()})
    [finding] = pins("check", "lock.txt").findings
    assert (finding["severity"], finding["line"]) == ("error", line) and words in finding["message"]


@pytest.mark.parametrize(
    "line",
    [
        *("lib==\u00a01.0", "lib\u2009>=1", "lib\u00a0", "lib # a\u00a0\u2013 b"),
        *("\u00a0lib", "lib\u00a0# why", "lib\u200b", "lib\u22651", "lib; os_name!=\u201cx\u201d"),
    ],
)
def test_a_pasted_character_passes_exactly_where_uv_takes_it(project, index, pins, line):
    index.add("lib", "1.0")
    uv(project.write({"a.in": "lib\n"}).root, "pip compile a.in -o a.txt")
    project.write({"a.in": line})
    run = pins("check")
    if run.code == 0:
        uv(project.root, "pip compile a.in")
    else:
        assert "U+" in run.findings[0]["message"]
        with pytest.raises(AssertionError):
            uv(project.root, "pip compile a.in")


@pytest.mark.parametrize("kind", ["compiled", "uv"])
def test_a_pasted_space_after_the_operator_stops_no_bump(project, index, pins, kind):
    index.add("vllm", "1.0")
    index.add("vllm", "2.0")
    line = "vllm==\u00a01.0"
    project.write({"a.in": line, "requirements-other.txt": line})
    if kind == "uv":
        uv(project.write({"pyproject.toml": PROJECT.format("a", f'["{line}"]')}).root, "lock")
    else:
        uv(project.root, "pip compile a.in -o a.txt")
    assert pins("check").codes == []
    assert pins("bump", "vllm", "2.0", "--no-scan").codes == []
    for name in ("requirements-other.txt", "pyproject.toml" if kind == "uv" else "a.in"):
        assert "vllm==2.0" in "".join(project.read(name).split())
    assert pins("check").codes == []


def test_a_marker_that_no_system_meets_drops_a_package_on_purpose(native, index, pins):
    index.add("app", "1.0", ["lib"])
    for platform, codes in (("never", []), ("win32", ["override-breaks-requirement"])):
        native({"overrides.txt": f"lib; sys_platform == '{platform}'\n", "lock.txt": "app==1.0\n"})
        assert pins("check", "--deep").codes == codes


def test_a_hash_is_taken_from_the_file_where_the_index_lists_none(native, index, pins):
    file = index.add("app", "1.0")
    right, file.sha256 = file.sha256, None
    for digest, codes in ((right, []), ("0" * 64, ["hash-mismatch"])):
        native({"lock.txt": f"app==1.0 --hash=sha256:{digest}\n    # via -r app.in\n"})
        run = pins("check", "--deep")
        assert (run.codes, run.json["unchecked"]) == (codes, [])


def test_a_finding_spans_its_requirement(native, pins):
    native({"bounds.txt": b"\n  Lib >=1, <2  # lib 2 leaks\n"})
    [it] = pins("check").findings
    assert (it["subject"], it["line"], it["column"], it["end_column"]) == ("lib", 2, 3, 14)
