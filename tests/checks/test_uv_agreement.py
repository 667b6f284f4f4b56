"""`pins check` against `uv lock --check`, on a project that is edited at random.

AGREEMENT_SEEDS=0-200 runs it wide.
"""

import copy
import os
import random
import subprocess
import sys
from importlib.metadata import version

import pytest
import tomlkit
from packaging.version import Version
from support.loopback import LoopbackIndex
from uv import find_uv_bin

FIRST, LAST = map(int, os.environ.get("AGREEMENT_SEEDS", "0-1").split("-"))
STEPS = 30

NAMES = ["lib", "Lib", "tool", "top", "web", "rare"]
RANGES = ["", "", ">=1", ">=1.0", ">=1,<3", "<3, >=1.0", "<2", "==1.0", "==1", "~=1.0", "!=2.0"]
MARKERS = [
    *[""] * 6,
    "sys_platform == 'linux'",
    "platform_system == 'Linux'",
    'sys_platform != "linux"',
    "os_name == 'nt' or platform_machine == 'arm64'",
    "python_version >= '3.12'",
    "python_version > '3.11'",
    "python_full_version < '3.12.2' and sys_platform == 'win32'",
    "python_version >= '3.8'",
    "python_version < '3.9'",
    "sys_platform == 'never'",
]
PYTHONS = [">=3.11", ">=3.11.0", ">=3.10", ">=3.11,<4", "~=3.11", ">=3.10,<3.99", ">=3.9,!=3.10.*"]
CUTOFFS = ["2026-06-01", "2026-07-01T00:00:00Z", "2026-05-01T00:00:00Z", "7 days", "P7D", "1 week"]
EXTRAS, GROUPS = ["a", "B_b", "c"], ["dev", "Lint", "docs"]


