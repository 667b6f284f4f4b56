from types import SimpleNamespace

import pytest
from packaging.specifiers import SpecifierSet
from support.scanning import client

from engine_pins.scan.dependencies.lock import ScannedLock
from engine_pins.scan.dependencies.run import Bound, is_still_needed, scan_bump, upcoming_breaks

# `old` goes in 2.1.0, and `new` comes in 1.5.0.
HISTORY = {
    "1.0.0": "old = 1",
    "1.4.2": "old = 1",
    "1.5.0": "old = new = 1",
    "2.0.0": "old = new = 1",
    "2.0.1": "old = new = 1",
    "2.1.0": "new = 1",
    "3.0.0": "new = 1",
}


@pytest.fixture
def derive(index):
    for day, (version, text) in enumerate(HISTORY.items(), 1):
        index.add("lib", version, files={"lib/__init__.py": text}, uploaded=f"2026-01-0{day}")

    def run(source, locked, allowed="", requires="lib", extras=(), cutoff=None):
        index.add("engine", "1.0", [requires], files={"engine/__init__.py": source})
        versions, limits = {"engine": "1.0", "lib": locked}, {"lib": SpecifierSet(allowed)}
        lock = ScannedLock(client(cutoff), versions, ["engine"], {"engine": extras}, (), limits)
        scan = scan_bump(lock, {"lib": locked})
        bounds = tuple(repair.bounds[0] for repair in scan.repairs)
        return SimpleNamespace(bounds=bounds, report=scan.report, lock=lock)

    return run


@pytest.mark.parametrize("locked", ["1.0.0", "2.1.0", "3.0.0"])
def test_a_cap_whether_the_lock_has_the_break_or_only_admits_it(derive, locked):
    reason = "engine 1.0 imports old from lib, gone in lib 2.1.0"
    assert derive("from lib import old", locked).bounds == (Bound("lib", "<2.1", "2.0.1", reason),)


def test_a_floor(derive):
    reason = "engine 1.0 imports new from lib, new in lib 1.5.0"
    assert derive("from lib import new", "1.0.0").bounds == (
        Bound("lib", ">=1.5", "1.5.0", reason),
    )


@pytest.mark.parametrize(
    ("locked", "specifier", "nearest"),
    [("1.0.0", ">=1.5,<2.1", "1.5.0"), ("3.0.0", "<2.1", "2.0.1")],
)
def test_both_sides(derive, locked, specifier, nearest):
    [bound] = derive("from lib import old, new", locked).bounds
    assert (bound.specifier, bound.nearest_good) == (specifier, nearest)


def test_a_name_that_came_and_went(derive, index):
    index.add("lib", "4.0.0", files={"lib/__init__.py": ""})
    [bound] = derive("from lib import new", "1.0.0").bounds
    assert (bound.specifier, bound.nearest_good) == (">=1.5,<4", "1.5.0")


def test_a_top_level_module_that_goes(derive, index):
    index.add("lib", "4.0.0", files={"renamed.py": ""})
    assert [bound.specifier for bound in derive("import lib", "3.0.0").bounds] == ["<4"]


@pytest.mark.parametrize(
    "limit", [{"allowed": "<2.1"}, {"requires": "lib<=2.0.1"}, {"cutoff": "2026-01-06"}]
)
def test_no_bound_where_the_break_is_out_of_reach(derive, limit):
    derived = derive("from lib import old", "1.5.0", **limit)
    assert (derived.bounds, derived.report.findings) == ((), ())
    assert not is_still_needed(derived.lock, "engine", "lib", "<2.1") or "allowed" in limit


def test_yanked_and_pre_releases_are_not_taken(derive, index):
    index.add("lib", "3.1.0", files={"lib/__init__.py": ""}, yanked=True)
    index.add("lib", "4.0.0rc1", files={"lib/__init__.py": ""})
    assert derive("from lib import new", "3.0.0").bounds == ()


def test_an_engine_that_has_adapted_needs_none(derive):
    source = """
        from importlib.metadata import version
        from packaging.version import Version
        RENAMED = Version(version("lib")) >= Version("2.1.0.dev0")
        if RENAMED:
            from lib import new
        else:
            from lib import old
    """
    derived = derive(source, "1.0.0")
    assert (derived.bounds, derived.report.unchecked) == ((), ())
    assert not is_still_needed(derived.lock, "engine", "lib", "<2.1")


