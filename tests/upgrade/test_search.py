"""The search on random graphs in memory, held against every choice of versions."""

from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support.memory_lock_set import MemoryLockSet, pins_of

from engine_pins.resolve.problem import exact_pin
from engine_pins.upgrade.policy import Aim, derived
from engine_pins.upgrade.proof import Proof
from engine_pins.upgrade.search import Unsolvable, search

LIBRARIES = ["a", "b", "c", "d"]
TARGET = exact_pin("engine", "2")
LOCKED = {"engine": "1", **dict.fromkeys(LIBRARIES, "2")}
ANY_RANGE = ["", ">=3", ">=4", "<2", "<3", "<4"]


def needs(names, specifiers):
    chosen = st.dictionaries(st.sampled_from(names), st.sampled_from(specifiers), max_size=2)
    return chosen.map(lambda pairs: [name + specifier for name, specifier in pairs.items()])


@st.composite
def cases(draw):
    """Every library is locked at the second of four releases, so it can go either way."""
    graph = {("engine", "1"): [], ("engine", "2"): draw(needs(LIBRARIES, [">=3", ">=4", "<2"]))}
    lines = [("requirement", name) for name in ("engine", *LIBRARIES)]
    for name in LIBRARIES:
        others = [other for other in LIBRARIES if other != name]
        for version in "1234":
            ranges = ["", ">=2", "<3", "<4"] if version == "2" else ANY_RANGE
            graph[name, version] = draw(needs(others, ranges))
        pins = [("requirement", f"{name}<3"), ("constraint", f"{name}==2"), ("bound", f"{name}<4")]
        lines += draw(st.lists(st.sampled_from(pins), max_size=1))
    return graph, lines


def searched(graph, lines, move=()):
    lock_set = MemoryLockSet(graph, pins_of(lines), LOCKED)
    try:
        return lock_set, search(lock_set, Aim(TARGET, lock_set.locked, frozenset(move)))
    except Unsolvable:
        assert not any(lock_set.solutions([TARGET]))
        return lock_set, None


def floors_met_by(versions):
    return [derived(name, ">=", "2").entry for name in LIBRARIES if versions[name] != "1"]


@settings(max_examples=60)
@given(cases())
def test_nothing_goes_back_and_no_pin_or_locked_version_moves_unless_it_must(case):
    lock_set, result = searched(*case)
    assume(result)
    versions, lifted = result.solution.versions, {*result.blockers, *result.moved}
    floors = floors_met_by(versions)
    kept = [pin.entry for pin in lock_set.pins if pin not in lifted]
    assert versions in lock_set.solutions([TARGET, *kept])

    for name in LIBRARIES:
        if versions[name] == "1":
            assert not any(lock_set.solutions([TARGET, *floors, derived(name, ">=", "2").entry]))
    for pin in result.moved:
        assert not any(lock_set.solutions([TARGET, *floors, *kept, pin.entry]))
    deliberate = [pin.entry for pin in lock_set.pins if pin not in lifted and not pin.is_movable]
    for pin in result.blockers:
        assert not any(lock_set.solutions([TARGET, *floors, *deliberate, pin.entry]))
    unmoved = [exact_pin(name, "2") for name in LIBRARIES if versions[name] == "2"]
    for name in LIBRARIES:
        if versions[name] != "2" and not result.blockers:
            assert not any(
                lock_set.solutions([TARGET, *floors, *kept, *unmoved, exact_pin(name, "2")])
            )


@settings(max_examples=20)
@given(cases(), st.randoms(use_true_random=False))
def test_the_order_of_the_inputs_does_not_matter(case, random):
    graph, lines = case

    def outcome(lines):
        result = searched(graph, lines)[1]
        return result and (
            result.solution.versions,
            sorted(map(str, result.blockers + result.moved)),
        )

    assert outcome(lines) == outcome(random.sample(lines, len(lines)))


@settings(max_examples=25)
@given(cases())
def test_a_pin_that_move_names_goes_to_its_nearest_release(case):
    graph, lines = case
    graph["engine", "2"] = ["a>=3"]
    lock_set, result = searched(graph, [*lines, ("requirement", "a==2")], move=["a"])
    if not result or result.blockers or result.solution.versions["a"] != "4":
        return
    versions = result.solution.versions
    kept = [pin.entry for pin in lock_set.pins if pin not in result.moved]
    assert not any(
        lock_set.solutions([TARGET, *floors_met_by(versions), *kept, exact_pin("a", "3")])
    )


@settings(max_examples=25)
@given(cases())
def test_metadata_never_rules_out_what_resolves(case):
    lock_set, result = searched(*case)
    assume(result)
    proof = Proof(lock_set, [TARGET])
    for name in LIBRARIES:
        for pin in (derived(name, operator, "2") for operator in ("==", ">", "<")):
            if proof.rules_out(pin, (), result.solution):
                assert not any(lock_set.solutions([TARGET, pin.entry]))