class Editor:
    """Holds the files as values. Each `edit_` method makes one random change to them."""

    def __init__(self, seed, urls):
        self.random, self.urls = random.Random(seed), urls
        self.pick = self.random.choice
        self.files = {
            f"{folder}pyproject.toml": {"project": {"name": name, "version": "1.0"}}
            for folder, name in (
                ("", "demo"),
                ("packages/one/", "one"),
                ("packages/two/", "two"),
                ("vendor/local/", "local"),
            )
        }
        self.root["project"]["requires-python"] = ">=3.11"
        self.root["project"]["dependencies"] = ["lib", "top"]
        self.variables = {}
        if seed % 2:
            self.uv(self.root)["workspace"] = {"members": ["packages/*"]}
        if seed % 8 == 7:
            self.files["packages/one/pyproject.toml"]["project"]["requires-python"] = ">=3.11"
            self.files["packages/two/pyproject.toml"]["project"]["requires-python"] = ">=3.11"
            del self.root["project"]

    def edit(self):
        names = [name for name in dir(self) if name.startswith("edit_")]
        name = self.pick([*names, *["edit_requirement", "edit_source"] * 3])
        getattr(self, name)()
        return name

    @property
    def root(self):
        return self.files["pyproject.toml"]

    def any_project(self):
        projects = [file for file in (self.root, *self.files.values()) if "project" in file]
        return self.pick(projects)

    def uv(self, file):
        return file.setdefault("tool", {}).setdefault("uv", {})

    def requirement(self):
        text = self.pick(NAMES) + self.pick(["", "", "", "[full]"]) + self.pick(RANGES)
        return f"{text} ; {self.pick(MARKERS)}".removesuffix(" ; ")

    def change_list(self, table, key, item):
        items = table.setdefault(key, [])
        if items and self.random.random() < 0.5:
            items.pop(self.random.randrange(len(items)))
            if self.random.random() < 0.5:
                return
        items.insert(self.random.randint(0, len(items)), item)

    def toggle(self, table, key, *values):
        if key in table and self.random.random() < 0.4:
            del table[key]
        else:
            table[key] = self.pick(values)

    def edit_requirement(self):
        self.change_list(self.any_project()["project"], "dependencies", self.requirement())

    def edit_spelling(self):
        items = self.any_project()["project"].get("dependencies", [])
        old, new = self.pick([(">=1", ">= 1"), ("'", '"'), ("lib", "LIB"), ("==1.0", "==1.0.0")])
        items[:] = [item.replace(old, new) for item in reversed([*items, *items[:1]])]

    def edit_extra(self):
        project = self.any_project()["project"]
        extras = project.setdefault("optional-dependencies", {})
        if self.random.random() < 0.3:
            self.toggle(extras, self.pick(EXTRAS), [], [f"{project['name']}[a]"])
        else:
            self.change_list(extras, self.pick(EXTRAS), self.requirement())

    def edit_group(self):
        groups = self.pick([self.root, self.any_project()]).setdefault("dependency-groups", {})
        if self.random.random() < 0.3:
            self.toggle(groups, self.pick(GROUPS), [], [{"include-group": self.pick(GROUPS)}])
        else:
            self.change_list(groups, self.pick(GROUPS), self.requirement())

    def edit_group_settings(self):
        file = self.pick([self.root, self.any_project()])
        group = self.pick(list(file.get("dependency-groups", {})) or ["dev"])
        file.setdefault("dependency-groups", {}).setdefault(group, [])
        python = {"requires-python": self.pick([">=3.12", ">=3.8", ">=3.11,<3.13"])}
        key, *values = self.pick(
            [
                ("dependency-groups", {group: python}),
                ("default-groups", "all", [], [group]),
                ("dev-dependencies", [], [self.requirement()]),
            ]
        )
        self.toggle(self.uv(file), key, *values)

    def edit_limits(self):
        key = self.pick(["override", "constraint", "build-constraint"]) + "-dependencies"
        item = self.requirement()
        if key.startswith("override") and self.random.random() < 0.3:
            item = {"package": {"name": self.pick(["top", "web"])}, "dependencies": [item]}
        self.change_list(self.uv(self.root), key, item)

    def edit_exclusion(self):
        scoped = {"package": {"name": "top"}, "dependencies": ["lib"]}
        self.change_list(self.uv(self.root), "exclude-dependencies", self.pick([*NAMES, scoped]))

    def edit_metadata(self):
        table = {
            "name": self.pick(["top", "tool", "absent"]),
            "requires-dist": [self.requirement()],
        }
        self.toggle(self.uv(self.root), "dependency-metadata", [table], [table | {"version": "1"}])

    def edit_source(self):
        file = self.pick([self.root, self.any_project()])
        indexes = self.uv(file).setdefault("index", [])
        if not any(index.get("name") == "own" for index in indexes):
            indexes.append({"name": "own", "url": self.urls["own"], "explicit": True})
        repository = {"git": self.urls["git"]}
        name, source = self.pick(
            [
                *[("lib", {"index": "own"})] * 3,
                ("tool", {"url": self.urls["wheel"]}),
                ("tool", repository | {self.pick(["tag", "rev"]): self.pick(["v1", "v2"])}),
                ("tool", repository),
            ]
        )
        condition = self.pick([{}, {}, {"marker": self.pick(MARKERS[6:])}, {"extra": "a"}])
        sources = self.uv(file).setdefault("sources", {})
        self.toggle(sources, name, source | condition, [source | condition])

    def edit_direct_url(self):
        urls = [self.urls["wheel"], f"git+{self.urls['git']}@{self.pick(['v1', 'v2'])}"]
        self.change_list(self.any_project()["project"], "dependencies", f"tool @ {self.pick(urls)}")

    def edit_folder(self):
        name, source = self.pick(
            [("local", {"path": self.pick(["vendor/local", "./vendor/local/"])})] * 2
            + [("one", {"workspace": True})]
        )
        how = self.pick([{}, {"editable": True}, {"editable": False}, {"package": False}])
        self.uv(self.root).setdefault("sources", {})[name] = source | how
        groups = self.root.setdefault("dependency-groups", {})
        self.change_list(groups, "dev", self.pick([name, f"{name}>=1", f"{name}[a]"]))

    def edit_index(self):
        index = {"url": self.urls[self.pick(["own", "own", "main"])] + self.pick(["", "", "/"])}
        how = self.pick([{}, {"default": True}, {"name": "other", "explicit": True}])
        self.change_list(self.uv(self.root), "index", index | how)

    def edit_members(self):
        tables = [
            {"members": ["packages/*"]},
            {"members": ["packages/one"]},
            {"members": ["packages/*"], "exclude": ["packages/t*"]},
        ]
        self.uv(self.root)["workspace"] = self.pick(tables)

    def edit_project(self):
        file = self.any_project()
        key, *values = self.pick(
            [
                ("version", "1.0", "1.0.0", "1.1"),
                ("requires-python", *PYTHONS),
                ("description", "one", "another"),
            ]
        )
        file["project"][key] = self.pick(values)

    def edit_packaging(self):
        file = self.any_project()
        if self.random.random() < 0.3:
            self.toggle(file, "build-system", {"requires": [], "build-backend": "none"})
        else:
            key = self.pick(["package", "package", "managed"]) if file != self.root else "package"
            self.toggle(self.uv(file), key, True, False)

    def edit_conflicts(self):
        pairs = [[{"extra": "a"}, {"extra": "B_b"}], [{"group": "dev"}, {"group": "lint"}]]
        pair = self.pick(pairs)[:: self.pick([1, -1])]
        self.change_list(self.uv(self.any_project()), "conflicts", pair)

    def edit_environments(self):
        lists = [[MARKERS[6]], [MARKERS[7]], [MARKERS[6], "sys_platform == 'darwin'"], MARKERS[10]]
        self.toggle(
            self.uv(self.root), self.pick(["environments", "required-environments"]), *lists
        )

    def edit_option(self):
        key, *values = self.pick(
            [
                ("resolution", "highest", "lowest", "lowest-direct"),
                ("prerelease", "allow", "disallow", "if-necessary"),
                ("fork-strategy", "fewest", "requires-python"),
                ("exclude-newer", *CUTOFFS),
                ("exclude-newer-package", *({self.pick(NAMES): it} for it in [*CUTOFFS, False])),
                ("no-sources", True, False),
            ]
        )
        where = self.random.random()
        if where < 0.15 and isinstance(values[0], str):
            self.toggle(self.variables, "UV_" + key.upper().replace("-", "_"), *values)
        elif where < 0.25:
            self.toggle(self.files.setdefault("uv.toml", {}), key, *values)
        else:
            self.toggle(self.uv(self.root), key, *values)


