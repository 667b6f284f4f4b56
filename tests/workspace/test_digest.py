from types import SimpleNamespace

import pytest

from engine_pins.formats.lock_header import Header, contents_digest
from engine_pins.workspace.digest import inputs_digest, is_current, sources_digest
from engine_pins.workspace.discover import load_workspace
from engine_pins.workspace.files import Files
from engine_pins.workspace.inputs import Inputs, read_inputs
from engine_pins.workspace.model import IndexSpec

CONFIG = "depsets/pins.toml"
FILES = {
    CONFIG: """\
[depsets.base]
requirements = ["base.in"]
output = "base.txt"
[depsets.app]
extends = ["base"]
python = "3.12"
exclude-newer = 2026-09-15
requirements = ["app.in"]
constraints = ["constraints.txt"]
bounds = ["bounds.txt"]
repins = ["repins.txt"]
overrides = ["overrides.txt"]
omit = ["pip"]
indexes = [{ url = "https://me:secret@example.test/cpu?token=old", packages = ["torch"] }]
output = "app.txt"
""",
    "base.in": "lib\n",
    "base.txt": "lib==1\n",
    "app.in": "app-x[a,b]>=1,<3\ntorch ; os_name == 'posix'\n",
    "constraints.txt": "lib==1\ntorch==2\nclick==7\npip==25\nelsewhere==1\n",
    "bounds.txt": "lib<5\n",
    "repins.txt": "click==8\n",
    "overrides.txt": "torch==1\n",
    "app.txt": "app-x==1 --hash=sha256:aa\nclick==8\nlib==1\ntorch==1\n",
}


def read(project):
    files = Files(project.root)
    spec = load_workspace(files).locks[-1]
    return spec, read_inputs(spec, files), files


@pytest.fixture
def current_after(project):
    """Whether a freshly stamped lock is still current after one replacement in one file."""
    spec, inputs, files = read(project.write(FILES))
    lock = files.lock(spec.output)
    digests = inputs_digest(spec, inputs, files, lock), contents_digest(lock.entries)
    project.write({"app.txt": Header(spec.target, *digests).render() + FILES["app.txt"]})

    def edit(name, old, new):
        assert old in project.read(name)
        project.write({name: project.read(name).replace(old, new).encode()})
        return is_current(*read(project))

    return edit


@pytest.mark.parametrize(
    "edit",
    [
        ("app.in", "\n", "  # a comment\r\n\r\n"),
        ("app.in", "app-x[a,b]>=1,<3", "App_X [B, a] <3, >=1"),
        ("app.in", " ; os_name == 'posix'", ';os_name=="posix"'),
        ("app.in", FILES["app.in"], "torch ; os_name == 'posix'\napp-x[a,b]>=1,<3"),
        ("app.in", "app-x", "-r base.in\napp-x"),
        ("constraints.txt", "elsewhere==1", "elsewhere==2\nanother==1"),
        ("constraints.txt", "torch==2\nclick==7", "torch==3\nclick==6"),
        ("constraints.txt", "lib==1", "--index-url https://example.test\nlib[x]==1  # why"),
        (CONFIG, "\n", "  # a comment\r\n"),
        (CONFIG, "2026-09-15", '"2026-09-15T00:00:00Z"'),
        (CONFIG, "me:secret@", ""),
        (CONFIG, "token=old", "token=new"),
        ("app.txt", "\n", "\r\n"),
        ("app.txt", "click==8\nlib==1", "lib==1\n    # via app-x\nclick==8"),
    ],
)
def test_spelling_and_limits_on_other_packages_do_not_count(current_after, edit):
    assert current_after(*edit)


@pytest.mark.parametrize(
    "edit",
    [
        ("app.in", "<3", "<4"),
        ("app.in", "[a,b]", "[a]"),
        ("app.in", "posix", "nt"),
        ("app.in", "app-x", "--pre\napp-x"),
        ("base.in", "lib", "lib\nnew"),
        ("base.txt", "lib==1", "lib==2"),
        ("constraints.txt", "lib==1", "lib==2"),
        ("constraints.txt", "pip==25", "pip==26"),
        ("constraints.txt", "elsewhere", "app-x"),
        ("bounds.txt", "<5", "<6"),
        ("repins.txt", "8", "9"),
        ("overrides.txt", "1", "1.1"),
        (CONFIG, "3.12", "3.13"),
        (CONFIG, "09-15", "09-16"),
        (CONFIG, "/cpu", "/cu130"),
        (CONFIG, '["torch"]', '["torch", "lib"]'),
        (CONFIG, '["pip"]', "[]"),
        (CONFIG, "omit", "hashes = false\nomit"),
        (CONFIG, "omit", 'platform = "macos"\nomit'),
        (CONFIG, "omit", 'accelerator = "cpu"\nomit'),
        (CONFIG, "omit", 'uv-args = ["--no-build"]\nomit'),
        ("app.txt", "app-x==1", "app-x==2"),
        ("app.txt", "sha256:aa", "sha256:bb"),
        ("app.txt", "# pins-digest", "# digest"),
    ],
)
def test_every_change_of_meaning_counts(current_after, edit):
    assert not current_after(*edit)


def test_the_folder_does_not_count(current_after, project):
    project.root = project.root.rename(project.root.with_name("moved"))
    assert is_current(*read(project))


def test_the_sources_digest_follows_the_indexes_alone(project):
    def after(files):
        return sources_digest(*read(project.write(files))[:2])

    first = after(FILES)
    assert after({"app.in": "other\n"}) == first
    assert after({"app.in": "--extra-index-url https://example.test\n"}) != first
    assert after({**FILES, CONFIG: FILES[CONFIG].replace("/cpu", "/cu130")}) != first


def test_the_digests_of_released_locks_never_change(project):
    """Users have these in their locks. Other values would make every stored lock stale."""
    lock = FILES["app.txt"] + "loop==1 ; sys_platform != 'win32' \\\n    --hash=sha256:bb\n"
    files = Files(project.write({**FILES, "app.txt": lock}).root)
    spec = load_workspace(files).locks[-1]
    inputs, stored = read_inputs(spec, files), files.lock(spec.output)

    assert (
        inputs_digest(spec, inputs, files, stored),
        contents_digest(stored.entries),
        sources_digest(spec, inputs),
    ) == ("7d74685c6916b621", "6e3f80109c5cef05", "7eb4c66c")


@pytest.mark.parametrize(
    ("url", "stored"),
    [
        ("${URL}", "15554b77"),
        ("${URL}/simple/", "bbd3f2ed"),
        ("https://u:${T}@h/simple/", "9cd0d1d7"),
        ("https://a:p@ss@h/x?token=1", "d4efaa3b"),
        ("https://h/a@b/", "1fcc4cda"),
    ],
)
def test_the_digest_of_an_index_is_the_one_that_stored_locks_have(url, stored):
    assert sources_digest(SimpleNamespace(indexes=[IndexSpec(url, ("a",))]), Inputs()) == stored
