from hypothesis import given
from hypothesis import strategies as st

from engine_pins.resolve.put_back import put_back

PINS = list(range(7))


@given(st.lists(st.frozensets(st.sampled_from(PINS), min_size=1, max_size=3), max_size=6))
def test_what_is_left_cannot_return_alone(conflicts):
    def attempt(forced):
        return None if any(conflict <= set(forced) for conflict in conflicts) else set(forced)

    kept, blockers = put_back(PINS, attempt, lambda pin, solution: pin in solution, set())

    assert kept == set(PINS) - set(blockers)
    assert attempt(kept) is not None
    assert all(attempt([*kept, pin]) is None for pin in blockers)