@pytest.fixture
def urls(index, git, tmp_path):
    for name in ("lib", "tool", "rare"):
        index.add(name, "1.0", extras=["full"])
        index.add(name, "2.0", extras=["full"])
    index.add("top", "1.0", ["lib"])
    index.add("web", "1.0", ["tool; extra == 'full'", "lib; os_name == 'nt'"], extras=["full"])
    repository = tmp_path / "tool"
    repository.mkdir()
    (repository / "pyproject.toml").write_text('[project]\nname = "tool"\nversion = "1.0"\n')
    git("init", cwd=repository)
    git("add", ".", cwd=repository)
    for tag in ("v1", "v2"):
        git("commit", "--allow-empty", "-m", tag, cwd=repository)
        git("tag", tag, cwd=repository)
    with LoopbackIndex() as own:
        own.add("lib", "1.0")
        own.add("tool", "1.0")
        wheel = f"{own.origin}/files/tool-1.0-py3-none-any.whl"
        yield {"main": index.url, "own": own.url, "wheel": wheel, "git": repository.as_uri()}


@pytest.mark.skipif(Version(version("uv")) < Version("0.13"), reason="older uv relocks more often")
@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_check_agrees_with_uv_after_any_edit(seed, project, pins, urls, monkeypatch):
    def uv_lock(*options):
        command = [find_uv_bin(), "lock", "--python", sys.executable, *options]
        return subprocess.run(command, cwd=project.root, capture_output=True, text=True)

    def write():
        (project.root / "uv.toml").unlink(missing_ok=True)
        project.write({name: tomlkit.dumps(file) for name, file in editor.files.items()})
        for name in ("UV_RESOLUTION", "UV_PRERELEASE", "UV_FORK_STRATEGY", "UV_EXCLUDE_NEWER"):
            monkeypatch.delenv(name, raising=False)
        for name, value in editor.variables.items():
            monkeypatch.setenv(name, value)

    editor = Editor(seed, urls)
    write()
    assert uv_lock().returncode == 0
    verdicts = []
    for step in range(STEPS):
        before = copy.deepcopy((editor.files, editor.variables))
        edit = editor.edit()
        write()
        ours, theirs = pins("check"), uv_lock("--check")
        if theirs.returncode and uv_lock().returncode:
            editor.files, editor.variables = before  # The edit left no valid project.
            continue
        story = f"step {step}, {edit} in {project.root}\n{theirs.stderr}\n{ours.findings}"
        assert ours.code == min(theirs.returncode, 1), f"{story}\n{before}\n{editor.files}"
        verdicts.append(ours.code)
        if theirs.returncode and (fresh := pins("check")).code:
            assert uv_lock("--check").returncode, f"a fresh lock: {story}\n{fresh.findings}"
    assert set(verdicts) == {0, 1}
