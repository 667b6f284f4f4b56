from dataclasses import replace

import pytest
from packaging.specifiers import SpecifierSet
from support.scanning import client

from engine_pins.scan.dependencies.lock import ScannedLock
from engine_pins.scan.dependencies.run import scan_bump
from engine_pins.scan.dependencies.whole_lock import scan_lock


@pytest.mark.parametrize(
    ("before", "ending"),
    [
        ("old = 1", "last good 2.0, first bad 3.0"),
        ("from elsewhere import *", "first bad 3.0; 2.0 itself could not be checked for it"),
    ],
)
def test_says_how_sure_the_last_good_release_is(index, project, before, ending):
    for version, text in {"1.0": "old = 1", "2.0": before, "3.0": "new = 1"}.items():
        index.add("lib", version, files={"lib/__init__.py": text})
    index.add("app", "1.0", ["lib"], files={"app/__init__.py": "from lib import old"})
    [finding] = project.json("scan", "--with", "app==1.0", "--dependencies").findings
    assert finding["message"].endswith(ending)


BREAK = "from lib import old"
TENTATIVE = "try:\n    import lib\nexcept ImportError:\n    pass"
OR_ELSE = f"try:\n    {BREAK}\nexcept ImportError:\n    "
OR_OTHER = OR_ELSE + "try:\n        from other import old\n    except ImportError:\n        "
LAZY = """
    import importlib
    from typing import TYPE_CHECKING
    if TYPE_CHECKING:
        from .part import Trainer
    def __getattr__(name):
        if name == "Trainer":
            from .part import Trainer
            return Trainer
        raise AttributeError(name)
"""
HELPER = "from tool.probe import is_lib_available\nif is_lib_available():\n    from lib import old"
PROBE = "from elsewhere import look\n_found = look('lib')\ndef is_lib_available():\n    return "


@pytest.fixture
def lock(index):
    """Makes a lock of `tool 1` with these modules, beside `lib 2`, which has lost `old`."""
    index.add("lib", "1", files={"lib/__init__.py": "old = 1"})
    index.add("lib", "2", files={"lib/__init__.py": "new = 1"})

    def make(modules, versions=(), named=("tool",), **more):
        if modules:
            files = {f"tool/{name}.py": text for name, text in {"__init__": "", **modules}.items()}
            index.add("tool", "1", files=files)
        versions = {"tool": "1", "lib": "2", **dict(versions)}
        return ScannedLock(client(), versions, named=dict.fromkeys(named, ()), **more)

    return make


def outcome(report):
    counts = ["count" for item in report.unchecked if "between packages" in item.what]
    return " ".join([*(finding.severity for finding in report.findings), *counts])


@pytest.mark.parametrize(
    ("modules", "expected"),
    [
        ({"__init__": BREAK}, "error"),
        ({"__init__": "from . import a", "a": "import tool.part", "part": BREAK}, "error"),
        ({"__init__": "import tool.sub.a", "sub/a": "", "sub/__init__": BREAK}, "error"),
        ({"__init__": "import lib as short\nclass A(short.old): ..."}, "error"),
        ({"__init__": "from lib import (\n    new,  # (why)\n    old as o,\n)"}, "error"),
        ({"__init__": "x = 1; from lib import new, \\\r\n  old\r\n"}, "error"),
        ({"__init__": LAZY, "part": f"{BREAK}\nclass Trainer: ..."}, "error"),
        ({"__init__": HELPER, "probe": PROBE + "_found"}, "error"),
        ({"__init__": OR_ELSE + "from other import old"}, "error"),
        ({"__init__": OR_OTHER + "raise_import_error()"}, "error"),
        ({"__init__": OR_OTHER + "old = None"}, ""),
        ({"__init__": OR_ELSE + "from lib import new"}, ""),
        ({"__init__": OR_ELSE + "from json import loads"}, ""),
        ({"__init__": f"def f():\n    {BREAK}"}, "warning"),
        ({"__init__": "import lib\ndef f():\n    return lib.old"}, "warning"),
        ({"__init__": "def f():\n    import tool.part", "part": BREAK}, "warning"),
        ({"part": BREAK}, "count"),
        ({"__init__": "def f():\n    import tool.a", "a": f"def f():\n    {BREAK}"}, "count"),
        (
            {"__init__": "try:\n    import tool.a\nexcept ImportError:\n    pass", "a": BREAK},
            "count",
        ),
        ({"__init__": '"""\nimport tool.part\n"""', "part": BREAK}, "count"),
        ({"__init__": HELPER, "probe": PROBE + "_found and _found.version < (2,)"}, ""),
        ({"__init__": "import lib\ndef f():\n    return lib.patched_in"}, ""),
        ({"__init__": f'"""\n{BREAK}\n"""\nimport not_installed'}, ""),
    ],
)
def test_severity_follows_reach(lock, modules, expected):
    assert outcome(scan_lock(lock(modules))) == expected