@pytest.mark.parametrize(
    ("source", "allowed", "severity", "words"),
    [
        ("from lib import old", ">=2.1", "error", "last good 2.0.1, first bad 2.1.0"),
        ("from lib import never", "", "error", "no release of lib that was tried has it"),
        ("def f():\n    from lib import old", "", "warning", "when that function is called"),
    ],
)
def test_a_finding_and_no_bound(derive, source, allowed, severity, words):
    derived = derive(source, "3.0.0", allowed)
    [finding] = derived.report.findings
    assert (derived.bounds, finding.severity, finding.package) == ((), severity, "lib")
    assert words in finding.message


def test_a_break_without_a_fix_does_not_hide_one_with(derive):
    derived = derive("from lib import never, old", "3.0.0")
    assert [bound.reason for bound in derived.bounds] == [
        "engine 1.0 imports old from lib, gone in lib 2.1.0"
    ]
    [left] = derive("from lib import never, old", "2.0.1").report.findings
    assert left.subject == "lib.never"


def test_one_break_is_not_traded_for_another(derive, index):
    index.add("lib", "4.0.0", files={"lib/__init__.py": "newest = 1"})
    derived = derive("from lib import old, newest", "2.0.0")
    assert derived.bounds == ()
    assert ["lib.newest" in finding.message for finding in derived.report.findings] == [True]


def test_a_release_that_moves_its_code_into_a_dependency_is_no_break(derive, index):
    index.add("lib", "4.0.0", ["lib-slim==4.0.0"], files={})
    assert derive("from lib import new", "3.0.0").bounds == ()


def test_an_engine_file_that_cannot_be_parsed_proves_nothing(derive):
    derived = derive("from lib import old\ndef f(:", "3.0.0")
    assert (derived.bounds, len(derived.report.unchecked)) == ((), 1)
    assert is_still_needed(derived.lock, "engine", "lib", "<2.1")


@pytest.mark.parametrize("requires", ["lib; extra == 'audio'", "other; extra == 'audio'"])
def test_a_provider_need_not_be_declared(derive, requires):
    [bound] = derive("from lib import old", "3.0.0", requires=requires).bounds
    assert str(bound) == "lib<2.1"


@pytest.mark.parametrize(
    ("source", "specifier", "is_needed"),
    [("from lib import old", "<2.1", True), ("from lib import new", ">=1.5", True)]
    + [("import lib", specifier, False) for specifier in ("<2.1", ">=1.5")],
)
def test_an_earlier_bound_is_put_to_the_test(derive, source, specifier, is_needed):
    assert is_still_needed(derive(source, "2.0.0").lock, "engine", "lib", specifier) is is_needed


@pytest.mark.parametrize(("locked", "ahead"), [("1.0.0", ["lib<2.1"]), ("3.0.0", [])])
def test_a_break_that_the_next_refresh_would_bring(derive, locked, ahead):
    repairs = upcoming_breaks(derive("from lib import old", locked).lock).repairs
    assert [str(repair.bounds[0]) for repair in repairs] == ahead


def test_a_failing_index_decides_nothing(derive, index):
    index.fail(403, "lib-3.0.0")
    derived = derive("from lib import old", "1.0.0")
    assert derived.bounds == ()
    assert is_still_needed(derived.lock, "engine", "lib", "<2.1")
    assert derived.report.could_not_look


def test_a_dependency_from_elsewhere_is_only_unchecked(derive):
    derived = derive("from lib import old", "9.9")
    assert len(derived.report.unchecked) == 1
    assert not derived.report.could_not_look


def test_unknown_names_are_one_item_of_counts(index):
    index.add("fast", "1", files={"fast/__init__.py": "known = 1", "fast/core.so": ""})
    index.add("loose", "1", files={"loose.py": "globals().update(found())"})
    index.add("x", "1", files={"x.so": ""})
    index.add("y", "1", files={"y.so": ""})
    source = """
        from fast import known
        from fast.core import a, b, c
        from loose import a, b
        from x import a
        from y import a
    """
    index.add("engine", "1", ["fast", "loose", "x", "y"], files={"engine.py": source})
    versions = dict.fromkeys(("engine", "fast", "loose", "x", "y"), "1")

    [item] = scan_bump(ScannedLock(client(), versions, ["engine"]), versions).report.unchecked

    assert item.what == (
        "7 of the 8 names that engine 1 imports (3 from fast, 2 from loose, 2 from others)"
    )
    assert item.why.startswith("fast.core.a: it comes from a compiled extension; loose.a: ")
