from pathlib import Path

import pytest
from support.shared import shared

from engine_pins.findings import InputError
from engine_pins.formats.lock_header import Header, contents_digest, read_header
from engine_pins.formats.locks import lock_changes, parse_lock
from engine_pins.formats.target import Target

HEADER = Header(
    Target("3.12", "x86_64-manylinux_2_28", "cpu"), "a1", "b2", "c3", (("pip", "25.0"),)
)
LOCKS = {
    "lock.txt": """\
app==1.0 \\
    --hash=sha256:aa
lib-x==2.0 ; sys_platform == 'linux' \\
    --hash=sha256:bb \\
    --hash=sha256:cc
    # via app
""",
    "pylock.toml": """\
lock-version = "1.0"
[[packages]]
name = "app"
version = "1.0"
dependencies = [{ name = "lib-x" }]
sdist = { hashes = { sha256 = "aa" } }
[[packages]]
version = "2.0"
name = "Lib_X"
marker = "sys_platform == 'linux'"
wheels = [{ hashes = { sha256 = "cc" } }, { hashes = { sha256 = "bb" } }]
""",
    "uv.lock": """\
version = 1
[[package]]
name = "app"
version = "1.0"
source = { registry = "https://example.test" }
sdist = { hash = "sha256:aa" }
[package.optional-dependencies]
x = [{ name = "lib-x" }]
[[package]]

name = "lib-x"
version = "2.0"
source = { registry = "https://example.test" }
resolution-markers = ["sys_platform == 'linux'"]
wheels = [{ hash = "sha256:bb" }, { hash = "sha256:cc" }]
""",
}


def parse(text, name="lock.txt"):
    return parse_lock(text.encode(), Path(name))


@pytest.mark.parametrize("name", LOCKS)
@pytest.mark.parametrize("renamed", [False, True])
@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-16")])
def test_three_formats_give_one_value(name, renamed, newline, encoding):
    text = HEADER.render() + LOCKS[name]
    lock = parse_lock(
        text.replace("\n", newline).encode(encoding), Path("old" if renamed else name)
    )
    assert lock.header == HEADER
    assert [(str(entry), entry.hashes, entry.via) for entry in lock.entries] == [
        ("app==1.0", ("sha256:aa",), ()),
        ("lib-x==2.0", ("sha256:bb", "sha256:cc"), ("app",)),
    ]
    assert lock.versions(Target("3.12", "linux")) == {"app": "1.0", "lib-x": "2.0"}
    assert lock.versions(Target("3.12", "macos")) == {"app": "1.0"}
    assert "lib" in text.splitlines()[lock.entries[1].line - 1].lower()
    assert contents_digest(lock.entries) == contents_digest(parse(text, name).entries)


@pytest.mark.parametrize(
    ("name", "old", "new", "line", "said"),
    [
        ("pylock.toml", '"1.0"\n[[', '"2.0"\n[[', 1, "lock-version"),
        ("pylock.toml", '"2.0"', "2.10", 9, "wrong type"),
        ("pylock.toml", '"2.0"', '"two"', 9, "Invalid version"),
        ("pylock.toml", "Lib_X", "--lib", 9, "invalid"),
        ("pylock.toml", 'name = "Lib_X"', "", 7, "no 'name'"),
        ("pylock.toml", "sys_platform ==", "(" * 5000, 9, "can't read this package"),
        ("uv.lock", "version = 1", "version = 2", 1, "version = 1"),
        ("uv.lock", 'registry = "https://example.test"', "path = 1", 3, "wrong type"),
        ("uv.lock", "x = [", "<<<<<<< HEAD\nx = [", 8, "conflict markers"),
        ("lock.txt", "lib-x", "=======\nlib-x", 3, "not a requirement"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_damaged_lock_is_refused_at_its_line(name, old, new, line, said):
    with pytest.raises(InputError, match=said) as raised:
        parse(LOCKS[name].replace(old, new), name)
    assert raised.value.problems[0].line == line


def test_a_package_named_version_is_not_toml():
    assert parse("version==1\n").format == "requirements"


def test_real_toml_locks():
    paths = [*shared("corpus").rglob("pylock*.toml"), *shared("corpus").rglob("uv.lock")]
    locks = [parse_lock(path.read_bytes(), path) for path in paths]
    assert {lock.format for lock in locks} == {"pylock", "uv"}
    for lock in locks:
        lines = lock.path.read_text(encoding="utf-8").splitlines()
        assert all(lines[entry.line - 1].lstrip().startswith("name") for entry in lock.entries)


def test_changes_see_versions_and_hashes_but_not_spelling():
    old = parse("a==1\nb==1 --hash=sha256:aa\nc==1 ; os_name == 'nt'\ngone==1\n")
    new = parse('new==1\nC==1;os_name=="nt"  # x\nb==1 --hash=sha256:bb\na==2\n')
    changes = [(item.package, item.old, item.new) for item in lock_changes(old, new, new.path)]
    assert changes == [("a", "1", "2"), ("b", "1", "1"), ("gone", "1", None), ("new", None, "1")]


def test_a_header_holds_many_omitted_packages():
    header = Header(Target(), "a", "b", "c", tuple((f"package-{n}", "1.0+cpu") for n in range(900)))
    assert read_header(header.render()) == header


def test_a_damaged_header_claims_nothing():
    assert read_header(HEADER.render().replace("inputs=", "")) is None
    assert read_header(HEADER.render().replace("3.12", "3.x")).target.python is None