def test_an_engines_module_that_breaks_on_its_own_pin_is_for_another_build(lock, index):
    for version, top in (("1", ""), ("2", "from . import xpu")):
        files = {"engine/__init__.py": top, "engine/xpu.py": BREAK}
        index.add("engine", version, ["lib==2"], files=files)
    index.add("tool", "1")
    locks = [
        lock(None, {"engine": "1"}, engines=["engine"]),
        lock(None, {"engine": "1"}, engines=["engine"], user_modules=["engine.xpu.old"]),
        lock(None, {"engine": "2"}, engines=["engine"]),
    ]
    assert [outcome(scan_lock(each)) for each in locks] == ["warning", "error", "error"]


def test_where_reach_starts(lock, index):
    plugin = {"tool-1.dist-info/entry_points.txt": "[engine.plugins]\nx = tool.plugin:register"}
    index.add(
        "tool",
        "2",
        files={"tool/plugin.py": BREAK, "tool/__init__.py": "", "tool/part.py": "", **plugin},
    )
    index.add(
        "engine", "1", files={"engine/__init__.py": "", "engine/model.py": "import tool.part"}
    )
    unnamed = lock({"part": BREAK}, named=())
    with_engine = replace(unnamed, versions={**unnamed.versions, "engine": "1"}, engines=["engine"])
    starts = [
        unnamed,
        replace(unnamed, user_modules=["tool.part.name"]),
        with_engine,
        replace(with_engine, versions={**with_engine.versions, "tool": "2"}),
    ]
    assert [outcome(scan_lock(each)) for each in starts] == ["count", "error", "error", "error"]


@pytest.mark.parametrize(
    "text", ['"""\nold = 1\n"""\nnew = 1', "old = 1\ndel old", "old = 1\nraise ImportError"]
)
def test_a_name_that_only_looks_bound(lock, index, text):
    index.add("lib", "3", files={"lib/__init__.py": text})
    assert outcome(scan_lock(lock({"__init__": BREAK}, {"lib": "3"}))) != ""


@pytest.mark.parametrize("init", [{}, {"space/__init__.py": ""}])
def test_a_missing_part_of_a_namespace_is_an_optional_package(lock, index, init):
    for name in "ab":
        index.add(name, "1", files={f"space/{name}/__init__.py": "", **init})
    scanned = lock({"__init__": "import space.c"}, {"a": "1", "b": "1"})
    assert outcome(scan_lock(scanned)) == ""


def test_a_top_level_module_that_a_dependency_once_had(lock, index):
    index.add("setuptools", "1", files={"setuptools.py": "", "pkg_resources.py": ""})
    index.add("setuptools", "2", files={"setuptools.py": ""})
    [found] = scan_lock(lock({"__init__": "import pkg_resources"}, {"setuptools": "2"})).findings
    assert found.hint.startswith("require `setuptools<2`")


@pytest.mark.parametrize(
    ("allowed", "bounds"),
    [({}, ["tool>=3", "lib<2"]), ({"lib": "==2"}, ["tool>=3"]), ({"tool": "==1"}, ["lib<2"])],
)
def test_the_importer_moves_first_then_the_provider_goes_back(lock, index, allowed, bounds):
    for version, text in {"2": BREAK, "3": "", "4": "", "5": ""}.items():
        requires = ["lib<2"] if version == "3" else []
        index.add("tool", version, requires, files={"tool/__init__.py": text})
    ranges = {name: SpecifierSet(text) for name, text in allowed.items()}
    scan = scan_bump(lock({"__init__": BREAK}, allowed=ranges), {"tool": "1", "lib": "1"})
    [repair] = scan.repairs
    assert [str(bound) for bound in repair.bounds] == bounds
    assert all(bound.reason.startswith("tool 1 imports old from lib") for bound in repair.bounds)
    assert {bound.nearest_good for bound in repair.bounds} <= {"4", "1"}
    assert (scan.report.findings, repair.failure.severity) == ((), "error")


def test_with_no_repair_the_last_good_pair_is_named(lock):
    pinned = lock({"__init__": BREAK}, allowed={"lib": SpecifierSet("==2")})
    scan = scan_bump(pinned, {"tool": "1", "lib": "1"})
    [finding] = scan.report.findings
    assert (scan.repairs, finding.severity) == ((), "error")
    assert finding.hint.endswith("tool 1 with lib 1")


def test_a_bump_leaves_out_what_was_broken_before(lock, index):
    index.add("lib", "3", files={"lib/__init__.py": ""})
    scan = scan_bump(lock({"__init__": BREAK}, {"lib": "3"}), {"tool": "1", "lib": "2"})
    assert (scan.repairs, scan.report.findings) == ((), ())


def test_an_undeclared_provider_that_leaves_the_lock(lock):
    now = replace(lock({"__init__": BREAK}), versions={"tool": "1"})
    [finding] = scan_bump(now, {"tool": "1", "lib": "1"}).report.findings
    assert (finding.package, finding.hint) == ("tool", "add lib to your requirements")


@pytest.mark.parametrize(
    ("requires", "source", "count"),
    [
        (["lib<2; extra == 'fast'"], TENTATIVE, 1),
        (["lib<2; extra == 'fast'"], "", 0),
        (["lib<2; extra == 'fast'"], "import typing\nif typing.TYPE_CHECKING:\n    import lib", 0),
        (["lib<2; extra == 'fast'"], "def on_request():\n    import lib", 0),
        (["lib<2; extra == 'gpu-testing'"], TENTATIVE, 0),
        (["lib<2; extra == 'lib1'", "lib>=2; extra == 'lib2'"], TENTATIVE, 0),
    ],
)
def test_an_optional_requirement(lock, index, requires, source, count):
    index.add("tool", "1", requires, files={"tool/__init__.py": source})
    index.add("other", "1")
    now = lock(None, {"other": "1"})
    codes = [found.code for found in scan_bump(now, {"tool": "1", "lib": "1"}).report.findings]
    assert codes == ["optional-requirement-violated"] * count
    assert scan_bump(now, {"tool": "1", "lib": "2"}).report.findings == ()


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("import lib\nlib.load(1, token=dict(a=(1, 2)))", ["error broken-call"]),
        ("from lib import load\ndef f():\n    load(path=1,\n  token=2)", ["warning broken-call"]),
        ("from lib import Cache\ndef f(c: Cache):\n    c.get()", ["warning broken-call"]),
        ("from lib import Cache\ndef f(c: Cache):\n    c.all_keys", ["warning removed-field"]),
        ("import lib\ntry:\n    lib.load(1, token=2)\nexcept TypeError:\n    pass", []),
        ("import lib\nlib.load(1, never=2)", []),
    ],
)
def test_calls_and_attributes_that_a_bump_breaks(lock, index, source, expected):
    old = "def load(path, token=None): ...\nclass Cache:\n    all_keys = ()\n    def get(self): ..."
    new = "def load(path): ...\nclass Cache:\n    def get(self, key): ..."
    for version, text in {"3": old, "4": new}.items():
        index.add("lib", version, files={"lib/__init__.py": text})
    scan = scan_bump(lock({"__init__": source}, {"lib": "4"}), {"tool": "1", "lib": "3"})
    assert [f"{found.severity} {found.code}" for found in scan.report.findings] == expected


def test_a_folder_that_another_wheel_puts_on_the_path(lock, index):
    statement = "import sys, os, kit; sys.path.insert(0, os.path.join(kit.__path__[0], 'more'))"
    index.add("kit", "1", files={"kit.pth": statement})
    index.add("core", "1", files={"kit/more/lathe/__init__.py": "new = 1"})
    scanned = lock({"__init__": "from lathe import old"}, {"kit": "1", "core": "1"})
    assert [found.package for found in scan_lock(scanned).findings] == ["core"]


def test_an_answer_is_not_reused_in_a_lock_that_differs_in_what_it_rests_on(lock, index):
    index.add("lib", "3", files={"lib/__init__.py": "from base import *"})
    index.add("base", "1", files={"base.py": "old = 1"})
    index.add("base", "2", files={"base.py": "new = 1"})
    first = lock({"__init__": BREAK}, {"lib": "3", "base": "1"})
    second = lock(None, {"lib": "3", "base": "2"})
    assert [outcome(scan_lock(each)) for each in (first, second, first)] == ["", "error", ""]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("def f():\n    pass\n\ndef g(\n    a: lib.old,\n):\n    pass", "count"),
        ("class A:\n    def f(self):\n        pass\n\n    b = lib.old", "count"),
        ("def f():\n    return lib.old", ""),
    ],
)
def test_a_module_that_nothing_loads_is_read_without_its_functions(lock, text, expected):
    assert outcome(scan_lock(lock({"part": f"import lib\n{text}"}, named=()))) == expected
